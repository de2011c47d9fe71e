package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// Writes are held back until a read or the commit needs them, or one of these bounds.
const (
	maxHeld      = 1024
	maxHeldBytes = 4 << 20
)

const (
	// postgresHead also says whether commits wait for a standby, and this session can tell that they did.
	postgresHead = "SELECT " + headColumns + ", current_setting('synchronous_standby_names') <> '' AND NOT pg_is_in_recovery()" +
		" AND has_table_privilege('barriers', 'INSERT') FROM head"
	// barrier writes something, so that its commit waits for the standby. Sessions seldom share a row.
	barrier = "INSERT INTO barriers VALUES (pg_backend_pid() % 64) ON CONFLICT (id) DO UPDATE SET id = excluded.id"
	// evict ends the session of a replica that stopped halfway through a message while
	// it held the ledger's lock. None of the server's timeouts runs in that state.
	evict = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE backend_xid = (SELECT xmax FROM head) AND usename = current_user" +
		" AND application_name = current_setting('application_name') AND state = 'active' AND wait_event_type = 'Client'" +
		" AND query_start < clock_timestamp() - $1::bigint * interval '1 millisecond'"
	lockNotAvailable = "55P03"
)

var errUnacknowledged = errors.New("PostgreSQL's synchronous standby did not acknowledge a commit; check that it is up and connected")

// postgresSession is one connection, which is made when it is first needed and
// replaced when it breaks, but never within a transaction.
type postgresSession struct {
	*postgres
	writes bool

	conn   *pgx.Conn
	made   int64 // breaks, when conn was made
	warned bool

	held      pgx.Batch
	heldBytes int
}

// attach makes sure that there is a connection, and reports whether it is new.
func (c *postgresSession) attach() (fresh bool, err error) {
	if c.conn != nil && !c.conn.IsClosed() && c.made == c.breaks.Load() {
		return false, nil
	}
	hangUp(c.conn)
	t := timeouts{statement: 3 * c.patience, lock: c.patience * 3 / 2, idleInTransaction: longestView}
	if c.writes {
		t.idleInTransaction = c.patience
	}
	c.made = c.breaks.Load()
	c.conn, err = c.connect(context.Background(), t, &c.warned)
	return true, err
}

// first runs what opens a turn, and again if an idle connection turns out to have died.
func (c *postgresSession) first(open func() error) error {
	for {
		fresh, err := c.attach()
		if err != nil {
			return unavailable(err)
		}
		if err = open(); err == nil || fresh || !c.conn.IsClosed() {
			return err
		}
	}
}

func (c *postgresSession) begin(write bool, h *headRow) error {
	start, query, within := "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", postgresHead, c.patience
	if write {
		// Each later statement sees all that the lock's earlier holders committed.
		start, query, within = "BEGIN ISOLATION LEVEL READ COMMITTED", postgresHead+" FOR UPDATE", 2*c.patience
	}
	open := func() error {
		c.held.Queue(start)
		return c.query(within, query, nil, append(h.fields(), &h.replicated), func() bool { return true })
	}
	err := c.first(open)
	if write && sqlState(err) == lockNotAvailable {
		c.rollback()
		c.held.Queue(evict, c.patience.Milliseconds())
		_ = c.send(c.patience) // The next try finds out whether it helped.
		if err = c.first(open); sqlState(err) == lockNotAvailable {
			return fmt.Errorf("another session keeps the ledger's lock, perhaps while it waits for the synchronous standby: %w", err)
		}
	}
	return err
}

// epoch reads the head's epoch, outside any transaction.
func (c *postgresSession) epoch() (epoch int64, err error) {
	err = c.first(func() error {
		return c.query(c.patience, "SELECT epoch FROM head", nil, []any{&epoch}, func() bool { return true })
	})
	return epoch, err
}

