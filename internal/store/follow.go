package store

import (
	"context"
	"time"

	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
)

// maxNews is the most records of other replicas that are read to learn what changed.
const maxNews = 2048

// head is a state of the ledger.
type head struct {
	ledger.Checkpoint
	tree []byte // nil where only a checkpoint is known
}

func (tx *Tx) head() *head {
	tree, err := tx.tree.MarshalBinary()
	tx.fail(err)
	return &head{ledger.Checkpoint{Size: tx.Size(), Root: tx.Root()}, tree}
}

// news is what has become of the ledger since a head.
type news struct {
	leaves  [][]byte
	missed  bool // it has grown, and the leaves were not read
	rewound bool // it does not extend that head
}

func (n news) any() bool { return len(n.leaves) > 0 || n.missed || n.rewound }

// since compares the ledger with an earlier head. The usual few leaves between them
// take one query, and both prove that it extends that head and say what changed.
func (tx *Tx) since(known *head) (n news) {
	if gap := tx.Size() - known.Size; gap <= 0 || gap > maxNews || known.Size == 0 || known.tree == nil {
		return news{missed: gap > 0 && known.tree != nil, rewound: !tx.Extends(known.Size, known.Root)}
	}
	var tree ledger.Tree
	var leaf []byte
	tx.fail(tree.UnmarshalBinary(known.tree))
	tx.each("SELECT leaf FROM records WHERE idx >= $1 AND idx < $2 ORDER BY idx", []any{known.Size, tx.Size()}, []any{&leaf}, func() {
		tree.Append(ledger.LeafHash(leaf), nil)
		n.leaves = append(n.leaves, leaf)
	})
	n.rewound = tree.Root() != tx.Root()
	return n
}

// advance makes a durable head the known one, with its snapshot, unless a later one
// is known. If from is not nil, it must still be the known one.
func (w *Writer) advance(from, to *head, snapshot *Snapshot, rewound bool) bool {
	w.advancing.Lock()
	defer w.advancing.Unlock()
	if known := w.known.Load(); from != nil && from != known || to.Size < known.Size && !rewound {
		return false
	}
	if last := w.store.Snapshot(); last == nil || rewound || snapshot != nil && snapshot.Epoch != last.Epoch {
		w.store.keep(snapshot)
	}
	w.known.Store(to)
	return true
}

// announce tells the owner of the decisions that other replicas, and then this one, changed.
func (w *Writer) announce(n news, decisions []string) {
	for _, data := range n.leaves {
		leaf, err := ledger.ParseLeaf(data)
		if n.missed = n.missed || err != nil; record.DecisionID.Names(leaf.ID) {
			decisions = append(decisions, leaf.ID)
		}
	}
	if (n.missed || n.rewound) && w.options.Missed != nil {
		w.options.Missed()
	}
	if w.options.Committed != nil {
		w.options.Committed(decisions)
	}
}

// Known returns the last durable head that this process has seen.
func (w *Writer) Known() ledger.Checkpoint { return w.known.Load().Checkpoint }

// Follow takes in what other replicas had committed when it was called: it renews
// the store's Snapshot and calls Committed. It takes the ledger's lock only to halt
// a store that has gone back in time.
func (w *Writer) Follow(ctx context.Context) error {
	select {
	case w.following <- struct{}{}:
		defer func() { <-w.following }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for {
		known := w.known.Load()
		var n news
		var last *head
		var snapshot *Snapshot
		err := w.store.View(ctx, time.Time{}, func(tx *Tx) error {
			if n = tx.since(known); n.any() && !n.rewound {
				last, snapshot = tx.head(), tx.Snapshot()
			}
			return nil
		})
		switch {
		case err != nil || !n.any():
			return err
		case n.rewound:
			return w.Write(ctx, func(*Tx) error { return nil })
		case w.advance(known, last, snapshot, false):
			w.announce(n, nil)
			return nil
		case w.Known().Size >= last.Size:
			return nil // The writer came first.
		}
	}
}

// Fresh returns a Snapshot that lacks nothing which any replica had committed when it
// was called. On a shared store that usually costs one query.
func (w *Writer) Fresh(ctx context.Context) (*Snapshot, error) {
	s := w.store
	if !s.Shared() {
		return s.Snapshot(), nil
	}
	c, err := s.take(ctx, s.reading)
	if err != nil {
		return nil, err
	}
	epoch, err := c.session.(*postgresSession).epoch()
	c.pool <- c
	if last := s.Snapshot(); err == nil && (last == nil || last.Epoch != epoch) {
		err = w.Follow(ctx)
	}
	return s.Snapshot(), err
}

// Published reports whether the policy with a digest is, or ever was, the active one.
func (tx *Tx) Published(digest string) bool { return aliases.get(tx, join("policy", digest)) != nil }
