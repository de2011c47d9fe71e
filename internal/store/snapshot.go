package store

import (
	"fmt"
	"slices"
	"time"

	"github.com/runtime-os/runtimeos/internal/edge"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/record"
)

// Snapshot is the state that every call reads and few records change. It is immutable.
type Snapshot struct {
	// Epoch rises with every policy, halt, tool, key, lease and ending of a token or run, so what
	// was read under one epoch may be cached until the next.
	Epoch  int64
	Policy *policy.Policy // nil until one is published
	Since  time.Time      // when Policy was published
	Halts  []*Halt
	Tools  map[string]*Tool // by action
	Keys   []Key            // oldest first; the last is in force
	Sites  []edge.Holding   // at a centre
	Tenure *edge.Tenure     // at a site

	toolsFrom int64 // one more than where the transaction that copied Tools began
}

// Halt is a halt in force. It covers the calls that match all that it names.
type Halt struct {
	ID       string    `json:"id"`
	Index    int64     `json:"index"`
	At       time.Time `json:"at"`
	Agent    string    `json:"agent,omitempty"`
	Run      string    `json:"run,omitempty"`
	Action   string    `json:"action,omitempty"`
	Upstream string    `json:"upstream,omitempty"`
	Rewound  bool      `json:"rewound,omitempty"`
	Centre   string    `json:"centre,omitempty"`

	Note *record.Note `json:"-"`
}

// Snapshot returns the policy, halts and tools as the transaction sees them.
func (tx *Tx) Snapshot() *Snapshot {
	if tx.snapshot == nil {
		if tx.snapshot = tx.store.snapshot.Load(); tx.snapshot == nil || tx.snapshot.Epoch != tx.epoch {
			tx.snapshot = tx.loadSnapshot(tx.snapshot)
		}
	}
	return tx.snapshot
}

func (tx *Tx) loadSnapshot(last *Snapshot) *Snapshot {
	s := &Snapshot{Epoch: tx.epoch, Tools: map[string]*Tool{}, Keys: tx.Keys()}
	if tx.policy > 0 {
		r := tx.Record(tx.policy)
		if s.Since = r.Time; last != nil && last.Policy != nil && last.Policy.Digest == r.Policy {
			s.Policy = last.Policy
		} else {
			s.Policy = tx.compile(r)
		}
	}
	for _, h := range halts.between(tx, "", lastKey) {
		h.Note = Body[record.Note](tx, h.Index)
		s.Halts = append(s.Halts, h)
	}
	for action, t := range tools.between(tx, "", lastKey) {
		if last != nil && last.Tools[action] != nil && last.Tools[action].Index == t.Index {
			t = last.Tools[action]
		} else {
			t.define(Body[record.ToolBody](tx, t.Index))
		}
		s.Tools[action] = t
	}
	tx.loadSites(s)
	return s
}

func (tx *Tx) compile(r record.Record) *policy.Policy {
	body := record.As[record.PolicyBody](r.Body)
	if body.Compiled != nil {
		return body.Compiled
	}
	p, err := policy.Compile(body.Source)
	if err != nil {
		tx.fail(fmt.Errorf("compiling the policy of record %d: %w", r.Index, err))
	}
	return p
}

// PolicyOf returns the policy with a digest that was once published.
func (tx *Tx) PolicyOf(digest string) *policy.Policy {
	active := tx.Snapshot().Policy
	if active.Digest == digest {
		return active
	}
	if p, ok := tx.store.policies.Load(digest); ok {
		return p.(*policy.Policy)
	}
	p := tx.compile(tx.Record(tx.PolicyIndex(digest)))
	if tx.err == nil {
		if tx.store.compiled.Add(1)%keptPolicies == 0 {
			tx.store.policies.Clear()
		}
		tx.store.policies.Store(digest, p)
	}
	return p
}

// keptPolicies bounds the past policies that stay compiled.
const keptPolicies = 16

func (s *Store) keep(snapshot *Snapshot) {
	if snapshot != nil {
		s.snapshot.Store(snapshot)
	}
}

// nextEpoch gives the transaction its own copy of the snapshot to change.
func (tx *Tx) nextEpoch() *Snapshot {
	next := *tx.Snapshot()
	tx.epoch++
	next.Epoch = tx.epoch
	tx.snapshot = &next
	return &next
}

func (tx *Tx) applyPolicy(r record.Record) {
	s := tx.nextEpoch()
	before := s.Policy
	s.Policy, s.Since, tx.policy = tx.compile(r), r.Time, r.Index
	tx.pointAt(join("policy", r.Policy), r.Index)
	if tx.err == nil {
		tx.changeMeters(before, s.Policy)
	}
}

func (tx *Tx) applyHalt(r record.Record) {
	h := &Halt{
		ID: r.ID, Index: r.Index, At: r.Time, Agent: r.Agent, Run: r.Run, Action: r.Action, Upstream: r.Upstream,
		Rewound: record.As[record.Halt](r.Terms).Lost > 0, Centre: record.As[record.Halt](r.Terms).Centre, Note: record.As[record.Note](r.Body),
	}
	s := tx.nextEpoch()
	s.Halts = append(slices.Clip(s.Halts), h)
	halts.put(tx, h.ID, h, time.Time{})
}

func (tx *Tx) endHalt(id string) {
	s := tx.nextEpoch()
	s.Halts = slices.DeleteFunc(slices.Clone(s.Halts), func(h *Halt) bool { return h.ID == id })
	halts.delete(tx, id)
}
