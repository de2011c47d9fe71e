package store

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

// leases are the advisory locks that this replica holds, all on one session. The
// server ends that session when the replica dies, or is silent for too long.
type leases struct {
	mu     sync.Mutex
	conn   *pgx.Conn
	closed bool
}

func (l *leases) close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	hangUp(l.conn)
	l.closed = true
	return nil
}

// ask runs a query about a named lock on the leases' session, and returns its answer
// and that session. With on set, it says no if that session has been replaced.
func (p *postgres) ask(on *pgx.Conn, query, name string) (yes bool, session *pgx.Conn, err error) {
	l := &p.leases
	l.mu.Lock()
	defer l.mu.Unlock()
	switch lost := l.conn == nil || l.conn.IsClosed(); {
	case l.closed:
		return false, nil, ErrClosed
	case on != nil && (lost || on != l.conn):
		return false, nil, nil
	case lost:
		if l.conn, err = p.connect(context.Background(), timeouts{idle: p.patience}, nil); err != nil {
			return false, nil, err
		}
	}
	// This gives up before the server would, so a leader stops before the next begins.
	ctx, cancel := context.WithTimeout(context.Background(), p.patience/2)
	defer cancel()
	if err = l.conn.QueryRow(ctx, query, name).Scan(&yes); err != nil {
		hangUp(l.conn)
	}
	return yes && err == nil, l.conn, err
}

// Lead runs work on one replica at a time, until ctx ends or work returns by itself.
// When a replica loses the lead, its work's context ends, and work may later start
// afresh. A replica that was paused learns that late, so work must bear a brief overlap.
func (s *Store) Lead(ctx context.Context, name string, work func(context.Context)) {
	if !s.Shared() {
		work(ctx)
		return
	}
	s.postgres.hold(ctx, "lead "+name, "pg_try_advisory_lock", "pg_advisory_unlock", work)
}

// Attend says, until ctx ends, that this replica has something, such as an upstream.
func (s *Store) Attend(ctx context.Context, name string) {
	if s.Shared() {
		s.postgres.hold(ctx, "attend "+name, "pg_try_advisory_lock_shared", "pg_advisory_unlock_shared", func(ctx context.Context) { <-ctx.Done() })
	}
}

// Attended reports whether another replica attends to a name. Just after a restart
// or a failover of the database, none may have come back yet.
func (s *Store) Attended(name string) (bool, error) {
	if !s.Shared() {
		return false, nil
	}
	free, _, err := s.postgres.ask(nil, "SELECT pg_try_advisory_xact_lock("+lockKey+")", "attend "+name)
	return !free, err
}

// hold runs work whenever it can take a lock, until ctx ends or work returns by itself.
func (p *postgres) hold(ctx context.Context, name, lock, unlock string, work func(context.Context)) {
	beat := time.NewTicker(p.patience / 10)
	defer beat.Stop()
	for ctx.Err() == nil {
		// After an error there is no lock, and the writer tells of the database's trouble.
		if held, session, _ := p.ask(nil, "SELECT "+lock+"("+lockKey+")", name); held {
			term, end := context.WithCancel(ctx)
			var watch sync.WaitGroup
			watch.Go(func() {
				defer end()
				for alive := true; alive; alive, _, _ = p.ask(session, "SELECT $1 <> ''", name) {
					select {
					case <-beat.C:
					case <-term.Done():
						return
					}
				}
			})
			work(term)
			done := term.Err() == nil
			end()
			watch.Wait()
			if _, _, _ = p.ask(session, "SELECT "+unlock+"("+lockKey+")", name); done {
				return
			}
		}
		select {
		case <-beat.C:
		case <-ctx.Done():
		}
	}
}
