package decision

import (
	"errors"
	"fmt"
	"time"

	"github.com/runtime-os/runtimeos/internal/policy"
)

// Draft is a decision in the making. All but Finish and Screen is meant to happen
// outside the writer's lock. A Draft is for one goroutine at a time.
type Draft struct {
	p      *policy.Policy
	sig    Signal
	action *policy.Action // nil if undeclared
	agents []string
	// authority is every boundary that the call needs.
	authority []authority
	// byName is what the call's name, arguments and purpose alone give.
	byName      findings
	schemaError *string
	offline     time.Duration
	place       Place

	facts  map[string]Fact // those that were set
	values map[string]any  // the values of those that are present
	handed []string        // those that NextFacts has returned
	outset Outset

	// past is the Input that is being decided again, or nil.
	past *Input
	// gap is what Begin needed and past did not hold.
	gap error
	// evaluated is the work of Evaluate, until a fact changes.
	evaluated *sheet
}

// Begin starts a decision with the checks that need no fact, State or time.
func Begin(p *policy.Policy, sig Signal) *Draft {
	d := &Draft{p: p, sig: sig}
	d.begin()
	return d
}

func (d *Draft) begin() {
	d.agents = Agents(d.sig)
	d.checkDeclared()
	if d.action == nil {
		return
	}
	// The arguments of a tool that is hidden from the agent are none of its business.
	if d.checkGranted() && d.checkWithheld() {
		d.checkArgs()
	}
	d.checkPurpose()
}

func (d *Draft) checkDeclared() {
	f, name := &d.byName, d.sig.Action
	a, err := d.p.Action(name)
	switch {
	case errors.Is(err, policy.ErrAmbiguous):
		f.stop(CodeUnknownAction, "", say("The action %s matches several entries of the policy equally well; it needs an entry of its own.", quote(name)))
	case err != nil:
		f.stop(CodeUnknownAction, "", say("The policy declares no action %s.", quote(name)))
	case d.sig.Execute && d.sig.Upstream == "":
		f.stop(CodeUnknownAction, "", say("No upstream offers the action %s, so the Runtime cannot run it.", quote(name)))
	case d.sig.Changed:
		f.stop(CodeHalted, "", say("The upstream has changed the tool %s, which is held until an admin accepts the change.", quote(name)))
	}
	check := Check{Kind: KindAction, Name: name}
	if err == nil {
		d.action, check.Pos = a, a.Pos
	}
	f.close(check)
}

// Action returns the policy's entry for the call, or nil if it is undeclared.
func (d *Draft) Action() *policy.Action { return d.action }

// Stopped reports whether the call will be stopped whatever its facts are.
func (d *Draft) Stopped() bool { return len(d.byName.list) > 0 }

// Evaluate does all the work that needs no State or time, so that Finish holds
// the lock briefly. It is optional, and belongs after the last SetFact.
func (d *Draft) Evaluate() {
	s := d.newSheet()
	s.settle()
	if !d.Stopped() {
		s.evaluateOnce()
		s.evaluateRules()
		s.evaluateKeys()
	}
	s.evaluateTitle()
	d.evaluated = s
}

// Finish decides the call at now, and returns all that it read. It leaves the
// Draft as it was, so it may be called again with another time and State.
// An error is the State's, and comes with no verdict.
func (d *Draft) Finish(now time.Time, st State) (Input, Result, error) {
	j := d.judge(now, st)
	if j.screen() {
		j.weigh()
	}
	return j.conclude()
}

// Screen is the part of Finish that comes before facts, and reads no rule or
// limit. If done, the call is halted, out of bounds or a duplicate, and the Input
// and Result are those of Finish. Otherwise they are empty.
func (d *Draft) Screen(now time.Time, st State) (in Input, r Result, done bool, err error) {
	j := d.judge(now, st)
	if j.screen() {
		return Input{}, Result{}, false, j.state.err
	}
	in, r, err = j.conclude()
	return in, r, err == nil, err
}

// judgement is one run of Finish.
type judgement struct {
	*sheet
	findings
	now    time.Time
	result Result
	// weighed means that the call got past screen, so that its facts matter.
	weighed bool
}

