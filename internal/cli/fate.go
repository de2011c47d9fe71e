package cli

import (
	"maps"
	"slices"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/view"
)

// fate is what became of a call after a vote, in words.
type fate struct {
	text    string
	details []string
	waiting bool
	failed  bool // the vote did not lead where the voter meant
}

func fateOf(before, after view.Decision, voter, vote string) fate {
	f := fateOfStatus(after)
	switch {
	case after.Status == view.Pending && !approvedBy(after, voter):
		f.text = "The call changed when it was checked again, so voting starts over. It needs " + screen.Awaited(after) + "."
		f.details, f.failed = append([]string{after.Title}, reasons(after)...), true
	case after.Status == view.Rejected:
		f.failed = vote != "reject"
	}
	if after.ID != before.ID {
		f.details = append(f.details, "Your edit is the decision "+after.ID+", which replaces "+before.ID+".")
	}
	return f
}

func fateOfStatus(d view.Decision) fate {
	switch {
	case len(d.Executions) > 0:
		return fateOfExecution(d.Executions[len(d.Executions)-1])
	case d.Status == view.Pending:
		return fate{text: "Your approval is recorded. The call still waits for " + screen.Awaited(d) + ".", waiting: true}
	case d.Status == view.Permitted && d.Signal.Execute:
		return fate{text: "Approved and permitted. It runs when " + d.Signal.Agent + " repeats the call."}
	case d.Status == view.Permitted:
		return fate{text: "Approved and permitted. It runs when " + d.Signal.Agent + " redeems the permit."}
	case d.Status == view.Rejected:
		return fate{text: "Rejected. The call will not run."}
	case d.Status == view.Stopped:
		return fate{text: "The call was checked again and stopped. Nothing ran.", details: reasons(d), failed: true}
	}
	return fate{text: "The call is " + string(d.Status) + ". Nothing ran.", failed: true}
}

func fateOfExecution(e view.Execution) fate {
	var f fate
	switch e.Outcome {
	case call.Succeeded:
		f = fate{text: "Approved. The call ran and succeeded."}
	case call.Running:
		f = fate{text: "Approved. The call is still running.", waiting: true}
	case call.Failed:
		f = fate{text: "Approved, but the call failed.", failed: true}
	default:
		f = fate{text: "Approved and sent, but the outcome is unknown. It waits in the inbox to be settled.", failed: true}
	}
	if e.Error != "" {
		f.details = append(f.details, e.Error)
	}
	if value, err := (call.Result{Format: e.Format, Raw: e.Result}).Value(); err == nil && value != nil {
		f.details = append(f.details, "Result: "+call.Shorten(screen.InlineValue(value), 400))
	}
	return f
}

func (f fate) show(out *screen.Screen) {
	switch {
	case f.failed:
		out.Hang("✗ ", screen.Red, screen.Plain, f.text)
	case f.waiting:
		out.Hang("… ", screen.Yellow, screen.Plain, f.text)
	default:
		out.Hang("✓ ", screen.Green, screen.Plain, f.text)
	}
	for _, detail := range f.details {
		out.Text(2, screen.Plain, detail)
	}
}

func reasons(d view.Decision) (messages []string) {
	for _, reason := range d.Reasons {
		messages = append(messages, reason.Message)
	}
	return messages
}

func approvedBy(d view.Decision, person string) bool {
	return slices.ContainsFunc(d.Gates, func(gate view.Gate) bool {
		return slices.ContainsFunc(gate.Votes, func(v view.Vote) bool { return v.Voter == person && v.Vote == "approve" })
	})
}

// someVoter names a person in the policy at path whom d's gates name and who has yet to vote.
func someVoter(path string, d view.Decision, otherwise string) string {
	p, err := policy.Load(path)
	if err != nil {
		return otherwise
	}
	people := slices.Sorted(maps.Keys(p.People))
	for _, gate := range d.Gates {
		for _, approver := range gate.Approvers {
			for _, person := range people {
				if (approver == person || slices.Contains(p.Roles(person), approver)) && !approvedBy(d, person) {
					return person
				}
			}
		}
	}
	return otherwise
}
