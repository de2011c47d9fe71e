package edge_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

const (
	refundA1 = `{"order": "A1", "customer": "ann", "amount": 100}`
	againA1  = `{"order": "A1", "customer": "ann", "amount": 99}`
)

func TestR11OneRefundAndTheCentresBudgetDoesNotGrow(t *testing.T) {
	w := newWorld(t, shops)
	north := w.open("north")
	here, there := w.centre.Agent("till"), north.Agent("till")
	north.cut()
	want(t, do(here, "refund", refundA1), "stop boundary", `the site "north" holds it`)
	want(t, do(there, "refund", refundA1), "act")
	want(t, do(there, "refund", againA1), "stop duplicate")
	left(t, here, 700)

	w.advance(2 * time.Hour)
	if status := north.seen().Status; status != view.SiteExpired {
		t.Errorf("the site is %s", status)
	}
	want(t, do(here, "refund", refundA1), "stop boundary")
	want(t, do(there, "refund", againA1), "stop expired")
	left(t, here, 700)

	north.whole()
	want(t, do(there, "refund", againA1), "stop duplicate")
	left(t, here, 700)

	// Only the closing record gives back what was not spent, and the action with its keys.
	w.centre.Admin.Do("DELETE", "/v1/sites/north", nil).Want(200)
	north.whole()
	left(t, here, 900)
	want(t, do(here, "refund", againA1), "stop duplicate")
	want(t, do(here, "refund", `{"order": "A2", "customer": "ann", "amount": 1}`), "act")
	want(t, do(there, "lock_up", `{}`), "stop expired", "closed its lease")
}

func TestACutOffSiteDecidesAsksAndThenRunsOnlySafeActions(t *testing.T) {
	w := newWorld(t, shops)
	north := w.open("north")
	till, voter := north.Agent("till"), north.Person(lead)
	want(t, do(till, "reprice", `{}`), "act")
	want(t, pay(north.Agent("office"), 1), "stop boundary", "does not decide for the agent")

	north.cut()
	w.advance(2 * time.Minute)
	north.Restart()
	if own := north.own(); own.Status != view.SiteCutOff || north.seen().Status != view.SiteCutOff || !strings.Contains(strings.Join(own.Notes, ""), "cannot be reached") {
		t.Errorf("the site is %+v", own)
	}
	want(t, do(till, "reprice", `{}`), "stop rule")
	want(t, do(w.centre.Agent("till"), "reprice", `{}`), "act")
	want(t, pay(till, 250), "act")
	want(t, pay(till, 51), "stop limit", "this site's share")
	till.Redeem(till.Decision(voter.Approve(want(t, till.Propose("discount", `{"n": 1}`), "ask").ID).ID)).Want(201)

	w.advance(55 * time.Minute)
	permit, waiting := want(t, till.Propose("pay", `{"amount": 1}`), "act"), want(t, till.Propose("discount", `{"n": 2}`), "ask")
	w.advance(3 * time.Minute)
	till.Redeem(permit).Want(403)
	if voter.Vote(waiting.ID, "approve"); till.Decision(waiting.ID).Status != view.Stopped {
		t.Errorf("an approval after expiry left %+v", till.Decision(waiting.ID))
	}
	want(t, pay(till, 1), "stop expired", "only its safe actions")
	want(t, do(till, "lock_up", `{}`), "act")

	north.whole()
	want(t, do(till, "reprice", `{}`), "act")
	left(t, till, 50)
}

func TestAShareIsCutToWhatTheCentreHasLeft(t *testing.T) {
	w := newWorld(t, shops)
	office := w.centre.Agent("office")
	want(t, pay(office, 900), "act")
	north, south := w.open("north"), w.open("south")
	left(t, north.Agent("till"), 100)
	left(t, south.Agent("kiosk"), 0)
	left(t, office, 0)
	if notes := north.seen().Notes; len(notes) != 1 || !strings.Contains(notes[0], "less than the policy's 300") {
		t.Errorf("notes: %q", notes)
	}

	north.cut()
	south.cut()
	w.advance(24 * time.Hour)
	north.whole()
	south.whole()
	left(t, north.Agent("till"), 300)
	left(t, south.Agent("kiosk"), 200)
	left(t, office, 500)
}

func TestALoweredShareReturnsOnlyWhenTheSiteHasTakenIt(t *testing.T) {
	w := newWorld(t, shops)
	north := w.open("north")
	office, till := w.centre.Agent("office"), north.Agent("till")
	north.cut()
	w.centre.SetPolicy(strings.Replace(shops, "daily: 300", "daily: 50", 1))
	left(t, office, 700)
	want(t, pay(till, 120), "act")
	permit := want(t, till.Propose("lock_up", `{}`), "act")
	north.whole()
	left(t, till, 0)
	left(t, office, 880)
	till.Redeem(permit).Want(201)

	w.centre.SetPolicy(strings.Replace(shops, "  north:", "  # north:", 1))
	north.whole()
	want(t, do(till, "lock_up", `{}`), "stop boundary", "no longer has the site")
	left(t, office, 880)
}

