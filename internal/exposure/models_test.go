package exposure

import (
	"strings"
	"testing"
)

const modelDesk = `
actions: {llm: {effect: send}}
agents: {a: {boundary: {action: llm, target: [small, large], amount_limit: {max: 2}}}}
`

func TestAModelsCostIsBounded(t *testing.T) {
	p := load(t, modelDesk+`
rules: [{id: dear, action: llm, when: amount > 0.5, then: stop}]
limits: [{id: each, action: llm, per: target, window: day, amount: {USD: 10}}]`)
	m := Of(p, today).Agents[0].Actions[0].Amounts[0]
	if m.Currency != "USD" || m.PerCall.Most.String() != "0.5" || m.PerDay.Most.String() != "20" {
		t.Errorf("got %s: %s a call, and %s a day", m.Currency, show(m.PerCall), show(m.PerDay))
	}
}

func TestLooseningAModelsBoundsWidens(t *testing.T) {
	const limit = "limits: [{id: budget, action: llm, window: day, amount: 10}]"
	for _, c := range []struct{ old, from, to string }{
		{modelDesk, "max: 2", "max: 3"},
		{modelDesk, "large", "large, huge"},
		{modelDesk + limit, "amount: 10", "amount: 11"},
		{modelDesk + limit, limit, ""},
	} {
		old, next := load(t, c.old), load(t, strings.Replace(c.old, c.from, c.to, 1))
		if !Compare(old, next, today).Widens || Compare(next, old, today).Widens {
			t.Errorf("%q to %q must widen, and the way back must not", c.from, c.to)
		}
	}
}
