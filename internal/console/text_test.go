package console

import (
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/insight"
	"github.com/runtime-os/runtimeos/internal/view"
)

func TestTextAndFigures(t *testing.T) {
	for _, c := range [][2]string{
		{string(isolated(`<a href="x">&`)), `<bdi>&lt;a href=&#34;x&#34;&gt;&amp;</bdi>`},
		{string(isolated("שלום\u2066<\x00")), `<bdi>שלום<span class="unseen">U+2066</span>&lt;<span class="unseen">U+0000</span></bdi>`},
		{insight.Spell("a\u3164b\ufe0f\u00adc\x1b"), "a[U+3164]b[U+FE0F][U+00AD]c[U+001B]"},
		{escapeUnseen("\"\U000E0041\""), `"\udb40\udc41"`},
		{money("1234567.5", "USD"), "1,234,567.50 USD"},
		{money("-1000.00001", "BTC"), "-1,000.00001 BTC"},
		{money("999.5", ""), "999.5"},
		{spoken(59*time.Minute + 50*time.Second), "1 h"},
		{spoken(90 * time.Minute), "90 min"},
		{spoken(-72 * time.Hour), "3 days"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestOnlyASuccessIsDone(t *testing.T) {
	for _, c := range []struct {
		status   view.Status
		outcomes []call.Outcome
		want     string
	}{
		{view.Permitted, nil, "Permitted, not run"},
		{view.Permitted, []call.Outcome{call.Succeeded}, "Ran, may run again"},
		{view.Used, []call.Outcome{call.Running}, "Running"},
		{view.Used, []call.Outcome{call.Unknown, call.Succeeded}, "Outcome unknown"},
		{view.Used, []call.Outcome{call.Failed, call.Succeeded}, "Partly failed"},
		{view.Used, []call.Outcome{call.Failed}, "Failed"},
		{view.Used, []call.Outcome{call.Succeeded}, "Done"},
	} {
		d := view.Decision{Status: c.status}
		for _, outcome := range c.outcomes {
			d.Executions = append(d.Executions, view.Execution{Outcome: outcome})
		}
		if got := Status(d).Text; got != c.want {
			t.Errorf("%s %v is %q, want %q", c.status, c.outcomes, got, c.want)
		}
	}
}
