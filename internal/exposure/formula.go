package exposure

import (
	"slices"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/expr"
	"github.com/runtime-os/runtimeos/internal/policy"
)

type kind uint8

const (
	all     kind = iota // of parts; true with none
	either              // of parts; false with none
	opaque              // subject is true, or with negated, false
	compare             // subject is a number above number, or with negated, below it
	member              // subject is one of texts, or with negated, none of them
)

// formula says when an expression has one value, true or false. An expression that
// fails has neither, so a formula has no "not": each value has its own.
type formula struct {
	kind    kind
	parts   []*formula
	subject string // a meaning
	negated bool
	number  call.Decimal
	strict  bool
	texts   []string // sorted
	table   bool     // texts came from data
}

var always, never = &formula{kind: all}, &formula{kind: either}

func and(parts ...*formula) *formula { return combine(all, never, parts) }

func or(parts ...*formula) *formula { return combine(either, always, parts) }

func combine(k kind, settles *formula, parts []*formula) *formula {
	f := &formula{kind: k}
	for _, part := range parts {
		switch {
		case part.kind == k:
			f.parts = append(f.parts, part.parts...)
		case part.kind == settles.kind && len(part.parts) == 0:
			return settles
		default:
			f.parts = append(f.parts, part)
		}
	}
	if len(f.parts) == 1 {
		return f.parts[0]
	}
	return f
}

// passes returns when a rule does not apply. It is tried with every agent of the
// chain that it is over.
func (g *grant) passes(r *policy.Rule, currency string) *formula {
	if r.When == nil {
		return never
	}
	var parts []*formula
	for _, agent := range g.chain {
		if covers(r.Agent, agent.Name) {
			yes, no := known{grant: g, agent: agent.Name, currency: currency}.read(r.When)
			if r.Unless {
				no = yes
			}
			parts = append(parts, no)
		}
	}
	return and(parts...)
}

// read returns when x is true, and when it is false.
func (k known) read(x *expr.Program) (yes, no *formula) {
	if vars := k.vars(x); vars != nil {
		switch value, err := x.Bool(vars); {
		case err != nil:
			return never, never
		case value:
			return always, never
		}
		return never, always
	}
	s := k.split(x)
	switch s.operator {
	case "!":
		no, yes = k.read(s.operands[0])
		return yes, no
	case "&&", "||":
		yesA, noA := k.read(s.operands[0])
		yesB, noB := k.read(s.operands[1])
		if s.operator == "&&" {
			return and(yesA, yesB), or(noA, noB)
		}
		return or(yesA, yesB), and(noA, noB)
	case "?":
		then, otherwise := k.read(s.operands[0])
		yesA, noA := k.read(s.operands[1])
		yesB, noB := k.read(s.operands[2])
		return or(and(then, yesA), and(otherwise, yesB)), or(and(then, noA), and(otherwise, noB))
	case "<", "<=", ">", ">=", "==", "!=", "in":
		if yes, no = k.test(s.operator, s.operands[0], s.operands[1]); yes != nil {
			return yes, no
		}
		if s.operator != "in" {
			if yes, no = k.test(mirrored[s.operator], s.operands[1], s.operands[0]); yes != nil {
				return yes, no
			}
		}
	}
	subject := k.meaning(k.action, x, k.agent)
	return &formula{kind: opaque, subject: subject}, &formula{kind: opaque, subject: subject, negated: true}
}

