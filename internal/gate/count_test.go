package gate_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/runtime-os/runtimeos/internal/gate"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// TestMain seeds the property tests. Flags on the command line still win.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "2000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func TestCount(t *testing.T) {
	tests := []struct {
		name, gates, votes, byGate string
		passed                     bool
	}{
		{"one of one", "manager", "mia", "[[mia]]", true},
		{"one of two", "executive", "eve", "[[eve]]", false},
		{"two of two", "executive", "eve eli", "[[eve eli]]", true},
		{"the same person twice", "executive", "eve eve", "[[eve]]", false},
		{"one vote counts at one gate", "executive manager", "eve eli", "[[eve] [eli]]", false},
		{"an early vote moves to where it is needed", "manager executive", "eve eli mia", "[[mia] [eve eli]]", true},
		{"votes that the policy does not accept", "sso fraud", "mia nobody", "[[] []]", false},
		{"a gate that is gone", "manager gone", "mia eve", "[[mia] []]", false},
		{"no gates", "", "mia", "[]", false},
	}
	p := office()
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			got := gate.Count(p, ask(p, tt.gates), strings.Fields(tt.votes))
			if got.Passed != tt.passed || fmt.Sprint(got.ByGate) != tt.byGate {
				t.Errorf("Count = %v, want {%v %s}", got, tt.passed, tt.byGate)
			}
		})
	}
}

func TestCountJudgesEarlierVotersByThePolicyGiven(t *testing.T) {
	p := office()
	c := ask(p, "executive")
	p.People["eve"].Roles = nil
	if got := gate.Count(p, c, []string{"eve", "eli"}); got.Passed {
		t.Errorf("Count = %v after eve lost her role", got)
	}
}

func TestCountMatchesBruteForce(t *testing.T) {
	everyone := strings.Fields("a b c d e f")
	some := rapid.SliceOfNDistinct(rapid.SampledFrom(everyone), 0, len(everyone), rapid.ID)
	rapid.Check(t, func(t *rapid.T) {
		p := &policy.Policy{Gates: map[string]*policy.Gate{}, People: map[string]*policy.Person{}}
		for _, id := range everyone {
			p.People[id] = &policy.Person{ID: id}
		}
		var c gate.Call
		var gates []*policy.Gate
		places := 0
		for i := range rapid.IntRange(1, 4).Draw(t, "gates") {
			g := &policy.Gate{Name: fmt.Sprint(i), Approvers: some.Draw(t, "approvers"), Quorum: rapid.IntRange(1, 3).Draw(t, "quorum")}
			p.Gates[g.Name], gates, places = g, append(gates, g), places+g.Quorum
			c.Gates = append(c.Gates, gate.Open{Name: g.Name, Expires: at(rapid.IntRange(1, 3).Draw(t, "expires"))})
		}
		votes := some.Draw(t, "votes")

		got := gate.Count(p, c, votes)
		var seated []string
		for i, voters := range got.ByGate {
			for _, v := range voters {
				if slices.Contains(seated, v) || !slices.Contains(votes, v) || !slices.Contains(gates[i].Approvers, v) || len(voters) > gates[i].Quorum {
					t.Fatalf("%s is wrongly seated in %v", v, got.ByGate)
				}
				seated = append(seated, v)
			}
		}
		if most := mostSeated(gates, make([]int, len(gates)), votes); len(seated) != most || got.Passed != (most == places) {
			t.Fatalf("Count = %v; at best %d of %d places are filled", got, most, places)
		}

		shuffled := rapid.Permutation(votes).Draw(t, "shuffled")
		for i, voters := range gate.Count(p, c, shuffled).ByGate {
			if len(voters) != len(got.ByGate[i]) {
				t.Fatalf("gate %d has %v or %v, by the order of the votes", i, got.ByGate[i], voters)
			}
		}
	})
}

// mostSeated tries every way to seat the voters.
func mostSeated(gates []*policy.Gate, taken []int, voters []string) int {
	if len(voters) == 0 {
		return 0
	}
	most := mostSeated(gates, taken, voters[1:])
	for i, g := range gates {
		if taken[i] < g.Quorum && slices.Contains(g.Approvers, voters[0]) {
			taken[i]++
			most = max(most, 1+mostSeated(gates, taken, voters[1:]))
			taken[i]--
		}
	}
	return most
}
