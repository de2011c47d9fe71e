package config

import (
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/ledger"
)

const (
	defaultEdgeEvery = 5 * time.Second
	leastEdgeEvery   = 50 * time.Millisecond
	mostEdgeEvery    = time.Hour
)

// Edge makes a Runtime a site of a centre.
type Edge struct {
	Centre string // its URL, with no trailing slash
	Key    string // a public key that the centre's ledger has or had
	Token  string // of the role site, whose name is the site's
	// Every is the time between reports.
	Every time.Duration
	// TrustClock takes the machine's clock's word for how long the machine was off.
	TrustClock bool
}

var edgeKeys = []string{"centre", "key", "token", "every", "trust_clock"}

// readEdge needs the store to have been read. Unless whole, it says only whether there is a section.
func readEdge(c *Config, root *document.Node, whole bool) *Edge {
	n := root.Get("edge")
	if n == nil {
		return nil
	}
	e := &Edge{Every: defaultEdgeEvery}
	if !whole {
		return e
	}
	n.Keys(edgeKeys...)
	if p := root.Get("policy"); p != nil {
		p.Key().Errorf(`a site takes its policy from the centre; remove "policy"`)
	}
	if c.Postgres() {
		root.Get("store").Errorf(`a site is one process with a store of its own; make "store" a folder`)
	}
	centre, key, token := n.Require("centre"), n.Require("key"), n.Require("token")
	if text, ok := filled(centre, nil); ok {
		if u := httpURL(centre, text); u != nil && (u.User != nil || strings.ContainsAny(text, "?#")) {
			centre.Errorf(`"centre" is the centre's address; remove its user, query or fragment`)
		}
		e.Centre = strings.TrimRight(text, "/")
	}
	if text, ok := filled(key, nil); ok {
		if e.Key = strings.TrimSpace(text); ledger.CheckKey(e.Key) != nil {
			key.Errorf("\"key\" must be the centre's public key, as `runtimeos ledger key` prints it there")
		}
	}
	if text, ok := filled(token, nil); ok {
		if e.Token = strings.TrimSpace(text); strings.ContainsFunc(e.Token, func(r rune) bool { return r <= ' ' || r > '~' }) {
			token.Errorf(`"token" must hold one token and nothing else`)
		}
	}
	if every := n.Get("every"); every != nil {
		if e.Every = duration(every); !every.Failed() && (e.Every < leastEdgeEvery || e.Every > mostEdgeEvery) {
			every.Errorf(`"every" must be from 50ms to 1h`)
		}
	}
	if trust := n.Get("trust_clock"); trust != nil {
		e.TrustClock = trust.Bool()
	}
	return e
}
