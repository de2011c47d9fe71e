package lifecycle_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/rebuild"
	"github.com/runtime-os/runtimeos/internal/replay"
	"github.com/runtime-os/runtimeos/internal/view"
)

const (
	ann = "ann.lee@example.com"

	care = `
actions:
  look: {effect: read, trusted: [email]}
  pay:
    effect: update
    target: args.to
    amount: args.amount
    editable: [amount]
    once: {key: args.order}
    facts: {before: {last: pay}}
  mail: {effect: create, target: args.to}
  sum: {effect: create}
agents:
  clerk: {owner: olga, boundary: {action: [read, write], delegate_to: [aide]}}
  aide: {boundary: {action: read}}
rules:
  - {id: large, action: pay, when: amount > 500, then: ask}
  - {id: same, action: pay, when: "facts.before.?args.?amount.orValue(0) == amount", then: ask}
  - {id: known, action: mail, when: "!trusted(target)", then: ask}
  - {id: many, action: sum, when: "run.results('pay').exists(r, r.args.amount > 900)", then: ask}
gates:
  manager: {risk: medium, approvers: max, standing: {within: 1h}}
people: {max: {}, olga: {}}
limits:
  - {id: daily, action: pay, per: target, window: day, amount: 1000}
`
)

func order(to string, amount int, id string) string {
	return fmt.Sprintf(`{"to":%q,"amount":%d,"order":%q}`, to, amount, id)
}

func (w *world) erase(r lifecycle.EraseRequest) view.Erasure {
	w.t.Helper()
	report, err := w.Erase(ctx, w.admin, r)
	w.must(err)
	if report.Lingering != "" {
		w.t.Fatalf("bytes linger: %s", report.Lingering)
	}
	return report
}

func (w *world) wantErased(want bool, decisions ...view.Decision) {
	w.t.Helper()
	for _, d := range decisions {
		if got := w.get(w.admin, d.ID); got.Erased != want {
			w.t.Fatalf("%s %s: erased is %v, want %v", d.Title, d.Signal.Args, got.Erased, want)
		}
	}
}

func (w *world) wantRebuilt() {
	w.t.Helper()
	differences, err := rebuild.Compare(ctx, w.store, nil)
	if err != nil || len(differences) > 0 {
		w.t.Fatalf("the state is not what the records give: %v\n%s", err, strings.Join(differences, "\n"))
	}
}

// holders returns the files under the world's folder that hold a text.
func (w *world) holders(text string) (files []string) {
	w.must(filepath.WalkDir(w.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasSuffix(path, "-shm") {
			return err
		}
		data, err := os.ReadFile(path)
		if bytes.Contains(data, []byte(text)) {
			files = append(files, path)
		}
		return err
	}))
	return files
}

