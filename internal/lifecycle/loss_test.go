package lifecycle_test

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

// onSQLite returns a world whose store is the folder data, whichever engine the others use.
func onSQLite(t *testing.T, policyText string, tools ...string) (w *world, data string) {
	dir := t.TempDir()
	data = filepath.Join(dir, "data")
	return (&world{t: t, policy: compile(t, policyText), tools: tools, dir: dir, location: data}).open(), data
}

// copyFolder stops the Runtime to copy its store, and returns what puts that copy back.
func (w *world) copyFolder(t *testing.T, data string) (putBack func()) {
	saved := filepath.Join(t.TempDir(), "saved")
	w.stop()
	w.must(os.CopyFS(saved, os.DirFS(data)))
	w.start()
	return func() {
		w.stop()
		w.must(errors.Join(os.RemoveAll(data), os.CopyFS(data, os.DirFS(saved))))
		w.start()
	}
}

func (w *world) onlyHalt() view.Halt {
	w.t.Helper()
	w.must(w.Sweep(ctx))
	halts, err := w.Halts(ctx, w.admin)
	if err != nil || len(halts.Items) != 1 || halts.Items[0].Lost == nil {
		w.t.Fatalf("the halts are %+v, %v", halts, err)
	}
	return halts.Items[0]
}

func TestL4NoBudgetComesBackWithACopiedFolder(t *testing.T) {
	for window, passes := range map[string]time.Duration{"day": 20 * time.Hour, "6h": 6 * time.Hour, "run": 2 * time.Hour} {
		t.Run(window, func(t *testing.T) {
			w, data := onSQLite(t, limited(`{id: cap, action: pay, per: target, window: `+window+`, amount: 1000}`), "pay")
			clerk := w.as(call.RoleAgent, "clerk")
			putBack := w.copyFolder(t, data)
			w.want(w.call(clerk, "pay", payment("ann", 1000)), view.Used)
			putBack()

			halt := w.onlyHalt()
			if len(halt.Lost.Limits) != 1 || halt.Lost.Records < 3 {
				t.Fatalf("the loss is %+v", halt.Lost)
			}
			w.must(w.Resume(ctx, w.admin, halt.ID))
			w.advance(time.Minute)
			if why := w.want(w.call(clerk, "pay", payment("ann", 1)), view.Stopped, "cap").Reasons[0].Message; !strings.Contains(why, "were lost") {
				t.Fatalf("the reason hides the loss: %s", why)
			}
			w.want(w.propose(clerk, "look", `{}`), view.Permitted)
			w.wantRebuilt()
			w.advance(passes)
			w.want(w.call(clerk, "pay", payment("ann", 1)), view.Used)
		})
	}
}

func TestLostRecordsMayHaveTaintedARunUntilAnAdminForgivesThem(t *testing.T) {
	text := limited(`{id: cap, action: pay, window: month, amount: 1000}`)
	w, data := onSQLite(t, strings.Replace(text, "rules:\n", "rules:\n  - {id: clean, action: ship, when: run.tainted, then: stop}\n", 1), "pay")
	clerk := w.run(lifecycle.RunRequest{Agent: "clerk"})
	putBack := w.copyFolder(t, data)
	w.call(clerk, "pay", payment("ann", 1000))
	putBack()
	halt := w.onlyHalt()
	w.must(w.Resume(ctx, w.admin, halt.ID))
	w.wantUsed("cap *", "1000")
	w.want(w.propose(clerk, "ship", `{"order":1}`), view.Stopped, "clean")

	w.wantRefusal(w.Forgive(ctx, w.as(call.RolePerson, "olga"), halt.ID), lifecycle.CodeForbidden)
	w.must(w.Forgive(ctx, w.admin, halt.ID))
	w.wantRefusal(w.Forgive(ctx, w.admin, halt.ID), lifecycle.CodeConflict)
	w.want(w.propose(clerk, "ship", `{"order":1}`), view.Permitted)
	w.want(w.call(clerk, "pay", payment("ann", 1)), view.Used)
	w.wantRebuilt()
}

func TestAnErasureIsRepeatedOnAFolderFromBeforeIt(t *testing.T) {
	w, data := onSQLite(t, payments, "pay")
	clerk := w.as(call.RoleAgent, "clerk")
	paid, waiting, other := w.call(clerk, "pay", payment(ann, 1)), w.call(clerk, "pay", payment(ann, 7000)), w.call(clerk, "pay", payment("bob", 1))
	putBack := w.copyFolder(t, data)
	w.approve(w.as(call.RolePerson, "max"), waiting.ID)
	w.erase(lifecycle.EraseRequest{Target: ann})
	putBack()
	w.wantErased(true, paid, waiting)
	w.wantErased(false, other)
	w.want(w.get(w.admin, waiting.ID), view.Stopped)
	if w.must(w.store.Purge(ctx, true)); len(w.holders(ann)) > 0 {
		t.Fatalf("the customer is back in %v", w.holders(ann))
	}
}

