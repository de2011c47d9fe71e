package decision

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/expr"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// FactCall is a read that the Runtime is to make for a fact. With an Event, it is
// a look at the latest event of that type about Subject, or about any if that is nil.
type FactCall struct {
	Name, Action string
	Args         call.Args
	Event        string
	Subject      *string
}

// Outset is what is known of a call's time and run before the lock is held.
type Outset struct {
	Now       time.Time
	Task, Cwd string
}

// SetOutset gives NextFacts what the arguments of facts may read.
func (d *Draft) SetOutset(o Outset) { d.outset = o }

// earlyRun answers for the parts of a run that never change. A policy that asks
// for any other before the lock does not load.
type earlyRun struct {
	expr.Run
	outset *Outset
}

func (r earlyRun) Task() (string, error) { return r.outset.Task, nil }
func (r earlyRun) Cwd() (string, error)  { return r.outset.Cwd, nil }

// NextFacts returns the call and event facts that can be fetched now, in parallel. It
// returns each once: what is still unset at the next call, an app's facts
// included, is absent to the facts that depend on it.
func (d *Draft) NextFacts() []FactCall {
	if d.Stopped() || !slices.ContainsFunc(d.action.Facts, d.unfetched) {
		return nil
	}
	s := d.newSheet()
	s.vars.Now, s.vars.Run = d.outset.Now, earlyRun{outset: &d.outset}
	for _, def := range d.action.Facts {
		if d.unfetched(def) {
			s.pending = append(s.pending, slot{rootFacts, def.Name})
		}
	}
	s.settle()
	var calls []FactCall
	failed := false
	for _, def := range d.action.Facts {
		if !d.unfetched(def) || !s.canAsk(def) {
			continue
		}
		c, err := s.factCall(def)
		if err != nil {
			d.SetFact(def.Name, Fact{Error: err.Error()})
			failed = true
			continue
		}
		d.handed = append(d.handed, def.Name)
		calls = append(calls, c)
	}
	if len(calls) == 0 && failed {
		return d.NextFacts()
	}
	return calls
}

func (d *Draft) unfetched(def *policy.Fact) bool {
	_, set := d.facts[def.Name]
	return (def.Source == policy.FromCall || def.Source == policy.FromEvent) && !set && !slices.Contains(d.handed, def.Name)
}

func (s *sheet) canAsk(def *policy.Fact) bool {
	for _, arg := range def.Args {
		if !s.ready(arg) {
			return false
		}
	}
	return def.Subject == nil || s.ready(def.Subject)
}

func (s *sheet) factCall(def *policy.Fact) (c FactCall, err error) {
	c = FactCall{Name: def.Name, Action: def.Action, Event: def.Event}
	if def.Subject == nil {
		c.Args, err = s.factArgs(def)
		return c, err
	}
	subject, err := def.Subject.Key(&s.vars)
	if err != nil {
		return c, fmt.Errorf("its subject could not be worked out: %w", err)
	}
	c.Subject = &subject
	return c, nil
}

func (s *sheet) factArgs(def *policy.Fact) (call.Args, error) {
	fields := make(map[string]any, len(def.Args))
	for _, name := range slices.Sorted(maps.Keys(def.Args)) {
		v, err := def.Args[name].JSON(&s.vars)
		if err != nil {
			return call.Args{}, fmt.Errorf("its argument %q could not be worked out: %w", name, err)
		}
		fields[name] = v
	}
	return call.ArgsOf(fields)
}

// SetFact gives a call, event or app fact its value, or its error. It ignores any other
// name. The caller must see to it that an app supplies only app facts.
func (d *Draft) SetFact(name string, f Fact) {
	if def := d.declared(name); def != nil && def.Source != policy.FromLast {
		d.setFact(def, f)
	}
}

func (d *Draft) declared(name string) *policy.Fact {
	if d.action != nil {
		for _, def := range d.action.Facts {
			if def.Name == name {
				return def
			}
		}
	}
	return nil
}

func (d *Draft) setFact(def *policy.Fact, f Fact) {
	if d.facts == nil {
		d.facts, d.values = map[string]Fact{}, map[string]any{}
	}
	putFact(d.facts, d.values, def, f)
	d.evaluated = nil
}

