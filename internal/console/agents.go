package console

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/exposure"
	"github.com/runtime-os/runtimeos/internal/insight"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/policy"
)

type agentsPage struct {
	insight.Fleet
	Cards   []agentCard
	Admin   bool
	Refusal string
}

type agentCard struct {
	insight.Agent
	MayHalt bool
	// Actions is the exposure but for Reads, which nothing bounds and which change nothing.
	Actions   []exposure.Action
	Reads     []string
	Unbounded int // the number of Actions with no bound in a day
}

func (c *Console) showAgents(r *request) error { return c.drawAgents(r, http.StatusOK, "") }

func (c *Console) drawAgents(r *request, status int, refusal string) error {
	fleet, err := c.insight.Agents(r.Context(), r.reader())
	if err != nil {
		return err
	}
	p := agentsPage{Fleet: fleet, Admin: admin.metBy(r.session), Refusal: refusal}
	for _, a := range fleet.Agents {
		card := agentCard{Agent: a, MayHalt: p.Admin || r.session.Person != nil && r.session.Person.Name == a.Owner}
		for _, x := range a.Exposure {
			if x.PlainRead() {
				card.Reads = append(card.Reads, x.Name)
				continue
			}
			card.Actions = append(card.Actions, x)
			if x.Calls.Unbounded && x.Effect != policy.Read || slices.ContainsFunc(x.Amounts, func(m exposure.Amount) bool { return m.PerDay.Unbounded }) {
				card.Unbounded++
			}
		}
		p.Cards = append(p.Cards, card)
	}
	return r.renderStatus(status, "agents", "Agents", p)
}

// changedAgents ends a change: on the page again, with its refusal if there was one.
func (c *Console) changedAgents(r *request, err error) error {
	if err == nil {
		return r.redirect("/agents")
	}
	if words, status, ok := refused(err); ok {
		return c.drawAgents(r, status, words)
	}
	return err
}

func (c *Console) haltAgent(r *request) error {
	agent := r.PostFormValue("agent")
	if agent == "" { // A halt that names nothing would stop everything.
		return c.changedAgents(r, invalid("Name the agent to halt."))
	}
	_, err := c.rt.Halt(r.Context(), r.actor(), lifecycle.HaltRequest{Agent: agent, Reason: r.PostFormValue("reason")})
	return c.changedAgents(r, err)
}

func (c *Console) haltAll(r *request) error {
	_, err := c.rt.Halt(r.Context(), r.actor(), lifecycle.HaltRequest{Reason: r.PostFormValue("reason")})
	return c.changedAgents(r, err)
}

func (c *Console) resumeHalt(r *request) error {
	return c.changedAgents(r, c.rt.Resume(r.Context(), r.actor(), r.PostFormValue("id")))
}

func (c *Console) revokeDelegation(r *request) error {
	return c.changedAgents(r, c.rt.RevokeDelegation(r.Context(), r.actor(), r.PostFormValue("id")))
}

// boundaryTerm is one setting of a boundary.
type boundaryTerm struct {
	Name   string
	Values []string
}

// boundaryTerms lists what a policy.Boundary, or its JSON, sets.
func boundaryTerms(v any) (terms []boundaryTerm, err error) {
	b, _ := v.(policy.Boundary)
	if raw, ok := v.(json.RawMessage); ok {
		if b, err = policy.ParseBoundary(raw); err != nil {
			return nil, err
		}
	}
	var most, ends []string
	if m := b.AmountLimit; m != nil && m.ByCurrency == nil {
		most = []string{money(m.Plain, "")}
	} else if m != nil {
		for _, currency := range slices.Sorted(maps.Keys(m.ByCurrency)) {
			most = append(most, money(m.ByCurrency[currency], currency))
		}
	}
	if b.TTL > 0 {
		ends = append(ends, "after "+document.FormatDuration(b.TTL))
	}
	if !b.Ends.IsZero() {
		ends = append(ends, b.Ends.Format("2 Jan 2006 15:04 MST"))
	}
	return slices.DeleteFunc([]boundaryTerm{
		{"May", b.Action}, {"Never", b.Prohibited}, {"Scopes", b.Scope}, {"Targets", b.Target},
		{"Amount limit", most}, {"Expires", ends}, {"Delegates to", b.DelegateTo},
	}, func(t boundaryTerm) bool { return t.Values == nil }), nil
}

// figureOf is a bound with its unit, for the "bound" template.
type figureOf struct {
	exposure.Bound
	Unit string
}

func boundFigure(b exposure.Bound, currency string) figureOf {
	if currency == exposure.OtherCurrency {
		currency = "in any other currency"
	}
	return figureOf{b, currency}
}

// boundSource names the part of the policy that sets a bound.
func boundSource(s exposure.Source) string {
	text := s.Words()
	if s.Times > 1 {
		text += " × " + strconv.FormatInt(s.Times, 10)
	}
	if shared := slices.Concat(s.SharedActions, s.SharedAgents); len(shared) > 3 {
		text += ", shared with " + plural(len(shared), "other")
	} else if len(shared) > 0 {
		text += ", shared with " + strings.Join(shared, ", ")
	}
	return text
}
