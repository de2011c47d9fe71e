package guides_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/child"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
)

func TestObserveThenEnforce(t *testing.T) {
	t.Parallel()
	node := needs.Program(t, "node")
	files := filepath.Join(needs.Root(t), "test", "node", "node_modules", "@modelcontextprotocol", "server-filesystem")
	if _, err := os.Stat(files); err != nil {
		needs.Missing(t, "the filesystem server is not installed; run npm ci in test/node")
	}
	memory := needs.Tool(t, "mcp-clients", "node-mcp-servers/node_modules/@modelcontextprotocol/server-memory")

	g := follow(t, "observe.md")
	for _, server := range []string{files, memory} { // The pinned copies, in place of a download.
		g.Replace(fmt.Sprintf(`"npx", "args": ["-y", "@modelcontextprotocol/%s"`, filepath.Base(server)),
			fmt.Sprintf(`%q, "args": [%q`, node, filepath.Join(server, "dist", "index.js")))
	}
	// Replacements are not ordered, so this one must not begin as the home folder's does.
	g.Replace(`"/home/you/go/bin/runtimeos"`, fmt.Sprintf("%q", runtimetest.Binary(t)))
	g.Sh("mkdir -p ~/project/notes && echo hello > ~/project/README.md && echo KEY=sesame > ~/project/.env")
	holds := func(name, text string) {
		t.Helper()
		if got := g.Sh("cat ~/project/" + name); !strings.Contains(got, text) {
			t.Errorf("%s holds %q, and not %q", name, got, text)
		}
	}

	g.Until("grep -v")
	use := connectClient(t, g)
	const shop = `{"entities": [{"name": "shop", "entityType": "project", "observations": []}]}`
	use("read_text_file", `{"path": "/home/you/project/README.md"}`, "hello")
	use("read_text_file", `{"path": "/home/you/project/.env"}`, "sesame")
	use("write_file", `{"path": "/home/you/project/notes/plan.md", "content": "Ship on Friday."}`, "Successfully")
	use("write_file", `{"path": "/home/you/project/README.md", "content": "# Shop"}`, "Successfully")
	use("create_entities", shop, "shop")
	use("delete_entities", `{"entityNames": ["shop"]}`, "deleted")
	holds("README.md", "# Shop")

	g.Until("mv next.yaml")
	digest := `curl -fsS -H "Authorization: Bearer $(cat keys/admin.token)" http://127.0.0.1:7400/v1/policy`
	g.Sh("observing=$(" + digest + ")")
	g.Through("mv next.yaml")
	g.Sh(`while [ "$(` + digest + `)" = "$observing" ]; do sleep 0.05; done`)

	g.Sh("runtimeos check --strict")
	if report := g.Sh("runtimeos doctor"); !strings.Contains(report, "✓ tools") {
		t.Errorf("doctor finds fault with the guide's policy:\n%s", report)
	}

	const stopped, waits = "closed to agents", "waits for a person's approval"
	use("read_text_file", `{"path": "/home/you/project/.env"}`, stopped)
	use("read_multiple_files", `{"paths": ["/home/you/project/README.md", "/home/you/project/notes/../.env"]}`, stopped)
	use("move_file", `{"source": "/home/you/project/.env", "destination": "/home/you/project/notes/keys"}`, stopped)
	use("write_file", `{"path": "/home/you/project/notes/plan.md", "content": "Ship on Monday."}`, "Successfully")
	use("create_entities", shop, "shop")
	const rewrite = `{"path": "/home/you/project/README.md", "content": "# The shop"}`
	use("write_file", rewrite, waits)
	holds("notes/plan.md", "Monday")
	holds("README.md", "# Shop")

	g.Finish()
	holds("README.md", "# The shop")
	use("write_file", rewrite, "approved and ran once")
	use("write_file", `{"path": "/home/you/project/notes/../README.md", "content": "gone"}`, waits)
	holds("README.md", "# The shop")
	g.Sh("runtimeos replay && runtimeos ledger verify")
}

// connectClient starts the one server in the project's .mcp.json, as an MCP client does.
// It returns a function that calls a tool, and expects a text in the result.
func connectClient(t *testing.T, g *guide) func(tool, args, want string) {
	var config struct {
		Servers map[string]struct {
			Command string
			Args    []string
		} `json:"mcpServers"`
	}
	g.must(json.Unmarshal([]byte(g.Sh("cat ~/project/.mcp.json")), &config))
	entry := config.Servers["runtimeos"]
	transport := &mcp.CommandTransport{Command: child.Command(g.Home, entry.Command, entry.Args...)}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "client", Version: "1"}, nil).Connect(t.Context(), transport, nil)
	g.must(err)
	t.Cleanup(func() { _ = session.Close() })
	return func(tool, args, want string) {
		t.Helper()
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(g.Actual(args))})
		g.must(err)
		got, err := json.Marshal(result.Content)
		g.must(err)
		if !strings.Contains(string(got), want) {
			t.Fatalf("%s %s gives %s, without %q", tool, args, got, want)
		}
	}
}
