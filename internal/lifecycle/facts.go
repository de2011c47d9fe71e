package lifecycle

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/trace"
)

const (
	// factTimeout caps the wait for one fact, so that a decision never hangs on it.
	factTimeout = 10 * time.Second
	// maxFact is the largest fact, which every decision that reads it records.
	maxFact = 1 << 20
)

// factFailure is how fetching a fact failed.
type factFailure int

const (
	unreachable factFailure = iota + 1
	declined                // the upstream answered with an error
)

// fetchFacts fetches a proposal's facts with the Runtime's own authority, and then
// evaluates all that needs no lock.
func (rt *Runtime) fetchFacts(ctx context.Context, p *proposal) error {
	outset := decision.Outset{Now: rt.now()}
	if p.action != nil && p.action.ReadsRun {
		if err := rt.read(ctx, call.Caller{}, func(t *txn) error { outset = t.outset(p); return nil }); err != nil {
			return err
		}
	}
	p.draft.SetOutset(outset)
	for calls := p.draft.NextFacts(); len(calls) > 0; calls = p.draft.NextFacts() {
		facts, failures := make([]decision.Fact, len(calls)), make([]factFailure, len(calls))
		var wg sync.WaitGroup
		for i, c := range calls {
			wg.Go(func() { facts[i], failures[i] = rt.fetchFact(ctx, p, c) })
		}
		wg.Wait()
		for i, c := range calls {
			if p.draft.SetFact(c.Name, facts[i]); failures[i] != 0 {
				if p.failed == nil {
					p.failed = map[string]factFailure{}
				}
				p.failed[c.Name] = failures[i]
			}
		}
	}
	p.draft.Evaluate()
	return nil
}

func (t *txn) outset(p *proposal) decision.Outset {
	body := (&state{txn: t, run: t.runOf(p, p.run, false)}).runBody()
	return decision.Outset{Now: t.Now(), Task: body.Task, Cwd: body.Cwd}
}

func (rt *Runtime) fetchFact(ctx context.Context, p *proposal, c decision.FactCall) (decision.Fact, factFailure) {
	if c.Event != "" {
		return rt.latestReading(ctx, c)
	}
	fact := decision.Fact{Source: string(policy.FromCall) + " " + c.Action, At: rt.now().UTC()}
	absent := func(how factFailure, format string, args ...any) (decision.Fact, factFailure) {
		fact.Error = fmt.Sprintf(format, args...)
		return fact, how
	}
	s := rt.store.Snapshot()
	tool := s.Tools[c.Action]
	if tool == nil {
		return absent(unreachable, "no upstream offers %s", c.Action)
	}
	if slices.ContainsFunc(s.Halts, func(h *store.Halt) bool {
		return covers(h, scope{action: c.Action, effect: policy.Read, upstream: tool.Upstream})
	}) {
		return absent(unreachable, "%s is halted", c.Action)
	}
	if tool.Held {
		return absent(unreachable, "%s has changed, and is held", c.Action)
	}
	ctx, cancel := context.WithTimeout(ctx, min(rt.upstream(tool.Upstream).Timeout(), factTimeout))
	defer cancel()
	reply := rt.perform(ctx, tool.Upstream, Job{Agent: p.signal.Agent, Principal: p.signal.Principal, Action: c.Action, Args: c.Args, Read: true})
	if reply.Result == nil {
		return absent(unreachable, "%s", reply.Error)
	}
	value, err := reply.Result.Value()
	if err != nil {
		return absent(unreachable, "its result cannot be read: %v", err)
	}
	raw, err := call.Marshal(value)
	switch {
	case err != nil || len(raw) > maxFact:
		return absent(declined, "its result is larger than %d MiB", maxFact>>20)
	case reply.Outcome != call.Succeeded:
		return absent(declined, "%s answered with an error: %s", tool.Upstream, call.Shorten(string(raw), 200))
	}
	fact.Value = raw
	return fact, 0
}

// factsMissing refuses a recheck that would rest on less than the ruling before it.
// Only a fact that the upstream declined then, and declines now, may stay absent.
func (p *proposal) factsMissing(before *trace.File) error {
	for _, name := range slices.Sorted(maps.Keys(p.failed)) {
		if p.failed[name] == unreachable || before.Body.Input.Facts[name].Error == "" {
			return refuse(CodeUnavailable, "The fact %q could not be fetched to check this call again, so nothing was recorded. Repeat the request when its upstream answers.", name)
		}
	}
	return nil
}

// fetches reports whether deciding the proposal will call an upstream.
func (p *proposal) fetches() bool {
	return !p.draft.Stopped() && slices.ContainsFunc(p.action.Facts, func(f *policy.Fact) bool { return f.Source == policy.FromCall })
}
