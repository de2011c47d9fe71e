package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/runtime-os/runtimeos/internal/runtimetest/pgtest"
)

// impatience is short, yet leaves a busy machine room.
const impatience = 2 * time.Second

// persist writes until it succeeds, as a caller who is told to repeat would.
func (f *fixture) persist(key string) {
	f.Helper()
	for start := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		err := f.Write(ctx, func(tx *Tx) error {
			if tx.Request(key) != nil {
				return nil
			}
			return remember(key)(tx)
		})
		if err == nil || time.Since(start) > time.Minute {
			f.must(err)
			return
		}
	}
}

func TestReplicasStartAtOnceAndWriteOneLedger(t *testing.T) {
	url := pgtest.URL(t)
	var keys []string
	var replicas sync.WaitGroup
	for replica := range 4 {
		for i := range 25 {
			keys = append(keys, fmt.Sprint(replica, "-", i))
		}
		own := keys[len(keys)-25:]
		replicas.Go(func() {
			s, err := Open(ctx, url)
			if err != nil {
				t.Error(err)
				return
			}
			w := s.NewWriter(WriterOptions{Now: time.Now})
			for _, key := range own {
				err = errors.Join(err, w.Write(ctx, remember(key)), w.Follow(ctx))
			}
			w.Close()
			if err = errors.Join(err, s.Close()); err != nil {
				t.Error(err)
			}
		})
	}
	replicas.Wait()
	openFixture(t, url).want(keys...)
}

func TestNoErrorShowsThePassword(t *testing.T) {
	url := pgtest.URL(t)
	for password, want := range map[string]string{
		"hunter22":   "password authentication failed",
		"hunter/22":  "%2F",
		"22@hunter":  "%40",
		"hunter?22":  "%3F",
		"hunter%zz":  "%25",
		"hunter%402": "password authentication failed",
	} {
		_, err := Open(ctx, strings.Replace(url, pgtest.Password, password, 1))
		if err == nil || strings.Contains(err.Error(), "hunter") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", password, err, want)
		}
	}
	for more, want := range map[string]string{"&sslmode=sometimes&password=hunter22": "sslmode", "&" + patienceKey + "=0": "from 1s to 1h"} {
		_, err := Open(ctx, url+more)
		if err == nil || strings.Contains(err.Error(), "hunter") || strings.Contains(err.Error(), pgtest.Password) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", more, err, want)
		}
	}
}

func TestASchemaMayHoldTheStore(t *testing.T) {
	url := pgtest.URL(t)
	pgtest.Exec(t, url, "CREATE TABLE tokens (theirs int); CREATE SCHEMA ours")
	if _, err := Open(ctx, url); err == nil || !strings.Contains(err.Error(), "a schema of its own") {
		t.Fatalf("another program's tables gave %v", err)
	}
	f := openFixture(t, url+"&search_path=ours")
	f.must(f.Write(ctx, remember("a")))
	f.want("a")
}

func TestCommitsAreSynchronousWhateverTheDefault(t *testing.T) {
	url := pgtest.URL(t)
	for given, want := range map[string]string{"off": "on", "local": "on", "remote_write": "on", "remote_apply": "remote_apply"} {
		f := openFixture(t, url+"&synchronous_commit="+given)
		f.write(func(tx *Tx) {
			var got string
			tx.get("SHOW synchronous_commit", nil, &got)
			f.same(given, []string{got}, want)
		})
	}
}

func TestAPausedReplicaLosesTheLock(t *testing.T) {
	for name, pause := range map[string]func(*Tx){
		"between statements": func(*Tx) {},
		"within a pipeline": func(tx *Tx) {
			wire := tx.conn.session.(*postgresSession).conn.PgConn().Frontend()
			wire.Send(&pgproto3.Parse{Query: "SELECT 1"})
			wire.Send(&pgproto3.Bind{})
			wire.Send(&pgproto3.Execute{})
			tx.fail(wire.Flush())
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url := pgtest.Impatient(pgtest.URL(t), impatience)
			paused, other := openFixture(t, url), openFixture(t, url)
			err := paused.Write(ctx, func(tx *Tx) error {
				pause(tx)
				return errors.Join(other.Write(ctx, remember("other")), remember("paused")(tx))
			})
			if err == nil {
				t.Fatal("a replica that had lost the lock committed")
			}
			other.want("other")
			paused.persist("later")
			other.want("other", "later")
		})
	}
}

