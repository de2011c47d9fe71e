package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// patienceKey, in the URL, replaces defaultPatience.
	patienceKey     = "idle_in_transaction_session_timeout"
	defaultPatience = 10 * time.Second
	// longestView is how long a reader, which holds up no writer, may leave its transaction idle.
	longestView = 10 * time.Minute
	// oldestPostgres is the first version with idle_session_timeout.
	oldestPostgres = 140000
)

// postgres is a PostgreSQL database, wherever its primary is now.
type postgres struct {
	config *pgx.ConnConfig
	// patience is how long a silent replica keeps the ledger's lock. Every other timeout follows from it.
	patience time.Duration
	// breaks counts broken connections. The others probably went the same way, so each is replaced before its next use.
	breaks atomic.Int64
	leases leases
}

// parsePostgres never quotes the URL, nor lets a password be taken for a host or a database, which errors name.
func parsePostgres(location string, writable bool) (*postgres, error) {
	_, rest, _ := strings.Cut(location, "://")
	if at := strings.LastIndex(rest, "@"); at >= 0 && strings.ContainsAny(rest[:at], "@/?#") {
		return nil, errors.New("the PostgreSQL URL can be read in two ways; in its user, password and parameters write %40 for @, %2F for /, %3F for ? and %23 for #")
	}
	config, err := pgx.ParseConfig(location)
	if err != nil {
		why := "write it as postgres://user:password@host:5432/database, with %25 for a plain %"
		if bad, ok := errors.AsType[*pgconn.ParseConfigError](err); ok && !strings.Contains(err.Error(), "failed to parse as URL") {
			bad.ConnString = ""
			why = strings.TrimPrefix(bad.Error(), "cannot parse ``: ")
		}
		return nil, errors.New("the PostgreSQL URL cannot be used: " + why)
	}
	p := &postgres{config: config, patience: defaultPatience}
	if text, ok := config.RuntimeParams[patienceKey]; ok {
		if _, err := strconv.Atoi(text); err == nil {
			text += "ms"
		}
		if p.patience, err = time.ParseDuration(text); err != nil || p.patience < time.Second || p.patience > time.Hour {
			return nil, fmt.Errorf("%s in the PostgreSQL URL must be from 1s to 1h, such as 10s", patienceKey)
		}
		delete(config.RuntimeParams, patienceKey)
	}
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "runtimeos")
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, max(p.patience/2, 2*time.Second))
	if writable {
		config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	} else if hosts, _, _ := strings.Cut(rest[strings.LastIndex(rest, "@")+1:], "/"); config.ValidateConnect == nil && strings.Contains(hosts, ",") {
		config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsPrimary
	}
	return p, nil
}

func openPostgres(ctx context.Context, location string, writable bool) (*Store, error) {
	p, err := parsePostgres(location, writable)
	if err != nil {
		return nil, err
	}
	if err := p.migrate(ctx, writable); err != nil {
		return nil, fmt.Errorf("opening the store in PostgreSQL: %w", err)
	}
	views := readers
	if !writable {
		views = 2
	}
	s, err := newStore(writable, views, func(write bool) (session, error) { return &postgresSession{postgres: p, writes: write}, nil })
	if err == nil {
		s.postgres, s.unlock = p, p.leases.close
	}
	return s, err
}

// timeouts are a session's limits on the server. Zero is none.
type timeouts struct{ statement, lock, idleInTransaction, idle time.Duration }

// connect finds the primary, and sets up a session there. If warned is not nil, each warning sets it.
func (p *postgres) connect(ctx context.Context, t timeouts, warned *bool) (*pgx.Conn, error) {
	config := p.config.Copy()
	if warned != nil {
		config.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) { *warned = *warned || n.SeverityUnlocalized == "WARNING" }
	}
	c, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, p.config.ConnectTimeout+p.patience)
	defer cancel()
	var version int
	var encoding string
	err = c.QueryRow(ctx, "SELECT current_setting('server_version_num')::int, current_setting('server_encoding')", pgx.QueryExecModeExec).Scan(&version, &encoding)
	switch {
	case err != nil:
	case version < oldestPostgres:
		err = fmt.Errorf("the server is PostgreSQL %d; use %d or later", version/10000, oldestPostgres/10000)
	case encoding != "UTF8" && encoding != "SQL_ASCII":
		err = fmt.Errorf("the database's encoding is %s; create it with ENCODING 'UTF8'", encoding)
	default:
		// Every query has its index. A plan that was made while a table was small must not pass it by.
		_, err = c.Exec(ctx, fmt.Sprintf(`SET statement_timeout = %d; SET lock_timeout = %d; SET idle_in_transaction_session_timeout = %d;
			SET idle_session_timeout = %d; SET client_min_messages = warning; SET default_transaction_isolation = 'read committed';
			SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off;
			SELECT set_config('synchronous_commit', CASE current_setting('synchronous_commit') WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, false)`,
			t.statement.Milliseconds(), t.lock.Milliseconds(), t.idleInTransaction.Milliseconds(), t.idle.Milliseconds()))
	}
	if err != nil {
		hangUp(c)
		return nil, err
	}
	return c, nil
}

