package decision_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
)

// pick draws one of the options. Rapid favours the first, so the mildest goes there.
func pick(t *rapid.T, options ...string) string { return rapid.SampledFrom(options).Draw(t, "pick") }

func rarely(t *rapid.T) bool { return rapid.IntRange(0, 15).Draw(t, "rarely") == 11 }

var agentNames = []string{"a", "b", "c"}

// sketch is a generated policy whose rules and limits can still be changed.
type sketch struct {
	head          string
	rules, limits []string
}

func (s sketch) String() string {
	return s.head + "rules: [" + strings.Join(s.rules, ",\n  ") + "]\nlimits: [" + strings.Join(s.limits, ",\n  ") + "]" + gates
}

func drawSketch(t *rapid.T) sketch {
	s := sketch{head: "actions:\n"}
	for _, action := range []string{"look: {effect: read", "pay: {effect: update", "mail: {effect: send"} {
		s.head += fmt.Sprintf("  %s, facts: {f: {from: app}, before: {last: pay, target: args.to}}, amount: args.amount, currency: EUR, target: %s%s}\n",
			action, pick(t, "args.to", "facts.f.owner", "args.to + purpose"),
			pick(t, "", ", scope: money", ", once: {key: target, within: 1h}", ", permit: {max_execution: 2}",
				`, title: "{{ facts.f.score }} at {{ now }}"`, ", risk: medium", ", risk: high"))
	}
	s.head += "agents:\n"
	for _, name := range agentNames {
		s.head += fmt.Sprintf("  %s: {%sboundary: {action: %s, delegate_to: ['*']%s}}\n", name,
			pick(t, "", "", "mode: observe, ", "autonomy: supervised, ", "mode: observe, autonomy: supervised, "),
			pick(t, "[read, write, send]", "'*'", "[look, pay, mail]", "read"),
			pick(t, "", "", ", expiration: {ttl: 1h}", ", amount_limit: {max: 90}", ", target: ['x*']", ", prohibited: [mail]", ", scope: [other]"))
	}
	for i := range rapid.IntRange(0, 4).Draw(t, "rules") {
		s.rules = append(s.rules, drawRule(t, i))
	}
	for i := range rapid.IntRange(0, 2).Draw(t, "limits") {
		s.limits = append(s.limits, drawLimit(t, i))
	}
	return s
}

func drawSelection(t *rapid.T) string {
	return pick(t, "", "action: pay, ", "action: [read, send], ", "action: '*a*', ") + pick(t, "", "", "agent: a, ", "agent: [b, c], ")
}

func drawHold(t *rapid.T) string {
	return pick(t, "ask", "ask, risk: high", "ask, gate: legal", "stop")
}

func drawRule(t *rapid.T, n int) string {
	return fmt.Sprintf("{id: r%d, %s%s: '%s', then: %s%s}", n, drawSelection(t), pick(t, "when", "when", "unless"),
		pick(t, "amount > 50", "facts.f.score >= 0.8", "run.tainted", "!trusted(args.to)", "facts.before != null", `run.did("look")`,
			`size(run.results("look")) > amount`, "now.getHours() > 12", "has(args.flag)", "args.flag", `agent.id == "a"`, `run.task.contains(target)`),
		drawHold(t), pick(t, "", `, reason: "Score {{ facts.f.score }} in {{ run.cwd }}."`))
}

func drawLimit(t *rapid.T, n int) string {
	return fmt.Sprintf("{id: l%d, %s%swindow: %s, %s, over: %s}", n, drawSelection(t),
		pick(t, "", "per: target, ", "per: action, ", "per: facts.f.owner, "), pick(t, "day", "run", "2h"),
		pick(t, "amount: 100", "count: 41", "amount: {EUR: 60}"), drawHold(t))
}

func drawProposal(t *rapid.T) proposal {
	c := proposal{
		agent: pick(t, agentNames...), action: pick(t, "pay", "look", "mail"),
		args: fmt.Sprintf(`{"to": %q, "amount": %s%s}`, pick(t, "x1", "x<2>", "y"),
			pick(t, "1", "19.990", "2e1", "50", "60.01", "100", "0", "-1"), pick(t, "", `, "flag": false`, `, "flag": true`)),
		facts: map[string]string{"f": fmt.Sprintf(`{"owner": "x1", "score": %s}`, pick(t, "0.10", "0.8", `"high"`))},
		world: world{task: pick(t, "Pay x1.", ""), tainted: rapid.Bool().Draw(t, "tainted"), did: []string{pick(t, "", "look")},
			last: map[string]string{pick(t, "", "pay x1"): `{"outcome": "unknown"}`}, used: map[string]call.Decimal{}},
	}
	for _, limit := range []string{"l0", "l1", "l2"} {
		for _, key := range []string{"", "x1", "pay"} {
			c.world.used[totalName(limit, key, "")], c.world.used[totalName(limit, key, "EUR")] = call.DecimalOf(40), call.DecimalOf(40)
		}
	}
	if rarely(t) {
		c.facts = nil
	}
	if rarely(t) {
		c.world.halts = []decision.Halt{{ID: "h", Reason: "Drill"}}
	}
	if rarely(t) {
		c.world.duplicate = &decision.Duplicate{Decision: "dec_1", Same: rapid.Bool().Draw(t, "same")}
	}
	if rapid.Bool().Draw(t, "delegated") {
		c = withLink(t, c)
	}
	return c
}

