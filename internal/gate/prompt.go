package gate

import "github.com/runtime-os/runtimeos/internal/policy"

// Prompt is the auth of a gate that can be answered in a coding agent's own prompt,
// and of a vote that a hook attests.
const Prompt = "prompt"

// Promptable reports whether the principal's answer in a prompt would, alone, pass every gate.
func Promptable(p *policy.Policy, c Call) bool {
	if c.Principal == "" || len(c.Gates) == 0 {
		return false
	}
	c = c.With(c.Principal, Voter{Auth: Prompt})
	return MayVote(p, c, c.Principal, true) == nil && Count(p, c, []string{c.Principal}).Passed
}
