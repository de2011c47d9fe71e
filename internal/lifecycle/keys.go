package lifecycle

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/permit"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

// found writes the first record of an empty ledger. In one that was restored from
// before a rotation it hands over again, so that a retired key stays retired.
func (t *txn) found() {
	current := t.keys.Current()
	if t.Size() == 0 {
		terms := current.Public()
		terms.Hash = keyHash(t.keys)
		t.add(record.Record{Leaf: ledger.Leaf{Kind: ledger.KindKeys}, Terms: &terms})
	}
	had := t.Keys()
	if !slices.ContainsFunc(had, func(key store.Key) bool { return key.Ledger == current.Ledger.VerifierKey() }) {
		// Where it cannot, nothing can be signed either, and signing says why.
		_ = t.handOver(had, current)
	}
}

// CheckKeys refuses a keys folder that cannot sign for the store's ledger.
func CheckKeys(tx *store.Tx, k *keys.Keys) error {
	if tx.Size() == 0 {
		return nil
	}
	had := tx.Keys()
	if _, err := inForce(k, had); err != nil {
		return err
	}
	if had[0].Hash != keyHash(k) {
		return errors.New("hash.key in the keys folder is not the one that this store was created with, and under another every limit " +
			"and once key would start afresh; restore it from a backup or a replica")
	}
	return nil
}

func keyHash(k *keys.Keys) string { return k.Hash("key") }

// inForce returns the private halves of the last of a ledger's keys.
func inForce(k *keys.Keys, had []store.Key) (*keys.Pair, error) {
	if len(had) == 0 {
		return nil, errors.New("the ledger has no records yet; `runtimeos serve` writes the first")
	}
	last, own := had[len(had)-1], k.Current().Ledger.VerifierKey()
	pair, err := k.Find(last.Ledger)
	switch {
	case err == nil && !bytes.Equal(pair.Permit.JWK(), last.Permit): // as while files are being copied in
		return nil, fmt.Errorf("permit.key in the keys folder is not the one that record %d names; restore it from a backup or a replica", last.Index)
	case err == nil:
		return pair, nil
	case ledger.OriginOf(last.Ledger) != ledger.OriginOf(own):
		return nil, errors.New("the keys folder is not the one that this store was created with; put the right folder back, or point keys at it in the config")
	case slices.ContainsFunc(had, func(key store.Key) bool { return key.Ledger == own }):
		return nil, fmt.Errorf("the ledger's keys were rotated at record %d, and this keys folder lacks the new ones; "+
			"copy *.key and ledger.pub from a replica that has them: %w", last.Index, err)
	}
	return nil, fmt.Errorf("the store is from before the keys were rotated, and the keys folder lacks retired-%s.key; restore that file from a backup: %w",
		strings.Split(last.Ledger, "+")[1], err)
}

// signers is inForce for a request, whose caller can do nothing about the cause.
func (rt *Runtime) signers(had []store.Key) (*keys.Pair, error) {
	pair, err := inForce(rt.keys, had)
	if err != nil {
		return nil, refuse(CodeUnavailable, "This replica lacks the ledger's present keys, so it cannot sign. Repeat the request; the server's log has the fix.")
	}
	return pair, nil
}

// handOver records that next takes over from the keys in force, which sign for it.
func (t *txn) handOver(had []store.Key, next *keys.Pair) error {
	old, err := inForce(t.keys, had)
	if err != nil {
		return err
	}
	terms, err := old.Ledger.HandOver(next.Public(), t.Size(), t.Root())
	if err != nil {
		return err
	}
	for _, id := range t.Unfinished() {
		if d := t.Decision(id); d.Status == view.Permitted && d.Terms.Permit.Expires.After(terms.Overlap) {
			terms.Overlap = d.Terms.Permit.Expires
		}
	}
	t.add(record.Record{Leaf: ledger.Leaf{Kind: ledger.KindKeys}, Terms: &terms})
	return nil
}

