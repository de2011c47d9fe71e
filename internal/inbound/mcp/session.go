package mcp

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/wire"
)

const (
	// keepSession is how long a session's state outlasts its last stream or request.
	keepSession      = 30 * time.Minute
	maxSessionID     = 200
	maxSessions      = 10_000 // with state, for each agent
	maxSubscriptions = 1000   // for each session or stream
)

// abilities are what a session id says of its client's capabilities, a letter each.
var abilities = []struct {
	letter           rune
	capability, part string
}{{'s', "sampling", ""}, {'t', "sampling", "tools"}, {'f', "elicitation", "form"}, {'u', "elicitation", "url"}, {'r', "roots", ""}}

// newMark makes an event id. It carries the digest of the tools that its client
// knows of, so a change is announced even across a restart.
func newMark(digest string) string { return digest + "." + rand.Text() }

// newSessionID makes a mark that also holds what the handshake settled, so that any
// replica can serve the client. It grants nothing, so it needs no signature.
func newSessionID(digest, revision string, capabilities wire.Object) string {
	id := newMark(digest) + "." + revision + "."
	for _, a := range abilities {
		if wire.Can(capabilities, a.capability, a.part) {
			id += string(a.letter)
		}
	}
	return id
}

func readSessionID(id string) (revision string, capabilities wire.Object) {
	fields := strings.Split(id, ".")
	if len(fields) != 4 || !wire.HasSession(fields[2]) {
		return "", nil
	}
	for _, a := range abilities {
		if strings.ContainsRune(fields[3], a.letter) {
			parts := capabilities.Object(a.capability)
			if a.part != "" {
				parts = parts.With(a.part, json.RawMessage("{}"))
			}
			capabilities = capabilities.With(a.capability, parts.JSON())
		}
	}
	return fields[2], capabilities
}

// client names one client. It leaves out the token, which a client may renew.
type client struct{ agent, principal, run, session string }

func clientOf(who call.Caller, session string) client {
	return client{who.Name, who.Principal, who.Run, session}
}

// requestKey names a request in either direction. Clients that share a token use the same ids.
type requestKey struct {
	client
	id string
}

// session is what a client has set up in this process. Tool calls need none of it.
type session struct {
	*listener
	users int // guarded by sessions.mu, as idle is
	idle  *time.Timer

	mu      sync.Mutex
	level   string
	watches map[string]func() // how to end each subscription, by URI
	feed    *feed             // on the HTTP+SSE transport
}

type sessions struct {
	mu       sync.Mutex
	all      map[client]*session
	perAgent map[string]int
	// ended are the sessions that clients have lately deleted, in two generations.
	ended, endedBefore map[client]bool
}

func (ss *sessions) find(c client) *session {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	return ss.all[c]
}

// open returns a client's session, which lasts until some time after release.
func (ss *sessions) open(c client) (_ *session, release func(), err error) {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	s := ss.all[c]
	if s == nil {
		if ss.perAgent[c.agent] >= maxSessions {
			return nil, nil, &lifecycle.Refusal{Code: lifecycle.CodeTooMany, Message: "This agent has too many MCP sessions open. End some with DELETE."}
		}
		if ss.all == nil {
			ss.all, ss.perAgent = map[client]*session{}, map[string]int{}
		}
		s = &session{listener: newListener(), watches: map[string]func(){}}
		s.idle = time.AfterFunc(keepSession, func() { ss.end(c, false) })
		ss.all[c] = s
		ss.perAgent[c.agent]++
	}
	s.users++
	return s, func() {
		ss.mu.Lock()
		s.users--
		s.idle.Reset(keepSession)
		ss.mu.Unlock()
		if s.blank() {
			ss.end(c, false)
		}
	}, nil
}

// end forgets a session and ends its subscriptions: if it is in use, only by force.
func (ss *sessions) end(c client, force bool) {
	ss.mu.Lock()
	s := ss.all[c]
	if s == nil || s.users > 0 && !force {
		ss.mu.Unlock()
		return
	}
	delete(ss.all, c)
	ss.perAgent[c.agent]--
	s.idle.Stop()
	ss.mu.Unlock()

	s.mu.Lock()
	stops := slices.Collect(maps.Values(s.watches))
	s.watches = nil
	s.mu.Unlock()
	for _, stop := range stops {
		stop()
	}
}

// terminate ends a session at its client's word, so that its id is refused.
func (ss *sessions) terminate(c client) {
	ss.end(c, true)
	ss.mu.Lock()
	defer ss.mu.Unlock()
	if ss.ended == nil || len(ss.ended) >= maxSessions {
		ss.ended, ss.endedBefore = map[client]bool{}, ss.ended
	}
	ss.ended[c] = true
}

func (ss *sessions) terminated(c client) bool {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	return ss.ended[c] || ss.endedBefore[c]
}

func (s *session) blank() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.level == "" && len(s.watches) == 0
}

func (s *session) full() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.watches) >= maxSubscriptions
}

// setWatch replaces the subscription to a URI, or with nil ends it.
func (s *session) setWatch(uri string, stop func()) {
	s.mu.Lock()
	old := s.watches[uri]
	switch {
	case s.watches == nil: // The session has ended.
		old = stop
	case stop == nil:
		delete(s.watches, uri)
	default:
		s.watches[uri] = stop
	}
	s.mu.Unlock()
	if old != nil {
		old()
	}
}

// logLevel returns the level that the client has set, if it has.
func (ss *sessions) logLevel(c client) string {
	s := ss.find(c)
	if s == nil {
		return ""
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.level
}
