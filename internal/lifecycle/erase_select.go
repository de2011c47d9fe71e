package lifecycle

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/mention"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

// selection works out, record by record, what an erasure takes and what it must leave.
type selection struct {
	EraseRequest
	target, principal string // keyed hashes
	asked, named      mention.Matcher
	now, cutoff       time.Time
	minAge            time.Duration
	holds             []*store.Hold

	// seen says of each id that was selected whether it goes. An erasure by age, which
	// may take millions and follows no copies, keeps none.
	seen     map[string]bool
	sources  map[moment][]source
	mentions map[string]view.Erasable
	tooYoung bool      // the scan has reached the cutoff
	chosen   [][]int64 // the records of each thing that is yet to be erased
	report   view.Erasure
}

// A last fact and run.results quote a call by its action, a time and its arguments.
// Leaves tell all three, so copies are found even once their source is erased.
type (
	moment struct {
		action string
		at     int64
	}
	source struct{ agent, call string }
)

func (t *txn) newSelection(r EraseRequest, minAge time.Duration) (*selection, error) {
	s := &selection{
		EraseRequest: r, asked: mention.Of(r.Mentioning), named: mention.Of([]string{r.Target, r.Principal}),
		now: t.Now(), minAge: minAge, holds: t.Holds(),
		seen: map[string]bool{}, sources: map[moment][]source{}, mentions: map[string]view.Erasable{},
		report: view.Erasure{DryRun: r.DryRun, Erased: []view.Erasable{}, Blocked: []view.Erasable{}, Mentioned: []view.Erasable{}},
	}
	if r.Target != "" {
		s.target = t.targetHash(r.Target)
	}
	if r.Principal != "" {
		s.principal = t.personHash(r.Principal)
	}
	if r.OlderThan > 0 {
		s.cutoff = s.now.Add(-r.OlderThan)
	}
	for _, id := range r.Decisions {
		if t.Decision(id) == nil {
			return nil, notFound("decision", id)
		}
	}
	if r.Run != "" && t.Run(r.Run) == nil {
		return nil, notFound("run", r.Run)
	}
	return s, nil
}

func (s *selection) young(at time.Time) bool { return !s.cutoff.IsZero() && !at.Before(s.cutoff) }

func (s *selection) visit(t *txn, stored ledger.Record) error {
	leaf, err := ledger.ParseLeaf(stored.Leaf)
	if s.tooYoung = s.young(leaf.Time); err != nil || s.tooYoung || leaf.Body == "" || leaf.Kind == ledger.KindErasure {
		return err
	}
	if leaf.Kind == ledger.KindCopy {
		return s.visitCopy(t, stored)
	}
	if leaf.Kind == ledger.KindState {
		return s.visitState(t, stored, leaf)
	}
	if !record.DecisionID.Names(leaf.ID) {
		return s.visitOther(t, stored, leaf)
	}
	if stored.Body.JSON == nil {
		stored.Body = stored.Redacted // All that a restore from an export has.
	}
	goes, seen := s.seen[leaf.ID]
	if leaf.Kind == ledger.KindRefusal && stored.Body.JSON != nil && (goes || s.byAge()) {
		// A decision lists only its first refusals.
		if d := t.Decision(leaf.ID); !slices.Contains(d.Later, leaf.Index) && s.keepsDecision(d) == "" {
			s.chosen, s.report.Records = append(s.chosen, []int64{leaf.Index}), s.report.Records+1
		}
	}
	if seen || s.byAge() && leaf.Kind != ledger.KindDecision {
		return nil
	}
	ruling := leaf.Kind == ledger.KindDecision || leaf.Kind == ledger.KindRecheck
	var terms record.Ruling
	if ruling && s.target+s.principal != "" {
		if err := json.Unmarshal(leaf.Terms, &terms); err != nil {
			return fmt.Errorf("reading the terms of record %d: %w", leaf.Index, err)
		}
	}
	switch {
	case s.byAge():
		s.takeDecision(t, t.Decision(leaf.ID), "It is old enough.")
	case slices.Contains(s.Decisions, leaf.ID):
		s.takeCall(t, leaf.ID, "It was named.")
	case ruling && s.Run != "" && leaf.Run == s.Run:
		s.takeCall(t, leaf.ID, "It is in the run.")
	case s.target != "" && terms.Target == s.target:
		s.takeCall(t, leaf.ID, "It has the target.")
	case s.principal != "" && terms.Principal == s.principal:
		s.takeCall(t, leaf.ID, "It was made for the principal.")
	case s.asked.InJSON(stored.Body.JSON):
		s.takeCall(t, leaf.ID, "It mentions the value.")
	case ruling && s.copies(t, stored):
		s.takeDecision(t, t.Decision(leaf.ID), "It holds a copy of a call that is erased.")
	case s.named.InJSON(stored.Body.JSON):
		s.mentions[leaf.ID] = describe(t.Decision(leaf.ID), "It mentions the value.")
	}
	return nil
}