func TestAnActionWithOnceMovesOnlyWhileNobodyElseHoldsAKey(t *testing.T) {
	w := newWorld(t, strings.Replace(shops, "once: {key: args.order}", "once: {key: args.order, within: 2h}", 1))
	want(t, do(w.centre.Agent("till"), "refund", refundA1), "act")
	north := w.open("north")
	till := north.Agent("till")
	want(t, do(till, "refund", refundA1), "stop boundary", "does not hold it")
	north.cut()
	w.advance(3 * time.Hour)
	north.whole()
	want(t, do(till, "refund", refundA1), "act")
	want(t, do(w.centre.Agent("till"), "refund", refundA1), "stop boundary")
}

func TestASiteClosedByForceIsTakenToHaveSpentItsShare(t *testing.T) {
	w := newWorld(t, shops)
	north := w.open("north")
	office := w.centre.Agent("office")
	north.cut()
	want(t, pay(north.Agent("till"), 40), "act")
	if s := runtimetest.Decode[view.Site](w.centre.Admin.Do("DELETE", "/v1/sites/north", nil)); s.Status != view.SiteClosing {
		t.Errorf("the site is %s", s.Status)
	}
	left(t, office, 700)
	w.centre.Admin.Do("DELETE", "/v1/sites/north?force=true", nil).Want(200)
	w.centre.Admin.Do("DELETE", "/v1/sites/north", nil).WantProblem(409, "conflict")
	w.advance(2 * time.Hour)
	left(t, office, 700)
	w.advance(24 * time.Hour)
	left(t, office, 1000)

	next := w.open("north")
	left(t, next.Agent("till"), 300)
	north.whole()
	want(t, do(north.Agent("till"), "lock_up", `{}`), "stop expired", "closed its lease")
	left(t, office, 700)
}

func TestAHaltListsTheSitesThatHaveNotHeardIt(t *testing.T) {
	w := newWorld(t, shops)
	north, south := w.open("north"), w.open("south")
	till, kiosk := north.Agent("till"), south.Agent("kiosk")
	unheard := func(names ...string) {
		t.Helper()
		runtimetest.Eventually(t, "the halt is unheard by "+strings.Join(names, ", "), func() bool {
			return slices.Equal(runtimetest.Get[view.Page[view.Halt]](w.centre.Admin, "/v1/halts").Items[0].Unheard, names)
		})
	}
	north.cut()
	halt := runtimetest.Post[view.Halt](w.centre.Admin, "/v1/halts", object{"action": "pay", "reason": "A drill."})
	if !slices.Contains(halt.Unheard, "north") {
		t.Errorf("unheard: %q", halt.Unheard)
	}
	unheard("north")
	want(t, pay(kiosk, 1), "stop halted", "A drill.")
	want(t, pay(till, 1), "act")
	mirror := runtimetest.Get[view.Page[view.Halt]](south.Admin, "/v1/halts").Items[0]
	south.Admin.Do("DELETE", "/v1/halts/"+mirror.ID, nil).WantProblem(403, "forbidden")

	north.Stop()
	north.heal()
	north.Restart()
	unheard()
	want(t, pay(till, 1), "stop halted")
	w.centre.Admin.Do("DELETE", "/v1/halts/"+halt.ID, nil).Want(204)
	north.whole()
	want(t, pay(till, 1), "act")

	north.cut()
	south.cut()
	runtimetest.Post[view.Halt](w.centre.Admin, "/v1/halts", object{"agent": "kiosk", "reason": "A drill."})
	unheard("south")
}

func TestAClosedSiteFiresNoSchedules(t *testing.T) {
	w := newWorld(t, shops+`triggers: [{id: lock, schedule: "* * * * *", agent: till, propose: {action: lock_up}}]`)
	north := w.open("north")
	tick := func() {
		must(t, north.Server().Runtime().QueueSchedules(t.Context()))
		north.cut()
		w.advance(time.Minute)
		must(t, north.Server().Runtime().QueueSchedules(t.Context()))
		runtimetest.Eventually(t, "no firing waits", func() bool {
			return strings.Contains(string(north.As("").Do("GET", "/metrics", nil).Body), "runtimeos_firings_waiting 0")
		})
		north.whole()
	}
	tick()
	runtimetest.Eventually(t, "the schedule fires", func() bool { return len(north.Admin.Decisions("")) == 1 })
	w.centre.Admin.Do("DELETE", "/v1/sites/north", nil).Want(200)
	runtimetest.Eventually(t, "the site closes", func() bool { return north.own().Status == view.SiteClosed })
	tick()
	if n := len(north.Admin.Decisions("")); n != 1 {
		t.Errorf("the site has made %d decisions, want 1", n)
	}
}

func TestASiteSaysThatCopiesAreAtTheCentre(t *testing.T) {
	north := newWorld(t, shops).open("north")
	if said := north.Admin.Do("GET", "/v1/sites/north/ledger", nil).Want(409).Detail; !strings.Contains(said, "at the centre. Run this there") {
		t.Error(said)
	}
}
