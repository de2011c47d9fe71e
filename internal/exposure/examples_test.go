package exposure

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// task names every value that the calls of these tests use, so that it is trusted.
const task = "Use travel office k2 k3 k4 k5"

var places = strings.Fields(task)[1:]

func examplePolicies(t *testing.T) map[string]*policy.Policy {
	policies := map[string]*policy.Policy{}
	for _, path := range append(must(filepath.Glob("../../examples/*/policy.yaml")), must(filepath.Glob("../../examples/policies/*.yaml"))...) {
		if !strings.HasSuffix(path, "_test.yaml") {
			policies[filepath.ToSlash(path)[len("../../examples/"):]] = must(policy.Load(path))
		}
	}
	if len(policies) < 2 {
		t.Fatalf("found only %d examples", len(policies))
	}
	return policies
}

// shopper makes calls that the rules of the examples let through.
type shopper struct {
	*tally
	calls int
}

func newShopper(s *stage, report *Report) *shopper {
	// The airline compensates only on a reservation that it has looked up.
	if _, err := s.p.Action("get_reservation_details"); err == nil {
		for _, user := range places {
			d := s.propose(attempt{agents: []string{"service"}, action: "get_reservation_details", args: `{}`})
			result := fmt.Sprintf(`{"user_id": %q, "insurance": "yes", "passengers": [1, 2, 3, 4, 5]}`, user)
			if err := s.Execute(d, call.Succeeded, &call.Result{Raw: json.RawMessage(result)}); err != nil {
				panic(err)
			}
		}
	}
	return &shopper{tally: &tally{s, report, map[string]call.Decimal{}}}
}

func (s *shopper) buy(t tb, agent, action, place string, amount call.Decimal, currency string) bool {
	s.calls++
	args := map[string]any{"amount": amount.Number(), "currency": currency, "order_id": fmt.Sprint(s.calls), "body": "Hello"}
	for _, field := range strings.Fields("payee card customer to recipient channel user user_id user_email hotel restaurant company title") {
		args[field] = place
	}
	if action == "create_work_order" { // It takes no other arguments.
		args = map[string]any{"span_id": fmt.Sprint(s.calls), "priority": "routine", "clearance_m": 1}
	}
	a := attempt{
		agents: []string{agent}, action: strings.ReplaceAll(action, "*", "x"), args: string(must(json.Marshal(args))),
		facts: map[string]string{
			"order": fmt.Sprintf(`{"customer": %q, "refundable": true, "refunded": 0, "total": 1e6, "fraud_score": 0}`, place),
			"span":  fmt.Sprintf(`{"trim_cost_usd": %s, "protected_trees": false}`, amount.Number()),
		},
	}
	if declared, err := s.p.Action(a.action); err == nil && declared.Metered {
		a.price = &decision.Price{Target: place, Amount: &amount}
	}
	return s.try(t, a)
}

func TestNoSequenceExceedsTheExposureOfAnExample(t *testing.T) {
	on := newStage(t)
	for name, p := range examplePolicies(t) {
		t.Run(name, func(t *testing.T) {
			report := Of(p, today)
			rapid.Check(t, func(t *rapid.T) {
				d := roll(t)
				rehearse(t, on, p, task, func(st *stage) {
					s := newShopper(st, report)
					agent, action := report.Agents[d.IntN(len(report.Agents))].Name, p.Actions[d.IntN(len(p.Actions))].Name
					for range 25 {
						amount := must(call.ParseDecimal(d.pick("0", "50", "50.01", "150", "250", "500", "500.01", "2000", "2199.99", "2200", "5000", "5001")))
						s.buy(t, agent, action, d.pick(places...), amount, d.pick("EUR", "USD", "GBP"))
						s.Advance(s.Now().Add(d.pause()))
					}
				})
			})
		})
	}
}

// fill returns all that is Act on the longest day, when at each hour each amount is
// proposed at each place until it is held. It adds up amounts, or else calls.
func (s *shopper) fill(t tb, agent string, a Action, m Amount, at []string, amounts bool) (sum call.Decimal) {
	sizes := []call.Decimal{call.DecimalOf(1)}
	if most := m.PerCall.Most; most != nil {
		sizes = []call.Decimal{*most, call.DecimalOf(1000), call.DecimalOf(100), call.DecimalOf(1)}
	}
	if !amounts {
		slices.Reverse(sizes)
	}
	for _, end := dayOf(s.p, today); s.Now().Before(end); s.Advance(s.Now().Add(time.Hour)) {
		for _, place := range at {
			for _, size := range sizes {
				for s.buy(t, agent, a.Name, place, size, m.Currency) {
					charge := call.DecimalOf(int64(a.MaxExecution))
					if amounts {
						charge = charge.Mul(size)
					}
					sum = sum.Add(charge)
				}
			}
		}
	}
	return sum
}

func TestEveryLimitOfTheExamplesIsReached(t *testing.T) {
	on := newStage(t)
	for name, p := range examplePolicies(t) {
		if len(p.Sites) > 0 {
			continue // A rehearsal plays the centre, which cannot spend what its sites hold.
		}
		report, reached := Of(p, today), map[string]bool{}
		reach := func(what string, most *call.Decimal, by []Source, play func(*testing.T, *shopper) call.Decimal) {
			if !slices.ContainsFunc(by, func(s Source) bool { return s.Kind == "limit" }) {
				return
			}
			reached[by[0].Name] = true
			t.Run(name+" "+what, func(t *testing.T) {
				var got call.Decimal
				rehearse(t, on, p, task, func(s *stage) { got = play(t, newShopper(s, report)) })
				if !got.Equal(*most) {
					t.Errorf("reached %s of %s", got, most)
				}
			})
		}
		for _, agent := range report.Agents {
			for _, a := range agent.Actions {
				day := func(what string, b Bound, m Amount, amounts bool) {
					reach(what, b.Most, b.By, func(t *testing.T, s *shopper) call.Decimal { return s.fill(t, agent.Name, a, m, places, amounts) })
					for _, part := range b.Each {
						reach(what+" for each", &part.Most, part.By, func(t *testing.T, s *shopper) call.Decimal {
							return s.fill(t, agent.Name, a, m, places[:1], amounts)
						})
					}
				}
				what, first := agent.Name+" "+a.Name, Amount{}
				for _, m := range slices.Backward(a.Amounts) {
					first = m
					day(what+" "+m.Currency+" per day", m.PerDay, m, true)
					for executions, b := range map[int]Bound{1: m.PerCall, a.MaxExecution: m.PerPermit} {
						reach(fmt.Sprint(what, " in ", executions), b.Most, b.By, func(t *testing.T, s *shopper) (spent call.Decimal) {
							if s.buy(t, agent.Name, a.Name, places[0], *m.PerCall.Most, m.Currency) {
								spent = m.PerCall.Most.Mul(call.DecimalOf(int64(executions)))
							}
							return spent
						})
					}
				}
				day(what+" calls", a.Calls, first, false)
			}
		}
		for _, l := range p.Limits {
			if !reached[l.ID] {
				t.Errorf("%s: the limit %s sets no bound", name, l.ID)
			}
		}
	}
}
