package decision_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/runtime-os/runtimeos/internal/decision"
)

func describe(checks []decision.Check) string {
	var b strings.Builder
	for _, c := range checks {
		fmt.Fprintf(&b, "\n%s %s/%s line %d", c.Verdict, c.Kind, c.Name, c.Pos.Line)
		for _, v := range c.Values {
			fmt.Fprintf(&b, " %s=%s", v.Name, v.Text)
		}
		if c.Total != nil {
			fmt.Fprintf(&b, " %s+%s/%s", c.Total.Used, c.Total.Charge, c.Total.Max)
		}
	}
	return b.String()
}

func TestExplain(t *testing.T) {
	p := compile(t, `actions:
  pay: {effect: update, facts: {bill: {from: app}, kyc: {from: app}}, target: facts.bill.to, amount: args.amount}
agents:
  support: {boundary: {action: pay, amount_limit: {max: 100}}}
rules:
  - {id: covered, unless: amount <= facts.bill.total && amount > 0, then: stop}
  - {id: checked, unless: facts.kyc.ok, then: ask}
  - {id: again, when: run.did("pay") || run.tainted, then: ask}
  - {id: other, action: read, when: "true", then: stop}
limits:
  - {id: daily, per: target, window: day, amount: 50, over: ask}`+gates)
	in := decision.Input{
		Signal: decision.Signal{Agent: "support", Action: "pay", Args: argsOf(t, `{"amount": 19.99}`)},
		Facts:  map[string]decision.Fact{"bill": {Value: []byte(`{"to": "c1", "total": 20}`)}},
		Now:    noon,
	}
	x, err := decision.Explain(p, in, &world{used: used("daily c1", 40)})
	if err != nil {
		t.Fatal(err)
	}
	want := `
act halt/ line 0
act action/pay line 2
act boundary/support line 4
act args/ line 2
act amount_limit/support line 4 args.amount=19.99
act duplicate/ line 2
act value/target line 2 facts.bill.to="c1"
act value/amount line 2 args.amount=19.99
act risk/low line 2
act rule/covered line 6 amount=19.99 facts.bill.total=20
ask rule/checked line 7 facts.kyc.ok=
act rule/again line 8 run.did("pay")=false run.tainted=false
ask limit/daily line 11 target="c1" 40+19.99/50
act gate/manager line 13`
	if diff := cmp.Diff(want, describe(x.Checks)); diff != "" {
		t.Fatal(diff)
	}
	if c := x.Checks[10]; c.Expression != "facts.kyc.ok" || !c.Unless || c.Reasons[0].Code != decision.CodeError {
		t.Errorf("the rule that failed: %+v", c)
	}
	if got := summary(x.Result); got != "ask error:checked limit:daily @manager" {
		t.Errorf("Result = %s", got)
	}
}
