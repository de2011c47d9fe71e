package backup_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/runtime-os/runtimeos/internal/backup"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/rebuild"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/pgtest"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

const payments = `
actions:
  pay: {effect: update, target: args.to, amount: args.amount, redact: [card]}
agents:
  clerk: {boundary: {action: write}}
limits:
  - {id: cap, action: pay, window: 24h, amount: 1000}
`

var ctx = context.Background()

// site is a Runtime with an agent.
type site struct {
	*runtimetest.Runtime
	t     *testing.T
	clerk *runtimetest.Client
	keys  *keys.Keys
}

func newSite(t *testing.T, location string) *site {
	s := &site{t: t, Runtime: runtimetest.Start(t, runtimetest.Options{Policy: payments, Store: location})}
	s.clerk, s.keys = s.Agent("clerk"), get(keys.Open(filepath.Join(s.Dir, "keys")))
	return s
}

func onSQLite(t *testing.T) *site {
	t.Setenv("TEST_STORE", "")
	return newSite(t, "")
}

func get[T any](v T, err error) T {
	must(err)
	return v
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func (s *site) propose(to string, amount int) view.Decision {
	return s.clerk.Propose("pay", fmt.Sprintf(`{"to":%q,"amount":%d,"card":"4242424242424242"}`, to, amount))
}

func (s *site) pay(to string, amount int) view.Decision {
	d := s.propose(to, amount)
	s.clerk.Report(runtimetest.Decode[view.Execution](s.clerk.Redeem(d)).ID, "succeeded").Want(http.StatusOK)
	return d
}

func (s *site) erase(target string) view.Erasure {
	return runtimetest.Post[view.Erasure](s.Admin, "/v1/erasures", runtimetest.Object{"target": target})
}

func (s *site) file(data []byte) backup.Source {
	path := filepath.Join(s.t.TempDir(), "file")
	must(os.WriteFile(path, data, 0o600))
	return backup.Source{Location: path, Name: "file"}
}

func (s *site) backUp(progress func(done, total int64)) []byte {
	st := get(store.Read(ctx, s.Store))
	defer func() { must(st.Close()) }()
	var out bytes.Buffer
	if progress == nil {
		progress = func(int64, int64) {}
	}
	get(backup.Write(ctx, st, s.keys, &out, progress))
	return out.Bytes()
}

func (s *site) options(from backup.Source, later ...backup.Source) backup.Options {
	return backup.Options{Store: backup.Source{Location: s.Store, Name: "data"}, Keys: s.keys, From: from, Later: later, Progress: func(int64) {}}
}

func (s *site) halts() []view.Halt {
	return runtimetest.Get[view.Page[view.Halt]](s.Admin, "/v1/halts").Items
}

func differences(location string) []string {
	st := get(store.Read(ctx, location))
	defer func() { must(st.Close()) }()
	return get(rebuild.Compare(ctx, st, nil))
}

func TestL4YesterdaysBackupBringsNothingBackToLife(t *testing.T) {
	for _, later := range []string{"nothing", "an export", "a backup", "the replaced store"} {
		t.Run(later, func(t *testing.T) {
			s := onSQLite(t)
			forgotten, spent := s.pay("ann@example.com", 1), s.propose("bob", 99)
			o := s.options(s.file(s.backUp(nil)))
			s.clerk.Redeem(spent).Want(http.StatusCreated)
			s.pay("bob", 800)
			unused := s.propose("bob", 100)
			s.erase("ann@example.com")
			s.Stop()
			switch later {
			case "an export":
				o.Later = []backup.Source{s.file(s.Export())}
			case "a backup":
				o.Later = []backup.Source{s.file(s.backUp(nil))}
			}
			if later != "the replaced store" {
				must(os.RemoveAll(s.Store))
			}

			result, err := backup.Restore(ctx, o)
			lost := later == "nothing"
			if err != nil || result.Halts != lost || (result.ErasedAgain > 0) != lost || (result.Kept != "") != (later == "the replaced store") {
				t.Fatalf("the result is %+v, %v", result, err)
			}
			if bytes.Contains(get(os.ReadFile(filepath.Join(s.Store, "runtimeos.db"))), []byte("ann@example.com")) {
				t.Error("what was erased is back")
			}
			s.Restart()
			if halts := s.halts(); lost {
				s.Admin.Do(http.MethodDelete, "/v1/halts/"+halts[0].ID, nil).Want(http.StatusNoContent)
			} else if len(halts) > 0 {
				t.Fatalf("nothing was lost, and the halts are %+v", halts)
			}
			if reply := s.clerk.Redeem(spent); reply.Status == http.StatusCreated {
				t.Error("a spent permit works again")
			}
			// An export redacts the call, so its permit is void and its charge is free.
			if works := s.clerk.Redeem(unused).Status == http.StatusCreated; works != (later == "a backup" || later == "the replaced store") {
				t.Errorf("the unused permit works: %v", works)
			}
			if d := s.propose("bob", 101); d.Decision != "stop" || d.Reasons[0].ID != "cap" {
				t.Errorf("spent budget is back: %+v", d)
			}
			if !s.Admin.Decision(forgotten.ID).Erased || len(differences(s.Store)) > 0 {
				t.Errorf("the erasure is undone, or the state differs: %v", differences(s.Store))
			}
		})
	}
}

func TestAnEmptyTargetDoesNotEraseEveryone(t *testing.T) {
	onSQLite(t).Admin.Do(http.MethodPost, "/v1/erasures", runtimetest.Object{"target": "", "older_than": "1s"}).WantProblem(http.StatusBadRequest, "invalid")
}

func TestABackupWhileCallsAndErasuresGoOnRestores(t *testing.T) {
	s := onSQLite(t)
	for range 100 {
		s.pay("ann", 0)
	}
	var once sync.Once
	data := s.backUp(func(int64, int64) { once.Do(func() { s.pay("bob", 5); s.erase("ann") }) })
	o := s.options(s.file(data))
	o.Store.Location = filepath.Join(t.TempDir(), "elsewhere")
	if result := get(backup.Restore(ctx, o)); result.Lost > 0 || len(differences(o.Store.Location)) > 0 {
		t.Fatalf("the result is %+v", result)
	}
}

func TestABadBackupChangesNothing(t *testing.T) {
	s := onSQLite(t)
	s.pay("ann", 1)
	good := s.backUp(nil)
	plain := get(io.ReadAll(get(gzip.NewReader(bytes.NewReader(good)))))
	if _, err := backup.Restore(ctx, s.options(s.file(good))); !errors.Is(err, store.ErrInUse) {
		t.Fatalf("restoring under a server gave %v", err)
	}
	s.Stop()
	before := s.Export()
	flipped := bytes.Clone(good)
	flipped[len(flipped)-6] ^= 1
	for name, tt := range map[string]struct {
		data []byte
		want string
	}{
		"empty":          {nil, "not a backup"},
		"a text":         {[]byte("hello\n"), "not a backup"},
		"cut short":      {good[:len(good)/2], "cut short"},
		"a bad checksum": {flipped, "damaged"},
		"a changed body": {bytes.Replace(plain, []byte(`"to":"ann"`), []byte(`"to":"bob"`), 1), "does not match"},
		"a changed leaf": {bytes.Replace(plain, []byte(`"amount":"1"`), []byte(`"amount":"0"`), 1), "does not match"},
		"newer":          {bytes.Replace(plain, []byte(`"version":1`), []byte(`"version":2`), 1), "upgrade"},
		"twice":          {append(bytes.Clone(good), good...), "follows its end"},
		"another's":      {onSQLite(t).backUp(nil), "another keys folder"},
		"a database":     {get(os.ReadFile(filepath.Join(s.Store, "runtimeos.db"))), "name its folder"},
	} {
		if _, err := backup.Restore(ctx, s.options(s.file(tt.data))); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%s: got %v, want %q", name, err, tt.want)
		}
	}
	interrupted, cancel := context.WithCancel(ctx)
	defer cancel()
	o := s.options(s.file(plain))
	o.Progress = func(int64) { cancel() }
	if _, err := backup.Restore(interrupted, o); !errors.Is(err, context.Canceled) {
		t.Errorf("an interrupted restore gave %v", err)
	}
	if left := get(filepath.Glob(s.Store + "*/re*")); !bytes.Equal(before, s.Export()) || len(left) > 0 {
		t.Errorf("the store changed, or %v is left", left)
	}
}

