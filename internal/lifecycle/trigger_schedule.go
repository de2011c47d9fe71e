package lifecycle

import (
	"context"
	"slices"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/store"
)

// maxLate is how late a schedule still fires.
const maxLate = time.Hour

// QueueSchedules queues a firing for each schedule that has come due. Any number of
// replicas may call it: the firing and the note of it are in one commit.
func (rt *Runtime) QueueSchedules(ctx context.Context) error {
	due := false
	err := rt.read(ctx, call.Caller{}, func(t *txn) error {
		due = slices.ContainsFunc(t.policy().Triggers, func(trigger *policy.Trigger) bool { return rt.scheduleDue(t, trigger) })
		return nil
	})
	if err != nil || !due {
		return err
	}
	return rt.system(ctx, func(t *txn) error {
		for _, trigger := range t.policy().Triggers {
			if rt.scheduleDue(t, trigger) {
				rt.queueSchedule(t, trigger)
			}
		}
		return nil
	})
}

// scheduleMark returns a schedule's row, and when it was last dealt with. That is zero if it is new or changed.
func (t *txn) scheduleMark(trigger *policy.Trigger) (key store.EventKey, text string, last time.Time) {
	key = store.EventKey{Kind: rowSchedule, Name: t.keys.Hash("schedule", trigger.ID)}
	text = trigger.Schedule.Text + " " + t.policy().Location.String()
	if row := t.EventRow(key); row != nil && row.Text == text {
		last = row.At
	}
	return key, text, last
}

func (rt *Runtime) scheduleDue(t *txn, trigger *policy.Trigger) bool {
	if trigger.Schedule == nil || !t.keepsSchedule(trigger) {
		return false
	}
	_, _, last := t.scheduleMark(trigger)
	if last.IsZero() {
		return true
	}
	next := trigger.Schedule.Next(last)
	return !next.IsZero() && !next.After(t.Now())
}

// queueSchedule fires for the latest time that has come, unless that is too long ago.
func (rt *Runtime) queueSchedule(t *txn, trigger *policy.Trigger) {
	key, text, last := t.scheduleMark(trigger)
	now := t.Now()
	t.PutEventRow(key, &store.EventRow{At: now, Text: text}, time.Time{})
	if last.IsZero() {
		return
	}
	first := trigger.Schedule.Next(last)
	if earliest := now.Add(-maxLate); last.Before(earliest) {
		last = earliest
	}
	var latest time.Time
	for at := trigger.Schedule.Next(last); !at.IsZero() && !at.After(now); at = trigger.Schedule.Next(at) {
		latest = at
	}
	if !first.Equal(latest) {
		rt.log.Warn("a schedule missed its time", "trigger", trigger.ID, "first_missed", first, "fires_now", !latest.IsZero())
	}
	if latest.IsZero() {
		return
	}
	switch f, err := newFiring(t.policy(), trigger, ScheduleEvent(trigger.ID, latest), now); {
	case err != nil:
		rt.misfired(trigger.ID, err.Error())
	case f != nil && t.counted(waitingFirings) >= maxWaitingFirings:
		rt.misfired(trigger.ID, "too many firings are waiting")
	case f != nil:
		t.queueFiring(f)
	}
}

// ScheduleEvent returns the event of a trigger's schedule that is due at a time.
func ScheduleEvent(trigger string, at time.Time) decision.Event {
	return decision.Event{ID: at.UTC().Format(time.RFC3339), Source: "schedule/" + trigger, Type: "schedule", Time: at.UTC(), Trigger: trigger}
}

// keepsSchedule reports whether a schedule fires here: at the open sites of its agent, or else at the centre.
func (t *txn) keepsSchedule(trigger *policy.Trigger) bool {
	here, atCentre := "", true
	if own := t.Snapshot().Tenure; own != nil {
		if !own.Closed.IsZero() {
			return false
		}
		here = own.Lease.Site
	}
	for name, site := range t.policy().Sites {
		if site.Agents.Match(trigger.Agent) {
			if atCentre = false; name == here {
				return true
			}
		}
	}
	return atCentre && here == ""
}
