package notify

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/gate"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/trace"
	"github.com/runtime-os/runtimeos/internal/view"
)

// stands reports whether a notice is still true.
func stands(tx *store.Tx, row store.Notice) bool {
	if Event(row.Event) == Halted {
		return true
	}
	d := tx.Decision(row.Subject)
	if d == nil {
		return false
	}
	switch Event(row.Event) {
	case Waiting, Voted:
		return d.Status == view.Pending
	case Unknown:
		e := d.Execution(row.Detail)
		return e != nil && e.Outcome == call.Unknown && !d.Terms.Read // A lost read changed nothing, and may be repeated.
	default:
		return true
	}
}

// outline returns the part of a notice that needs no record.
func (n *Notifier) outline(row store.Notice) Notice {
	notice := Notice{
		ID:    "msg_" + n.Keys.Hash("notice", row.Receiver, row.Event, row.Subject, row.Detail, strconv.FormatInt(row.Index, 10)),
		Event: Event(row.Event), At: row.At,
	}
	if notice.Event == Halted {
		notice.Halt, notice.URL = row.Subject, n.URL+"/agents"
	} else {
		notice.Decision, notice.URL = row.Subject, n.decisionURL(row.Subject)
	}
	return notice
}

func (n *Notifier) decisionURL(id string) string { return n.URL + "/decisions/" + id }

// render fills an outline in, and reports whether there is still something to tell.
func render(tx *store.Tx, row store.Notice, n *Notice, kind Kind) bool {
	if n.Event == Halted {
		renderHalt(tx, row, n)
		return true
	}
	f := trace.Open(tx, tx.Decision(row.Subject))
	// Only those who decide an Ask need the facts that its title and reasons print.
	c := newCensor(f.Body, kind != Program && n.Event != Unknown && n.Event != NearLimit)
	result := f.Body.Result
	n.Title = cmp.Or(c.message(result.Title), visible(f.Action))
	n.Agent, n.Action, n.Target, n.Principal = f.Agent, visible(f.Action), c.text(result.Target), c.text(f.Body.Input.Signal.Principal)
	if result.Amount != nil {
		n.Amount, n.Currency = c.text(result.Amount.String()), c.text(result.Currency)
	}
	switch n.Event {
	case Unknown:
		n.Execution = row.Detail
		n.Summary = "The call was sent, and no answer came. It will not be sent again: check whether it took effect, then settle it."
		return true
	case NearLimit:
		return renderLimit(tx, f, row.Detail, n, c)
	default:
	}
	for _, reason := range result.Reasons {
		if reason.Verdict == decision.Ask {
			n.Reasons = append(n.Reasons, c.message(reason.Message))
		}
	}
	for _, open := range f.Terms.Gates {
		n.Gates = append(n.Gates, open.Name)
	}
	if n.Event == Decided {
		renderEnd(f, n)
	} else {
		renderAsk(tx, f, tx.Record(row.Index).Kind, n, c)
	}
	return true
}

func renderAsk(tx *store.Tx, f *trace.File, cause ledger.Kind, n *Notice, c *censor) {
	n.Status, n.Expires = string(view.Pending), f.Terms.Due.In(f.Rules.Location)
	n.Ballot = &Ballot{Shown: f.Shown()}
	var needs []string
	tally := gate.Count(tx.Snapshot().Policy, f.Call(), f.Approvers())
	for i, open := range f.Terms.Gates {
		if g := f.Rules.Gates[open.Name]; g != nil {
			needs = append(needs, fmt.Sprintf("%s (%d of %d)", open.Name, len(tally.ByGate[i]), g.Quorum))
			n.Ballot.SignIn = n.Ballot.SignIn || g.Auth == "oidc" || g.Auth == "passkey"
		}
	}
	switch cause {
	case ledger.KindEscalation:
		n.Event, n.Summary = Escalated, "It was not decided in time. "
	case ledger.KindRecheck:
		n.Event, n.Summary = Reopened, "Something changed after it was approved, so it asks again. "
	default:
	}
	n.Summary += "Waiting at: " + strings.Join(needs, ", ") + "."
	if len(needs) == 0 {
		n.Summary = "Its gates are no longer in the policy, so nobody can vote."
	}
	if people := f.Approvers(); len(people) > 0 {
		n.Summary += " Approved so far by " + visible(strings.Join(people, ", ")) + "."
	}
	args, _ := call.Hide(f.Body.Input.Signal.Args.Fields(), c.Fields, c.Secrets).(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(args)) {
		value, _ := call.Marshal(args[name]) // JSON values always marshal.
		n.Ballot.Args = append(n.Ballot.Args, visible(name+": "+string(value)))
	}
	n.Ballot.Partial = c.partial
}

func renderEnd(f *trace.File, n *Notice) {
	n.Status = string(f.Status)
	var last string
	if len(f.Ballots) > 0 {
		last = " by " + visible(f.Ballots[len(f.Ballots)-1].Voter)
	}
	switch {
	case !f.Granted.IsZero():
		n.Status, n.Summary = "approved", "Approved by "+visible(strings.Join(f.Approvers(), ", "))+"."
	case f.Status == view.Rejected:
		n.Summary = "Rejected" + last + ". It will not run."
	case f.Status == view.Expired:
		n.Event, n.Summary = Expired, "It was not decided in time, and will not run."
	case f.ReplacedBy != "":
		n.ReplacedBy, n.Summary = f.ReplacedBy, "Edited"+last+", and replaced by "+f.ReplacedBy+"."
	case f.Status == view.Cancelled:
		n.Summary = "It was cancelled, and will not run."
	default:
		n.Summary = "The Runtime stopped it, and it will not run."
	}
}

func renderLimit(tx *store.Tx, f *trace.File, id string, n *Notice, c *censor) bool {
	for _, g := range tx.Gauges(f.Decision) {
		if g.Limit.ID != id || g.Used.Sign() <= 0 {
			continue
		}
		n.Limit = &Limit{ID: id, Used: c.text(g.Used.String()), Max: g.Max.String()}
		unit := n.Currency
		if g.Limit.Counts {
			unit = "calls"
		}
		n.Summary = fmt.Sprintf("The limit %s, which this call counts toward, is at %s of %s (window: %s).",
			id, n.Limit.Used, strings.TrimSpace(n.Limit.Max+" "+unit), g.Limit.Window)
		return true
	}
	return false
}

func renderHalt(tx *store.Tx, row store.Notice, n *Notice) {
	r := tx.Record(row.Index)
	var scope []string
	for _, part := range []Detail{{"agent", r.Agent}, {"run", r.Run}, {"action", r.Action}, {"upstream", r.Upstream}} {
		if part.Value != "" {
			scope = append(scope, part.Name+" "+visible(part.Value))
		}
	}
	note := record.As[record.Note](r.Body)
	n.Title, n.Agent, n.Action = cmp.Or(strings.Join(scope, ", "), "every call"), r.Agent, visible(r.Action)
	n.Reasons, n.Summary = []string{visible(note.Reason)}, "Halted by "+visible(note.By)+"."
	if !slices.ContainsFunc(tx.Snapshot().Halts, func(h *store.Halt) bool { return h.ID == r.ID }) {
		n.Summary += " The halt has since ended."
	}
}
