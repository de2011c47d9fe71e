package exposure

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// dice makes every choice from one drawn seed. Rapid's own draws favour the first
// options, which would leave most policies nearly empty.
type dice struct{ *rand.Rand }

func roll(t *rapid.T) dice {
	return dice{rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), rapid.Uint64().Draw(t, "stream")))}
}

func (d dice) pick(options ...string) string { return options[d.IntN(len(options))] }

// sketch is a generated policy: a list of pieces, each of which can be drawn again.
type sketch struct {
	text  []string
	draws []func() string
}

func (s *sketch) add(draw func() string) {
	s.text, s.draws = append(s.text, draw()), append(s.draws, draw)
}

func (s *sketch) String() string { return strings.Join(s.text, "") }

func (d dice) condition(depth int) string {
	if depth > 0 && d.IntN(3) > 0 {
		a, b := d.condition(depth-1), d.condition(depth-1)
		return d.pick("("+a+" && "+b+")", "("+a+" || "+b+")", "!("+a+")", "("+d.condition(0)+" ? "+a+" : "+b+")")
	}
	n, operator := d.pick("10", "20", "20.5", "50", "data.cap"), d.pick(">", ">", ">=", "<", "<=", "==", "!=")
	return d.pick("amount "+operator+" "+n, "args.amount "+operator+" "+n, n+" "+operator+" amount", "amount > "+n, d.pick(
		`currency == "EUR"`, `args.currency != "USD"`, `currency in ["EUR", "GBP"]`, `amount > data.caps[currency]`, `args.flag`, `has(args.flag)`,
		`target in data.payees`, `args.to == "x"`, `target in ["x", "z"]`, `agent.id == "a"`, `action == "pay"`, `facts.f > 1`, `amount * 2 > 50`))
}

func (d dice) sketch() *sketch {
	s := &sketch{}
	one := func(options ...string) { s.add(func() string { return d.pick(options...) }) }
	one("", "timezone: Europe/Berlin\n")
	one("data: {cap: 20, ", "data: {cap: 30, ")
	one("caps: {EUR: 10, USD: 50}, ", "caps: {EUR: 20}, ")
	one("payees: [x, y]}\nactions:\n", "payees: [x]}\nactions:\n")
	for _, name := range []string{"pay", "'send_*'"} {
		one("  "+name+": {effect: update, facts: {f: {from: app}}", "  "+name+": {effect: send, facts: {f: {from: app}}")
		one(", amount: args.amount", ", amount: args.amount", ", amount: args.amount", ", amount: args.amount * 2", ", amount: 15")
		one(", currency: EUR", ", currency: '{{ args.currency }}'")
		one(", target: args.to", ", target: args.to", ", target: args.to + args.currency")
		one("", "", "", "", ", permit: {max_execution: 2}", ", permit: {max_execution: 3}", ", risk: medium", ", scope: money",
			", args: {properties: {amount: {maximum: 20}}, additionalProperties: true}", ", args: {properties: {amount: {exclusiveMaximum: 50}}, additionalProperties: true}")
		one("}\n")
	}
	one("agents:\n")
	for _, name := range []string{"a", "b", "c"} {
		one("  " + name + ": {")
		one("", "", "", "", "", "", "", "mode: observe, ", "autonomy: supervised, ", "purposes: ['work*'], ", "purposes: [work], ")
		one("boundary: {action: '*'", "boundary: {action: [write, send]", "boundary: {action: [pay, 'send_a*']", "boundary: {action: [read]")
		one("", "", ", amount_limit: {max: {EUR: 50, USD: 20}}", ", amount_limit: {max: {EUR: 20}}")
		one("", "", "", ", target: [x, y]", ", target: ['x*', z]", ", prohibited: ['*b']", ", scope: [other]", ", expiration: {at: 2026-01-01T00:00:00Z}")
		one("}}\n", ", delegate_to: ['*']}}\n", ", delegate_to: [b]}}\n")
	}
	selection := func() {
		one("", "", "", "action: pay, ", "action: 'send_*', ", "action: [pay, 'send_a*'], ", "action: [send_a, pay], ")
		one("", "", "", "agent: a, ", "agent: [b, c], ")
	}
	one("rules: [\n")
	for i := range d.IntN(4) {
		one(fmt.Sprintf("  {id: r%d, ", i))
		selection()
		s.add(func() string { return d.pick("when", "when", "unless") + ": '" + d.condition(2) + "', " })
		one("then: ask},\n", "then: stop},\n", "then: ask, risk: high},\n", "then: ask, gate: legal},\n")
	}
	one("]\nlimits: [\n")
	for i := range d.IntN(4) {
		one(fmt.Sprintf("  {id: l%d, ", i))
		selection()
		one("", "", "", "per: target, ", "per: args.to, ", "per: agent.id, ", "per: agent.id, ", "per: action, ", "per: currency, ", "per: '[agent.id, target]', ", "per: facts.f, ")
		one("window: day, ", "window: day, ", "window: hour, ", "window: week, ", "window: month, ", "window: run, ", "window: 12h, ", "window: 24h, ", "window: 30h, ")
		one("count: 2, ", "count: 3, ", "amount: {EUR: 40, USD: 60}, ", "amount: {EUR: 60, USD: 60}, ", "amount: {EUR: 100}, ")
		one("over: stop},\n", "over: ask},\n")
	}
	one("]\n" + gates)
	return s
}

