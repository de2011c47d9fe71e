package lifecycle

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/trace"
	"github.com/runtime-os/runtimeos/internal/view"
)

// Signal is a call as its proposer sends it. Agent, Run and Facts are an app's to give.
type Signal struct {
	Agent      string
	Run        string
	Action     string
	Args       call.Args
	Purpose    string
	Claims     json.RawMessage
	Delegation string
	Paths      []string
	Facts      map[string]json.RawMessage
	// Execute has the gateway run the call as soon as it is permitted.
	Execute bool
	// Envelope is passed to the upstream as Job.Envelope. No rule reads it.
	Envelope json.RawMessage
	// Live is what joins the upstream to the waiting caller, such as a stream. It is
	// passed on as Job.Live, and never recorded.
	Live any
	// Waiting, if set, is called once when a gateway call starts to be held for a vote.
	Waiting func(view.Decision)

	event *decision.Event // what fired the trigger whose call this is
	peer  *PeerCall
}

// Propose decides a signal, and returns once the decision is durable.
//
// With Execute it is a whole gateway call: it joins an equal call, holds an Ask for
// a while, and waits for the result, which is in the last of the executions.
func (rt *Runtime) Propose(ctx context.Context, who call.Caller, s Signal) (d view.Decision, err error) {
	if rt.observer != nil {
		var ended func(view.Decision, error)
		ctx, ended = rt.observer.Proposing(ctx, who, s)
		defer func() { ended(d, err) }()
	}
	p, err := rt.newProposal(ctx, who, s)
	if err != nil {
		return d, err
	}
	leave, err := rt.shares.enter(p.signal.Agent)
	if err != nil {
		return d, err
	}
	defer leave()
	if s.Waiting != nil {
		s.Waiting = once(s.Waiting)
	}
	if d, err = rt.propose(ctx, who, p, s); errors.Is(err, errTaken) {
		d, err = rt.propose(ctx, who, p, s)
	}
	if errors.Is(err, errTaken) {
		return d, refuse(CodeConflict, "An equal call has used this approval, and its answer is not kept. Send the call again as a new one.")
	}
	return d, err
}

func once[T any](f func(T)) func(T) {
	var once sync.Once
	return func(v T) { once.Do(func() { f(v) }) }
}

func (rt *Runtime) propose(ctx context.Context, who call.Caller, p *proposal, s Signal) (view.Decision, error) {
	var id string
	var made *trace.File
	var sent *job
	peek := true
	err := again(func() (err error) {
		if err := p.begin(rt.store.Snapshot(), true); err != nil {
			return err
		}
		// Facts are not fetched for a call that is halted or a duplicate. If it is no
		// longer so under the lock, the next try fetches them.
		unfetched := peek && p.fetches() && rt.decidedWithoutFacts(ctx, who, p)
		if peek = false; !unfetched {
			if err := rt.fetchFacts(ctx, p); err != nil {
				return err
			}
		}
		id, err = rt.answer(ctx, who, func(t *txn) (string, error) {
			made, sent = nil, nil
			if first, err := t.admitCrossing(p.peer); first != "" || err != nil {
				return first, err
			}
			in, result, err := t.judge(p, nil)
			switch {
			case err != nil:
				return "", err
			case result.Repeats != "":
				return result.Repeats, nil
			case unfetched && !needsNoFacts(in):
				return "", errAgain
			case result.Verdict == decision.Ask && rt.shares.Waiting > 0 && t.Waiting(p.signal.Agent) >= rt.shares.Waiting:
				return "", refuse(CodeTooMany, "The agent %s already has %d Asks waiting, the most that caps.waiting allows. Repeat the call when some are answered.", p.signal.Agent, rt.shares.Waiting)
			}
			// An Ask counts too, since a standing approval may permit it in this commit.
			if result.Verdict != decision.Stop && !p.signal.Execute && rt.store.Shared() {
				if _, err := rt.signers(t.Snapshot().Keys); err != nil {
					return "", err // Its permit could not be signed, and would hold its charge for nobody.
				}
			}
			made = t.applyStandings(t.decide(p, in, result, nil), p, in, result)
			sent = rt.executeIfAsked(ctx, t, made, p)
			return made.ID, nil
		})
		return err
	})
	if made != nil && made.ID != id {
		made, sent = nil, nil // Its batch failed, and another replica has answered the same request since.
	}
	if made != nil {
		rt.shares.charge(p.signal.Agent, recordedSize(made.Body))
	}
	switch {
	case err != nil:
		return view.Decision{}, err
	case p.peer != nil: // It is not held: the peer follows it.
		d, err := rt.show(context.WithoutCancel(ctx), who, id, false)
		d.Repeat = made == nil
		return d, err
	case s.Execute:
		d, err := rt.await(ctx, who, id, sent, s.Waiting)
		if err == nil && p.signal.Price != nil && sent == nil && (d.Status == view.Permitted || d.Status == view.Used) {
			return rt.attend(ctx, who, p, id)
		}
		d.Repeat = made == nil
		return d, err
	case made != nil && len(made.Ballots) == 0:
		return rt.withPermit(made, made.View(trace.Agents))
	default:
		return rt.Decision(ctx, who, id, 0)
	}
}

