package store

import (
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
)

// The state tables.
var (
	decisions   = newTable(0, "decisions", decisionColumns, (*Decision).columns)
	tokens      = newTable[Token](1, "tokens", nil, nil)
	runs        = newTable[Run](2, "runs", nil, nil)
	delegations = newTable[Delegation](3, "delegations", nil, nil)
	halts       = newTable[Halt](4, "halts", nil, nil)
	tools       = newTable[Tool](5, "tools", nil, nil)
	aliases     = newTable[string](6, "aliases", nil, nil)   // other names of tokens, runs and executions
	holders     = newTable[[]string](7, "holders", nil, nil) // the decisions that hold a once key or a call
	requests    = newTable[Request](8, "requests", nil, nil)
	totals      = newTable[total](9, "totals", nil, nil)
	charges     = newTable[charge](10, "charges", nil, nil)
	history     = newTable[Success](11, "history", nil, nil) // what each run has done and may trust
	mandates    = newTable[Mandate](12, "mandates", nil, nil)
)

const (
	tableCount = 19
	pageSize   = 256
	// cacheLimit bounds a transaction's memory when it walks a large table.
	cacheLimit = 4096
)

// table is a keyed set of JSON rows. Within a transaction a row is read once and
// written once, however many entries of the batch change it.
type table[V any] struct {
	slot    int
	name    string
	columns func(*V) []any // the values of the columns that queries filter on

	selectSQL, upsertSQL, deleteSQL, rangeSQL, clearSQL string
}

func newTable[V any](slot int, name string, extra []string, columns func(*V) []any) *table[V] {
	names := append([]string{"state", "expires"}, extra...)
	var places, updates []string
	for i, column := range names {
		places = append(places, fmt.Sprintf("$%d", i+2))
		updates = append(updates, column+" = excluded."+column)
	}
	return &table[V]{
		slot: slot, name: name, columns: columns,
		selectSQL: "SELECT state, expires FROM " + name + " WHERE key = $1",
		deleteSQL: "DELETE FROM " + name + " WHERE key = $1",
		clearSQL:  "DELETE FROM " + name + " WHERE key >= $1 AND key < $2",
		rangeSQL:  "SELECT key, state FROM " + name + " WHERE key > $1 AND key < $2 AND (expires IS NULL OR expires > $3) ORDER BY key",
		upsertSQL: fmt.Sprintf("INSERT INTO %s (key, %s) VALUES ($1, %s) ON CONFLICT (key) DO UPDATE SET %s",
			name, strings.Join(names, ", "), strings.Join(places, ", "), strings.Join(updates, ", ")),
	}
}

type flusher interface {
	flush(*Tx)
	trim(*Tx)
}

type cache[V any] struct {
	table *table[V]
	rows  map[string]*row[V]
	dirty []string
}

type row[V any] struct {
	value   *V // nil where there is no row
	expires time.Time
	dirty   bool
}

func (t *table[V]) cache(tx *Tx) *cache[V] {
	if tx.caches[t.slot] == nil {
		tx.caches[t.slot] = &cache[V]{table: t, rows: map[string]*row[V]{}}
	}
	return tx.caches[t.slot].(*cache[V])
}

// get returns a row, or nil. A change to it is lost unless it is put.
func (t *table[V]) get(tx *Tx, key string) *V {
	c := t.cache(tx)
	r, ok := c.rows[key]
	if !ok {
		stored := t.read(tx, key)
		if r = (&row[V]{expires: stored.expires}); stored.state != nil {
			r.value = t.decode(tx, stored.state)
		}
		c.rows[key] = r
	}
	if passed(r.expires, tx.now) {
		return nil
	}
	return r.value
}

func (t *table[V]) read(tx *Tx, key string) storedRow {
	if kept, ok := tx.recent.get(t.slot, key); ok && tx.err == nil {
		return kept
	}
	var stored storedRow
	var expires *int64
	if !tx.get(t.selectSQL, []any{key}, &stored.state, &expires) {
		stored.state = nil
	} else if expires != nil {
		stored.expires = time.UnixMicro(*expires)
	}
	tx.recent.put(t.slot, key, stored)
	return stored
}

func (t *table[V]) decode(tx *Tx, state []byte) *V {
	v := new(V)
	if err := call.Unmarshal(state, v); err != nil {
		tx.fail(fmt.Errorf("reading a row of %s: %w", t.name, err))
	}
	return v
}

// put sets a row, which lasts until expires, or for ever if that is zero.
func (t *table[V]) put(tx *Tx, key string, v *V, expires time.Time) {
	c := t.cache(tx)
	if old, ok := c.rows[key]; !ok || !old.dirty {
		c.dirty = append(c.dirty, key)
	}
	c.rows[key] = &row[V]{value: v, expires: expires, dirty: true}
	if len(c.rows) > cacheLimit {
		c.reset(tx)
	}
}

