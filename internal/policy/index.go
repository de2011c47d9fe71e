package policy

import (
	"errors"
	"fmt"
	"slices"

	"github.com/runtime-os/runtimeos/internal/expr"
)

// The errors of Policy.Action.
var (
	ErrUndeclared = errors.New("the action is not declared")
	ErrAmbiguous  = errors.New("the action matches two globs equally well")
)

// index answers the lookups of a decision, at a cost that follows the size of
// the answer and not that of the policy.
type index struct {
	actions patterns[*Action]
	rules   selection
	limits  selection
	gates   map[Risk]*Gate
	reads   map[*Action][][]string // of the action's own expressions
	args    map[*Action][][]string // ArgsRead, for actions that are not globs
	readers map[any]*Reader        // by action, rule or limit

	underGlobs map[string]string // NamesUnderGlobs, each with what it is nearly, or ""
}

// selection files the rules, or the limits, by action and then by agent.
type selection struct {
	every    bucket
	byName   patterns[bucket]
	byEffect map[Effect]*bucket
}

type bucket struct {
	everyAgent []int // positions in Policy.Rules or Policy.Limits
	byAgent    patterns[[]int]
	reads      [][]string
}

func (s *selection) add(position int, actions Selector, agents Globs, refs []expr.Ref) {
	if actions == nil {
		s.every.add(position, agents, refs)
	}
	for _, entry := range actions {
		effects, ok := effectWords[entry]
		if !ok {
			s.byName.at(entry).add(position, agents, refs)
		}
		for _, e := range effects {
			if s.byEffect[e] == nil {
				s.byEffect[e] = &bucket{}
			}
			s.byEffect[e].add(position, agents, refs)
		}
	}
}

func (b *bucket) add(position int, agents Globs, refs []expr.Ref) {
	if agents == nil {
		b.everyAgent = append(b.everyAgent, position)
	}
	for _, agent := range agents {
		list := b.byAgent.at(agent)
		*list = append(*list, position)
	}
	b.reads = addArgs(b.reads, refs)
}

func (s *selection) each(name string, a *Action, visit func(*bucket)) {
	visit(&s.every)
	if a != nil && s.byEffect[a.Effect] != nil {
		visit(s.byEffect[a.Effect])
	}
	s.byName.each(name, func(_ string, b *bucket) { visit(b) })
}

func selected[T any](s *selection, all []*T, name string, a *Action, agents []string) []*T {
	positions := make([]int, 0, 32)
	s.each(name, a, func(b *bucket) {
		positions = append(positions, b.everyAgent...)
		for _, agent := range agents {
			b.byAgent.each(agent, func(_ string, list *[]int) { positions = append(positions, *list...) })
		}
	})
	slices.Sort(positions)
	positions = slices.Compact(positions)
	found := slices.Grow([]*T(nil), len(positions))
	for _, i := range positions {
		found = append(found, all[i])
	}
	return found
}

// Action returns the entry that governs a name: the exact one, else the glob
// with the most literal characters. Its error wraps ErrUndeclared or ErrAmbiguous.
func (p *Policy) Action(name string) (*Action, error) {
	if a := p.index.actions.exact[name]; a != nil {
		return *a, nil
	}
	var best, rival *Action
	p.index.actions.each(name, func(glob string, a **Action) {
		switch {
		case best == nil || literals(glob) > literals(best.Name):
			best, rival = *a, nil
		case literals(glob) == literals(best.Name):
			rival = *a
		}
	})
	switch {
	case best == nil:
		return nil, ErrUndeclared
	case rival != nil:
		return nil, fmt.Errorf("%w: %q and %q", ErrAmbiguous, min(best.Name, rival.Name), max(best.Name, rival.Name))
	}
	return best, nil
}

// RulesFor returns the rules over a call of name by any of the agents, in the order written.
func (p *Policy) RulesFor(name string, a *Action, agents []string) []*Rule {
	return selected(&p.index.rules, p.Rules, name, a, agents)
}

// LimitsFor returns the limits over a call of name by any of the agents, in the order written.
func (p *Policy) LimitsFor(name string, a *Action, agents []string) []*Limit {
	return selected(&p.index.limits, p.Limits, name, a, agents)
}

// GateFor returns the gate of a risk, or nil.
func (p *Policy) GateFor(r Risk) *Gate { return p.index.gates[r] }

// Roles returns a person's roles, or nil for a stranger. It is read-only.
func (p *Policy) Roles(person string) []string {
	if who := p.People[person]; who != nil {
		return who.Roles
	}
	return nil
}

// ArgsRead returns the sorted paths of the arguments that are read by the
// action's expressions, and by any agent's rules and limits over it. A path
// passes through lists without an index. It is read-only.
func (p *Policy) ArgsRead(name string, a *Action) [][]string {
	if paths, ok := p.index.args[a]; ok {
		return paths
	}
	paths := slices.Clone(p.index.reads[a])
	collect := func(b *bucket) { paths = append(paths, b.reads...) }
	p.index.rules.each(name, a, collect)
	p.index.limits.each(name, a, collect)
	slices.SortFunc(paths, slices.Compare)
	return slices.CompactFunc(paths, slices.Equal)
}

// Rank orders risks: 1 for Low up to 4 for Critical, and 0 for anything else.
func (r Risk) Rank() int { return slices.Index([]Risk{Low, Medium, High, Critical}, r) + 1 }

// addArgs adds to a sorted set the argument paths among refs.
func addArgs(paths [][]string, refs []expr.Ref) [][]string {
	for _, ref := range refs {
		if len(ref.Path) < 2 || ref.Path[0] != "args" {
			continue
		}
		if i, found := slices.BinarySearchFunc(paths, ref.Path[1:], slices.Compare); !found {
			paths = slices.Insert(paths, i, ref.Path[1:])
		}
	}
	return paths
}

// buildIndex needs every section read, and comes before the checks, which use it.
func (c *compiler) buildIndex() {
	x := &c.index
	x.reads, x.args = map[*Action][][]string{}, map[*Action][][]string{}
	x.rules.byEffect, x.limits.byEffect = map[Effect]*bucket{}, map[Effect]*bucket{}
	x.readers = c.readers()
	for i, r := range c.Rules {
		x.rules.add(i, r.Action, r.Agent, c.refsOf(r))
	}
	for i, l := range c.Limits {
		x.limits.add(i, l.Action, l.Agent, c.refsOf(l))
	}
	for _, a := range c.Actions {
		*x.actions.at(a.Name) = a
		x.reads[a] = addArgs(nil, c.refsOf(a))
		if !isGlob(a.Name) {
			x.args[a] = c.ArgsRead(a.Name, a)
		}
	}
}
