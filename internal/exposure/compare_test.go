package exposure

import (
	"strings"
	"testing"
)

const base = `timezone: Europe/Berlin
data: {cap: 70, blocked: [x, y], unused: [1]}
actions:
  look: {effect: read, trusted: [email], mask: [card]}
  pay:
    effect: update
    scope: money
    args: {properties: {amount: {maximum: 9000}, to: {type: string}, kind: {enum: [a, b]}, id: {}}, required: [to]}
    facts: {order: {call: look, args: {id: args.id}}}
    target: args.to
    amount: args.amount
    currency: EUR
    once: {key: args.id, within: 24h}
    permit: {ttl: 5m, max_execution: 2}
  'mail_*': {effect: send, target: args.to}
  close: {effect: update, risk: high}
  hire: {effect: create, scope: staff}
  wipe: {effect: delete}
agents:
  a:
    purposes: ['work*']
    boundary:
      action: [read, write, 'mail_a*']
      prohibited: [wipe]
      scope: [money]
      target: ['*@example.com', x]
      amount_limit: {max: 5000}
      expiration: {ttl: 1h, at: 2030-01-01T00:00:00Z}
      delegate_to: [b]
  b: {autonomy: supervised, boundary: {action: [close]}}
  c: {boundary: {action: [read]}}
rules:
  - {id: large, action: pay, when: amount > 500, then: ask}
  - {id: fraud, action: pay, when: facts.order.score >= 0.8 && amount > data.cap, then: ask, gate: legal}
  - {id: blocked, action: pay, when: target in data.blocked, then: stop}
  - {id: known, action: send, unless: trusted(target), then: ask, risk: high}
  - {id: staff, action: close, unless: '"manager" in principal.roles', then: stop}
limits:
  - {id: daily, action: pay, per: target, window: day, amount: 1000}
  - {id: calls, action: [pay, 'mail_*'], window: 12h, count: 20, over: ask}
gates:
  manager: {risk: medium, approvers: [manager], timeout: 4h}
  board: {risk: high, approvers: [director], quorum: 2}
  legal: {approvers: [lawyer]}
people:
  mia: {roles: [manager], amount_limit: {max: 2000}}
  dan: {roles: [director]}
  dee: {roles: [director]}
  lee: {roles: [lawyer]}
`

// compareEdited compares base with itself after edits, each written "old → new".
func compareEdited(t *testing.T, edits string) *Comparison {
	text := base
	for edit := range strings.SplitSeq(edits, " ; ") {
		from, to, _ := strings.Cut(edit, " → ")
		if !strings.Contains(text, from) {
			t.Fatalf("the policy has no %q", from)
		}
		text = strings.ReplaceAll(text, from, to)
	}
	return Compare(load(t, base), load(t, text), today)
}

func TestChangesThatPass(t *testing.T) {
	for _, edits := range []string{
		"rules: → rules: # a comment",
		"lawyer → solicitor ; \"manager\" in principal.roles → false",
		"id: large → id: big ; id: daily → id: each-day",
		"legal → counsel ; board → executives",
		"{order: → {sale: ; facts.order → facts.sale ; blocked → denied ; money → cash",
		"amount > 500 → '500.0 < (args.amount)'",
		"when: amount > 500 → unless: amount <= 500",
		"amount > 500 → amount >= 500",
		"amount > 500 → amount > 400 || args.kind == 'a'",
		"facts.order.score >= 0.8 && amount > data.cap → amount > 60 && facts.order.score > 0.5",
		"cap: 70 → cap: 60 ; unused: [1] → unused: [2] ; [x, y] → [y, x]",
		"amount > 500, then: ask → amount > 500, then: stop",
		"amount > 500, then: ask → amount > 500, then: ask, risk: high",
		"amount > 500 → amount > 900 ; max: 5000 → max: 500",
		"rules: → rules:\n  - {id: more, when: run.tainted, then: ask}",
		"amount: 1000 → amount: 999 ; count: 20, over: ask → count: 19",
		"amount: 1000 → amount: {EUR: 1000}",
		"per: target, window: day → window: week",
		"per: target → per: args.to ; window: day → window: 25h ; 12h → 13h",
		"maximum: 9000 → maximum: 90, description: Money ; enum: [a, b] → enum: [b] ; required: [to] → required: [id, to]",
		"'work*' → 'work-*', works ; '*@example.com', x → '*@example.com', 'a?@example.com'",
		"ttl: 1h → ttl: 1m ; 2030 → 2029 ; ttl: 5m → ttl: 1m ; within: 24h → within: 48h",
		"quorum: 2 → quorum: 3 ; timeout: 4h → timeout: 1h ; max: 2000 → max: 20",
		"wipe: {effect: delete} → wipe: {effect: delete}\n  ungranted: {effect: execute}",
		"'mail_a*' → 'mail_ab*' ; delegate_to: [b] → ",
	} {
		t.Run(edits, func(t *testing.T) {
			if c := compareEdited(t, edits); c.Widens {
				t.Errorf("it widens: %+v", c.Changes)
			}
		})
	}
}