// hangUp closes a connection, which may be nil or dead. The server rolls back what it had open.
func hangUp(c *pgx.Conn) {
	if c != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = c.Close(ctx)
	}
}

// lockKey is the key of the advisory lock whose name is $1. Stores in other schemas have their own.
const lockKey = "hashtextextended('runtimeos ' || coalesce(current_schema(), '') || ' ' || $1, 0)"

func (p *postgres) migrate(ctx context.Context, writable bool) error {
	c, err := p.connect(ctx, timeouts{idleInTransaction: p.patience}, nil)
	if err != nil {
		return err
	}
	defer hangUp(c)
	format, err := postgresFormat(ctx, c)
	switch {
	case err != nil:
		return err
	case format == 0 && !writable:
		return noStore{}
	case format >= schemaVersion || !writable:
		return checkFormat(format)
	}
	return pgx.BeginFunc(ctx, c, func(pgx.Tx) error {
		_, err := migratePostgres(ctx, c)
		return err
	})
}

// migratePostgres brings the store up to date within c's transaction, and returns the
// format that it found. Of replicas that start at once, one migrates and the rest wait.
func migratePostgres(ctx context.Context, c *pgx.Conn) (found int64, err error) {
	if _, err := c.Exec(ctx, "SELECT pg_advisory_xact_lock("+lockKey+")", "migration"); err != nil {
		return 0, err
	}
	if found, err = postgresFormat(ctx, c); err != nil {
		return 0, err
	}
	script, err := migration(found)
	if script == "" {
		return found, err
	}
	_, err = c.Exec(ctx, postgresSchema.Replace(script)+postgresSettings)
	switch sqlState(err) {
	case "":
	case "42501", "3F000": // No privilege, or no schema.
		err = fmt.Errorf("%w; make the user the owner of the database, or of a schema that search_path names", err)
	case "42P07": // A table exists.
		err = fmt.Errorf("%w; give the store a database or a schema of its own", err)
	}
	if err != nil {
		return found, fmt.Errorf("migrating: %w", err)
	}
	return found, nil
}

// postgresFormat returns the store's format, or zero if there is no store.
func postgresFormat(ctx context.Context, c *pgx.Conn) (format int64, err error) {
	// Unlike to_regclass, this sees a table that was made since the transaction began.
	err = c.QueryRow(ctx, "SELECT count(*) FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'head'").Scan(&format)
	if err == nil && format > 0 {
		err = c.QueryRow(ctx, "SELECT format FROM head").Scan(&format)
	}
	if err != nil {
		return 0, fmt.Errorf("reading its format: %w", err)
	}
	return format, nil
}

func sqlState(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code
	}
	return ""
}

func (p *postgres) maintain(ctx context.Context, statement string, args ...any) error {
	c, err := p.connect(ctx, timeouts{lock: p.patience}, nil)
	if err != nil {
		return err
	}
	defer hangUp(c)
	_, err = c.Exec(ctx, statement, args...)
	return err
}

// Replication says how safe a commit is from the loss of the database's machine.
type Replication struct {
	// Standbys are connected now. Synchronous are those of them that a commit waits for.
	Standbys, Synchronous int
	// SynchronousCommit is the setting that the store's sessions have.
	SynchronousCommit string
	Fsync             bool
	Now               time.Time // by the database's clock
}

// Replication asks the primary. SQLite has no standbys, and shares this machine's clock.
func (s *Store) Replication(ctx context.Context) (r Replication, err error) {
	if !s.Shared() {
		return Replication{SynchronousCommit: "on", Fsync: true, Now: time.Now()}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, 3*s.postgres.patience)
	defer cancel()
	c, err := s.postgres.connect(ctx, timeouts{}, nil)
	if err != nil {
		return r, err
	}
	defer hangUp(c)
	// Only a member of pg_monitor sees sync_state. For others, a standby counts if the setting lists it.
	err = c.QueryRow(ctx, `SELECT count(*), count(*) FILTER (WHERE coalesce(sync_state IN ('sync', 'quorum'),
			regexp_split_to_array(lower(current_setting('synchronous_standby_names')), '[\s,()"]+') && ARRAY['*', nullif(lower(application_name), '')])),
		current_setting('synchronous_commit'), current_setting('fsync')::bool, clock_timestamp() FROM pg_stat_replication`,
	).Scan(&r.Standbys, &r.Synchronous, &r.SynchronousCommit, &r.Fsync, &r.Now)
	return r, err
}

// noStore is an empty database. Like SQLite's missing file, it matches fs.ErrNotExist.
type noStore struct{}

func (noStore) Error() string { return "the database holds no store; runtimeos serve creates it" }

func (noStore) Is(target error) bool { return target == fs.ErrNotExist }
