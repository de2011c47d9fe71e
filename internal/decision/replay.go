package decision

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// ErrNotRecorded means that a policy needs something that a past decision never
// read, so nobody can tell what it would have decided.
var ErrNotRecorded = errors.New("never recorded")

// Decide derives a decision again from its recorded Input. Under the policy of
// the time it gives the recorded Result; under another it may wrap ErrNotRecorded.
func Decide(p *policy.Policy, in Input) (Result, error) {
	_, r, err := Replay(p, in, Recorded(in))
	return r, err
}

// Replay decides with the recorded signal, facts and time, and with the caller's
// State. That State is asked for a last fact only if the Input lacks it.
func Replay(p *policy.Policy, in Input, st State) (Input, Result, error) {
	d := &Draft{p: p, sig: in.Signal, past: &in}
	d.begin()
	d.restore(in.Facts)
	return d.Finish(in.Now, st)
}

// restore sets the recorded facts that the policy still defines in the same way.
func (d *Draft) restore(facts map[string]Fact) {
	for name, f := range facts {
		if def := d.declared(name); def != nil && (f.Definition == "" || f.Definition == definition(def)) {
			d.setFact(def, f)
		}
	}
}

// PerKey returns the key of a past call under a limit, which may be newer than
// the call. The call keeps the target, amount and currency that it had then.
func PerKey(p *policy.Policy, l *policy.Limit, in Input, r Result) (string, error) {
	if l.Per == nil {
		return "", nil
	}
	if key, ok := r.Keys[l.PerID]; ok {
		return key, nil
	}
	d := &Draft{p: p, sig: in.Signal, past: &in}
	if a, err := p.Action(in.Signal.Action); err == nil {
		d.action = a
	}
	d.restore(in.Facts)
	j := d.judge(in.Now, Recorded(in))
	if r.Target != "" {
		j.vars.Target = &r.Target
	}
	j.vars.Amount, j.vars.Currency = cmp.Or(r.Amount, j.vars.Amount), cmp.Or(r.Currency, j.vars.Currency)
	j.vars.Agent.ID = in.Signal.payer(l)
	key, err := l.Per.Key(&j.vars)
	if err != nil {
		err = cmp.Or(j.state.gap, j.gap, err)
	}
	if err = cmp.Or(j.lacks(l.Per), err); err != nil {
		return "", fmt.Errorf("the key of a past call under the limit %q: %w", l.ID, err)
	}
	return key, nil
}

// Recorded returns a State that gives the answers in an Input, and wraps
// ErrNotRecorded for any other question. Embed it to answer some of them afresh.
func Recorded(in Input) State { return &recorded{in.Evidence} }

type recorded struct{ e Evidence }

func (r *recorded) Halts() ([]Halt, error) { return r.e.Halts, nil }
func (r *recorded) Void() (string, error)  { return r.e.Void, nil }

// Duplicate also answers for no key where a key found nothing, since a key can
// only find more.
func (r *recorded) Duplicate(onceKey *string) (*Duplicate, error) {
	then := r.e.OnceKey
	if onceKey == nil && (then == nil || r.e.Duplicate == nil) || onceKey != nil && then != nil && *onceKey == *then {
		return r.e.Duplicate, nil
	}
	return nil, fmt.Errorf("whether the call was a duplicate under this once key was %w", ErrNotRecorded)
}

// Usage finds a total by what it adds up, so a limit may have been renamed.
func (r *recorded) Usage(l *policy.Limit, key, currency string, _, _ call.Decimal) (Usage, error) {
	same := func(u Usage) bool { return u.Meter == l.Meter && u.Key == key && u.Currency == currency }
	if u, ok := r.e.Limits[l.ID]; ok && (u.Meter == "" || same(u)) {
		return u, nil
	}
	for _, id := range slices.Sorted(maps.Keys(r.e.Limits)) {
		if u := r.e.Limits[id]; same(u) {
			return u, nil
		}
	}
	return Usage{}, fmt.Errorf("the total of the limit %q was %w", l.ID, ErrNotRecorded)
}

// Last has no answers: those that were given are among the Input's facts.
func (r *recorded) Last(action string, _ *string) (json.RawMessage, error) {
	return nil, fmt.Errorf("the last execution of %q was %w", action, ErrNotRecorded)
}

func (r *recorded) Task() (string, error)  { return recall(r.e.Task, "run.task") }
func (r *recorded) Cwd() (string, error)   { return recall(r.e.Cwd, "run.cwd") }
func (r *recorded) Tainted() (bool, error) { return recall(r.e.Tainted, "run.tainted") }

func (r *recorded) Trusted(key string) (bool, error) {
	trusted, ok := r.e.Trusted[key]
	if !ok {
		return false, fmt.Errorf("whether a value was trusted was %w", ErrNotRecorded)
	}
	return trusted, nil
}

func (r *recorded) Did(action string) (bool, error) { return recallBy(r.e.Did, "run.did", action) }

func (r *recorded) Results(action string) (json.RawMessage, error) {
	return recallBy(r.e.Results, "run.results", action)
}

func recall[T any](answer *T, what string) (v T, err error) {
	if answer == nil {
		return v, fmt.Errorf("%s was %w", what, ErrNotRecorded)
	}
	return *answer, nil
}

func recallBy[T any](answers map[string]T, what, action string) (T, error) {
	v, ok := answers[action]
	if !ok {
		return v, fmt.Errorf("%s(%q) was %w", what, action, ErrNotRecorded)
	}
	return v, nil
}
