package store

import (
	"iter"
	"strconv"
	"time"

	"github.com/runtime-os/runtimeos/internal/record"
)

// idleHour is the pause after which a standing run's trust and totals lapse.
const idleHour = time.Hour

// Run is one task of one agent. The task itself stands in the body of its record.
type Run struct {
	ID    string    `json:"id"`
	Index int64     `json:"index"`
	At    time.Time `json:"at"`
	By    string    `json:"by"` // the token that opened it
	Token string    `json:"token,omitempty"`
	Agent string    `json:"agent"`
	record.Run
	Ended   bool      `json:"ended,omitempty"`
	Tainted bool      `json:"tainted,omitempty"`
	Active  time.Time `json:"active"`
	Last    string    `json:"last,omitempty"`    // its latest decision
	Message int64     `json:"message,omitempty"` // the index of its latest message
	// Spell counts a standing run's idle hours. Trust and totals belong to one spell.
	Spell int       `json:"spell,omitempty"`
	Woke  time.Time `json:"woke,omitzero"` // when its spell began, unless that is the first
	// Shelf counts the shelves of trusted values that a standing run has filled in its
	// spell, and Shelved the values that were put on the present one.
	Shelf   int `json:"shelf,omitempty"`
	Shelved int `json:"shelved,omitempty"`
	// Erased says that its task and principal are gone, so nothing more can be done in it.
	Erased bool `json:"erased,omitempty"`
	// State is the index of its resume point, and LastState that of any later resumption.
	State     int64 `json:"state,omitempty"`
	LastState int64 `json:"last_state,omitempty"`
	Version   int64 `json:"version,omitempty"`
}

// Live reports whether the run has neither expired nor been ended.
func (r *Run) Live(now time.Time) bool { return !r.Ended && !r.Erased && !passed(r.Expires, now) }

func (r *Run) spellAt(now time.Time) int {
	if r.Standing && now.Sub(r.Active) >= idleHour {
		return r.Spell + 1
	}
	return r.Spell
}

func spellKey(run string, spell int) string { return run + "." + strconv.Itoa(spell) }

func (tx *Tx) spell(r *Run) string { return spellKey(r.ID, r.spellAt(tx.now)) }

// Run returns a run by its id, or nil.
func (tx *Tx) Run(id string) *Run {
	if id == "" {
		return nil
	}
	return runs.get(tx, id)
}

// Runs yields the runs with ids before the given one, or all, newest first.
func (tx *Tx) Runs(before string) iter.Seq[*Run] { return runs.newest(tx, before) }

// StandingRun returns the run that holds a token's calls as an agent, or nil.
func (tx *Tx) StandingRun(token, agent string) *Run {
	if id := aliases.get(tx, join("standing", token, agent)); id != nil {
		return tx.Run(*id)
	}
	return nil
}

func (tx *Tx) applyRun(r record.Record) {
	run := &Run{ID: r.ID, Index: r.Index, At: r.Time, By: r.By, Agent: r.Agent, Active: r.Time, Run: *record.As[record.Run](r.Terms)}
	runs.put(tx, run.ID, run, time.Time{})
	if run.Standing {
		aliases.put(tx, join("standing", run.By, run.Agent), &run.ID, time.Time{})
	}
	tx.Trust(run, record.As[record.RunBody](r.Body).Trust)
}

func (tx *Tx) applyMessage(r record.Record) {
	run := tx.Run(r.ID)
	run.Message, run.Active = r.Index, r.Time
	run.Tainted = run.Tainted || record.As[record.Message](r.Terms).Taints
	runs.put(tx, run.ID, run, time.Time{})
	tx.Trust(run, record.As[record.RunBody](r.Body).Trust)
}

// touch notes activity in a run, and drops what an idle hour has made lapse.
func (tx *Tx) touch(r *Run) {
	if spell := r.spellAt(tx.now); spell != r.Spell {
		tx.forget(r)
		r.Spell, r.Woke = spell, tx.now
	}
	if !r.Active.Equal(tx.now) {
		r.Active = tx.now
		runs.put(tx, r.ID, r, time.Time{})
	}
}

func (tx *Tx) forget(r *Run) {
	spell := spellKey(r.ID, r.Spell)
	history.clear(tx, spell)
	r.Shelf, r.Shelved = 0, 0
	for _, limit := range tx.Snapshot().Policy.Limits {
		if limit.Window.Run {
			totals.clear(tx, limit.Meter, spell)
		}
	}
}

func (tx *Tx) endRun(id string, index int64) {
	tx.nextEpoch()
	run := tx.Run(id)
	run.Ended = true
	tx.forget(run)
	runs.put(tx, id, run, time.Time{})
	if run.Standing {
		aliases.delete(tx, join("standing", run.By, run.Agent))
		if tx.Loss() != nil {
			tx.pointAt(endedKey(run), index)
		}
	}
	history.clear(tx, id)
}

// learn gives a decision's run what an outcome brought into it.
func (tx *Tx) learn(d *Decision, r record.Record, succeeded bool) {
	if record.As[record.Outcome](r.Terms).Memory != nil {
		tx.memorise(d, r.Index)
	}
	if record.As[record.Outcome](r.Terms).Taints {
		for _, run := range []*Run{tx.Run(d.Run), tx.Run(d.Terms.Home)} {
			if run != nil && !run.Tainted {
				run.Tainted = true
				runs.put(tx, run.ID, run, time.Time{})
			}
		}
	}
	run := tx.Run(d.Run)
	if !succeeded || run.Ended {
		return
	}
	tx.touch(run)
	tx.Trust(run, record.As[record.OutcomeBody](r.Body).Trust)
	tx.noteSuccess(run, d, r.Index)
}
