package store

import (
	"fmt"
	"time"

	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
)

// requestLife is how long an idempotency key is kept.
const requestLife = 24 * time.Hour

// apply is the one state machine. It judges nothing: the writer of a record has
// already checked that it may be written.
func (tx *Tx) apply(r record.Record) {
	switch r.Kind {
	case ledger.KindKeys:
		tx.applyKeys(r)
	case ledger.KindPolicy:
		tx.applyPolicy(r)
	case ledger.KindRecount:
		tx.applyRecount(r)
	case ledger.KindTool:
		tx.applyTool(r)
	case ledger.KindToken:
		tx.applyToken(r)
	case ledger.KindRun:
		tx.applyRun(r)
	case ledger.KindMessage:
		tx.applyMessage(r)
	case ledger.KindState:
		tx.applyState(r)
	case ledger.KindDelegation:
		tx.applyDelegation(r)
	case ledger.KindHalt:
		tx.applyHalt(r)
		tx.noteLoss(r)
	case ledger.KindHold:
		tx.applyHold(r)
	case ledger.KindErasure:
		tx.applyErasure(r)
	case ledger.KindPasskey, ledger.KindDeputy, ledger.KindStanding:
		tx.applyMandate(r)
	case ledger.KindLease, ledger.KindSite, ledger.KindUpload, ledger.KindCopy:
		tx.applyToSite(r)
	case ledger.KindEnd:
		tx.applyEnd(r)
	case ledger.KindRequest:
		terms := record.As[record.Request](r.Terms)
		requests.put(tx, terms.Key, &Request{Answer: r.ID, Content: terms.Content}, r.Time.Add(requestLife))
	case ledger.KindDecision, ledger.KindVote, ledger.KindRecheck, ledger.KindEscalation, ledger.KindClose,
		ledger.KindExecution, ledger.KindOutcome, ledger.KindCollection, ledger.KindRefusal:
		tx.applyToDecision(r)
	default:
		tx.fail(fmt.Errorf("no way to apply a record of the kind %q", r.Kind))
	}
}

func (tx *Tx) applyEnd(r record.Record) {
	switch {
	case record.HaltID.Names(r.ID):
		tx.endHalt(r.ID)
		tx.forgiveLoss(r)
	case record.HoldID.Names(r.ID):
		legalHolds.delete(tx, r.ID)
	case record.TokenID.Names(r.ID):
		tx.endToken(r.ID)
	case record.RunID.Names(r.ID):
		tx.endRun(r.ID, r.Index)
	case record.DelegationID.Names(r.ID):
		tx.endDelegation(r.ID)
	case tx.Mandate(r.ID) != nil:
		tx.endMandate(tx.Mandate(r.ID))
	default:
		tx.fail(fmt.Errorf("record %d ends %q, which is nothing that can end", r.Index, r.ID))
	}
}

// Request is an answered request that had an idempotency key.
type Request struct {
	Answer  string `json:"answer"` // the id of what it made or found
	Content string `json:"content"`
}

// Request returns the request with this key from the last day, or nil.
func (tx *Tx) Request(key string) *Request { return requests.get(tx, key) }
