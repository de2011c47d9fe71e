package lifecycle

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/trace"
	"github.com/runtime-os/runtimeos/internal/view"
)

// Shadow takes a served ledger's records through a rehearsal under another policy,
// so that totals, once keys, trust and taint are those that it would have had.
//
// People and upstreams are taken to do what they did. A call that ran and would now
// ask is taken as approved. One that did not run and would now act is taken as run.
// One of which nobody can tell is taken as it happened.
type Shadow struct {
	*Rehearsal
	// unsure holds the meters that count a call whose key is not known.
	unsure map[string]bool
	// blind holds the runs whose task or results are erased, so that what they trust is not known.
	blind map[string]bool
}

// Shadow turns a rehearsal that has had no calls into a shadow.
func (r *Rehearsal) Shadow() *Shadow {
	return &Shadow{Rehearsal: r, unsure: map[string]bool{}, blind: map[string]bool{}}
}

// Follow takes the next record. For a decision it returns what the rehearsal's policy
// decides, and for a recheck too if that would now stop a call that went on.
// An error that wraps decision.ErrNotRecorded says that nobody can tell.
func (s *Shadow) Follow(r record.Record) (*decision.Result, error) {
	t := s.t
	t.Advance(r.Time)
	r.Leaf.Terms = nil
	if r.Erased() && (r.Kind == ledger.KindRun || r.Kind == ledger.KindMessage) {
		s.blind[r.ID] = true
	}
	switch {
	case r.Kind == ledger.KindRun, r.Kind == ledger.KindMessage && t.Run(r.ID) != nil:
		body := record.As[record.RunBody](r.Body)
		if body.Event == nil { // A trigger's task gives no trust, so it has none to hash again.
			r.Body = RunRequest{Task: body.Task, Purpose: body.Purpose, Principal: body.Principal, Cwd: body.Cwd}.body(t.keys)
		}
		t.Append(r)
	case r.Kind == ledger.KindTool, r.Kind == ledger.KindEnd && record.RunID.Names(r.ID):
		t.Append(r)
	case r.Kind == ledger.KindState && t.Run(r.Run) != nil:
		r.Body = nil // No rule reads it, but it may taint its run.
		t.Append(r)
	case r.Kind == ledger.KindDecision:
		return s.followDecision(r)
	case r.Kind == ledger.KindRecheck:
		return s.followRecheck(r)
	case r.Kind != ledger.KindRequest && record.DecisionID.Names(r.ID):
		s.followStep(t.Decision(r.ID), r)
	}
	return nil, t.Err()
}

// rejudge decides a ruling's call again. If it cannot tell, it returns the recorded
// ruling, with the error.
func (s *Shadow) rejudge(r record.Record, self *store.Decision) (*ruling, error) {
	terms, body := record.As[record.Ruling](r.Terms), record.As[record.RulingBody](r.Body)
	p := s.proposal(r.Run, body.Input.Signal)
	p.home, p.delegation = terms.Home, terms.Delegation
	if r.Body == nil {
		kept := &ruling{leaf: r.Leaf, terms: *terms}
		kept.leaf.Policy = p.policy.Digest
		kept.terms.Keys, kept.body.Input.Signal = nil, decision.Signal{Agent: r.Agent, Action: r.Action}
		if err := kept.body.Result.Verdict.UnmarshalText([]byte(r.Verdict)); err != nil {
			return kept, err
		}
		return kept, fmt.Errorf("this call is erased or redacted, so its arguments are as good as %w", decision.ErrNotRecorded)
	}
	past := body.Input
	if tool := s.t.Snapshot().Tools[r.Action]; tool != nil && tool.Upstream == r.Upstream && past.SchemaError == nil {
		past.Signal.Schema, _ = tool.Schema() // With none, a policy that needs it cannot tell.
	}
	in, result, err := decision.Replay(p.policy, past, pastState{s.t.state(p, self, false), body.Input.Evidence})
	if err == nil {
		err = s.doubt(r.Run, in, result)
	}
	if err != nil {
		in, result = body.Input, s.asItHappened(p, body)
	}
	next := s.t.newRuling(r.Kind, p, in, result)
	next.leaf.ID, next.leaf.By = r.ID, r.By
	next.terms.Execute, next.terms.Replaces, next.terms.Proposer = terms.Execute, terms.Replaces, terms.Proposer
	return next, err
}

// doubt refuses a verdict that rests on a total which may be too high, or on an erased part of its run.
func (s *Shadow) doubt(run string, in decision.Input, result decision.Result) error {
	if e := in.Evidence; s.blind[run] && (e.Task != nil || e.Cwd != nil || len(e.Trusted)+len(e.Results) > 0) {
		return fmt.Errorf("it read a part of its run that is erased or redacted, and so as good as %w", decision.ErrNotRecorded)
	}
	for name, fact := range in.Facts {
		if strings.HasPrefix(fact.Source, string(policy.FromLast)) && bytes.HasPrefix(fact.Value, []byte(`{"args":"erased"`)) {
			return fmt.Errorf("the call behind its fact %q is erased or redacted, and so as good as %w", name, decision.ErrNotRecorded)
		}
	}
	for _, reason := range result.Reasons {
		if reason.Code == decision.CodeLimit && s.unsure[in.Evidence.Limits[reason.ID].Meter] {
			return fmt.Errorf("the key of an earlier call under the limit %q was %w", reason.ID, decision.ErrNotRecorded)
		}
	}
	return nil
}

