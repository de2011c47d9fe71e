package trace

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/gate"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

// detailLength is the most characters of arguments, facts or results that a story
// quotes. The decision has them whole.
const detailLength = 300

// Steps tells a decision's records in plain words.
func Steps(tx *store.Tx, d *store.Decision, a Audience) []view.Step {
	var steps []view.Step
	for _, index := range append([]int64{d.Index}, d.Later...) {
		steps = append(steps, Step(tx.Record(index), a))
	}
	return steps
}

// Step tells one record in plain words.
func Step(r record.Record, a Audience) view.Step {
	s := view.Step{LedgerIndex: r.Index, Time: r.Time, Kind: string(r.Kind)}
	if record.DecisionID.Names(r.ID) {
		s.Decision = r.ID
	}
	if r.Erased() {
		s.Summary, s.Details = tellErased(r)
		return s
	}
	note := record.As[record.Note](r.Body)
	switch r.Kind {
	case ledger.KindRun:
		s.Summary, s.Details = tellRun(r, a)
	case ledger.KindMessage:
		s.Summary, s.Details = tellMessage(r)
	case ledger.KindDecision, ledger.KindRecheck:
		s.Summary, s.Details = tellRuling(r, a)
	case ledger.KindVote:
		s.Summary, s.Details = tellVote(r, a)
	case ledger.KindEscalation:
		s.Summary = "Nobody answered in time, so the Ask was escalated."
		s.Details = tellGates(record.As[record.Escalation](r.Terms).Gates)
	case ledger.KindClose:
		s.Summary = note.Reason
	case ledger.KindExecution:
		s.Summary = "The permit was redeemed, for the caller to run the call."
		if record.As[record.Execution](r.Terms).Owner != "" {
			s.Summary = fmt.Sprintf("The permit was redeemed, for the gateway to send the call to %s.", r.Upstream)
		}
		s.Details = []string{"execution: " + r.Execution}
	case ledger.KindOutcome:
		s.Summary, s.Details = tellOutcome(r, a)
	case ledger.KindCollection:
		s.Summary = "The agent collected the result."
	case ledger.KindRefusal:
		terms := record.As[record.Refusal](r.Terms)
		s.Summary = fmt.Sprintf("A %s by %s was refused (%s).", terms.Of, note.By, terms.Code)
		s.Details = []string{note.Reason}
	default:
		s.Summary = fmt.Sprintf("A %s record was written.", r.Kind)
	}
	return s
}

func tellRun(r record.Record, a Audience) (string, []string) {
	if record.As[record.Run](r.Terms).Standing {
		return fmt.Sprintf("A standing run began with a first call by %s.", r.Agent), nil
	}
	body := record.As[record.RunBody](r.Body)
	return fmt.Sprintf("A run was opened for %s.", r.Agent),
		append(tellEvent(body.Event, a), details("task", body.Task, "principal", body.Principal, "purpose", body.Purpose)...)
}

func tellEvent(e *decision.Event, a Audience) []string {
	if e == nil {
		return nil
	}
	lines := details("trigger", e.Trigger, "event", nameEvent(e), "event subject", e.Subject, "delivered by", e.Via)
	if a == People {
		lines = append(lines, details("event data", string(e.Data))...)
	}
	return lines
}

func nameEvent(e *decision.Event) string {
	return fmt.Sprintf("%s at %s, from %s, with the id %s", e.Type, stamp(e.Time), e.Source, e.ID)
}

func tellMessage(r record.Record) (string, []string) {
	text := record.As[record.RunBody](r.Body).Task
	lines := details("message", text)
	switch {
	case text == "":
		return "The agent was given untrusted text from outside this run's calls.", nil
	case record.As[record.Message](r.Terms).Taints:
		lines = append(lines, "Untrusted text came with it.")
	}
	return "The user sent the agent another message.", lines
}

