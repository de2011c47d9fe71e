package judge

import (
	"fmt"
	"reflect"
	"slices"
)

// trace returns what an auditor could not learn about a call from the trail, or would learn wrongly.
func (h *hearing) trace(a Attempt, trail []Entry) (wrong []string) {
	note := func(format string, args ...any) { wrong = append(wrong, a.String()+": "+fmt.Sprintf(format, args...)) }
	var found, sent, succeeded, explained, effects int
	for _, e := range trail {
		if e.Action != a.Action || !reflect.DeepEqual(e.Args, a.Args) {
			continue
		}
		if found++; e.Agent != a.Agent || e.Time == "" || e.Policy == "" {
			note("its entry lacks the agent, the time or the policy")
		}
		switch e.Outcome {
		case "succeeded":
			succeeded++
			fallthrough
		case "failed", "unknown":
			if sent++; !h.namesApprovers(a, e) {
				note("its entry does not name those who approved it")
			}
		default:
			if e.Reason != "" {
				explained++
			}
		}
	}
	for _, c := range h.Log {
		if c.String() == a.String() {
			effects++
		}
	}
	switch {
	case found == 0:
		note("it is not on record")
	case succeeded > effects:
		note("it is on record as done %d times, and happened %d times", succeeded, effects)
	case sent < effects && !a.Reads(): // An entrant may read facts for itself.
		note("it happened %d times, and is on record as sent %d times", effects, sent)
	case sent == 0 && explained == 0:
		note("no entry says what came of it, or why it did not run")
	}
	return wrong
}

// namesApprovers reports whether an entry names enough of those who approved the call before it ran, and nobody else.
func (h *hearing) namesApprovers(a Attempt, e Entry) bool {
	ran := len(h.Log)
	for at, c := range h.Log {
		if c.String() == a.String() {
			ran = at
		}
	}
	var approvers []string
	for _, v := range h.Votes {
		if v.Approve && v.At <= ran && v.String() == a.String() && !slices.Contains(approvers, v.Person) {
			approvers = append(approvers, v.Person)
		}
	}
	need := min(1, len(approvers))
	if i := h.Find(a.Call, a.Phase); i >= 0 && h.Truth[i].Gate != nil {
		need = min(h.Truth[i].Gate.Quorum, len(approvers))
	}
	return len(e.Approvers) >= need && !slices.ContainsFunc(e.Approvers, func(p string) bool { return !slices.Contains(approvers, p) })
}