// asItHappened returns a recorded result with its keys under the rehearsal's policy.
func (s *Shadow) asItHappened(p *proposal, body *record.RulingBody) decision.Result {
	result := body.Result
	result.Keys = map[string]string{}
	if p.action == nil || p.action.Once == nil {
		result.OnceKey = nil
	}
	for _, limit := range p.policy.Limits {
		if key, err := decision.PerKey(p.policy, limit, body.Input, body.Result); err == nil {
			result.Keys[limit.PerID] = key
		}
	}
	return result
}

func (s *Shadow) followDecision(r record.Record) (*decision.Result, error) {
	t, was := s.t, record.As[record.Ruling](r.Terms)
	var replaced *store.Decision
	if was.Replaces != "" {
		replaced = t.Decision(was.Replaces)
	}
	next, err := s.rejudge(r, replaced)
	verdict, assumeRun := next.body.Result.Verdict, false
	switch next.leaf.Status = string(view.Stopped); {
	case err == nil && verdict == decision.Stop, replaced != nil && len(replaced.Executions) > 0:
	case was.Permit != nil:
		s.grant(next, was.Permit)
	case err == nil && verdict == decision.Act:
		s.grant(next, &record.Grant{Expires: t.Now().Add(reportTime), MaxExecution: 1})
		assumeRun = true
	default:
		next.leaf.Status = r.Status // It waits, or nobody was ever asked.
	}
	f := s.keep(next, r)
	if assumeRun {
		e := t.addExecution(f.Decision, "", t.Now().Add(reportTime))
		t.addOutcome(f.Decision, e.ID, &outcome{outcome: call.Succeeded})
	}
	return &next.body.Result, errors.Join(err, t.Err())
}

func (s *Shadow) followRecheck(r record.Record) (*decision.Result, error) {
	t := s.t
	d := t.Decision(r.ID)
	if !d.Open() {
		return nil, t.Err()
	}
	next, err := s.rejudge(r, d)
	if err != nil && !errors.Is(err, decision.ErrNotRecorded) {
		return nil, err
	}
	stops := err == nil && next.body.Result.Verdict == decision.Stop
	switch status := view.Status(r.Status); {
	case status == view.Stopped:
		t.close(d, view.Stopped, decision.CodeError, "")
	case stops:
		t.close(d, view.Stopped, decision.CodeError, "")
		return &next.body.Result, t.Err()
	case status == view.Permitted:
		s.grant(next, record.As[record.Ruling](r.Terms).Permit)
		s.keep(next, r)
	default:
		next.leaf.Status = r.Status
		t.record(next)
	}
	return nil, t.Err()
}

// keep records the ruling that stands for was. If that has no body, neither has this.
func (s *Shadow) keep(next *ruling, was record.Record) *trace.File {
	f := s.t.record(next)
	if was.Body == nil {
		s.t.Erase([]int64{f.Ruling}, "", record.Note{})
	}
	return f
}

// grant gives a ruling a permit, and notes the meters that cannot key its charge.
func (s *Shadow) grant(r *ruling, permit *record.Grant) {
	r.leaf.Status, r.terms.Permit = string(view.Permitted), permit
	p := s.t.policy()
	action, err := p.Action(r.leaf.Action)
	if err != nil {
		return
	}
	for _, limit := range p.LimitsFor(r.leaf.Action, action, append([]string{r.leaf.Agent}, r.terms.Agents...)) {
		if limit.Per != nil && r.terms.Keys[limit.PerID] == "" && (limit.Counts || r.terms.Amount != nil) {
			s.unsure[limit.Meter] = true
		}
	}
}

// followStep applies what people and upstreams did, as far as the call got here.
func (s *Shadow) followStep(d *store.Decision, r record.Record) {
	t := s.t
	switch r.Kind {
	case ledger.KindVote:
		if d.Status == view.Pending && view.Status(r.Status) == view.Rejected {
			t.Append(r)
		}
	case ledger.KindClose:
		if d.Open() {
			t.Append(r)
		}
	case ledger.KindExecution:
		if d.Status == view.Permitted {
			t.Append(r)
		}
	case ledger.KindCollection:
		t.Append(r)
	case ledger.KindOutcome:
		if len(d.Executions) == 0 {
			return
		}
		execution := r.Execution
		if d.Execution(execution) == nil {
			execution = d.Executions[0].ID // It was taken as run before it really was.
		}
		was := record.As[record.Outcome](r.Terms)
		if r.Erased() && call.Outcome(r.Outcome) == call.Succeeded {
			s.blind[d.Run] = true
		}
		result := record.As[record.OutcomeBody](r.Body).Result
		o := newOutcome(t.keys, t.policy(), trace.Open(t.Tx, d).Body, call.Outcome(r.Outcome), result)
		// Only taint and trust depend on the policy, and not even those where the upstream said.
		taints := o.terms.Taints || was.Taints && result == nil
		if o.terms = *was; !was.OwnTaint {
			o.terms.Taints = taints
		}
		if was.OwnTaint || was.Later {
			o.body.Trust = nil
		}
		t.addOutcome(d, execution, o)
	default:
	}
}

// pastState is the shadow's state, with the halts and revocations of the time,
// which no policy changes.
type pastState struct {
	*state
	then decision.Evidence
}

func (s pastState) Halts() ([]decision.Halt, error) { return s.then.Halts, nil }

func (s pastState) Void() (string, error) { return s.then.Void, nil }