// RotateKeys replaces the keys that sign checkpoints and permits. No private key passes
// through the store, so replicas must have been given the next ones beforehand.
func (rt *Runtime) RotateKeys(ctx context.Context, who call.Caller) (v view.Key, err error) {
	if err := allow(who, "rotate the keys", call.RoleAdmin); err != nil {
		return v, err
	}
	key, err := rt.answer(ctx, who, func(t *txn) (string, error) {
		had := t.Keys()
		// This finishes an earlier rotation, whose next.key must not be used twice.
		if err := rt.keys.Adopt(had[len(had)-1].Ledger); err != nil {
			return "", err
		}
		next, err := rt.keys.Next()
		switch {
		case err == nil && next == nil && rt.store.Shared():
			return "", refuse(CodeConflict, "Replicas share this store, and each needs the new keys first. "+
				"Run `runtimeos ledger key rotate --prepare`, copy next.key to every replica's keys folder, and rotate then.")
		case err == nil && next == nil:
			next, err = rt.keys.Prepare()
		}
		if err != nil {
			return "", err
		}
		if slices.ContainsFunc(had, func(key store.Key) bool { return key.Ledger == next.Ledger.VerifierKey() }) {
			return "", refuse(CodeConflict, "next.key in the keys folder holds keys that this ledger has retired. Delete it, and rotate again.")
		}
		return next.Ledger.VerifierKey(), t.handOver(had, next)
	})
	if err != nil {
		return v, err
	}
	all, err := rt.Keys(ctx, who)
	if i := slices.IndexFunc(all.Items, func(k view.Key) bool { return k.Key == key }); i >= 0 {
		v = all.Items[i]
		// If this fails the rotation stands, and the housekeeping both repeats and logs it.
		_ = rt.keys.Adopt(all.Items[0].Key)
	}
	return v, err
}

// Keys lists the public keys that the ledger has had, newest first.
func (rt *Runtime) Keys(ctx context.Context, who call.Caller) (page view.Page[view.Key], err error) {
	if err := allow(who, "list the ledger's keys", call.RoleAdmin, call.RoleAuditor); err != nil {
		return page, err
	}
	err = rt.read(ctx, who, func(t *txn) error {
		for _, key := range slices.Backward(t.Keys()) {
			page.Items = append(page.Items, view.Key{Key: key.Ledger, Permit: key.Permit, LedgerIndex: key.Index, Since: key.At})
		}
		return nil
	})
	return page, err
}

func (rt *Runtime) freshKeys(ctx context.Context) (had []store.Key, now time.Time, err error) {
	err = rt.store.View(ctx, rt.now(), func(tx *store.Tx) error { had, now = tx.Keys(), tx.Now(); return nil })
	return had, now, err
}

// JWKS returns the key set that verifies permits: the key in force, and each earlier
// one until the last permit that it signed has lapsed.
func (rt *Runtime) JWKS(ctx context.Context) ([]byte, error) {
	had, now, err := rt.freshKeys(ctx)
	if err != nil {
		return nil, err
	}
	var set []json.RawMessage
	for i, key := range slices.Backward(had) {
		if i == len(had)-1 || now.Before(had[i+1].Overlap) {
			set = append(set, key.Permit)
		}
	}
	return call.Marshal(map[string]any{"keys": set})
}

// signPermit signs with the last of the keys.
func (rt *Runtime) signPermit(had []store.Key, c permit.Claims) (string, error) {
	pair, err := rt.signers(had)
	if err != nil {
		return "", err
	}
	return pair.Permit.Sign(c)
}

// verifyPermit returns a permit's claims. A retired key vouches only for permits that
// were granted before it retired, so the caller must hold LedgerIndex to the grant's.
func (rt *Runtime) verifyPermit(ctx context.Context, had []store.Key, token string) (permit.Claims, error) {
	claims, err := verifyUnder(had, token)
	if err != nil && rt.store.Shared() {
		// Another replica may have rotated a moment ago.
		if had, _, readErr := rt.freshKeys(ctx); readErr == nil {
			return verifyUnder(had, token)
		}
	}
	return claims, err
}

func verifyUnder(had []store.Key, token string) (permit.Claims, error) {
	for i, key := range slices.Backward(had) {
		if claims, err := permit.Verify(key.Permit, token); err == nil && (i == len(had)-1 || claims.LedgerIndex < had[i+1].Index) {
			return claims, nil
		}
	}
	return permit.Claims{}, permit.ErrInvalid
}
