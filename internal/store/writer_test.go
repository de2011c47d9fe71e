package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/runtimetest/pgtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	ctx   = context.Background()
	epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
)

type fixture struct {
	*testing.T
	*Writer
	dir     string // or a URL
	now     time.Time
	commits int
	rewinds int
}

func newFixture(t *testing.T) *fixture { return openFixture(t, t.TempDir()) }

// onBoth runs a test of the conformance suite on each engine.
func onBoth(t *testing.T, test func(*fixture)) {
	t.Run("sqlite", func(t *testing.T) { test(newFixture(t)) })
	t.Run("postgres", func(t *testing.T) { test(openFixture(t, pgtest.URL(t))) })
}

func openFixture(t *testing.T, location string) *fixture {
	t.Helper()
	f := &fixture{T: t, dir: location, now: epoch}
	s, err := Open(ctx, location)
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
	onBoth(t, func(f *fixture) {
		f.must(errors.Join(f.together(remember("a"), remember("b"), remember("c"))...))
		if f.want("a", "b", "c"); f.commits != 1 {
			f.Fatalf("%d commits, want 1", f.commits)
		}
	})
}

func TestOneEntrysFailureIsItsOwn(t *testing.T) {
	for name, fail := range map[string]func(*Tx){
		"a panic":         func(*Tx) { panic("broken") },
		"a storage error": func(tx *Tx) { tx.exec("INSERT INTO head VALUES (2, 1, NULL, 0, 0, 0)") },
	} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(f *fixture) {
				errs := f.together(remember("a"), func(tx *Tx) error {
					err := remember("half")(tx)
					fail(tx)
					return err
				}, remember("c"))
				if errs[0] != nil || errs[1] == nil || errs[2] != nil {
					f.Fatalf("the errors are %v", errs)
				}
				f.want("a", "c")
			})
		})
	}
}

func TestARefusalKeepsItsRecord(t *testing.T) {
	onBoth(t, func(f *fixture) {
		refusal := errors.New("refused")
		if err := f.Write(ctx, func(tx *Tx) error { return errors.Join(remember("a")(tx), refusal) }); !errors.Is(err, refusal) {
			f.Fatalf("got %v", err)
		}
		f.want("a")
	})
}

func TestACommitThatReportsFailureIsResolved(t *testing.T) {
	onBoth(t, func(f *fixture) {
		faults, failure := f.store.Faults(), ErrInjected

		faults.Commits(Lost)
		if err := f.Write(ctx, remember("lost")); !errors.Is(err, failure) {
			f.Fatalf("a lost write gave %v", err)
		}
		f.want()

		faults.Commits(Saved)
		f.must(errors.Join(f.together(remember("a"), remember("b"))...))
		f.want("a", "b")

		f.must(f.Write(ctx, remember("c")))
		if f.want("a", "b", "c"); f.rewinds != 0 {
			f.Fatal("a failed commit was taken for a store that went back in time")
		}
	})
}

func (f *fixture) outside(statements string) {
	f.Helper()
	if f.store.Shared() {
		pgtest.Exec(f, f.dir, statements)
		return
	}
	db, err := sql.Open("sqlite", filepath.Join(f.dir, databaseFile))
	f.must(err)
	defer func() { f.must(db.Close()) }()
	_, err = db.Exec(statements)
	f.must(err)
}

func TestEveryBatchChecksThatTheHeadExtendsTheLast(t *testing.T) {
	onBoth(t, func(f *fixture) {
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
	})
}

func TestEveryEarlierRootCanBeDerived(t *testing.T) {
	onBoth(t, func(f *fixture) {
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
					f.Errorf("wrong about the first %d records", size)
				}
			}
			return nil
		}))
	})
}

func TestTidyingDeletesOnlyWhatHasExpired(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.must(f.Write(ctx, func(tx *Tx) error {
			for i := range 2*tidyRows + 5 {
				_ = remember(fmt.Sprint("old", i))(tx)
			}
			return nil
		}))
		f.now = epoch.Add(requestLife)
		f.must(f.Write(ctx, remember("new")))
		var tidier Tidier
		for range 3 {
			f.must(f.Write(ctx, func(tx *Tx) error { tidier.Tidy(tx); return nil }))
		}
		f.must(f.store.View(ctx, f.now, func(tx *Tx) error {
			var rows int
			if tx.get("SELECT count(*) FROM requests", nil, &rows); rows != 1 || tx.Request("new") == nil {
				f.Errorf("%d rows are left, want only the new one", rows)
			}
			return nil
		}))
	})
}

func TestAClockThatRunsAheadTidiesNoStateAway(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.must(f.Write(ctx, func(tx *Tx) error {
			tx.PutSealed(VaultKey{Name: "secret"}, []byte("x"), epoch.Add(time.Hour))
			return remember("a")(tx)
		}))
		f.now = epoch.AddDate(1, 0, 0)
		f.must(f.Write(ctx, func(tx *Tx) error { new(Tidier).Tidy(tx); return nil }))
		f.now = epoch
		f.want("a")
		f.must(f.store.View(ctx, f.now, func(tx *Tx) error {
			if tx.Sealed(VaultKey{Name: "secret"}) != nil {
				f.Error("an expired secret waits for the next record")
			}
			return nil
		}))
	})
}

func TestASQLiteStoreHasOneServer(t *testing.T) {
	if _, err := OpenSQLite(ctx, newFixture(t).dir); !errors.Is(err, ErrInUse) {
		t.Fatalf("a second server got %v", err)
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
