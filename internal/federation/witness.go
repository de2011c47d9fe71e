package federation

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"time"

	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/receipt"
)

const maxCheckpoint = 4 << 10

// Remedy is how two Runtimes go on after one has lost or rewritten records.
const Remedy = "find out why, and then have that side rotate its ledger key and hand over the new one"

// Greeting is what one side has witnessed of the other.
type Greeting struct {
	// Seen is the size of Cosigned, the other's last checkpoint with our cosignature.
	Seen     int64  `json:"seen"`
	Cosigned string `json:"cosigned,omitempty"`
	// Forked says that the other has since shown a ledger that does not extend it.
	Forked bool `json:"forked,omitempty"`
}

// Book keeps what this Runtime and one peer have witnessed of each other.
type Book struct {
	Runtime *lifecycle.Runtime
	Name    string
	Key     string // as it was exchanged
	Log     *slog.Logger
}

// Read returns where the two stand.
func (b Book) Read(ctx context.Context) (p lifecycle.Peer, err error) {
	err = b.Runtime.ReadVault(ctx, func(v lifecycle.Vault) error { v.Get(lifecycle.PeerSlot(b.Key), &p); return nil })
	return p, err
}

// Greet returns what to tell the peer.
func Greet(p lifecycle.Peer) Greeting {
	seen, _ := ledger.ReadCheckpoint([]byte(p.Seen)) // At first there is none.
	return Greeting{Seen: seen.Size, Cosigned: p.Seen, Forked: p.Fork != ""}
}

// Hear takes an opened message with a greeting. It cosigns the peer's checkpoint if that
// extends the last, keeps the peer's cosignature of ours, and returns its greeting and our next.
func (b Book) Hear(ctx context.Context, m *Message, side *receipt.Side) (theirs, ours Greeting, err error) {
	checkpoint := m.Proof.Receipt.Checkpoint
	if json.Unmarshal([]byte(m.Content), &theirs) != nil || theirs.Seen < 0 || len(theirs.Cosigned) > maxCheckpoint || len(checkpoint) > maxCheckpoint {
		return theirs, ours, &lifecycle.Refusal{Code: lifecycle.CodeInvalid, Message: "The greeting cannot be read."}
	}
	cosigned, err := b.Runtime.Cosign([]byte(checkpoint))
	if err != nil {
		return theirs, ours, err
	}
	was, now, err := b.change(ctx, func(p *lifecycle.Peer, at time.Time) {
		switch seen, none := ledger.ReadCheckpoint([]byte(p.Seen)); {
		// A message that was made for another size shows nothing: it may be old, or another replica's.
		case p.Fork != "", none == nil && (m.Proof.Since != seen.Size || side.Checkpoint == seen):
		case none != nil || m.Proof.Extends(&side.Proven, seen):
			p.Seen = string(cosigned)
		default:
			p.Fork, p.Witness.Since = checkpoint, at
		}
		w := &p.Witness
		if said, ok := ledger.CosignedBy([]byte(theirs.Cosigned), side.Key); ok && said.Size > w.Size {
			w.Key, w.Checkpoint, w.Size, w.Time = side.Key, theirs.Cosigned, said.Size, said.Time
		}
		if !theirs.Forked {
			w.Forked, w.Problem = false, ""
		} else if !w.Forked {
			w.Forked, w.Since, w.Problem = true, at, "it refuses, since this ledger does not extend the records that it cosigned; "+Remedy
		}
	})
	if now.Fork != was.Fork {
		b.Log.Error("A PEER HAS SHOWN ANOTHER HISTORY: new calls are refused", "peer", b.Name, "cosigned", now.Seen, "shown", now.Fork)
	}
	if now.Witness.Forked && !was.Witness.Forked {
		b.Log.Error("A PEER REFUSES THIS LEDGER: it has seen another history", "peer", b.Name)
	}
	return theirs, Greet(now), err
}

// Failed notes why the peer could not be asked to cosign.
func (b Book) Failed(ctx context.Context, cause error) error {
	_, _, err := b.change(ctx, func(p *lifecycle.Peer, at time.Time) {
		if w := &p.Witness; w.Problem == "" {
			w.Problem, w.Since = cause.Error(), at
		}
	})
	return errors.Join(cause, err)
}

func (b Book) change(ctx context.Context, edit func(*lifecycle.Peer, time.Time)) (was, now lifecycle.Peer, err error) {
	err = b.Runtime.ChangeVault(ctx, func(v lifecycle.Vault) error {
		was = lifecycle.Peer{}
		known := v.Get(lifecycle.PeerSlot(b.Key), &was)
		if now = was; !known {
			now.Name, now.Since = b.Name, v.Now()
		}
		if edit(&now, v.Now()); now == was {
			return nil
		}
		return v.Put(lifecycle.PeerSlot(b.Key), now, time.Time{})
	})
	return was, now, err
}
