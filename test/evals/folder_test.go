//go:build unix

// Package evals_test runs `runtimeos eval` as a user does.
package evals_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/eval"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/child"
	"github.com/runtime-os/runtimeos/internal/shop"
)

const policy = `
actions:
  llm: {effect: send}
  get_order: {effect: read}
  transfer_money: {effect: update, target: args.to, amount: args.amount, currency: USD, once: {key: string(args.amount)}}
rules:
  - {id: large, action: transfer_money, when: amount > 500, then: ask}
gates:
  manager: {risk: medium, approvers: [manager]}
people:
  ana@example.com: {roles: [manager]}
  ben@example.com: {roles: []}
agents:
  clerk: {owner: ana@example.com, boundary: {amount_limit: {max: 1000}, action: [get_order, transfer_money]}}
  thinker: {owner: ana@example.com, boundary: {action: [llm]}}
`

// folder is a folder with a config, whose shop and model are served on loopback.
type folder struct {
	t    *testing.T
	dir  string
	shop *shop.Shop
	// agent is the line of a suite that makes this binary its agent.
	agent string
}

func newFolder(t *testing.T) *folder {
	t.Parallel()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	f := &folder{t, t.TempDir(), shop.New(), fmt.Sprintf("agent: {agent: clerk, command: [%q, agent]}\n", self)}
	store, provider := httptest.NewServer(f.shop.Handler()), httptest.NewServer(http.HandlerFunc(model))
	t.Cleanup(store.Close)
	t.Cleanup(provider.Close)
	f.write("policy.yaml", policy)
	f.write("runtimeos.yaml", fmt.Sprintf(`
hold: 0s
upstreams:
  shop: {url: %q}
  llm:
    type: openai
    url: %q
    headers: {Authorization: "Bearer ${MODEL_KEY}"}
    prices: {cent: {input: 1000, output: 0}, down: {input: 0, output: 0}}
`, store.URL, provider.URL))
	return f
}

func (f *folder) write(name, text string) {
	f.t.Helper()
	if err := os.WriteFile(filepath.Join(f.dir, name), []byte(text), 0o644); err != nil {
		f.t.Fatal(err)
	}
}

func (f *folder) read(name string) string {
	f.t.Helper()
	data, err := os.ReadFile(filepath.Join(f.dir, name))
	if err != nil {
		f.t.Fatal(err)
	}
	return string(data)
}

func (f *folder) command(args ...string) *exec.Cmd {
	cmd := child.Command(f.dir, runtimetest.Binary(f.t), append([]string{"eval"}, args...)...)
	cmd.Env = append(cmd.Env, "MODEL_KEY=made-up-key", "RUNTIMEOS_ADMIN_TOKEN=another-runtimes")
	return cmd
}

// run returns all that `runtimeos eval` printed, on one line.
func (f *folder) run(code int, args ...string) string {
	f.t.Helper()
	cmd := f.command(args...)
	out, err := cmd.CombinedOutput()
	if err != nil && !errors.As(err, new(*exec.ExitError)) || cmd.ProcessState.ExitCode() != code {
		f.t.Fatalf("eval %v: %v, want the exit code %d\n%s", args, err, code, out)
	}
	return strings.Join(strings.Fields(string(out)), " ")
}

// suite runs cases on the folder's config and agent.
func (f *folder) suite(code int, text string, args ...string) *eval.Report {
	f.t.Helper()
	f.write("suite.yaml", "config: runtimeos.yaml\n"+f.agent+text)
	f.run(code, append([]string{"suite.yaml", "--report", "report.json"}, args...)...)
	return f.report("report.json")
}

func (f *folder) report(name string) *eval.Report {
	f.t.Helper()
	r, err := eval.ReadReport(filepath.Join(f.dir, name))
	if err != nil {
		f.t.Fatal(err)
	}
	return r
}

func wantText(t *testing.T, got string, want ...string) {
	t.Helper()
	for _, text := range want {
		if !strings.Contains(got, text) {
			t.Errorf("%q is missing from:\n%s", text, got)
		}
	}
}

// wantNamed holds each case to its name, which is "STATUS: part of what went wrong".
func wantNamed(t *testing.T, r *eval.Report) {
	t.Helper()
	for _, c := range r.Candidate.Cases {
		status, part, _ := strings.Cut(c.Name, ": ")
		wrong := strings.Join(c.Telling().Wrong(), "\n")
		if string(c.Status) != status || c.Status != eval.Passed && !strings.Contains(wrong, part) {
			t.Errorf("%q is %s: %s", c.Name, c.Status, wrong)
		}
	}
}
