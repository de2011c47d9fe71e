package console

import (
	"slices"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/view"
)

// Label is a state in words, for the "badge" template.
type Label struct {
	Text string
	Tone string // good, warn, bad, info, or "" for none
}

// Status says where a decision stands. Only an outcome makes it "Done": a permit
// says that a call may run, not that it did.
func Status(d view.Decision) Label {
	has := func(outcome call.Outcome) bool {
		return slices.ContainsFunc(d.Executions, func(e view.Execution) bool { return e.Outcome == outcome })
	}
	switch {
	case has(call.Unknown):
		return Label{"Outcome unknown", "warn"}
	case has(call.Running) && slices.ContainsFunc(d.Executions, func(e view.Execution) bool { return e.Peer != nil && e.Peer.Status == view.Pending }):
		return Label{"Waiting at the peer", "warn"}
	case len(d.Executions) == 1 && refusedAbroad(d.Executions[0]):
		label := statusLabels[d.Executions[0].Peer.Status]
		return Label{label.Text + " at the peer", label.Tone}
	case has(call.Running):
		return Label{"Running", "info"}
	case has(call.Failed) && has(call.Succeeded):
		return Label{"Partly failed", "bad"}
	case has(call.Failed):
		return Label{"Failed", "bad"}
	case has(call.Succeeded) && d.Status == view.Permitted:
		return Label{"Ran, may run again", "info"}
	case has(call.Succeeded):
		return Label{"Done", "good"}
	case d.ReplacedBy != "":
		return Label{"Replaced by an edit", ""}
	}
	return statusLabels[d.Status]
}

var statusLabels = map[view.Status]Label{
	view.Pending:   {"Waiting", "warn"},
	view.Permitted: {"Permitted, not run", "info"},
	view.Used:      {"Permit used", "info"},
	view.Stopped:   {"Stopped", "bad"},
	view.Rejected:  {"Rejected", "bad"},
	view.Expired:   {"Expired", ""},
	view.Cancelled: {"Cancelled", ""},
}
