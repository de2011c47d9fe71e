package decision

import (
	"cmp"
	"slices"

	"github.com/runtime-os/runtimeos/internal/policy"
)

// finding is a reason, and whether observe mode lets it through.
type finding struct {
	Reason
	waivable bool
}

// findings collects what the checks find. When tracing it keeps each check too.
type findings struct {
	list    []finding
	tracing bool
	checks  []Check
	closed  int // how many of list belong to checks
}

// add notes a finding that holds in every mode.
func (f *findings) add(r Reason) { f.list = append(f.list, finding{Reason: r}) }

func (f *findings) stop(code Code, id string, message Text) {
	f.add(Reason{Code: code, ID: id, Verdict: Stop, Message: message})
}

// hold notes a finding of risk, a rule or a limit.
func (f *findings) hold(r Reason) { f.list = append(f.list, finding{Reason: r, waivable: true}) }

// close ends a check, whose findings are those noted since the last one.
func (f *findings) close(c Check) {
	if !f.tracing {
		return
	}
	c.Verdict = Act
	for _, found := range f.list[f.closed:] {
		c.Reasons = append(c.Reasons, found.Reason)
		c.Verdict = max(c.Verdict, found.Verdict)
	}
	f.checks, f.closed = append(f.checks, c), len(f.list)
}

func (f *findings) include(other *findings) {
	f.list, f.checks = append(f.list, other.list...), append(f.checks, other.checks...)
	f.closed = len(f.list)
}

// combine gives r its verdict, risk, gates and reasons. The strictest finding wins.
func (j *judgement) combine(r *Result) {
	observing := j.d.observing()
	enforced := j.list
	if observing {
		enforced = slices.DeleteFunc(slices.Clone(j.list), func(f finding) bool { return f.waivable })
	}
	r.Verdict = strictest(enforced)
	if all := strictest(j.list); all > r.Verdict {
		r.Observed = all
	}
	if r.Verdict == Ask {
		var found bool
		if r.Gates, found = j.gatesFor(enforced); !found {
			r.Verdict, r.Observed, r.Gates = Stop, 0, nil
		}
	}

	r.Risk = policy.Low
	if j.d.action != nil {
		r.Risk = higher(r.Risk, j.d.action.Risk)
	}
	for _, f := range j.list {
		r.Risk = higher(r.Risk, f.Risk)
		r.Reasons = append(r.Reasons, f.Reason)
	}
	slices.SortFunc(r.Reasons, func(a, b Reason) int {
		return cmp.Or(cmp.Compare(b.Verdict, a.Verdict), cmp.Compare(a.Code, b.Code),
			cmp.Compare(a.ID, b.ID), cmp.Compare(a.Message.ForAgent(), b.Message.ForAgent()))
	})
}

// observing reports whether every agent behind the call is in observe mode.
func (d *Draft) observing() bool {
	return !slices.ContainsFunc(d.agents, func(name string) bool {
		agent := d.p.Agents[name]
		return agent == nil || !agent.Observe
	})
}

func strictest(list []finding) Verdict {
	v := Act
	for _, f := range list {
		v = max(v, f.Verdict)
	}
	return v
}

func higher(a, b policy.Risk) policy.Risk {
	if a == "" || b != "" && b.Rank() > a.Rank() {
		return b
	}
	return a
}

// gatesFor returns the gate of the highest risk and every gate that is named.
// For one that the policy lacks it adds a Stop, and returns false.
func (j *judgement) gatesFor(asks []finding) (names []string, found bool) {
	var risk policy.Risk
	for _, f := range asks {
		risk = higher(risk, f.Risk)
		if f.Gate != "" {
			names = append(names, f.Gate)
		}
	}
	before := len(j.list)
	if risk != "" {
		if g := j.d.p.GateFor(risk); g != nil {
			names = append(names, g.Name)
		} else {
			j.stop(CodeError, "", say("This call needs approval, but the policy has no gate for %s risk.", risk))
			j.close(Check{Kind: KindGate, Name: string(risk)})
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	for _, name := range names {
		check := Check{Kind: KindGate, Name: name}
		if g := j.d.p.Gates[name]; g != nil {
			check.Pos = g.Pos
		} else {
			j.stop(CodeError, "", say("This call needs approval, but the policy has no gate %s.", quote(name)))
		}
		j.close(check)
	}
	return names, len(j.list) == before
}
