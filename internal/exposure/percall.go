package exposure

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/apd/v3"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// flow is a grant's calls in one currency, of which some may be Act.
type flow struct {
	*grant
	code    string
	needs   *formula // all that a call must meet
	perCall Bound
	holding []*policy.Limit // those that hold its calls
}

// need is something that a call must meet to be Act.
type need struct {
	Source
	*formula
}

// needs returns all that the grant's calls in a currency must meet.
func (g *grant) needs(currency string, now time.Time) (needs []need) {
	a := g.action
	add := func(s Source, f *formula) { needs = append(needs, need{s, f}) }
	for _, agent := range g.chain {
		b := &agent.Boundary
		if ended(agent, now) {
			add(source("expiration", agent.Name, b.Pos), never)
		}
		if agent.Autonomy == policy.Supervised && a.Effect != policy.Read {
			add(source("supervised", agent.Name, agent.Pos), never)
		}
		add(source("boundary", agent.Name, b.Pos), g.within(b.AmountLimit, currency, 1))
	}
	if a.Amount != nil {
		add(source("schema", a.Name, a.Pos), g.schemaMaximum())
		if n, fixed := (known{grant: g, agent: g.chain[0].Name, currency: OtherCurrency}).number(a.Amount); fixed {
			add(source("amount", a.Name, a.Pos), under(g.amount(), n, false))
		}
	}
	if g.chain.observes() {
		return needs
	}
	if a.Risk != policy.Low {
		add(source("risk", string(a.Risk), a.Pos), never)
	}
	for _, r := range g.rules() {
		add(source("rule", r.ID, r.Pos), g.passes(r, currency))
	}
	for _, l := range g.limits() {
		if !l.Counts {
			add(limitSource(l), g.within(&l.Max, currency, a.Permit.MaxExecution))
		} else if l.Max.Plain.Cmp(g.executions()) < 0 {
			add(limitSource(l), never)
		}
	}
	return needs
}

func (g *grant) executions() call.Decimal { return call.DecimalOf(int64(g.action.Permit.MaxExecution)) }

// within returns when so many executions of a call fit a maximum, which may be nil.
func (g *grant) within(m *policy.Maximum, currency string, executions int) *formula {
	if m == nil || !g.action.HasAmount() {
		return always
	}
	if currency == OtherCurrency && m.ByCurrency != nil {
		var parts []*formula
		for _, code := range slices.Sorted(maps.Keys(m.ByCurrency)) {
			is := &formula{kind: member, subject: g.subjects("currency")[0], texts: []string{code}}
			parts = append(parts, and(is, under(g.amount(), share(m.ByCurrency[code], executions), false)))
		}
		return or(parts...)
	}
	most, listed := m.For(currency)
	if !listed {
		return never
	}
	return under(g.amount(), share(most, executions), false)
}

// share returns total / n, rounded up if it does not end.
func share(total call.Decimal, n int) call.Decimal {
	rounding := apd.BaseContext.WithPrecision(uint32(len(total.String()) + 6)) //nolint:gosec // A number's digits are few.
	rounding.Rounding = apd.RoundCeiling
	quotient := new(apd.Decimal)
	if _, err := rounding.Quo(quotient, total.APD(), apd.New(int64(n), 0)); err != nil {
		return total
	}
	return call.FromAPD(quotient)
}

// schemaMaximum reads the maximum of the argument that is the amount. Older drafts
// ignore whatever stands beside a $ref, so it reads nothing there.
func (g *grant) schemaMaximum() *formula {
	refs := g.action.Amount.Refs()
	if len(refs) != 1 || refs[0].Path[0] != "args" || g.action.Amount.Form() != strings.Join(refs[0].Path, ".") {
		return always
	}
	schema, _ := schemaOf(g.action).(map[string]any)
	for _, key := range refs[0].Path[1:] {
		if schema["$ref"] != nil {
			return always
		}
		properties, _ := schema["properties"].(map[string]any)
		schema, _ = properties[key].(map[string]any)
	}
	var parts []*formula
	for _, keyword := range []string{"maximum", "exclusiveMaximum"} {
		if n, ok := numberOf(schema[keyword]); ok && schema["$ref"] == nil {
			parts = append(parts, under(g.amount(), n, keyword != "maximum"))
		}
	}
	return and(parts...)
}