// putFact stores a fact as it will be recorded, and its value if it has one.
func putFact(facts map[string]Fact, values map[string]any, def *policy.Fact, f Fact) {
	delete(values, def.Name)
	if f.Error == "" {
		if len(f.Value) == 0 {
			f.Value = json.RawMessage("null")
		}
		if v, err := call.ParseResult(f.Value); err != nil {
			f.Error = "its value cannot be read: " + err.Error()
		} else if def.Source == policy.FromLast {
			values[def.Name] = lastValue(v)
		} else {
			values[def.Name] = v
		}
	}
	if f.Error != "" {
		f.Value, f.Error = nil, call.Shorten(f.Error, maxMessage)
		if def.Source == policy.FromLast {
			values[def.Name] = expr.Unknown{} // Absent would say that there was no execution.
		}
	}
	if f.Source == "" {
		f.Source = sourceOf(def)
	}
	f.Definition = definition(def)
	facts[def.Name] = f
}

// lastValue returns a last fact as expressions read it, with its time as a timestamp.
func lastValue(v any) any {
	if v == nil {
		return expr.None{}
	}
	fields, _ := v.(map[string]any)
	text, _ := fields["at"].(string)
	if at, err := time.Parse(time.RFC3339Nano, text); err == nil {
		fields["at"] = at
	}
	return v
}

func sourceOf(def *policy.Fact) string {
	if def.Source == policy.FromApp {
		return string(def.Source)
	}
	return string(def.Source) + " " + def.Action + def.Event
}

// definition is a short hash of what a fact asks, and of whom.
func definition(def *policy.Fact) string {
	text := appendField(make([]byte, 0, 128), sourceOf(def))
	if def.Target != nil {
		text = appendField(text, def.Target.Source())
	}
	if def.Subject != nil {
		text = appendField(text, def.Subject.Source())
	}
	if def.MaxAge != 0 {
		text = appendField(text, def.MaxAge.String())
	}
	for _, name := range slices.Sorted(maps.Keys(def.Args)) {
		text = appendField(appendField(text, name), def.Args[name].Source())
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:6])
}

// readLast asks the State for a last fact. No execution is a fact too: null.
func (s *sheet) readLast(def *policy.Fact) {
	f := Fact{At: s.vars.Now}
	var target *string
	if def.Target != nil {
		if s.lacks(def.Target) != nil {
			s.unrecorded = append(slices.Clip(s.unrecorded), slot{rootFacts, def.Name})
			return
		}
		key, err := def.Target.Key(&s.vars)
		if err != nil {
			f.Error = "its target could not be worked out: " + err.Error()
		}
		target = &key
	}
	if f.Error == "" {
		var err error
		f.Value, err = s.state.Last(def.Action, target)
		if errors.Is(err, ErrNotRecorded) {
			s.unrecorded = append(slices.Clip(s.unrecorded), slot{rootFacts, def.Name})
			return
		}
		s.state.fail(err)
	}
	s.facts, s.vars.Facts = copyOf(s.facts), copyOf(s.vars.Facts)
	putFact(s.facts, s.vars.Facts, def, f)
}

// recordedFacts returns the facts for the Input. If the call was weighed, one that
// was never set has failed. If not, nobody tried to get it, so it is left out.
func (s *sheet) recordedFacts(weighed bool) map[string]Fact {
	facts := maps.Clone(s.facts)
	if !weighed {
		return facts
	}
	for _, def := range s.d.action.Facts {
		if _, set := facts[def.Name]; set || slices.Contains(s.unrecorded, slot{rootFacts, def.Name}) {
			continue
		}
		why := "it was not fetched"
		if def.Source == policy.FromApp {
			why = "no app supplied it"
		}
		put(&facts, def.Name, Fact{Error: why, Source: sourceOf(def), Definition: definition(def)})
	}
	return facts
}

// copyOf is maps.Clone, except that the copy is never nil.
func copyOf[V any](m map[string]V) map[string]V {
	out := make(map[string]V, len(m)+1)
	maps.Copy(out, m)
	return out
}

func put[V any](m *map[string]V, key string, v V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = v
}
