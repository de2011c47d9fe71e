package receipt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/trace"
	"github.com/runtime-os/runtimeos/internal/view"
)

func (c *checker) tell(grounds []*entry) {
	first := c.story[0]
	c.Title = first.Action + " by " + first.Agent
	if body, ok := first.Body.(*record.RulingBody); ok {
		c.Title = body.Result.Title.Full
	}
	for _, e := range c.story {
		s := tellStep(e)
		s.Details = append(s.Details, c.tellBy(e)...)
		c.Steps = append(c.Steps, s)
	}
	for _, e := range grounds {
		c.Grounds = append(c.Grounds, c.tellGround(e))
	}
}

// tellBy says whose token caused a record, if the receipt has that token.
func (c *checker) tellBy(e *entry) []string {
	token := c.find(ledger.KindToken, e.By, e)
	if token == nil {
		return nil
	}
	whose := cmp.Or(record.As[record.TokenBody](token.Body).Name, "someone")
	return []string{fmt.Sprintf("by: the token of %s (record %d)", whose, token.Index)}
}

func tellStep(e *entry) view.Step {
	s := trace.Step(e.Record, trace.People)
	switch told := e.proven.Told; {
	case e.Leaf.Body == "" || e.lack() == "":
		return s
	case len(told) > 0:
		s.Summary, s.Details = told[0], append(slices.Clone(told[1:]), "This is the Runtime's sealed word, and no proof covers it: the body "+e.lack()+".")
		return s
	case e.Body == nil:
		s.Details = s.Details[:max(len(s.Details)-1, 0)] // trace takes every absent body for an erased one.
	}
	s.Details = append(s.Details, "The body "+e.lack()+".")
	return s
}

func (c *checker) tellGround(e *entry) view.Step {
	s := view.Step{LedgerIndex: e.Index, Time: e.Time, Kind: string(e.Kind)}
	until := record.As[record.Mandate](e.Terms).Until.UTC().Format(time.RFC3339)
	switch body := e.Body.(type) {
	case *record.PolicyBody:
		s.Summary = strings.Join(strings.Fields("The policy "+body.Version+" "+call.Shorten(e.Policy, 19)+" was published."), " ")
	case *record.TokenBody:
		s.Summary, s.Details = c.tellToken(e, body)
	case *record.RunBody:
		s = trace.Step(e.Record, trace.People)
	case *record.DelegationBody:
		s.Summary = fmt.Sprintf("%s handed part of a boundary on to %s.", body.Link.From, body.Link.To)
	case *record.PasskeyBody:
		s.Summary = fmt.Sprintf("%s enrolled the passkey %s.", body.Person, e.ID)
		s.Details = c.tellBy(e)
	case *record.DeputyBody:
		s.Summary = fmt.Sprintf("%s named %s as their deputy, until %s.", body.Person, body.Deputy, until)
	case *record.StandingBody:
		s.Summary = fmt.Sprintf("%s gave the standing approval %s on %s, until %s.", body.Person, e.ID, body.Decision, until)
	default:
		s.Summary = tellBare(e)
	}
	return s
}

func tellBare(e *entry) string {
	switch {
	case e.Kind == ledger.KindKeys && e.Index == 0:
		return "The ledger began, with its first keys."
	case e.Kind == ledger.KindKeys:
		return "The keys were rotated, and the old key signed the hand-over."
	case e.Kind == ledger.KindErasure:
		return "Bodies were erased. Their leaves remain."
	}
	return fmt.Sprintf("The %s %s%s %s.", e.Kind, e.ID, call.Shorten(e.Policy, 19), e.lack())
}

func (c *checker) tellToken(e *entry, body *record.TokenBody) (summary string, details []string) {
	terms := record.As[record.Token](e.Terms)
	summary = fmt.Sprintf("%s got a token with the role %s.", body.Name, terms.Role)
	if terms.Auth != "" && !terms.Link {
		summary = fmt.Sprintf("%s signed in by %s, with the role %s.", body.Name, terms.Auth, terms.Role)
	}
	details = c.tellBy(e)
	if body.Principal != "" {
		details = append(details, "on behalf of: "+body.Principal)
	}
	if len(body.Roles) > 0 {
		details = append(details, "roles from the identity provider: "+strings.Join(body.Roles, ", "))
	}
	return summary, details
}
