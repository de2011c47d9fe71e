package lifecycle

import (
	"context"
	"errors"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

// recountSize keeps a recount's leaf well inside the 64 KiB of a tile's entry.
const recountSize = 500

// Publish makes p the active policy, unless it already is. Every decision after its
// record is made under it, even one whose facts were being fetched.
func (rt *Runtime) Publish(ctx context.Context, p *policy.Policy) error {
	defer rt.catalog.announce()
	err := rt.system(ctx, func(t *txn) error { t.publish(p); return nil })
	if err == nil {
		rt.replica.file.Store(&p.Digest)
	}
	return err
}

// publishFirst publishes the policy that the Runtime starts with. A replica holds back
// one that has been replaced, or a restart on a stale file would roll every replica back.
func (rt *Runtime) publishFirst(t *txn, p *policy.Policy) {
	rt.replica.file.Store(&p.Digest)
	if !rt.store.Shared() || !t.Published(p.Digest) {
		t.publish(p)
	} else if active := t.policy(); active.Digest != p.Digest {
		rt.log.Warn(staleFile, "file", p.Digest, "active", active.Digest)
	}
}

const staleFile = "this replica's policy file is not the active policy; bring the file up to date, or to publish it again change its version"

func (t *txn) publish(p *policy.Policy) {
	if active := t.policy(); active != nil && active.Digest == p.Digest {
		return
	}
	t.recount(p)
	t.add(record.Record{
		Leaf: ledger.Leaf{Kind: ledger.KindPolicy, Policy: p.Digest},
		Body: &record.PolicyBody{Version: p.Version, Source: p.Source, Compiled: p},
	})
}

// recount records the keys that past charges have under the per expressions that
// are new in p. They go in leaves, so that totals can be rebuilt without any body.
func (t *txn) recount(p *policy.Policy) {
	open := map[string]*record.Recount{}
	flush := func(terms *record.Recount) {
		t.add(record.Record{Leaf: ledger.Leaf{Kind: ledger.KindRecount}, Terms: terms})
		delete(open, terms.Per)
	}
	for d, limit := range t.Uncounted(t.policy(), p) {
		if limit.Per == nil || d.Terms.Keys[limit.PerID] != "" {
			continue
		}
		terms := open[limit.PerID]
		if terms == nil {
			terms = &record.Recount{Per: limit.PerID, Keys: map[string]string{}}
			open[limit.PerID] = terms
		}
		terms.Keys[d.ID] = store.AnyKey
		if key, err := t.perKey(p, limit, d); err == nil {
			terms.Keys[d.ID] = t.perHash(key)
		}
		if len(terms.Keys) == recountSize {
			flush(terms)
		}
	}
	for _, terms := range open {
		flush(terms)
	}
}

// perKey returns a past call's key under a limit.
func (t *txn) perKey(p *policy.Policy, limit *policy.Limit, d *store.Decision) (string, error) {
	r := t.Record(d.GrantIndex)
	if r.Erased() {
		return "", errors.New("the decision was erased")
	}
	body := record.As[record.RulingBody](r.Body)
	if key, ok := body.Result.Keys[limit.PerID]; ok {
		return key, nil
	}
	return decision.PerKey(p, limit, body.Input, body.Result)
}

// PolicyFailed notes why the policy's file could not be loaded. A nil error clears it.
func (rt *Runtime) PolicyFailed(err error) {
	if err == nil {
		rt.policyError.Store(nil)
		return
	}
	rt.policyError.Store(new(err.Error()))
}

// Policy describes the active policy.
func (rt *Runtime) Policy(_ context.Context, who call.Caller) (view.Policy, error) {
	v, err := rt.PolicyWithSource(who)
	v.Source = nil
	return v, err
}

// PolicyWithSource is Policy with its files, which the same roles can read in the ledger.
func (rt *Runtime) PolicyWithSource(who call.Caller) (view.Policy, error) {
	if err := allow(who, "read the policy", call.RoleAdmin, call.RoleAuditor); err != nil {
		return view.Policy{}, err
	}
	s := rt.store.Snapshot()
	v := view.Policy{Version: s.Policy.Version, Digest: s.Policy.Digest, Since: s.Since, Warnings: []string{}, Source: new(view.PolicySource(s.Policy.Source))}
	for _, warning := range s.Policy.Warnings {
		v.Warnings = append(v.Warnings, warning.String())
	}
	if rt.store.Shared() && *rt.replica.file.Load() != v.Digest {
		v.Warnings = append(v.Warnings, staleFile)
	}
	if text := rt.policyError.Load(); text != nil {
		v.Error = *text
	}
	return v, nil
}
