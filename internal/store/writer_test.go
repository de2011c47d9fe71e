package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	ctx   = context.Background()
	epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
)

type fixture struct {
	*testing.T
	*Writer
	dir     string
	now     time.Time
	commits int
	rewinds int
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	f := &fixture{T: t, dir: t.TempDir(), now: epoch}
	s, err := OpenSQLite(ctx, f.dir)
	f.must(err)
	f.Writer = s.NewWriter(WriterOptions{
		Now:       func() time.Time { return f.now },
		Committed: func([]string) { f.commits++ },
		Rewound: func(tx *Tx, _ ledger.Checkpoint) {
			f.rewinds++
			tx.Append(record.Record{Leaf: ledger.Leaf{Kind: ledger.KindHalt, ID: "hlt_1"}})
		},
	})
	t.Cleanup(func() {
		f.Close()
		f.must(s.Close())
	})
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func remember(key string) func(*Tx) error {
	return func(tx *Tx) error {
		tx.Append(record.Record{Leaf: ledger.Leaf{Kind: ledger.KindRequest, ID: key}, Terms: &record.Request{Key: key}})
		return nil
	}
}

// want checks that the ledger has one record for each key, and the state one row.
func (f *fixture) want(keys ...string) {
	f.Helper()
	f.must(f.store.View(ctx, f.now, func(tx *Tx) error {
		if tx.Size() != int64(len(keys)) {
			return fmt.Errorf("the ledger has %d records, want %d", tx.Size(), len(keys))
		}
		for _, key := range keys {
			if tx.Request(key) == nil {
				return fmt.Errorf("%s is not in the state", key)
			}
		}
		return nil
	}))
}

// together runs entries as one batch, by holding the writer until all are queued.
func (f *fixture) together(entries ...func(*Tx) error) []error {
	errs := make([]error, len(entries))
	var wg sync.WaitGroup
	var once sync.Once
	f.must(f.Write(ctx, func(*Tx) error {
		once.Do(func() {
			for i, fn := range entries {
				wg.Go(func() { errs[i] = f.Write(ctx, fn) })
				for len(f.queue) <= i {
					runtime.Gosched()
				}
			}
		})
		return nil
	}))
	wg.Wait()
	return errs
}

func TestWhatWaitsSharesOneCommit(t *testing.T) {
	f := newFixture(t)
	f.must(errors.Join(f.together(remember("a"), remember("b"), remember("c"))...))
	if f.want("a", "b", "c"); f.commits != 1 {
		t.Fatalf("%d commits, want 1", f.commits)
	}
}

func TestOneEntrysFailureIsItsOwn(t *testing.T) {
	for name, fail := range map[string]func(*Tx){
		"a panic":         func(*Tx) { panic("broken") },
		"a storage error": func(tx *Tx) { tx.exec("INSERT INTO head VALUES (2, NULL, 0, 0, 0)") },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			errs := f.together(remember("a"), func(tx *Tx) error {
				err := remember("half")(tx)
				fail(tx)
				return err
			}, remember("c"))
			if errs[0] != nil || errs[1] == nil || errs[2] != nil {
				t.Fatalf("the errors are %v", errs)
			}
			f.want("a", "c")
		})
	}
}

func TestARefusalKeepsItsRecord(t *testing.T) {
	f := newFixture(t)
	refusal := errors.New("refused")
	if err := f.Write(ctx, func(tx *Tx) error { return errors.Join(remember("a")(tx), refusal) }); !errors.Is(err, refusal) {
		t.Fatalf("got %v", err)
	}
	f.want("a")
}

func TestACommitThatReportsFailureIsResolved(t *testing.T) {
	f := newFixture(t)
	commit, failure := f.commit, errors.New("disk I/O error")

	f.commit = func(tx *Tx) { tx.fail(failure) }
	if err := f.Write(ctx, remember("lost")); !errors.Is(err, failure) {
		t.Fatalf("a lost write gave %v", err)
	}
	f.want()

	f.commit = func(tx *Tx) {
		commit(tx)
		tx.fail(failure)
	}
	f.must(errors.Join(f.together(remember("a"), remember("b"))...))
	f.want("a", "b")

	f.commit = commit
	f.must(f.Write(ctx, remember("c")))
	if f.want("a", "b", "c"); f.rewinds != 0 {
		t.Fatal("a failed commit was taken for a store that went back in time")
	}
}

