package store

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	// purgePatience is how long a purge waits for readers that can still see erased bodies.
	purgePatience = 3 * time.Second
	// rewriteBytes is the largest table that PostgreSQL is asked to rewrite while decisions wait.
	rewriteBytes = 64 << 20
	rewriteTime  = 5 * time.Second
)

// ErrStillRead means that a transaction from before an erasure keeps its bytes in the files.
var ErrStillRead = errors.New("a reader of the database can still see the erased bodies; the server removes them from its files when that reader has finished")

// Purge gets the bytes of erased bodies out of the database's files. On PostgreSQL
// only a rewrite is sure to, and that holds decisions up, so it is done only if
// thorough is set and the table is small. An error says what is left to do.
func (s *Store) Purge(ctx context.Context, thorough bool) error {
	if s.Shared() {
		return s.purgePostgres(ctx, thorough)
	}
	return untilUnread(ctx, func() (bool, error) { return s.emptyLog(ctx) })
}

func untilUnread(ctx context.Context, try func() (done bool, err error)) error {
	for deadline := time.Now().Add(purgePatience); time.Now().Before(deadline); {
		if done, err := try(); done || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(100 * time.Millisecond):
		}
	}
	return ErrStillRead
}

// emptyLog moves the pages that secure_delete has zeroed into the database, and cuts
// the log, which holds their earlier versions, to nothing. Writes wait meanwhile,
// so it gives readers only a moment.
func (s *Store) emptyLog(ctx context.Context) (done bool, err error) {
	c, err := s.take(ctx, s.writing)
	if err != nil {
		return false, err
	}
	defer func() { c.pool <- c }()
	if err := s.checkFile(c); err != nil {
		return false, err
	}
	// SQLite sets busy_timeout when the statement is prepared, so these are not kept.
	raw := c.session.(*sqliteSession).Conn
	ctx = context.WithoutCancel(ctx)
	var busy, frames, moved int
	_, err = raw.ExecContext(ctx, "PRAGMA busy_timeout = 50")
	if err == nil {
		err = raw.QueryRowContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&busy, &frames, &moved)
	}
	_, reset := raw.ExecContext(ctx, "PRAGMA busy_timeout = 10000")
	if err = errors.Join(err, reset); err != nil {
		return false, fmt.Errorf("emptying the database's log: %w", err)
	}
	return busy == 0, nil
}

func (s *Store) purgePostgres(ctx context.Context, thorough bool) error {
	const (
		micros = "(extract(epoch FROM %s) * 1000000)::bigint"
		others = " FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid() AND backend_type = 'client backend'"
	)
	var since, size int64
	err := untilUnread(ctx, func() (bool, error) {
		var older int64
		err := s.View(ctx, time.Time{}, func(tx *Tx) error {
			if since == 0 {
				tx.get("SELECT "+fmt.Sprintf(micros, "now()")+", pg_total_relation_size('records')", nil, &since, &size)
			}
			tx.get("SELECT count(*)"+others+" AND "+fmt.Sprintf(micros, "xact_start")+" < $1", []any{since}, &older)
			return nil
		})
		return older == 0, err
	})
	const advice = "PostgreSQL may keep the erased bytes in the free space of the table; in a quiet hour, run VACUUM FULL records, or pg_repack"
	switch {
	case err != nil:
		return err
	case !thorough:
		return nil // Autovacuum frees the space.
	case size > rewriteBytes:
		return errors.New(advice)
	}
	ctx, cancel := context.WithTimeout(ctx, rewriteTime)
	defer cancel()
	if err := s.maintain(ctx, "VACUUM FULL records"); err != nil {
		return fmt.Errorf("%s (%w)", advice, err)
	}
	return nil
}