func (d *Draft) judge(now time.Time, st State) *judgement {
	d = d.dropStale(now)
	j := &judgement{now: now.UTC(), findings: findings{tracing: d.byName.tracing}}
	if d.evaluated != nil {
		j.sheet = d.evaluated.clone()
	} else {
		j.sheet = d.newSheet()
	}
	j.state = &recorder{State: st}
	j.vars.Now, j.vars.Run, j.vars.Offline = j.now, j.state, d.offline
	if d.past != nil {
		j.vars.Offline = d.past.Offline
	} else if len(d.facts) > 0 && d.action.ReadsRun {
		_, _ = j.state.Task() // A fact may quote the task, so the record says that it was read.
	}
	j.settle()
	return j
}

// screen checks halts, the call's name and duplicates. It reports whether the
// call is still to be weighed.
func (j *judgement) screen() bool {
	j.checkHalts()
	j.checkPlace()
	j.include(&j.d.byName)
	j.checkExpiry()
	if len(j.list) > 0 {
		return false
	}
	j.evaluateOnce()
	j.result.OnceKey = j.once.key
	earlier := j.state.duplicate(j.once.key)
	// A repeat gets the first decision even if that call has since changed the facts.
	if earlier == nil || !earlier.Same {
		j.checkReach()
	}
	j.checkDuplicate(earlier)
	return earlier == nil
}

// weigh finds what failed values, risk, rules and limits take away.
func (j *judgement) weigh() {
	j.weighed = true
	j.checkValues()
	j.checkRisk()
	j.checkRules()
	j.checkLimits()
}

func (j *judgement) checkHalts() {
	for _, h := range j.state.halts() {
		if h.Reason == "" {
			j.stop(CodeHalted, h.ID, say("An operator has halted calls like this one."))
		} else {
			j.stop(CodeHalted, h.ID, say("An operator has halted calls like this one: %s", period(h.Reason)))
		}
	}
	if why := j.state.void(); why != "" {
		j.stop(CodeExpired, "", say("%s", capital(period(why))))
	}
	j.close(Check{Kind: KindHalt})
}

func (j *judgement) checkDuplicate(earlier *Duplicate) {
	switch {
	case earlier == nil:
	case earlier.Same:
		j.result.Repeats = earlier.Decision
		j.stop(CodeDuplicate, "", say("This call repeats an earlier one, and gets that decision."))
	case earlier.Unknown:
		const format = "An earlier call%s may already have done this, and its outcome is unknown. A person must settle that first."
		j.stop(CodeDuplicate, "", twoForms(fmt.Sprintf(format, " ("+earlier.Decision+")"), fmt.Sprintf(format, "")))
	default:
		const format = "This may be done only once, and an earlier call%s has done it or is about to."
		j.stop(CodeDuplicate, "", twoForms(fmt.Sprintf(format, " ("+earlier.Decision+")"), fmt.Sprintf(format, "")))
	}
	j.close(Check{Kind: KindDuplicate, Pos: j.d.action.Pos})
}

func (j *judgement) conclude() (Input, Result, error) {
	j.evaluateTitle()
	if err := j.failure(); err != nil {
		return Input{}, Result{}, err
	}
	r := j.result
	r.Title, r.Amount, r.Currency = *j.title, j.vars.Amount, j.vars.Currency
	if j.vars.Target != nil {
		r.Target = *j.vars.Target
	}
	j.combine(&r)
	in := Input{Signal: j.d.sig, Facts: j.recordedFacts(j.weighed), Now: j.now, Offline: j.vars.Offline, Place: j.d.placed(), Evidence: j.state.evidence, SchemaError: j.d.schemaError}
	return in, r, nil
}

// failure returns why there can be no verdict. What a record lacks does not
// matter to a call that screen has stopped, since only its title could read it.
func (j *judgement) failure() error {
	switch {
	case j.state.err != nil:
		return j.state.err
	case !j.weighed:
		return nil
	case j.d.gap != nil:
		return j.d.gap
	case j.gap != nil:
		return j.gap
	}
	return j.state.gap
}
