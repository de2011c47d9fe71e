package lifecycle

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"encoding/json"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/store"
)

// Slot names a value in the vault. One with a Person goes when that person is erased.
type Slot struct{ Person, Kind, Name string }

// Vault is one transaction's view of the secrets that replicas share. Each value is
// encrypted under a key from the keys folder, and opens only in the slot it was put in.
type Vault struct{ t *txn }

// ReadVault runs fn on one consistent state. It must change nothing.
func (rt *Runtime) ReadVault(ctx context.Context, fn func(Vault) error) error {
	return rt.read(ctx, call.Caller{}, func(t *txn) error { return fn(Vault{t}) })
}

// ChangeVault runs fn alone among all replicas, and returns once its changes are
// durable. It appends no record. fn may be run again if a commit fails.
func (rt *Runtime) ChangeVault(ctx context.Context, fn func(Vault) error) error {
	return rt.system(ctx, func(t *txn) error { return fn(Vault{t}) })
}

// Stamp returns a keyed hash by which the Runtime knows a text that it handed out.
func (rt *Runtime) Stamp(parts ...string) string { return rt.keys.Hash("stamp", parts...) }

// Now returns the transaction's time.
func (v Vault) Now() time.Time { return v.t.Now() }

// Get reads a value, and reports whether there is one. One that does not open counts as none.
func (v Vault) Get(at Slot, into any) bool {
	key := v.key(at)
	sealed := v.t.Sealed(key)
	if sealed == nil {
		return false
	}
	plain, err := v.cipher().Open(nil, nil, sealed, []byte(key.String()))
	return err == nil && json.Unmarshal(plain, into) == nil
}

// Put sets a value until expires, or for ever if that is zero.
func (v Vault) Put(at Slot, value any, expires time.Time) error {
	plain, err := json.Marshal(value)
	if err != nil {
		return err
	}
	key := v.key(at)
	v.t.PutSealed(key, v.cipher().Seal(nil, nil, plain, []byte(key.String())), expires) //nolint:gosec // The cipher draws its own nonce.
	return nil
}

// Delete removes a value, if there is one.
func (v Vault) Delete(at Slot) { v.t.PutSealed(v.key(at), nil, time.Time{}) }

func (v Vault) key(at Slot) store.VaultKey {
	key := store.VaultKey{Kind: at.Kind, Name: at.Name}
	if at.Person != "" {
		key.Owner = v.t.personHash(at.Person)
	}
	return key
}

func (v Vault) cipher() cipher.AEAD {
	block, _ := aes.NewCipher(v.t.keys.Secret("vault")) // The key has the right size,
	aead, _ := cipher.NewGCMWithRandomNonce(block)      // and the block is AES.
	return aead
}
