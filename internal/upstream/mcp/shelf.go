package mcp

import (
	"context"
	"encoding/json"
	"sync/atomic"
	"time"

	"github.com/runtime-os/runtimeos/internal/upstream/outbound"
	"github.com/runtime-os/runtimeos/internal/wire"
)

const (
	// listWithin bounds how long one slow server holds up a list of all of them.
	listWithin = 10 * time.Second
	// How long a list is kept, if its server announces changes and if it does not.
	keepAnnounced = time.Minute
	keepSilent    = 2 * time.Second
)

// shelf is the last copy of a list of resources, templates or prompts. They are
// read when a client first needs them, since some are large.
type shelf struct {
	turn    chan struct{} // held by whoever reads the list from the server
	changes atomic.Int64
	last    atomic.Pointer[edition]
}

type edition struct {
	entries []wire.Object
	changes int64
	until   time.Time
}

func newShelves() map[string]*shelf {
	shelves := map[string]*shelf{}
	for method := range wire.Lists {
		shelves[method] = &shelf{turn: make(chan struct{}, 1)}
	}
	return shelves
}

func (sh *shelf) fresh() bool {
	e := sh.last.Load()
	return e != nil && e.changes == sh.changes.Load() && time.Now().Before(e.until)
}

// forget marks as stale the lists that a notification is about, or with "" all.
func (u *Upstream) forget(changed string) {
	for method, sh := range u.shelves {
		if changed == "" || wire.Lists[method].Changed == changed {
			sh.changes.Add(1)
		}
	}
}

// List returns the read-only entries of one of wire.Lists, as the person sees them.
// While the server is down they are the last that were read, and known is false if
// none ever were.
func (u *Upstream) List(ctx context.Context, person, method string) (entries []wire.Object, known bool) {
	own, release := u.of(outbound.Options{Principal: person})
	defer release()
	sh := own.shelves[method]
	if !sh.fresh() {
		ctx, cancel := context.WithTimeout(ctx, min(listWithin, u.Timeout()))
		defer cancel()
		select {
		case sh.turn <- struct{}{}:
			if !sh.fresh() {
				own.restock(ctx, sh, method)
			}
			<-sh.turn
		case <-ctx.Done():
		}
	}
	if e := sh.last.Load(); e != nil {
		return e.entries, true
	}
	return nil, false
}

func (u *Upstream) restock(ctx context.Context, sh *shelf, method string) {
	s := u.live()
	if u.people.parent != nil {
		s, _ = u.session(ctx) // Nothing else connects for a person, and a call will say why it failed.
	}
	if s == nil {
		return
	}
	list := wire.Lists[method]
	e := &edition{changes: sh.changes.Load()}
	if s.capabilities.Get(list.Kind) != nil {
		items, err := s.list(ctx, method, list.Member)
		if err != nil {
			u.log.Warn("a list could not be read", "method", method, "error", u.secrets.Brief(err.Error()))
			return
		}
		for _, item := range items {
			if entry, ok := u.entry(item, list); ok {
				e.entries = append(e.entries, entry)
			}
		}
	}
	if e.until = time.Now().Add(keepSilent); s.capabilities.Object(list.Kind).True("listChanged") {
		e.until = time.Now().Add(keepAnnounced)
	}
	sh.last.Store(e)
}

// entry mends or leaves out what would make a client refuse the whole list.
func (u *Upstream) entry(item json.RawMessage, list wire.List) (wire.Object, bool) {
	entry := wire.AsObject(u.secrets.ScrubJSON(item))
	key := entry.Text(list.Key)
	switch {
	case list.Kind == wire.KindPrompts:
		entry = entry.With("name", wire.Quote(u.cfg.Prefix+key))
	case entry.Text("name") == "":
		entry = entry.With("name", wire.Quote(key))
	}
	return entry, key != ""
}

// Announce names the function that is told of changed lists. It must not block.
func (u *Upstream) Announce(to func(wire.Notice)) { u.announce.Store(&to) }

func (u *Upstream) tell(method string) {
	top := u
	if u.people.parent != nil {
		top = u.people.parent
	}
	if to := top.announce.Load(); to != nil {
		(*to)(wire.Notice{Upstream: u.cfg.Name, Method: method, Person: u.as.Principal})
	}
}

// catchUp brings a new session to where the last one was.
func (u *Upstream) catchUp(s *session) {
	u.forget("")
	for method, sh := range u.shelves {
		if e := sh.last.Load(); e != nil && len(e.entries) > 0 {
			u.tell(wire.Lists[method].Changed)
		}
	}
	for _, uri := range u.watches.uris() {
		s.watch(wire.Subscribe, uri)
		u.watches.updated(uri) // It may have changed meanwhile.
	}
}
