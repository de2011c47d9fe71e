package lifecycle

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/edge"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

// plainKey reports whether what a site calls its ledger is fit for leaves, rows and logs.
func plainKey(key string) bool {
	return len(key) <= 300 && !strings.ContainsFunc(key, func(r rune) bool { return r < '!' || r > '~' }) && ledger.CheckKey(key) == nil
}

// MaySync refuses a caller that is no site, before its report is read.
func MaySync(who call.Caller) error { return allow(who, "report as a site", call.RoleSite) }

// Sync is the centre's side of a site's report. It keeps the records that verify, renews
// the lease if that is due, and answers with the time and the halts.
func (rt *Runtime) Sync(ctx context.Context, who call.Caller, r edge.Report) (sealed edge.Sealed, err error) {
	if err := MaySync(who); err != nil {
		return sealed, err
	}
	if !plainKey(r.Key) || r.Nonce == "" || len(r.Nonce) > 100 || len(r.Records) > edge.MaxRecords || len(r.Checkpoint) > 2000 {
		return sealed, refuse(CodeInvalid, "A report needs the ledger's key, a nonce, a checkpoint, and at most %d records.", edge.MaxRecords)
	}
	if len(r.Records) == 0 {
		ctx = urgent(ctx) // A centre whose disk is nearly full must still pass its halts on.
	}
	var a edge.Answer
	var centre *keys.Pair
	var handovers []ledger.Handover
	var faults []string
	err = rt.write(ctx, who, func(t *txn) (err error) {
		if centre, err = rt.signers(t.Keys()); err != nil {
			return err
		}
		handovers = t.handovers()
		u := &upload{txn: t, report: r, minAge: rt.retention.MinAge}
		a, err = u.answer(centre.Ledger)
		faults = u.faults
		return err
	})
	if err != nil {
		return sealed, err
	}
	for _, fault := range faults {
		rt.log.Error("a site's ledger is at fault", "site", who.Name, "ledger", a.Ledger, "fault", fault)
	}
	return edge.Seal(centre.Ledger, a, handovers)
}

func (t *txn) handovers() (all []ledger.Handover) {
	for _, key := range t.Keys()[1:] {
		root, _ := ledger.RootOf(key.Index, t.Nodes()) // Its error is the transaction's.
		all = append(all, ledger.Handover{Leaf: t.Stored(key.Index).Leaf, Size: key.Index, Root: root})
	}
	return all
}

func (u *upload) answer(centre *ledger.Signer) (edge.Answer, error) {
	r := u.report
	if err := u.admit(); err != nil {
		return edge.Answer{}, err
	}
	copied := u.LastUpload(r.Origin()).Copy
	a := edge.Answer{Nonce: r.Nonce, Ledger: r.Origin(), Now: u.Now(), Size: copied.Size}
	for _, h := range u.Snapshot().Halts {
		if h.Run == "" { // A run never leaves its Runtime.
			a.Halts = append(a.Halts, edge.Halt{ID: h.ID, Agent: h.Agent, Action: h.Action, Upstream: h.Upstream, Reason: h.Note.Reason})
		}
	}
	if r.From != copied.Size {
		return a, nil
	}
	if copied.Size == 0 {
		copied.Key = r.Key
	}
	next, err := copied.Extend(u.records(), []byte(r.Checkpoint))
	_, known := u.Snapshot().Holding(r.Origin())
	switch {
	case errors.Is(err, ledger.ErrUnsigned), err != nil && !known:
		return a, refuse(CodeInvalid, "The report is refused: %v.", err)
	case err != nil:
		u.fault("Its ledger was rewritten, restored or run on two machines, and is refused.")
		a.Refused = "The centre refuses this ledger: " + err.Error() + ". Put the right store back, or close the site with --force at the centre and set it up anew."
		return a, nil
	}
	if err := u.keep(next); err != nil {
		return a, err
	}
	a.Size = next.Size
	c := u.contact(r.Origin())
	defer func() { u.noteContact(r.Size-next.Size, c.Tried) }()
	h, _ := u.Snapshot().Holding(r.Origin())
	if a.Close = h.Closing || !h.Open(); a.Close || len(r.Records) == 0 && r.Size > next.Size {
		return a, nil
	}
	if a.Lease, err = u.renew(h, &c, centre); err == nil && a.Lease.Lease.Policy != r.Policy {
		a.Policy = &u.policy().Source
	}
	return a, err
}

// admit lets a site have one open ledger, so that two machines cannot share a token.
func (u *upload) admit() error {
	s, name := u.Snapshot(), u.who.Name
	h, known := s.Holding(u.report.Origin())
	switch other := u.openSite(name); {
	case s.Tenure != nil:
		return refuse(CodeConflict, "This Runtime is a site itself. Set edge.centre to its centre.")
	case !u.ownKey(u.report.Centre): // The site would not believe the answer, so no share is set aside for it.
		return refuse(CodeConflict, "edge.key is not a key of this centre. Give the one that `runtimeos ledger key` prints here.")
	case known && h.Site != name:
		return refuse(CodeForbidden, "This ledger is that of the site %q, and the token is for %q. Use that site's token.", h.Site, name)
	case known:
	case s.Policy.Sites[name] == nil:
		return refuse(CodeForbidden, "The policy has no site %q. Add it under sites, or issue the token with --name set to one of them.", name)
	case other != nil:
		return refuse(CodeConflict, "Another machine holds the lease of the site %q, with the ledger %s. "+
			"Give this one a site of its own, or first run `runtimeos sites close %s` at the centre.", name, other.Ledger, name)
	}
	return nil
}

func (t *txn) ownKey(key string) bool {
	return slices.ContainsFunc(t.Keys(), func(k store.Key) bool { return k.Ledger == key })
}

