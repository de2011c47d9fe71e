package starter

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/policy"
)

func read(t *testing.T, dir, name, text string) (*Client, error) {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return ReadClient(path, dir)
}

func TestClientFilesAsEditorsSaveThem(t *testing.T) {
	const servers = `{"café": {"command": "npx", "args": ["-y", 8080, "https://a.example//b"], "env": {"DEBUG": true, "NONE": null}}}`
	const plain = `{"mcpServers": ` + servers + "}\n"
	const want = "  caf:\n    command: npx\n    args: [\"-y\", \"8080\", \"https://a.example//b\"]\n    env:\n      DEBUG: \"true\"\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	for name, text := range map[string]string{
		"plain":           plain,
		"BOM and CRLF":    "\xef\xbb\xbf" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"UTF-16":          utf16,
		"comments":        "/* mine */ {\"mcpServers\": // all\n" + servers + ",} // the end",
		"VS Code":         `{"inputs": [], "servers": ` + servers + `}`,
		"VS Code's older": `{"editor.tabSize": 2, "mcp": {"servers": ` + servers + `}}`,
		"a repeated name": `{"mcpServers": {"café": {"command": "old"}, ` + servers[1:] + `}`,
	} {
		client, err := read(t, t.TempDir(), "client.json", text)
		if err != nil || len(client.Servers) != 1 {
			t.Errorf("%s: %v, %v", name, client, err)
		} else if diff := cmp.Diff(want, client.Servers[0].yaml()); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestBadClientFiles(t *testing.T) {
	for text, want := range map[string]string{
		"":                     "is empty",
		"```json\n{}\n```":     "Markdown code fence",
		`{"theme": "dark"}`:    `no servers under "mcpServers" or "servers"`,
		`{"mcpServers": []}`:   `client.json:1:16: "mcpServers" must be an object`,
		"{\n\"servers\": {":    "not valid JSON",
		`{"servers":{"a":1}}`:  `the server "a" must be an object`,
		`{"a": "C:\Users\me"}`: `write each backslash as \\`,
		`{"servers":{"a":{"command":"x","args":"-y"}}}`:        `"args" must be a list`,
		`{"servers":{"a":{"command":"x","disabled":"maybe"}}}`: `"disabled" must be true or false`,
		strings.Repeat("[", 1<<20):                             "lists and objects",
	} {
		if _, err := read(t, t.TempDir(), "client.json", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %s", text, err, want)
		}
	}
}

func TestVariables(t *testing.T) {
	t.Setenv("SET", "secret")
	r := reader{workspace: "/w"}
	for text, want := range map[string]string{
		"Bearer ${env:SET}":    "Bearer ${SET}",
		"${SET:-other}":        "${SET}",
		"${NOT_SET_HERE:-80}":  "80",
		"${input:api-key}":     "${API_KEY}",
		"${workspaceFolder}/x": "/w/x",
		"${config:a.b} ${ $X":  "$${config:a.b} $${ $X",
	} {
		if got := r.variables(text); got != want {
			t.Errorf("variables(%s) = %s, want %s", text, got, want)
		}
	}
}

func TestProjectServersStartInTheirProject(t *testing.T) {
	dir := t.TempDir()
	client, err := read(t, dir, "app/.vscode/mcp.json", `{"servers": {"a": {"command": "./bin/server"}}}`)
	if err != nil {
		t.Fatal(err)
	}
	got, err := (&Project{dir: dir}).load(client.Servers[0])
	if err != nil || got.Dir != filepath.Join(dir, "app") || got.Command != filepath.Join(dir, "app", "bin", "server") {
		t.Errorf("got %+v, %v", got, err)
	}
}

// FuzzValuesSurviveYAML reads what init writes with the reader that serve uses.
func FuzzValuesSurviveYAML(f *testing.F) {
	for _, text := range []string{"", "NO", "007", "1e3", "~", "a: b # c", "*x", `C:\new "x"`, "a\nb\t\x1b\u0085\u2028", "🙂\U000e0041", " pad ", "${", "$${", "<<", ".inf"} {
		f.Add(text)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		if text = strings.ToValidUTF8(text, "?"); strings.ContainsRune(text, 0) {
			return
		}
		s := &Server{Name: text, command: "x", args: []string{escape(text)}, env: []pair{{"V", escape(text)}}}
		nameUpstreams([]*Server{s})
		got, err := (&Project{dir: dir}).load(s)
		if err != nil || got.Args[0] != text || got.Env["V"] != text {
			t.Errorf("%q came back as %+v, %v from:\n%s", text, got, err, s.yaml())
		}
	})
}

