// Package python_test runs the Python SDK and its adapters against a real Runtime.
package python_test

import (
	"bufio"
	"bytes"
	_ "embed"
	"encoding/json"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
)

//go:embed testdata/policy.yaml
var policy string

const manager = "lead@example.com"

func sdk(t *testing.T) string { return filepath.Join(needs.Root(t), "sdk", "python") }

// command runs a program in dir, with none of the user's keys, settings or tracing.
func command(t *testing.T, rt *runtimetest.Runtime, dir, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + dir, "RUNTIMEOS_URL=" + rt.URL,
		"OPENAI_AGENTS_DISABLE_TRACING=1", "LANGSMITH_TRACING=false", "OTEL_SDK_DISABLED=true",
	}
	return cmd
}

// python is command for the environment that has the frameworks, with the SDK's source on its path.
func python(t *testing.T, rt *runtimetest.Runtime, dir string, args ...string) *exec.Cmd {
	cmd := command(t, rt, dir, needs.Tool(t, "python-sdk", "python/python-sdk/bin/python"), args...)
	cmd.Env = append(cmd.Env, "PYTHONPATH="+filepath.Join(sdk(t), "src")+string(os.PathListSeparator)+filepath.Join(sdk(t), "tests"))
	return cmd
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", filepath.Base(cmd.Path), err, out)
	}
	return string(out)
}

type toolCall struct {
	Name string             `json:"name"`
	Args runtimetest.Object `json:"args"`
}

// script holds each agent's turns, and a turn holds its tool calls.
type script map[string][][]toolCall

type step struct {
	Task   string `json:"task"`
	Script script `json:"script"`
	Resume bool   `json:"resume"`
	Stream bool   `json:"stream"`
	AsTool bool   `json:"as_tool"`
}

type answer struct {
	Paused bool
	Ran    []string          // the tools' effects
	Told   map[string]string // the results that the model saw, by call
}

// desk is the process of sdk/python/tests/desk, on one framework.
type desk struct {
	t                      *testing.T
	rt                     *runtimetest.Runtime
	framework, dir, tokens string

	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
	log bytes.Buffer
}

func newDesk(t *testing.T, framework string) *desk {
	d := &desk{t: t, rt: runtimetest.Start(t, runtimetest.Options{Policy: policy}), framework: framework, dir: t.TempDir()}
	tokens := map[string]string{}
	for _, name := range []string{"support", "triage", "billing"} {
		tokens[name] = d.rt.Agent(name).Token
	}
	raw, err := json.Marshal(tokens)
	d.must(err)
	d.tokens = string(raw)
	t.Cleanup(d.exit)
	return d
}

func (d *desk) must(err error) {
	d.t.Helper()
	if err != nil {
		d.exit()
		d.t.Fatalf("%v\n%s", err, &d.log)
	}
}

// exit ends the process. The next step starts another, which has only what was saved.
func (d *desk) exit() {
	if d.cmd != nil {
		_ = d.in.Close()
		_ = d.cmd.Wait() // A failure has shown itself in a step.
		d.cmd = nil
	}
}

// run takes one step, and checks whether it paused and what it ran.
func (d *desk) run(s step, paused bool, ran ...string) answer {
	d.t.Helper()
	if d.cmd == nil {
		cmd := python(d.t, d.rt, d.dir, "-m", "desk", d.framework, d.tokens)
		cmd.Stderr = &d.log
		in, err := cmd.StdinPipe()
		d.must(err)
		out, err := cmd.StdoutPipe()
		d.must(err)
		d.must(cmd.Start())
		d.cmd, d.in, d.out = cmd, in, bufio.NewReader(out)
	}
	d.must(json.NewEncoder(d.in).Encode(s))
	line, err := d.out.ReadBytes('\n')
	d.must(err)
	var a answer
	d.must(json.Unmarshal(line, &a))
	slices.Sort(a.Ran)
	if a.Paused != paused || !slices.Equal(a.Ran, ran) {
		d.exit()
		d.t.Fatalf("%s: got %+v, want paused %v after running %q\n%s", s.Task, a, paused, ran, &d.log)
	}
	return a
}

func (d *desk) wantTold(a answer, texts ...string) {
	d.t.Helper()
	told := strings.Join(slices.Collect(maps.Values(a.Told)), "\n")
	for _, text := range texts {
		if !strings.Contains(told, text) {
			d.t.Errorf("the model was not told %q, but:\n%s", text, told)
		}
	}
	if strings.Contains(told, "4111") {
		d.t.Errorf("the model saw a masked field:\n%s", told)
	}
}

// vote answers the only Ask that waits.
func (d *desk) vote(ballot runtimetest.Object) {
	d.t.Helper()
	waiting := d.rt.Admin.Decisions("status=pending")
	if len(waiting) != 1 {
		d.t.Fatalf("%d Asks wait, want 1", len(waiting))
	}
	d.rt.Person(manager).Do("POST", "/v1/decisions/"+waiting[0].ID+"/votes", ballot).Want(200)
}