func (d dice) attempt() attempt {
	a := attempt{
		agents:  strings.Split(d.pick("a", "a", "b", "c", "a b", "c b", "b a", "a c", "a c b", "a b c"), " "),
		action:  d.pick("pay", "pay", "pay", "send_a", "send_ab", "send_ac", "send_b", "send_c"),
		purpose: d.pick("work", "work", "work", "workshop", ""),
		args: fmt.Sprintf(`{"amount": %s, "currency": %q, "to": %q%s}`,
			d.pick("0", "5", "10", "10", "15", "19.99", "20", "20", "20.25", "20.5", "30", "49", "50", "51", "1000"),
			d.pick("EUR", "EUR", "EUR", "USD", "GBP", "JPY"), d.pick("x", "x", "y", "z", "xx"), d.pick("", `, "flag": true`, `, "flag": false`)),
	}
	if value := d.pick("1", "2", ""); value != "" {
		a.facts = map[string]string{"f": value}
	}
	return a
}

func (d dice) pause() time.Duration {
	return must(time.ParseDuration(d.pick("0s", "0s", "0s", "0s", "0s", "0s", "0s", "0s", "0s", "0s", "1h", "1h", "12h")))
}

func TestNoSequenceExceedsTheExposure(t *testing.T) {
	on, acts := newStage(t), 0
	rapid.Check(t, func(t *rapid.T) {
		d := roll(t)
		text := d.sketch().String()
		t.Log(text)
		p := load(t, text)
		report := Of(p, today.Add(-24*time.Hour))
		rehearse(t, on, p, "", func(s *stage) {
			y := &tally{s, report, map[string]call.Decimal{}}
			for range 80 {
				// What is Act is repeated, so as to fill the limits over it.
				for a, n := d.attempt(), 0; n < 5 && y.try(t, a); n++ {
					acts++
				}
				s.Advance(s.Now().Add(d.pause()))
			}
		})
	})
	if acts < 1000 {
		t.Errorf("only %d calls were Act, which proves little", acts)
	}
}

// Each limit reads its own agent in a chain, though both have the same per.
func TestLimitsWithDifferentPayersBothHold(t *testing.T) {
	p := load(t, desk{boundary: "action: pay, delegate_to: [b]", agents: "b: {}",
		limits: "{id: few, agent: b, per: agent.id, window: day, count: 2}, {id: many, per: agent.id, window: day, count: 9}"}.String())
	rehearse(t, newStage(t), p, "", func(s *stage) {
		y := &tally{s, Of(p, today), map[string]call.Decimal{}}
		for i := range 4 {
			if acted := y.try(t, attempt{agents: []string{"a", "b"}, action: "pay", args: `{"amount": 1, "to": "x"}`}); acted != (i < 2) {
				t.Errorf("call %d is Act: %t", i, acted)
			}
		}
	})
}

