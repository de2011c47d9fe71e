package config

import (
	"net/url"
	"time"

	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/ledger"
)

const defaultPeerWait = 24 * time.Hour

var peerKeys = []string{"key", "wait"}

// Peer is the part of an Upstream that belongs to TypePeer.
type Peer struct {
	// Key is the public key of its ledger.
	Key string
	// Wait is the longest that a call may wait there for a vote.
	Wait time.Duration
}

func readPeer(u *Upstream, n *document.Node) {
	u.Peer.Wait = defaultPeerWait
	if key := n.Get("key"); key == nil {
		n.Key().Errorf("add its \"key\": what `runtimeos ledger key` prints at the other organisation")
	} else if text, ok := filled(key, nil); ok {
		if err := ledger.CheckKey(text); err != nil {
			key.Errorf("%v", err)
		}
		u.Peer.Key = text
	}
	if wait := n.Get("wait"); wait != nil {
		if u.Peer.Wait = duration(wait); u.Peer.Wait < time.Second && !wait.Failed() {
			wait.Errorf(`"wait" must be at least 1s, such as 24h`)
		}
	}
	if at, err := url.Parse(u.URL); err == nil && (at.RawQuery != "" || at.Fragment != "") {
		n.Get("url").Errorf("give the address of its Runtime, with no ? or #")
	}
	if u.Credentials.Personal() {
		n.Key().Errorf("a peer is called as this organisation, not as a person; give its token under \"headers\"")
	}
}
