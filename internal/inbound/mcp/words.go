package mcp

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/inbound/door"
	"github.com/runtime-os/runtimeos/internal/view"
)

// Each text here tells a model what happened, under which decision, and what to do next.

const mayHaveRun = "The Runtime failed while it handled this call, which may or may not have run. Tell the user, and check before you repeat it."

// notRun explains a decision that has no execution.
func notRun(d view.Decision) string { return door.Sentences(door.NotRun(d), nextStep(d)) }

func nextStep(d view.Decision) string {
	switch {
	case d.Status == view.Pending:
		return "It runs once when approved; repeat this call later, unchanged, to get the result."
	case d.Status == view.Rejected, d.ReplacedBy != "":
		return "Do not repeat it; tell the user."
	case d.Status == view.Expired:
		return "If it is still wanted, repeat it to ask again."
	case d.Status == view.Cancelled:
		return "Repeat it only if the user still wants it."
	case d.Status == view.Permitted, d.Status == view.Used:
		return "Repeat this exact call later to get the result."
	}
	return afterStop(d)
}

// afterStop gives the advice of the reason that is hardest to get past.
func afterStop(d view.Decision) string {
	has := func(codes ...string) bool {
		return slices.ContainsFunc(d.Reasons, func(r view.Reason) bool { return slices.Contains(codes, r.Code) })
	}
	switch retryAt := door.RetryAt(d); {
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
			return door.Say(d, "Not finished: another organisation has this call", e.Error, "Repeat this exact call later to get the result.")
		}
		return fmt.Sprintf("Not finished: this call has been running since %s (decision %s). Repeat this exact call later to get the result.", stamped(e.Started), d.ID)
	case call.Succeeded:
		return strings.TrimSpace(door.Sentences(fmt.Sprintf("This call ran at %s and succeeded (decision %s).", stamped(e.Started), d.ID), settled, edits(d)) + " " + result)
	case call.Failed:
		if e.Peer != nil && (e.Peer.Status == view.Stopped || e.Peer.Status == view.Rejected) {
			return door.Say(d, "Not run: another organisation refused this call", e.Error, "Do not repeat it or work around it; tell the user.")
		}
		return door.Say(d, "Failed: this call got no result", e.Error, settled, result, "Tell the user, or try again later.")
	}
	return door.Say(d, "Outcome unknown: this call may or may not have taken effect", e.Error,
		"Unless it only reads, do not repeat it in any form; tell the user that a person must check and settle it.")
}

func refusedUpstream(d view.Decision, message string) string {
	return door.Say(d, "Failed: the server refused this call", message, "Tell the user.")
}

// whenItRan is the note on a result that may be older than the call that collects it.
func whenItRan(d view.Decision, e view.Execution) string {
	switch {
	case d.Decision == "ask" || d.Replaces != "":
		return door.Sentences(fmt.Sprintf("Runtime OS: this call was approved and ran once, at %s (decision %s).", stamped(e.Started), d.ID), edits(d))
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
