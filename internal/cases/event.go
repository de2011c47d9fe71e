package cases

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// receives reports whether the step is an event, and not a call.
func (s Step) receives() bool { return s.Event != nil && s.Action == "" }

// Name returns the step's action, or says which event it is.
func (s Step) Name() string {
	if s.receives() {
		return "the event " + cmp.Or(s.Event.Type, s.Event.Trigger)
	}
	return s.Action
}

func checkKind(s Step, n *document.Node) {
	if !s.receives() {
		n.Require("action")
		n.Require("expect")
		if fires := n.Get("fires"); fires != nil {
			fires.Key().Errorf(`only an event fires triggers; give this step an "event" and no "action"`)
		}
		return
	}
	for _, key := range []string{"agent", "purpose", "args", "paths", "cost"} {
		if at := n.Get(key); at != nil {
			at.Key().Errorf(`with no "action", a trigger makes the call; remove %q, or add the action`, key)
		}
	}
}

// Event reads an event from a JSON object with the keys of a step's.
func Event(p *policy.Policy, text string) (*decision.Event, error) {
	n, err := document.Parse("the event", []byte(text))
	if err != nil {
		return nil, err
	}
	if !json.Valid([]byte(text)) {
		return nil, errors.New(`give one JSON object, such as '{"type": "oven.temp", "data": 310}'`)
	}
	return readEvent(p, n), n.Err()
}

func readEvent(p *policy.Policy, n *document.Node) *decision.Event {
	if n == nil {
		return nil
	}
	n.Keys("type", "subject", "source", "id", "time", "data", "trigger")
	e := &decision.Event{
		Type: n.Get("type").Text(), Subject: n.Get("subject").Text(), Source: n.Get("source").Text(), ID: n.Get("id").Text(),
		Time: readTime(p, n.Get("time")), Data: readJSON(n.Get("data")), Trigger: n.Get("trigger").Text(),
	}
	if trigger := p.Trigger(e.Trigger); e.Type == "" && (trigger == nil || trigger.Schedule == nil) && !n.Failed() {
		n.Errorf(`an event needs a "type", or the id of a schedule as its "trigger"`)
	}
	return e
}

// eventAt returns the step's event, with the defaults that follow from its time.
func (s Step) eventAt(now time.Time) *decision.Event {
	if s.Event == nil {
		return nil
	}
	e := *s.Event
	if e.Time.IsZero() {
		e.Time = now
	}
	if e.Type == "" {
		e = lifecycle.ScheduleEvent(e.Trigger, e.Time)
	}
	return &e
}

// receive plays each call that the event's triggers propose, and keeps the strictest decision.
func (s Step) receive(r *lifecycle.Rehearsal) (played Played, err error) {
	got, calls := r.Receive(*s.eventAt(r.Now()))
	played.Fired, played.Problems = got.Fired, got.Problems
	for _, c := range calls {
		x, err := s.play(r, c.Run, c.Signal)
		if err != nil {
			return played, err
		}
		if x.Result.Verdict > played.Result.Verdict {
			played.Explanation = x
		}
	}
	return played, nil
}

// compareFirings fails a trigger that could not be evaluated, whatever the step expects.
func (s Step) compareFirings(p Played) (differences []Difference) {
	if want, got := set(s.Fires), set(p.Fired); s.Fires != nil && !slices.Equal(want, got) {
		differences = append(differences, Difference{"fires", list(want), list(got)})
	}
	for _, problem := range p.Problems {
		differences = append(differences, Difference{"fires", "no error", problem})
	}
	return differences
}

func (w *writer) event(e *decision.Event) {
	fields := map[string]any{}
	for name, text := range map[string]string{"type": e.Type, "subject": e.Subject, "source": e.Source, "id": e.ID, "trigger": e.Trigger} {
		if text != "" {
			fields[name] = text
		}
	}
	if !e.Time.IsZero() {
		fields["time"] = e.Time.Format(time.RFC3339Nano)
	}
	if e.Data != nil {
		fields["data"] = w.parse("the event's data", e.Data)
	}
	w.put("event", yamlValue(fields))
}