var mirrored = map[string]string{"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}

// test reads the comparison of x with a known value. It returns nil for any other.
func (k known) test(operator string, x, value *expr.Program) (yes, no *formula) {
	vars := k.vars(value)
	if vars == nil {
		return nil, nil
	}
	subject := k.meaning(k.action, x, k.agent)
	if texts, isList, ok := value.Texts(vars); ok && (isList && operator == "in" || !isList && (operator == "==" || operator == "!=")) {
		slices.Sort(texts)
		is := formula{kind: member, subject: subject, texts: slices.Compact(texts), table: value.Reads("data")}
		isNot := is
		is.negated, isNot.negated = operator == "!=", operator != "!="
		return &is, &isNot
	}
	n, err := value.Decimal(vars)
	if err != nil {
		return nil, nil
	}
	switch operator {
	case ">", ">=":
		return over(subject, n, operator == ">"), under(subject, n, operator == ">=")
	case "<", "<=":
		return under(subject, n, operator == "<"), over(subject, n, operator == "<=")
	case "==", "!=":
		if !k.action.HasAmount() || subject != k.amount() {
			break // Anything but the amount may be null, which is neither above nor below.
		}
		yes, no = and(over(subject, n, false), under(subject, n, false)), or(over(subject, n, true), under(subject, n, true))
		if operator == "!=" {
			return no, yes
		}
	}
	return yes, no
}

// amount returns the meaning of the call's amount.
func (g *grant) amount() string { return g.definition(g.action, []string{"amount"}, "") }

func over(subject string, n call.Decimal, strict bool) *formula {
	return &formula{kind: compare, subject: subject, number: n, strict: strict}
}

func under(subject string, n call.Decimal, strict bool) *formula {
	return &formula{kind: compare, subject: subject, number: n, strict: strict, negated: true}
}

// possible reports whether f can hold, given which of its tests can.
func (f *formula) possible(test func(*formula) bool) bool {
	switch f.kind {
	case all:
		return !slices.ContainsFunc(f.parts, func(part *formula) bool { return !part.possible(test) })
	case either:
		return slices.ContainsFunc(f.parts, func(part *formula) bool { return part.possible(test) })
	}
	return test(f)
}

func (f *formula) each(visit func(test *formula)) {
	if f.kind != all && f.kind != either {
		visit(f)
	}
	for _, part := range f.parts {
		part.each(visit)
	}
}

// choices returns all that f leaves the subjects to be, which are equal. It is false
// if they can be anything.
func (f *formula) choices(subjects []string) (texts []string, finite bool) {
	switch f.kind {
	case member:
		return f.texts, !f.negated && slices.Contains(subjects, f.subject)
	case either:
		for _, part := range f.parts {
			more, ok := part.choices(subjects)
			if !ok {
				return nil, false
			}
			texts = append(texts, more...)
		}
		slices.Sort(texts)
		return slices.Compact(texts), true
	case all:
		for _, part := range f.parts {
			if more, ok := part.choices(subjects); ok && finite {
				texts = slices.DeleteFunc(texts, func(text string) bool { return !has(more, text) })
			} else if ok {
				texts, finite = slices.Clone(more), true
			}
		}
	}
	return texts, finite
}

func has(sorted []string, text string) bool {
	_, found := slices.BinarySearch(sorted, text)
	return found
}

func subset(inner, outer []string) bool {
	return !slices.ContainsFunc(inner, func(text string) bool { return !has(outer, text) })
}

// proofs remembers which implications have been tried.
type proofs map[[2]*formula]bool

// implies reports whether b is sure to hold where a does.
func (p proofs) implies(a, b *formula) bool {
	proved, tried := p[[2]*formula{a, b}]
	if !tried {
		proved = p.prove(a, b)
		p[[2]*formula{a, b}] = proved
	}
	return proved
}

func (p proofs) prove(a, b *formula) bool {
	switch {
	case b.kind == all:
		return !slices.ContainsFunc(b.parts, func(part *formula) bool { return !p.implies(a, part) })
	case a.kind == either:
		return !slices.ContainsFunc(a.parts, func(part *formula) bool { return !p.implies(part, b) })
	case a.kind == all || b.kind == either:
		return slices.ContainsFunc(a.parts, func(part *formula) bool { return p.implies(part, b) }) ||
			slices.ContainsFunc(b.parts, func(part *formula) bool { return p.implies(a, part) })
	case a.kind != b.kind || a.subject != b.subject || a.negated != b.negated:
		return false
	case a.kind == compare:
		order := a.number.Cmp(b.number)
		return order == 0 && (a.strict || !b.strict) || order != 0 && order < 0 == a.negated
	case a.table || b.table: // Any change to a table is for a person to look at.
		return slices.Equal(a.texts, b.texts)
	case a.negated:
		return subset(b.texts, a.texts)
	}
	return subset(a.texts, b.texts)
}
