package lifecycle

import (
	"cmp"
	"context"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/permit"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/trace"
	"github.com/runtime-os/runtimeos/internal/view"
)

// reportTime is the least time that a caller has to report on a call that it runs
// itself. After that the outcome is unknown, until it is reported or settled.
const reportTime = 5 * time.Minute

// Redemption is a permit with the call that it is shown for.
type Redemption struct {
	Permit string
	Action string
	Args   call.Args
}

// Redeem spends one execution of a permit. The spend is durable before Redeem
// returns, so a crash can lose an execution but never repeat one. The gateway runs
// an upstream's action, and Redeem waits for it; any other is the caller's to run.
func (rt *Runtime) Redeem(ctx context.Context, who call.Caller, r Redemption) (view.Execution, error) {
	if err := allow(who, "redeem a permit", call.RoleAgent, call.RoleApp, call.RoleExecutor); err != nil {
		return view.Execution{}, err
	}
	claims, err := rt.verifyPermit(ctx, rt.store.Snapshot().Keys, r.Permit)
	if err != nil {
		claims = permit.Claims{}
	}
	leave, err := rt.shares.enter(who.Name)
	if err != nil {
		return view.Execution{}, err
	}
	defer leave()
	id, _, err := rt.spend(ctx, who, claims.Decision, nil, func(t *txn, d *store.Decision) error {
		if d == nil || d.Granted.IsZero() || d.Terms.Metered {
			return t.refused("redemption", "", refuse(CodePermitInvalid, "This is not a permit that this Runtime issued."))
		}
		if refusal := t.admitRedemption(d, claims, r); refusal != nil {
			if refusal.Code == CodePermitMismatch {
				return t.mismatched(d, r, refusal)
			}
			return t.refused("redemption", d.ID, refusal)
		}
		return nil
	})
	if err != nil {
		return view.Execution{}, err
	}
	return rt.awaitExecution(ctx, who, claims.Decision, id)
}

// spend records one execution of a decision that admit lets through, after a recheck if
// the policy has changed. It returns the execution's id, and its job if it has one.
func (rt *Runtime) spend(ctx context.Context, who call.Caller, decisionID string, present *proposal, admit func(*txn, *store.Decision) error) (id string, sent *job, err error) {
	var p *proposal // set once the writer has found that the call must be checked again
	var stale *trace.File
	caller := ctx
	if present == nil {
		caller = context.WithoutCancel(ctx) // The result can be read later, so none is missed.
	}
	err = again(func() error {
		var problem error
		if stale != nil {
			p = reopen(stale)
			problem = rt.refresh(ctx, p)
		}
		id, err = rt.answer(ctx, who, func(t *txn) (string, error) {
			d := t.Decision(decisionID)
			if err := admit(t, d); err != nil {
				return "", err
			}
			f := trace.Open(t.Tx, d)
			if t.outdated(d) {
				if p == nil {
					stale = f
					return "", errAgain
				}
				if problem != nil {
					return "", problem
				}
				if f, err = t.recheckPermitted(f, p); err != nil {
					return "", err
				}
			}
			var e *store.Execution
			e, sent = rt.execute(caller, t, f, present)
			return e.ID, nil
		})
		return err
	})
	return id, sent, err
}

func (t *txn) admitRedemption(d *store.Decision, claims permit.Claims, r Redemption) *Refusal {
	if t.who.Role == call.RoleAgent && !t.owns(d) {
		return refuse(CodePermitInvalid, "This permit was issued to another caller.")
	}
	if claims.LedgerIndex != d.GrantIndex { // A retired key may have signed it.
		return refuse(CodePermitInvalid, "This is not a permit that this Runtime issued.")
	}
	if r.Action != d.Action || r.Args.SHA256() != claims.ArgsSHA256 {
		return refuse(CodePermitMismatch, "The permit is for another action or other arguments. Send the call exactly as it was permitted, or propose the new one.")
	}
	if d.Status == view.Permitted && store.Body[record.RulingBody](t.Tx, d.GrantIndex).Input.Signal.Args.SHA256() != claims.ArgsSHA256 {
		return refuse(CodePermitInvalid, "This is not a permit that this Runtime issued.") // Its key may have been stolen.
	}
	return t.admitExecution(d)
}