func (t *txn) openSite(name string) *edge.Holding {
	for _, h := range t.Snapshot().Sites {
		if h.Site == name && h.Open() {
			return &h
		}
	}
	return nil
}

func (u *upload) renew(h edge.Holding, c *contact, centre *ledger.Signer) (*record.SignedLease, error) {
	h.Site, h.Ledger = u.who.Name, u.report.Origin()
	due := edge.Due(u.policy(), h, u.Now())
	if !due && !edge.Short(u.policy(), h, c.Tried, u.Now()) {
		return new(h.Latest()), nil
	}
	lease := u.books().Grant(h, u.Snapshot().Sites)
	if c.Tried = u.Now(); !due && edge.SameTerms(lease, h.Latest().Lease) {
		return new(h.Latest()), nil
	}
	lease.ID = record.LeaseID.New(u.Now(), u.Size())
	signed, err := edge.Sign(centre, lease)
	if err != nil {
		return nil, err
	}
	if text, _ := call.Marshal(signed); len(text) > ledger.MaxLeaf/4 { // Its records also hold what was spent.
		return nil, refuse(CodeConflict, "The site %q has more shares than a lease can hold. Give it fewer limits.", h.Site)
	}
	u.add(record.Record{Leaf: ledger.Leaf{Kind: ledger.KindLease, ID: lease.ID}, Terms: &record.Leasing{SignedLease: signed}})
	return &signed, nil
}

// contact is a site's last report. It changes too often for a record, and no decision reads it.
type contact struct {
	At     time.Time     `json:"at"`
	Gap    time.Duration `json:"gap"` // the usual time between its reports
	Behind int64         `json:"behind,omitempty"`
	Halts  []string      `json:"halts,omitempty"`
	Tried  time.Time     `json:"tried,omitzero"` // when its lease was last worked out
}

func contactKey(origin string) store.VaultKey {
	return store.VaultKey{Kind: "site contact", Name: origin}
}

func (t *txn) contact(origin string) (c contact) {
	_ = json.Unmarshal(t.Sealed(contactKey(origin)), &c) // With no row there has been none.
	return c
}

func (u *upload) noteContact(behind int64, tried time.Time) {
	c := contact{At: u.Now(), Gap: min(u.report.Every, time.Hour), Behind: max(behind, 0), Tried: tried}
	for _, h := range u.Snapshot().Halts {
		if slices.Contains(u.report.Halts, h.ID) {
			c.Halts = append(c.Halts, h.ID)
		}
	}
	text, _ := json.Marshal(c) // Its time is the ledger's, which encodes.
	u.PutSealed(contactKey(u.report.Origin()), text, time.Time{})
}

// CloseSite tells a site to close its lease when it next reports. With force it closes
// it at once, and all that the site could have spent counts as spent.
func (rt *Runtime) CloseSite(ctx context.Context, who call.Caller, name string, force bool) (v view.Site, err error) {
	if err := allow(who, "close a site", call.RoleAdmin); err != nil {
		return v, err
	}
	err = rt.write(ctx, who, func(t *txn) error {
		if t.Snapshot().Tenure != nil {
			return refuse(CodeConflict, "A site is closed from its centre. Run this there.")
		}
		h := t.openSite(name)
		if h == nil {
			if _, err := t.siteLedger(name); err != nil {
				return err
			}
			return refuse(CodeConflict, "The site %q is closed already.", name)
		}
		step := record.Site{Site: h.Site, Ledger: h.Ledger, Step: record.SiteClosing}
		if force {
			step.Step, step.Spent = record.SiteForced, edge.Forfeit(t.policy(), *h, t.Now(), latest(t.Now(), h.Expires()))
		}
		if force || !h.Closing {
			t.add(record.Record{Leaf: ledger.Leaf{Kind: ledger.KindSite}, Terms: &step})
		}
		closed, _ := t.Snapshot().Holding(h.Ledger)
		v = t.viewSite(closed)
		return nil
	})
	return v, err
}

// siteLedger finds a ledger by its origin, with or without its first part, or as a site's latest.
func (t *txn) siteLedger(name string) (found edge.Holding, err error) {
	names := map[string]bool{}
	for _, h := range t.Snapshot().Sites {
		names[h.Site] = true
		if h.Ledger == name || h.Ledger == "runtimeos/"+name {
			return h, nil
		}
		if h.Site == name && (found.Site == "" || h.Open() || !found.Open() && h.Closed.After(found.Closed)) {
			found = h
		}
	}
	if found.Site == "" {
		return found, refuse(CodeNotFound, "No site %q has had a lease. Those that have: %s.", call.Shorten(name, 60), orNone(slices.Sorted(maps.Keys(names))))
	}
	return found, nil
}

// reaches reports whether a halt may cover calls at a site. One that has another policy
// may have other agents.
func reaches(p *policy.Policy, halt *store.Halt, h edge.Holding) bool {
	site := p.Sites[h.Site]
	current := h.Taken != nil && h.Taken.Lease.Policy == p.Digest
	return halt.Run == "" && (halt.Agent == "" || !current || site != nil && site.Agents.Match(halt.Agent))
}

func (t *txn) unheardBy(halt *store.Halt, h edge.Holding) bool {
	return h.Deciding(t.Now()) && reaches(t.policy(), halt, h) && !slices.Contains(t.contact(h.Ledger).Halts, halt.ID)
}

// unheard lists the sites that a halt covers, and that are not known to have heard it.
func (t *txn) unheard(id string) (names []string) {
	for _, halt := range t.Snapshot().Halts {
		for _, h := range t.Snapshot().Sites {
			if halt.ID == id && t.unheardBy(halt, h) {
				names = append(names, h.Site)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
