package decision

import (
	"fmt"
	"slices"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/expr"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// PriceCurrency is the currency of every Price.
const PriceCurrency = policy.ModelCurrency

// Price is what an upstream says of a call, such as the model and the worst cost.
// It takes the place of the action's target, amount and currency.
type Price struct {
	Target string `json:"target,omitempty"`
	// Amount is nil if the cost has no bound. Unpriced then says why.
	Amount   *call.Decimal `json:"amount,omitempty"`
	Unpriced string        `json:"unpriced,omitempty"`
}

// metered reports whether the call's amount is to come from its upstream.
func (s *sheet) metered() bool { return s.d.sig.Price != nil || s.d.action.Metered }

func (s *sheet) unpriced() bool { return s.metered() && s.vars.Amount == nil }

func (s *sheet) sayUnpriced(under string) Text {
	if s.d.sig.Price == nil {
		return say("The call has no amount, so it cannot run under %s. No model upstream offers %s; give the action an amount in the policy.", under, quote(s.d.sig.Action))
	}
	return say("The call's cost has no known bound, so it cannot run under %s. %s", under, capital(period(s.d.sig.Price.Unpriced)))
}

// Reads returns a test of whether deciding a signal may read one of its arguments.
func Reads(p *policy.Policy, sig Signal) func(name string) bool {
	a, err := p.Action(sig.Action)
	if err != nil {
		return func(string) bool { return false }
	}
	var refs []expr.Ref
	programs, templates := []*expr.Program{a.Target, a.Amount}, []*expr.Template{a.Title, a.Currency}
	if a.Once != nil {
		programs = append(programs, a.Once.Key)
	}
	for _, fact := range a.Facts {
		programs = append(programs, fact.Target, fact.Subject)
		for _, arg := range fact.Args {
			programs = append(programs, arg)
		}
	}
	for _, r := range p.RulesFor(sig.Action, a, Agents(sig)) {
		programs, templates = append(programs, r.When), append(templates, r.Reason)
	}
	for _, l := range p.LimitsFor(sig.Action, a, Agents(sig)) {
		programs = append(programs, l.Per)
	}
	for _, x := range programs {
		if x != nil {
			refs = append(refs, x.Refs()...)
		}
	}
	for _, x := range templates {
		if x != nil {
			refs = append(refs, x.Refs()...)
		}
	}
	return func(name string) bool {
		return a.Args != nil || slices.ContainsFunc(refs, func(ref expr.Ref) bool {
			return ref.Path[0] == "args" && (len(ref.Path) == 1 || ref.Path[1] == name)
		})
	}
}

// checkWithheld reports whether all the arguments that the policy reads are at hand.
func (d *Draft) checkWithheld() bool {
	if len(d.sig.Withheld) == 0 {
		return true
	}
	i := slices.IndexFunc(d.sig.Withheld, Reads(d.p, d.sig))
	switch {
	case i < 0:
		return true
	case d.past != nil:
		d.gap = fmt.Errorf("the argument %s was hashed, and its value %w", quote(d.sig.Withheld[i]), ErrNotRecorded)
	default:
		d.byName.stop(CodeError, "", say("The policy now reads the argument %s, of which only a hash was kept. Send the call again.", quote(d.sig.Withheld[i])))
	}
	return false
}
