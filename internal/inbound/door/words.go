package door

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/view"
)

// Last returns a decision's latest execution, or one with no id.
func Last(d view.Decision) view.Execution {
	if len(d.Executions) == 0 {
		return view.Execution{}
	}
	return d.Executions[len(d.Executions)-1]
}

// Words says what became of a call that has no answer from its upstream.
func Words(d view.Decision) string {
	switch e := Last(d); {
	case e.SettledBy != "":
		return Say(d, fmt.Sprintf("%s says that this call %s", e.SettledBy, e.Outcome))
	case e.Outcome == call.Unknown:
		return Say(d, "Outcome unknown: this call may or may not have taken effect", e.Error, "Unless it only reads, do not repeat it; a person must check and settle it")
	case e.Outcome == call.Failed:
		return Say(d, "Failed: this call got no result", e.Error)
	case e.Outcome == call.Succeeded:
		return Say(d, "This call succeeded, but its result cannot be shown", e.Error)
	case e.Outcome == call.Running:
		return Say(d, "Not finished: this call is running")
	}
	return NotRun(d)
}

// NotRun says why a decision has no execution. What to do next differs between the
// ways in, so each adds that itself.
func NotRun(d view.Decision) string {
	switch d.Status {
	case view.Pending:
		return Say(d, "Not run yet: this call waits for a person's approval", Reasons(d))
	case view.Rejected:
		return Say(d, "Not run: this call was rejected", rejection(d))
	case view.Expired:
		return Say(d, "Not run: this call expired before it was approved and run")
	case view.Cancelled:
		if d.ReplacedBy != "" {
			return Say(d, fmt.Sprintf("Not run as you sent it: an approver changed the arguments, and decision %s replaces this call", d.ReplacedBy))
		}
		return Say(d, "Not run: this call was cancelled")
	case view.Permitted, view.Used:
		return Say(d, "Not finished: this call is permitted and is about to run")
	}
	return Say(d, "Not run: this call was stopped", Reasons(d))
}

func rejection(d view.Decision) string {
	for _, gate := range d.Gates {
		for _, vote := range gate.Votes {
			if vote.Vote == "reject" && vote.Comment != "" {
				return fmt.Sprintf("%s said: %q.", cmp.Or(vote.Voter, "The approver"), vote.Comment)
			}
		}
	}
	return ""
}

// Reasons returns a decision's reasons as sentences, each once.
func Reasons(d view.Decision) string {
	var messages []string
	for _, r := range d.Reasons {
		if !slices.Contains(messages, r.Message) {
			messages = append(messages, r.Message)
		}
	}
	return Sentences(messages...)
}

// RetryAt returns when the last of a decision's limits has room again, or zero.
func RetryAt(d view.Decision) (at time.Time) {
	for _, r := range d.Reasons {
		if r.RetryAt.After(at) {
			at = r.RetryAt
		}
	}
	return at
}

// Say names the decision after what happened, and then adds more sentences.
func Say(d view.Decision, what string, more ...string) string {
	return Sentences(append([]string{fmt.Sprintf("%s (decision %s).", what, d.ID)}, more...)...)
}

// Sentences joins texts, and ends each with a full stop unless it has an ending.
func Sentences(texts ...string) string {
	var out []string
	for _, text := range texts {
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		if strings.TrimRight(text, ".!?。！？") == text {
			text += "."
		}
		out = append(out, text)
	}
	return strings.Join(out, " ")
}
