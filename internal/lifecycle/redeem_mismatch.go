package lifecycle

import (
	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/trace"
	"github.com/runtime-os/runtimeos/internal/view"
)

// Refusals are under no cap on bytes, so only a permit's first few keep their arguments, and only small ones.
const (
	presentedTimes = 5
	presentedBytes = 16 << 10
	presentedName  = 200
)

// mismatched records a permit that was shown for another call, and which call that was.
func (t *txn) mismatched(d *store.Decision, r Redemption, refusal *Refusal) error {
	presented := &record.Presented{Action: call.Shorten(r.Action, presentedName)}
	var redact *record.Redaction
	// A closed decision may have been erased, and must not get its data back this way.
	if d.Status == view.Permitted && d.Refusals < presentedTimes && len(r.Args.Raw()) <= presentedBytes {
		presented.Args, redact = &r.Args, redaction(trace.Open(t.Tx, d).Body, r.Args)
		if r.Action != d.Action {
			redact = &record.Redaction{Fields: []string{"args"}} // They may hold what any action redacts.
		}
	}
	t.add(record.Record{
		Leaf:   ledger.Leaf{Kind: ledger.KindRefusal, ID: d.ID},
		Terms:  &record.Refusal{Of: "redemption", Code: refusal.Code},
		Body:   &record.Note{By: t.who.Name, Reason: refusal.Message, Presented: presented},
		Redact: redact,
	})
	return refusal
}
