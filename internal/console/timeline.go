package console

import (
	"fmt"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/view"
)

// stage is one of the lifecycle's six steps, as far as a decision took it.
type stage struct {
	Name    string
	Label   Label
	Reached bool
	Note    string
	Until   time.Time // of the permit
	Steps   []view.Step
}

// timeline files a decision's records under the lifecycle's steps.
func timeline(c view.Card, steps []view.Step) []stage {
	ahead := Label{Text: "Not reached"}
	if c.Status == view.Pending || c.Status == view.Permitted || Status(c.Decision).Text == "Running" {
		ahead.Text = "Not yet"
	}
	signal := stage{Name: "Signal", Label: Label{Text: "Proposed"}, Reached: true, Note: fmt.Sprintf("%s proposed %s.", c.Signal.Agent, c.Signal.Action)}
	verdict := stage{Name: "Decision", Label: verdictLabels[c.Decision.Decision], Reached: true}
	gates, permit := stage{Name: "Gates", Label: ahead}, stage{Name: "Permit", Label: ahead}
	execution, outcome := stage{Name: "Execution", Label: ahead}, stage{Name: "Outcome", Label: ahead}

	for _, step := range steps {
		at := &permit
		switch kind := ledger.Kind(step.Kind); {
		case kind == ledger.KindDecision:
			at = &verdict
		case kind == ledger.KindExecution:
			at = &execution
		case kind == ledger.KindOutcome || kind == ledger.KindCollection:
			at = &outcome
		case len(c.Gates) == 0 && c.Grant == nil:
			at = &verdict
		case c.Grant == nil || step.LedgerIndex < c.Grant.LedgerIndex:
			at = &gates
		}
		at.Steps = append(at.Steps, step)
	}

	asked := c.Decision.Decision == "ask"
	switch {
	case asked && c.Grant != nil:
		gates.Reached, gates.Label = true, Label{"Passed", "good"}
	case asked:
		gates.Reached, gates.Label = true, Status(c.Decision)
	case c.Grant != nil:
		gates.Label.Text = "Not needed"
	}
	if c.Grant != nil {
		permit.Reached, permit.Label = true, Label{"Issued", "good"}
		if c.Grant.MaxExecution > 0 {
			permit.Note, permit.Until = "For "+plural(c.Grant.MaxExecution, "execution"), c.Grant.Expires
		}
		if len(c.Executions) == 0 && c.Status != view.Permitted {
			permit.Label = Status(c.Decision)
		}
	}
	if n := len(c.Executions); n > 0 {
		execution.Reached, execution.Label = true, Label{"Started", "good"}
		if n > 1 || c.Executions[0].Outcome != call.Running || c.Executions[0].Peer != nil {
			outcome.Reached, outcome.Label = true, Status(c.Decision)
		}
	}
	return []stage{signal, verdict, gates, permit, execution, outcome}
}

var verdictLabels = map[string]Label{"act": {"Act", "good"}, "ask": {"Ask", "warn"}, "stop": {"Stop", "bad"}}