func TestEffects(t *testing.T) {
	for _, c := range []struct {
		name, hints string
		want        policy.Effect
	}{
		{"get_all", `null`, policy.Execute},
		{"get_all", `{"readOnlyHint": "true"}`, policy.Execute},
		{"get_all", `{"readOnlyHint": false}`, policy.Execute},
		{"get_all", `{"readOnlyHint": true}`, policy.Read},
		{"fetch", `{"readOnlyHint": true, "openWorldHint": true}`, policy.Send},
		{"add", `{"destructiveHint": false}`, policy.Create},
		{"edit", `{"destructiveHint": true}`, policy.Update},
		{"delete_row", `{"destructiveHint": true}`, policy.Delete},
	} {
		if got := effectOf(lifecycle.Tool{Action: c.name, Definition: json.RawMessage(`{"annotations": ` + c.hints + `}`)}); got != c.want {
			t.Errorf("%s with %s is %s, want %s", c.name, c.hints, got, c.want)
		}
	}
}

func TestToolNamesCannotWidenThePolicy(t *testing.T) {
	s := &Server{Upstream: "odd", State: Imported}
	for _, name := range []string{"*", "wipe*", "w?pe", "x\n  wipe: {effect: read}", "no", "read", "a.b/c", "検索"} {
		s.Tools = append(s.Tools, Tool{name, policy.Read})
	}
	text := (&Project{Person: "sam", Servers: []*Server{s}}).policyText()
	p, err := policy.Compile(policy.Source{Documents: map[string]string{"policy.yaml": text}})
	if err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	for name, want := range map[string]policy.Effect{"wipe": policy.Execute, "no": policy.Read, "a.b/c": policy.Read, "検索": policy.Read} {
		if action, err := p.Action(name); err != nil || action.Effect != want {
			t.Errorf("%s: got %+v, %v; want %s", name, action, err, want)
		}
	}
}

func TestP4NoPartOfThePolicyGrants(t *testing.T) {
	shop := &Server{Upstream: "shop", State: Imported, Tools: []Tool{{"get", policy.Read}, {"wipe", policy.Delete}}, disabledTools: []string{"wipe"}}
	for _, servers := range [][]*Server{nil, {shop}} {
		text := strings.TrimSpace((&Project{Person: "sam", Servers: servers}).policyText())
		for end := range len(text) + 1 {
			p, err := policy.Compile(policy.Source{Documents: map[string]string{"policy.yaml": text[:end]}})
			grants := err == nil && p.Agents[Agent] != nil && p.Agents[Agent].Boundary.Action != nil
			if grants != (end == len(text)) {
				t.Fatalf("grants is %v, with error %v, for:\n%s", grants, err, text[:end])
			}
		}
	}
}

func TestResourcesAndPromptsAreDeclaredAsReads(t *testing.T) {
	client, err := read(t, t.TempDir(), "client.json", `{"servers": {"wiki": {"type": "sse", "url": "https://wiki.example/sse"}}}`)
	if err != nil {
		t.Fatal(err)
	}
	s := client.Servers[0]
	s.reads = []lifecycle.Tool{{Action: "resources/wiki", Kind: "resources"}, {Action: "completions/wiki", Kind: "completions"}}
	text := (&Project{Person: "sam", Servers: client.Servers}).policyText()
	if _, err := policy.Compile(policy.Source{Documents: map[string]string{"policy.yaml": text}}); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	for _, want := range []string{"type: sse", `"resources/wiki": {effect: read, target: args.uri}`, `"completions/wiki": {effect: read}`} {
		if !strings.Contains(s.yaml()+text, want) {
			t.Errorf("there is no %s in:\n%s%s", want, s.yaml(), text)
		}
	}
}
