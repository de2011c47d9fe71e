package decision

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// recorder asks a State each question once, and keeps the answers as Evidence.
// It keeps the errors too, so that a failing State never passes for a failing rule.
type recorder struct {
	State
	evidence Evidence
	err      error
	gap      error // the first answer that an expression wanted and a record lacked
}

func (r *recorder) fail(err error) {
	if err != nil && r.err == nil {
		r.err = fmt.Errorf("reading the state for a decision: %w", err)
		if errors.Is(err, ErrNotRecorded) {
			r.err = err
		}
	}
}

func (r *recorder) halts() []Halt {
	halts, err := r.Halts()
	r.fail(err)
	if len(halts) > 0 {
		r.evidence.Halts = halts
	}
	return halts
}

func (r *recorder) void() string {
	why, err := r.Void()
	r.fail(err)
	r.evidence.Void = why
	return why
}

func (r *recorder) duplicate(onceKey *string) *Duplicate {
	earlier, err := r.Duplicate(onceKey)
	r.fail(err)
	r.evidence.Duplicate, r.evidence.OnceKey = earlier, onceKey
	return earlier
}

func (r *recorder) usage(l *policy.Limit, key, currency string, charge, maximum call.Decimal) Usage {
	u, err := r.Usage(l, key, currency, charge, maximum)
	r.fail(err)
	u.RetryAt, u.Meter, u.Key, u.Currency = u.RetryAt.UTC(), l.Meter, key, currency
	put(&r.evidence.Limits, l.ID, u)
	return u
}

// The methods below are the expr.Run of the call.

func (r *recorder) Task() (string, error)  { return askOnce(r, &r.evidence.Task, r.State.Task) }
func (r *recorder) Cwd() (string, error)   { return askOnce(r, &r.evidence.Cwd, r.State.Cwd) }
func (r *recorder) Tainted() (bool, error) { return askOnce(r, &r.evidence.Tainted, r.State.Tainted) }

func (r *recorder) Trusted(key string) (bool, error) {
	return askByKey(r, &r.evidence.Trusted, key, r.State.Trusted)
}

func (r *recorder) Did(action string) (bool, error) {
	return askByKey(r, &r.evidence.Did, action, r.State.Did)
}

func (r *recorder) Results(action string) (json.RawMessage, error) {
	return askByKey(r, &r.evidence.Results, action, func(action string) (json.RawMessage, error) {
		results, err := r.State.Results(action)
		if len(results) == 0 {
			results = json.RawMessage("[]")
		}
		return results, err
	})
}

func askOnce[T any](r *recorder, answer **T, ask func() (T, error)) (T, error) {
	if *answer != nil {
		return **answer, nil
	}
	v, err := ask()
	if r.answered(err) {
		*answer = &v
	}
	return v, err
}

func askByKey[T any](r *recorder, answers *map[string]T, key string, ask func(string) (T, error)) (T, error) {
	if v, ok := (*answers)[key]; ok {
		return v, nil
	}
	v, err := ask(key)
	if r.answered(err) {
		put(answers, key, v)
	}
	return v, err
}

func (r *recorder) answered(err error) bool {
	switch {
	case !errors.Is(err, ErrNotRecorded):
		r.fail(err)
	case r.gap == nil:
		r.gap = err
	}
	return err == nil
}
