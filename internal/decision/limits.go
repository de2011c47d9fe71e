package decision

import (
	"fmt"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// Charge returns what so many executions of a call add to a limit. It is false
// for a limit on amounts and a call that has none.
func Charge(l *policy.Limit, amount *call.Decimal, executions int) (call.Decimal, bool) {
	switch {
	case l.Counts:
		return call.DecimalOf(int64(executions)), true
	case amount == nil:
		return call.Decimal{}, false
	case executions == 1:
		return *amount, true
	}
	return amount.Mul(call.DecimalOf(int64(executions))), true
}

// limited is a limit over the call, and the call's key under it.
type limited struct {
	*policy.Limit
	keyed
}

// evaluateKeys evaluates every per expression that is ready and not yet done.
func (s *sheet) evaluateKeys() {
	if s.limits == nil {
		limits := s.d.p.LimitsFor(s.d.sig.Action, s.d.action, s.d.agents)
		s.limits = make([]limited, 0, len(limits))
		for _, l := range limits {
			if l.Counts || s.d.action.Amount != nil || s.metered() {
				s.limits = append(s.limits, limited{Limit: l})
			}
		}
	}
	for i := range s.limits {
		if l := &s.limits[i]; l.Per != nil && !l.done() && s.ready(l.Per) {
			s.vars.Agent.ID = s.d.sig.payer(l.Limit)
			l.keyed = s.key(l.Per)
			s.vars.Agent.ID = s.d.sig.Agent
		}
	}
}

// payer returns the agent that a limit's per reads as agent: the first in the chain
// that the limit is over, so that no agent gets a fresh total by delegating.
func (s *Signal) payer(l *policy.Limit) string {
	for _, link := range s.Chain {
		if !link.ByPerson && (l.Agent == nil || l.Agent.Match(link.From)) {
			return link.From
		}
	}
	return s.Agent
}

func (j *judgement) checkLimits() {
	j.evaluateKeys()
	for _, l := range j.limits {
		key := ""
		if l.key != nil {
			key = *l.key
			put(&j.result.Keys, l.PerID, key)
		}
		check := Check{Kind: KindLimit, Name: l.ID, Pos: l.Pos}
		switch {
		case l.err != nil:
			// Not even observe mode lets this through: the call could not be charged.
			j.stop(CodeError, l.ID, failed(fmt.Sprintf("The call has no valid key for the limit %s", quote(l.ID)), l.err))
		case l.Counts || j.priced():
			check.Total = j.checkLimit(l.Limit, key)
		case j.unpriced():
			j.hold(Reason{Code: CodeLimit, ID: l.ID, Verdict: Stop, Message: j.sayUnpriced("the limit " + quote(l.ID))})
		default:
			continue // The amount failed, which has stopped the call.
		}
		if l.Per == nil {
			j.close(check)
		} else {
			j.explain(check, l.Per)
		}
	}
}

// checkLimit holds the call's worst case against one limit.
func (j *judgement) checkLimit(l *policy.Limit, key string) *Total {
	currency := ""
	if l.Max.ByCurrency != nil {
		currency = j.vars.Currency
	}
	most, listed := l.Max.For(currency)
	if !listed {
		j.hold(Reason{Code: CodeLimit, ID: l.ID, Verdict: Stop,
			Message: say("The limit %s covers only these currencies: %s.", quote(l.ID), currencies(&l.Max))})
		return nil
	}
	executions := max(j.d.action.Permit.MaxExecution, 1)
	if j.d.sig.Price != nil {
		executions = 1
	}
	charge, _ := Charge(l, j.vars.Amount, executions)
	usage := j.state.usage(l, key, currency, charge, most)
	left := usage.left(most)
	if usage.Used.Add(charge).Cmp(left) > 0 {
		reason := held(l.Hold, CodeLimit, l.ID)
		reason.Message = j.sayOver(l, most, usage)
		if usage.Lost {
			reason.Message = say("The limit %s counts as spent, because records of its window were lost in a restore. An admin can lift that.", quote(l.ID))
		}
		if charge.Cmp(left) <= 0 { // No wait helps a call that is over the limit by itself.
			reason.RetryAt = usage.RetryAt
		}
		j.hold(reason)
	}
	if !j.tracing {
		return nil
	}
	return &Total{Key: key, Currency: currency, Used: usage.Used, Charge: charge, Max: left}
}

func (s *sheet) allowance(l *policy.Limit, most call.Decimal) string {
	switch {
	case !l.Counts:
		return s.money(most)
	case most.Equal(call.DecimalOf(1)):
		return "1 call"
	}
	return most.String() + " calls"
}

func during(w policy.Window) string {
	switch {
	case w.Run:
		return "in one run"
	case w.Calendar == "hour":
		return "an hour"
	case w.Calendar != "":
		return "a " + w.Calendar
	}
	return "in any " + w.String()
}
