package decision_test

import (
	"cmp"
	"encoding/json"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/provenance"
)

// TestMain seeds the property tests. Flags on the command line still win.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "100", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// tb is what testing and rapid have in common.
type tb interface {
	Helper()
	Fatalf(format string, args ...any)
}

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// world is a State held in memory.
type world struct {
	halts     []decision.Halt
	void      string
	duplicate *decision.Duplicate
	used      map[string]call.Decimal // by totalName
	last      map[string]string       // by action and target
	task      string
	tainted   bool
	did       []string

	onceKeys []*string // what Duplicate was asked
	broken   string    // the method that fails
}

func totalName(limit, key, currency string) string {
	return strings.Join(strings.Fields(limit+" "+key+" "+currency), " ")
}

func (w *world) err(method string) error {
	if w.broken == method {
		return os.ErrClosed
	}
	return nil
}

func (w *world) Halts() ([]decision.Halt, error) { return w.halts, w.err("Halts") }
func (w *world) Void() (string, error)           { return w.void, w.err("Void") }
func (w *world) Task() (string, error)           { return w.task, w.err("Task") }
func (w *world) Cwd() (string, error)            { return "/app", w.err("Cwd") }
func (w *world) Tainted() (bool, error)          { return w.tainted, w.err("Tainted") }

func (w *world) Duplicate(key *string) (*decision.Duplicate, error) {
	w.onceKeys = append(w.onceKeys, key)
	return w.duplicate, w.err("Duplicate")
}

func (w *world) Usage(l *policy.Limit, key, currency string, _, _ call.Decimal) (decision.Usage, error) {
	return decision.Usage{Used: w.used[totalName(l.ID, key, currency)], RetryAt: noon.Add(12 * time.Hour)}, w.err("Usage")
}

func (w *world) Last(action string, target *string) (json.RawMessage, error) {
	if target != nil {
		action += " " + *target
	}
	if last, ok := w.last[action]; ok {
		return json.RawMessage(last), nil
	}
	return nil, w.err("Last")
}

func (w *world) Trusted(key string) (bool, error) {
	return slices.Contains(provenance.OfTask(w.task), key), w.err("Trusted")
}

func (w *world) Did(action string) (bool, error) { return slices.Contains(w.did, action), w.err("Did") }

func (w *world) Results(string) (json.RawMessage, error) {
	return json.RawMessage(`[{"args": {}, "result": "<b>", "at": "2026-01-01T00:00:00Z"}]`), w.err("Results")
}

func used(name string, n int64) map[string]call.Decimal {
	return map[string]call.Decimal{name: call.DecimalOf(n)}
}

func compile(t tb, text string) *policy.Policy {
	t.Helper()
	p, err := policy.Compile(policy.Source{Documents: map[string]string{"policy.yaml": text}})
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return p
}

func deskText(t tb) string {
	t.Helper()
	text, err := os.ReadFile("../../examples/refund-desk/policy.yaml")
	if err != nil {
		t.Fatalf("%v", err)
	}
	return string(text)
}

func argsOf(t tb, text string) call.Args {
	t.Helper()
	args, err := call.ParseArgs([]byte(text))
	if err != nil {
		t.Fatalf("%v", err)
	}
	return args
}

func boundaryOf(t tb, text string) policy.Boundary {
	t.Helper()
	b, err := policy.ParseBoundary([]byte(text))
	if err != nil {
		t.Fatalf("%v", err)
	}
	return b
}

// proposal is a call, and the world that it meets.
type proposal struct {
	agent, action, args string
	facts               map[string]string
	sig                 decision.Signal // the rest of the signal
	world               world
}

func (c *proposal) draft(t tb, p *policy.Policy) *decision.Draft {
	t.Helper()
	sig := c.sig
	sig.Agent, sig.Action, sig.Args = cmp.Or(c.agent, "support"), c.action, argsOf(t, c.args)
	d := decision.Begin(p, sig)
	for name, value := range c.facts {
		d.SetFact(name, decision.Fact{Value: json.RawMessage(value)})
	}
	return d
}

// decide returns the recorded Input and the Result, having checked that Finish with
// and without Evaluate, Explain, and Decide on the stored Input all agree.
func (c *proposal) decide(t tb, p *policy.Policy) (decision.Input, decision.Result) {
	t.Helper()
	d := c.draft(t, p)
	in, want, err := d.Finish(noon, &c.world)
	if err != nil {
		t.Fatalf("Finish: %v", err)
	}
	agree := func(how string, got decision.Result, err error) {
		t.Helper()
		if diff := gocmp.Diff(want, got); err != nil || diff != "" {
			t.Fatalf("%s differs from Finish: %v\n%s", how, err, diff)
		}
	}
	d.Evaluate()
	_, got, err := d.Finish(noon, &c.world)
	agree("Finish after Evaluate", got, err)

	in = roundTrip(t, in)
	got, err = decision.Decide(p, in)
	agree("Decide", got, err)
	x, err := decision.Explain(p, in, decision.Recorded(in))
	agree("Explain", x.Result, err)
	agree("the stored Result", roundTrip(t, want), nil)

	explained := 0
	for _, check := range x.Checks {
		explained += len(check.Reasons)
	}
	if explained != len(want.Reasons) {
		t.Fatalf("the checks account for %d of %d reasons", explained, len(want.Reasons))
	}
	return in, want
}

func roundTrip[T any](t tb, v T) (out T) {
	t.Helper()
	data, err := json.Marshal(v)
	if err == nil {
		err = json.Unmarshal(data, &out)
	}
	if err != nil {
		t.Fatalf("%v", err)
	}
	return out
}

// summary prints a Result as "verdict(observed) code:id ... @gate ...".
func summary(r decision.Result) string {
	text := r.Verdict.String()
	if r.Observed != 0 {
		text += "(" + r.Observed.String() + ")"
	}
	for _, reason := range r.Reasons {
		text += " " + strings.TrimSuffix(string(reason.Code)+":"+reason.ID, ":")
	}
	for _, name := range r.Gates {
		text += " @" + name
	}
	return text
}

// row is a proposal, the summary of its Result, and part of one of its messages.
type row struct {
	name string
	proposal
	want, says string
}

func runTable(t *testing.T, p *policy.Policy, rows []row) {
	t.Helper()
	for _, tt := range rows {
		t.Run(tt.name, func(t *testing.T) {
			_, r := tt.decide(t, p)
			if got := summary(r); got != tt.want {
				t.Errorf("got %q, want %q\n%s", got, tt.want, agentText(r))
			}
			if !strings.Contains(agentText(r), tt.says) {
				t.Errorf("nothing says %q in:\n%s", tt.says, agentText(r))
			}
		})
	}
}

// agentText is all the text of a Result that an agent may read.
func agentText(r decision.Result) string {
	lines := []string{r.Title.ForAgent()}
	for _, reason := range r.Reasons {
		lines = append(lines, reason.Message.ForAgent())
	}
	return strings.Join(lines, "\n")
}
