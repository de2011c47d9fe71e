package policy

import (
	"testing"
	"time"
)

func TestCalendarWindows(t *testing.T) {
	for _, tt := range []struct {
		name, zone, window, now, start string
		hours                          float64
	}{
		{"local midnight", "Asia/Tokyo", "day", "2026-01-01T15:00:00Z", "2026-01-02T00:00:00+09:00", 24},
		{"short day", "Europe/Berlin", "day", "2026-03-29T12:00:00Z", "2026-03-29T00:00:00+01:00", 23},
		{"long day", "Europe/Berlin", "day", "2026-10-24T22:30:00Z", "2026-10-25T00:00:00+02:00", 25},
		{"repeated hour, first", "Europe/Berlin", "hour", "2026-10-25T00:30:00Z", "2026-10-25T02:00:00+02:00", 1},
		{"repeated hour, second", "Europe/Berlin", "hour", "2026-10-25T01:30:00Z", "2026-10-25T02:00:00+01:00", 1},
		{"Sunday ends the week", "America/New_York", "week", "2026-03-08T20:00:00Z", "2026-03-02T00:00:00-05:00", 167},
		{"month", "America/New_York", "month", "2026-11-30T20:00:00Z", "2026-11-01T00:00:00-04:00", 721},
		{"leap month", "UTC", "month", "2028-02-29T23:59:59Z", "2028-02-01T00:00:00Z", 696},
		{"no midnight", "America/Sao_Paulo", "day", "2018-11-04T12:00:00Z", "2018-11-04T01:00:00-02:00", 23},
		{"two midnights", "America/Havana", "day", "2023-11-05T12:00:00Z", "2023-11-05T00:00:00-04:00", 25},
		{"offset of 45 minutes", "Asia/Kathmandu", "hour", "2026-01-01T00:00:00Z", "2026-01-01T05:00:00+05:45", 1},
	} {
		loc, _ := time.LoadLocation(tt.zone)
		now, _ := time.Parse(time.RFC3339, tt.now)
		start, end := Window{Calendar: tt.window}.Bounds(now, loc)
		if start.Format(time.RFC3339) != tt.start || end.Sub(start).Hours() != tt.hours {
			t.Errorf("%s: got %v to %v, want %v hours from %s", tt.name, start, end, tt.hours, tt.start)
		}
	}
}

// A gap or an overlap between two windows would lose or repeat a charge.
func TestWindowsTileTime(t *testing.T) {
	for _, zone := range []string{"Europe/Berlin", "America/Santiago", "America/Havana", "Australia/Lord_Howe", "Pacific/Apia"} {
		loc, err := time.LoadLocation(zone)
		if err != nil {
			t.Fatal(err)
		}
		for _, w := range []Window{{Calendar: "hour"}, {Calendar: "day"}, {Calendar: "week"}, {Calendar: "month"}} {
			for _, year := range []int{2011, 2026, 2040} {
				at, _ := w.Bounds(time.Date(year, 1, 1, 0, 0, 0, 0, loc), loc)
				for at.Before(time.Date(year+1, 2, 1, 0, 0, 0, 0, loc)) {
					start, end := w.Bounds(at, loc)
					sameStart, sameEnd := w.Bounds(end.Add(-1), loc)
					if !start.Equal(at) || !end.After(at) || !sameStart.Equal(start) || !sameEnd.Equal(end) {
						t.Fatalf("%s %s at %v: %v to %v, but %v to %v at its end", zone, w, at, start, end, sameStart, sameEnd)
					}
					at = end
				}
			}
		}
	}
}
