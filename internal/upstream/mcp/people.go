package mcp

import (
	"context"
	"sync"
	"time"

	"github.com/runtime-os/runtimeos/internal/sleep"
	"github.com/runtime-os/runtimeos/internal/upstream/outbound"
)

// keepIdle is how long a person's connection outlasts its last use.
const keepIdle = 15 * time.Minute

// people are the connections of an upstream whose credential is each person's own.
// A session may remember who opened it, so no two people share one.
type people struct {
	parent *Upstream // set on a person's connection

	mu  sync.Mutex
	all map[outbound.Options]*person
}

type person struct {
	*Upstream
	users int
	idle  *time.Timer
}

// of returns the connection that a caller's requests go on, which lasts until release.
func (u *Upstream) of(o outbound.Options) (own *Upstream, release func()) {
	o.Read = false
	if u.client == nil || !u.client.Personal() || o == u.as {
		return u, func() {}
	}
	ps := &u.people
	ps.mu.Lock()
	defer ps.mu.Unlock()
	p := ps.all[o]
	if p == nil {
		p = u.addPerson(o)
	}
	p.users++
	return p.Upstream, func() {
		ps.mu.Lock()
		defer ps.mu.Unlock()
		p.users--
		p.idle.Reset(keepIdle)
	}
}

// addPerson needs the lock on people.
func (u *Upstream) addPerson(o outbound.Options) *person {
	ps := &u.people
	p := &person{Upstream: newUpstream(u.ctx, u.cfg, u.client, u.log)}
	p.as, p.people.parent = o, u
	p.idle = time.AfterFunc(keepIdle, func() {
		ps.mu.Lock()
		defer ps.mu.Unlock()
		if p.users == 0 && ps.all[o] == p {
			delete(ps.all, o)
			p.cancel()
		}
	})
	if ps.all == nil {
		ps.all = map[outbound.Options]*person{}
	}
	ps.all[o] = p
	u.spawn(func() {
		p.keepWatching(p.ctx)
		p.idle.Stop()
		p.stop()
	})
	return p
}

// keepWatching reconnects while a resource is subscribed to, until ctx ends.
func (u *Upstream) keepWatching(ctx context.Context) {
	for sleep.For(ctx, maxBackoff) {
		if len(u.watches.uris()) > 0 {
			_, _ = u.session(ctx) // It is tried again at the next turn.
		}
	}
}