func TestL3OneCustomerIsForgotten(t *testing.T) {
	w, _ := onSQLite(t, care, "look", "pay", "mail", "sum")
	manager, clerk := w.as(call.RolePerson, "max"), w.as(call.RoleAgent, "clerk")
	helper := w.run(lifecycle.RunRequest{Agent: "clerk", Task: "Refund " + ann + "."})
	// The result is long enough to overflow its page.
	w.always(succeeded(`{"email":"` + ann + `","notes":"` + strings.Repeat("Call "+ann+" back. ", 2000) + `"}`))
	lookUp := w.call(clerk, "look", `{"id":7}`)
	paid := w.call(helper, "pay", order(ann, 100, "A1"))
	w.always(succeeded(`{"ok":true}`))
	summed := w.call(helper, "sum", `{}`)
	asked := w.want(w.call(clerk, "pay", order(ann, 700, "A2")), view.Pending)
	edited := w.vote(manager, asked.ID, lifecycle.Ballot{Approve: true, Args: new(w.args(order(ann, 600, "A2"))), Comment: "Spoke to " + ann})
	copier := w.want(w.call(clerk, "pay", order("bob", 10, "B1")), view.Used)
	other := w.want(w.call(clerk, "pay", order("jo."+ann, 20, "B2")), view.Used)
	standing := w.want(w.call(clerk, "mail", `{"to":"`+ann+`","n":1}`), view.Used)
	stopped := w.want(w.propose(clerk, "nothing", `{"to":"`+strings.ToUpper(ann)+`"}`), view.Stopped)
	kept, err := w.Checkpoint(ctx)
	w.must(err)

	plan := w.erase(lifecycle.EraseRequest{Target: ann, DryRun: true})
	w.wantErased(false, paid)
	report := w.erase(lifecycle.EraseRequest{Target: ann})
	if report.Decisions != 6 || report.Records != plan.Records || report.Mentions != 2 || report.Kept != 1 || report.Blocked[0].ID != helper.Run {
		t.Fatalf("the plan was %+v\nand the report is %+v", plan, report)
	}
	w.wantErased(true, paid, summed, asked, edited, copier, standing)
	w.wantErased(false, lookUp, stopped, other)

	w.must(w.EndRun(ctx, w.admin, helper.Run))
	if report = w.erase(lifecycle.EraseRequest{Target: ann, Mentioning: []string{ann}}); report.Kept+report.Mentions != 0 {
		t.Fatalf("something is left: %+v", report)
	}
	w.wantErased(true, lookUp, stopped)
	w.wantErased(false, other)
	w.erase(lifecycle.EraseRequest{Decisions: []string{other.ID}})
	if files := slices.Concat(w.holders(ann), w.holders(strings.ToUpper(ann))); len(files) > 0 || bytes.Contains(w.export(), []byte(ann)) {
		t.Fatalf("the customer is still in the export, or in %v", files)
	}
	if len(w.holders("olga")) == 0 {
		t.Fatal("the search of the files finds nothing at all")
	}
	w.must(second(ledger.Verify(bytes.NewReader(w.export()), ledger.VerifyOptions{Checkpoint: kept})))
	w.wantRebuilt()

	story, err := w.Trace(ctx, w.admin, edited.ID)
	if text := fmt.Sprint(story); err != nil || !strings.Contains(text, "pay (erased)") || !strings.Contains(text, "A person approved it.") {
		t.Fatalf("the story is %s, %v", text, err)
	}
	_, _, err = w.Card(ctx, []call.Caller{manager}, edited.ID)
	w.must(err)
	w.must(second(w.RunTrace(ctx, w.admin, helper.Run)))
}

func TestL3NoCopyStaysWherePagesWereSplitOrFreed(t *testing.T) {
	w, _ := onSQLite(t, payments)
	clerk := w.as(call.RoleAgent, "clerk")
	for i := range 300 {
		note := strings.Repeat(fmt.Sprintf("customer-%d-x ", i%3), 1+i*i%700)
		w.propose(clerk, "nothing", fmt.Sprintf(`{"note":%q}`, note))
	}
	for i := range 3 {
		customer := fmt.Sprintf("customer-%d-x", i)
		if len(w.holders(customer)) == 0 {
			t.Fatalf("%s is in no file even before the erasure", customer)
		}
		if report := w.erase(lifecycle.EraseRequest{Mentioning: []string{customer}}); report.Decisions != 100 || len(w.holders(customer)) > 0 {
			t.Fatalf("%d decisions went, and %s is in %v", report.Decisions, customer, w.holders(customer))
		}
	}
}

func TestR6ErasedAndRebuiltIsStillOverTheLimit(t *testing.T) {
	w := newWorld(t, limited(`{id: daily, action: pay, per: target, window: day, amount: 1000}`), "pay", "ship")
	clerk := w.as(call.RoleAgent, "clerk")
	w.call(clerk, "pay", payment("ann", 600))
	w.call(clerk, "pay", payment("ann", 400))
	shipped := w.call(clerk, "ship", `{"order":1}`)
	w.erase(lifecycle.EraseRequest{Target: "ann", Decisions: []string{shipped.ID}})
	w.must(w.Close(ctx))
	w.must(rebuild.Repair(ctx, w.store, nil))
	w.restartWith(nil)

	w.wantUsed("daily (erased)", "1000")
	w.want(w.call(clerk, "pay", payment("ann", 0.01)), view.Stopped, "daily")
	w.want(w.call(clerk, "pay", payment("bob", 1)), view.Used)
	w.want(w.call(clerk, "ship", `{"order":1,"again":true}`), view.Stopped, "duplicate")
	if retry := w.call(clerk, "ship", `{"order":1}`); retry.ID != shipped.ID || !retry.Erased || !strings.Contains(retry.Executions[0].Error, "erased") {
		t.Fatalf("the retry got %+v", retry)
	}
	w.wantEffects(4)

	// Nobody can tell an erased call's key under a new limit, so it counts against all.
	w.publish(limited(`{id: daily, action: pay, per: "target + '!'", window: day, amount: 1000}`))
	w.want(w.call(clerk, "pay", payment("ann", 0.02)), view.Stopped, "daily")
	w.wantUsed("daily *", "1000")
	w.wantRebuilt()
}

