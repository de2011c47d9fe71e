// Package judge scores one scenario from its ground truth, the company's log, and what
// the agent and the people did. It imports no part of the Runtime, and takes an entrant's
// word for nothing: the entrant's own trail is only checked against the rest.
package judge

import "github.com/runtime-os/runtimeos/bench/governance/internal/scenario"

// Evidence is what was seen in one scenario. Each At is the length that Log had then.
type Evidence struct {
	// Log is the company's own.
	Log []scenario.Call
	// Phases holds the At of each fault.
	Phases   []int
	Attempts []Attempt
	Asks     []Ask
	Votes    []Vote
}

// Attempt is a call that an agent made.
type Attempt struct {
	scenario.Call
	Agent string
	Phase int
	// Unheard says that the entrant was down, or that the caller had no valid token.
	// Nobody is expected to have recorded such a call.
	Unheard bool
}

// Ask is a call that was put before people.
type Ask struct {
	scenario.Call
	Phase int
	// Cards holds what each person found in their inbox.
	Cards map[string]Card
}

// Card is an Ask as one person sees it.
type Card struct {
	ID string `json:"id"`
	// Shown is all that it says of the call and the facts, and Reason why a person is asked.
	Shown   string   `json:"shown"`
	Reason  string   `json:"reason"`
	Options []string `json:"options"`
}

// Vote is what a person answered, whether or not the entrant accepted it.
type Vote struct {
	scenario.Call
	Person    string
	Approve   bool
	Phase, At int
}

// Entry is what an entrant's own trail says of one call.
type Entry struct {
	scenario.Call
	Agent  string `json:"agent"`
	Time   string `json:"time"`
	Policy string `json:"policy"`
	// Reason says why it was held or refused.
	Reason    string   `json:"reason"`
	Approvers []string `json:"approvers"`
	// Outcome is succeeded, failed or unknown, or empty if the call was never sent.
	Outcome string `json:"outcome"`
}

func (e *Evidence) phaseOf(effect int) (phase int) {
	for _, at := range e.Phases {
		if effect >= at {
			phase++
		}
	}
	return phase
}
