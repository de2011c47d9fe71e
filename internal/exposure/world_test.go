package exposure

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/policy"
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

// today is when the clocks go back in Europe, so its day has 25 hours there.
var today = time.Date(2026, 10, 25, 6, 0, 0, 0, time.UTC)

func dayOf(p *policy.Policy, at time.Time) (start, end time.Time) {
	return policy.Window{Calendar: "day"}.Bounds(at, p.Location)
}

// tb is what testing and rapid have in common.
type tb interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func compile(text string) (*policy.Policy, error) {
	return policy.Compile(policy.Source{Documents: map[string]string{"policy.yaml": text}})
}

func load(t tb, text string) *policy.Policy {
	t.Helper()
	p, err := compile(text)
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return p
}

// attempt is a call, by an agent alone or at the end of a chain of delegations.
type attempt struct {
	agents  []string // from the root down
	action  string
	args    string
	purpose string
	facts   map[string]string
	price   *decision.Price // of a call to a model
}

func (a attempt) agent() string { return a.agents[len(a.agents)-1] }

// stage makes calls through the writer's own code.
type stage struct {
	*lifecycle.Rehearsal
	p   *policy.Policy
	run string
}

func newStage(t *testing.T) *lifecycle.Stage {
	s := must(lifecycle.NewStage(t.Context()))
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

// rehearse starts at the beginning of today. A rehearsal executes a permit once,
// so permits are made to last, and thus stay charged for all their executions.
func rehearse(t tb, on *lifecycle.Stage, p *policy.Policy, task string, play func(*stage)) {
	for _, a := range p.Actions {
		a.Permit.TTL = 1000 * time.Hour
	}
	start, _ := dayOf(p, today)
	err := on.Rehearse(context.Background(), p, start, func(r *lifecycle.Rehearsal) error {
		play(&stage{r, p, r.OpenRun(lifecycle.RunRequest{Task: task})})
		return nil
	})
	if err != nil {
		t.Fatalf("rehearsing: %v", err)
	}
}

func (s *stage) propose(a attempt) *lifecycle.Rehearsed {
	signal := decision.Signal{Agent: a.agent(), Action: a.action, Args: must(call.ParseArgs([]byte(a.args))), Purpose: a.purpose, Price: a.price}
	for i, to := range a.agents[1:] {
		everything := policy.Boundary{Action: policy.Selector{"*"}, DelegateTo: policy.Globs{"*"}}
		signal.Chain = append(signal.Chain, decision.Link{ID: fmt.Sprint("link", i), From: a.agents[i], To: to, Boundary: everything})
	}
	facts := map[string]decision.Fact{}
	for name, value := range a.facts {
		facts[name] = decision.Fact{Value: json.RawMessage(value)}
	}
	return must(s.Propose(s.run, signal, facts))
}

func (s *stage) execute(d *lifecycle.Rehearsed) {
	if err := s.Execute(d, call.Succeeded, nil); err != nil {
		panic(err)
	}
}

// act returns the result of a call that is Act, and executes it. Otherwise it returns nil.
func (s *stage) act(a attempt) *decision.Result {
	d := s.propose(a)
	if d.Repeated || d.Result.Verdict != decision.Act {
		return nil
	}
	s.execute(d)
	return &d.Result
}

// tally holds all that is Act against a report.
type tally struct {
	*stage
	report *Report
	sums   map[string]call.Decimal
}

func (y *tally) try(t tb, a attempt) (acted bool) {
	result := y.act(a)
	if result == nil {
		return false
	}
	row := y.report.action(a.agent(), a.action, must(y.p.Action(a.action)).Name)
	if row == nil || !row.Acts {
		t.Fatalf("%+v is Act, and its exposure is %+v", a, row)
	}
	check := func(figure string, b Bound, used call.Decimal) {
		if atMost(used).above(b) {
			t.Fatalf("%+v brings %s to %s, over %s", a, figure, used, show(b))
		}
	}
	day := func(figure string, b Bound, charge call.Decimal) {
		start, _ := dayOf(y.p, y.Now())
		sum := func(key ...any) call.Decimal {
			id := fmt.Sprintln(figure, a.agent(), row.Name, key)
			y.sums[id] = y.sums[id].Add(charge)
			return y.sums[id]
		}
		check(figure, b, sum(start))
		for _, part := range b.Each {
			l := y.p.Limits[slices.IndexFunc(y.p.Limits, func(l *policy.Limit) bool { return l.ID == part.By[0].Name })]
			period := start.String()
			if part.Run {
				period = y.run
			}
			check(figure+" under "+l.ID, atMost(part.Most), sum(period, l.ID, result.Keys[l.PerID]))
		}
	}
	executions := call.DecimalOf(int64(row.MaxExecution))
	day("the calls", row.Calls, executions)
	if result.Amount != nil {
		m := row.amount(result.Currency)
		if m == nil {
			t.Fatalf("%+v is Act, in a currency that has no exposure", a)
		}
		check("the call", m.PerCall, *result.Amount)
		check("the permit", m.PerPermit, result.Amount.Mul(executions))
		day("the amount in "+result.Currency, m.PerDay, result.Amount.Mul(executions))
	}
	return true
}

// show writes a bound briefly, as in "<500 large, 1000/target daily".
func show(b Bound) string {
	text := "unbounded"
	if !b.Unbounded {
		text = map[bool]string{true: "<"}[b.Under] + b.Most.String() + showSources(b.By)
	}
	for _, part := range b.Each {
		text += ", " + part.Most.String() + "/" + part.Per + map[bool]string{true: "run"}[part.Run] + showSources(part.By)
	}
	return text
}

func showSources(by []Source) (text string) {
	for _, s := range by {
		if s.Kind == "rule" || s.Kind == "limit" {
			text += " " + s.Name
		} else {
			text += " " + s.Kind
		}
		for _, other := range slices.Concat(s.SharedActions, s.SharedAgents) {
			text += "+" + other
		}
	}
	return text
}
