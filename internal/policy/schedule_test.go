package policy_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/policy"
)

func TestSchedules(t *testing.T) {
	for _, c := range []struct{ name, zone, cron, after, want string }{
		{"a skipped time fires as the clocks change", "Europe/Berlin", "30 2 * * *", "2026-03-28T00:00:00Z", "03-28 02:30+01, 03-29 03:00+02, 03-30 02:30+02"},
		{"a repeated time fires once", "Europe/Berlin", "30 2 * * *", "2026-10-24T00:00:00Z", "10-24 02:30+02, 10-25 02:30+02, 10-26 02:30+01"},
		{"from within the repeated hour", "Europe/Berlin", "30 2 * * *", "2026-10-25T01:10:00Z", "10-26 02:30+01"},
		{"from just before the change", "Europe/Berlin", "30 2 * * *", "2026-03-29T00:59:59.5Z", "03-29 03:00+02"},
		{"every hour, in autumn", "Europe/Berlin", "@hourly", "2026-10-24T23:30:00Z", "10-25 02:00+02, 10-25 02:00+01, 10-25 03:00+01"},
		{"every hour, in spring", "Europe/Berlin", "30 * * * *", "2026-03-29T00:00:00Z", "03-29 01:30+01, 03-29 03:30+02"},
		{"a midnight that is skipped", "America/Santiago", "@daily", "2026-09-05T12:00:00Z", "09-06 01:00-03, 09-07 00:00-03"},
		{"half an hour of change", "Australia/Lord_Howe", "45 1 * * *", "2026-04-04T00:00:00Z", "04-05 01:45+11, 04-06 01:45+10"},
		{"weekdays", "America/New_York", "0 9 * * MON-FRI", "2026-03-06T00:00:00Z", "03-06 09:00-05, 03-09 09:00-04"},
		{"a day that some months lack", "UTC", "0 0 31 * *", "2026-01-31T00:00:00Z", "03-31 00:00+00, 05-31 00:00+00"},
		{"the last day", "UTC", "0 18 L * *", "2026-02-01T00:00:00Z", "02-28 18:00+00, 03-31 18:00+00"},
		{"a leap day", "Europe/Berlin", "0 0 29 2 *", "2026-01-01T00:00:00Z", "02-29 00:00+01"},
		{"a day or a weekday", "UTC", "0 0 13 * FRI", "2026-01-08T00:00:00Z", "01-09 00:00+00, 01-13 00:00+00, 01-16 00:00+00"},
	} {
		t.Run(c.name, func(t *testing.T) {
			loc, err := time.LoadLocation(c.zone)
			if err != nil {
				t.Fatal(err)
			}
			s, err := policy.ParseSchedule(c.cron, loc)
			if err != nil {
				t.Fatal(err)
			}
			at, _ := time.Parse(time.RFC3339, c.after)
			var got []string
			want := strings.Split(c.want, ", ")
			for range want {
				at = s.Next(at)
				got = append(got, at.In(loc).Format("01-02 15:04-07"))
			}
			if !slices.Equal(got, want) {
				t.Errorf("it fires at %q, want %q", got, want)
			}
		})
	}
}

func TestADailyScheduleFiresOnceOnEveryDay(t *testing.T) {
	for _, zone := range []string{"Europe/Berlin", "America/Santiago", "Australia/Lord_Howe", "Africa/Casablanca"} {
		for _, cron := range []string{"0 0 * * *", "30 2 * * *", "0 3 * * *", "59 23 * * *"} {
			loc, _ := time.LoadLocation(zone)
			s, err := policy.ParseSchedule(cron, loc)
			if err != nil {
				t.Fatal(err)
			}
			at := time.Date(2039, 12, 31, 23, 59, 59, 0, loc)
			for day := range 800 {
				want := time.Date(2040, 1, 1+day, 12, 0, 0, 0, time.UTC).Format(time.DateOnly)
				if at = s.Next(at); at.In(loc).Format(time.DateOnly) != want {
					t.Fatalf("%q in %s fires at %v, want %s", cron, zone, at.In(loc), want)
				}
			}
		}
	}
}
