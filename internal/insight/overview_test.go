package insight_test

import (
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/insight"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

func TestAStandingApprovalIsNoAnswer(t *testing.T) {
	w := start(t)
	w.SetPolicy(strings.Replace(payments, "timeout: 4h", "timeout: 4h, standing: {within: 8h}", 1))
	rt := w.Server().Runtime()
	ballot := lifecycle.Ballot{Approve: true, Standing: &lifecycle.StandingRequest{Count: 3, Within: time.Hour}}
	must(rt.Vote(t.Context(), must(rt.Authenticate(t.Context(), w.boss.Token)), w.pay("kim", 300).ID, ballot))
	w.pay("kim", 200)
	if got, want := must(w.in().Overview(t.Context(), auditor, 1)).Answers, (insight.Answers{Asked: 2, Approved: 1, Standing: 1}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestOverviewOfAKnownHistory(t *testing.T) {
	w, ctx := start(t), t.Context()
	w.pay("too old to count", 1)
	w.Advance(40 * 24 * time.Hour)
	w.pay("kim", 1)
	w.Advance(3 * 24 * time.Hour)

	runtimetest.Decode[view.Execution](w.clerk.Redeem(w.pay("kim", 70)))
	released := runtimetest.Decode[view.Execution](w.clerk.Redeem(w.pay("lee", 30)))
	must(w.in().Overview(ctx, auditor, 1)) // What follows is counted in a later step.
	runtimetest.Decode[view.Execution](w.clerk.Report(released.ID, call.Failed))
	runtimetest.Decode[view.Execution](w.boss.Report(released.ID, call.Failed))
	w.clerk.Propose("wipe", `{}`)
	for minutes := 1; minutes <= 10; minutes++ {
		d := w.pay("kim", 200+minutes)
		w.Advance(time.Duration(minutes) * time.Minute)
		w.boss.Approve(d.ID)
	}
	rejected, edited := w.pay("odd", 1), w.pay("odd", 2)
	w.pay("odd", 3)
	w.Advance(time.Hour)
	w.boss.Reject(rejected.ID)
	runtimetest.Post[view.Decision](w.boss, "/v1/decisions/"+edited.ID+"/votes",
		runtimetest.Object{"vote": "approve", "args": runtimetest.Object{"to": "odd", "amount": 1.5}})
	w.Advance(4 * time.Hour)

	near := func(got, want time.Duration) bool { return (got - want).Abs() < want/20 }
	check := func() {
		t.Helper()
		o := must(w.in().Overview(ctx, auditor, 1))
		if want := (insight.Verdicts{Act: 2, Ask: 14, Stop: 1}); o.Verdicts != want {
			t.Errorf("verdicts %+v, want %+v", o.Verdicts, want)
		}
		if want := (insight.Answers{Asked: 13, Approved: 10, Edited: 1, Rejected: 1, Expired: 1}); o.Answers != want {
			t.Errorf("answers %+v, want %+v", o.Answers, want)
		}
		if !near(o.Median, 6*time.Minute) || !near(o.P90, time.Hour) || o.Spent["USD"].String() != "70" {
			t.Errorf("median %v, p90 %v, spent %v; want 6m, 1h and 70", o.Median, o.P90, o.Spent)
		}
		if len(o.Causes) != 2 {
			t.Fatalf("causes: %+v", o.Causes)
		}
		if c := o.Causes[0]; c.ID != "large" || c.Rate() != 100 || !c.RubberStamp || !near(c.Median, 5*time.Minute) {
			t.Errorf("first cause: %+v", c)
		}
		if c := o.Causes[1]; c.ID != "odd" || c.Asked != 3 || c.Rate() != 0 || c.RubberStamp {
			t.Errorf("second cause: %+v", c)
		}
		if at := o.Series[18]; len(o.Series) != 24 || at.Start.Format("15:04") != "12:00" || at.Verdicts != (insight.Verdicts{Act: 2, Ask: 13, Stop: 1}) {
			t.Errorf("the hour from noon: %+v", at)
		}
		if top := o.Limits[0].Totals[0]; top.Key != "kim" || top.Used != "70" || top.Share != 0.007 {
			t.Errorf("the fullest total: %+v", top)
		}
		for _, days := range []int{7, 30} {
			if o := must(w.in().Overview(ctx, auditor, days)); o.Act != 3 || len(o.Series) != days || o.Series[days-4].Act != 1 {
				t.Errorf("%d days: %+v", days, o.Verdicts)
			}
		}
		if versions, _, _ := w.in().Versions(ctx, auditor); len(versions) != 1 || versions[0].Label != "one" {
			t.Errorf("versions: %+v", versions)
		}
	}
	check()
	w.Restart()
	check()
}
