package store

import (
	"iter"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/record"
)

// Token is an issued token. Whose it is stands in the body of its record.
type Token struct {
	ID    string    `json:"id"`
	Index int64     `json:"index"`
	At    time.Time `json:"at"`
	By    string    `json:"by,omitempty"`
	Run   string    `json:"run,omitempty"`
	record.Token
	Revoked bool `json:"revoked,omitempty"`
	Erased  bool `json:"erased,omitempty"`
}

// Live reports whether the token has neither expired nor been revoked.
func (t *Token) Live(now time.Time) bool { return !t.Revoked && !t.Erased && !passed(t.Expires, now) }

// Token returns a token by its id, or nil.
func (tx *Tx) Token(id string) *Token { return tokens.get(tx, id) }

// TokenByHash returns the latest token with this hash of its secret, or nil.
func (tx *Tx) TokenByHash(hash string) *Token {
	if id := aliases.get(tx, join("token", hash)); id != nil {
		return tx.Token(*id)
	}
	return nil
}

// Tokens yields the tokens with ids before the given one, or all, newest first.
func (tx *Tx) Tokens(before string) iter.Seq[*Token] { return tokens.newest(tx, before) }

// PeerTokens yields the tokens with the role peer that have not expired.
func (tx *Tx) PeerTokens() iter.Seq[*Token] {
	from, to := under("peer token")
	return func(yield func(*Token) bool) {
		for _, id := range aliases.between(tx, from, to) {
			if t := tx.Token(*id); t == nil || !yield(t) {
				return
			}
		}
	}
}

// OwnToken returns the last token that the Runtime issued to itself, or nil.
func (tx *Tx) OwnToken() *Token {
	if id := aliases.get(tx, "own token"); id != nil {
		return tx.Token(*id)
	}
	return nil
}

func (tx *Tx) applyToken(r record.Record) {
	t := &Token{ID: r.ID, Index: r.Index, At: r.Time, By: r.By, Run: r.Run, Token: *record.As[record.Token](r.Terms)}
	tokens.put(tx, t.ID, t, time.Time{})
	aliases.put(tx, join("token", t.Hash), &t.ID, t.Expires)
	if t.Role == call.RolePeer {
		aliases.put(tx, join("peer token", t.ID), &t.ID, t.Expires)
	}
	if t.By == "" && t.Auth == "" {
		aliases.put(tx, "own token", &t.ID, time.Time{})
	}
	if run := tx.Run(t.Run); run != nil {
		run.Token = t.ID
		runs.put(tx, run.ID, run, time.Time{})
	}
}

func (tx *Tx) endToken(id string) {
	tx.nextEpoch()
	t := tx.Token(id)
	t.Revoked = true
	tokens.put(tx, id, t, time.Time{})
}

// Delegation is one link of a chain. What it hands on stands in its record's body.
type Delegation struct {
	ID    string    `json:"id"`
	Index int64     `json:"index"`
	At    time.Time `json:"at"`
	By    string    `json:"by"`
	To    string    `json:"to"`
	Run   string    `json:"run"`
	record.Delegation
	Revoked bool `json:"revoked,omitempty"`
	Erased  bool `json:"erased,omitempty"`
}

// Delegation returns a delegation by its id, or nil.
func (tx *Tx) Delegation(id string) *Delegation {
	if id == "" {
		return nil
	}
	return delegations.get(tx, id)
}

// Delegations yields those with ids before the given one, or all, newest first.
func (tx *Tx) Delegations(before string) iter.Seq[*Delegation] { return delegations.newest(tx, before) }

func (tx *Tx) applyDelegation(r record.Record) {
	delegations.put(tx, r.ID, &Delegation{
		ID: r.ID, Index: r.Index, At: r.Time, By: r.By, To: r.Agent, Run: r.Run, Delegation: *record.As[record.Delegation](r.Terms),
	}, time.Time{})
}

func (tx *Tx) endDelegation(id string) {
	d := tx.Delegation(id)
	d.Revoked = true
	delegations.put(tx, id, d, time.Time{})
}
