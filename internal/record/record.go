// Package record says what each kind of ledger record holds. Its terms are
// permanent and hold nothing personal; its body holds the rest. The JSON form of
// every type here is the stored format: add fields, and never change one.
package record

import (
	"fmt"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
)

// Record is a ledger record with its terms and body as Go values: pointers to the
// types that shapes lists for its kind. Either may be nil.
type Record struct {
	ledger.Leaf
	Terms any
	Body  any
	// Redact, if set, gives the record a second body for exports.
	Redact *Redaction
}

// Redaction is what the policy hides from exports.
type Redaction struct {
	Fields  []string
	Secrets []string // the values of those arguments, which other text may repeat
}

type shape struct{ terms, body func() any }

func of[T any]() any { return new(T) }

var shapes = map[ledger.Kind]shape{
	ledger.KindKeys:       {terms: of[ledger.PublicKeys]},
	ledger.KindPolicy:     {body: of[PolicyBody]},
	ledger.KindRecount:    {terms: of[Recount]},
	ledger.KindTool:       {of[Tool], of[ToolBody]},
	ledger.KindToken:      {of[Token], of[TokenBody]},
	ledger.KindRun:        {of[Run], of[RunBody]},
	ledger.KindState:      {of[State], of[StateBody]},
	ledger.KindMessage:    {of[Message], of[RunBody]},
	ledger.KindDelegation: {of[Delegation], of[DelegationBody]},
	ledger.KindHalt:       {of[Halt], of[Note]},
	ledger.KindPasskey:    {of[Mandate], of[PasskeyBody]},
	ledger.KindDeputy:     {of[Mandate], of[DeputyBody]},
	ledger.KindStanding:   {of[Mandate], of[StandingBody]},
	ledger.KindHold:       {of[Hold], of[HoldBody]},
	ledger.KindErasure:    {of[ledger.Erasure], of[ErasureBody]},
	ledger.KindEnd:        {of[End], of[Note]},
	ledger.KindDecision:   {of[Ruling], of[RulingBody]},
	ledger.KindVote:       {of[Vote], of[VoteBody]},
	ledger.KindRecheck:    {of[Ruling], of[RulingBody]},
	ledger.KindEscalation: {terms: of[Escalation]},
	ledger.KindClose:      {of[Close], of[Note]},
	ledger.KindExecution:  {terms: of[Execution]},
	ledger.KindOutcome:    {of[Outcome], of[OutcomeBody]},
	ledger.KindCollection: {},
	ledger.KindLease:      {terms: of[Leasing]},
	ledger.KindSite:       {terms: of[Site]},
	ledger.KindUpload:     {terms: of[Upload]},
	ledger.KindCopy:       {of[Copy], of[CopyBody]},
	ledger.KindRefusal:    {of[Refusal], of[Note]},
	ledger.KindRequest:    {terms: of[Request]},
}

// Encode returns the record as it is stored, with fresh salts.
func (r Record) Encode() (ledger.Record, error) {
	stored := ledger.Record{Index: r.Index}
	leaf := r.Leaf
	var err error
	if r.Terms != nil {
		if leaf.Terms, err = call.Marshal(r.Terms); err != nil {
			return stored, fmt.Errorf("encoding the terms of a %s record: %w", r.Kind, err)
		}
	}
	if r.Body != nil {
		body, err := call.Marshal(r.Body)
		if err != nil {
			return stored, fmt.Errorf("encoding the body of a %s record: %w", r.Kind, err)
		}
		stored.Body = ledger.NewPart(body)
		if r.Redact != nil {
			if stored.Redacted, err = r.Redact.apply(body); err != nil {
				return stored, fmt.Errorf("redacting a %s record: %w", r.Kind, err)
			}
		}
	}
	leaf.Body, leaf.Redacted = stored.Body.Hash(), stored.Redacted.Hash()
	stored.Leaf, err = leaf.Bytes()
	return stored, err
}

func (r Redaction) apply(body []byte) (ledger.Part, error) {
	v, err := call.ParseResult(body)
	if err != nil {
		// An upstream sent what cannot be searched, so exports show none of it.
		v = map[string]any{}
	}
	hidden, err := call.Marshal(keepCrossing(v, call.Hide(v, r.Fields, r.Secrets)))
	return ledger.NewPart(hidden), err
}

// Decode reads a stored record.
func Decode(stored ledger.Record) (Record, error) {
	leaf, err := ledger.ParseLeaf(stored.Leaf)
	if err != nil {
		return Record{}, err
	}
	shape, ok := shapes[leaf.Kind]
	if !ok {
		return Record{}, fmt.Errorf("record %d is of the kind %q, which this build does not know; upgrade runtimeos", leaf.Index, leaf.Kind)
	}
	r := Record{Leaf: leaf}
	if r.Terms, err = decodePart(leaf.Terms, shape.terms); err != nil {
		return Record{}, fmt.Errorf("reading the terms of record %d: %w", leaf.Index, err)
	}
	if r.Body, err = decodePart(stored.Body.JSON, shape.body); err != nil {
		return Record{}, fmt.Errorf("reading the body of record %d: %w", leaf.Index, err)
	}
	return r, nil
}

func decodePart(data []byte, fresh func() any) (any, error) {
	if data == nil || fresh == nil {
		return nil, nil
	}
	v := fresh()
	return v, call.Unmarshal(data, v)
}

// As returns a record's Terms or Body as the type of its kind, or an empty one
// if the record has no such part.
func As[T any](part any) *T {
	if v, ok := part.(*T); ok && v != nil {
		return v
	}
	return new(T)
}