// schemaOf returns an action's own schema as a JSON value, or nil.
func schemaOf(a *policy.Action) any {
	if a.Args == nil {
		return nil
	}
	schema, _ := call.Parse(a.Args.JSON()) // It was compiled from this text.
	return schema
}

func numberOf(value any) (call.Decimal, bool) {
	text, _ := value.(json.Number)
	n, err := call.ParseDecimal(string(text))
	return n, err == nil
}

// currencies returns those that the grant's needs name. Its calls in any other all
// fare alike.
func (g *grant) currencies(now time.Time) (codes []string) {
	subjects := g.subjects("currency")
	for _, n := range g.needs(OtherCurrency, now) {
		n.each(func(test *formula) {
			if test.kind == member && slices.Contains(subjects, test.subject) {
				codes = append(codes, test.texts...)
			}
		})
	}
	return codes
}

// flow returns the grant's calls in a currency, or nil and what holds them all.
// Between two numbers that the needs name, all amounts fare alike. So it tries one
// amount from each stretch, downwards, until one may pass.
func (g *grant) flow(currency string, now time.Time) (*flow, []Source) {
	needs, amount, currencies := g.needs(currency, now), g.amount(), g.subjects("currency")
	holders := func(n call.Decimal) (by []Source) {
		for _, need := range needs {
			if !need.possible(func(test *formula) bool {
				switch {
				case test.kind == compare && test.subject == amount:
					order := n.Cmp(test.number)
					return order == 0 && !test.strict || order != 0 && order < 0 == test.negated
				case test.kind == member && currency != OtherCurrency && slices.Contains(currencies, test.subject):
					return has(test.texts, currency) != test.negated
				case test.kind == member && slices.Contains(currencies, test.subject):
					return test.negated || has(test.texts, OtherCurrency)
				}
				return true
			}) {
				by = join(by, need.Source)
			}
		}
		return by
	}
	var parts []*formula
	for _, n := range needs {
		parts = append(parts, n.formula)
	}
	f := &flow{grant: g, code: currency, needs: and(parts...), perCall: unbounded()}
	if !g.chain.observes() {
		f.holding = g.limits()
	}

	marks := []call.Decimal{{}}
	for _, n := range needs {
		n.each(func(test *formula) {
			if test.kind == compare && test.subject == amount && test.number.Sign() > 0 {
				marks = append(marks, test.number)
			}
		})
	}
	slices.SortFunc(marks, func(a, b call.Decimal) int { return b.Cmp(a) })
	marks = slices.CompactFunc(marks, call.Decimal.Equal)
	above := holders(marks[0].Add(call.DecimalOf(1)))
	if above == nil {
		return f, nil
	}
	half := call.FromAPD(apd.New(5, -1))
	for i, mark := range marks {
		at := holders(mark)
		if at == nil {
			f.perCall = atMost(mark, above...)
			return f, nil
		}
		if above = at; i+1 == len(marks) {
			break
		}
		if above = holders(mark.Add(marks[i+1]).Mul(half)); above == nil {
			f.perCall = Bound{Most: &mark, Under: true, By: at}
			return f, nil
		}
	}
	return nil, above
}

// perPermit bounds all the executions of one permit together.
func (f *flow) perPermit() Bound {
	b := f.perCall
	if !b.Unbounded {
		b.Most = new(b.Most.Mul(f.executions()))
	}
	for _, l := range f.holding {
		if most, listed := l.Max.For(f.code); listed && !l.Counts && b.above(atMost(most)) {
			b = atMost(most, limitSource(l))
		}
	}
	return b
}
