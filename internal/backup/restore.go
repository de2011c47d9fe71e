package backup

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/rebuild"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
)

// Source is a backup, an export, a store's folder or a postgres:// URL.
type Source struct {
	Location string
	Name     string // how it is shown, with no password
}

// Options say what to restore, and where.
type Options struct {
	Store Source
	Keys  *keys.Keys
	From  Source
	// Later may hold records that From lacks. They are carried forward.
	Later []Source
	// Alone leaves out the later records of the store that is replaced.
	Alone bool
	// DryRun does all of it in a temporary store.
	DryRun   bool
	Progress func(done int64)
}

// Result is what a restore made.
type Result struct {
	Summary
	Sources []Taken `json:"sources"`
	// Lost is how many records the keys folder knows of that are missing. Halts is set
	// if there are any, or if the keys folder is too old to tell.
	Lost  int64 `json:"lost"`
	Halts bool  `json:"halts"`
	// ErasedAgain counts the bodies that had been erased since the sources were made.
	ErasedAgain int `json:"erased_again"`
	// Kept is the folder of the store that was replaced.
	Kept string `json:"kept,omitempty"`
}

// Taken is what one source gave.
type Taken struct {
	Name    string `json:"name"`
	Records int64  `json:"records"`
	// Problem says why the store that is replaced gave no more.
	Problem string `json:"problem,omitempty"`
}

// ErrNotEmpty means that the PostgreSQL database to restore into has a ledger.
var ErrNotEmpty = errors.New("the database already holds a ledger, and restore replaces none on PostgreSQL; " +
	"point store at a new, empty database, and name this one with --later")

// SourceError is an error in reading a source that was named.
type SourceError struct{ error }

func (e SourceError) Unwrap() error { return e.error }

func shared(location string) bool { return strings.Contains(location, "://") }

// Restore makes the store again from its sources. It is all or nothing, and it keeps
// any store that it replaces. The server must be stopped.
func Restore(ctx context.Context, o Options) (result Result, err error) {
	var databases []Source
	for _, source := range append([]Source{o.From}, o.Later...) {
		if o.DryRun || source.Location == o.Store.Location || !shared(source.Location) && !store.HasSQLite(source.Location) {
			continue
		}
		served, err := store.Served(ctx, source.Location)
		if err == nil && served {
			err = errServed
		}
		if err != nil {
			return result, SourceError{fmt.Errorf("%s: %w", source.Name, err)}
		}
		if shared(source.Location) {
			databases = append(databases, source)
		}
	}
	if result, err = restore(ctx, o); err != nil {
		return result, err
	}
	for _, source := range databases {
		if err := store.Retire(ctx, source.Location); err != nil {
			return result, fmt.Errorf("the store is restored, but %s could not be closed to new records, so make sure that no replica serves it again: %w", source.Name, err)
		}
	}
	return result, nil
}

var errServed = errors.New("it is still being served, and two stores of one ledger would spend permits and budgets twice; stop every replica first")

func restore(ctx context.Context, o Options) (result Result, err error) {
	fill := func(st *store.Store) error {
		return rebuild.Write(ctx, st, func(tx *store.Tx) (err error) {
			if tx.Size() > 0 {
				return ErrNotEmpty
			}
			result, err = (&restorer{Options: o, tx: tx, tally: newTally()}).run(ctx)
			return err
		})
	}
	var st *store.Store
	switch {
	case o.DryRun:
		st, err = store.OpenScratch(ctx)
	case shared(o.Store.Location):
		st, err = store.Open(ctx, o.Store.Location)
	default:
		kept, err := store.ReplaceSQLite(ctx, o.Store.Location, fill)
		result.Kept = kept
		return result, err
	}
	if err != nil {
		return result, err
	}
	err = fill(st)
	return result, errors.Join(err, st.Close())
}

type restorer struct {
	Options
	*tally
	tx    *store.Tx
	vault []store.Row
	known *ledger.Checkpoint // the keys folder's, or nil
	// current says that the replaced store was read to its end, so nothing is later.
	current bool
}

func (r *restorer) run(ctx context.Context) (result Result, err error) {
	// In a dry run a server goes on, and a later checkpoint would be past what was read.
	if r.known, err = r.Keys.Checkpoint(); err != nil {
		return result, err
	}
	for _, source := range append([]Source{r.From}, r.Later...) {
		before := r.tx.Size()
		if err := r.read(ctx, source); err != nil {
			return result, SourceError{fmt.Errorf("%s: %w", source.Name, err)}
		}
		result.Sources = append(result.Sources, Taken{Name: source.Name, Records: r.tx.Size() - before})
	}
	if !r.Alone && !shared(r.Store.Location) && store.HasSQLite(r.Store.Location) {
		before, taken := r.tx.Size(), Taken{Name: r.Store.Name}
		if err := r.readStore(ctx, r.Store.Location); err != nil {
			if taken.Problem = err.Error(); r.tx.Err() != nil || ctx.Err() != nil {
				return result, fmt.Errorf("%s: %w; to leave its records out, give --alone", r.Store.Name, err)
			}
		}
		taken.Records = r.tx.Size() - before
		result.Sources = append(result.Sources, taken)
	}
	if r.tx.Size() == 0 {
		return result, fmt.Errorf("%s holds no records", r.From.Name)
	}
	if err := lifecycle.CheckKeys(r.tx, r.Keys); err != nil {
		return result, err
	}
	result.Summary = r.summary()
	return result, r.finish(ctx, &result)
}

