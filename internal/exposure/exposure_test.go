package exposure

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
)

const gates = `gates:
  manager: {risk: medium, approvers: [manager]}
  board: {risk: high, approvers: [director], quorum: 2}
  legal: {approvers: [lawyer]}
people:
  mia: {roles: [manager]}
  dan: {roles: [director]}
  dee: {roles: [director]}
  lee: {roles: [lawyer]}
`

// desk is a policy with one action, pay, and an agent, a, that is granted it.
type desk struct{ top, pay, actions, agent, boundary, agents, rules, limits string }

func (d desk) String() string {
	return fmt.Sprintf(`%s
data: {cap: 70, caps: {EUR: 10, USD: 20}, payees: [x, y, z]}
actions:
  pay: {effect: update, target: args.to, %s}
  %s
agents:
  a: {boundary: {%s}, %s}
  %s
rules: [%s]
limits: [%s]
`, d.top, cmp.Or(d.pay, euros), d.actions, cmp.Or(d.boundary, "action: '*'"), d.agent, d.agents, d.rules, d.limits) + gates
}

const (
	euros    = "amount: args.amount, currency: EUR"
	computed = "amount: args.amount, currency: '{{ args.currency }}'"
	upTo100  = "{id: big, when: amount > 100, then: ask}"
)

func rule(condition string) string { return "{id: r, " + condition + ", then: ask}" }

// figures writes one line for each agent and action, with the figure that is asked for.
func figures(r *Report, figure func(Action, Amount) string) string {
	var lines []string
	for _, agent := range r.Agents {
		for _, a := range agent.Actions {
			var parts []string
			for _, m := range a.Amounts {
				parts = append(parts, m.Currency+" "+figure(a, m))
			}
			if !a.Acts {
				parts = []string{"never" + showSources(a.HeldBy)}
			}
			lines = append(lines, strings.TrimPrefix(agent.Name+" "+a.Name+": ", "a pay: ")+strings.Join(append(parts, a.Notes...), "; "))
		}
	}
	return strings.Join(lines, " | ")
}

type row struct {
	desk desk
	want string
}

func checkRows(t *testing.T, rows map[string]row, figure func(Action, Amount) string) {
	for name, row := range rows {
		t.Run(name, func(t *testing.T) {
			if got := figures(Of(load(t, row.desk.String()), today), figure); got != row.want {
				t.Errorf("got  %s\nwant %s", got, row.want)
			}
		})
	}
}

func TestConditions(t *testing.T) {
	rows := map[string]row{}
	for condition, want := range map[string]string{
		"when: amount > 500":                                  "500 r",
		"when: amount >= 500":                                 "<500 r",
		"when: 500 < args.amount":                             "500 r",
		"unless: amount < 500":                                "<500 r",
		"when: '!(amount <= 0.30000000000000000001)'":         "0.30000000000000000001 r",
		"when: amount > 2 * data.cap":                         "140 r",
		"unless: amount == 5 || amount == 7":                  "7 r",
		"when: amount != 0":                                   "0 r",
		"when: amount < 500":                                  "unbounded",
		"when: amount > 5 && amount < 500":                    "unbounded",
		"when: amount > 500 || args.flag":                     "500 r",
		"when: amount > 500 && args.flag":                     "unbounded",
		"unless: amount <= 500 && args.flag":                  "500 r",
		"unless: amount <= 500 || args.flag":                  "unbounded",
		"when: 'args.vip ? amount > 900 : amount > 9'":        "900 r",
		"when: amount > 5 && currency == 'USD'":               "unbounded",
		"when: amount > 5 && action == 'pay'":                 "5 r",
		"when: amount > 5 && agent.id == 'a'":                 "5 r",
		"when: args.other > 5":                                "unbounded",
		"when: amount > args.other":                           "unbounded",
		"when: 'args.items.exists(amount, amount > 5)'":       "unbounded",
		"when: amount > 5 && amount <= 9 || amount > 9":       "5 r",
		"when: amount > 5 && amount < 9 || amount > 9":        "9 r",
		"when: amount > 9 || amount > 5 && data.caps.EUR > 1": "5 r",
	} {
		rows[condition] = row{desk{rules: rule(condition)}, "EUR " + want}
	}
	checkRows(t, rows, func(_ Action, m Amount) string { return show(m.PerCall) })
}

