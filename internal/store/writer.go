package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/runtime-os/runtimeos/internal/ledger"
)

// A batch ends when nothing more is waiting, or at one of these bounds.
const (
	maxBatch      = 256
	maxBatchBytes = 16 << 20
)

// WriterOptions say what a Writer needs from its owner.
type WriterOptions struct {
	Now func() time.Time
	// Known is the last head that was seen, from outside the store. It may be nil.
	Known *ledger.Checkpoint
	// Rewound runs first in a batch whose head does not extend the last one known.
	Rewound func(tx *Tx, lost ledger.Checkpoint)
	// Committed runs after each commit, with the decisions that it changed.
	Committed func(decisions []string)
}

// Writer commits what is waiting as one transaction, so many callers share one
// sync. It never waits for a batch to fill.
type Writer struct {
	store   *Store
	options WriterOptions
	known   ledger.Checkpoint
	queue   chan *entry
	stop    chan struct{}
	stopped chan struct{}
	// commit is COMMIT. Tests replace it to lose a write, or its answer.
	commit func(*Tx)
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
		commit: func(tx *Tx) { tx.exec("COMMIT") },
	}
	if o.Known != nil {
		w.known = *o.Known
	}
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
			batch, failed := w.attempt(first, w.queue)
			for _, e := range batch {
				if failed && len(batch) > 1 {
					w.attempt(e, nil) // Alone, so that one entry's failure is its own.
				}
				close(e.done)
			}
		}
	}
}

// attempt runs first, and what waits in more, as one transaction. It sets each
// entry's error, and reports whether the batch failed and certainly wrote nothing.
func (w *Writer) attempt(first *entry, more <-chan *entry) (batch []*entry, failed bool) {
	batch = []*entry{first}
	tx, err := w.begin()
	if err != nil {
		first.err = err
		return batch, true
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
	if err = w.finish(tx); err != nil {
		for _, e := range batch {
			e.err = err
		}
	}
	return batch, err != nil && !errors.Is(err, errFateUnknown)
}

func (w *Writer) begin() (*Tx, error) {
	tx, err := w.store.begin(context.Background(), w.store.writing, "BEGIN IMMEDIATE", time.Time{})
	if err != nil {
		return nil, err
	}
	if now := w.options.Now().Truncate(time.Microsecond).UTC(); now.After(tx.now) {
		tx.now = now
	}
	_ = tx.run(func(tx *Tx) error { // A failure sticks to tx.
		if !tx.Extends(w.known.Size, w.known.Root) && tx.err == nil {
			tx.snapshot = tx.loadSnapshot(nil) // The same epoch may now stand for another state.
			w.options.Rewound(tx, w.known)
		}
		return nil
	})
	return tx, nil
}

var errFateUnknown = errors.New("store: a commit failed, and whether it was saved is not known")

// finish commits tx. A crash before COMMIT returns loses the whole batch or none
// of it, and nobody has been answered either way.
func (w *Writer) finish(tx *Tx) error {
	defer tx.rollback()
	if tx.prepare(); tx.err != nil {
		return tx.err
	}
	if tx.Size() == tx.began && !tx.tidied {
		w.store.keep(tx.snapshot)
		return nil
	}
	head := ledger.Checkpoint{Size: tx.Size(), Root: tx.Root()}
	if w.commit(tx); tx.err == nil {
		tx.release()
	} else {
		tx.rollback()
		if err := w.resolve(head, tx.err); err != nil {
			return err
		}
	}
	w.known = head
	w.store.keep(tx.snapshot)
	if w.options.Committed != nil {
		w.options.Committed(tx.touched)
	}
	return nil
}

// resolve learns, under the lock, whether a commit that reported failure was saved.
func (w *Writer) resolve(head ledger.Checkpoint, failure error) error {
	tx, err := w.store.begin(context.Background(), w.store.writing, "BEGIN IMMEDIATE", time.Time{})
	if err != nil {
		return fmt.Errorf("%w: %w", errFateUnknown, failure)
	}
	defer tx.rollback()
	switch saved := tx.Extends(head.Size, head.Root); {
	case tx.err != nil:
		return fmt.Errorf("%w: %w", errFateUnknown, failure)
	case !saved:
		return failure
	}
	return nil
}
