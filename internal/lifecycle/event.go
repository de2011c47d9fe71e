package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

const (
	// MaxEvents is the most events in one delivery, which bounds its turn with the writer.
	MaxEvents = 256
	// MaxEventData is the most bytes in an event's data.
	MaxEventData = 256 << 10

	maxAttribute = 1024
	// maxAhead is how far a sender's clock may run ahead.
	maxAhead = time.Minute
	// An id is remembered for longer if it fired a trigger, as senders of webhooks retry for days.
	seenFor, firedFor = 24 * time.Hour, 7 * 24 * time.Hour
	// staleFor keeps a reading past its max_age, so that a trace can say how old it was.
	staleFor = time.Hour
)

// The kinds of row in the events table.
const (
	rowSeen     = "seen"     // by source, type and id
	rowReading  = "reading"  // by type and subject: At, Sealed
	rowFiring   = "firing"   // by number: Sealed, and its run as Text
	rowCounter  = "counter"  // Count
	rowSchedule = "schedule" // by trigger: the schedule as Text, dealt with up to At
	rowToken    = "token"    // its id as Text
)

// roleSender is the role of an app's token that lists event types. Nothing else admits it.
const roleSender call.Role = "event sender"

// Event is an event as it arrives. Without an ID it is never a duplicate, and without a Time it is dated now.
type Event struct {
	decision.Event
	// Cause is the decision or the run that led to it, if its sender says so.
	Cause string
}

// arrival is an event, with the work done outside the lock.
type arrival struct {
	Event
	seen     store.EventKey // has no Name if the event had no id
	readings map[store.EventKey][]byte
	keep     time.Duration
	firings  []*firing
	problems []string
}

// Now returns the Runtime's time.
func (rt *Runtime) Now() time.Time { return rt.now() }

// SendEvents takes events from the holder of a token: all of them, or none.
func (rt *Runtime) SendEvents(ctx context.Context, who call.Caller, events []Event) (view.Received, error) {
	if err := MaySendEvents(who); err != nil {
		return view.Received{}, err
	}
	var types policy.Globs
	if err := rt.read(ctx, who, func(t *txn) error {
		err := t.checkToken()
		if err == nil {
			types = t.Token(who.Token).Events
		}
		return err
	}); err != nil {
		return view.Received{}, err
	}
	if len(types) == 0 {
		types = policy.Globs{"*"}
	}
	return rt.Receive(ctx, who.Token, types, events)
}

// MaySendEvents refuses a caller who can send no event at all.
func MaySendEvents(who call.Caller) error {
	if who.Role == roleSender {
		return nil
	}
	return allow(who, "send events", call.RoleApp)
}

// Receive takes events from a sender that its caller has authenticated, and that may send
// these types. It returns once they are durable, and appends no record.
func (rt *Runtime) Receive(ctx context.Context, via string, types policy.Globs, events []Event) (view.Received, error) {
	if len(events) > MaxEvents {
		return view.Received{}, refuse(CodeInvalid, "A batch holds at most %d events, and this has %d. Split it.", MaxEvents, len(events))
	}
	p, now := rt.store.Snapshot().Policy, rt.now().UTC()
	arrivals := make([]*arrival, len(events))
	for i, e := range events {
		if !types.Match(e.Type) {
			return view.Received{}, refuse(CodeForbidden, "This sender may not send events of the type %q. It may send %s.", call.Shorten(e.Type, 60), either(types))
		}
		if err := e.Check(now); err != nil {
			return view.Received{}, refuse(CodeInvalid, "Event %d: %v. No event of this request was taken.", i+1, err)
		}
		e.Via = via
		arrivals[i] = (&txn{keys: rt.keys}).prepareEvent(p, e, now)
	}
	if err := rt.checkRoom(); err != nil {
		return view.Received{}, err
	}
	received := view.Received{Events: make([]view.Reception, len(arrivals))}
	err := rt.system(ctx, func(t *txn) error {
		if t.counted(waitingFirings) >= maxWaitingFirings && slices.ContainsFunc(arrivals, func(a *arrival) bool { return a.firings != nil }) {
			return errBacklog
		}
		for i, a := range arrivals {
			received.Events[i] = t.takeEvent(a)
		}
		return nil
	})
	if err != nil && !errors.Is(err, errBacklog) {
		return view.Received{}, cmp.Or[error](ctx.Err(), errStoreAway)
	}
	for _, r := range received.Events {
		for _, problem := range r.Problems {
			trigger, why, _ := strings.Cut(problem, ": ")
			rt.misfired(trigger, why)
		}
	}
	return received, err
}