// finish writes what must follow the restored records.
func (r *restorer) finish(ctx context.Context, result *Result) (err error) {
	tx, known := r.tx, r.known
	if r.DryRun && !r.current && (known == nil || known.Size < tx.Size()) {
		known = cmp.Or(r.servedHead(ctx), known)
	}
	unsure := false
	switch {
	case known != nil && !tx.Extends(known.Size, known.Root):
		result.Lost, result.Halts = max(1, known.Size-tx.Size()), true
	case !r.current && (known == nil || known.Size < tx.Size()):
		unsure, result.Halts = true, true
	}
	tx.RestoreVault(r.vault)
	tx.At(time.Now(), func() {
		lifecycle.VoidBodiless(tx)
		tx.Erase(slices.Collect(maps.Keys(r.bodiless)), "", record.Note{By: "the Runtime", Reason: "What was restored no longer had them."})
		if result.ErasedAgain, err = lifecycle.EraseAgain(tx, r.Keys); unsure {
			lifecycle.HaltUnsure(tx)
		}
	})
	return err
}

// servedHead returns the checkpoint that a running server is about to save, up to a second
// after its last record. It is nil if the store is not served, or cannot be read.
func (r *restorer) servedHead(ctx context.Context) (head *ledger.Checkpoint) {
	if served, err := store.Served(ctx, r.Store.Location); err != nil || !served {
		return nil
	}
	st, err := store.Read(ctx, r.Store.Location)
	if err != nil {
		return nil
	}
	defer func() { _ = st.Close() }() // It was only read.
	err = st.View(ctx, time.Time{}, func(tx *store.Tx) error {
		head = &ledger.Checkpoint{Size: tx.Size(), Root: tx.Root()}
		return nil
	})
	if err != nil {
		return nil
	}
	return head
}

func (r *restorer) read(ctx context.Context, source Source) error {
	if shared(source.Location) {
		return r.readStore(ctx, source.Location)
	}
	file, err := os.Open(source.Location)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer func() { _ = file.Close() }() // It was only read.
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return r.readStore(ctx, source.Location)
	}
	in, before := bufio.NewReaderSize(file, 1<<16), r.tx.Size()
	if start, _ := in.Peek(16); bytes.HasPrefix(start, []byte("SQLite format")) {
		return errors.New("it is a database's file; name its folder, in which it must be called runtimeos.db")
	}
	var own ledger.Tree
	visit := func(stored ledger.Record) error {
		if stored.Index >= before {
			return r.add(ctx, stored)
		}
		if own.Append(ledger.LeafHash(stored.Leaf), nil); own.Size() == before && own.Root() != r.tree.Root() {
			return errFork
		}
		return ctx.Err()
	}
	if !isBackup(in) {
		_, err = ledger.Verify(in, ledger.VerifyOptions{Visit: func(stored ledger.Record) error {
			for _, data := range []*[]byte{&stored.Leaf, &stored.Body.Salt, &stored.Body.JSON, &stored.Redacted.Salt, &stored.Redacted.JSON} {
				*data = bytes.Clone(*data)
			}
			return visit(stored)
		}})
		if err != nil && own.Size() == 0 && r.tx.Size() == before && ctx.Err() == nil {
			return fmt.Errorf("%w, nor an export: %w", errNoBackup, err)
		}
		return err
	}
	vault, err := readFile(in, r.Keys, visit)
	if r.tx.Size() > before {
		r.vault = vault
	}
	return err
}

var errFork = errors.New("its records do not follow on from those of the backup")

// readStore takes the records that a store has beyond those so far, for as long as they hold.
func (r *restorer) readStore(ctx context.Context, location string) error {
	st, err := store.Read(ctx, location)
	if err != nil {
		return err
	}
	defer func() { _ = st.Close() }() // It was only read.
	var size int64
	var root ledger.Hash
	err = st.View(ctx, time.Time{}, func(tx *store.Tx) error {
		if size, root = tx.Size(), tx.Root(); size >= r.tx.Size() && !tx.Extends(r.tx.Size(), r.tree.Root()) {
			return errFork
		}
		return nil
	})
	if err != nil || size < r.tx.Size() {
		return err
	}
	for stored, err := range st.Records(ctx, r.tx.Size(), size) {
		if err == nil {
			// A record that cannot be applied would fail the whole transaction.
			_, err = record.Decode(stored)
		}
		if err == nil {
			err = r.add(ctx, stored)
		}
		if err != nil {
			return err
		}
	}
	if r.tree.Root() != root {
		r.tx.Abort(errors.New("the later records of the store do not add up to its head, so one was changed; restore without them, with --alone"))
		return r.tx.Err()
	}
	r.current = location == r.Store.Location || shared(location)
	return st.View(ctx, time.Time{}, func(tx *store.Tx) error {
		if vault := slices.Collect(tx.VaultRows()); tx.Err() == nil {
			r.vault = vault
		}
		return nil
	})
}

func (r *restorer) add(ctx context.Context, stored ledger.Record) error {
	if err := r.tally.add(stored); err != nil {
		return err
	}
	r.tx.Advance(r.last)
	r.tx.Restore(stored)
	r.Progress(stored.Index + 1)
	return errors.Join(r.tx.Err(), ctx.Err())
}
