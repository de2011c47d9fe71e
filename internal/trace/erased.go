package trace

import (
	"fmt"
	"strings"

	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

const erasedResult = "What came back was erased."

// remains stands in for the body of an erased decision, with what its leaves tell.
func remains(d *store.Decision) *record.RulingBody {
	body := &record.RulingBody{
		Input:  decision.Input{Signal: decision.Signal{Agent: d.Agent, Action: d.Action, Upstream: d.Upstream}},
		Result: decision.Result{Title: decision.Text{Full: d.Action + " (erased)"}, Amount: d.Terms.Amount, Currency: d.Terms.Currency},
	}
	_ = body.Result.Verdict.UnmarshalText([]byte(d.Verdict)) // The Runtime wrote it.
	return body
}

// tellErased tells a record from its leaf alone.
func tellErased(r record.Record) (summary string, lines []string) {
	switch r.Kind {
	case ledger.KindDecision:
		summary = fmt.Sprintf("%s proposed %s. Decision: %s.", r.Agent, r.Action, strings.ToUpper(r.Verdict[:1])+r.Verdict[1:])
		if terms := record.As[record.Ruling](r.Terms); terms.Amount != nil {
			lines = details("amount", strings.TrimSpace(terms.Amount.String()+" "+terms.Currency))
		}
		lines = append(lines, tellCaller(record.As[record.Ruling](r.Terms).Peer)...)
	case ledger.KindRecheck:
		summary = tellRecheck(r, record.As[record.Ruling](r.Terms))
	case ledger.KindVote:
		if summary = "A person rejected it."; record.As[record.Vote](r.Terms).Approve {
			summary = "A person approved it."
		}
	case ledger.KindClose:
		if summary = "It was " + r.Status + "."; view.Status(r.Status) == view.Expired {
			summary = "It expired."
		}
	case ledger.KindOutcome:
		summary, lines = tellOutcome(r, Agents)
	case ledger.KindRefusal:
		terms := record.As[record.Refusal](r.Terms)
		summary = fmt.Sprintf("A %s was refused (%s).", terms.Of, terms.Code)
	case ledger.KindRun:
		summary = fmt.Sprintf("A run was opened for %s.", r.Agent)
	case ledger.KindEnd:
		summary = r.ID + " was ended."
	default:
		summary = strings.Join(strings.Fields(fmt.Sprintf("The %s %s was recorded.", r.Kind, r.ID)), " ")
	}
	return summary, append(lines, "The rest of this record was erased.")
}
