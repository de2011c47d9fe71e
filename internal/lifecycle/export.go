package lifecycle

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/edge"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
)

// Export writes the whole ledger, ending with a signed checkpoint.
func (rt *Runtime) Export(ctx context.Context, who call.Caller, w io.Writer) error {
	if err := allow(who, "export the ledger", call.RoleAdmin, call.RoleAuditor); err != nil {
		return err
	}
	return Export(ctx, rt.store, rt.keys, w)
}

// Export writes the ledger of a store that need not be served.
func Export(ctx context.Context, st *store.Store, k *keys.Keys, w io.Writer) error {
	var head ledger.Head
	var size int64
	var checkpoint []byte
	reach := func(tx *store.Tx) error {
		had := tx.Keys()
		pair, err := inForce(k, had)
		if err == nil {
			head.Keys, size = had[0].PublicKeys, tx.Size()
			checkpoint, err = pair.Ledger.Sign(size, tx.Root())
		}
		return err
	}
	err := st.View(ctx, time.Time{}, func(tx *store.Tx) error {
		head.Witnessed, _ = witnessed(tx, k)
		return reach(tx)
	})
	if err != nil {
		return err
	}
	records := func(yield func(ledger.Record, error) bool) {
		for from := int64(0); from < size; {
			lacking := false
			for r, err := range st.Records(ctx, from, size) {
				if !yield(r, err) {
					return
				}
				lacking = lacking || r.Body.JSON == nil && bytes.Contains(r.Leaf, []byte(`"body":`))
			}
			if from = size; !lacking {
				return
			}
			// A body may have gone while the export ran, which must then reach its erasure.
			err := st.View(ctx, time.Time{}, func(tx *store.Tx) error {
				if tx.LastErasure() < size {
					return nil
				}
				return reach(tx)
			})
			if err != nil {
				yield(ledger.Record{}, err)
				return
			}
		}
	}
	return ledger.Export(w, head, records, func() []byte { return checkpoint })
}

// ExportSite writes the centre's copy of a site's ledger as the site would export it,
// ending with the site's own checkpoint.
func (rt *Runtime) ExportSite(ctx context.Context, who call.Caller, name string, w io.Writer) error {
	if err := allow(who, "export a site's ledger", call.RoleAdmin, call.RoleAuditor); err != nil {
		return err
	}
	var h edge.Holding
	var last *record.Upload
	var head ledger.Head
	var lacking ledger.Erasure
	var pages []*store.SiteEntry
	err := rt.read(ctx, who, func(t *txn) (err error) {
		if t.Snapshot().Tenure != nil {
			return refuse(CodeConflict, "The copies of sites' ledgers are at the centre. Run this there, or leave out --site for this site's own ledger.")
		}
		if h, err = t.siteLedger(name); err != nil {
			return err
		}
		if last = t.LastUpload(h.Ledger); last.Copy.Size == 0 {
			return refuse(CodeConflict, "The site %q has uploaded nothing yet.", h.Site)
		}
		pages = slices.Collect(t.Uploads(h.Ledger, 0))
		return nil
	})
	if err != nil {
		return err
	}
	records := func(yield func(ledger.Record, error) bool) {
		for _, page := range pages {
			for stored, err := range rt.store.Records(ctx, page.CopyIndex(page.From), page.Index) {
				var r record.Record
				if err == nil {
					r, err = record.Decode(stored)
				}
				body := record.As[record.CopyBody](r.Body)
				theirs := ledger.Record{Index: page.To - (page.Index - stored.Index), Leaf: []byte(record.As[record.Copy](r.Terms).Leaf)}
				theirs.Body = ledger.Part{Salt: body.Salt, JSON: body.Body}
				theirs.Redacted = theirs.Body // It is the part that exports carry, whichever that is.
				if !yield(theirs, err) {
					return
				}
			}
		}
	}
	// The header lists the bodies that are gone, which takes a pass of its own.
	for r, err := range records {
		if err != nil {
			return err
		}
		leaf, _ := ledger.ParseLeaf(r.Leaf) // Judging it is the verifier's job.
		if r.Index == 0 {
			_ = json.Unmarshal(leaf.Terms, &head.Keys) // The upload has checked it.
		}
		if r.Body.JSON == nil && leaf.Body != "" {
			lacking.Add(r.Index)
		}
	}
	if len(lacking.Records) > 0 && h.Taken != nil {
		pair, err := rt.keys.Find(h.Taken.Centre)
		if err == nil {
			head.Keeper, err = pair.Ledger.Keep(h.Ledger, lacking)
		}
		if err != nil {
			return fmt.Errorf("signing for the erased bodies: %w", err)
		}
	}
	return ledger.Export(w, head, records, func() []byte { return []byte(last.Checkpoint) })
}
