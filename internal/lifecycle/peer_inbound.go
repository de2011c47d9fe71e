package lifecycle

import (
	"context"
	"slices"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

// peerSkew is how far two organisations' clocks may differ.
const peerSkew = 5 * time.Minute

// PeerCall is a peer's call, whose proof has been checked against its token's key.
type PeerCall struct {
	Proof *ledger.Crossing
	// Cites is the peer's decision. A fact has none, and may only be a read.
	Cites record.Citation
	Args  call.Args
	// Started and SendBy are from the peer's record of its execution.
	Started, SendBy time.Time
}

// PeerKey returns the ledger key that a peer's token was issued for.
func (rt *Runtime) PeerKey(ctx context.Context, who call.Caller) (key string, err error) {
	if err := allow(who, "call as another organisation", call.RolePeer); err != nil {
		return "", err
	}
	err = rt.read(ctx, who, func(t *txn) error {
		if err := t.checkToken(); err != nil {
			return err
		}
		key = t.Token(who.Token).Key
		return nil
	})
	return key, err
}

func (r TokenRequest) checkKey(own string) error {
	switch {
	case r.Role != call.RolePeer && r.Key == "":
		return nil
	case r.Role != call.RolePeer:
		return refuse(CodeInvalid, "key is only for the role peer.")
	case r.Name == "":
		return refuse(CodeInvalid, "name is missing; give the agent that stands for the other organisation in the policy.")
	case r.Key == "":
		return refuse(CodeInvalid, "key is missing; give what `runtimeos ledger key` prints at the other organisation.")
	case ledger.OriginOf(r.Key) == own:
		return refuse(CodeInvalid, "key is this Runtime's own; give the other organisation's.")
	}
	if err := ledger.CheckKey(r.Key); err != nil {
		return refuse(CodeInvalid, "key: %v.", err)
	}
	return checkNames("key", r.Key)
}

// Origin returns the name of the ledger.
func (rt *Runtime) Origin() string { return ledger.OriginOf(rt.keys.Current().Ledger.VerifierKey()) }

// ProposeForPeer decides a peer's call as one by the agent that stands for it, under a
// delegation, and returns the decision's id. A repeat gets the first decision.
func (rt *Runtime) ProposeForPeer(ctx context.Context, who call.Caller, c PeerCall) (string, error) {
	if err := allow(who, "call as another organisation", call.RolePeer); err != nil {
		return "", err
	}
	s := Signal{Action: c.Proof.Action, Args: c.Args, Execute: true, peer: &c}
	err := rt.read(ctx, who, func(t *txn) error {
		action, err := t.policy().Action(s.Action)
		if c.Cites.Decision == "" && (err != nil || action.Effect != policy.Read) {
			return refuse(CodeForbidden, "A fact can only be a read, and %s is not one here.", call.Shorten(s.Action, 60))
		}
		if tool := t.Snapshot().Tools[s.Action]; tool != nil && tool.Kind != "" {
			return refuse(CodeForbidden, "%s is not a tool, and a peer can call only tools.", s.Action)
		}
		held := rt.loans.to(t, who.Name)
		if len(held) == 0 {
			return refuse(CodeForbidden, "Nothing that expires is delegated to %s. The other organisation must run `runtimeos delegate` with a --ttl.", who.Name)
		}
		// Where none would let it through, one is still named, so that the Stop is on record.
		grants := func(d *store.Delegation) bool { return t.lends(d, s.Action) }
		live := func(d *store.Delegation) bool { return t.stands(d) && grants(d) }
		chosen := slices.IndexFunc(held, live)
		if chosen < 0 {
			chosen = max(slices.IndexFunc(held, grants), 0)
		}
		s.Delegation = held[chosen].ID
		return nil
	})
	if err != nil {
		return "", err
	}
	who.Role = call.RoleAgent
	d, err := rt.Propose(ctx, who, s)
	if err == nil && c.Cites.Decision == "" && d.Status == view.Pending {
		_, err = rt.Cancel(context.WithoutCancel(ctx), who, d.ID) // No fact waits for a vote.
	}
	return d.ID, err
}

// admitCrossing returns the decision that a peer's call already has, or refuses one that is too late.
func (t *txn) admitCrossing(c *PeerCall) (string, error) {
	if c == nil {
		return "", nil
	}
	switch id, known := t.Crossed(c.Cites); {
	case id != "":
		return id, t.answersTo(id)
	case known:
		return "", refuse(CodeForbidden, "This call was given up before it arrived, and is never run.")
	case !t.Now().Before(c.Proof.Until.Add(c.slack())) || !c.SendBy.IsZero() && t.Now().After(c.SendBy.Add(peerSkew)):
		return "", refuse(CodeForbidden, "This call arrived after its deadline, at %s. If it was not held up, check both clocks.", t.Now().UTC().Format(time.RFC3339))
	}
	return "", nil
}

// slack is for a fact, whose few seconds would otherwise need the clocks to agree.
func (c *PeerCall) slack() time.Duration {
	if c.Cites.Decision == "" {
		return peerSkew
	}
	return 0
}

// cite makes a new decision name the peer's, and returns when an Ask must end.
func (r *ruling) cite(c *PeerCall, until time.Time) time.Time {
	if c == nil {
		return until
	}
	r.terms.Peer, r.body.Peer = &c.Cites, c.Proof
	return policy.Earliest(until, c.Proof.Until.Add(c.slack()))
}

func (t *txn) answersTo(id string) error {
	if t.Decision(id).Agent != t.who.Name {
		return refuse(CodeForbidden, "This call was made as another agent than this token's.")
	}
	return nil
}

// FindForPeer returns the id of the decision on a peer's call, and cancels that if told
// to and it still waits. If there is none it returns "", and the call can never arrive.
func (rt *Runtime) FindForPeer(ctx context.Context, who call.Caller, c PeerCall, withdraw bool) (id string, err error) {
	if err := allow(who, "call as another organisation", call.RolePeer); err != nil {
		return "", err
	}
	err = rt.write(urgent(ctx), who, func(t *txn) error {
		var known bool
		switch id, known = t.Crossed(c.Cites); {
		case id != "":
			if err := t.answersTo(id); err != nil {
				return err
			}
			d := t.Decision(id)
			if t.catchUp(d); withdraw && d.Open() {
				t.close(d, view.Cancelled, "", who.Name+" withdrew it.")
			}
		case known:
		case t.Loss() != nil && c.Started.Before(t.Loss().At.Add(peerSkew)):
			return refuse(CodeConflict, "This Runtime has lost records, so it cannot tell what became of the call.")
		default:
			t.add(record.Record{
				Leaf:  ledger.Leaf{Kind: ledger.KindRefusal},
				Terms: &record.Refusal{Of: "call", Code: CodeNotFound, Peer: &c.Cites},
				Body:  &record.Note{By: who.Name, Reason: "The peer asked after a call that had not arrived. It will be refused if it does."},
			})
		}
		return nil
	})
	return id, err
}

// AwaitNews waits, for at most so long, until a decision has a record past an index and is not running.
func (rt *Runtime) AwaitNews(ctx context.Context, id string, after int64, wait time.Duration) error {
	waiting, cancel := rt.patience(ctx, wait)
	defer cancel()
	return rt.watch(id, func() (again context.Context, err error) {
		err = rt.read(ctx, call.Caller{}, func(t *txn) error {
			d := t.Decision(id)
			if again = nil; d != nil && waiting.Err() == nil && (slices.Max(append([]int64{d.Index}, d.Later...)) <= after || d.Has(call.Running)) {
				again = waiting
			}
			return nil
		})
		return again, err
	})
}
