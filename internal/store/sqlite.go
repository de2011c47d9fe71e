package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
)

const (
	databaseFile = "runtimeos.db"
	lockFile     = "runtimeos.lock"
)

// ErrInUse means that another process serves the store.
var ErrInUse = errors.New("another runtimeos process is serving this store")

// OpenSQLite opens the store in a folder for writing, and creates or migrates it.
// One process at a time may do so.
func OpenSQLite(ctx context.Context, dir string) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("creating the store: %w", err)
	}
	if _, err := os.Stat(filepath.Join(dir, movedFile)); err == nil {
		return nil, fmt.Errorf("the store in %s was moved to PostgreSQL; set store in the config to that URL, or to undo the move delete the file %s there", dir, movedFile)
	}
	lock := flock.New(filepath.Join(dir, lockFile))
	switch locked, err := lock.TryLock(); {
	case err != nil:
		return nil, fmt.Errorf("locking the store in %s: %w", dir, err)
	case !locked:
		return nil, fmt.Errorf("%s: %w; stop it, or give this one its own store", dir, ErrInUse)
	}
	// As C builds of SQLite do, sync a commit's data and not its file's timestamps.
	_, _ = sqlite.Fdatasync(true) // Where there is no such call, it goes on with fsync.
	// FULL syncs the log at every commit, and fullfsync makes that true on macOS.
	// secure_delete overwrites what is erased.
	s, err := open(ctx, address(dir, "rwc", "journal_mode(WAL)", "synchronous(FULL)", "fullfsync(1)", "secure_delete(1)", "journal_size_limit(67108864)"), true, readers)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("opening the store in %s: %w", dir, err), lock.Unlock())
	}
	s.unlock = lock.Unlock
	if err := s.watchFile(dir); err != nil {
		return nil, errors.Join(fmt.Errorf("opening the store in %s: %w", dir, err), s.Close())
	}
	return s, nil
}

// ReadSQLite opens the store in a folder for reading, whether or not it is being served.
func ReadSQLite(ctx context.Context, dir string) (*Store, error) {
	if _, err := os.Stat(filepath.Join(dir, databaseFile)); err != nil {
		return nil, fmt.Errorf("there is no store in %s; runtimeos serve creates it: %w", dir, err)
	}
	s, err := open(ctx, address(dir, "rw", "query_only(1)"), false, 2)
	if err != nil {
		return nil, fmt.Errorf("opening the store in %s: %w", dir, err)
	}
	return s, nil
}

// OpenScratch returns an empty store that is never synced and ends with Close.
// It spills to a temporary file as it grows.
func OpenScratch(ctx context.Context) (*Store, error) {
	return open(ctx, "file:?_pragma=synchronous(OFF)&_pragma=journal_mode(MEMORY)", true, 0)
}

func address(dir, mode string, pragmas ...string) string {
	path, err := filepath.Abs(filepath.Join(dir, databaseFile))
	if err != nil {
		path = filepath.Join(dir, databaseFile)
	}
	query := url.Values{"mode": {mode}, "_pragma": append([]string{"busy_timeout(10000)"}, pragmas...)}
	u := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: query.Encode()}
	return u.String()
}

func open(ctx context.Context, dsn string, writable bool, readers int) (*Store, error) {
	db, err := sql.Open("sqlite", dsn)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(readers + 2) // One is spare, for maintenance.
	if err := migrateSQLite(ctx, db, writable); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	s, err := newStore(writable, readers, func(bool) (session, error) {
		c, err := db.Conn(ctx)
		return &sqliteSession{Conn: c, prepared: map[string]*sql.Stmt{}}, err
	})
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	s.db = db
	return s, nil
}

func migrateSQLite(ctx context.Context, db *sql.DB, writable bool) error {
	var format int64
	err := db.QueryRowContext(ctx, "SELECT count(*) FROM sqlite_schema WHERE name = 'head'").Scan(&format)
	if err == nil && format > 0 {
		err = db.QueryRowContext(ctx, "SELECT format FROM head").Scan(&format)
	}
	if err != nil {
		return fmt.Errorf("reading its format: %w", err)
	}
	if !writable {
		return checkFormat(format)
	}
	script, err := migration(format)
	if script == "" {
		return err
	}
	if _, err := db.ExecContext(ctx, "BEGIN IMMEDIATE;\n"+script+"COMMIT"); err != nil {
		return fmt.Errorf("migrating: %w", err)
	}
	return nil
}

// sqliteSession is one connection with its prepared statements.
type sqliteSession struct {
	*sql.Conn
	prepared map[string]*sql.Stmt
	writes   bool
}

// writerSettings keep the pages of once keys and totals in memory, and let more changes to
// one page share a checkpoint. Larger checkpoints would show in the slowest requests.
const writerSettings = "PRAGMA cache_size = -16384; PRAGMA wal_autocheckpoint = 4000"

func (c *sqliteSession) begin(write bool, h *headRow) error {
	statement := "BEGIN"
	if write {
		statement = "BEGIN IMMEDIATE"
	}
	if write && !c.writes {
		if _, err := c.ExecContext(context.Background(), writerSettings); err != nil {
			return err
		}
		c.writes = true
	}
	if err := c.exec(statement, nil); err != nil {
		return err
	}
	return c.each("SELECT "+headColumns+" FROM head", nil, h.fields(), func() bool { return true })
}

func (c *sqliteSession) statement(query string) (*sql.Stmt, error) {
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

func (c *sqliteSession) exec(query string, args []any) error {
	stmt, err := c.statement(query)
	if err == nil {
		_, err = stmt.ExecContext(context.Background(), args...)
	}
	return err
}

func (c *sqliteSession) each(query string, args, dest []any, visit func() bool) (err error) {
	stmt, err := c.statement(query)
	if err != nil {
		return err
	}
	rows, err := stmt.QueryContext(context.Background(), args...)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, rows.Close()) }()
	for rows.Next() {
		if err := rows.Scan(dest...); err != nil || !visit() {
			return err
		}
	}
	return rows.Err()
}

func (c *sqliteSession) commit() error { return c.exec("COMMIT", nil) }

// rollback fails only where the database has already rolled back.
func (c *sqliteSession) rollback() { _ = c.exec("ROLLBACK", nil) }

// confirm has nothing to wait for: SQLite shows a commit only once it is synced.
func (*sqliteSession) confirm() error { return nil }

func (c *sqliteSession) close() error {
	var err error
	for _, stmt := range c.prepared {
		err = errors.Join(err, stmt.Close())
	}
	return errors.Join(err, c.Close())
}
