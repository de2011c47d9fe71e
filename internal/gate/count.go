package gate

import (
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/internal/policy"
)

// Tally is where the votes on a call stand.
type Tally struct {
	// Passed means that every gate has its quorum. It is false with no gates.
	Passed bool
	// ByGate holds the approvers who count at each of the call's gates, in the
	// order that they voted. Nobody is in two, and none has more than its quorum.
	ByGate [][]string
}

// Count seats each approver at one gate, so that as many votes count as can.
// Approvers are judged by p, whatever the policy was when they voted.
func Count(p *policy.Policy, c Call, approvers []string) Tally {
	s := seat(p, c, approvers)
	t := Tally{Passed: len(c.Gates) > 0 && !slices.Contains(s.full, false), ByGate: make([][]string, len(c.Gates))}
	for v, g := range s.at {
		if g != unseated {
			t.ByGate[g] = append(t.ByGate[g], s.voters[v])
		}
	}
	return t
}

const unseated = -1

// seating is a maximum matching of voters to the places at gates.
type seating struct {
	voters   []string
	eligible [][]int // by gate, the voters who may approve there
	at       []int   // by voter, the gate
	full     []bool  // by gate, whether it has its quorum
}

// seat first fills the gates that can be filled, the soonest to expire first, and
// then seats whoever is left. So which gates are full never depends on the order
// of the votes, and a vote goes where it keeps the Ask alive longest.
func seat(p *policy.Policy, c Call, approvers []string) *seating {
	s := &seating{eligible: make([][]int, len(c.Gates)), full: make([]bool, len(c.Gates))}
	for _, person := range approvers {
		// A person and their deputy share one seat.
		if !slices.ContainsFunc(s.voters, func(other string) bool { return strings.EqualFold(c.Seat(other), c.Seat(person)) }) {
			s.voters = append(s.voters, person)
			s.at = append(s.at, unseated)
		}
	}
	quorum := make([]int, len(c.Gates))
	order := make([]int, len(c.Gates))
	for i, o := range c.Gates {
		order[i], quorum[i] = i, 1
		g := p.Gates[o.Name]
		if g == nil {
			continue
		}
		quorum[i] = max(g.Quorum, 1)
		for v, person := range s.voters {
			if names(p, g, c, person) && refusal(p, g, c, person, true) == nil {
				s.eligible[i] = append(s.eligible[i], v)
			}
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return c.Gates[a].Expires.Compare(c.Gates[b].Expires) })

	for _, g := range order {
		before := slices.Clone(s.at)
		if s.full[g] = s.fill(g, quorum[g]); !s.full[g] {
			s.at = before
		}
	}
	for _, g := range order {
		if !s.full[g] {
			s.fill(g, quorum[g])
		}
	}
	return s
}

// fill seats up to n voters at a gate, and reports whether it found all n.
func (s *seating) fill(gate, n int) bool {
	for range n {
		if !s.add(gate, make([]bool, len(s.voters))) {
			return false
		}
	}
	return true
}

// add seats one more voter at a gate. It takes one from another gate only if
// someone else can take that place.
func (s *seating) add(gate int, tried []bool) bool {
	for _, v := range s.eligible[gate] {
		if tried[v] || s.at[v] == gate {
			continue
		}
		tried[v] = true
		if s.at[v] == unseated || s.add(s.at[v], tried) {
			s.at[v] = gate
			return true
		}
	}
	return false
}
