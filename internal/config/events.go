package config

import (
	"encoding/base64"
	"strings"

	"github.com/runtime-os/runtimeos/internal/document"
)

// Events says who may send signed events, and where the agents of triggers are.
type Events struct {
	Senders []Sender
	// Agents are the paths of agents' files.
	Agents []string
}

// Sender is a system that posts signed webhooks.
type Sender struct {
	Name  string
	Key   []byte
	Types []string // names or globs
}

func (f folder) readEvents(n *document.Node) (e Events) {
	n.Keys("webhooks", "agents")
	for _, entry := range n.Get("webhooks").Entries() {
		if !plainName().MatchString(entry.Name) || strings.Trim(entry.Name, ".") == "" {
			entry.Key.Errorf("a webhook's name is up to 64 letters, digits, _, . and -; rename it")
		}
		w := entry.Value.Label("webhook %q", entry.Name).Keys("secret", "types")
		secret := w.Require("secret")
		s := Sender{Name: entry.Name, Types: w.Require("types").Texts()}
		if text, ok := filled(secret, nil); ok {
			var err error
			if s.Key, err = base64.StdEncoding.DecodeString(strings.TrimPrefix(text, "whsec_")); err != nil || len(s.Key) < minWebhookKey {
				secret.Errorf(`"secret" must be whsec_ and the base64 of at least %d bytes, as the sender gives it`, minWebhookKey)
			}
		}
		e.Senders = append(e.Senders, s)
	}
	for _, file := range n.Get("agents").OneOrMore() {
		e.Agents = append(e.Agents, f.path(file, "."))
	}
	return e
}
