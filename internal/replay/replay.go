// Package replay goes over a ledger's history: to derive every decision again, to
// show what another policy would have changed, or to save a decision as a test.
// It streams, so its memory does not grow with the ledger.
package replay

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/gate"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/view"
)

// History passes every record of a ledger to visit, in order, until that fails.
type History func(visit func(ledger.Record) error) error

// Change is a ruling that came out differently, or of which nobody can tell.
type Change struct {
	Decision    string    `json:"decision"`
	LedgerIndex int64     `json:"ledger_index"`
	Time        time.Time `json:"time"`
	Agent       string    `json:"agent"`
	Action      string    `json:"action"`
	Title       string    `json:"title,omitempty"`
	// Args is the start of each argument, for a person. Only WhatIf sets it.
	Args string `json:"-"`
	// Recheck says that it is the check after approval or at redemption that differs.
	Recheck bool `json:"recheck,omitempty"`
	// Was and Now are verdicts, with the gates of an Ask and what observe mode let off.
	Was string `json:"was"`
	Now string `json:"now,omitempty"`
	// Causes are the rules, limits or reason codes that made the difference.
	Causes     []string `json:"causes,omitempty"`
	CannotTell string   `json:"cannot_tell,omitempty"`
}

func newChange(r record.Record) Change {
	c := Change{Decision: r.ID, LedgerIndex: r.Index, Time: r.Time, Agent: r.Agent, Action: r.Action, Recheck: r.Kind == ledger.KindRecheck, Was: r.Verdict}
	if body, ok := r.Body.(*record.RulingBody); ok {
		c.Title, c.Was = body.Result.Title.Full, describe(body.Result)
	}
	return c
}

// Derive decides every decision and recheck since a time again, under the policy of
// its day and from what it recorded, and compares the whole result. It passes each
// one that differs, or that an export redacts, to found, and so too each passkey's vote or
// enrolment that does not hold.
func Derive(h History, since time.Time, found func(Change) error) (Report, error) {
	var report Report
	var active *policy.Policy
	signed, erased := newSignatures(), erasedKeys{}
	err := h.each(func(r record.Record) (err error) {
		excused := erased.excuse(r)
		if forged := signed.follow(active, r); forged != nil && !r.Time.Before(since) {
			if excused {
				forged.Now, forged.Causes, forged.CannotTell = "", nil, "the passkey that signed was erased"
			}
			report.add(*forged)
			if err := found(*forged); err != nil {
				return err
			}
		}
		switch {
		case r.Kind == ledger.KindPolicy:
			active, err = compile(r)
			return err
		case r.Kind != ledger.KindDecision && r.Kind != ledger.KindRecheck || r.Time.Before(since):
			return nil
		case active == nil || active.Digest != r.Policy:
			return fmt.Errorf("record %d names the policy %s, which was not the active one", r.Index, r.Policy)
		}
		report.count(r)
		change, differs, err := derive(active, r)
		if err != nil || !differs {
			return err
		}
		report.add(change)
		return found(change)
	})
	return report.sorted(), err
}

func compile(r record.Record) (*policy.Policy, error) {
	p, err := policy.Compile(record.As[record.PolicyBody](r.Body).Source)
	if err != nil {
		return nil, fmt.Errorf("the policy of record %d does not load: %w", r.Index, err)
	}
	if p.Digest != r.Policy {
		return nil, fmt.Errorf("the policy of record %d has the digest %s, and its leaf says %s", r.Index, p.Digest, r.Policy)
	}
	return p, nil
}

func derive(p *policy.Policy, r record.Record) (change Change, differs bool, err error) {
	change = newChange(r)
	body, ok := r.Body.(*record.RulingBody)
	if !ok {
		change.CannotTell = absent(r)
		return change, true, nil
	}
	result, err := decision.Decide(p, body.Input)
	if errors.Is(err, decision.ErrNotRecorded) && len(body.Input.Signal.Withheld) > 0 {
		change.CannotTell = err.Error()
		return change, true, nil
	}
	if errors.Is(err, decision.ErrNotRecorded) {
		// Its own policy read this, so the record is not what the Runtime wrote.
		change.Now, change.Causes = "no verdict", []string{err.Error()}
		return change, true, nil
	}
	if err != nil {
		return change, false, err
	}
	was, err := call.Marshal(body.Result)
	now, err2 := call.Marshal(result)
	switch change.Now, err = describe(result), errors.Join(err, err2); {
	case err != nil:
		return change, false, err
	case !bytes.Equal(was, now):
		change.Causes = causes(body.Result, result)
	case !follows(r, result):
		change.Causes = []string{"the record's permit, gates or amount do not follow from its result"}
	}
	return change, len(change.Causes) > 0, nil
}

// follows reports whether the part of a ruling that changes state is what its result gives.
func follows(r record.Record, result decision.Result) bool {
	terms, status := record.As[record.Ruling](r.Terms), view.Status(r.Status)
	if r.Verdict != result.Verdict.String() {
		return false
	}
	if result.Verdict == decision.Stop {
		return status == view.Stopped
	}
	charged := terms.Amount == nil && result.Amount == nil || terms.Amount != nil && result.Amount != nil && terms.Amount.Equal(*result.Amount)
	switch {
	case r.Kind == ledger.KindRecheck:
		return charged || status == view.Stopped
	case result.Verdict == decision.Act:
		return charged && status == view.Permitted
	}
	return charged && status == view.Pending && terms.Permit == nil &&
		slices.EqualFunc(terms.Gates, result.Gates, func(g gate.Open, name string) bool { return g.Name == name })
}

// absent says why a record has no body.
func absent(r record.Record) string {
	if r.Redacted == "" {
		return "the call was erased"
	}
	return "the policy redacts this call in exports; replay it where the store is"
}

// erasedKeys knows the passkeys that were erased, and the decisions that they voted
// on. Nobody can check those signatures, which does not make them forged.
type erasedKeys map[string]bool

func (e erasedKeys) excuse(r record.Record) bool {
	if r.Kind == ledger.KindPasskey && r.Erased() || e[record.As[record.VoteBody](r.Body).Key] {
		e[r.ID] = true
	}
	return e[r.ID] || e[record.As[record.PasskeyBody](r.Body).ProvedBy]
}
