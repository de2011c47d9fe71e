package mcp_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
	"github.com/runtime-os/runtimeos/internal/view"
)

const threeServersPolicy = `
version: "1"
actions:
  read_text_file: {effect: read}
  write_file: {effect: update}
  move_file: {effect: delete}
  create_entities: {effect: create}
  get-sum: {effect: read}
  get-structured-content: {effect: read}
  "resources/*": {effect: read, target: args.uri}
  "prompts/*": {effect: read, target: args.name}
agents:
  coder: {owner: ops@example.com, boundary: {action: [read, create, update]}}
`

// anyClient is an official client, in any language.
type anyClient interface {
	ask(method string, params, result any)
	tools() string
	call(name string, args runtimetest.Object) told
}

// TestOfficialClientsAndThreeServers has every client connected and working at once.
func TestOfficialClientsAndThreeServers(t *testing.T) {
	node, home := needs.Program(t, "node"), filepath.Join(needs.Root(t), "test", "node")
	python := needs.Tool(t, "mcp-clients", "python/mcp-client/bin/python")
	official := needs.Tool(t, "mcp-clients", "node-mcp-servers/node_modules/@modelcontextprotocol")
	filesystem := filesystemServer(t)
	work, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	memory := filepath.Join(t.TempDir(), "memory.jsonl")
	rt := runtimetest.Start(t, runtimetest.Options{Policy: threeServersPolicy, Upstreams: []config.Upstream{
		{Name: "files", Command: node, Args: []string{filesystem, work}},
		{Name: "memory", Command: node, Args: []string{filepath.Join(official, "server-memory", "dist", "index.js")}, Env: map[string]string{"MEMORY_FILE_PATH": memory}},
		{Name: "everything", Command: node, Args: []string{filepath.Join(official, "server-everything", "dist", "index.js"), "stdio"}},
	}})
	scripts := map[string][]string{"typescript": {node, filepath.Join(home, "driver.js")}, "python": {python, filepath.Join("python", "driver.py")}}
	targets := map[string][]string{"http": {rt.URL + "/mcp"}, "sse": {rt.URL + "/mcp/sse"}, "bridge": {runtimetest.Binary(t), "mcp"}}
	routes := map[string]route{"http": {client: stateless}, "sse": {client: "2024-11-05", sse: true}, "bridge": {client: session, bridged: true}}
	// The memory server loses one of two writes that overlap.
	memoryTurn := make(chan struct{}, 1)

	for _, language := range []string{"go", "typescript", "python"} {
		for transport, target := range targets {
			name, api := language+"-"+transport, rt.Agent("coder")
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				var c anyClient
				if script := scripts[language]; script != nil {
					c = drive(t, exec.Command(script[0], append([]string{script[1]}, target...)...), "RUNTIMEOS_URL="+rt.URL, "RUNTIMEOS_TOKEN="+api.Token)
				} else {
					c = goClient{connect(t, rt.URL, api, routes[transport])}
				}
				if got := c.tools(); got != "create_entities get-structured-content get-sum read_text_file write_file" {
					t.Errorf("the tools are %s", got)
				}
				file := filepath.Join(work, name+".txt")
				c.call("write_file", runtimetest.Object{"path": file, "content": "From " + name}).ran()
				c.call("read_text_file", runtimetest.Object{"path": file}).ran("From " + name)
				c.call("move_file", runtimetest.Object{"source": file, "destination": file + ".moved"}).failed(view.Stopped)
				wantFile(t, file, "From "+name)
				c.call("get-sum", runtimetest.Object{"a": 19, "b": 23}).ran("42")
				c.call("get-structured-content", runtimetest.Object{"location": "Chicago"}).ran("temperature")

				memoryTurn <- struct{}{}
				defer func() { <-memoryTurn }()
				c.call("create_entities", runtimetest.Object{"entities": []any{runtimetest.Object{"name": name, "entityType": "client", "observations": []string{}}}}).ran(name)
				for _, step := range []struct {
					method string
					params runtimetest.Object
					want   string
				}{
					{"resources/list", nil, "memory://knowledge-graph"},
					{"resources/list", nil, "demo://resource/static/document/"},
					{"resources/read", runtimetest.Object{"uri": "memory://knowledge-graph"}, name},
					{"resources/read", runtimetest.Object{"uri": "demo://resource/dynamic/text/7"}, "Resource 7"},
					{"prompts/get", runtimetest.Object{"name": "args-prompt", "arguments": runtimetest.Object{"city": "Leeds"}}, "Leeds"},
				} {
					var result json.RawMessage
					if c.ask(step.method, step.params, &result); !strings.Contains(string(result), step.want) {
						t.Errorf("%s %v gave %.500s, want %s", step.method, step.params, result, step.want)
					}
				}
			})
		}
	}
}

func filesystemServer(t *testing.T) string {
	t.Helper()
	path := filepath.Join(needs.Root(t), "test", "node", "node_modules", "@modelcontextprotocol", "server-filesystem", "dist", "index.js")
	if _, err := os.Stat(path); err != nil {
		needs.Missing(t, `test/node/node_modules is missing; run "npm ci" in test/node`)
	}
	return path
}

type goClient struct{ *agent }

func (c goClient) call(name string, args runtimetest.Object) told {
	c.t.Helper()
	return c.agent.call(name, asJSON(c.t, args))
}

func (c goClient) ask(method string, params, result any) {
	c.t.Helper()
	var read sdk.ReadResourceParams
	var get sdk.GetPromptParams
	var answer any
	var err error
	switch text := []byte(asJSON(c.t, params)); method {
	case "resources/list":
		answer, err = c.ListResources(c.t.Context(), nil)
	case "resources/read":
		must(c.t, json.Unmarshal(text, &read))
		answer, err = c.ReadResource(c.t.Context(), &read)
	default:
		must(c.t, json.Unmarshal(text, &get))
		answer, err = c.GetPrompt(c.t.Context(), &get)
	}
	must(c.t, err)
	must(c.t, json.Unmarshal([]byte(asJSON(c.t, answer)), result))
}

func asJSON(t *testing.T, v any) string {
	t.Helper()
	data, err := json.Marshal(v)
	must(t, err)
	return string(data)
}