func TestNoCallIsLooserUnlessItWidens(t *testing.T) {
	first, second, proved := newStage(t), newStage(t), 0
	rapid.Check(t, func(t *rapid.T) {
		d := roll(t)
		s := d.sketch()
		text := s.String()
		old := load(t, text)
		// Keep each change that passes, so that the two policies drift apart.
		for range 12 {
			i := d.IntN(len(s.text))
			was := s.text[i]
			if s.text[i] = s.draws[i](); s.text[i] != was && Compare(old, load(t, s.String()), today.Add(-24*time.Hour)).Widens {
				s.text[i] = was
			}
		}
		if s.String() == text {
			return
		}
		proved++
		t.Logf("old:\n%s\nnew:\n%s", text, s)
		next := load(t, s.String())
		rehearse(t, first, old, "", func(before *stage) {
			rehearse(t, second, next, "", func(after *stage) { compareCalls(t, d, before, after) })
		})
	})
	if proved < 50 {
		t.Errorf("only %d changed policies passed, which proves little", proved)
	}
}

// compareCalls gives both policies the same past: all that the new one does not stop.
func compareCalls(t *rapid.T, d dice, before, after *stage) {
	for range 80 {
		a := d.attempt()
		was, is := before.propose(a), after.propose(a)
		if is.Result.Verdict < was.Result.Verdict {
			t.Fatalf("%+v was %s, and is %s: %+v", a, was.Result.Verdict, is.Result.Verdict, was.Result.Reasons)
		}
		if is.Result.Verdict != decision.Stop {
			before.execute(was)
			after.execute(is)
		} else if was.Result.Verdict == decision.Act {
			after.execute(is) // The old policy has already charged its permit.
		}
		now := before.Now().Add(d.pause())
		before.Advance(now)
		after.Advance(now)
	}
}

func TestAddingRenamingAndReorderingNeverWiden(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := roll(t)
		text := d.sketch().String()
		lines := strings.Split(strings.NewReplacer("id: r", "id: rule", "id: l", "id: limit", "legal", "counsel", "payees", "known").Replace(text), "\n")
		rules, limits, end := slices.Index(lines, "rules: ["), slices.Index(lines, "limits: ["), slices.Index(lines, "gates:")
		slices.Reverse(lines[rules+1 : limits-1])
		slices.Reverse(lines[limits+1 : end-1])
		lines[rules] += fmt.Sprintf("{id: added, when: '%s', then: %s}, # a comment", strings.ReplaceAll(d.condition(2), "payees", "known"), d.pick("ask", "stop"))
		lines[limits] += "{id: more, window: hour, count: 5},"
		next := strings.Join(lines, "\n")
		if c := Compare(load(t, text), load(t, next), today); c.Widens {
			t.Fatalf("%+v\nold:\n%s\nnew:\n%s", c.Changes, text, next)
		}
	})
}

func TestExamplesStandForEveryText(t *testing.T) {
	globs := rapid.Custom(func(t *rapid.T) policy.Globs {
		return rapid.SliceOfN(rapid.StringMatching(`[ab*?]{1,4}`), 1, 3).Draw(t, "globs")
	})
	rapid.Check(t, func(t *rapid.T) {
		lists := rapid.SliceOfN(globs, 1, 4).Draw(t, "lists")
		kind := func(text string) (matches string) {
			for _, list := range lists {
				matches += fmt.Sprint(list.Match(text))
			}
			return matches
		}
		texts, complete := examples(lists[:1], lists[1:])
		for _, text := range rapid.SliceOfN(rapid.StringMatching(`[abc]{1,6}`), 50, 50).Draw(t, "texts") {
			if !complete || lists[0].Match(text) && !slices.ContainsFunc(texts, func(example string) bool { return kind(example) == kind(text) }) {
				t.Fatalf("none of %q stands for %q", texts, text)
			}
		}
	})
}
