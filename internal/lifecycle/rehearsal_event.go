package lifecycle

import (
	"maps"
	"slices"

	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/view"
)

// Fired is a call that a trigger proposes, in a run of its own.
type Fired struct {
	Run    string
	Signal decision.Signal
}

// Receive takes an event, or the ScheduleEvent of one trigger. It returns the calls that
// triggers propose, which are yet to be decided. Their tasks are not run.
func (r *Rehearsal) Receive(e decision.Event) (got view.Reception, calls []Fired) {
	t, a := r.t, &arrival{}
	if trigger := t.policy().Trigger(e.Trigger); trigger == nil || trigger.Schedule == nil {
		e.Via, r.heard = "a test", true
		a = t.prepareEvent(t.policy(), Event{Event: e}, t.Now())
	} else if f, err := newFiring(t.policy(), trigger, e, t.Now()); err != nil {
		a.problems = []string{trigger.ID + ": " + err.Error()}
	} else if f != nil {
		a.firings = []*firing{f}
	}
	got = t.takeEvent(a)
	for _, f := range a.firings {
		if f.Action == "" || !slices.Contains(got.Fired, f.Event.Trigger) {
			continue
		}
		run := t.openRun(f.Agent, &record.Run{}, &record.RunBody{Principal: f.Principal}).ID
		if f.Event.Via != "" {
			t.taintByEvent(run, f)
		}
		calls = append(calls, Fired{run, decision.Signal{Agent: f.Agent, Principal: f.Principal, Action: f.Action, Args: f.Args, Event: &f.Event}})
	}
	return got, calls
}

// withReadings adds the event facts that were not given.
func (r *Rehearsal) withReadings(p *proposal, given map[string]decision.Fact) map[string]decision.Fact {
	if !r.heard {
		return given
	}
	facts, draft := map[string]decision.Fact{}, decision.Begin(p.policy, p.signal)
	draft.SetOutset(r.t.outset(p))
	maps.Copy(facts, given)
	for name, fact := range given {
		draft.SetFact(name, fact)
	}
	for calls := draft.NextFacts(); len(calls) > 0; calls = draft.NextFacts() {
		for _, c := range calls {
			if c.Event != "" {
				facts[c.Name] = r.t.reading(c)
				draft.SetFact(c.Name, facts[c.Name])
			}
		}
	}
	return facts
}
