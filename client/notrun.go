package client

import (
	"errors"
	"fmt"
	"strings"
)

// A [NotRunError] matches one of these, with [errors.Is].
var (
	ErrStopped  = errors.New("the policy stopped the call")
	ErrWaiting  = errors.New("the call waits for approval")
	ErrRejected = errors.New("the call was rejected, was cancelled or has expired")
	ErrUsed     = errors.New("the call has already been run")
)

// NotRunError is a decision that does not let the call run now. Its text is fit to
// give to a model as the tool's result.
type NotRunError struct {
	Decision Decision
	cause    error // what ended the wait
}

// Unwrap returns the kind of refusal, and what ended the wait if it still waits.
func (e *NotRunError) Unwrap() []error {
	if e.cause != nil {
		return []error{e.kind(), e.cause}
	}
	return []error{e.kind()}
}

func (e *NotRunError) kind() error {
	switch e.Decision.Status {
	case Pending:
		return ErrWaiting
	case Rejected, Expired, Cancelled:
		return ErrRejected
	case Used, Permitted:
		return ErrUsed
	default:
		return ErrStopped
	}
}

func (e *NotRunError) Error() string {
	d := e.Decision
	var why []string
	for _, r := range d.Reasons {
		why = append(why, r.Message)
	}
	switch d.Status {
	case Pending:
		return fmt.Sprintf("Not run yet: it waits for approval (decision %s). %s", d.ID, strings.Join(why, " "))
	case Used, Permitted:
		outcome := Unknown
		if n := len(d.Executions); n > 0 {
			outcome = d.Executions[n-1].Outcome
		}
		return fmt.Sprintf("Not run again: it has been run, and its outcome is %s (decision %s). Do not repeat it.", outcome, d.ID)
	case Rejected:
		for _, gate := range d.Gates {
			for _, v := range gate.Votes {
				if v.Vote == "reject" && v.Comment != "" {
					why = []string{v.Voter + " said: " + v.Comment}
				}
			}
		}
	default:
	}
	return strings.TrimSpace(fmt.Sprintf("Not run: %s (decision %s). %s", d.Status, d.ID, strings.Join(why, " ")))
}
