package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/runtime-os/runtimeos/internal/ledger"
)

// A batch ends when nothing more is waiting, or at one of these bounds.
const (
	maxBatch      = 256
	maxBatchBytes = 16 << 20
)

// resolveEvery is the pause between attempts to learn a commit's fate on a shared store.
const resolveEvery = 100 * time.Millisecond

// WriterOptions say what a Writer needs from its owner.
type WriterOptions struct {
	Now func() time.Time
	// Known is the last head that was seen, from outside the store. It may be nil.
	Known *ledger.Checkpoint
	// Rewound runs first in a batch whose head does not extend the last one known.
	Rewound func(tx *Tx, lost ledger.Checkpoint)
	// Committed runs after each commit, with the decisions that it changed. On a shared
	// store it also runs, from any goroutine, for the commits of other replicas.
	Committed func(decisions []string)
	// Missed runs before Committed when other replicas have changed too much to list.
	Missed func()
}

// Writer commits what is waiting as one transaction, so many callers share one
// sync. It never waits for a batch to fill.
type Writer struct {
	store   *Store
	options WriterOptions
	queue   chan *entry
	stop    chan struct{}
	stopped chan struct{}

	// known is the last durable head that was seen. It changes with the store's
	// Snapshot, under advancing.
	known     atomic.Pointer[head]
	advancing sync.Mutex
	following chan struct{} // held by the one Follow that runs

	recent *recent // between batches
}

type entry struct {
	ctx  context.Context
	fn   func(*Tx) error
	err  error
	done chan struct{}
}

// NewWriter starts the store's one writer.
func (s *Store) NewWriter(o WriterOptions) *Writer {
	w := &Writer{
		store: s, options: o,
		queue: make(chan *entry, 4*maxBatch), stop: make(chan struct{}), stopped: make(chan struct{}),
		following: make(chan struct{}, 1),
	}
	known := &head{}
	if o.Known != nil {
		known.Checkpoint = *o.Known
	}
	w.known.Store(known)
	go w.loop()
	return w
}

