package decision

import (
	"fmt"

	"github.com/runtime-os/runtimeos/internal/expr"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// ruled is a rule over the call, and what came of it.
type ruled struct {
	*policy.Rule
	done   bool
	reason *Reason // nil if it does not apply
}

// evaluateRules evaluates every rule that is ready and not yet done.
func (s *sheet) evaluateRules() {
	if s.rules == nil {
		rules := s.d.p.RulesFor(s.d.sig.Action, s.d.action, s.d.agents)
		s.rules = make([]ruled, len(rules))
		for i, r := range rules {
			s.rules[i].Rule = r
		}
	}
	for i := range s.rules {
		r := &s.rules[i]
		if !r.done && (r.When == nil || s.ready(r.When)) && (r.Reason == nil || s.ready(r.Reason)) {
			r.reason, r.done = s.apply(r.Rule), true
		}
	}
}

func (s *sheet) apply(r *policy.Rule) *Reason {
	applies, err := s.conditionForAny(r)
	if err == nil && !applies {
		return nil
	}
	reason := held(r.Hold, CodeRule, r.ID)
	reason.Source = r.Source
	if err != nil {
		reason.Code = CodeError
		reason.Message = failed(fmt.Sprintf("The rule %s applies because it could not be checked", quote(r.ID)), err)
		return &reason
	}
	var full, forAgent string
	if r.Reason != nil {
		s.need(r.Reason)
		full, forAgent = r.Reason.Render(&s.vars)
	}
	reason.Message = rendered(full, forAgent, maxMessage, func() string {
		if r.Hold.Stop {
			return fmt.Sprintf("The rule %s does not allow this call.", quote(r.ID))
		}
		return fmt.Sprintf("The rule %s asks for approval.", quote(r.ID))
	})
	return &reason
}

// conditionForAny tries a condition that reads agent with each agent in the chain
// that the rule is over, so that no agent escapes a rule by delegating the call.
func (s *sheet) conditionForAny(r *policy.Rule) (applies bool, err error) {
	if len(s.d.agents) == 1 || r.When == nil || !r.When.Reads("agent") {
		return s.condition(r)
	}
	for _, name := range s.d.agents {
		if !applies && err == nil && (r.Agent == nil || r.Agent.Match(name)) {
			s.vars.Agent.ID = name
			applies, err = s.condition(r)
		}
	}
	s.vars.Agent.ID = s.d.sig.Agent
	return applies, err
}

// condition reports whether a rule applies. In a replay, a condition that is
// settled without a fact that was never recorded leaves no gap.
func (s *sheet) condition(r *policy.Rule) (bool, error) {
	if r.When == nil {
		return true, nil
	}
	holds, err := r.When.Bool(&s.vars)
	if firstRead(r.When, s.unrecorded) >= 0 && (err != nil || !s.sameIfPresent(r, holds)) {
		s.need(r.When)
	}
	return holds != r.Unless, err
}

// sameIfPresent reports whether a condition gives the same answer with the
// unrecorded facts present but unreadable as it gave with them absent.
func (s *sheet) sameIfPresent(r *policy.Rule, absent bool) bool {
	if others := s.unrecorded[firstRead(r.When, s.unrecorded)+1:]; firstRead(r.When, others) >= 0 {
		return false // With two such facts, one might be present and the other not.
	}
	vars := s.vars
	vars.Facts = copyOf(vars.Facts)
	for _, sl := range s.unrecorded {
		vars.Facts[sl.fact] = expr.Unknown{}
	}
	present, err := r.When.Bool(&vars)
	return err == nil && present == absent
}

func (j *judgement) checkRules() {
	j.evaluateRules()
	for _, r := range j.rules {
		if r.reason != nil {
			j.hold(*r.reason)
		}
		check := Check{Kind: KindRule, Name: r.ID, Pos: r.Pos, Unless: r.Unless}
		if r.When == nil {
			j.close(check)
		} else {
			j.explain(check, r.When)
		}
	}
}

// checkRisk asks for an action that is risky in itself, and for all but the reads
// of a supervised agent. Observe mode does not lift supervision.
func (j *judgement) checkRisk() {
	a := j.d.action
	if a.Risk.Rank() > policy.Low.Rank() {
		j.hold(Reason{Code: CodeRisk, Verdict: Ask, Risk: a.Risk,
			Message: say("The action %s is of %s risk, so it needs approval.", quote(j.d.sig.Action), a.Risk)})
	}
	j.close(Check{Kind: KindRisk, Name: string(a.Risk), Pos: a.Pos})
	for _, name := range j.d.agents {
		agent := j.d.p.Agents[name]
		if agent.Autonomy != policy.Supervised {
			continue
		}
		if a.Effect != policy.Read {
			j.add(Reason{Code: CodeRisk, Verdict: Ask, Risk: policy.Medium,
				Message: say("The agent %s is supervised, so everything but a read needs approval.", quote(name))})
		}
		j.close(Check{Kind: KindSupervised, Name: name, Pos: agent.Pos})
	}
}

// held starts the reason of a rule that applies or a limit that is passed.
func held(h policy.Hold, code Code, id string) Reason {
	switch {
	case h.Stop:
		return Reason{Code: code, ID: id, Verdict: Stop}
	case h.Gate != "":
		return Reason{Code: code, ID: id, Verdict: Ask, Gate: h.Gate}
	case h.Risk != "":
		return Reason{Code: code, ID: id, Verdict: Ask, Risk: h.Risk}
	}
	return Reason{Code: code, ID: id, Verdict: Ask, Risk: policy.Medium}
}