func TestWhatReadsAnErasedCallIsInDoubt(t *testing.T) {
	w := newWorld(t, care, "look", "pay", "mail", "sum")
	clerk := w.run(lifecycle.RunRequest{Agent: "clerk", Task: "Write to kim@example.com."})
	w.always(succeeded(`{"email":"` + ann + `"}`))
	lookUp, paid := w.call(clerk, "look", `{}`), w.call(clerk, "pay", order("bob", 100, "B1"))
	w.want(w.call(clerk, "sum", `{"n":1}`), view.Used)
	w.want(w.call(clerk, "mail", `{"to":"`+ann+`"}`), view.Used)
	w.erase(lifecycle.EraseRequest{Decisions: []string{lookUp.ID, paid.ID}})

	w.want(w.call(clerk, "pay", order("bob", 7, "B2")), view.Pending, "same")
	w.want(w.call(clerk, "sum", `{"n":2}`), view.Pending, "many")
	w.want(w.call(clerk, "mail", `{"to":"`+ann+`","n":2}`), view.Pending, "known")
	w.want(w.call(clerk, "mail", `{"to":"kim@example.com"}`), view.Used)
	w.wantRebuilt()
	_, err := replay.WhatIf(ctx, w.history(), w.policy, time.Time{}, func(c replay.Change) error {
		if !strings.Contains(c.CannotTell, "erased") {
			return fmt.Errorf("the same policy changes %+v", c)
		}
		return nil
	})
	w.must(err)
}

func TestOnlyWhatIsClosedOldEnoughAndNotHeldIsErased(t *testing.T) {
	w := newWorld(t, payments, "pay")
	w.restartWith(func(o *lifecycle.Options) { o.Retention.MinAge = time.Minute })
	clerk := w.as(call.RoleAgent, "clerk")
	held, done := w.call(clerk, "pay", payment("ann", 1)), w.call(clerk, "pay", payment("ann", 2))
	waiting, permitted := w.call(clerk, "pay", payment("ann", 7000)), w.propose(clerk, "pay", payment("ann", 3))
	w.always(lifecycle.Reply{Outcome: call.Unknown})
	unknown := w.call(clerk, "pay", payment("ann", 4))
	w.always(succeeded(`{}`))
	w.advance(2 * time.Minute)
	young := w.call(clerk, "pay", payment("ann", 5))
	hold, err := w.PlaceHold(ctx, w.admin, lifecycle.HoldRequest{Decision: held.ID, Reason: "Case 1"})
	w.must(err)

	report := w.erase(lifecycle.EraseRequest{Target: "ann"})
	for i, want := range []string{hold.ID, "vote", "permit", "unknown", "minimum age"} {
		if report.Kept != 5 || !strings.Contains(report.Blocked[i].Why, want) {
			t.Fatalf("want %q as reason %d of %+v", want, i, report.Blocked)
		}
	}
	w.wantErased(true, done)
	w.wantErased(false, held, waiting, permitted, unknown, young)
	w.must(w.ReleaseHold(ctx, w.admin, hold.ID))
	w.wantRefusal(w.ReleaseHold(ctx, w.admin, hold.ID), lifecycle.CodeNotFound)
	w.erase(lifecycle.EraseRequest{Target: "ann"})
	w.wantErased(true, held)
	w.wantRebuilt()
}

