package lifecycle

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/trace"
)

// proposal is a signal on its way to the writer, with the work done outside the lock.
type proposal struct {
	signal decision.Signal
	by     string // the proposer's token
	// run is the call's run, and home the proposer's own where a delegation sets the
	// two apart. Either is standing for the token's standing run, until that is looked up.
	run, home  string
	delegation string
	claims     json.RawMessage
	envelope   json.RawMessage
	vouched    map[string]decision.Fact
	// upstream is the one that an earlier ruling judged the call for, if any.
	upstream string

	// Only a proposal whose caller is present has these.
	upstreams map[string]Upstream
	live      any
	peer      *PeerCall
	// proposed are the caller's arguments. For a metered call, whole are those to send,
	// and private names those of them that are judged in full but recorded as hashes, in public.
	proposed, whole, public call.Args
	private                 []string

	policy *policy.Policy
	tool   *store.Tool
	action *policy.Action // nil if undeclared
	draft  *decision.Draft
	failed map[string]factFailure
}

// standing stands for the proposer's standing run, which may not exist yet.
const standing = "standing"

// reopen makes the proposal that decides a recorded call again.
func reopen(f *trace.File) *proposal {
	p := &proposal{
		signal: f.Body.Input.Signal, by: f.By, run: f.Run, home: f.Terms.Home, delegation: f.Terms.Delegation,
		claims: f.Body.Claims, envelope: f.Body.Envelope, upstream: f.Upstream, vouched: map[string]decision.Fact{},
	}
	if f.Terms.Metered {
		p.private = f.Body.Redact
	}
	for name, fact := range f.Body.Input.Facts {
		if fact.Source == string(policy.FromApp) && fact.Error == "" {
			p.vouched[name] = fact
		}
	}
	return p
}

func vouchedNow(values map[string]json.RawMessage, now time.Time) map[string]decision.Fact {
	facts := make(map[string]decision.Fact, len(values))
	for name, value := range values {
		facts[name] = decision.Fact{Value: value, Source: string(policy.FromApp), At: now.UTC()}
	}
	return facts
}

// begin starts deciding under a snapshot. If strict, it refuses a vouched fact that
// the policy does not take from an app; otherwise it drops it.
func (p *proposal) begin(s *store.Snapshot, strict bool) error {
	p.policy, p.tool, p.failed = s.Policy, s.Tools[p.signal.Action], nil
	p.signal.Upstream, p.signal.Schema, p.signal.Changed = "", nil, false
	var unusable error
	switch {
	case p.upstream != "" && (p.tool == nil || p.tool.Upstream != p.upstream):
		p.signal.Execute = true // With no upstream, this stops: what was judged for one never goes to another.
	case p.tool != nil:
		p.signal.Upstream, p.signal.Changed = p.tool.Upstream, p.tool.Held
		p.signal.Schema, unusable = p.tool.Schema()
	}
	if err := p.price(); err != nil {
		return err
	}
	p.draft = decision.Begin(p.policy, p.signal)
	p.action = p.draft.Action()
	if p.draft.Stopped() {
		return nil
	}
	if unusable != nil && p.action.Args == nil {
		return refuse(CodeUnavailable, "The schema that %s gives for %s cannot be used (%v). Give the action its own args in the policy.",
			p.tool.Upstream, p.signal.Action, unusable)
	}
	for name, fact := range p.vouched {
		if slices.ContainsFunc(p.action.Facts, func(f *policy.Fact) bool { return f.Name == name && f.Source == policy.FromApp }) {
			p.draft.SetFact(name, fact)
		} else if strict {
			return refuse(CodeInvalid, "facts: %s has no fact %q with {from: app}, and no other fact can be supplied.", p.signal.Action, name)
		}
	}
	return nil
}

// price quotes a new call to a metered upstream. A reopened one keeps its recorded price.
func (p *proposal) price() error {
	if p.upstreams == nil {
		return nil
	}
	p.signal.Args, p.signal.Price, p.signal.Withheld, p.private = p.proposed, nil, nil, nil
	switch upstream := p.upstreams[p.signal.Upstream].(type) {
	case Metered:
		return p.quote(upstream)
	case Checked:
		p.signal.Unsendable = ""
		if err := upstream.Check(p.signal.Action, p.signal.Args); err != nil {
			p.signal.Unsendable = err.Error()
		}
	case nil:
		if p.signal.Upstream != "" {
			return refuse(CodeUnavailable, "This replica has no upstream %s. Give every replica the same upstreams.", p.signal.Upstream)
		}
	}
	return nil
}