func (t *table[V]) delete(tx *Tx, key string) { t.put(tx, key, nil, time.Time{}) }

// clear deletes every row whose key begins with these parts.
func (t *table[V]) clear(tx *Tx, parts ...string) {
	t.cache(tx).reset(tx)
	from, to := under(parts...)
	tx.exec(t.clearSQL, from, to)
	tx.recent.drop(t.slot)
	tx.flushed = true
}

// trim leaves the next entry room, so that the rows it holds stay the live ones.
func (c *cache[V]) trim(tx *Tx) {
	if len(c.rows) > cacheLimit/2 {
		c.reset(tx)
	}
}

func (c *cache[V]) reset(tx *Tx) {
	c.flush(tx)
	clear(c.rows)
}

func (c *cache[V]) flush(tx *Tx) {
	slices.Sort(c.dirty)
	for _, key := range c.dirty {
		r := c.rows[key]
		r.dirty, tx.flushed = false, true
		if r.value == nil {
			tx.exec(c.table.deleteSQL, key)
			tx.recent.put(c.table.slot, key, storedRow{})
			continue
		}
		state, err := json.Marshal(r.value)
		tx.fail(err)
		args := []any{key, state, micros(r.expires)}
		if c.table.columns != nil {
			args = append(args, c.table.columns(r.value)...)
		}
		tx.exec(c.table.upsertSQL, args...)
		tx.recent.put(c.table.slot, key, storedRow{state, r.expires.Truncate(time.Microsecond)})
	}
	c.dirty = c.dirty[:0]
}

type keyed[V any] struct {
	key   string
	value *V
}

// query returns copies of the rows that a "SELECT key, state" finds.
func (t *table[V]) query(tx *Tx, query string, args ...any) []keyed[V] {
	t.cache(tx).flush(tx)
	var found []keyed[V]
	var key string
	var state []byte
	tx.each(query, args, []any{&key, &state}, func() {
		found = append(found, keyed[V]{key, t.decode(tx, state)})
	})
	return found
}

// between yields the rows with after < key < before, in order. It reads a page at
// a time, so the loop's body may use the transaction.
func (t *table[V]) between(tx *Tx, after, before string) iter.Seq2[string, *V] {
	return t.pages(tx, func(last string, size int) []keyed[V] {
		return t.query(tx, t.rangeSQL+" LIMIT $4", max(after, last), before, tx.now.UnixMicro(), size)
	})
}

// newest yields the rows with key < before, or all if before is empty, backwards.
func (t *table[V]) newest(tx *Tx, before string) iter.Seq[*V] {
	if before == "" {
		before = lastKey
	}
	return values(t.pages(tx, func(last string, size int) []keyed[V] {
		if last == "" {
			last = before
		}
		return t.query(tx, t.rangeSQL+" DESC LIMIT $4", "", last, tx.now.UnixMicro(), size)
	}))
}

// pages yields what next returns, asking again from the last key until a page
// comes short. Pages start small, since many loops end after a row or two.
func (*table[V]) pages(tx *Tx, next func(last string, size int) []keyed[V]) iter.Seq2[string, *V] {
	return func(yield func(string, *V) bool) {
		last := ""
		for size := 4; tx.err == nil; size = min(4*size, pageSize) {
			page := next(last, size)
			for _, r := range page {
				if last = r.key; !yield(r.key, r.value) {
					return
				}
			}
			if len(page) < size {
				return
			}
		}
	}
}

func values[V any](rows iter.Seq2[string, *V]) iter.Seq[*V] {
	return func(yield func(*V) bool) {
		for _, v := range rows {
			if !yield(v) {
				return
			}
		}
	}
}

// A key's parts are joined by a tab, which no name may hold.
const (
	separator = "\t"
	lastKey   = "\U0010FFFF"
)

func join(parts ...string) string { return strings.Join(parts, separator) }

// under returns the bounds of the keys that begin with these parts.
func under(parts ...string) (from, to string) {
	prefix := join(parts...)
	return prefix + separator, prefix + "\n"
}

// ordered writes a number so that keys sort by it.
func ordered(n int64) string { return fmt.Sprintf("%016x", n) }

func micros(t time.Time) any {
	if t.IsZero() {
		return nil
	}
	return t.UnixMicro()
}

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

// passed reports whether a deadline has come. A zero deadline never does.
func passed(deadline, now time.Time) bool { return !deadline.IsZero() && !now.Before(deadline) }
