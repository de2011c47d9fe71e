// Package store keeps the ledger's records, and the state that applying them
// yields. State changes in no other way, so it can always be rebuilt.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// ErrClosed is returned by a store that has been closed.
var ErrClosed = errors.New("the store is closed")

// Store is a ledger and its state.
type Store struct {
	db       *sql.DB
	conns    []*conn
	writing  chan *conn // holds the one connection that writes, while it is free
	reading  chan *conn
	unlock   func() error
	snapshot atomic.Pointer[Snapshot]
	policies sync.Map // past policies, compiled, by digest
	compiled atomic.Int64

	closed    chan struct{}
	closeOnce sync.Once
}

func newStore(ctx context.Context, db *sql.DB, writable bool, readers int) (*Store, error) {
	s := &Store{db: db, writing: make(chan *conn, 1), reading: make(chan *conn, readers), closed: make(chan struct{})}
	add := func(pool chan *conn) error {
		c, err := db.Conn(ctx)
		if err == nil {
			s.conns = append(s.conns, &conn{Conn: c, prepared: map[string]*sql.Stmt{}, pool: pool})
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

// View runs fn on one consistent state, as of now, and commits nothing. If the
// storage failed under fn, that error is returned in place of fn's own.
func (s *Store) View(ctx context.Context, now time.Time, fn func(*Tx) error) error {
	tx, err := s.begin(ctx, s.reading, "BEGIN", now)
	if err != nil {
		return err
	}
	defer tx.rollback()
	return tx.run(fn)
}

// Snapshot returns the policy, halts and tools as of the last commit that this
// process saw. A transaction's own Snapshot is the one that binds.
func (s *Store) Snapshot() *Snapshot { return s.snapshot.Load() }

func (s *Store) begin(ctx context.Context, pool chan *conn, statement string, now time.Time) (*Tx, error) {
	var c *conn
	select {
	case c = <-pool:
	case <-s.closed:
		return nil, ErrClosed
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	tx := &Tx{store: s, conn: c}
	tx.exec(statement)
	tx.readHead(now)
	if tx.err != nil {
		tx.rollback()
		return nil, tx.err
	}
	return tx, nil
}

// Close waits for transactions under way, and closes the store.
func (s *Store) Close() error {
	var err error
	s.closeOnce.Do(func() {
		close(s.closed)
		for _, c := range s.conns {
			err = errors.Join(err, (<-c.pool).close())
		}
		err = errors.Join(err, s.db.Close())
		if s.unlock != nil {
			err = errors.Join(err, s.unlock())
		}
	})
	return err
}

// conn is one connection with its prepared statements. Statements run without the
// caller's context: they are short, and an interrupted one would fail a whole batch.
type conn struct {
	*sql.Conn
	prepared map[string]*sql.Stmt
	pool     chan *conn
}

func (c *conn) statement(query string) (*sql.Stmt, error) {
	if stmt, ok := c.prepared[query]; ok {
		return stmt, nil
	}
	stmt, err := c.PrepareContext(context.Background(), query)
	if err != nil {
		return nil, fmt.Errorf("preparing %q: %w", query, err)
	}
	c.prepared[query] = stmt
	return stmt, nil
}

func (c *conn) close() error {
	var err error
	for _, stmt := range c.prepared {
		err = errors.Join(err, stmt.Close())
	}
	return errors.Join(err, c.Close())
}