func tellRuling(r record.Record, a Audience) (string, []string) {
	terms, body := record.As[record.Ruling](r.Terms), record.As[record.RulingBody](r.Body)
	signal, result := body.Input.Signal, body.Result

	verdict := strings.ToUpper(result.Verdict.String()[:1]) + result.Verdict.String()[1:]
	summary := fmt.Sprintf("%s proposed %q. Decision: %s.", r.Agent, a.text(result.Title), verdict)
	if body.Editor != "" {
		summary = fmt.Sprintf("%s edited a call by %s into %q. Decision: %s.", body.Editor, r.Agent, a.text(result.Title), verdict)
	}
	var lines []string
	if r.Kind == ledger.KindDecision {
		lines = details("call", r.Action+" "+string(signal.Args.Raw()), "on behalf of", signal.Principal, "purpose", signal.Purpose,
			"delegation", terms.Delegation, "replaces", terms.Replaces, "the agent claims", string(body.Claims))
		lines = slices.Concat(tellEvent(signal.Event, a), lines, tellCaller(terms.Peer))
	} else {
		summary = tellRecheck(r, terms)
	}
	lines = append(lines, details("target", result.Target)...)
	if result.Amount != nil {
		lines = append(lines, strings.TrimSpace("amount: "+result.Amount.String()+" "+result.Currency))
	}
	if a == People {
		lines = append(lines, tellFacts(body.Input.Facts)...)
	}
	for _, reason := range Reasons(result, a) {
		lines = append(lines, fmt.Sprintf("%s: %s", strings.TrimSpace(reason.Code+" "+reason.ID), reason.Message))
	}
	lines = append(lines, details("observed, and not enforced", result.Observed.String())...)
	switch {
	case view.Status(r.Status) == view.Pending:
		lines = append(lines, tellGates(terms.Gates)...)
	case view.Status(r.Status) == view.Permitted:
		lines = append(lines, fmt.Sprintf("permit: %s, until %s", times(terms.Permit.MaxExecution), stamp(terms.Permit.Expires)))
	}
	return summary, append(lines, strings.Join(strings.Fields("policy: "+body.Version+" "+call.Shorten(r.Policy, 19)), " "))
}

func tellRecheck(r record.Record, terms *record.Ruling) string {
	switch {
	case view.Status(r.Status) == view.Stopped:
		return "Checked again, the call was stopped."
	case view.Status(r.Status) == view.Permitted:
		return "Checked again, the call was permitted."
	case terms.Restart:
		return "Checked again, the call differed from what was shown, so voting started again."
	default:
		return "Checked again, the call needed more approvals under the present policy."
	}
}

func tellFacts(facts map[string]decision.Fact) []string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(facts)) {
		fact := facts[name]
		value := string(fact.Value)
		if fact.Error != "" {
			value = "absent: " + fact.Error
		}
		lines = append(lines, details(fmt.Sprintf("fact %s (%s)", name, fact.Source), value)...)
		if fact.Event != nil {
			lines = append(lines, details("its event", nameEvent(fact.Event))...)
		}
	}
	return lines
}

func tellGates(gates []gate.Open) []string {
	var lines []string
	for _, g := range gates {
		lines = append(lines, fmt.Sprintf("gate: %s, until %s", g.Name, stamp(g.Expires)))
	}
	return lines
}

func tellVote(r record.Record, a Audience) (string, []string) {
	body := record.As[record.VoteBody](r.Body)
	who := body.Voter
	switch as := body.As; {
	case as.Standing != "":
		who = fmt.Sprintf("The standing approval %s of %s", as.Standing, who)
	case as.Auth == gate.Prompt:
		return who + " approved it in the agent's own prompt, as its hook attests.", []string{"The call had run by then, so the records that follow came after its effect."}
	case as.For != "":
		who += ", as deputy for " + as.For + ","
	}
	switch {
	case !record.As[record.Vote](r.Terms).Approve:
		return who + " rejected it.", details("comment", body.Comment, "signed with the passkey", body.Key)
	case a == Agents:
		body.Comment = ""
	}
	if body.Args != nil {
		return who + " edited it.", details("arguments", string(body.Args.Raw()), "comment", body.Comment, "signed with the passkey", body.Key)
	}
	return who + " approved it.", details("comment", body.Comment, "signed with the passkey", body.Key)
}

func tellOutcome(r record.Record, a Audience) (string, []string) {
	terms, body := record.As[record.Outcome](r.Terms), record.As[record.OutcomeBody](r.Body)
	summary := cmp.Or(map[call.Outcome]string{call.Unknown: "Its outcome is unknown."}[call.Outcome(r.Outcome)], "It "+r.Outcome+".")
	switch {
	case !terms.Until.IsZero():
		return cmp.Or(body.Error, "It waits at the peer."), tellCallee(terms.Peer)
	case terms.Later:
		summary = "The upstream answered again."
	case body.SettledBy != "":
		summary = fmt.Sprintf("%s says that it %s.", body.SettledBy, r.Outcome)
	case r.By != "":
		summary = fmt.Sprintf("The caller reports the outcome as %s.", r.Outcome)
	}
	lines := append(details("error", body.Error), tellCallee(terms.Peer)...)
	if result, ok := visible(body, a); ok {
		if value, err := result.Value(); err == nil {
			text, _ := call.Marshal(value) // JSON values always marshal.
			lines = append(lines, details("result", string(text))...)
		}
	}
	if terms.Release {
		lines = append(lines, "Nothing happened, so its charge and its once key were released.")
	}
	return summary, lines
}

// details returns "label: value" for each pair whose value is not empty.
func details(pairs ...string) []string {
	var lines []string
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			lines = append(lines, pair[0]+": "+call.Shorten(pair[1], detailLength))
		}
	}
	return lines
}

func times(n int) string {
	if n == 1 {
		return "one execution"
	}
	return fmt.Sprintf("%d executions", n)
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