func TestChangesThatWiden(t *testing.T) {
	const sure, doubt = "widens: ", "may: "
	for edits, want := range map[string]string{
		"c: {boundary: {action: [read] → c: {boundary: {action: [read, hire]": sure + `agent "c" is granted more actions`,
		"'mail_a*' → 'mail_*'":                            sure + `agent "a" is granted more actions`,
		"wipe: {eff → new: {effect: read}\n  wipe: {eff":  sure + `agent "a" is granted more actions`,
		"  c: { →   d: {":                                 sure + `agent "d" is new`,
		"prohibited: [wipe] → ":                           sure + `agent "a" has fewer prohibited actions`,
		"scope: [money] → scope: [money, staff]":          sure + `agent "a" reaches actions of the scope "staff"`,
		"'*@example.com' → '*example.com'":                sure + `agent "a" may reach more targets: "*example.com"`,
		"'work*' → '*'":                                   sure + `agent "a" may act for more purposes: "*"`,
		"delegate_to: [b] → delegate_to: ['?']":           sure + `agent "a" may now delegate to "c"`,
		"max: 5000 → max: 5001":                           sure + `agent "a" has a higher amount_limit: 5001, from 5000`,
		"ttl: 1h,  → ":                                    sure + `agent "a" has a longer expiration.ttl: for ever, from 1h`,
		"2030 → 2031":                                     sure + `agent "a" keeps its boundary past 2030-01-01T00:00:00Z`,
		"purposes: → mode: observe\n    purposes:":        sure + `agent "a" is now in observe mode`,
		"autonomy: supervised,  → ":                       sure + `agent "b" is no longer supervised`,
		"update, risk: high → update, risk: medium":       sure + `action "close" has a lower risk: medium, from high`,
		"close: {effect: update → close: {effect: create": doubt + `action "close" has the effect create`,
		"amount: args.amount → amount: args.amount / 100": doubt + `action "pay" works out its amount differently`,
		"    target: args.to →     target: args.id":       doubt + `action "pay" works out its target differently`,
		"currency: EUR → currency: KWD":                   doubt + `action "pay" has another currency`,
		"maximum: 9000 → maximum: 9001":                   doubt + `action "pay" has an args schema that may accept more`,
		", required: [to] → ":                             doubt + `action "pay" has an args schema that may accept more`,
		"enum: [a, b] → enum: [a, c]":                     doubt + `action "pay" has an args schema that may accept more`,
		"once: {key: args.id, within: 24h} → ":            sure + `action "pay" is no longer held to once`,
		"key: args.id → key: args.to":                     doubt + `action "pay" works out its once key differently`,
		"within: 24h → within: 1h":                        sure + `action "pay" can be repeated sooner`,
		"max_execution: 2 → max_execution: 3":             sure + `action "pay" has a higher max_execution`,
		"max_execution: 2 → max_execution: 1":             doubt + `action "pay" has a lower max_execution`,
		"ttl: 5m → ttl: 6m":                               sure + `action "pay" has permits that last longer`,
		", mask: [card] → ":                               sure + `action "look" no longer masks "card"`,
		"amount > 500 → amount > 500.000000000000000001":  sure + `rule "large" holds fewer calls`,
		"amount > 500 → amount > 500 && run.tainted":      sure + `rule "large" holds fewer calls`,
		"amount > 500 → amount * 2 > 1000":                doubt + `rule "large" may hold fewer calls`,
		"- {id: large → # {id: large":                     doubt + `rule "large" is gone`,
		"id: large, → id: large, agent: b,":               sure + `rule "large" covers fewer actions or agents`,
		"action: send, → action: 'mail_a?*',":             sure + `rule "known" covers fewer actions or agents`,
		"blocked, then: stop → blocked, then: ask":        sure + `rule "blocked" says ask at medium risk, and said stop`,
		"then: ask, risk: high → then: ask":               sure + `rule "known" says ask at medium risk, and said ask at high risk`,
		"gate: legal → gate: manager":                     doubt + `rule "fraud" says ask at the gate "manager"`,
		"cap: 70 → cap: 71":                               doubt + `rule "fraud" reads what has changed: data.cap`,
		"[x, y] → [x]":                                    doubt + `rule "blocked" reads what has changed: data.blocked`,
		"{id: args.id} → {id: args.to}":                   doubt + `rule "fraud" reads what has changed: facts.order`,
		"trusted: [email] → trusted: true":                doubt + `rule "known" reads what has changed: which results are trusted`,
		"lee: { → max: {roles: [other]}\n  lee: {":        doubt + `rule "staff" reads what has changed: people's roles`,
		"amount: 1000 → amount: 1000.01":                  sure + `limit "daily" is higher: 1000.01, from 1000`,
		"amount: 1000 → amount: 1000, over: ask":          sure + `limit "daily" says ask at medium risk, and said stop`,
		"amount: 1000 → count: 2":                         doubt + `limit "daily" changes between`,
		"window: day → window: 24h":                       doubt + `limit "daily" has a window that may hold less`,
		"window: 12h → window: day":                       doubt + `limit "calls" has a window that may hold less`,
		"per: target → per: args.id":                      doubt + `limit "daily" works out its per key differently`,
		"window: 12h → per: action, window: 12h":          sure + `limit "calls" keeps a total for each action`,
		"- {id: daily → # {id: daily":                     doubt + `limit "daily" is gone`,
		"[pay, 'mail_*'], → pay, ; limits: → limits:\n  - {id: half, action: send, window: 12h, count: 20}": sure + `limit "calls" covers fewer`,
		"Berlin → Paris":        doubt + "the time zone changes",
		"quorum: 2 → quorum: 1": sure + `gate "board" has a lower quorum: 1, from 2`,
		"approvers: [lawyer] → approvers: [lawyer, mia, principal]":        sure + `gate "legal" has more approvers: mia, the principal`,
		"dan: {roles: [director → dan: {roles: [lawyer, director":          sure + `gate "legal" has more approvers: dan`,
		"timeout: 4h → timeout: 4h, self_approval: true":                   sure + `gate "manager" allows self_approval`,
		"timeout: 4h → timeout: 4h, escalate: legal":                       doubt + `gate "manager" now escalates to "legal"`,
		"timeout: 4h → timeout: 4h, auth: prompt":                          doubt + `gate "manager" takes votes another way`,
		"timeout: 4h → timeout: 5h":                                        sure + `gate "manager" keeps an Ask open longer`,
		"board: {risk: high, → board: { ; legal: { → legal: {risk: high, ": doubt + `high risk goes to the gate "legal"`,
		"max: 2000 → max: 2001":                                            sure + `"mia" has a higher amount_limit`,
	} {
		t.Run(edits, func(t *testing.T) {
			c := compareEdited(t, edits)
			got := ""
			for _, change := range c.Changes {
				got += map[bool]string{true: sure, false: doubt}[change.Certain] + change.Message + "\n"
			}
			if !c.Widens || !strings.Contains(got, want) {
				t.Errorf("got:\n%swant %s", got, want)
			}
		})
	}
}