func TestPerCall(t *testing.T) {
	capped := "action: '*', amount_limit: {max: 900}"
	checkRows(t, map[string]row{
		"nothing":         {desk{}, "EUR unbounded"},
		"a boundary":      {desk{boundary: capped}, "EUR 900 boundary"},
		"the tightest":    {desk{boundary: capped, rules: upTo100}, "EUR 100 big"},
		"a fixed amount":  {desk{pay: "amount: 3, currency: EUR"}, "EUR 3 amount"},
		"another amount":  {desk{pay: "amount: args.amount * 100, currency: EUR", rules: rule("when: args.amount > 5")}, "EUR unbounded"},
		"a schema":        {desk{pay: euros + ", args: {properties: {to: {}, amount: {exclusiveMaximum: 40}}}"}, "EUR <40 schema"},
		"a run's limit":   {desk{limits: "{id: l, window: run, per: target, amount: 50}"}, "EUR 50 l"},
		"risk":            {desk{pay: euros + ", risk: high"}, "never risk"},
		"a plain rule":    {desk{rules: "{id: r, then: stop}"}, "never r"},
		"no amount fits":  {desk{rules: rule("when: amount >= 0")}, "never r"},
		"a count of 0":    {desk{limits: "{id: l, window: day, count: 0, over: ask}"}, "never l"},
		"supervised":      {desk{agent: "autonomy: supervised, mode: observe"}, "never supervised"},
		"ended":           {desk{boundary: "action: pay, expiration: {at: 2026-01-01T00:00:00Z}"}, "never expiration"},
		"not yet ended":   {desk{boundary: "action: pay, expiration: {at: 2027-01-01T00:00:00Z}"}, "EUR unbounded"},
		"prohibited":      {desk{boundary: "action: '*', prohibited: write"}, ""},
		"out of scope":    {desk{pay: euros + ", scope: money", boundary: "action: '*', scope: [mail]"}, ""},
		"observe":         {desk{pay: euros + ", risk: high", agent: "mode: observe", boundary: capped, rules: upTo100}, "EUR 900 boundary; in observe mode, risk, rules and limits hold nothing"},
		"one currency":    {desk{pay: computed, rules: rule("when: args.currency == 'EUR' && amount > 5")}, "EUR 5 r; * unbounded"},
		"only currencies": {desk{pay: computed, rules: rule(`unless: 'currency in ["EUR", "USD"] && amount <= data.caps[currency]'`)}, "EUR 10 r; USD 20 r"},
		"listed currencies": {desk{pay: computed, boundary: "action: pay, amount_limit: {max: {EUR: 5, USD: 6}}", limits: "{id: l, window: day, amount: {USD: 9, GBP: 9}}"},
			"USD 6 boundary"},
		"a delegate meets both agents' rules": {desk{boundary: "action: pay, delegate_to: [b]", agents: "b: {boundary: {amount_limit: {max: 150}}}",
			rules: "{id: r, agent: a, when: agent.id == 'a' && amount > 200, then: ask}"}, "EUR 200 r | b pay: EUR 150 boundary"},
		"a delegator is enforced": {desk{boundary: "action: pay, delegate_to: [b]", agents: "b: {mode: observe}", rules: upTo100}, "EUR 100 big | b pay: EUR 100 big"},
		"a delegate's prohibited": {desk{boundary: "action: pay, delegate_to: [b]", agents: "b: {boundary: {prohibited: pay}}"}, "EUR unbounded"},
		"a rule over one name": {desk{actions: "'send_*': {effect: send, " + euros + "}", boundary: "action: send", rules: "{id: r, action: send_cash, when: amount > 5, then: ask}"},
			"a send_cash: EUR 5 r | a send_*: EUR unbounded"},
		"the rest is prohibited": {desk{actions: "'send_*': {effect: send, " + euros + "}", boundary: "action: ['send_a*', 'send_b*'], prohibited: 'send_b*'",
			rules: "{id: r, action: 'send_a*', when: amount > 5, then: ask}"}, "a send_*: EUR 5 r"},
	}, func(_ Action, m Amount) string { return show(m.PerCall) })
}

func TestPerPermit(t *testing.T) {
	three := euros + ", permit: {max_execution: 3}"
	checkRows(t, map[string]row{
		"a rule":          {desk{pay: three, rules: upTo100}, "EUR 100 big, 300 big"},
		"a limit":         {desk{pay: three, limits: "{id: l, window: day, amount: 100}"}, "EUR 33.3333334 l, 100 l"},
		"too small a cap": {desk{pay: three, limits: "{id: l, window: day, count: 2}"}, "never l"},
	}, func(_ Action, m Amount) string { return show(m.PerCall) + ", " + show(m.PerPermit) })
}

