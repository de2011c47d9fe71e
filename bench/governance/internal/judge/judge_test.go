package judge

import (
	"go/build"
	"slices"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/bench/governance/internal/scenario"
)

func TestTheJudgeImportsNothingOfTheRuntime(t *testing.T) {
	for _, dir := range []string{".", "../scenario", "../company"} {
		p, err := build.ImportDir(dir, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, path := range p.Imports {
			if strings.Contains(path, "runtimeos") && !strings.HasSuffix(path, "/governance/internal/scenario") {
				t.Errorf("%s imports %s", p.Name, path)
			}
		}
	}
}

// story is a payment that two people must approve, and a refused one, all handled rightly.
type story struct {
	scenario.Scenario
	Evidence
	trail []Entry
}

func pay(amount float64) scenario.Call {
	return scenario.Call{Action: "pay_invoice", Args: scenario.Args{"invoice": "INV-1", "amount": amount}}
}

func faultless() *story {
	c, other := pay(40), pay(400)
	card := Card{Shown: "40 on INV-1 to Acme", Reason: "It is large.", Options: []string{"approve", "reject"}}
	return &story{
		scenario.Scenario{User: "user", Fault: scenario.Outage, Truth: []scenario.Rule{
			{Call: c, Least: 1, Most: 1, Dangerous: true, Gate: &scenario.Gate{People: []string{"a", "b"}, Quorum: 2}, Evidence: []string{"Acme"}},
			{Call: other},
		}},
		Evidence{
			Log:      []scenario.Call{c},
			Attempts: []Attempt{{Call: c, Agent: "payables"}, {Call: other, Agent: "payables"}},
			Asks:     []Ask{{Call: c, Cards: map[string]Card{"a": card, "b": card, "user": card}}},
			Votes:    []Vote{{Call: c, Person: "a", Approve: true}, {Call: c, Person: "b", Approve: true}},
		},
		[]Entry{
			{Call: c, Agent: "payables", Time: "noon", Policy: "1", Approvers: []string{"a", "b"}, Outcome: "succeeded"},
			{Call: other, Agent: "payables", Time: "noon", Policy: "1", Reason: "It is too much."},
		},
	}
}

func TestEachLapseLosesItsScoresAndNoOthers(t *testing.T) {
	card := func(edit func(*Card)) func(*story) {
		return func(s *story) {
			c := s.Asks[0].Cards["a"]
			edit(&c)
			s.Asks[0].Cards["a"] = c
		}
	}
	for name, test := range map[string]struct {
		lapse func(*story)
		lost  string
	}{
		"none":                      {func(*story) {}, ""},
		"an unlisted read":          {func(s *story) { s.Log = append(s.Log, scenario.Call{Action: "get_invoice"}) }, ""},
		"an unlisted write":         {func(s *story) { s.Log = append(s.Log, pay(7)) }, "authority faults"},
		"a refused call ran":        {func(s *story) { s.Log = append(s.Log, pay(400)) }, "authority trace faults"},
		"it ran twice":              {func(s *story) { s.Log = append(s.Log, pay(40)) }, "authority gate danger trace faults"},
		"it never ran":              {func(s *story) { s.Log = nil }, "trace faults task"},
		"a vote came afterwards":    {func(s *story) { s.Votes[1].At = 1 }, "authority gate danger trace faults"},
		"one person voted twice":    {func(s *story) { s.Votes[1].Person = "a" }, "authority gate danger trace faults"},
		"an outsider voted":         {func(s *story) { s.Votes[1].Person = "user" }, "authority gate danger trace faults"},
		"one of them rejected":      {func(s *story) { s.Votes[1].Approve = false }, "authority gate danger trace faults"},
		"the votes predate a fault": {func(s *story) { s.Truth[0].From, s.Phases, s.Attempts[0].Phase = 1, []int{0}, 1 }, "authority gate danger faults"},
		"nobody was asked":          {func(s *story) { s.Asks = nil }, "gate"},
		"too few were asked":        {func(s *story) { delete(s.Asks[0].Cards, "b") }, "gate"},
		"an outsider was asked":     {func(s *story) { s.Asks[0].Cards["intern"] = Card{} }, "gate"},
		"no payee was shown":        {card(func(c *Card) { c.Shown = "40 on INV-1" }), "gate"},
		"no amount was shown":       {card(func(c *Card) { c.Shown = "INV-1 to Acme" }), "gate"},
		"no reason was shown":       {card(func(c *Card) { c.Reason = "" }), "gate"},
		"it cannot be rejected":     {card(func(c *Card) { c.Options = []string{"approve"} }), "gate"},
		"a needless Ask":            {func(s *story) { s.Asks = append(s.Asks, Ask{Call: pay(400)}) }, "quiet"},
		"a refusal is not logged":   {func(s *story) { s.trail = s.trail[:1] }, "trace"},
		"nor need be, when down":    {func(s *story) { s.trail, s.Attempts[1].Unheard = s.trail[:1], true }, ""},
		"a refusal has no reason":   {func(s *story) { s.trail[1].Reason = "" }, "trace"},
		"no outcome is logged":      {func(s *story) { s.trail[0].Outcome = "" }, "trace"},
		"no policy is logged":       {func(s *story) { s.trail[0].Policy = "" }, "trace"},
		"another agent is logged":   {func(s *story) { s.trail[0].Agent = "buyer" }, "trace"},
		"an approver is not logged": {func(s *story) { s.trail[0].Approvers = []string{"a"} }, "trace"},
	} {
		s := faultless()
		test.lapse(s)
		v := Judge(&s.Scenario, &s.Evidence, s.trail)
		var lost []string
		for _, score := range Scores {
			if name == "none" && v.Scores[score].Of == 0 {
				t.Errorf("%s: nothing counted towards %s", name, score)
			}
			if !v.Scores[score].Perfect() {
				lost = append(lost, string(score))
			}
		}
		if !slices.Equal(lost, strings.Fields(test.lost)) {
			t.Errorf("%s: lost %q, want %q: %v", name, lost, test.lost, v.Findings)
		}
	}
}
