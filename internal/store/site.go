package store

import (
	"iter"
	"slices"
	"time"

	"github.com/runtime-os/runtimeos/internal/edge"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
)

var (
	sites       = newTable[siteRow](16, "sites", nil, nil)
	siteRecords = newTable[SiteEntry](17, "site_records", nil, nil)
)

// siteRow is, at the centre, what a site's ledger holds, and at a site its own lease.
type siteRow struct {
	Holding *edge.Holding `json:"holding,omitempty"`
	Tenure  *edge.Tenure  `json:"tenure,omitempty"`
}

const tenureKey = "own"

// SiteEntry points at an upload, or at the copy of a record that holds a once key.
type SiteEntry struct {
	Index  int64  `json:"index"`
	Ledger string `json:"ledger,omitempty"`
	// From and To are the site's indexes of an upload's records.
	From int64 `json:"from,omitempty"`
	To   int64 `json:"to,omitempty"`
	// Decision and Action are those that hold a once key.
	Decision string `json:"decision,omitempty"`
	Action   string `json:"action,omitempty"`
}

// CopyIndex returns where the centre keeps one of an upload's records.
func (e *SiteEntry) CopyIndex(siteIndex int64) int64 { return e.Index - (e.To - siteIndex) }

func (tx *Tx) loadSites(s *Snapshot) {
	for _, row := range sites.between(tx, "", lastKey) {
		if row.Holding != nil {
			s.Sites = append(s.Sites, *row.Holding)
		} else {
			s.Tenure = row.Tenure
		}
	}
}

// Holding returns what a site's ledger holds, and whether the centre knows that ledger.
func (s *Snapshot) Holding(origin string) (edge.Holding, bool) {
	if i := slices.IndexFunc(s.Sites, func(h edge.Holding) bool { return h.Ledger == origin }); i >= 0 {
		return s.Sites[i], true
	}
	return edge.Holding{}, false
}

func (tx *Tx) putHolding(h edge.Holding) {
	s := tx.nextEpoch()
	s.Sites = append(slices.DeleteFunc(slices.Clone(s.Sites), func(old edge.Holding) bool { return old.Ledger == h.Ledger }), h)
	sites.put(tx, join("ledger", h.Ledger), &siteRow{Holding: &h}, time.Time{})
}

func (tx *Tx) putTenure(t edge.Tenure) {
	tx.nextEpoch().Tenure = &t
	sites.put(tx, tenureKey, &siteRow{Tenure: &t}, time.Time{})
}

func (tx *Tx) applyToSite(r record.Record) {
	switch terms := r.Terms.(type) {
	case *record.Leasing:
		if terms.Taken {
			tx.putTenure(edge.Tenure{Lease: terms.Lease, Index: r.Index})
		} else {
			h, _ := tx.Snapshot().Holding(terms.Lease.Ledger)
			tx.putHolding(h.WithGrant(terms.SignedLease))
		}
	case *record.Site:
		if terms.Own {
			t := *record.As[edge.Tenure](tx.Snapshot().Tenure)
			if terms.Step == record.SiteClosed {
				t.Closed = r.Time
			} else {
				t.Refused = true
			}
			tx.putTenure(t)
		} else {
			h, _ := tx.Snapshot().Holding(terms.Ledger)
			tx.putHolding(h.After(*terms, r.Time))
		}
	case *record.Upload:
		entry := &SiteEntry{Index: r.Index, From: terms.From, To: terms.Copy.Size}
		siteRecords.put(tx, join("upload", terms.Ledger, ordered(entry.To)), entry, time.Time{})
		siteRecords.put(tx, join("last", terms.Ledger), entry, time.Time{})
	case *record.Copy:
		if terms.Once != "" {
			leaf, err := ledger.ParseLeaf([]byte(terms.Leaf))
			tx.fail(err)
			siteRecords.put(tx, onceKey(terms.Once), &SiteEntry{Index: r.Index, Ledger: terms.Ledger, Decision: leaf.ID, Action: leaf.Action}, terms.OnceUntil)
		}
	}
}

// LastUpload returns the terms of a site's latest upload, which are empty if it has none.
func (tx *Tx) LastUpload(origin string) *record.Upload {
	entry := siteRecords.get(tx, join("last", origin))
	if entry == nil {
		return &record.Upload{}
	}
	return record.As[record.Upload](tx.Record(entry.Index).Terms)
}

// Uploads yields a site's uploads, from the one that holds an index of its ledger.
func (tx *Tx) Uploads(origin string, from int64) iter.Seq[*SiteEntry] {
	_, to := under("upload", origin)
	return values(siteRecords.between(tx, join("upload", origin, ordered(from)), to))
}

// SiteOnceHolder returns the site's decision that holds a once key, or nil.
func (tx *Tx) SiteOnceHolder(hash string) *SiteEntry {
	if len(tx.Snapshot().Sites) == 0 {
		return nil
	}
	return siteRecords.get(tx, onceKey(hash))
}

// OnceActions yields the action of each once key that is held, here or by a site other
// than one. It reads them all, and so is only for moving an action to a site.
func (tx *Tx) OnceActions(exceptLedger string) iter.Seq[string] {
	from, to := under("once")
	return func(yield func(string) bool) {
		for _, ids := range holders.between(tx, from, to) {
			if d := tx.Decision((*ids)[0]); d != nil && !yield(d.Action) {
				return
			}
		}
		for _, entry := range siteRecords.between(tx, from, to) {
			if entry.Ledger != exceptLedger && !yield(entry.Action) {
				return
			}
		}
	}
}