func TestCoveringADelegatorGivesItsDelegateASecondTotal(t *testing.T) {
	d := desk{boundary: "action: pay, delegate_to: [b]", agents: "b: {boundary: {action: pay}}", limits: "{id: l, agent: b, per: agent.id, window: day, count: 1}"}
	if c := Compare(load(t, d.String()), load(t, strings.Replace(d.String(), "agent: b, ", "", 1)), today); !c.Widens {
		t.Error("it does not widen")
	}
}

func TestRises(t *testing.T) {
	var got []string
	for _, r := range compareEdited(t, "amount > 500 → amount > 800 ; amount: 1000 → amount: 1200").Rises {
		got = append(got, strings.Join([]string{r.Agent, r.Action, r.Figure, r.Old.Most.String(), r.New.Most.String()}, " "))
	}
	if want := "a pay per_call 500 600, a pay per_permit 1000 1200, a pay per_day 30000 36000"; strings.Join(got, ", ") != want {
		t.Errorf("got  %s\nwant %s", strings.Join(got, ", "), want)
	}
}

func TestConditionsAreComparedByForm(t *testing.T) {
	for _, c := range []struct {
		old, next string
		widens    bool
	}{
		{`args.l.exists(i, i.n > 1.5)`, `(args.l).exists( i,i.n>1.5 )`, false},
		{`args.l.exists(i, i.n > 1.5)`, `args.l.all(i, i.n > 1.5)`, true},
		{`args.l.exists(i, i > 0.1)`, `args.l.exists(i, i > 0.10000000000000000001)`, true},
		{`args.l.exists(data, data.a)`, `args.l.exists(data, data.b)`, true},
		{`args.m == {"a": [1, null]}`, `args.m == {"a": ["1", null]}`, true},
		{`has(args.a)`, `args.a`, true},
		{`args.a in ["x"]`, `args.a in ["x", "y"]`, false},
		{`args.a in ["x", "y"]`, `args.a == "x"`, true},
		{`args.a != 5`, `args.a < 5 || args.a > 5`, true},
		{`facts.before != null`, `facts.before != null || args.a`, false},
	} {
		with := func(condition string) string {
			return desk{pay: "facts: {before: {last: pay, target: target}}", rules: rule("when: '" + condition + "'")}.String()
		}
		if got := Compare(load(t, with(c.old)), load(t, with(c.next)), today); got.Widens != c.widens {
			t.Errorf("from %s to %s: %+v", c.old, c.next, got.Changes)
		}
	}
}

