package decision

import (
	"errors"
	"fmt"
	"slices"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/expr"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// sheet holds what has been worked out for a call. Each expression is evaluated
// once, as soon as all that it reads is known: in Evaluate if it can be, and
// otherwise in Finish, on a copy.
type sheet struct {
	d     *Draft
	vars  expr.Vars
	state *recorder // nil before Finish
	facts map[string]Fact

	pending []slot // not known yet
	// unrecorded are the facts that a past Input does not hold, and gap is the
	// first of them that an expression needed.
	unrecorded []slot
	gap        error

	targetErr, amountErr, currencyErr error

	once   keyed
	title  *Text
	rules  []ruled
	limits []limited
}

// slot names a value that expressions read and that has itself to be worked out.
type slot struct{ root, fact string }

const (
	rootFacts    = "facts"
	rootTarget   = "target"
	rootAmount   = "amount"
	rootCurrency = "currency"
)

// keyed is the outcome of a key expression.
type keyed struct {
	key *string
	err error
}

func (k keyed) done() bool { return k.key != nil || k.err != nil }

// expression is a program or a template.
type expression interface {
	Source() string
	Refs() []expr.Ref
	Reads(root string) bool
	Stateful() bool
}

func (d *Draft) newSheet() *sheet {
	sig := &d.sig
	s := &sheet{d: d, facts: d.facts, vars: expr.Vars{
		Action: sig.Action, Args: sig.Args.Fields(), Purpose: sig.Purpose, Paths: sig.Paths,
		Agent:     expr.Party{ID: sig.Agent},
		Principal: expr.Party{ID: sig.Principal, Roles: d.p.Roles(sig.Principal)},
		Facts:     d.values, Data: d.p.Data, Event: sig.Event.Fields(),
	}}
	a := d.action
	if a == nil {
		return s
	}
	for _, def := range a.Facts {
		switch _, set := d.facts[def.Name]; {
		case set:
		case def.Source == policy.FromLast:
			s.pending = append(s.pending, slot{rootFacts, def.Name})
		case d.past != nil:
			s.unrecorded = append(s.unrecorded, slot{rootFacts, def.Name})
		}
	}
	if price := sig.Price; price != nil {
		s.vars.Target, s.vars.Amount, s.vars.Currency = &price.Target, price.Amount, PriceCurrency
		return s
	}
	if a.Target != nil {
		s.pending = append(s.pending, slot{root: rootTarget})
	}
	if a.Amount != nil {
		s.pending = append(s.pending, slot{root: rootAmount})
	}
	if a.Currency != nil {
		s.pending = append(s.pending, slot{root: rootCurrency})
	}
	return s
}

func (s *sheet) clone() *sheet {
	c := *s
	c.pending, c.rules, c.limits = slices.Clone(s.pending), slices.Clone(s.rules), slices.Clone(s.limits)
	return &c
}

// ready reports whether all that x reads is known.
func (s *sheet) ready(x expression) bool {
	return (s.vars.Run != nil || !x.Stateful()) && firstRead(x, s.pending) < 0
}

// firstRead returns the index of a slot that x reads, or -1.
func firstRead(x expression, slots []slot) int {
	return slices.IndexFunc(slots, func(sl slot) bool {
		return slices.ContainsFunc(x.Refs(), func(ref expr.Ref) bool {
			return ref.Path[0] == sl.root && (sl.root != rootFacts || len(ref.Path) == 1 || ref.Path[1] == sl.fact)
		})
	})
}

// lacks returns an error if x reads a fact that was never recorded.
func (s *sheet) lacks(x expression) error {
	if i := firstRead(x, s.unrecorded); i >= 0 {
		return fmt.Errorf("the fact %q was %w", s.unrecorded[i].fact, ErrNotRecorded)
	}
	return nil
}

// need notes that the Result depends on all that x reads.
func (s *sheet) need(x expression) {
	if s.gap == nil {
		s.gap = s.lacks(x)
	}
}

// settle works out every pending value that it can, in the order of their
// dependence. With a State it leaves none: values that read each other fail.
func (s *sheet) settle() {
	for len(s.pending) > 0 {
		i := slices.IndexFunc(s.pending, s.canSettle)
		if i < 0 && s.state == nil {
			return
		}
		i = max(i, 0)
		next := s.pending[i]
		s.pending = slices.Delete(s.pending, i, i+1)
		s.settleOne(next)
	}
}

func (s *sheet) canSettle(sl slot) bool {
	switch a := s.d.action; sl.root {
	case rootTarget:
		return s.ready(a.Target)
	case rootAmount:
		return s.ready(a.Amount)
	case rootCurrency:
		return s.ready(a.Currency)
	}
	def := s.d.declared(sl.fact)
	return s.state != nil && (def.Target == nil || s.ready(def.Target))
}

var (
	errNegative     = errors.New("it is negative")
	errNoCurrency   = errors.New("it is empty")
	errLongCurrency = errors.New("it is longer than 64 bytes")
)

func (s *sheet) settleOne(sl slot) {
	switch a := s.d.action; sl.root {
	case rootTarget:
		k := s.key(a.Target)
		s.vars.Target, s.targetErr = k.key, k.err
	case rootAmount:
		s.need(a.Amount)
		var amount call.Decimal
		if amount, s.amountErr = a.Amount.Decimal(&s.vars); s.amountErr == nil && amount.Sign() < 0 {
			s.amountErr = errNegative
		}
		if s.amountErr == nil {
			s.vars.Amount = &amount
		}
	case rootCurrency:
		s.need(a.Currency)
		var currency string
		if currency, s.currencyErr = a.Currency.Strict(&s.vars); s.currencyErr == nil && currency == "" {
			s.currencyErr = errNoCurrency
		} else if len(currency) > maxCurrency {
			s.currencyErr = errLongCurrency
		}
		if s.currencyErr == nil {
			s.vars.Currency = currency
		}
	default:
		s.readLast(s.d.declared(sl.fact))
	}
}

func (s *sheet) key(x *expr.Program) keyed {
	s.need(x)
	key, err := x.Key(&s.vars)
	if err != nil {
		return keyed{err: err}
	}
	return keyed{key: &key}
}

func (s *sheet) evaluateOnce() {
	if once := s.d.action.Once; once != nil && !s.once.done() && s.ready(once.Key) {
		s.once = s.key(once.Key)
	}
}

func (s *sheet) evaluateTitle() {
	a := s.d.action
	if s.title != nil || a != nil && a.Title != nil && !s.ready(a.Title) {
		return
	}
	var full, forAgent string
	if a != nil && a.Title != nil {
		s.need(a.Title)
		full, forAgent = a.Title.Render(&s.vars)
	}
	s.title = new(rendered(full, forAgent, maxTitle, func() string { return readable(s.d.sig.Action) }))
}

// priced reports whether the call has an amount, and its currency if it declares one.
func (s *sheet) priced() bool { return s.vars.Amount != nil && s.currencyErr == nil }

// money prints a maximum, with the call's currency if the agent may know that.
func (s *sheet) money(amount call.Decimal) string {
	if c := s.d.action.Currency; s.d.sig.Price == nil && (c == nil || c.Reads(rootFacts) || c.Reads("data") || c.Reads(rootTarget)) {
		return amount.String()
	}
	return inCurrency(amount, s.vars.Currency)
}

// checkValues stops a call whose target, amount, currency or once key failed.
func (j *judgement) checkValues() {
	a := j.d.action
	check := func(name string, x expression, code Code, err error) {
		if err != nil {
			j.stop(code, "", failed("The call has no valid "+name, err))
		}
		j.explain(Check{Kind: KindValue, Name: name, Pos: a.Pos}, x)
	}
	if a.Target != nil {
		check("target", a.Target, CodeError, j.targetErr)
	}
	if a.Amount != nil {
		code := CodeError
		if j.amountErr != nil && a.Amount.Reads("args") && !a.Amount.Reads(rootFacts) {
			code = CodeArgs
		}
		check("amount", a.Amount, code, j.amountErr)
	}
	if a.Currency != nil {
		check("currency", a.Currency, CodeError, j.currencyErr)
	}
	if a.Once != nil {
		check("once key", a.Once.Key, CodeError, j.once.err)
	}
}

// maxCurrency bounds the one text of a call that goes in a leaf, which must fit a tile's entry.
const maxCurrency = 64