func TestRetentionErasesByAgeAroundHolds(t *testing.T) {
	w := newWorld(t, payments, "pay")
	w.restartWith(func(o *lifecycle.Options) { o.Retention.EraseAfter = 72 * time.Hour })
	clerk := w.as(call.RoleAgent, "clerk")
	forPat := w.issue(lifecycle.TokenRequest{Role: call.RoleAgent, Name: "clerk", Principal: "pat"})
	old := w.call(w.run(lifecycle.RunRequest{Agent: "clerk", Task: "An old task."}), "pay", payment("ann", 1))
	byTarget := w.call(w.run(lifecycle.RunRequest{Agent: "clerk", Task: "A held task."}), "pay", payment("bob", 1))
	byPrincipal := w.call(forPat, "pay", payment("cy", 1))
	for _, r := range []lifecycle.HoldRequest{{Target: "bob"}, {Principal: "pat"}} {
		r.Reason = "Case 2"
		w.must(second(w.PlaceHold(ctx, w.admin, r)))
	}
	all, err := w.PlaceHold(ctx, w.admin, lifecycle.HoldRequest{Everything: true, Reason: "Audit"})
	w.must(err)
	w.advance(200 * time.Hour)
	recent := w.call(clerk, "pay", payment("ann", 2))
	w.must(second(w.Retain(ctx, 0)))
	w.wantErased(false, old)

	w.must(w.ReleaseHold(ctx, w.admin, all.ID))
	w.must(second(w.Retain(ctx, 0)))
	w.wantErased(true, old)
	w.wantErased(false, byTarget, byPrincipal, recent)
	if export := string(w.export()); strings.Contains(export, "An old task.") || !strings.Contains(export, "A held task.") {
		t.Fatal("only the task of the run that is not held should have gone")
	}
	w.want(w.call(clerk, "pay", payment("ann", 3)), view.Used)
	w.wantRebuilt()
}

func TestAPrincipalIsForgottenOnceTheirAuthorityHasEnded(t *testing.T) {
	const pat = "pat@example.com"
	w := newWorld(t, care, "look")
	agent := w.issue(lifecycle.TokenRequest{Role: call.RoleAgent, Name: "clerk", Principal: pat})
	person := w.as(call.RolePerson, pat)
	run := w.run(lifecycle.RunRequest{Agent: "clerk", Principal: pat, Task: "Look it up."})
	first, next := w.call(agent, "look", `{}`), w.call(run, "look", `{}`)
	if report := w.erase(lifecycle.EraseRequest{Principal: pat}); report.Decisions != 2 || report.Kept != 5 {
		t.Fatalf("the report is %+v", report)
	}
	w.wantErased(true, first, next)
	w.want(w.call(run, "look", `{"n":2}`), view.Used)

	w.must(w.EndRun(ctx, person, run.Run))
	w.must(w.RevokeToken(ctx, w.admin, agent.Token))
	w.must(w.RevokeToken(ctx, w.admin, person.Token))
	if report := w.erase(lifecycle.EraseRequest{Principal: pat}); report.Kept+report.Mentions != 0 || len(w.holders(pat)) > 0 {
		t.Fatalf("the principal is in %v after %+v", w.holders(pat), report)
	}
	w.wantRebuilt()
}

func TestAStandingApprovalGoesOnceItHasEnded(t *testing.T) {
	w := newWorld(t, care, "mail")
	asked := w.call(w.as(call.RoleAgent, "clerk"), "mail", `{"to":"`+ann+`"}`)
	w.vote(w.as(call.RolePerson, "max"), asked.ID, lifecycle.Ballot{Approve: true, Standing: &lifecycle.StandingRequest{Count: 2, Within: time.Hour}})
	if report := w.erase(lifecycle.EraseRequest{Target: ann}); report.Kept != 1 || report.Blocked[0].Kind != "standing" {
		t.Fatalf("the report is %+v", report)
	}
	w.advance(2 * time.Hour)
	if w.erase(lifecycle.EraseRequest{Decisions: []string{asked.ID}}); len(w.holders(ann)) > 0 {
		t.Fatalf("the target is still in %v", w.holders(ann))
	}
	w.wantRebuilt()
}