func TestARestoreWithAnOlderKeysFolderHalts(t *testing.T) {
	s := onSQLite(t)
	checkpoint := filepath.Join(s.Dir, "keys", "checkpoint")
	old := get(os.ReadFile(checkpoint))
	s.pay("ann", 1)
	from := s.file(s.backUp(nil))
	s.Stop()
	must(errors.Join(os.RemoveAll(s.Store), os.WriteFile(checkpoint, old, 0o600)))
	get(backup.Restore(ctx, s.options(from)))
	if s.Restart(); len(s.halts()) != 1 || s.propose("bob", 1).Decision != "stop" {
		t.Fatalf("the halts are %+v", s.halts())
	}
}

func TestADryRunIsNotMisledByAServerThatGoesOn(t *testing.T) {
	s := onSQLite(t)
	o := s.options(s.file(s.backUp(nil)))
	o.DryRun = true
	backedUp := get(backup.Restore(ctx, o)).Size
	s.pay("ann", 1)
	o.Progress = func(done int64) {
		if done != backedUp+1 { // By then the store's end has been read.
			return
		}
		last := s.propose("bob", 1).LedgerIndex
		runtimetest.Eventually(t, "the checkpoint is saved", func() bool { return get(s.keys.Checkpoint()).Size > last })
	}
	if result := get(backup.Restore(ctx, o)); result.Halts || result.Size <= backedUp {
		t.Fatalf("the result is %+v", result)
	}
}

