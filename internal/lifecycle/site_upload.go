package lifecycle

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/edge"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
)

// copyOverhead is more than a copy's leaf adds to its terms.
const copyOverhead = 512

// upload is one report's turn with the store. Each of a site's records becomes a record
// of the centre's, so that backups, exports, erasure and rebuilding treat it as any other.
type upload struct {
	*txn
	report edge.Report
	minAge time.Duration
	faults []string // those that were recorded
}

func (u *upload) records() (all []ledger.Record) {
	for _, r := range u.report.Records {
		all = append(all, ledger.Record{Leaf: r.Leaf, Body: ledger.Part{Salt: r.Salt, JSON: r.Body}})
	}
	return all
}

// keep records verified records, and then what follows from them.
func (u *upload) keep(next ledger.Copy) error {
	if len(u.report.Records) == 0 {
		return nil
	}
	var theirs, copies []record.Record
	for i, stored := range u.records() {
		r := readCopy(stored)
		c := record.Record{Leaf: ledger.Leaf{Kind: ledger.KindCopy}, Terms: u.copyTerms(r, u.report.Records[i], copies)}
		terms, err := call.Marshal(c.Terms)
		fits := err == nil && len(terms) <= ledger.MaxLeaf-copyOverhead && bytes.Equal(bytes.ToValidUTF8(stored.Leaf, nil), stored.Leaf)
		if body := stored.Body; body.JSON != nil {
			var compact bytes.Buffer
			fits = fits && json.Compact(&compact, body.JSON) == nil && bytes.Equal(compact.Bytes(), body.JSON)
			c.Body = &record.CopyBody{Salt: body.Salt, Body: body.JSON}
			if _, err := call.Marshal(c.Body); err != nil {
				fits = false
			}
		}
		if !fits {
			return refuse(CodeInvalid, "Record %d is not one that a Runtime writes, and cannot be kept byte for byte.", u.report.From+int64(i))
		}
		theirs, copies = append(theirs, r), append(copies, c)
	}
	for _, c := range copies {
		u.add(c)
	}
	u.add(record.Record{
		Leaf:  ledger.Leaf{Kind: ledger.KindUpload},
		Terms: &record.Upload{Site: u.who.Name, Ledger: u.report.Origin(), From: u.report.From, Copy: next, Checkpoint: u.report.Checkpoint},
	})
	for _, r := range theirs {
		u.follow(r)
	}
	return nil
}

// readCopy reads as much of a site's record as this build can. A redacted body may not fit its type.
func readCopy(stored ledger.Record) record.Record {
	r, err := record.Decode(stored)
	if err != nil {
		r, err = record.Decode(ledger.Record{Leaf: stored.Leaf})
	}
	if err != nil {
		leaf, _ := ledger.ParseLeaf(stored.Leaf) // What has no kind leads to nothing.
		r = record.Record{Leaf: leaf}
	}
	return r
}

// copyTerms gives a copy the hashes by which erasures, holds and once find it. A later
// record of a decision takes them from the one before it, which may be in this page.
func (u *upload) copyTerms(r record.Record, sent edge.Record, page []record.Record) *record.Copy {
	c := &record.Copy{Ledger: u.report.Origin(), Leaf: string(sent.Leaf)}
	if i := r.Prior - u.report.From; r.Prior > 0 && i < int64(len(page)) {
		var prior record.Record
		if i >= 0 {
			prior = page[i]
		} else {
			prior = u.Record(u.copyIndex(c.Ledger, r.Prior))
		}
		terms := record.As[record.Copy](prior.Terms)
		c.Target, c.People = terms.Target, slices.Clone(terms.People)
	}
	var names []string
	switch body := r.Body.(type) {
	case *record.RulingBody:
		if names = []string{body.Input.Signal.Principal}; body.Result.Target != "" {
			c.Target = u.targetHash(body.Result.Target)
		}
	case *record.TokenBody:
		names = []string{body.Name, body.Principal}
	case *record.RunBody:
		names = []string{body.Principal}
	case *record.Note:
		names = []string{body.By}
	}
	for _, name := range names {
		if hash := u.personHash(name); name != "" && !slices.Contains(c.People, hash) {
			c.People = append(c.People, hash)
		}
	}
	if terms := record.As[record.Ruling](r.Terms); sent.Once != nil && terms.Permit != nil {
		if c.Once = u.onceHash(r.Action, *sent.Once); terms.Within > 0 {
			c.OnceUntil = terms.Permit.Expires.Add(reportTime).Add(terms.Within)
		}
	}
	return c
}