// withLink has the proposal's agent hand the call on to another.
func withLink(t *rapid.T, c proposal) proposal {
	l := decision.Link{ID: fmt.Sprint("d", len(c.sig.Chain)), From: c.agent, To: pick(t, agentNames...),
		Boundary: boundaryOf(t, `{"action": ["*"], "delegate_to": ["*"]`+
			pick(t, "", `, "expiration": {"ttl": "5m"}`, `, "amount_limit": {"max": {"EUR": 50}}`, `, "target": ["x1"]`, `, "prohibited": ["send"]`)+`}`)}
	if rarely(t) {
		l.Expires = noon.Add(time.Duration(rapid.IntRange(-1, 1).Draw(t, "hours")) * time.Hour)
	}
	c.agent, c.sig.Chain = l.To, append(slices.Clip(c.sig.Chain), l)
	return c
}

// calls is how many calls each generated policy is tried with.
const calls = 5

// noLooser fails if after lets through what before held, or at a lesser gate.
func noLooser(t *rapid.T, before, after decision.Result) {
	t.Helper()
	looser := after.Verdict < before.Verdict || max(after.Verdict, after.Observed) < max(before.Verdict, before.Observed)
	if before.Verdict == decision.Ask && after.Verdict == decision.Ask {
		for _, name := range before.Gates {
			looser = looser || !slices.Contains(after.Gates, name) && (name != "manager" || !slices.Contains(after.Gates, "executive"))
		}
	}
	if looser {
		t.Fatalf("%q became %q", summary(before), summary(after))
	}
}

func TestAddingARuleOrALimitNeverLoosens(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSketch(t)
		p := compile(t, s.String())
		if rapid.Bool().Draw(t, "rule") {
			s.rules = append(s.rules, drawRule(t, len(s.rules)))
		} else {
			s.limits = append(s.limits, drawLimit(t, len(s.limits)))
		}
		stricter := compile(t, s.String())
		for range calls {
			c := drawProposal(t)
			_, before := c.decide(t, p)
			_, after := c.decide(t, stricter)
			noLooser(t, before, after)
		}
	})
}

// A delegate never gets more than its delegator would for the same call.
func TestAddingALinkNeverLoosens(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := compile(t, drawSketch(t).String())
		for range calls {
			c := drawProposal(t)
			longer := withLink(t, c)
			_, before := c.decide(t, p)
			_, after := longer.decide(t, p)
			noLooser(t, before, after)
			if !before.Until.IsZero() && (after.Until.IsZero() || after.Until.After(before.Until)) {
				t.Fatalf("Until went from %v to %v", before.Until, after.Until)
			}
		}
	})
}

func TestOrderNeverMatters(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSketch(t)
		p := compile(t, s.String())
		s.rules, s.limits = rapid.Permutation(s.rules).Draw(t, "rules"), rapid.Permutation(s.limits).Draw(t, "limits")
		shuffled := compile(t, s.String())
		for range calls {
			c := drawProposal(t)
			in, want := c.decide(t, p)
			got, err := decision.Decide(shuffled, in)
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Fatalf("%v\n%s", err, diff)
			}
		}
	})
}

// The comparison with Finish is in decide. This also shows that the generators
// reach every verdict often, so that the other properties are not empty.
func TestDecideOnTheRecordEqualsFinish(t *testing.T) {
	seen, total := map[decision.Verdict]int{}, 0
	rapid.Check(t, func(t *rapid.T) {
		p := compile(t, drawSketch(t).String())
		for range calls {
			c := drawProposal(t)
			_, r := c.decide(t, p)
			if (r.Verdict == decision.Ask) != (len(r.Gates) > 0) || r.Verdict != decision.Act && len(r.Reasons) == 0 {
				t.Fatalf("%q is not a whole decision", summary(r))
			}
			seen[r.Verdict]++
			total++
		}
	})
	for _, v := range []decision.Verdict{decision.Act, decision.Ask, decision.Stop} {
		if seen[v] < total/10 {
			t.Errorf("only %d of %d calls were %s", seen[v], total, v)
		}
	}
}

// Under another policy, Decide either cannot tell or says what Finish would have.
func TestReplayNeverGuesses(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSketch(t)
		then, other := compile(t, s.String()), drawSketch(t)
		other.limits = s.limits // The world keeps totals by the limit's id.
		now := compile(t, other.String())
		for range calls {
			c := drawProposal(t)
			c.world.duplicate = nil // It would answer the same for any key.
			in, _ := c.decide(t, then)
			_, want := c.decide(t, now)
			if got, err := decision.Decide(now, in); err == nil && summary(got) != summary(want) {
				t.Fatalf("replay gave %q, and a live call %q", summary(got), summary(want))
			}
		}
	})
}