func (rt *Runtime) decidedWithoutFacts(ctx context.Context, who call.Caller, p *proposal) (decided bool) {
	_ = rt.read(ctx, who, func(t *txn) error { // On an error the facts are fetched, and the writer judges.
		in, _, done, _ := p.draft.Screen(t.Now(), t.state(p, nil, false))
		decided = done && needsNoFacts(in)
		return nil
	})
	return decided
}

func needsNoFacts(in decision.Input) bool {
	return len(in.Evidence.Halts) > 0 || in.Evidence.Void != "" || in.Evidence.Duplicate != nil
}

// newProposal works out whose call this is, and in which run.
func (rt *Runtime) newProposal(ctx context.Context, who call.Caller, s Signal) (*proposal, error) {
	if err := allow(who, "propose a call", call.RoleAgent, call.RoleApp); err != nil {
		return nil, err
	}
	if s.Action == "" {
		return nil, refuse(CodeInvalid, "action is missing; name the action to propose.")
	}
	if err := checkNames("action", s.Action, "agent", s.Agent, "purpose", s.Purpose); err != nil {
		return nil, err
	}
	if who.Role != call.RoleApp && len(s.Facts) > 0 {
		return nil, refuse(CodeForbidden, "Only an app can vouch for facts. Send what the agent says as claims.")
	}
	origin, err := rt.origin(ctx, who, s.Agent, s.Run, s.Delegation)
	if err != nil {
		return nil, err
	}
	if origin.purpose != "" && s.Purpose != "" && s.Purpose != origin.purpose {
		return nil, refuse(CodeForbidden, "This run's purpose is %q, and a call cannot change it; leave purpose out.", origin.purpose)
	}
	purpose := cmp.Or(origin.purpose, s.Purpose)
	for _, link := range slices.Backward(origin.chain) {
		purpose = cmp.Or(purpose, link.Purpose)
	}
	return &proposal{
		signal: decision.Signal{
			Agent: origin.agent, Action: s.Action, Args: s.Args, Purpose: purpose, Principal: origin.principal,
			Paths: s.Paths, Chain: origin.chain, Execute: s.Execute, Event: cmp.Or(s.event, origin.event),
		},
		by: who.Token, run: origin.run, home: origin.home, delegation: s.Delegation,
		upstreams: rt.upstreams, live: s.Live, proposed: s.Args, peer: s.peer,
		claims: s.Claims, envelope: s.Envelope, vouched: vouchedNow(s.Facts, rt.now()),
	}, nil
}

// judge finishes a proposal under the lock, on the state as it is now. The decision
// that a recheck or an edit concerns is passed as self, so that it is not in its own way.
func (t *txn) judge(p *proposal, self *store.Decision) (decision.Input, decision.Result, error) {
	if s := t.Snapshot(); s.Policy != p.policy || s.Tools[p.signal.Action] != p.tool {
		return decision.Input{}, decision.Result{}, errAgain
	}
	return p.draft.Finish(t.Now(), t.state(p, self, true))
}
