package expr

import (
	"errors"
	"time"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"
)

// An evaluation may cost maxCost units. An operation or an item of a list is
// one unit, and so are bytesPerUnit bytes of text. Changing either can change a
// past decision on replay.
const (
	maxCost      = 2_000_000
	bytesPerUnit = 32
)

// self is the name under which operations find their evaluation. No source can spell it.
const self = "@evaluation"

// evaluation is the state of one evaluation, and cel-go's source of variables.
type evaluation struct {
	vars    *Vars
	loc     *time.Location
	cost    int
	aborted *failure
	results map[string]ref.Val // run.results, by action
}

// eval runs the program, and then finish on its value under the same cost limit.
func (p *Program) eval(vars *Vars, finish func(*evaluation, ref.Val) ref.Val) (ref.Val, error) {
	if vars == nil {
		vars = &Vars{}
	}
	e := &evaluation{vars: vars, loc: p.loc}
	v, _, err := p.plan.Eval(e)
	if err == nil {
		v, err = e.guard(func() ref.Val { return finish(e, v) })
	}
	if e.aborted != nil {
		return nil, e.aborted
	}
	if err == nil {
		return v, nil
	}
	if f, ok := errors.AsType[*failure](err); ok {
		return nil, f
	}
	// The error is cel-go's own, and may quote a value.
	return nil, &failure{format: "%s: a value does not have the type that it needs here", args: []any{p.root}}
}

// guard runs f outside cel-go, and returns an abort or an error value as an error.
func (e *evaluation) guard(f func() ref.Val) (v ref.Val, err error) {
	defer func() {
		if e.aborted != nil {
			_ = recover()
			v, err = nil, e.aborted
		}
	}()
	v = f()
	if failed, ok := v.(*types.Err); ok {
		return nil, failed
	}
	return v, nil
}

// abort ends the evaluation with an error that || and && cannot discard.
func (e *evaluation) abort(f *failure) {
	e.aborted = f
	panic(interpreter.EvalCancelledError{Message: f.format})
}

// charge must come before the work or the allocation that it pays for.
func (e *evaluation) charge(units int) {
	if units > maxCost-e.cost {
		e.abort(&failure{format: "the expression passed its cost limit: it reads or builds too much"})
	}
	e.cost += units
}

// ResolveName implements interpreter.Activation.
func (e *evaluation) ResolveName(name string) (any, bool) {
	if name == self {
		return e, true
	}
	if v, ok := variables[name]; ok {
		return v.read(e.vars), true
	}
	return nil, false
}

// Parent implements interpreter.Activation.
func (*evaluation) Parent() interpreter.Activation { return nil }

// operation is a call in cel-go's plan that runs one of our functions.
type operation struct {
	id   int64
	site *site
	fn   *function
	args []interpreter.InterpretableV2
}

// ID implements interpreter.Interpretable.
func (op *operation) ID() int64 { return op.id }

// Eval implements interpreter.Interpretable.
func (op *operation) Eval(vars interpreter.Activation) ref.Val {
	return interpreter.EvalActivation(vars, op.Exec)
}

// Exec implements interpreter.InterpretableV2.
func (op *operation) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	var args operands
	for i, arg := range op.args {
		args[i] = arg.Exec(frame)
		if types.IsError(args[i]) {
			return args[i]
		}
	}
	found, _ := frame.ResolveName(self)
	return op.fn.apply(found.(*evaluation), op.site, args)
}