// Check says why an event cannot be taken at a time, or returns nil.
func (e Event) Check(now time.Time) error {
	for pair := range slices.Chunk([]string{"id", e.ID, "source", e.Source, "type", e.Type, "subject", e.Subject}, 2) {
		if len(pair[1]) > maxAttribute || !utf8.ValidString(pair[1]) || strings.ContainsFunc(pair[1], unicode.IsControl) {
			return fmt.Errorf("its %s must be UTF-8 text of at most %d bytes, with no control character", pair[0], maxAttribute)
		}
	}
	switch {
	case len(e.Data) > MaxEventData:
		return fmt.Errorf("its data is over %d KiB; send a reference to it", MaxEventData>>10)
	case e.Time.Sub(now) > maxAhead:
		return fmt.Errorf("its time is %s ahead of the Runtime's; set the sender's clock", e.Time.Sub(now).Round(time.Second))
	case e.Time.UTC().Year() < 1:
		return fmt.Errorf("its time is in the year %d; set the sender's clock", e.Time.UTC().Year())
	}
	return nil
}

// prepareEvent needs only the keys of t.
func (t *txn) prepareEvent(p *policy.Policy, e Event, now time.Time) *arrival {
	a := &arrival{Event: e}
	// A reading from the future would stay fresh for too long, and hide those that follow it.
	if a.Time = a.Time.UTC(); a.Time.IsZero() || a.Time.After(now) {
		a.Time = now
	}
	if a.ID != "" {
		// With the type in the key, a sender cannot use up the id of an event that it may not send.
		a.seen = store.EventKey{Kind: rowSeen, Name: t.keys.Hash("event", a.Source, a.Type, a.ID)}
	} else {
		a.ID = newEventID()
	}
	for _, action := range p.Actions {
		for _, f := range action.Facts {
			if f.Source != policy.FromEvent || f.Event != a.Type {
				continue
			}
			key := t.readingKey(a.Type, nil)
			if f.Subject != nil {
				key = t.readingKey(a.Type, &a.Subject)
			}
			if a.keep = max(a.keep, f.MaxAge+staleFor); a.readings == nil {
				a.readings = map[store.EventKey][]byte{}
			}
			if a.readings[key] == nil {
				a.readings[key] = t.sealEvent(key, a.Event.Event)
			}
		}
	}
	for _, trigger := range p.Triggers {
		if len(trigger.Event) == 0 || !trigger.Event.Match(a.Type) {
			continue
		}
		if f, err := newFiring(p, trigger, a.Event.Event, now); err != nil {
			a.problems = append(a.problems, fmt.Sprintf("%s: %v", trigger.ID, err))
		} else if f != nil {
			a.firings = append(a.firings, f)
		}
	}
	return a
}

func (t *txn) takeEvent(a *arrival) view.Reception {
	r := view.Reception{ID: a.ID}
	if r.Duplicate = a.seen.Name != "" && t.EventRow(a.seen) != nil; r.Duplicate {
		return r
	}
	for key, sealed := range a.readings {
		if latest := t.EventRow(key); latest == nil || !a.Time.Before(latest.At) {
			t.PutEventRow(key, &store.EventRow{At: a.Time, Sealed: sealed}, a.Time.Add(a.keep))
		}
	}
	r.Problems = slices.Clone(a.problems)
	for _, f := range a.firings {
		f.Event.Hops = t.hopsAfter(a.Cause)
		if why := t.breakLoop(f); why != "" {
			r.Problems = append(r.Problems, f.Event.Trigger+": "+why)
			continue
		}
		t.queueFiring(f)
		r.Fired = append(r.Fired, f.Event.Trigger)
	}
	switch {
	case a.seen.Name == "":
	case r.Fired != nil:
		t.PutEventRow(a.seen, &store.EventRow{}, t.Now().Add(firedFor))
	case r.Problems == nil: // Otherwise it can be sent again once that is mended.
		t.PutEventRow(a.seen, &store.EventRow{}, t.Now().Add(seenFor))
	}
	return r
}

// hopsAfter counts the firings that led to an event with this cause.
func (t *txn) hopsAfter(cause string) int {
	var event *decision.Event
	switch {
	case record.DecisionID.Names(cause) && t.Decision(cause) != nil:
		event = store.Body[record.RulingBody](t.Tx, t.Decision(cause).Index).Input.Signal.Event
	case record.RunID.Names(cause) && t.Run(cause) != nil:
		event = store.Body[record.RunBody](t.Tx, t.Run(cause).Index).Event
	}
	if event == nil {
		return 0
	}
	return event.Hops + 1
}
