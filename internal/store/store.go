// Package store keeps the ledger's records, and the state that applying them
// yields. State changes in no other way, so it can always be rebuilt.
package store

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/runtime-os/runtimeos/internal/ledger"
)

// readers is the most Views that a served store runs at once.
const readers = 8

// ErrClosed is returned by a store that has been closed.
var ErrClosed = errors.New("the store is closed")

// ErrUnavailable marks a failure of PostgreSQL or of the way to it, which should pass.
var ErrUnavailable = errors.New("the database is unavailable")

// Store is a ledger and its state.
type Store struct {
	db       *sql.DB   // nil on PostgreSQL
	postgres *postgres // nil on SQLite
	conns    []*conn
	writing  chan *conn // holds the one connection that writes, while it is free
	reading  chan *conn
	unlock   func() error
	file     *watchedFile // nil unless it is a served SQLite file
	// durable is the root of the last head that a synchronous standby is known to have.
	durable  atomic.Pointer[ledger.Hash]
	snapshot atomic.Pointer[Snapshot]
	policies sync.Map // past policies, compiled, by digest
	compiled atomic.Int64

	closed    chan struct{}
	closeOnce sync.Once
}

// session is one connection to either engine. Statements run without the caller's
// context: they are short, and an interrupted one would fail a whole batch.
type session interface {
	// begin starts a transaction and reads the head, which a writer also locks.
	begin(write bool, h *headRow) error
	// exec may hold a statement back until the next each or commit, which then reports its error.
	exec(query string, args []any) error
	// each scans every row into dest, for as long as visit returns true.
	each(query string, args, dest []any, visit func() bool) error
	// commit returns nil only once the transaction and all before it are durable.
	commit() error
	rollback()
	// confirm returns nil once all that the last transaction could see is durable.
	confirm() error
	close() error
}

// conn is a session and the pool that it goes back to.
type conn struct {
	session
	pool chan *conn
}

func isPostgres(location string) bool {
	return strings.HasPrefix(location, "postgres://") || strings.HasPrefix(location, "postgresql://")
}

// Open opens the store in a folder or at a postgres:// URL for writing, and creates or migrates it.
func Open(ctx context.Context, location string) (*Store, error) {
	if isPostgres(location) {
		return openPostgres(ctx, location, true)
	}
	return OpenSQLite(ctx, location)
}

// Read opens the store in a folder or at a postgres:// URL for reading, whether or not it is being served.
func Read(ctx context.Context, location string) (*Store, error) {
	if isPostgres(location) {
		return openPostgres(ctx, location, false)
	}
	return ReadSQLite(ctx, location)
}

func newStore(writable bool, readers int, connect func(write bool) (session, error)) (*Store, error) {
	s := &Store{writing: make(chan *conn, 1), reading: make(chan *conn, readers), closed: make(chan struct{})}
	add := func(pool chan *conn) error {
		c, err := connect(pool == s.writing)
		if err == nil {
			s.conns = append(s.conns, &conn{session: c, pool: pool})
			pool <- s.conns[len(s.conns)-1]
		}
		return err
	}
	var err error
	if writable {
		err = add(s.writing)
	}
	for range readers {
		err = errors.Join(err, add(s.reading))
	}
	if readers == 0 {
		s.reading = s.writing
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Shared reports whether other processes may write the store.
func (s *Store) Shared() bool { return s.postgres != nil }

// View runs fn on one consistent state, as of now, and commits nothing. If the storage
// failed under fn, or that state may not be durable, the error says so in place of fn's own.
func (s *Store) View(ctx context.Context, now time.Time, fn func(*Tx) error) error {
	tx, err := s.begin(ctx, false, now)
	if err != nil {
		return err
	}
	defer tx.rollback()
	err = tx.run(fn)
	if tx.end(); tx.err != nil {
		return tx.err
	}
	return err
}

// Snapshot returns the policy, halts and tools as of the last commit that this
// process saw. A transaction's own Snapshot is the one that binds.
func (s *Store) Snapshot() *Snapshot { return s.snapshot.Load() }

func (s *Store) take(ctx context.Context, pool chan *conn) (*conn, error) {
	select {
	case c := <-pool:
		return c, nil
	case <-s.closed:
		return nil, ErrClosed
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *Store) begin(ctx context.Context, write bool, now time.Time) (*Tx, error) {
	pool := s.reading
	if write {
		pool = s.writing
	}
	c, err := s.take(ctx, pool)
	if err != nil {
		return nil, err
	}
	if write {
		if err := s.checkFile(c); err != nil {
			c.pool <- c
			return nil, err
		}
	}
	tx := &Tx{store: s, conn: c}
	if tx.readHead(write, now); tx.err != nil {
		tx.rollback()
		return nil, tx.err
	}
	return tx, nil
}

// maintain runs a statement that no transaction may hold, for as long as ctx allows.
func (s *Store) maintain(ctx context.Context, statement string, args ...any) error {
	if s.Shared() {
		return s.postgres.maintain(ctx, statement, args...)
	}
	_, err := s.db.ExecContext(ctx, statement, args...)
	return err
}

// Close waits for transactions under way, and closes the store.
func (s *Store) Close() error {
	var err error
	s.closeOnce.Do(func() {
		close(s.closed)
		for _, c := range s.conns {
			err = errors.Join(err, (<-c.pool).close())
		}
		if s.db != nil {
			err = errors.Join(err, s.db.Close())
		}
		if s.unlock != nil {
			err = errors.Join(err, s.unlock())
		}
	})
	return err
}