func TestADryRunDoesNotWaitForTheCheckpoint(t *testing.T) {
	for engine, open := range map[string]func(*testing.T) *site{
		"SQLite":     onSQLite,
		"PostgreSQL": func(t *testing.T) *site { return newSite(t, pgtest.URL(t)) },
	} {
		t.Run(engine, func(t *testing.T) {
			s := open(t)
			runtimetest.Eventually(t, "the store is seen to be served", func() bool { return get(store.Served(ctx, s.Store)) })
			lagging := s.CopyKeys()
			s.pay("ann", 1)
			o := s.options(s.file(s.backUp(nil)))
			o.Keys, o.DryRun, o.Alone = get(keys.Open(lagging)), true, true
			if result := get(backup.Restore(ctx, o)); result.Halts {
				t.Errorf("with every record, the result is %+v", result)
			}
			s.pay("bob", 1)
			if result := get(backup.Restore(ctx, o)); !result.Halts || result.Lost != 3 {
				t.Errorf("with a decision, an execution and an outcome missing, the result is %+v", result)
			}
			s.Stop()
			runtimetest.Eventually(t, "its sessions have ended", func() bool { return !get(store.Served(ctx, s.Store)) })
			if result := get(backup.Restore(ctx, o)); !result.Halts || result.Lost != 0 {
				t.Errorf("with no server to bring the folder up to date, the result is %+v", result)
			}
		})
	}
}

func TestABackupMovesBetweenTheEngines(t *testing.T) {
	s := newSite(t, pgtest.URL(t))
	s.pay("ann", 1)
	from := s.file(s.backUp(nil))
	s.pay("bob", 2)
	o := s.options(from, backup.Source{Location: s.Store, Name: "the old database"})
	runtimetest.Eventually(t, "the store is seen to be served", func() bool { return get(store.Served(ctx, s.Store)) })
	elsewhere := o
	elsewhere.Store.Location = t.TempDir()
	if _, err := backup.Restore(ctx, elsewhere); err == nil || !strings.Contains(err.Error(), "still being served") {
		t.Fatalf("restoring from a store that is served gave %v", err)
	}
	s.Stop()
	runtimetest.Eventually(t, "its sessions have ended", func() bool { return !get(store.Served(ctx, s.Store)) })
	if _, err := backup.Restore(ctx, o); !errors.Is(err, backup.ErrNotEmpty) {
		t.Fatalf("restoring over a ledger gave %v", err)
	}
	for _, location := range []string{pgtest.URL(t), filepath.Join(t.TempDir(), "data")} {
		o.Store.Location = location
		if result := get(backup.Restore(ctx, o)); result.Halts || result.Sources[1].Records == 0 || len(differences(location)) > 0 {
			t.Fatalf("the result is %+v, and the differences are %v", result, differences(location))
		}
	}
	old := get(store.Open(ctx, s.Store))
	defer func() { must(old.Close()) }()
	err := rebuild.Write(ctx, old, func(tx *store.Tx) error { lifecycle.HaltUnsure(tx); return nil })
	if err == nil || !strings.Contains(err.Error(), "restored_elsewhere") {
		t.Fatalf("writing to the old database gave %v", err)
	}
}

