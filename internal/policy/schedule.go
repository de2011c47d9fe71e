package policy

import (
	"fmt"
	"strings"
	"time"

	"github.com/adhocore/gronx"
)

// Schedule is a cron expression in a time zone.
type Schedule struct {
	Text string
	loc  *time.Location
	// hourly schedules follow the time that passes, and the others the clock on the wall.
	hourly bool
}

// ParseSchedule reads five cron fields, six with seconds first, or a word such as @daily.
func ParseSchedule(text string, loc *time.Location) (*Schedule, error) {
	s := &Schedule{Text: strings.Join(strings.Fields(text), " "), loc: loc}
	fields, err := gronx.Segments(s.Text)
	if err != nil || len(fields) != 6 || !gronx.IsValid(s.Text) {
		return nil, fmt.Errorf(`%q is not a schedule; write minute, hour, day, month and weekday, as in "30 9 * * MON-FRI", or @hourly, @daily, @weekly or @monthly`, text)
	}
	s.hourly = fields[2] == "*"
	if s.tick(time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return nil, fmt.Errorf("%q names no day that exists; correct its day or its month", text)
	}
	return s, nil
}

// Next returns the first firing after a time, or zero if there is none. A time of day
// that the clocks skip fires as they change, and one that they repeat fires the first
// time only. A schedule for every hour fires in each hour that passes.
func (s *Schedule) Next(after time.Time) time.Time {
	after = after.Truncate(time.Second)
	for period := after.In(s.loc); ; {
		start, end := period.ZoneBounds()
		if !end.IsZero() && !end.After(period) {
			// Past a zone's table, Go ends each year after 365 days, even a leap year.
			end = end.Add(24 * time.Hour)
		}
		offset := offsetAt(period)
		wall := after.UTC().Add(offset)
		if last := start.Add(-time.Second); !s.hourly && !start.IsZero() {
			if reached := last.UTC().Add(offsetAt(last)); reached.After(wall) || after.Before(start) {
				wall = reached
			}
		}
		next := s.tick(wall)
		if next.IsZero() {
			return next
		}
		if next = next.Add(-offset); next.Before(start) {
			next = start
		}
		if end.IsZero() || next.Before(end) {
			return next.UTC()
		}
		period, after = end, end.Add(-time.Second)
	}
}

// tick returns the first match after a reading of the wall clock, both written as UTC.
func (s *Schedule) tick(wall time.Time) time.Time {
	next, err := gronx.NextTickAfter(s.Text, wall, false)
	if err != nil || !next.After(wall) {
		return time.Time{}
	}
	return next
}

func offsetAt(t time.Time) time.Duration {
	_, seconds := t.Zone()
	return time.Duration(seconds) * time.Second
}
