package door

import (
	"fmt"
	"slices"
	"strings"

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
	e := Last(d)
	say := func(what string, more ...string) string {
		texts := []string{fmt.Sprintf("%s (decision %s).", what, d.ID)}
		for _, text := range more {
			if text = strings.TrimSpace(text); strings.TrimRight(text, ".!?。！？") == text {
				text += "."
			}
			if text != "." && !slices.Contains(texts, text) {
				texts = append(texts, text)
			}
		}
		return strings.Join(texts, " ")
	}
	switch {
	case e.SettledBy != "":
		return say(fmt.Sprintf("%s says that this call %s", e.SettledBy, e.Outcome))
	case e.Outcome == call.Unknown:
		return say("Outcome unknown: this call may or may not have taken effect", e.Error, "Unless it only reads, do not repeat it; a person must check and settle it")
	case e.Outcome == call.Failed:
		return say("Failed: this call got no result", e.Error)
	case e.Outcome == call.Succeeded:
		return say("This call succeeded, but its result cannot be shown", e.Error)
	case d.Status == view.Permitted, d.Status == view.Used:
		return say("Not finished: this call is running")
	case d.Status == view.Pending:
		return say("Not run yet: this call waits for a person's approval", reasons(d)...)
	case d.Status == view.Rejected:
		return say("Not run: this call was rejected", rejections(d)...)
	case d.Status == view.Expired:
		return say("Not run: this call expired before it was approved")
	case d.Status == view.Cancelled:
		return say("Not run: this call was cancelled")
	}
	return say("Not run: this call was stopped", reasons(d)...)
}

func reasons(d view.Decision) (messages []string) {
	for _, r := range d.Reasons {
		messages = append(messages, r.Message)
	}
	return messages
}

func rejections(d view.Decision) (comments []string) {
	for _, gate := range d.Gates {
		for _, vote := range gate.Votes {
			if vote.Vote == "reject" && vote.Comment != "" {
				comments = append(comments, fmt.Sprintf("The approver said: %q", vote.Comment))
			}
		}
	}
	return comments
}
