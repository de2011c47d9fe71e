package lifecycle

import (
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/keys"
)

// What leaves and state must compare, but may not hold, they hold as these keyed
// hashes. The domains are part of the stored format.

func (t *txn) callHash(s decision.Signal) string {
	if s.Price != nil && s.Price.Amount != nil { // One request has another price at another endpoint.
		return t.keys.Hash("call", s.Agent, s.Action, s.Args.SHA256(), s.Price.Amount.String())
	}
	return t.keys.Hash("call", s.Agent, s.Action, s.Args.SHA256())
}

func (t *txn) onceHash(action, key string) string { return t.keys.Hash("once", action, key) }

func (t *txn) perHash(key string) string { return t.keys.Hash("per", key) }

func (t *txn) targetHash(target string) string { return t.keys.Hash("target", target) }

func (t *txn) personHash(person string) string { return t.keys.Hash("person", person) }

func tokenHash(k *keys.Keys, secret string) string { return k.Hash("token", secret) }

func trustHash(k *keys.Keys, value string) string { return k.Hash("trust", value) }

func trustHashes(k *keys.Keys, values []string) []string {
	hashes := make([]string, len(values))
	for i, value := range values {
		hashes[i] = trustHash(k, value)
	}
	return hashes
}