func TestABrokenNetworkIsRefusedAndOutlived(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, pgtest.Impatient(pgtest.URL(t), impatience))
	f := openFixture(t, link.URL)
	f.must(f.Write(ctx, remember("a")))
	f.want("a")

	link.Cut() // Nobody hears of idle connections that died.
	f.must(f.Write(ctx, remember("b")))
	f.want("a", "b")

	err := f.Write(ctx, func(tx *Tx) error {
		link.Drop()
		return remember("lost")(tx)
	})
	if err == nil || f.store.View(ctx, epoch, func(*Tx) error { return nil }) == nil {
		t.Fatal("a black hole answered")
	}
	link.Mend()
	f.persist("c")
	if f.want("a", "b", "c"); f.rewinds != 0 {
		t.Fatal("it was taken for a store that went back in time")
	}
}

// PostgreSQL shows such a commit to everyone, though a failover would undo it.
func TestACommitThatTheStandbyLacksIsNeverAnsweredNorRead(t *testing.T) {
	t.Parallel()
	cluster := pgtest.NewCluster(t)
	url := pgtest.Impatient(cluster.URL, impatience)
	f, other := openFixture(t, url), openFixture(t, url)
	if r, err := f.store.Replication(ctx); err != nil || r.Standbys != 1 || r.Synchronous != 1 || !r.Fsync || r.SynchronousCommit != "on" {
		t.Fatalf("the replication is %+v, %v", r, err)
	}
	f.persist("answered")
	cluster.StopStandby()
	for key, interrupt := range map[string]func(){"cancelled": cluster.CancelWaits, "cut": cluster.CutConnections, "restarted": cluster.RestartPrimary} {
		answer := make(chan error)
		go func() { answer <- f.Write(ctx, remember(key)) }()
		cluster.AwaitWaiting()
		interrupt()
		if err := <-answer; err == nil {
			t.Fatalf("the %s commit was answered", key)
		}
	}
	seen := 0
	look := func(tx *Tx) error {
		if tx.Request("cancelled") != nil {
			seen++
		}
		return nil
	}
	if other.Write(ctx, look) == nil || other.store.View(ctx, epoch, look) == nil || seen != 2 {
		t.Fatalf("of two reads, %d saw the commit, and both must then fail", seen)
	}
	cluster.Failover()
	f.persist("after")
	other.persist("other")
	if f.want("answered", "after", "other"); f.rewinds+other.rewinds != 0 {
		t.Fatal("the loss of what nobody was told was taken for a store that went back in time")
	}
}

func TestACommitInDoubtIsAnsweredOnceTheStandbyHasIt(t *testing.T) {
	t.Parallel()
	cluster := pgtest.NewCluster(t)
	f := openFixture(t, pgtest.Impatient(cluster.URL, time.Minute))
	cluster.StopStandby()
	answer := make(chan error)
	go func() { answer <- f.Write(ctx, remember("a")) }()
	cluster.AwaitWaiting()
	cluster.CutConnections()
	cluster.StartStandby()
	f.must(<-answer)
	cluster.Failover()
	f.want("a")
}

func TestOneReplicaLeadsAtATime(t *testing.T) {
	t.Parallel()
	url := pgtest.Impatient(pgtest.URL(t), impatience)
	link := pgtest.NewLink(t, url)
	first, second := openFixture(t, link.URL), openFixture(t, url)
	events := make(chan string, 16)
	var leading sync.WaitGroup
	defer leading.Wait()
	lead := func(f *fixture, name string) context.CancelFunc {
		ctx, cancel := context.WithCancel(ctx)
		leading.Go(func() {
			f.store.Lead(ctx, "work", func(ctx context.Context) {
				events <- name + " begins"
				<-ctx.Done()
				events <- name + " ends"
			})
		})
		return cancel
	}
	defer lead(first, "first")()
	first.same("alone", []string{<-events}, "first begins")
	stop := lead(second, "second")
	link.Drop()
	first.same("cut off", []string{<-events, <-events}, "first ends", "second begins")
	link.Mend()
	stop()
	first.same("handed back", []string{<-events, <-events}, "second ends", "first begins")
}