// copyIndex returns where the centre keeps a record of a site's ledger that it has.
func (t *txn) copyIndex(origin string, index int64) int64 {
	for page := range t.Uploads(origin, index) {
		return page.CopyIndex(index)
	}
	return 0
}

// follow draws the centre's conclusions from one of a site's records.
func (u *upload) follow(r record.Record) {
	h, _ := u.Snapshot().Holding(u.report.Origin())
	switch terms := r.Terms.(type) {
	case *record.Leasing:
		if !u.ownKey(terms.Centre) || !edge.Genuine(terms.SignedLease) || terms.Lease.Ledger != u.report.Origin() {
			u.fault(fmt.Sprintf("Its record %d holds a lease that this centre did not grant it.", r.Index))
			return
		}
		u.step(record.Site{Step: record.SiteTook, Lease: &terms.SignedLease, Spent: terms.Spent})
	case *record.Site:
		if terms.Step == record.SiteClosed {
			u.step(record.Site{Step: record.SiteClosed, Spent: terms.Spent})
		}
	case *record.Halt:
		if terms.Lost > 0 {
			u.step(record.Site{Step: record.SiteLost, Spent: edge.Forfeit(u.policy(), h, u.Now(), u.Now())})
		}
	case *record.Ruling:
		if breach := u.breach(h, r, terms); breach != "" {
			u.fault(fmt.Sprintf("Its record %d (%s) %s.", r.Index, call.Shorten(r.ID, 40), breach))
		}
	case *ledger.Erasure:
		u.eraseCopies(*terms)
	}
}

func (u *upload) breach(h edge.Holding, r record.Record, terms *record.Ruling) string {
	switch {
	case r.Status != "permitted":
		return ""
	case h.Taken == nil:
		return "permits a call with no lease"
	case !u.Published(h.Taken.Lease.Policy):
		return "" // The centre has lost the records that would tell.
	}
	tenure := edge.Tenure{Lease: h.Taken.Lease}
	if !h.Forced {
		tenure.Closed = h.Closed
	}
	return tenure.Breach(u.PolicyOf(tenure.Lease.Policy), r.Leaf, terms, record.As[record.RulingBody](r.Body))
}

func (u *upload) step(s record.Site) {
	s.Site, s.Ledger = u.who.Name, u.report.Origin()
	u.add(record.Record{Leaf: ledger.Leaf{Kind: ledger.KindSite}, Terms: &s})
}

func (u *upload) fault(text string) {
	if h, _ := u.Snapshot().Holding(u.report.Origin()); h.News(text) {
		u.step(record.Site{Step: record.SiteFault, Fault: text})
		u.faults = append(u.faults, text)
	}
}

// eraseCopies repeats a site's erasure, but for what the centre must keep.
func (u *upload) eraseCopies(e ledger.Erasure) {
	s := &selection{now: u.Now(), minAge: u.minAge, holds: u.Holds()}
	var indexes []int64
	for _, span := range e.Records {
		for page := range u.Uploads(u.report.Origin(), span[0]) {
			if page.From > span[1] {
				break
			}
			for index := max(span[0], page.From); index <= min(span[1], page.To-1); index++ {
				if at := page.CopyIndex(index); u.BodySize(at) > 0 && s.keepsCopy(u.txn, u.Record(at)) == "" {
					indexes = append(indexes, at)
				}
			}
		}
	}
	u.EraseNamed(indexes, u.who.Token, record.Note{By: u.who.Name, Reason: "The site erased them."})
}
