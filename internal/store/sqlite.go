package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // The driver.
)

//go:embed migrations/*.sql
var migrations embed.FS

const (
	databaseFile = "runtimeos.db"
	lockFile     = "runtimeos.lock"
	readers      = 8
	// schemaVersion is the number of the last migration.
	schemaVersion = 3
)

// ErrInUse means that another process serves the store.
var ErrInUse = errors.New("another runtimeos process is serving this store")

// OpenSQLite opens the store in a folder for writing, and creates or migrates it.
// One process at a time may do so.
func OpenSQLite(ctx context.Context, dir string) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("creating the store: %w", err)
	}
	lock := flock.New(filepath.Join(dir, lockFile))
	switch locked, err := lock.TryLock(); {
	case err != nil:
		return nil, fmt.Errorf("locking the store in %s: %w", dir, err)
	case !locked:
		return nil, fmt.Errorf("%s: %w; stop it, or give this one its own store", dir, ErrInUse)
	}
	// FULL syncs the log at every commit, and fullfsync makes that true on macOS.
	s, err := open(ctx, address(dir, "rwc", "journal_mode(WAL)", "synchronous(FULL)", "fullfsync(1)", "journal_size_limit(67108864)"), true, readers)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("opening the store in %s: %w", dir, err), lock.Unlock())
	}
	s.unlock = lock.Unlock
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
	db.SetMaxOpenConns(readers + 1)
	if err := migrate(ctx, db, writable); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return newStore(ctx, db, writable, readers)
}

func migrate(ctx context.Context, db *sql.DB, writable bool) error {
	if writable {
		files, err := fs.Sub(migrations, "migrations")
		if err != nil {
			return err
		}
		provider, err := goose.NewProvider(goose.DialectSQLite3, db, files, goose.WithTableName("migrations"), goose.WithDisableGlobalRegistry(true))
		if err != nil {
			return err
		}
		if _, err := provider.Up(ctx); err != nil {
			return fmt.Errorf("migrating: %w", err)
		}
	}
	var version int64
	if err := db.QueryRowContext(ctx, "SELECT max(version_id) FROM migrations").Scan(&version); err != nil {
		return fmt.Errorf("reading its format: %w", err)
	}
	switch {
	case version > schemaVersion:
		return fmt.Errorf("it has format %d, and this build reads up to %d; upgrade runtimeos", version, schemaVersion)
	case version < schemaVersion:
		return fmt.Errorf("it has the older format %d; runtimeos serve migrates it", version)
	}
	return nil
}