func describe(d *store.Decision, why string) view.Erasable {
	return view.Erasable{ID: d.ID, Kind: string(ledger.KindDecision), Action: d.Action, LedgerIndex: d.Index, Time: d.At, Why: why}
}

// takeCall selects a decision with its edits, and from here on the copies of them.
func (s *selection) takeCall(t *txn, id, why string) {
	d := t.Decision(id)
	for d.Terms.Replaces != "" {
		d = t.Decision(d.Terms.Replaces)
	}
	for ; d != nil; d = t.Decision(d.ReplacedBy) {
		reason := why
		if d.ID != id {
			reason = "It is the same call, before or after an edit."
		}
		if !s.takeDecision(t, d, reason) {
			continue
		}
		s.takeStates(t, t.Run(d.Run), "It may hold a copy of a call that is erased.")
		for _, e := range d.Executions {
			times := []time.Time{e.Started}
			for _, index := range e.Reports {
				times = append(times, t.LeavesIn(index, index+1)[0].Time)
			}
			for _, at := range times {
				key := moment{d.Action, at.UnixMicro()}
				s.sources[key] = append(s.sources[key], source{d.Agent, d.Terms.Call})
			}
		}
		if _, seen := s.seen[d.Run]; !seen && s.Target != "" {
			if r := t.Record(t.Run(d.Run).Index); mention.In(strings.ToLower(record.As[record.RunBody](r.Body).Task), strings.ToLower(s.Target)) {
				s.takeOther(t, r, "Its task names the target.")
			}
		}
	}
}

// takeDecision selects one decision, and reports whether it goes or has gone.
func (s *selection) takeDecision(t *txn, d *store.Decision, why string) bool {
	if goes, seen := s.seen[d.ID]; seen {
		return goes
	}
	if s.young(lastStep(d)) {
		return false
	}
	indexes := slices.DeleteFunc(append([]int64{d.Index}, d.Later...), func(index int64) bool { return t.BodySize(index) == 0 })
	return s.take(describe(d, why), indexes, cmp.Or(s.keepsDecision(d), s.namesHeld(t, indexes)))
}

// take counts a thing as going, or with an obstacle as kept.
func (s *selection) take(item view.Erasable, indexes []int64, obstacle string) (goes bool) {
	switch goes = obstacle == "" || len(indexes) == 0; {
	case len(indexes) == 0:
	case goes:
		s.chosen, s.report.Records = append(s.chosen, indexes), s.report.Records+int64(len(indexes))
		if item.Kind == string(ledger.KindDecision) {
			s.report.Decisions++
		}
		if len(s.report.Erased) < listed {
			s.report.Erased = append(s.report.Erased, item)
		}
	default:
		if item.Why, s.report.Kept = obstacle, s.report.Kept+1; len(s.report.Blocked) < listed {
			s.report.Blocked = append(s.report.Blocked, item)
		}
	}
	if item.ID != "" && !s.byAge() {
		s.seen[item.ID] = goes
		delete(s.mentions, item.ID)
	}
	return goes
}

