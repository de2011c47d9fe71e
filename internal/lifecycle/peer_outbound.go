package lifecycle

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/trace"
	"github.com/runtime-os/runtimeos/internal/view"
)

// withdrawalTime is how long a peer has to confirm that an overdue call is withdrawn, before it counts as unknown.
const withdrawalTime = time.Minute

// Remote is an Upstream that is another organisation's Runtime. Its calls may wait there
// for a vote, so a Reply may be Running. Unlike a Lasting one's, they have not succeeded by then.
type Remote interface {
	Upstream
	// Wait is the longest that a call may stay there.
	Wait() time.Duration
	// Withdraw cancels a call there if it still waits, and returns where it then stands.
	Withdraw(ctx context.Context, e Errand) (Reply, error)
	// Borrowed returns the delegations that we held there when it was last asked.
	Borrowed() []view.Delegation
	// Renounce revokes one of those there, and reports whether it is one.
	Renounce(ctx context.Context, delegation string) (bool, error)
}

// Proof is a Remote's signed word on a call.
type Proof struct {
	Cites    record.Citation
	Crossing *ledger.Crossing
	// Until is the Errand's.
	Until time.Time
}

// Errand is an execution that is sent to a Remote.
type Errand struct {
	Decision, Execution string
	Action              string
	Args                call.Args
	// Until is when our authority for it ends.
	Until time.Time
	// Open says that only the peer can tell what comes of it.
	Open bool
	// GiveUp, if set, is why it must be withdrawn.
	GiveUp string
}

// Errand returns an execution as its Remote needs it.
func (rt *Runtime) Errand(ctx context.Context, execution string) (errand Errand, err error) {
	err = rt.read(ctx, call.Caller{}, func(t *txn) error {
		d, e := t.Execution(execution)
		if d == nil {
			return notFound("execution", execution)
		}
		errand = rt.errand(t, d, e)
		return nil
	})
	return errand, err
}

// Errands returns those of a Remote's calls that are open.
func (rt *Runtime) Errands(ctx context.Context, upstream string) (open map[string]Errand, err error) {
	err = rt.read(ctx, call.Caller{}, func(t *txn) error {
		open = map[string]Errand{}
		take := func(d *store.Decision) {
			for _, e := range d.Executions {
				if d.Upstream == upstream && followed(&e) {
					open[e.ID] = rt.errand(t, d, &e)
				}
			}
		}
		for _, id := range t.Running() {
			take(t.Decision(id))
		}
		for d := range t.Decisions(store.Filter{Outcome: call.Unknown}) {
			take(d)
		}
		return nil
	})
	return open, err
}

func followed(e *store.Execution) bool {
	return e.Abroad() || e.Outcome == call.Unknown && e.Owner != ""
}

func (rt *Runtime) errand(t *txn, d *store.Decision, e *store.Execution) Errand {
	remote, ok := rt.upstreams[d.Upstream].(Remote)
	if !ok {
		return Errand{}
	}
	f := trace.Open(t.Tx, d)
	errand := Errand{
		Decision: d.ID, Execution: e.ID, Action: d.Action, Args: f.Body.Input.Signal.Args, Open: followed(e),
		Until: policy.Earliest(policy.Earliest(e.Started.Add(remote.Wait()), f.Body.Result.Until), t.Run(d.Run).Expires),
	}
	switch errand.GiveUp = t.voided(d); {
	case errand.GiveUp != "":
	case len(t.halts(d.Agents(), d.Action, d.Upstream, d.Run, d.Terms.Home)) > 0:
		errand.GiveUp = "A halt covers the call."
	case !decision.Offered(t.policy(), t.grantor(d), d.Action):
		errand.GiveUp = "The policy no longer grants the call."
	case !t.Now().Before(errand.Until):
		errand.GiveUp = "It had waited there for as long as it may."
	}
	return errand
}

func (t *txn) grantor(d *store.Decision) string {
	if link := t.Delegation(d.Terms.Delegation); link != nil {
		return t.lender(link)
	}
	return d.Agent
}

// Conclude records a Remote's later word on an errand, if that is news.
func (rt *Runtime) Conclude(ctx context.Context, errand Errand, reply Reply) error {
	var f *trace.File
	err := rt.read(ctx, call.Caller{}, func(t *txn) (err error) { f, err = t.file(errand.Decision, false); return err })
	if err == nil {
		rt.finish(&job{Job: Job{Decision: f.ID, Execution: errand.Execution, Agent: f.Agent}, ruling: f.Body, caller: context.WithoutCancel(ctx)}, reply)
	}
	return err
}

// cite adds a peer's proof to an outcome, which may then say that the call goes on.
func (o *outcome) cite(p *Proof, said call.Outcome, now time.Time) {
	if p == nil {
		return
	}
	o.terms.Peer, o.body.Peer = &p.Cites, p.Crossing
	if until := p.Until.Add(withdrawalTime); said == call.Running && now.Before(until) {
		o.outcome, o.terms = call.Running, record.Outcome{Peer: &p.Cites, Until: until}
	}
}

