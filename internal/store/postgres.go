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
	// primary is the place, among the URL's hosts, of the one that last answered.
	primary atomic.Int64
	refused atomic.Pointer[refusedDial]
	leases  leases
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

// lockKey is the key of the advisory lock whose name is $1. Stores in other schemas have their own.
const lockKey = "hashtextextended('runtimeos ' || coalesce(current_schema(), '') || ' ' || $1, 0)"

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
	// Retired says that the ledger goes on in another database. See Retire.
	Retired bool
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
		current_setting('synchronous_commit'), current_setting('fsync')::bool, clock_timestamp(),
		EXISTS (SELECT FROM pg_constraint WHERE conrelid = 'head'::regclass AND conname = '`+retired+`') FROM pg_stat_replication`,
	).Scan(&r.Standbys, &r.Synchronous, &r.SynchronousCommit, &r.Fsync, &r.Now, &r.Retired)
	return r, err
}

// noStore is an empty database. Like SQLite's missing file, it matches fs.ErrNotExist.
type noStore struct{}

func (noStore) Error() string { return "the database holds no store; runtimeos serve creates it" }

func (noStore) Is(target error) bool { return target == fs.ErrNotExist }