// Write runs fn under the ledger's lock, and returns its error once all that it
// appended is durable. An error from fn undoes nothing, so a refusal can be
// recorded. If another entry fails the batch, fn is run again from the start.
func (w *Writer) Write(ctx context.Context, fn func(*Tx) error) error {
	e := &entry{ctx: ctx, fn: fn, done: make(chan struct{})}
	select {
	case w.queue <- e:
	case <-w.stop:
		return ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
	// Once queued it may commit, so the caller must hear of it even if ctx ends.
	select {
	case <-e.done:
	case <-w.stopped:
		select {
		case <-e.done:
		default:
			return ErrClosed
		}
	}
	return e.err
}

// Close finishes the batch under way and stops. It must be called once.
func (w *Writer) Close() {
	close(w.stop)
	<-w.stopped
}

func (w *Writer) loop() {
	defer close(w.stopped)
	for {
		select {
		case <-w.stop:
			return
		case first := <-w.queue:
			w.write(first)
		}
	}
}

// write answers first, and the entries that join its batch.
func (w *Writer) write(first *entry) {
	batch, err := w.attempt(first, w.queue)
	apart := err != nil && len(batch) > 1 && !errors.Is(err, errFateUnknown)
	for _, e := range batch {
		if errors.As(err, new(outage)) {
			e.err = err
		} else if apart {
			_, err = w.attempt(e, nil) // Alone, so that one entry's failure is its own.
		}
	}
	// Those who wait are told at once, or each would sit through its own timeout. They
	// are counted before anyone is answered, so that a retry gets a try of its own.
	if errors.As(err, new(outage)) {
		for range len(w.queue) {
			e := <-w.queue
			e.err, batch = err, append(batch, e)
		}
	}
	for _, e := range batch {
		close(e.done)
	}
}

// outage is a failure that no entry caused, and that the next would meet too.
type outage struct{ error }

func (o outage) Unwrap() error { return o.error }

// attempt runs first, and what waits in more, as one transaction. It sets each
// entry's error, and returns the batch's own.
func (w *Writer) attempt(first *entry, more <-chan *entry) (batch []*entry, err error) {
	batch = []*entry{first}
	tx, since, err := w.begin()
	if err != nil {
		first.err = err
		return batch, outage{err}
	}
	for e := first; e != nil; {
		if e.err = e.ctx.Err(); e.err == nil {
			e.err = tx.run(e.fn)
		}
		e = nil
		if tx.err == nil && len(batch) < maxBatch && tx.written < maxBatchBytes {
			select {
			case e = <-more:
				batch = append(batch, e)
			default:
			}
		}
	}
	if err = w.finish(tx, since); err != nil {
		for _, e := range batch {
			e.err = err
		}
	}
	return batch, err
}

func (w *Writer) begin() (tx *Tx, since news, err error) {
	if tx, err = w.store.begin(context.Background(), true, time.Time{}); err != nil {
		return nil, since, err
	}
	w.takeRecent(tx)
	if now := w.options.Now().Truncate(time.Microsecond).UTC(); now.After(tx.now) {
		tx.now = now
	}
	_ = tx.run(func(tx *Tx) error { // A failure sticks to tx.
		known := w.known.Load()
		if since = tx.since(known); since.rewound && tx.err == nil {
			tx.snapshot = tx.loadSnapshot(nil) // The same epoch may now stand for another state.
			w.options.Rewound(tx, known.Checkpoint)
		} else if since.any() {
			tx.Snapshot()
		}
		return nil
	})
	return tx, since, nil
}

var errFateUnknown = errors.New("store: a commit failed, and whether it was saved is not known")

// finish commits tx. A crash before COMMIT returns loses the whole batch or none
// of it, and nobody has been answered either way.
func (w *Writer) finish(tx *Tx, since news) error {
	defer tx.rollback()
	if tx.prepare(); tx.err != nil {
		return tx.err
	}
	last := tx.head()
	if tx.Size() == tx.began && !tx.tidied {
		if tx.end(); tx.err != nil {
			return outage{tx.err}
		}
		if !tx.flushed {
			w.keepRecent(tx, last.Root)
		}
		if w.advance(nil, last, tx.snapshot, since.rewound); since.any() {
			w.announce(since, nil)
		}
		return nil
	}
	if tx.fail(tx.conn.commit()); tx.err == nil {
		w.store.durable.Store(&last.Root)
		w.keepRecent(tx, last.Root)
		tx.release()
	} else {
		tx.rollback()
		if tx.Size() == tx.began {
			// No record is there to look for. What no record yields may be written twice.
			return fmt.Errorf("%w: %w", errFateUnknown, tx.err)
		}
		if err := w.resolve(last.Checkpoint, tx.err); err != nil {
			return err
		}
	}
	w.advance(nil, last, tx.snapshot, since.rewound)
	w.announce(since, tx.touched)
	return nil
}

// resolve learns whether a commit that reported failure was saved. A shared store
// is given time to come back, as it does after a failover.
func (w *Writer) resolve(last ledger.Checkpoint, failure error) error {
	for start := time.Now(); ; {
		switch saved, err := w.saved(last); {
		case err == nil && saved:
			return nil
		case err == nil:
			return failure
		case !w.store.Shared() || time.Since(start) > w.store.postgres.patience:
			return outage{fmt.Errorf("%w: %w", errFateUnknown, failure)}
		}
		select {
		case <-time.After(resolveEvery):
		case <-w.stop:
			return outage{fmt.Errorf("%w: %w", errFateUnknown, failure)}
		}
	}
}

// saved looks under the lock, which it gets only once the commit in doubt has ended.
func (w *Writer) saved(last ledger.Checkpoint) (bool, error) {
	tx, err := w.store.begin(context.Background(), true, time.Time{})
	if err != nil {
		return false, err
	}
	saved := tx.Extends(last.Size, last.Root)
	tx.end()
	return saved, tx.err
}
