package store

import (
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/runtime-os/runtimeos/internal/ledger"
)

// Tx is a transaction. Its first storage error sticks: from then on reads find
// nothing and writes do nothing, and it can only be rolled back. So callers need
// not check each step, and nothing that they conclude after an error is kept.
type Tx struct {
	store *Store
	conn  *conn
	err   error

	now      time.Time
	tree     ledger.Tree
	began    int64 // the ledger's size at the start
	policy   int64 // the index of the active policy's record
	epoch    int64 // counts the records that change the Snapshot
	snapshot *Snapshot
	// lastPeriod saves working out a calendar window again.
	lastPeriod calendarPeriod
	// unproven is the root at the start, if a standby may yet lack it.
	unproven *ledger.Hash

	caches  [tableCount]flusher
	recent  *recent  // only a Writer's has it
	written int      // bytes of records
	flushed bool     // it has written rows of state
	touched []string // decisions that changed
	tidied  bool     // it changed rows that no record yields, so it must commit even with no record
}

// Now is the transaction's time. It is never before that of an earlier record.
func (tx *Tx) Now() time.Time { return tx.now }

// Size returns the number of records, which is the index of the next.
func (tx *Tx) Size() int64 { return tx.tree.Size() }

// Root returns the root of the ledger's tree.
func (tx *Tx) Root() ledger.Hash { return tx.tree.Root() }

// Err returns the storage error that ended the transaction, if any has.
func (tx *Tx) Err() error { return tx.err }

func (tx *Tx) fail(err error) {
	if tx.err == nil && err != nil {
		tx.err = fmt.Errorf("store: %w", err)
	}
}

// run calls fn. A panic fails the transaction, since fn may have been half done.
func (tx *Tx) run(fn func(*Tx) error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			tx.fail(fmt.Errorf("panic: %v\n%s", p, debug.Stack()))
		}
		if tx.err != nil {
			err = tx.err
		}
	}()
	tx.trim()
	return fn(tx)
}

func (tx *Tx) trim() {
	for _, c := range tx.caches {
		if c != nil {
			c.trim(tx)
		}
	}
}

// Advance moves on to a later time, as if the next transaction had begun. It is
// for a scratch store, where all of a rehearsal is one transaction that never commits.
func (tx *Tx) Advance(to time.Time) {
	if to = to.Truncate(time.Microsecond).UTC(); to.After(tx.now) {
		tx.now = to
	}
	tx.touched = nil
	tx.trim()
}

const headColumns = "format, tree, at, policy, epoch"

// headRow is the one row of head.
type headRow struct {
	format, at, policy, epoch int64
	tree                      []byte
	// replicated says that a commit can be seen before it is durable on a standby.
	replicated bool
}

func (h *headRow) fields() []any { return []any{&h.format, &h.tree, &h.at, &h.policy, &h.epoch} }

func (tx *Tx) readHead(write bool, now time.Time) {
	var h headRow
	durable := tx.store.durable.Load()
	if tx.fail(tx.conn.begin(write, &h)); h.format == 0 {
		tx.fail(errors.New("the table head has lost its row"))
	}
	// Every transaction looks, since another replica may have migrated the store.
	if tx.fail(checkFormat(h.format)); len(h.tree) > 0 {
		tx.fail(tx.tree.UnmarshalBinary(h.tree))
	}
	tx.began, tx.policy, tx.epoch = tx.tree.Size(), h.policy, h.epoch
	tx.now = time.UnixMicro(max(h.at, now.UnixMicro())).UTC()
	if h.replicated && (durable == nil || *durable != tx.Root()) {
		tx.unproven = new(tx.Root())
	}
}

func (tx *Tx) flush() {
	for _, c := range tx.caches {
		if c != nil {
			c.flush(tx)
		}
	}
}

// prepare writes all that is still in memory, so that only COMMIT is left.
func (tx *Tx) prepare() {
	tx.flush()
	if tx.Size() > tx.began {
		tree, err := tx.tree.MarshalBinary()
		tx.fail(err)
		tx.exec("UPDATE head SET tree = $1, at = $2, policy = $3, epoch = $4", tree, tx.now.UnixMicro(), tx.policy, tx.epoch)
	}
}

// rollback ends the transaction, if it has not ended, and frees its connection.
func (tx *Tx) rollback() {
	if tx.conn != nil {
		tx.conn.rollback()
		tx.release()
	}
}

// end is rollback for a transaction whose reads are to be used. It fails the
// transaction unless they are durable: PostgreSQL shows a commit that its standby
// lacks once the wait for it is cancelled, and a failover would then undo it.
func (tx *Tx) end() {
	tx.conn.rollback()
	if durable := tx.store.durable.Load(); tx.err == nil && tx.unproven != nil && (durable == nil || *durable != *tx.unproven) {
		if tx.fail(tx.conn.confirm()); tx.err == nil {
			tx.store.durable.CompareAndSwap(durable, tx.unproven)
		}
	}
	tx.release()
}

func (tx *Tx) release() {
	tx.conn.pool <- tx.conn
	tx.conn = nil
}

// exec runs a statement. Its error may show only at the next read, or at the commit.
func (tx *Tx) exec(query string, args ...any) {
	if tx.err == nil {
		tx.fail(tx.conn.exec(query, args))
	}
}

// get scans a query's first row into dest, and reports whether there was one.
func (tx *Tx) get(query string, args []any, dest ...any) bool {
	found := false
	tx.each(query, args, dest, func() { found = true })
	return found && tx.err == nil
}

// each scans every row into dest and then calls visit, which must not use tx.
func (tx *Tx) each(query string, args, dest []any, visit func()) {
	if tx.err == nil {
		tx.fail(tx.conn.each(query, args, dest, func() bool {
			visit()
			return tx.err == nil
		}))
	}
}
