package lifecycle

import (
	"context"
	"crypto/rand"
	"slices"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/edge"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
)

// SiteReport makes this site's report to a centre that holds from of its records. It carries
// the next records until they pass room bytes, and so none if room is zero.
func (rt *Runtime) SiteReport(ctx context.Context, from int64, room int) (r edge.Report, err error) {
	err = rt.read(ctx, call.Caller{}, func(t *txn) error {
		s := t.Snapshot()
		r = edge.Report{Key: s.Keys[0].Ledger, Nonce: rand.Text(), From: from, Size: t.Size(), Policy: s.Policy.Digest}
		for _, h := range s.Halts {
			if h.Centre != "" {
				r.Halts = append(r.Halts, h.Centre)
			}
		}
		end := min(from, r.Size)
		if room > 0 && end < r.Size {
			for _, stored := range t.RecordPage(end, min(r.Size, end+edge.MaxRecords)) {
				part := stored.Exported()
				if room -= len(stored.Leaf) + len(part.JSON); room < 0 && len(r.Records) > 0 {
					break
				}
				r.Records = append(r.Records, edge.Record{Leaf: stored.Leaf, Salt: part.Salt, Body: part.JSON, Once: onceKeyOf(stored)})
				end++
			}
		}
		// The centre knows only the keys that the records so far have handed over to.
		known := slices.DeleteFunc(slices.Clone(s.Keys), func(k store.Key) bool { return k.Index > 0 && k.Index >= end })
		pair, err := inForce(rt.keys, known)
		if err != nil {
			return err
		}
		root, err := ledger.RootOf(end, t.Nodes())
		if err != nil {
			return err
		}
		note, err := pair.Ledger.Sign(end, root)
		r.Checkpoint = string(note)
		return err
	})
	return r, err
}

// onceKeyOf returns the once key that a record's permit takes, unless its body is erased.
func onceKeyOf(stored ledger.Record) *string {
	r, _ := record.Decode(stored) // What cannot be read has no key to give.
	if terms := record.As[record.Ruling](r.Terms); terms.Once == "" || terms.Permit == nil {
		return nil
	}
	return record.As[record.RulingBody](r.Body).Result.OnceKey
}

// Tenure returns this site's lease.
func (rt *Runtime) Tenure() edge.Tenure { return *record.As[edge.Tenure](rt.store.Snapshot().Tenure) }
