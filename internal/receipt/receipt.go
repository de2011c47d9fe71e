// Package receipt checks that a receipt's records make sense, once ledger has shown
// that they are in the ledger. It derives each ruling again, counts the votes again,
// and tells the story. It needs no store, server or secret.
package receipt

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/view"
)

// Report describes a receipt that failed no check. Unchecked says which could not be made.
type Report struct {
	ledger.Proven
	Title string `json:"title"`
	// Status is the decision's when the receipt was made.
	Status view.Status `json:"status"`
	Steps  []view.Step `json:"steps"`
	// Grounds are the policies, tokens, delegations and mandates that the steps rest on.
	Grounds []view.Step `json:"grounds"`
	// Peers are other organisations' decisions on the same call.
	Peers []*Side `json:"peers,omitempty"`

	Rulings  Tally `json:"rulings"`  // derived again
	Quorums  Tally `json:"quorums"`  // counted again, where votes led to a permit
	Passkeys Tally `json:"passkeys"` // signatures over exactly this call
	// Unchecked says what could not be checked, and why.
	Unchecked []string `json:"unchecked"`
}

// Tally is how many checks of one kind were called for, and how many could be made.
type Tally struct {
	Checked int `json:"checked"`
	Of      int `json:"of"`
}

// entry is a record as far as the receipt shows it.
type entry struct {
	// Its Body may be the redacted copy, and is nil if there is none that can be read.
	record.Record
	proven ledger.ProvenRecord
}

// lack says why the entry's body is not all there, or returns "".
func (e *entry) lack() string {
	switch {
	case e == nil:
		return "is not in this receipt"
	case e.proven.Withheld == ledger.Erased:
		return fmt.Sprintf("was erased by record %d", e.proven.ErasedBy)
	case e.proven.Withheld == ledger.Quotes:
		return "is withheld, since it quotes another decision (a receipt made with --whole has it)"
	case e.proven.Withheld != "":
		return "is withheld from whoever asked for this receipt (an auditor's has it)"
	case e.Redacted != "":
		return "is redacted by the policy (`runtimeos replay` checks it where the store is)"
	case e.Body == nil:
		return "has no body"
	}
	return ""
}

type checker struct {
	Report
	story    []*entry          // the decision's own records
	byID     map[string]*entry // the others, and policies by digest
	compiled map[string]*policy.Policy
	progress // where the story stands
}

// Check verifies a receipt. A failed check is a *ledger.Failure. Any other error is
// about the options, or about a file that this build cannot read.
func Check(file io.Reader, o ledger.VerifyOptions) (*Report, error) {
	proven, err := ledger.VerifyReceipt(file, o)
	if err != nil {
		return nil, err
	}
	c := &checker{Report: Report{Proven: *proven, Unchecked: []string{}}, byID: map[string]*entry{}, compiled: map[string]*policy.Policy{}}
	var grounds []*entry
	for _, p := range proven.Records {
		e, err := decode(p)
		switch {
		case err != nil:
			return nil, err
		case e.ID == c.Decision && e.Kind != ledger.KindRequest:
			c.story = append(c.story, e)
			continue
		case e.Kind == ledger.KindPolicy:
			c.byID[e.Policy] = e
		case e.ID != "":
			c.byID[e.ID] = e
		}
		grounds = append(grounds, e)
	}
	if len(c.story) == 0 || !record.DecisionID.Names(c.Decision) {
		return nil, &ledger.Failure{Index: -1, Reason: "it holds no record of the decision that it names"}
	}
	for _, e := range c.story {
		if err := c.step(e); err != nil {
			return nil, err
		}
	}
	if err := cmp.Or(c.crossings(), c.witnessed()); err != nil {
		return nil, err
	}
	c.tell(grounds)
	return &c.Report, nil
}

func decode(p ledger.ProvenRecord) (*entry, error) {
	if p.Redacted.JSON != nil {
		// Hiding a number puts text in its place, so not every copy can be read.
		if r, err := record.Decode(ledger.Record{Index: p.Index, Leaf: p.Leaf, Body: p.Redacted}); err == nil {
			return &entry{r, p}, nil
		}
	}
	r, err := record.Decode(p.Record)
	return &entry{r, p}, err
}

// witnessed requires that each witness has seen all of the decision.
func (c *checker) witnessed() error {
	last := c.story[len(c.story)-1]
	for _, w := range c.Witnesses {
		if w.Size <= last.Index {
			return fail(last, "the witness %s had cosigned only the first %d records, at %s; get the receipt again once it has caught up",
				w.Witness, w.Size, w.Time.Format(time.RFC3339))
		}
	}
	return nil
}

func fail(e *entry, format string, args ...any) error {
	return &ledger.Failure{Index: e.Index, Kind: e.Kind, ID: e.ID, Reason: fmt.Sprintf(format, args...)}
}

// cannot notes a check that could not be made.
func (c *checker) cannot(e *entry, format string, args ...any) {
	c.Unchecked = append(c.Unchecked, fmt.Sprintf("Record %d (%s): cannot %s.", e.Index, e.Kind, fmt.Sprintf(format, args...)))
}

// find returns the record of a kind that made an id before e, or nil.
func (c *checker) find(kind ledger.Kind, id string, e *entry) *entry {
	if made := c.byID[id]; made != nil && made.Kind == kind && made.Index < e.Index {
		return made
	}
	return nil
}