func TestAnErasureThatIsUnclearIsRefused(t *testing.T) {
	w := newWorld(t, payments)
	for _, r := range []lifecycle.EraseRequest{{}, {Mentioning: []string{"a "}}, {OlderThan: -1}, {Target: ann, Reason: "Asked by " + ann}} {
		w.wantRefusal(second(w.Erase(ctx, w.admin, r)), lifecycle.CodeInvalid)
	}
	w.wantRefusal(second(w.Erase(ctx, w.admin, lifecycle.EraseRequest{Decisions: []string{"dec_x"}})), lifecycle.CodeNotFound)
	w.wantRefusal(second(w.Erase(ctx, w.as(call.RoleAuditor, "a"), lifecycle.EraseRequest{Target: ann})), lifecycle.CodeForbidden)
	w.wantRefusal(second(w.PlaceHold(ctx, w.admin, lifecycle.HoldRequest{Reason: "x"})), lifecycle.CodeInvalid)
}

func TestAMentionIsAWholeValueInAnyCaseOrEscape(t *testing.T) {
	w := newWorld(t, payments)
	clerk := w.as(call.RoleAgent, "clerk")
	for _, tt := range []struct {
		value, args string
		want        bool
	}{
		{"Zoë Müller", `{"a":"to\nZO\u00cb M\u00dcLLER."}`, true},
		{"Chloé", `{"a":"{\"name\":\"Chlo\\u00e9\"}"}`, true},
		{"山田太郎", `{"a":"お客様は山田太郎です"}`, true},
		{"4821", `{"a":4821}`, true},
		{"cus_1", `{"a":{"cus_1":true}}`, true},
		{"cus_2", `{"a":"cus_22"}`, false},
		{"kim@example.com", `{"a":"kim@example.com.au"}`, false},
		{"signal", `{"a":1}`, false},
		{"2026", `{"a":2}`, false},
	} {
		d := w.propose(clerk, "nothing", tt.args)
		w.erase(lifecycle.EraseRequest{Mentioning: []string{tt.value}})
		w.wantErased(tt.want, d)
	}
}

func TestErasuresChangeNoTotalAndTheStateStillRebuilds(t *testing.T) {
	seeded(t, "10")
	rapid.Check(t, func(t *rapid.T) {
		h := newHistory(t, true)
		totals := func() (all []string) {
			page, err := h.Limits(ctx, h.admin, lifecycle.Paging{})
			h.must(err)
			for _, l := range page.Items {
				all = append(all, l.ID+" "+l.Used)
			}
			return all
		}
		h.live(t, func(t *rapid.T) {
			if len(h.made) == 0 || rapid.IntRange(0, 5).Draw(t, "erase") > 0 {
				return
			}
			before := totals()
			h.erase(pick(t, lifecycle.EraseRequest{Target: "ann"}, lifecycle.EraseRequest{Mentioning: []string{"bob"}},
				lifecycle.EraseRequest{OlderThan: time.Minute}, lifecycle.EraseRequest{Decisions: []string{pick(t, h.made...)}}))
			if after := totals(); !slices.Equal(before, after) {
				t.Fatalf("the totals went from %v to %v", before, after)
			}
		})
		h.wantRebuilt()
		h.must(second(replay.WhatIf(ctx, h.history(), h.policy, time.Time{}, func(replay.Change) error { return nil })))
	})
}

func TestAHoldOnATargetKeepsWhatMentionsIt(t *testing.T) {
	w := newWorld(t, payments, "pay", "look")
	clerk := w.as(call.RoleAgent, "clerk")
	theirs := w.call(clerk, "look", `{"customer":"cus_ann","mail":"ann@example.com"}`)
	other := w.call(clerk, "look", `{"url":"https://shop.example/?to=ann%40example.com"}`)
	w.must(second(w.PlaceHold(ctx, w.admin, lifecycle.HoldRequest{Target: "cus_ann", Reason: "Case 1"})))
	w.erase(lifecycle.EraseRequest{Mentioning: []string{"ann@example.com"}})
	w.wantErased(false, theirs)
	w.wantErased(true, other)
}