func (c *postgresSession) hold(query string, args []any) *pgx.QueuedQuery {
	own := make([]any, len(args))
	for i, arg := range args {
		switch v := arg.(type) {
		case string:
			arg = escapeText(v)
		case []byte:
			arg = bytes.Clone(v)
			c.heldBytes += len(v)
		}
		own[i] = arg
	}
	return c.held.Queue(postgresQuery(query), own...)
}

// send runs all that is held in one round trip. A server that does not answer in time loses the connection.
func (c *postgresSession) send(within time.Duration) error {
	batch := c.held
	c.held, c.heldBytes = pgx.Batch{}, 0
	ctx, cancel := context.WithTimeout(context.Background(), within)
	defer cancel()
	err := c.conn.SendBatch(ctx, &batch).Close()
	if c.conn.IsClosed() {
		c.breaks.CompareAndSwap(c.made, c.made+1)
	}
	// These classes are a lack of resources, a lock or an object in use, and a cancel or a shutdown.
	if state := sqlState(err); err != nil && c.conn.IsClosed() || state != "" && slices.Contains([]string{"53", "55", "57"}, state[:2]) {
		return unavailable(err)
	}
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.ConstraintName == retired {
		return ErrRetired
	}
	return err
}

// unavailable keeps only the text and the server's code of a cause. A caller must
// not take one of the store's own deadlines for that of its context.
func unavailable(cause error) error {
	if failure, ok := errors.AsType[*pgconn.PgError](cause); ok && !errors.As(cause, new(*pgconn.ConnectError)) {
		return fmt.Errorf("%w: %w", ErrUnavailable, failure)
	}
	return fmt.Errorf("%w: %s", ErrUnavailable, strings.Join(strings.Fields(cause.Error()), " "))
}

// longest is how long a statement is waited for: a little more than the server gives it.
func (c *postgresSession) longest() time.Duration { return c.patience * 7 / 2 }

func (c *postgresSession) exec(query string, args []any) error {
	if c.hold(query, args); c.held.Len() < maxHeld && c.heldBytes < maxHeldBytes {
		return nil
	}
	return c.send(c.longest())
}

func (c *postgresSession) each(query string, args, dest []any, visit func() bool) error {
	return c.query(c.longest(), query, args, dest, visit)
}

func (c *postgresSession) query(within time.Duration, query string, args, dest []any, visit func() bool) error {
	c.hold(query, args).Query(func(rows pgx.Rows) error {
		for rows.Next() {
			if err := rows.Scan(dest...); err != nil {
				return err
			}
			for _, field := range dest {
				if text, ok := field.(*string); ok {
					*text = unescapeText(*text)
				}
			}
			if !visit() {
				break
			}
		}
		return nil
	})
	return c.send(within)
}

func (c *postgresSession) commit() error { return c.durably("COMMIT") }

func (c *postgresSession) confirm() error {
	if c.conn == nil || c.conn.IsClosed() {
		return unavailable(pgconn.ErrConnClosed) // Another may reach another server, and prove nothing.
	}
	return c.durably(barrier)
}

// durably runs a statement that commits. When the wait for the standby is cancelled,
// PostgreSQL reports success, with only a warning.
func (c *postgresSession) durably(statement string) error {
	start := time.Now()
	c.warned = false
	c.held.Queue(statement)
	err := c.send(c.patience)
	switch {
	case err != nil && time.Since(start) >= c.patience:
		return fmt.Errorf("PostgreSQL did not confirm a commit within %s; check it and its synchronous standby: %w", c.patience, err)
	case c.warned:
		return cmp.Or(err, unavailable(errUnacknowledged))
	}
	return err
}

func (c *postgresSession) rollback() {
	c.held, c.heldBytes = pgx.Batch{}, 0
	if c.conn == nil || c.conn.IsClosed() || c.conn.PgConn().TxStatus() == 'I' && !c.conn.PgConn().IsBusy() {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), c.patience)
	defer cancel()
	if _, err := c.conn.Exec(ctx, "ROLLBACK"); err != nil {
		hangUp(c.conn)
	}
}

func (c *postgresSession) close() error {
	hangUp(c.conn)
	return nil
}
