package cases

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// Read reads a cases file for a policy. Its error is document.Problems, with all of
// the file's mistakes. An expectation that cannot be met is no mistake: its step fails.
func Read(p *policy.Policy, name string, data []byte) ([]Case, error) {
	root, err := document.Parse(name, data)
	if err != nil {
		return nil, err
	}
	if root.Get("actions") != nil && root.Get("cases") == nil {
		root.Errorf("this is a policy, not a file of cases; name the policy first, and then its cases")
		return nil, root.Err()
	}
	var all []Case
	for _, n := range root.Keys("cases").Get("cases").Items() {
		all = append(all, readCase(p, n))
	}
	if len(all) == 0 && root.Err() == nil {
		root.Errorf(`there are no cases, so nothing would be tested; add "cases:" with a name and steps for each`)
	}
	if err := root.Err(); err != nil {
		return nil, err
	}
	return all, nil
}

func readCase(p *policy.Policy, n *document.Node) Case {
	n.Keys("name", "agent", "principal", "purpose", "task", "steps")
	c := Case{Name: n.Require("name").Text()}
	if c.Name != "" {
		n.Label("case %q", call.Shorten(c.Name, 60))
	}
	c.Agent = readAgent(p, n.Get("agent"))
	c.Principal, c.Purpose, c.Task = n.Get("principal").Text(), n.Get("purpose").Text(), n.Get("task").Text()

	steps := n.Require("steps")
	now, unnamed := Start, false
	for i, item := range steps.Items() {
		s := readStep(p, item)
		switch {
		case s.At.IsZero():
		case i > 0 && s.At.Before(now):
			item.Get("at").Errorf("time cannot go backwards, and the step before is at %s; give a later time, or start a new case",
				now.Format(time.RFC3339Nano))
		default:
			now = s.At
		}
		unnamed = unnamed || item.Get("agent") == nil && !s.receives()
		c.Steps = append(c.Steps, s)
	}
	if len(c.Steps) == 0 && !steps.Failed() {
		steps.Key().Errorf("there are no steps; add one, with action and expect")
	}
	if _, err := Agent(p, ""); err != nil && unnamed && n.Get("agent") == nil {
		n.Errorf(`"agent" is missing: %v`, err)
	}
	return c
}

func readStep(p *policy.Policy, n *document.Node) Step {
	n.Keys("at", "agent", "purpose", "action", "args", "paths", "facts", "result", "cost", "event", "offline", "fires", "expect", "because", "gates", "approve")
	s := Step{
		At: readTime(p, n.Get("at")), Agent: readAgent(p, n.Get("agent")), Purpose: n.Get("purpose").Text(),
		Action: n.Get("action").Text(), Args: readArgs(n.Get("args")), Paths: n.Get("paths").Texts(),
		Result: readJSON(n.Get("result")), Because: n.Get("because").Texts(), Gates: n.Get("gates").Texts(),
		Approve: n.Get("approve").Bool(), Pos: n.Pos(),
		Event: readEvent(p, n.Get("event")), Offline: n.Get("offline").Duration(), Fires: n.Get("fires").Texts(),
	}
	checkKind(s, n)
	if verdict := n.Get("expect").Choice("act", "ask", "stop"); verdict != "" {
		_ = s.Expect.UnmarshalText([]byte(verdict)) // Choice gave one of the three.
	}
	var err error
	if s.Price, err = Price(p, s.Action, s.Args, n.Get("cost").Text()); err != nil && !n.Get("cost").Failed() {
		cmp.Or(n.Get("cost"), n).Errorf("%v", err)
	}
	for _, e := range n.Get("facts").Entries() {
		if err := CheckFact(p, s.Action, e.Name); err != nil {
			e.Key.Errorf("%v", err)
		}
		if s.Facts == nil {
			s.Facts = map[string]json.RawMessage{}
		}
		s.Facts[e.Name] = readJSON(e.Value)
	}
	return s
}

func readAgent(p *policy.Policy, n *document.Node) string {
	name := n.Text()
	if _, err := Agent(p, name); err != nil && n != nil && !n.Failed() {
		n.Errorf("%v", err)
	}
	return name
}

func readTime(p *policy.Policy, n *document.Node) time.Time {
	at := n.Time(p.Location)
	if err := CheckTime(at); err != nil && n != nil && !n.Failed() {
		n.Errorf("%v", err)
		return time.Time{}
	}
	return at
}

func readArgs(n *document.Node) call.Args {
	if len(n.Entries()) == 0 {
		return call.Args{}
	}
	args, err := call.ParseArgs(readJSON(n))
	if err != nil {
		n.Errorf("these arguments could not be sent: %v", err)
	}
	return args
}

func readJSON(n *document.Node) json.RawMessage {
	if n == nil {
		return nil
	}
	data, err := call.Marshal(n.JSON())
	if err != nil {
		n.Errorf("this is not a JSON value: %v", err)
	}
	return data
}

// Agent returns name if the policy has that agent, and for "" the policy's only agent.
func Agent(p *policy.Policy, name string) (string, error) {
	if p.Agents[name] != nil {
		return name, nil
	}
	known := slices.Sorted(maps.Keys(p.Agents))
	switch {
	case len(known) == 0:
		return "", errors.New("the policy has no agents; add one under agents")
	case name != "":
		return "", fmt.Errorf("the policy has no agent %q%s", call.Shorten(name, 60), document.Hint(name, known))
	case len(known) > 1:
		return "", fmt.Errorf("the policy has %d agents (%s); name one", len(known), call.Shorten(strings.Join(known, ", "), 200))
	}
	return known[0], nil
}

// CheckFact refuses a fact that an action does not declare, since no rule would see it.
// It passes over an undeclared action, which is stopped whatever its facts.
func CheckFact(p *policy.Policy, action, fact string) error {
	a, _ := p.Action(action)
	if a == nil {
		return nil
	}
	var known []string
	for _, f := range a.Facts {
		known = append(known, f.Name)
	}
	switch {
	case slices.Contains(known, fact):
		return nil
	case len(known) == 0:
		return fmt.Errorf("%s declares no facts; remove %q, or declare it in the policy", action, call.Shorten(fact, 60))
	}
	return fmt.Errorf("%s has no fact %q%s", action, call.Shorten(fact, 60), document.Hint(fact, known))
}

// CheckTime refuses a time that a ledger cannot hold.
func CheckTime(at time.Time) error {
	if year := at.Year(); year < 1971 || year > 2150 {
		return fmt.Errorf("the year %d is out of range; give one from 1971 to 2150", year)
	}
	return nil
}