func lastStep(d *store.Decision) time.Time {
	last := latest(d.At, d.Closed)
	for _, e := range d.Executions {
		last = latest(last, e.Ended)
	}
	return last
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// keepsDecision says why a decision cannot be erased yet, or "".
func (s *selection) keepsDecision(d *store.Decision) string {
	if hold := s.holdOn(d); hold != "" {
		return hold
	}
	switch {
	case d.Status == view.Pending:
		return "It waits for a vote."
	case d.Status == view.Permitted:
		return "Its permit can still be redeemed."
	case d.Has(call.Running):
		return "It is running."
	case d.Has(call.Unknown):
		return "Its outcome is unknown; settle it first."
	}
	return s.underAge(lastStep(d))
}

func (s *selection) underAge(last time.Time) string {
	if until := last.Add(s.minAge); s.minAge > 0 && until.After(s.now) {
		return fmt.Sprintf("The minimum age of %s keeps it until %s.", document.FormatDuration(s.minAge), until.UTC().Format(time.RFC3339))
	}
	return ""
}

func (s *selection) holdOn(d *store.Decision) string {
	return s.held([]string{d.ID, d.Terms.Replaces, d.ReplacedBy}, d.Terms.Target, append([]string{d.Terms.Principal}, d.Voters...))
}

// namesHeld names a legal hold on a target that these records mention, or returns "". A
// look-up or a letter has no target, and is evidence all the same.
func (s *selection) namesHeld(t *txn, indexes []int64) string {
	for _, h := range s.holds {
		if h.Target == "" {
			continue
		}
		target := mention.Of([]string{store.Body[record.HoldBody](t.Tx, h.Index).Target})
		for _, index := range indexes {
			for _, stored := range t.RecordPage(index, index+1) {
				if target.InJSON(stored.Body.JSON) || target.InJSON(stored.Redacted.JSON) {
					return "It mentions the target of the legal hold " + h.ID + "."
				}
			}
		}
	}
	return ""
}

// held names a legal hold on any of these decisions or people, or on the target, or returns "".
func (s *selection) held(decisions []string, target string, people []string) string {
	for _, h := range s.holds {
		if h.Hold == (record.Hold{}) || h.Decision != "" && slices.Contains(decisions, h.Decision) ||
			h.Target != "" && h.Target == target || h.Principal != "" && slices.Contains(people, h.Principal) {
			return "The legal hold " + h.ID + " covers it."
		}
	}
	return ""
}

// copies reports whether a ruling quotes a selected call, in a last fact or in run.results.
func (s *selection) copies(t *txn, stored ledger.Record) bool {
	lastSource := string(policy.FromLast) + " "
	body := stored.Body.JSON
	if len(s.sources) == 0 || !bytes.Contains(body, []byte(`"source":"`+lastSource)) && !bytes.Contains(body, []byte(`"results":`)) {
		return false
	}
	type quote struct {
		Args call.Args `json:"args"`
		At   time.Time `json:"at"`
	}
	quotes := map[string][]quote{}
	in := store.Body[record.RulingBody](t.Tx, stored.Index).Input
	for action, raw := range in.Evidence.Results {
		var all []quote
		_ = json.Unmarshal(raw, &all) // What is not a list of calls quotes none.
		quotes[action] = all
	}
	for _, fact := range in.Facts {
		var q quote
		if action, ok := strings.CutPrefix(fact.Source, lastSource); ok && json.Unmarshal(fact.Value, &q) == nil {
			quotes[action] = append(quotes[action], q)
		}
	}
	for action, all := range quotes {
		for _, q := range all {
			for _, from := range s.sources[moment{action, q.At.UnixMicro()}] {
				if from.call == t.callHash(decision.Signal{Agent: from.agent, Action: action, Args: q.Args}) {
					return true
				}
			}
		}
	}
	return false
}
