package store

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/gofrs/flock"
)

// ServingLease is the work that one of a shared store's replicas always leads.
const ServingLease = "tidying"

// retired is the constraint that Retire puts on the head.
const retired = "this_store_was_restored_elsewhere"

// ErrRetired is the answer to a write after Retire.
var ErrRetired = errors.New("this database's ledger was restored into another, so it takes no new record; point store at that one, " +
	"or to undo the restore run here: ALTER TABLE head DROP CONSTRAINT " + retired)

// Served reports whether a process is serving the store at a location.
func Served(ctx context.Context, location string) (served bool, err error) {
	if HasSQLite(location) {
		lock := flock.New(filepath.Join(location, lockFile))
		free, err := lock.TryRLock()
		// A folder that cannot be locked, such as a read-only copy, cannot be served either.
		return err == nil && !free, lock.Close()
	}
	s, err := Read(ctx, location)
	if err != nil {
		return false, err
	}
	free, _, err := s.postgres.ask(nil, "SELECT pg_try_advisory_xact_lock("+lockKey+")", "lead "+ServingLease)
	return !free, errors.Join(err, s.Close())
}

// Retire makes a PostgreSQL store refuse every new record, once its ledger goes on
// elsewhere. To serve both would spend permits and budgets twice. It can still be read.
func Retire(ctx context.Context, location string) error {
	p, err := parsePostgres(location, true)
	if err != nil {
		return err
	}
	return p.maintain(ctx, "ALTER TABLE head DROP CONSTRAINT IF EXISTS "+retired+", ADD CONSTRAINT "+retired+" CHECK (false) NOT VALID")
}