func TestR7AnOlderCopyIsSwappedInUnderTheServer(t *testing.T) {
	const file = "runtimeos.db"
	copyOver := func(saved, data string) error {
		old, err := os.ReadFile(filepath.Join(saved, file))
		return errors.Join(err, os.WriteFile(filepath.Join(data, file), old, 0o600))
	}
	for name, tt := range map[string]struct {
		swap              func(saved, data string) error
		vacuum, fileIsNew bool
	}{
		"copied over":                 {swap: copyOver, fileIsNew: true},
		"a compacted one copied over": {swap: copyOver, vacuum: true},
		"renamed into place": {swap: func(saved, data string) error {
			return os.Rename(filepath.Join(saved, file), filepath.Join(data, file))
		}},
		"the folder renamed": {swap: func(saved, data string) error {
			return errors.Join(os.Rename(data, data+".old"), os.Rename(saved, data))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			if runtime.GOOS == "windows" {
				t.Skip("Windows lets nobody move a file that is open")
			}
			w, data := onSQLite(t, payments)
			saved := filepath.Join(w.dir, "saved")
			clerk := w.as(call.RoleAgent, "clerk")
			spent := w.propose(clerk, "pay", payment("ann", 10))
			w.stop()
			w.must(os.CopyFS(saved, os.DirFS(data)))
			if tt.vacuum {
				db, err := sql.Open("sqlite", filepath.Join(saved, file))
				w.must(err)
				w.must(errors.Join(second(db.Exec("VACUUM")), db.Close()))
			}
			w.start()
			w.must(second(w.redeem(clerk, spent)))
			if tt.fileIsNew {
				// Until the log reaches the file, the copy is that same file, and nothing is lost.
				w.must(tt.swap(saved, data))
				w.wantRefusal(second(w.redeem(clerk, spent)), lifecycle.CodePermitUsed)
				w.must(w.store.Purge(ctx, true))
			}
			w.want(w.propose(clerk, "look", `{}`), view.Permitted)
			w.must(tt.swap(saved, data))

			w.wantRefusal(second(w.redeem(clerk, spent)), lifecycle.CodePermitRevoked)
			w.want(w.propose(clerk, "look", `{}`), view.Stopped, "halted")
			w.must(w.Resume(ctx, w.admin, w.onlyHalt().ID))
			w.wantRefusal(second(w.redeem(clerk, spent)), lifecycle.CodePermitRevoked)
			after := w.want(w.propose(clerk, "look", `{}`), view.Permitted)
			w.restartWith(nil)
			w.want(w.get(clerk, after.ID), view.Permitted)
			w.wantRebuilt()
		})
	}
}

func TestTendingTheDatabaseIsNotTakenForASwap(t *testing.T) {
	w, data := onSQLite(t, payments)
	path, clerk := filepath.Join(data, "runtimeos.db"), w.as(call.RoleAgent, "clerk")
	db, err := sql.Open("sqlite", path)
	w.must(err)
	defer func() { w.must(db.Close()) }()
	for _, statement := range []string{"PRAGMA wal_checkpoint", "ANALYZE", "PRAGMA wal_checkpoint(TRUNCATE)", "VACUUM", "PRAGMA wal_checkpoint"} {
		w.must(second(db.Exec(statement)))
		w.must(os.Chtimes(path, time.Time{}, time.Now().Add(time.Second)))
		w.want(w.propose(clerk, "look", `{}`), view.Permitted)
	}
}

func TestL3ACrashBeforeTheLogIsEmptiedOnlyDelaysIt(t *testing.T) {
	w, data := onSQLite(t, payments, "pay")
	w.call(w.as(call.RoleAgent, "clerk"), "pay", payment(ann, 1))
	// This is an erasure's commit, and the copy is what a crash right after it leaves.
	crashed := filepath.Join(t.TempDir(), "crashed")
	stopped, cancel := context.WithCancel(ctx)
	defer cancel()
	w.must(w.store.View(ctx, w.Now(), func(*store.Tx) error {
		committed := w.Committed()
		go func() { <-committed; cancel() }()
		if report, err := w.Erase(stopped, w.admin, lifecycle.EraseRequest{Target: ann}); err == nil && report.Lingering == "" {
			t.Error("the log was emptied under a reader")
		}
		return os.CopyFS(crashed, os.DirFS(data))
	}))
	w.stop()
	w.must(errors.Join(os.RemoveAll(data), os.CopyFS(data, os.DirFS(crashed))))
	if len(w.holders(ann)) == 0 {
		t.Fatal("the crash left nothing to remove")
	}
	w.start()
	var worker sync.WaitGroup
	defer worker.Wait()
	running, stop := context.WithCancel(ctx)
	defer stop()
	worker.Go(func() { w.KeepRetention(running) })
	for tick, late := time.Tick(10*time.Millisecond), time.After(time.Minute); len(w.holders(ann)) > 0; {
		select {
		case <-tick:
		case <-late:
			t.Fatalf("the customer is still in %v", w.holders(ann))
		}
	}
}

func TestAStandingApprovalDoesNotComeBackWithACopiedFolder(t *testing.T) {
	w, data := onSQLite(t, office, "pay")
	clerk := w.as(call.RoleAgent, "clerk")
	w.vote(w.as(call.RolePerson, "max"), w.call(clerk, "pay", payment("a", 500)).ID, standing(1, 600, time.Hour))
	putBack := w.copyFolder(t, data)
	w.want(w.call(clerk, "pay", payment("a", 600)), view.Used)
	putBack()
	w.must(w.Resume(ctx, w.admin, w.onlyHalt().ID))
	w.want(w.call(clerk, "pay", payment("a", 600)), view.Pending)
	w.wantEffects(2)
}
