package store

import (
	"context"
	"embed"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// migrations holds one script for each format, named by its number.
//
//go:embed migrations/*.sql
var migrations embed.FS

// schemaVersion is the number of the last migration, and the format that this build writes.
const schemaVersion = 1

// Format is the store's format in this build. Only builds of one format can share a store.
const Format = schemaVersion

// ErrFormat means that the store is in another format than this build's.
var ErrFormat = errors.New("the store's format is not this build's")

func checkFormat(format int64) error {
	switch {
	case format > schemaVersion:
		return fmt.Errorf("%w: it has format %d, and this build reads up to %d; upgrade runtimeos", ErrFormat, format, schemaVersion)
	case format < schemaVersion:
		return fmt.Errorf("%w: it has the older format %d; runtimeos serve migrates it", ErrFormat, format)
	}
	return nil
}

// migration returns the script that takes a store from a format to this build's. It
// must run as one transaction, and it takes the ledger's lock before it changes a table.
func migration(from int64) (string, error) {
	if from >= schemaVersion {
		return "", checkFormat(from)
	}
	script, stamp := "", fmt.Sprintf("UPDATE head SET format = %d;\n", schemaVersion)
	if from > 0 {
		script = stamp
	}
	for format := from + 1; format <= schemaVersion; format++ {
		text, err := migrations.ReadFile(fmt.Sprintf("migrations/%04d.sql", format))
		if err != nil {
			return "", err
		}
		script += string(text)
	}
	return script + stamp, nil
}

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