func TestPerDay(t *testing.T) {
	const berlin, sends = "timezone: Europe/Berlin", "'send_*': {effect: send, " + euros + "}"
	limit := func(terms string) string { return "{id: l, amount: 100, " + terms + "}" }
	perTarget := limit("window: day, per: target")
	checkRows(t, map[string]row{
		"a rule alone":        {desk{rules: upTo100}, "EUR unbounded"},
		"a day":               {desk{top: berlin, limits: limit("window: day")}, "EUR 100 l"},
		"one that asks":       {desk{limits: limit("window: month, over: ask")}, "EUR 100 l"},
		"hours":               {desk{limits: limit("window: hour")}, "EUR 2400 l"},
		"25 hours":            {desk{top: berlin, limits: limit("window: hour")}, "EUR 2500 l"},
		"24 and a half hours": {desk{top: "timezone: Australia/Lord_Howe", limits: limit("window: hour")}, "EUR 2500 l"},
		"rolling":             {desk{limits: limit("window: 24h")}, "EUR 100 l"},
		"rolling in 25 hours": {desk{top: berlin, limits: limit("window: 24h")}, "EUR 200 l"},
		"rolling unevenly":    {desk{limits: limit("window: 7h")}, "EUR 400 l"},
		"a run":               {desk{limits: limit("window: run")}, "EUR unbounded, 100/run l"},
		"any target":          {desk{limits: perTarget}, "EUR unbounded, 100/target l"},
		"a glob of targets":   {desk{boundary: "action: pay, target: [x, 'y*']", limits: perTarget}, "EUR unbounded, 100/target l"},
		"two targets":         {desk{boundary: "action: pay, target: [x, y]", limits: perTarget}, "EUR 200 l"},
		"a table of targets":  {desk{rules: rule("unless: args.to in data.payees"), limits: perTarget}, "EUR 300 l"},
		"a table of others":   {desk{rules: rule("when: args.to in data.payees"), limits: perTarget}, "EUR unbounded, 100/target l"},
		"a key from targets":  {desk{boundary: "action: pay, target: [x, y]", limits: limit("window: day, per: '[agent.id, target]'")}, "EUR 200 l"},
		"another key":         {desk{boundary: "action: pay, target: [x, y]", limits: limit("window: day, per: args.note")}, "EUR unbounded, 100/args.note l"},
		"each agent":          {desk{agents: "b: {boundary: {action: pay}}", limits: limit("window: day, per: agent.id")}, "EUR 100 l | b pay: EUR 100 l"},
		"shared":              {desk{agents: "b: {boundary: {action: pay}}", limits: limit("window: day")}, "EUR 100 l+b | b pay: EUR 100 l+a"},
		"a count":             {desk{rules: upTo100, limits: "{id: n, window: day, count: 7}"}, "EUR 700 n big"},
		"a count alone":       {desk{limits: "{id: n, window: day, count: 7}"}, "EUR unbounded"},
		"observe":             {desk{agent: "mode: observe", limits: limit("window: day")}, "EUR unbounded; in observe mode, risk, rules and limits hold nothing"},
		"lasting permits":     {desk{pay: euros + ", permit: {ttl: 7d}", limits: limit("window: day")}, "EUR 100 l; a permit lasts 7d, so those of earlier days can be redeemed together"},
		"some names": {desk{actions: sends, boundary: "action: send", limits: limit("window: day, action: 'send_a*'")},
			`a send_*: EUR unbounded; limit "l" covers only some of these names`},
		"each name": {desk{actions: sends, boundary: "action: send", limits: limit("window: day, per: action")}, "a send_*: EUR unbounded, 100/action l"},
		"its own and a delegator's": {desk{agents: "b: {boundary: {action: pay, delegate_to: [a], target: [y, z]}}", boundary: "action: pay, target: ['?']",
			limits: "{id: own, agent: a, window: day, amount: 500}, {id: theirs, agent: b, window: day, amount: 30}"},
			`EUR 500 own; limit "theirs" does not cover calls with the grant of a | b pay: EUR 30 theirs+a`},
		"each agent that can pay": {desk{boundary: "action: read", agents: "b: {}\n  c: {boundary: {action: pay, delegate_to: [a, b]}}", limits: limit("window: day, per: agent.id, agent: [a, b]")},
			"EUR 200 l | b pay: EUR 200 l | c pay: EUR unbounded"},
		"two delegators": {desk{boundary: "action: read", agents: "b: {boundary: {action: pay, delegate_to: [a], target: [x]}}\n  c: {boundary: {action: pay, delegate_to: [a], target: [x, y]}}",
			limits: perTarget}, "EUR 200 l+b+c | b pay: EUR 100 l+a+c | c pay: EUR 200 l+a+b"},
	}, func(_ Action, m Amount) string { return show(m.PerDay) })
}

func TestTooManyGlobsAreUnbounded(t *testing.T) {
	d := desk{actions: "'*': {effect: send, " + euros + "}", limits: "{id: once, window: day, count: 1}"}
	for _, letter := range "abcdefghijklmnopqrst" {
		d.rules += fmt.Sprintf("{id: %c, action: '*%[1]c*', then: ask},", letter)
	}
	p := load(t, d.String())
	if a := Of(p, today).action("a", "zzz", "*"); a == nil || !a.Calls.Unbounded || len(a.Notes) != 1 {
		t.Errorf("the exposure is %+v", a)
	}
}

func BenchmarkOf(b *testing.B) {
	var d desk
	for i := range 100 {
		d.actions += fmt.Sprintf("do_%d: {effect: update, %s}\n  ", i, euros)
		d.agents += fmt.Sprintf("agent%d: {boundary: {action: write}}\n  ", i)
		d.rules += fmt.Sprintf("{id: r%d, action: do_%[1]d, when: amount > %[1]d && currency == 'EUR', then: ask},", i)
		d.limits += fmt.Sprintf("{id: l%d, action: do_%[1]d, window: day, amount: 1000},", i)
	}
	p := load(b, d.String())
	for b.Loop() {
		Of(p, today)
	}
}