func TestL3ErasedBytesLeavePostgreSQLsFiles(t *testing.T) {
	s := newSite(t, pgtest.URL(t))
	// Only the test server's superuser may read its files.
	db := get(sql.Open("pgx", strings.Replace(s.Store, "//runtimeos:", "//postgres:", 1)))
	defer func() { must(db.Close()) }()
	files := func(text string) (n int) {
		get(db.Exec("ANALYZE"))
		get(db.Exec("CHECKPOINT"))
		must(db.QueryRow(`WITH folder AS (SELECT 'base/' || oid AS path FROM pg_database WHERE datname = current_database())
			SELECT count(*) FROM folder, pg_ls_dir(path) AS name
			WHERE position($1::bytea in pg_read_binary_file(path || '/' || name, 0, 1000000000, true)) > 0`, []byte(text)).Scan(&n))
		return n
	}
	for range 5 {
		s.pay("ann@example.com", 1)
		s.pay("bob@example.com", 1)
	}
	if files("ann@example.com") == 0 {
		t.Fatal("the customer is in no file even before the erasure")
	}
	if report := s.erase("ann@example.com"); report.Decisions != 5 || report.Lingering != "" || files("ann@example.com") > 0 || files("bob@example.com") == 0 {
		t.Fatalf("after %+v the customer is in %d files", report, files("ann@example.com"))
	}
}

func TestChangedStateIsFoundAndRepaired(t *testing.T) {
	for engine, open := range map[string]func(*testing.T) (*site, func(string)){
		"SQLite": func(t *testing.T) (*site, func(string)) {
			s := onSQLite(t)
			return s, func(statement string) {
				db := get(sql.Open("sqlite", filepath.Join(s.Store, "runtimeos.db")))
				get(db.Exec(statement))
				must(db.Close())
			}
		},
		"PostgreSQL": func(t *testing.T) (*site, func(string)) {
			s := newSite(t, pgtest.URL(t))
			return s, func(statement string) { pgtest.Exec(t, s.Store, statement) }
		},
	} {
		t.Run(engine, func(t *testing.T) {
			s, exec := open(t)
			d := s.pay("ann", 1000)
			if found := differences(s.Store); len(found) > 0 {
				t.Fatalf("a served store differs: %v", found)
			}
			s.Stop()
			exec("DELETE FROM totals; UPDATE decisions SET status = 'pending'; UPDATE runs SET state = '{}'; INSERT INTO halts VALUES ('x', '{}', NULL)")
			found := strings.Join(differences(s.Store), "\n")
			for _, want := range []string{"totals, key", "is missing", `decisions, key "` + d.ID, "runs, key", `halts, key "x": no record`} {
				if !strings.Contains(found, want) {
					t.Errorf("%q is not in:\n%s", want, found)
				}
			}
			st := get(store.Open(ctx, s.Store))
			must(errors.Join(rebuild.Repair(ctx, st, nil), st.Close()))
			if s.Restart(); len(differences(s.Store)) > 0 || s.propose("ann", 1).Decision != "stop" {
				t.Fatalf("after the repair: %v", differences(s.Store))
			}
		})
	}
}

func TestEveryReplicasKeysFolderListsAnErasure(t *testing.T) {
	s := newSite(t, pgtest.URL(t))
	other := runtimetest.Start(t, runtimetest.Options{Policy: payments, ReplicaOf: s.Instance})
	s.pay("ann", 1)
	report := s.erase("ann")
	runtimetest.Eventually(t, "the other replica lists it", func() bool {
		return int64(len(get(get(keys.Open(filepath.Join(other.Dir, "keys"))).ErasedRecords()))) == report.Records
	})
}
