package lifecycle

import (
	"encoding/json"
	"fmt"

	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

// visitState selects a run's states together, since each repeats much of the one before.
func (s *selection) visitState(t *txn, stored ledger.Record, leaf ledger.Leaf) error {
	var terms record.State
	if err := json.Unmarshal(leaf.Terms, &terms); err != nil {
		return fmt.Errorf("reading the terms of record %d: %w", leaf.Index, err)
	}
	switch run := t.Run(leaf.Run); {
	case s.byAge():
		// An open run keeps the state that it would resume from.
		if t.BodySize(leaf.Index) > 0 && (leaf.Index != run.State || !t.usable(run)) {
			s.take(describeState(leaf, "It is old enough."), []int64{leaf.Index}, s.keepsState(t, run, leaf, terms))
		}
	case s.Run == run.ID:
		s.takeStates(t, run, "It belongs to the run.")
	case s.principal != "" && terms.Principal == s.principal:
		s.takeStates(t, run, "It names the principal.")
	case s.asked.InJSON(stored.Body.JSON), s.named.InJSON(stored.Body.JSON):
		s.takeStates(t, run, "It mentions the value.")
	}
	return nil
}

func (s *selection) takeStates(t *txn, run *store.Run, why string) {
	key := "state of " + run.ID
	if _, seen := s.seen[key]; seen || run.Version == 0 {
		return
	}
	var indexes []int64
	for index := run.LastState; index != 0; {
		r := t.Record(index)
		if !s.young(r.Time) && t.BodySize(index) > 0 {
			indexes = append(indexes, index)
		}
		index = record.As[record.State](r.Terms).Previous
	}
	last := t.Record(run.State)
	s.seen[key] = s.take(describeState(last.Leaf, why), indexes, s.keepsState(t, run, last.Leaf, *record.As[record.State](last.Terms)))
}

func (s *selection) keepsState(t *txn, run *store.Run, leaf ledger.Leaf, terms record.State) string {
	return s.keepsOther(t, record.Record{Leaf: leaf}, subject{people: []string{terms.Principal}, run: run, last: leaf.Time})
}

func describeState(leaf ledger.Leaf, why string) view.Erasable {
	return view.Erasable{Kind: string(ledger.KindState), LedgerIndex: leaf.Index, Time: leaf.Time, Why: why}
}
