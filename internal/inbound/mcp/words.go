package mcp

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/view"
)

// Each text tells a model what happened, under which decision, and what to do next.

const mayHaveRun = "The Runtime failed while it handled this call, which may or may not have run. Tell the user, and check before you repeat it."

// notRun explains a decision that has no execution.
func notRun(d view.Decision) string {
	switch d.Status {
	case view.Pending:
		return sentences(fmt.Sprintf("Not run yet: this call waits for a person's approval (decision %s).", d.ID), reasons(d),
			"It runs once when approved; repeat this exact call later to get the result.")
	case view.Rejected:
		return sentences(fmt.Sprintf("Not run: this call was rejected (decision %s).", d.ID), rejection(d), "Do not repeat it; tell the user.")
	case view.Expired:
		return fmt.Sprintf("Not run: this call expired before it was approved and run (decision %s). If it is still wanted, repeat it to ask again.", d.ID)
	case view.Cancelled:
		if d.ReplacedBy != "" {
			return fmt.Sprintf("Not run as you sent it: an approver changed the arguments, and decision %s replaces this call (decision %s). Do not repeat it; tell the user.", d.ReplacedBy, d.ID)
		}
		return fmt.Sprintf("Not run: this call was cancelled (decision %s). Repeat it only if the user still wants it.", d.ID)
	case view.Permitted, view.Used:
		return fmt.Sprintf("Not finished: this call is permitted and is about to run (decision %s). Repeat this exact call later to get the result.", d.ID)
	}
	return sentences(fmt.Sprintf("Not run: this call was stopped (decision %s).", d.ID), reasons(d), afterStop(d))
}

// afterStop gives the advice of the reason that is hardest to get past.
func afterStop(d view.Decision) string {
	has := func(codes ...string) bool {
		return slices.ContainsFunc(d.Reasons, func(r view.Reason) bool { return slices.Contains(codes, r.Code) })
	}
	var retryAt time.Time
	for _, r := range d.Reasons {
		if r.RetryAt.After(retryAt) {
			retryAt = r.RetryAt
		}
	}
	switch {
	case has("halted"):
		return "Stop here and tell the user; only a person can resume."
	case has("prohibited", "boundary", "expired", "purpose"):
	case has("unknown_action"):
		return "Use only the tools that are listed."
	case has("args"):
		return "Correct the arguments and call again."
	case has("duplicate"):
		return "Do not repeat it or send it in another form; tell the user."
	case !retryAt.IsZero():
		return fmt.Sprintf("Do not try again before %s; tell the user.", stamped(retryAt))
	}
	return "Do not repeat it or work around it; tell the user."
}

func reasons(d view.Decision) string {
	var messages []string
	for _, r := range d.Reasons {
		if !slices.Contains(messages, r.Message) {
			messages = append(messages, r.Message)
		}
	}
	return sentences(messages...)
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

// noAnswer explains an execution that has no MCP result to relay.
func noAnswer(d view.Decision, e view.Execution) string {
	var settled, result string
	if e.SettledBy != "" {
		settled = e.SettledBy + " confirmed that."
	}
	if e.Format == call.FormatJSON && len(e.Result) > 0 {
		result = "Its result: " + string(e.Result)
	}
	if d.Erased && e.Outcome == call.Succeeded {
		result = "Its result has since been erased. It was not run again."
	}
	switch e.Outcome {
	case call.Running:
		if e.Peer != nil {
			return sentences(fmt.Sprintf("Not finished: another organisation has this call (decision %s).", d.ID), e.Error, "Repeat this exact call later to get the result.")
		}
		return fmt.Sprintf("Not finished: this call has been running since %s (decision %s). Repeat this exact call later to get the result.", stamped(e.Started), d.ID)
	case call.Succeeded:
		return strings.TrimSpace(sentences(fmt.Sprintf("This call ran at %s and succeeded (decision %s).", stamped(e.Started), d.ID), settled, edits(d)) + " " + result)
	case call.Failed:
		if e.Peer != nil && (e.Peer.Status == view.Stopped || e.Peer.Status == view.Rejected) {
			return sentences(fmt.Sprintf("Not run: another organisation refused this call (decision %s).", d.ID), e.Error, "Do not repeat it or work around it; tell the user.")
		}
		return sentences(fmt.Sprintf("Failed: this call got no result (decision %s).", d.ID), e.Error, settled, result, "Tell the user, or try again later.")
	}
	return sentences(fmt.Sprintf("Outcome unknown: this call may or may not have taken effect (decision %s).", d.ID), e.Error,
		"Unless it only reads, do not repeat it in any form; tell the user that a person must check and settle it.")
}

func refusedUpstream(d view.Decision, message string) string {
	return sentences(fmt.Sprintf("Failed: the server refused this call (decision %s).", d.ID), message, "Tell the user.")
}

// whenItRan is the note on a result that may be older than the call that collects it.
func whenItRan(d view.Decision, e view.Execution) string {
	switch {
	case d.Decision == "ask" || d.Replaces != "":
		return sentences(fmt.Sprintf("Runtime OS: this call was approved and ran once, at %s (decision %s).", stamped(e.Started), d.ID), edits(d))
	case d.Repeat:
		return fmt.Sprintf("Runtime OS: this is the result of an equal call that ran at %s (decision %s). It was not run again.", stamped(e.Started), d.ID)
	}
	return ""
}

func edits(d view.Decision) string {
	if d.Replaces == "" || d.Erased {
		return ""
	}
	return "An approver changed its arguments to " + call.Shorten(string(d.Signal.Args), 2000)
}

func stamped(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// sentences joins texts, and ends each with a full stop unless it has an ending.
func sentences(texts ...string) string {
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