func TestChangesToReadingsRolesAndSites(t *testing.T) {
	const plant = `
actions:
  heat: {effect: update, facts: {oven: {event: oven.temp, subject: "'a'", max_age: 30s}}}
  'vent_*': {effect: update}
agents:
  cell: {boundary: {action: update}}
  crane: {boundary: {action: update}}
rules: [{id: hot, action: heat, unless: facts.oven < 250, then: ask}]
limits: [{id: calls, window: day, count: 90}]
gates: {shift: {risk: medium, approvers: [foremen]}}
sites: {hall: {agents: [cell], lease: 1h, limits: {calls: 10}, safe: ['vent_a*']}}
`
	for edit, want := range map[string]string{
		"30s → 30d":                  "reads what has changed: facts.oven",
		"oven.temp → room.temp":      "reads what has changed: facts.oven",
		"'a' → 'b'":                  "reads what has changed: facts.oven",
		"[foremen] → [foremen, all]": "names more roles, which an identity provider may give to anyone: all",
		"foremen → all":              "names more roles",
		"hall → yard":                `site "yard" is new`,
		"[cell] → [cell, crane]":     `decides for more agents: "crane"`,
		"1h → 30d":                   "has a longer lease: 30d, from 1h",
		"'vent_a*' → 'vent_*'":       "has more safe actions",
		"'vent_a*' → vent_ab":        "",
		"1h → 5m":                    "",
		"calls: 10 → calls: 20":      "",
	} {
		from, to, _ := strings.Cut(edit, " → ")
		changes := Compare(load(t, plant), load(t, strings.Replace(plant, from, to, 1)), today).Changes
		if len(changes) != min(len(want), 1) || want != "" && !strings.Contains(changes[0].Message, want) {
			t.Errorf("%s: got %+v, want %q", edit, changes, want)
		}
	}
}