func (f *fixture) outside(statements string) {
	f.Helper()
	db, err := sql.Open("sqlite", filepath.Join(f.dir, databaseFile))
	f.must(err)
	defer func() { f.must(db.Close()) }()
	_, err = db.Exec(statements)
	f.must(err)
}

func TestEveryBatchChecksThatTheHeadExtendsTheLast(t *testing.T) {
	f := newFixture(t)
	f.must(f.Write(ctx, remember("a")))
	f.outside("CREATE TABLE kept AS SELECT * FROM head")
	f.must(f.Write(ctx, remember("b")))
	f.outside("DELETE FROM records WHERE idx > 0; DELETE FROM head; INSERT INTO head SELECT * FROM kept")
	for range 2 {
		f.must(f.Write(ctx, func(tx *Tx) error {
			if len(tx.Snapshot().Halts) != 1 {
				return fmt.Errorf("the entry sees the halts %v", tx.Snapshot().Halts)
			}
			return nil
		}))
	}
}

func TestEveryEarlierRootCanBeDerived(t *testing.T) {
	f := newFixture(t)
	roots := map[int64]ledger.Hash{}
	f.must(f.Write(ctx, func(tx *Tx) error {
		for i := range 1100 {
			if i%37 == 0 || i%256 <= 1 {
				roots[tx.Size()] = tx.Root()
			}
			_ = remember(fmt.Sprint(i))(tx)
		}
		return nil
	}))
	f.must(f.store.View(ctx, epoch, func(tx *Tx) error {
		for size, root := range roots {
			if !tx.Extends(size, root) || size > 0 && tx.Extends(size, tx.Root()) || tx.Extends(size+2000, root) {
				t.Errorf("wrong about the first %d records", size)
			}
		}
		return nil
	}))
}

func TestTidyingDeletesOnlyWhatHasExpired(t *testing.T) {
	f := newFixture(t)
	f.must(f.Write(ctx, func(tx *Tx) error {
		for i := range 2*tidyRows + 5 {
			_ = remember(fmt.Sprint("old", i))(tx)
		}
		return nil
	}))
	f.now = epoch.Add(time.Second)
	f.must(f.Write(ctx, remember("new")))
	f.now = epoch.Add(requestLife)
	var tidier Tidier
	for range 3 {
		f.must(f.Write(ctx, func(tx *Tx) error { tidier.Tidy(tx); return nil }))
	}
	f.must(f.store.View(ctx, f.now, func(tx *Tx) error {
		var rows int
		if tx.get("SELECT count(*) FROM requests", nil, &rows); rows != 1 || tx.Request("new") == nil {
			t.Errorf("%d rows are left, want only the new one", rows)
		}
		return nil
	}))
}

func TestAStoreHasOneServerAndRefusesANewerFormat(t *testing.T) {
	f := newFixture(t)
	if _, err := OpenSQLite(ctx, f.dir); !errors.Is(err, ErrInUse) {
		t.Fatalf("a second server got %v", err)
	}
	f.outside("INSERT INTO migrations (version_id, is_applied) VALUES (99, true)")
	if _, err := ReadSQLite(ctx, f.dir); err == nil || !strings.Contains(err.Error(), "upgrade runtimeos") {
		t.Fatalf("a newer format gave %v", err)
	}
}

func TestCommitsAreSynced(t *testing.T) {
	f := newFixture(t)
	f.must(f.Write(ctx, func(tx *Tx) error {
		var journal string
		var synchronous int
		tx.get("SELECT * FROM pragma_journal_mode, pragma_synchronous", nil, &journal, &synchronous)
		if journal != "wal" || synchronous != 2 {
			t.Errorf("journal_mode is %s and synchronous %d, want wal and 2 (FULL)", journal, synchronous)
		}
		return nil
	}))
}

func TestAFolderMayHaveAnyName(t *testing.T) {
	s, err := OpenSQLite(ctx, filepath.Join(t.TempDir(), "my data #1 & 100% é"))
	if err != nil {
		t.Fatal(err)
	}
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
}