func (t *txn) admitExecution(d *store.Decision) *Refusal {
	t.catchUp(d)
	if why := t.voided(d); why != "" && d.Open() {
		t.close(d, view.Stopped, decision.CodeExpired, why)
		return refuse(CodePermitRevoked, "%s", why)
	}
	switch d.Status {
	case view.Permitted:
	case view.Used:
		return refuse(CodePermitUsed, "The permit has been used as often as it allows. Do not run the call.")
	case view.Expired:
		return refuse(CodePermitExpired, "The permit has expired. Propose the call again.")
	default:
		return refuse(CodePermitRevoked, "The permit was revoked: its decision is %s.", d.Status)
	}
	if halts := t.halts(d.Agents(), d.Action, d.Upstream, d.Run, d.Terms.Home); len(halts) > 0 {
		return refuse(CodePermitRevoked, "The call is halted (%s), and no permit for it can be redeemed until the halt ends.", halts[0].ID)
	}
	return nil
}

// outdated reports whether the policy, the tool or who offers it has changed since d's ruling.
func (t *txn) outdated(d *store.Decision) bool {
	tool := cmp.Or(t.Snapshot().Tools[d.Action], &store.Tool{})
	return d.Policy != t.policy().Digest || d.Upstream != tool.Upstream || tool.Held
}

// recheckPermitted decides a permitted call again, and revokes its permit unless it
// is still Act, or still what was approved.
func (t *txn) recheckPermitted(f *trace.File, p *proposal) (*trace.File, error) {
	in, result, err := t.judgeAgain(p, f)
	if err != nil {
		return nil, err
	}
	r := t.newRecheck(f, p, in, result)
	holds := result.Verdict == decision.Act && result.Target == f.Body.Result.Target
	if len(f.Approvers()) > 0 {
		holds = result.Verdict != decision.Stop && decision.Covers(f.Body.Result, result) && t.approvalHolds(f, r)
	}
	if holds && r.renew(f, p.action.Permit, t.Now()) {
		return t.record(r), nil
	}
	r.keepTerms(f)
	t.record(r)
	return nil, t.refused("redemption", f.ID, refuse(CodePermitRevoked, "The policy has changed, and no longer permits this call as it stands. Propose it again."))
}

// addExecution records a redemption. The owner is empty unless the gateway sends the call.
func (t *txn) addExecution(d *store.Decision, owner string, deadline time.Time) *store.Execution {
	id, status := record.ExecutionID.New(t.Now(), t.Size()), view.Permitted
	if len(d.Executions)+1 >= d.Terms.Permit.MaxExecution {
		status = view.Used
	}
	t.add(record.Record{
		Leaf:  ledger.Leaf{Kind: ledger.KindExecution, ID: d.ID, Execution: id, Upstream: d.Upstream, Status: string(status)},
		Terms: &record.Execution{Owner: owner, Deadline: deadline},
	})
	return t.Decision(d.ID).Execution(id)
}

// withPermit adds the signed permit to the proposer's view of a permitted decision.
func (rt *Runtime) withPermit(f *trace.File, v view.Decision) (view.Decision, error) {
	if f.Status != view.Permitted {
		return v, nil
	}
	var err error
	v.Permit, err = rt.sign(f)
	return v, err
}

func (rt *Runtime) sign(f *trace.File) (string, error) {
	return rt.signPermit(rt.store.Snapshot().Keys, permit.Claims{
		Decision: f.ID, Agent: f.Agent, Action: f.Action, Target: f.Body.Result.Target, Scope: f.Body.Scope,
		ArgsSHA256: f.Body.Input.Signal.Args.SHA256(), Issuer: rt.url, Issued: f.Granted, Expires: f.Terms.Permit.Expires,
		MaxExecution: f.Terms.Permit.MaxExecution, LedgerIndex: f.GrantIndex,
	})
}
