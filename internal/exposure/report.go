// Package exposure works out the most that a policy lets each agent do with no
// person involved, and whether one policy allows anything that another does not.
// Both answers are sound: what cannot be proved to be held is taken to pass.
package exposure

import (
	"slices"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// Report is a policy's exposure. A day is a calendar day in Timezone, and a call
// counts on the day that it is permitted, once for each execution.
type Report struct {
	Version  string `json:"version,omitempty"`
	Digest   string `json:"digest"`
	Timezone string `json:"timezone"`
	// LongestDay is in hours. It is over 24 where the clocks go back.
	LongestDay float64 `json:"longest_day_hours"`
	Agents     []Agent `json:"agents"` // by name
}

// Agent lists what an agent is granted, or can be handed by another.
type Agent struct {
	Name    string   `json:"name"`
	Actions []Action `json:"actions"`
}

// Action is one agent's exposure through one action. Where Name is a glob, the
// figures are for all of its names together, but those that have their own Action.
type Action struct {
	Name   string        `json:"name"`
	Effect policy.Effect `json:"effect"`
	// Acts is false if no call can be Act. HeldBy then says why, and there are no bounds.
	Acts   bool     `json:"acts"`
	HeldBy []Source `json:"held_by,omitempty"`
	// Via are the agents whose grant it can act with, by delegation.
	Via          []string `json:"via,omitempty"`
	MaxExecution int      `json:"max_execution"`
	Calls        Bound    `json:"calls_per_day,omitzero"`
	// Amounts has every currency in which a call can be Act.
	Amounts []Amount `json:"amounts,omitempty"`
	Notes   []string `json:"notes,omitempty"`
}

// OtherCurrency stands for each currency that has no Amount of its own.
const OtherCurrency = "*"

// Amount is the exposure in one currency, which is "" if the action declares none.
type Amount struct {
	Currency  string `json:"currency"`
	PerCall   Bound  `json:"per_call"`
	PerPermit Bound  `json:"per_permit"`
	PerDay    Bound  `json:"per_day"`
}

// Bound is an upper bound, or the lack of one.
type Bound struct {
	Unbounded bool          `json:"unbounded"`
	Most      *call.Decimal `json:"most,omitempty"`  // nil if Unbounded
	Under     bool          `json:"under,omitempty"` // Most itself is not reached
	By        []Source      `json:"by,omitempty"`
	// Each holds the limits that bound a part of the day, and not the whole.
	Each []Part `json:"each,omitempty"`
}

// Part is a bound for each key of a limit, for each run, or for both.
type Part struct {
	Most call.Decimal `json:"most"`
	Per  string       `json:"per,omitempty"` // the limit's per expression
	Run  bool         `json:"run,omitempty"` // Most is for a run, and not for a day
	By   []Source     `json:"by"`
}

// Source is the part of a policy that sets a bound.
type Source struct {
	// Kind is rule, limit, boundary, schema, amount, risk, supervised or expiration.
	Kind string `json:"kind"`
	Name string `json:"name"` // an id, an agent or an action
	Place
	// Window is a limit's. Times is how many of its totals the bound adds up, if
	// several: one for each key, in each window that a day can hold.
	Window string `json:"window,omitempty"`
	Times  int64  `json:"times,omitempty"`
	// The other actions and agents that draw on the same limit.
	SharedActions []string `json:"shared_actions,omitempty"`
	SharedAgents  []string `json:"shared_agents,omitempty"`
}

// Words names the part of the policy, for a person.
func (s Source) Words() string {
	switch s.Kind {
	case "boundary", "schema", "amount":
		return s.Kind + " of " + s.Name
	case "risk":
		return s.Name + " risk"
	case "supervised":
		return s.Name + " is supervised"
	case "expiration":
		return "the boundary of " + s.Name + " has ended"
	}
	return s.Kind + " " + s.Name
}

// Place is a line of a policy.
type Place struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

func place(pos document.Position) Place { return Place{pos.File, pos.Line} }

func source(kind, name string, pos document.Position) Source {
	return Source{Kind: kind, Name: name, Place: place(pos)}
}

func limitSource(l *policy.Limit) Source {
	s := source("limit", l.ID, l.Pos)
	s.Window = l.Window.String()
	return s
}

// join returns the sources of both lists, each once.
func join(list []Source, more ...Source) []Source {
	list = slices.Clone(list)
	for _, s := range more {
		if !slices.ContainsFunc(list, func(have Source) bool { return have.Kind == s.Kind && have.Name == s.Name }) {
			list = append(list, s)
		}
	}
	return list
}

var nothing = atMost(call.Decimal{})

func unbounded() Bound { return Bound{Unbounded: true} }

func atMost(most call.Decimal, by ...Source) Bound { return Bound{Most: &most, By: by} }

// above reports whether b allows more than other.
func (b Bound) above(other Bound) bool {
	if b.Unbounded || other.Unbounded {
		return !other.Unbounded
	}
	order := b.Most.Cmp(*other.Most)
	return order > 0 || order == 0 && other.Under && !b.Under
}

// action returns the figures that cover an agent's calls of a name under an entry, or nil.
func (r *Report) action(agent, name, entry string) *Action {
	for _, who := range r.Agents {
		if who.Name != agent {
			continue
		}
		for _, wanted := range []string{name, entry} {
			if i := slices.IndexFunc(who.Actions, func(a Action) bool { return a.Name == wanted }); i >= 0 {
				return &who.Actions[i]
			}
		}
	}
	return nil
}

// amount returns the figures that cover a currency, or nil.
func (a *Action) amount(currency string) *Amount {
	for _, wanted := range []string{currency, OtherCurrency} {
		if i := slices.IndexFunc(a.Amounts, func(m Amount) bool { return m.Currency == wanted }); i >= 0 {
			return &a.Amounts[i]
		}
	}
	return nil
}

// PlainRead reports whether it is a read of the agent's own of which there is nothing to say but that it has no bound.
func (a Action) PlainRead() bool {
	return a.Effect == policy.Read && a.Calls.Unbounded && len(a.Amounts)+len(a.Calls.Each)+len(a.Notes)+len(a.Via) == 0
}
