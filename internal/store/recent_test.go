package store

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

// The writer must read what a reader does, whatever became of the batches before.
func TestRecentRowsAreAlwaysTheDatabases(t *testing.T) {
	f := newFixture(t)
	faults, random := f.store.Faults(), rand.New(rand.NewPCG(1, 2))
	name := func(i int) VaultKey { return VaultKey{fmt.Sprint("owner", i%2), "kind", fmt.Sprint(i)} }
	all := func(tx *Tx) (rows string) {
		for i := range 6 {
			rows += fmt.Sprintf("%d:%.8s ", len(tx.Sealed(name(i))), tx.Sealed(name(i)))
		}
		return rows
	}
	for step := range 300 {
		key, value := name(random.IntN(6)), []byte(fmt.Sprint(step, strings.Repeat(" ", random.IntN(8)/7*recentBytes/2)))
		change := []func(*Tx){
			func(tx *Tx) { tx.PutSealed(key, value, time.Time{}) },
			func(tx *Tx) { tx.PutSealed(key, value, tx.Now().Add(3*time.Second)) },
			func(tx *Tx) { tx.PutSealed(key, nil, time.Time{}) },
			func(tx *Tx) { tx.DropVault(key.Owner) },
			func(tx *Tx) { tx.RestoreVault(nil); tx.tidied = true },
			func(tx *Tx) { vault.put(tx, key.String(), &value, time.Time{}) }, // With no record, it is rolled back.
			func(tx *Tx) { vault.clear(tx, key.Owner) },
			func(tx *Tx) { new(Tidier).Tidy(tx) },
		}[random.IntN(8)]
		faults.Commits([]Fate{Sound, Sound, Sound, Lost, Saved}[random.IntN(5)])
		_ = f.Write(ctx, func(tx *Tx) error { change(tx); return nil })
		f.now = f.now.Add(time.Second)
		var written, read string
		f.must(f.Write(ctx, func(tx *Tx) error { written = all(tx); return nil }))
		f.must(f.store.View(ctx, f.now, func(tx *Tx) error { read = all(tx); return nil }))
		if written != read {
			t.Fatalf("after step %d the writer reads %s, and the database holds %s", step, written, read)
		}
	}
}
