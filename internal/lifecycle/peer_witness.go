package lifecycle

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/trace"
	"github.com/runtime-os/runtimeos/internal/view"
)

// Vouch signs a crossing, with the leaves of our keys and of a decision, if id names one.
// say, if set, is first shown that decision as its agent sees it, to complete the statement.
func (rt *Runtime) Vouch(ctx context.Context, id string, c *ledger.Crossing, say func(view.Decision)) error {
	if _, _, err := rt.head(ctx); err != nil {
		return err
	}
	return rt.read(ctx, call.Caller{}, func(t *txn) error {
		pair, err := rt.signers(t.Keys())
		if err != nil {
			return err
		}
		var indexes []int64
		for _, key := range t.Keys() {
			indexes = append(indexes, key.Index)
		}
		if id != "" {
			f, err := t.file(id, false)
			if err != nil {
				return err
			}
			if indexes = append(append(indexes, f.Index), f.Later...); say != nil {
				say(f.Complete(t.Tx).View(trace.Agents))
			}
		}
		slices.Sort(indexes)
		c.Receipt = ledger.Receipt{Decision: id}
		for _, index := range indexes {
			proof, err := t.Nodes().Inclusion(index, t.Size())
			if err != nil {
				return err
			}
			entry := ledger.NewEntry(t.Stored(index), proof)
			entry.Withhold(ledger.Private)
			c.Receipt.Records = append(c.Receipt.Records, entry)
		}
		if c.Since > 0 && c.Since < t.Size() {
			proof, err := t.Nodes().Consistency(c.Since, t.Size())
			if err != nil {
				return err
			}
			c.Receipt.Extends = []ledger.Extension{ledger.NewExtension(c.Since, proof)}
		}
		if err := pair.Ledger.Seal(&c.Receipt, t.Size(), t.Root()); err != nil {
			return err
		}
		return pair.Ledger.Cross(c)
	})
}

// Cosign signs a peer's checkpoint as its witness. The caller judges whether it may be.
func (rt *Runtime) Cosign(checkpoint []byte) ([]byte, error) {
	pair, err := rt.signers(rt.store.Snapshot().Keys)
	if err != nil {
		return nil, err
	}
	return pair.Cosign(checkpoint)
}

// Peer is how far another organisation's Runtime and this one have witnessed each other.
// It is kept in the vault, so that replicas are one witness.
type Peer struct {
	// Name is its upstream's, or its agent's.
	Name  string    `json:"name"`
	Since time.Time `json:"since"`
	// Seen is the last of its checkpoints that we cosigned, and Fork one that does not extend that.
	Seen string `json:"seen,omitempty"`
	Fork string `json:"fork,omitempty"`
	// Witness is the peer as a witness of our ledger.
	Witness keys.Witnessed `json:"witness"`
}

// PeerSlot is where a Peer is kept. Exchanging a new key starts afresh.
func PeerSlot(key string) Slot { return Slot{Kind: "peer", Name: key} }

// Peers returns each peer as it stands under the latest key that was exchanged.
func Peers(tx *store.Tx, k *keys.Keys) (all []Peer) {
	latest := map[string]Peer{}
	for _, key := range slices.Collect(tx.SealedNames("", PeerSlot("").Kind)) {
		var p Peer
		if (Vault{&txn{Tx: tx, keys: k}}).Get(PeerSlot(key), &p) && !p.Since.Before(latest[ledger.OriginOf(key)].Since) {
			latest[ledger.OriginOf(key)] = p
		}
	}
	for _, p := range latest {
		all = append(all, p)
	}
	slices.SortFunc(all, func(a, b Peer) int { return strings.Compare(a.Name+a.Witness.Key, b.Name+b.Witness.Key) })
	return all
}

// peerWitnesses returns the peers as witnesses of our ledger.
func peerWitnesses(tx *store.Tx, k *keys.Keys) (all []keys.Witnessed) {
	for _, p := range Peers(tx, k) {
		if p.Witness.Name = p.Name + " (peer)"; p.Fork != "" && !p.Witness.Forked {
			p.Witness.Problem = "its own ledger no longer extends the checkpoint that we cosigned, so new calls are refused"
		}
		all = append(all, p.Witness)
	}
	return all
}
