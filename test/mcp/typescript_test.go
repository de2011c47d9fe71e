package mcp_test

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
	"github.com/runtime-os/runtimeos/internal/view"
)

const filesPolicy = `
version: "1"
actions:
  read_text_file: {effect: read}
  write_file: {effect: update, risk: medium}
  move_file: {effect: update}
agents:
  coder:
    owner: ops@example.com
    boundary: {action: [read, update], prohibited: [move_file]}
gates:
  review: {risk: medium, approvers: [reviewer]}
people:
  ana@example.com: {roles: [reviewer]}
`

// TestTypeScriptClientAndFilesystemServer uses only real parts: the official client,
// the binary and the official server. The files on disk are the evidence.
func TestTypeScriptClientAndFilesystemServer(t *testing.T) {
	node := needs.Program(t, "node")
	home := filepath.Join(needs.Root(t), "test", "node")
	filesystem := filesystemServer(t)
	for _, transport := range []string{"http", "bridge"} {
		t.Run(transport, func(t *testing.T) {
			work, err := filepath.EvalSymlinks(t.TempDir())
			must(t, err)
			notes, plan, moved := filepath.Join(work, "notes.txt"), filepath.Join(work, "plan.txt"), filepath.Join(work, "moved.txt")
			must(t, os.WriteFile(notes, []byte("Buy milk."), 0o600))
			rt := runtimetest.Serve(t, runtimetest.Options{
				Policy:    filesPolicy,
				Upstreams: []config.Upstream{{Name: "files", Command: node, Args: []string{filesystem, work}}},
				Hold:      100 * time.Millisecond,
			})
			args := []string{filepath.Join(home, "driver.js"), rt.URL + "/mcp"}
			if transport == "bridge" {
				args = append(args[:1], runtimetest.Binary(t), "mcp")
			}
			token := rt.Issue(runtimetest.Object{"role": "agent", "name": "coder", "own_runs": true}).Token
			client := drive(t, exec.Command(node, args...), "RUNTIMEOS_URL="+rt.URL, "RUNTIMEOS_TOKEN="+token)

			if got := client.tools(); got != "read_text_file write_file" {
				t.Errorf("the tools are %s", got)
			}
			client.call("read_text_file", runtimetest.Object{"path": notes}).ran("Buy milk.")

			client.call("move_file", runtimetest.Object{"source": notes, "destination": moved}).failed(view.Stopped, "Not run")
			wantFile(t, notes, "Buy milk.")
			wantFile(t, moved, "")

			rt.SetPolicy(strings.Replace(filesPolicy, "actions:", "actions:\n  list_directory: {effect: read}", 1))
			client.ask("changed", nil, new(struct{}))
			if got := client.tools(); got != "list_directory read_text_file write_file" {
				t.Errorf("after a change of policy, the tools are %s", got)
			}

			write := runtimetest.Object{"path": plan, "content": "Step one."}
			ask := client.call("write_file", write).failed(view.Pending, "repeat this call")
			rt.Kill()
			rt.Restart()
			client.call("write_file", write).failed(view.Pending, ask.id())
			wantFile(t, plan, "")

			if out := rt.Run(rt.Person("ana@example.com").Token, "approve", ask.id()); out.Code != 0 {
				t.Fatalf("runtimeos approve: %+v", out)
			}
			rt.Admin.AwaitOutcome(ask.id())
			wantFile(t, plan, "Step one.")

			// A second write would undo this edit. The client checks the collected
			// result against the tool's output schema.
			must(t, os.WriteFile(plan, []byte("Edited by hand."), 0o600))
			if result := client.call("write_file", write).ran("Successfully wrote", "ran once", ask.id()); result.Structured == nil {
				t.Error("the result has lost its structuredContent")
			}
			wantFile(t, plan, "Edited by hand.")
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantFile checks a file's text, or with none, that there is no file.
func wantFile(t *testing.T, path, want string) {
	t.Helper()
	got, err := os.ReadFile(path)
	if string(got) != want || (want == "") != errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("%s holds %q (%v), want %q", filepath.Base(path), got, err, want)
	}
}

// driver is the TypeScript client, behind ../node/driver.js.
type driver struct {
	t   *testing.T
	in  io.Writer
	out *json.Decoder
}

func drive(t *testing.T, cmd *exec.Cmd, env ...string) *driver {
	t.Helper()
	cmd.Env, cmd.Stderr, cmd.WaitDelay = append(os.Environ(), env...), t.Output(), time.Second
	in, err := cmd.StdinPipe()
	must(t, err)
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	stuck := time.AfterFunc(2*patience, func() { _ = cmd.Process.Kill() })
	t.Cleanup(func() {
		defer stuck.Stop()
		if err := errors.Join(in.Close(), cmd.Wait()); err != nil {
			t.Errorf("the client did not end well: %v", err)
		}
	})
	return &driver{t: t, in: in, out: json.NewDecoder(out)}
}

func (d *driver) ask(method string, params, result any) {
	d.t.Helper()
	must(d.t, json.NewEncoder(d.in).Encode(runtimetest.Object{"method": method, "params": params}))
	reply := struct {
		Result any
		Error  string
	}{Result: result}
	if err := d.out.Decode(&reply); err != nil || reply.Error != "" {
		d.t.Fatalf("%s: %v %s", method, err, reply.Error)
	}
}

func (d *driver) tools() string {
	d.t.Helper()
	var list struct{ Tools []struct{ Name string } }
	d.ask("tools/list", nil, &list)
	var names []string
	for _, tool := range list.Tools {
		names = append(names, tool.Name)
	}
	return strings.Join(names, " ")
}

func (d *driver) call(name string, args runtimetest.Object) told {
	d.t.Helper()
	r := told{t: d.t}
	d.ask("tools/call", runtimetest.Object{"name": name, "arguments": args}, &r)
	return r
}
