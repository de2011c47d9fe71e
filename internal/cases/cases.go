// Package cases reads, writes and runs policy tests. A case is a rehearsal, so it
// counts limits, holds once keys and gives trust as a served Runtime does.
package cases

import (
	"encoding/json"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/document"
)

// Case is one run that starts empty.
type Case struct {
	Name      string
	Agent     string // "" is the policy's only agent
	Principal string
	Purpose   string
	Task      string
	Steps     []Step
}

// Step is one call or one event, and what the policy must say of it.
type Step struct {
	At      time.Time // zero keeps the time of the step before
	Agent   string    // "" is the case's
	Purpose string    // "" is the case's
	Action  string
	Args    call.Args
	Paths   []string
	Facts   map[string]json.RawMessage
	Result  json.RawMessage // what the call returns, if it is executed; nil for nothing
	Price   *decision.Price // of a call to a model, as its upstream would give it
	// Event is what led to the call. With no Action it is received, and fires triggers.
	Event   *decision.Event
	Offline time.Duration // what rules read as site.offline

	Fires   []string         // the exact set of triggers; nil is not checked
	Expect  decision.Verdict // zero, for an event, is not checked
	Because []string         // each is the code or the id of some reason
	Gates   []string         // the exact set; nil is not checked
	Approve bool             // an Ask is approved, and executed

	Pos document.Position // where Read found the step
}

// Start is the time of a case until a step gives another.
var Start = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

// begins returns the time of the case's first step.
func (c Case) begins() time.Time {
	if len(c.Steps) > 0 && !c.Steps[0].At.IsZero() {
		return c.Steps[0].At
	}
	return Start
}
