package store

import (
	"iter"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/record"
)

// Mandate is a passkey, a deputy or a standing approval. Its id's prefix says which.
type Mandate struct {
	ID     string    `json:"id"`
	Index  int64     `json:"index"`
	At     time.Time `json:"at"`
	Agent  string    `json:"agent,omitempty"`
	Action string    `json:"action,omitempty"`
	record.Mandate
	Ended bool `json:"ended,omitempty"`
	// Calls and Spent are what a standing approval has approved.
	Calls int          `json:"calls,omitempty"`
	Spent call.Decimal `json:"spent"`
	// Shelf is where it is looked for.
	Shelf string `json:"shelf"`
}

// Live reports whether the mandate has neither ended nor run out. It may be yet to begin.
func (m *Mandate) Live(now time.Time) bool {
	return !m.Ended && !passed(m.Until, now) && (m.Count == 0 || m.Calls < m.Count)
}

// Mandate returns a mandate by its id, or nil.
func (tx *Tx) Mandate(id string) *Mandate { return mandates.get(tx, id) }

// Mandates yields those of one kind with ids before the given one, or all, newest first.
func (tx *Tx) Mandates(kind record.Prefix, before string) iter.Seq[*Mandate] {
	if before == "" {
		before = string(kind) + lastKey
	}
	return func(yield func(*Mandate) bool) {
		for m := range mandates.newest(tx, before) {
			if !kind.Names(m.ID) || !yield(m) {
				return
			}
		}
	}
}

// Passkeys returns a person's keys, by the keyed hash of their id.
func (tx *Tx) Passkeys(person string) []*Mandate { return tx.shelved(join("passkey", person)) }

// Deputyships returns those that a deputy holds now, by the keyed hash of their id.
func (tx *Tx) Deputyships(holder string) []*Mandate { return tx.shelved(join("deputy", holder)) }

// Standings returns the standing approvals of calls like a decision's. There are none
// for a call that is equal to one that was rejected lately.
func (tx *Tx) Standings(d *Decision) []*Mandate {
	if aliases.get(tx, join("rejected", d.Terms.Call)) != nil {
		return nil
	}
	return tx.shelved(standingShelf(d.Agent, d.Action, d.Terms.Target))
}

func standingShelf(agent, action, target string) string {
	return join("approval", agent, action, target)
}

// shelved returns the mandates on a shelf that are in force, oldest first.
func (tx *Tx) shelved(shelf string) (found []*Mandate) {
	from, to := under(shelf)
	for _, id := range aliases.between(tx, from, to) {
		if m := tx.Mandate(*id); m.Live(tx.now) && !tx.now.Before(m.From) {
			found = append(found, m)
		}
	}
	return found
}

func (tx *Tx) applyMandate(r record.Record) {
	m := &Mandate{ID: r.ID, Index: r.Index, At: r.Time, Agent: r.Agent, Action: r.Action, Mandate: *record.As[record.Mandate](r.Terms)}
	switch r.Kind {
	case ledger.KindPasskey:
		m.Shelf = join("passkey", m.Person)
	case ledger.KindDeputy:
		m.Shelf = join("deputy", m.Holder)
	default:
		m.Shelf = standingShelf(m.Agent, m.Action, m.Target)
	}
	mandates.put(tx, m.ID, m, time.Time{})
	aliases.put(tx, join(m.Shelf, m.ID), &m.ID, m.Until)
}

func (tx *Tx) endMandate(m *Mandate) {
	m.Ended = true
	mandates.put(tx, m.ID, m, time.Time{})
	aliases.delete(tx, join(m.Shelf, m.ID))
}

// applyToStandings uses up the standing approval behind a vote. A rejection ends
// those of calls like the rejected one, and no later one approves an equal call.
func (tx *Tx) applyToStandings(d *Decision, vote *record.Vote) {
	if !vote.Approve {
		for _, m := range tx.shelved(standingShelf(d.Agent, d.Action, d.Terms.Target)) {
			tx.endMandate(m)
		}
		aliases.put(tx, join("rejected", d.Terms.Call), &d.ID, tx.now.Add(policy.MaxStanding))
	}
	if vote.Standing == "" {
		return
	}
	m := tx.Mandate(vote.Standing)
	if m.Calls++; d.Terms.Amount != nil {
		m.Spent = m.Spent.Add(*d.Terms.Amount)
	}
	mandates.put(tx, m.ID, m, time.Time{})
}
