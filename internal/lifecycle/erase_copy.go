package lifecycle

import (
	"cmp"
	"slices"

	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/view"
)

// visitCopy selects the centre's copy of a site's record, with the rest of its decision.
func (s *selection) visitCopy(t *txn, stored ledger.Record) error {
	if stored.Body.JSON == nil {
		return nil
	}
	r, err := record.Decode(stored)
	if err != nil {
		return err
	}
	terms, leaf := record.As[record.Copy](r.Terms), copiedLeaf(r)
	if leaf.Kind == ledger.KindPolicy || leaf.Kind == ledger.KindTool {
		return nil // Its decisions derive again only with these.
	}
	var why string
	_, begun := s.seen["copy of "+leaf.ID]
	switch {
	case s.byAge():
		why = "It is old enough."
	case s.target != "" && terms.Target == s.target:
		why = "It has the target."
	case s.principal != "" && slices.Contains(terms.People, s.principal):
		why = "It names the principal."
	case s.asked.InJSON(stored.Body.JSON), s.named.InJSON(stored.Body.JSON):
		why = "It mentions the value."
	case begun:
		why = "It belongs to a decision that is erased."
	default:
		return nil
	}
	s.takeCopy(t, r, why)
	if s.byAge() || begun || !record.DecisionID.Names(leaf.ID) {
		return nil
	}
	s.seen["copy of "+leaf.ID] = true
	for leaf.Prior > 0 && leaf.Prior < leaf.Index {
		r = t.Record(t.copyIndex(terms.Ledger, leaf.Prior))
		if leaf = copiedLeaf(r); r.Kind == ledger.KindCopy && r.Body != nil {
			s.takeCopy(t, r, "It belongs to a decision that is erased.")
		}
	}
	return nil
}

func copiedLeaf(r record.Record) ledger.Leaf {
	leaf, _ := ledger.ParseLeaf([]byte(record.As[record.Copy](r.Terms).Leaf)) // One of a newer format is taken by its body alone.
	return leaf
}

func (s *selection) takeCopy(t *txn, r record.Record, why string) {
	item := view.Erasable{Kind: string(ledger.KindCopy), Action: copiedLeaf(r).Action, LedgerIndex: r.Index, Time: r.Time, Why: why}
	s.take(item, []int64{r.Index}, s.keepsCopy(t, r))
}

// keepsCopy says why a copy cannot be erased yet, or "".
func (s *selection) keepsCopy(t *txn, r record.Record) string {
	terms := record.As[record.Copy](r.Terms)
	return cmp.Or(s.held(nil, terms.Target, terms.People), s.namesHeld(t, []int64{r.Index}), s.underAge(r.Time))
}
