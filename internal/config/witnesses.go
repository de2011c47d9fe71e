package config

import (
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/ledger"
)

const (
	defaultWitnessEvery = 10 * time.Second
	leastWitnessEvery   = time.Second
)

// Witness cosigns checkpoints, by the C2SP tlog-witness protocol.
type Witness struct {
	Name string // from its key
	Key  string
	URL  string // with no trailing slash; it may hold a credential
	// Every is the least time between two checkpoints that it is sent.
	Every time.Duration
}

func readWitnesses(n *document.Node) (all []Witness) {
	for _, item := range n.Items() {
		w := readWitness(item)
		if w.Name != "" && slices.ContainsFunc(all, func(other Witness) bool { return other.Key == w.Key }) {
			item.Get("key").Errorf("an earlier witness has this key; remove one of them")
		}
		all = append(all, w)
	}
	return all
}

func readWitness(n *document.Node) Witness {
	n.Keys("url", "key", "every")
	w := Witness{Every: defaultWitnessEvery}
	address, key := n.Require("url"), n.Require("key")
	if text, ok := filled(address, nil); ok && httpURL(address, text) != nil {
		w.URL = strings.TrimSuffix(strings.TrimRight(text, "/"), "/add-checkpoint")
	}
	if text, ok := filled(key, nil); ok {
		var err error
		w.Key = strings.TrimSpace(text)
		if w.Name, err = ledger.WitnessName(w.Key); err != nil {
			key.Errorf("%v", err)
		}
	}
	if every := n.Get("every"); every != nil {
		if w.Every = duration(every); w.Every < leastWitnessEvery && !every.Failed() {
			every.Errorf(`"every" must be at least 1s`)
		}
	}
	return w
}