// news reports whether the gateway's outcome is to be recorded. If an execution is already
// unknown a late answer still counts, unless a person has settled it.
func (o *outcome) news(e *store.Execution) bool {
	cites := o.terms.Peer
	switch {
	case e.Outcome != call.Running && e.Outcome != call.Unknown:
		return false
	case cites == nil:
		return e.Outcome == call.Running || o.outcome != call.Unknown
	case e.Peer == nil:
		return true
	case cites.Decision != e.Peer.Decision || cites.Index < e.Peer.Index:
		return false // It is stale, or contradicts what the peer has proved.
	}
	return o.outcome != e.Outcome || cites.Status != e.Peer.Status
}

// cancelAbroad withdraws a call of the caller's that a peer has, and reports whether it is one.
func (rt *Runtime) cancelAbroad(ctx context.Context, who call.Caller, id string) (bool, error) {
	var errand Errand
	var f *trace.File
	err := rt.read(ctx, who, func(t *txn) error {
		if d := t.Decision(id); d != nil && t.owns(d) && len(d.Executions) > 0 {
			f, errand = trace.Open(t.Tx, d), rt.errand(t, d, &d.Executions[len(d.Executions)-1])
		}
		return nil
	})
	if err != nil || !errand.Open {
		return false, err
	}
	errand.GiveUp = who.Name + " cancelled it."
	reply, err := rt.withdraw(ctx, f.Upstream, errand)
	if err != nil {
		return true, err
	}
	if !reply.NoEffect {
		return true, refuse(CodeConflict, "%s has already started the call, so there is nothing to cancel.", f.Upstream)
	}
	return true, rt.write(urgent(ctx), who, func(t *txn) error {
		if t.Decision(id).Owed { // Its caller knows, so an equal call is a new one.
			t.add(record.Record{Leaf: ledger.Leaf{Kind: ledger.KindCollection, ID: id}})
		}
		return nil
	})
}

// withdrawToSettle keeps a call that may yet be approved at a peer from being settled as failed.
func (rt *Runtime) withdrawToSettle(ctx context.Context, who call.Caller, f *trace.File, execution string) error {
	if _, ok := rt.upstreams[f.Upstream].(Remote); !ok {
		return nil
	}
	var errand Errand
	err := rt.read(ctx, who, func(t *txn) error {
		// Where the peer has started it, or its deadline has passed, no vote there can change anything.
		if d, e := t.Execution(execution); e.Outcome == call.Unknown && (e.Peer == nil || e.Peer.Status == string(view.Pending)) && t.admitReport(f, e) == nil {
			errand = rt.errand(t, d, e)
			errand.Open = errand.Open && t.Now().Before(errand.Until)
		}
		return nil
	})
	if err != nil || !errand.Open {
		return err
	}
	errand.GiveUp = who.Name + " settled it as failed."
	_, err = rt.withdraw(ctx, f.Upstream, errand)
	return err
}

// withdraw has a peer cancel a call, and records its answer.
func (rt *Runtime) withdraw(ctx context.Context, upstream string, errand Errand) (Reply, error) {
	remote := rt.upstreams[upstream].(Remote)
	asking, cancel := context.WithTimeout(ctx, remote.Timeout())
	defer cancel()
	reply, err := remote.Withdraw(asking, errand)
	if err != nil {
		return reply, refuse(CodeUnavailable, "%s has not confirmed that the call is withdrawn, so it may still run there until %s. Repeat the request.",
			upstream, errand.Until.UTC().Format(time.RFC3339))
	}
	return reply, rt.Conclude(ctx, errand, reply)
}

func (rt *Runtime) remotes(yield func(string, Remote) bool) {
	for _, name := range slices.Sorted(maps.Keys(rt.upstreams)) {
		if remote, ok := rt.upstreams[name].(Remote); ok && !yield(name, remote) {
			return
		}
	}
}

// borrowed returns the delegations that peers have made to this organisation.
func (rt *Runtime) borrowed(who call.Caller, p Paging) (all []view.Delegation) {
	if !seesAll(who) || p.Cursor != "" {
		return nil
	}
	for name, remote := range rt.remotes {
		for _, d := range remote.Borrowed() {
			d.From, d.Upstream = name, name
			all = append(all, d)
		}
	}
	return all
}

// renounce revokes, for an admin, a delegation that a peer has made. If none has, it returns otherwise.
func (rt *Runtime) renounce(ctx context.Context, who call.Caller, id string, otherwise error) error {
	if _, ok := record.DelegationID.Index(id); !ok || who.Role != call.RoleAdmin {
		return otherwise
	}
	var doubt error
	for name, remote := range rt.remotes {
		switch held, err := remote.Renounce(ctx, id); {
		case err != nil:
			doubt = refuse(CodeUnavailable, "It is not a delegation of this Runtime's, and %s could not be asked to revoke it: %v. To stop calls meanwhile, halt that upstream.", name, err)
		case held:
			rt.log.Info("a peer's delegation was given up", "upstream", name, "delegation", id, "by", who.Token)
			return nil
		}
	}
	return cmp.Or(doubt, otherwise)
}
