package gate_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/runtime-os/runtimeos/internal/gate"
)

// describe prints each gate as from>name@hour.
func describe(gates []gate.Open) string {
	var parts []string
	for _, o := range gates {
		parts = append(parts, strings.TrimPrefix(fmt.Sprintf("%s>%s@%v", o.EscalatedFrom, o.Name, o.Expires.Sub(start).Hours()), ">"))
	}
	return strings.Join(parts, " ")
}

func untilHour(hour int) time.Time {
	if hour == 0 {
		return time.Time{}
	}
	return at(hour)
}

func TestOpenAll(t *testing.T) {
	got := describe(gate.OpenAll(office(), []string{"manager", "fraud", "gone"}, start, at(10)))
	if want := "manager@4 fraud@10 gone@0"; got != want {
		t.Errorf("OpenAll = %s, want %s", got, want)
	}
}

func TestTimeout(t *testing.T) {
	tests := []struct {
		name, gates, votes string
		now, until         int
		want               string
		escalated, expired bool
		due                int
	}{
		{name: "not yet", gates: "manager", now: 3, want: "manager@4", due: 4},
		{name: "escalates on the dot", gates: "manager", now: 4, want: "manager>executive@28", escalated: true, due: 28},
		{name: "a late sweep adds no time", gates: "manager", now: 20, want: "manager>executive@28", escalated: true, due: 28},
		{name: "an outage escalates once and expires", gates: "manager", now: 28, want: "manager>executive@28", escalated: true, expired: true},
		{name: "nothing to escalate to", gates: "fraud", now: 24, want: "fraud@24", expired: true},
		{name: "one gate expires the Ask", gates: "fraud manager", now: 25, want: "fraud@24 manager>executive@28", escalated: true, expired: true},
		{name: "a satisfied gate waits for the other", gates: "fraud manager", votes: "mia", now: 23, want: "fraud@24 manager@4", due: 24},
		{name: "a vote goes to the gate that ends first", gates: "executive manager", votes: "eve", now: 5, want: "executive@24 manager@4", due: 24},
		{name: "escalation is cut at until", gates: "manager", now: 5, until: 10, want: "manager>executive@10", escalated: true, due: 10},
		{name: "no escalation at until", gates: "manager", now: 9, until: 4, want: "manager@4", expired: true},
		{name: "until has come forward", gates: "fraud", now: 2, until: 2, want: "fraud@2", expired: true},
		{name: "a satisfied Ask still ends", gates: "fraud manager", votes: "mia fay", now: 24, want: "fraud@24 manager@4", expired: true},
		{name: "a gate that is gone", gates: "gone", want: "gone@0", expired: true},
	}
	p := office()
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			c, votes := ask(p, tt.gates), strings.Fields(tt.votes)
			gates, escalated, expired := gate.Timeout(p, c, votes, at(tt.now), untilHour(tt.until))
			if got := describe(gates); got != tt.want || escalated != tt.escalated || expired != tt.expired {
				t.Errorf("Timeout = %s, %v, %v; want %s, %v, %v", got, escalated, expired, tt.want, tt.escalated, tt.expired)
			}
			if !slices.Equal(c.Gates, ask(p, tt.gates).Gates) {
				t.Error("Timeout changed its argument")
			}
			c.Gates = gates
			if due := gate.Due(p, c, votes); !expired && !due.Equal(at(tt.due)) {
				t.Errorf("Due = %v, want hour %d", due, tt.due)
			}
		})
	}
}

func TestAnOutageEndsAsPunctualSweepsDo(t *testing.T) {
	p := office()
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.SliceOfNDistinct(rapid.SampledFrom(strings.Fields("manager executive fraud lax")), 1, 4, rapid.ID).Draw(t, "gates")
		votes := rapid.SliceOfN(rapid.SampledFrom(strings.Fields("mia eve eli fay")), 0, 3).Draw(t, "votes")
		now, until := at(rapid.IntRange(0, 60).Draw(t, "now")), untilHour(rapid.IntRange(0, 60).Draw(t, "until"))
		c := gate.Call{Gates: gate.OpenAll(p, names, start, until)}

		late, _, lateExpired := gate.Timeout(p, c, votes, now, until)
		expired := false
		for !expired && !gate.Due(p, c, votes).After(now) {
			var escalated bool
			if c.Gates, escalated, expired = gate.Timeout(p, c, votes, gate.Due(p, c, votes), until); !escalated && !expired {
				t.Fatal("Timeout had no work when it was due")
			}
		}
		if expired != lateExpired || !slices.Equal(late, c.Gates) {
			t.Fatalf("late: %s, %v; punctual: %s, %v", describe(late), lateExpired, describe(c.Gates), expired)
		}
		if !until.IsZero() && !now.Before(until) && !expired {
			t.Fatal("the Ask outlived until")
		}
	})
}
