package policy

import (
	"time"

	"github.com/runtime-os/runtimeos/internal/document"
)

// String returns the window as a policy would write it.
func (w Window) String() string {
	switch {
	case w.Run:
		return "run"
	case w.Calendar != "":
		return w.Calendar
	default:
		return document.FormatDuration(w.Rolling)
	}
}

// Bounds returns the calendar period that holds now: start <= now < end. Weeks
// start on Monday. When clocks change, a day is shorter or longer, and an hour
// that is repeated is two periods. A rolling window ends at now, and a run has
// zero bounds.
func (w Window) Bounds(now time.Time, loc *time.Location) (start, end time.Time) {
	switch {
	case w.Run:
		return time.Time{}, time.Time{}
	case w.Calendar == "":
		return now.Add(-w.Rolling), now
	}
	now = now.In(loc)
	first, next := w.period(wall(now))
	inside := func(t time.Time) bool {
		return w.Calendar != "hour" && !wall(t).Before(first) && wall(t).Before(next)
	}
	// A wall time may not exist, or exist twice, so time.Date cannot find the
	// bounds. Each is reached by walking from now, one offset at a time.
	for at := now; ; at = start.Add(-1) {
		start = at.Add(first.Sub(wall(at)))
		change, _ := at.ZoneBounds()
		if change.IsZero() || start.After(change) {
			break
		}
		if start = change; !inside(start.Add(-1)) {
			break
		}
	}
	for at := now; ; at = end {
		end = at.Add(next.Sub(wall(at)))
		_, change := at.ZoneBounds()
		if !change.After(at) || end.Before(change) {
			break
		}
		if end = change; !inside(end) {
			break
		}
	}
	return start, end
}

// wall returns what t's clock shows, as a time in UTC.
func wall(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

func (w Window) period(clock time.Time) (first, next time.Time) {
	midnight := time.Date(clock.Year(), clock.Month(), clock.Day(), 0, 0, 0, 0, time.UTC)
	switch w.Calendar {
	case "hour":
		first = clock.Truncate(time.Hour)
		return first, first.Add(time.Hour)
	case "week":
		first = midnight.AddDate(0, 0, -(int(clock.Weekday())+6)%7)
		return first, first.AddDate(0, 0, 7)
	case "month":
		first = midnight.AddDate(0, 0, 1-clock.Day())
		return first, first.AddDate(0, 1, 0)
	default:
		return midnight, midnight.AddDate(0, 0, 1)
	}
}

// Earliest returns the first of two deadlines, where zero is never.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
