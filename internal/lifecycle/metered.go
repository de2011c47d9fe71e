package lifecycle

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"slices"
	"strconv"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

// quote has an upstream price the proposal. What it withholds is hashed at once,
// unless the policy reads it: that is hashed for the record, after it was judged.
func (p *proposal) quote(upstream Metered) error {
	if !p.signal.Execute {
		return refuse(CodeInvalid, "%s is priced and run by the gateway, so it has no permit to hand out; set execute to true.", p.signal.Action)
	}
	q, err := upstream.Quote(p.proposed, p.envelope)
	if err != nil {
		return refuse(CodeInvalid, "%v", err)
	}
	reads := decision.Reads(p.policy, p.signal)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(q.Withhold))) {
		switch _, given := q.Args.Fields()[name]; {
		case !given:
		case reads(name):
			p.private = append(p.private, name)
		default:
			p.signal.Withheld = append(p.signal.Withheld, name)
		}
	}
	p.whole, p.signal.Price = q.Args, &decision.Price{Target: q.Target, Amount: q.Amount, Unpriced: q.Unpriced}
	if p.signal.Args, err = hashed(q.Args, p.signal.Withheld); err == nil {
		p.public, err = hashed(p.signal.Args, p.private)
	}
	return err
}

// hashed returns args with the named ones replaced by the hash and size of their canonical form.
func hashed(args call.Args, names []string) (call.Args, error) {
	if len(names) == 0 {
		return args, nil
	}
	fields := map[string]any{}
	for _, name := range names {
		text := call.Canonical(args.Fields()[name])
		sum := sha256.Sum256(text)
		fields[name] = map[string]any{"sha256": hex.EncodeToString(sum[:]), "bytes": json.Number(strconv.Itoa(len(text)))}
	}
	return args.With(fields)
}

// withhold hashes what was judged in full. An Ask keeps it for the approver and the
// recheck, but out of exports and notices.
func (r *ruling) withhold(p *proposal) {
	switch signal := &r.body.Input.Signal; {
	case len(p.private) == 0:
	case r.leaf.Kind == ledger.KindDecision && r.body.Result.Verdict != decision.Ask:
		signal.Args, signal.Withheld = p.public, slices.Concat(signal.Withheld, p.private)
	default:
		r.body.Redact = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.body.Redact, p.private))))
	}
}

var errTaken = errors.New("an equal call has used the permit")

// attend runs a metered call that was approved, now that its caller is here with its content.
func (rt *Runtime) attend(ctx context.Context, who call.Caller, p *proposal, id string) (view.Decision, error) {
	_, sent, err := rt.spend(context.WithValue(ctx, requestKey{}, nil), who, id, p, func(t *txn, d *store.Decision) error {
		if d == nil || d.Status != view.Permitted || d.Terms.Call != t.callHash(p.signal) {
			return errTaken
		}
		if refusal := t.admitExecution(d); refusal != nil {
			return t.refused("redemption", id, refusal)
		}
		return nil
	})
	if err != nil {
		return view.Decision{}, err
	}
	return rt.await(ctx, who, id, sent, nil)
}
