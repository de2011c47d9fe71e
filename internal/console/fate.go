package console

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/prose"
	"github.com/runtime-os/runtimeos/internal/view"
)

// fate says what became of a decision. It reads only where the decision stands, so
// no link can make it claim more.
func fate(d view.Decision) string {
	approved := ""
	if people := voters(d, "approve"); len(people) > 0 {
		approved = "Approved by " + prose.List(people, "and") + ". "
	}
	switch {
	case d.ReplacedBy != "":
		by := ""
		if editors := voters(d, "edit"); len(editors) > 0 {
			by = " by " + prose.List(editors, "and")
		}
		return "It was edited" + by + ", and the edited call took its place. This one will not run."
	case len(d.Executions) > 0:
		return approved + outcomeWords(d.Executions)
	case d.Status == view.Pending && approved != "":
		return approved + "It has not run, and still waits for " + plural(max(needed(d)-len(voters(d, "approve")), 1), "more approval") + "."
	case d.Status == view.Pending:
		return "It has not run, and waits for a vote on the call as it now stands."
	case d.Status == view.Permitted:
		return approved + "It is permitted, and has not run yet."
	case d.Status == view.Rejected:
		return "Rejected by " + cmp.Or(prose.List(voters(d, "reject"), "and"), "an approver") + ". It will not run."
	case d.Status == view.Stopped && len(d.Reasons) > 0:
		return approved + "The Runtime stopped it, so it will not run: " + call.Shorten(d.Reasons[0].Message, 300)
	default:
		return approved + "It is " + string(d.Status) + ", and never ran."
	}
}

// outcomeWords tells of an execution that is in doubt, or else of the latest.
func outcomeWords(executions []view.Execution) string {
	e := executions[len(executions)-1]
	if i := slices.IndexFunc(executions, func(e view.Execution) bool { return e.Outcome == call.Unknown }); i >= 0 {
		e = executions[i]
	}
	switch {
	case e.Peer != nil && e.Peer.Status == view.Pending && e.Outcome == call.Running:
		return "It was sent, and waits for a vote at the other organisation."
	case e.Outcome == call.Running:
		return "It is running, and its outcome is not yet known."
	case e.Outcome == call.Unknown:
		return "It was sent, but its outcome is unknown: it may or may not have happened."
	case e.SettledBy != "" && e.Outcome == call.Failed:
		return e.SettledBy + " settled it as not having happened, so it may be tried again."
	case e.SettledBy != "":
		return e.SettledBy + " says that it happened."
	case refusedAbroad(e):
		return "It was sent, and was " + string(e.Peer.Status) + " at the other organisation. It never ran."
	case e.Outcome == call.Failed:
		return "It ran, and failed."
	default:
		return "It ran, and succeeded."
	}
}

func refusedAbroad(e view.Execution) bool {
	return e.Outcome == call.Failed && e.Peer != nil && e.Peer.Status != "" && e.Peer.Status != view.Used && e.Peer.Status != view.Pending
}

func voters(d view.Decision, vote string) []string {
	var people []string
	for _, g := range d.Gates {
		for _, v := range g.Votes {
			if v.Vote == vote {
				people = append(people, v.Voter)
			}
		}
	}
	return people
}

func needed(d view.Decision) (approvals int) {
	for _, g := range d.Gates {
		approvals += g.Quorum
	}
	return approvals
}

func tally(d view.Decision) string {
	return fmt.Sprintf("%d of %s", len(voters(d, "approve")), plural(needed(d), "approval"))
}
