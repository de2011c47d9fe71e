package store

import (
	"iter"
	"strings"
	"time"
)

// vault holds sealed secrets, by owner, kind and name. No record yields its rows.
var vault = newTable[[]byte](15, "vault", nil, nil)

// VaultKey names a row of the vault. Owner is a person's keyed hash, or empty.
type VaultKey struct{ Owner, Kind, Name string }

func (k VaultKey) String() string { return join(k.Owner, k.Kind, k.Name) }

// Sealed returns a row of the vault, or nil.
func (tx *Tx) Sealed(key VaultKey) []byte {
	if row := vault.get(tx, key.String()); row != nil {
		return *row
	}
	return nil
}

// SealedNames yields the names of an owner's rows of one kind, in order.
func (tx *Tx) SealedNames(owner, kind string) iter.Seq[string] {
	from, to := under(owner, kind)
	return func(yield func(string) bool) {
		for key := range vault.between(tx, from, to) {
			if !yield(strings.TrimPrefix(key, from)) {
				return
			}
		}
	}
}

// PutSealed sets a row of the vault until expires, or for ever if that is zero. Nil deletes it.
func (tx *Tx) PutSealed(key VaultKey, sealed []byte, expires time.Time) {
	tx.tidied = true
	if sealed == nil {
		vault.delete(tx, key.String())
		return
	}
	vault.put(tx, key.String(), &sealed, expires)
}

// DropVault deletes all that the vault holds for the person with this keyed hash.
func (tx *Tx) DropVault(owner string) {
	if owner != "" {
		tx.tidied = true
		vault.clear(tx, owner)
	}
}
