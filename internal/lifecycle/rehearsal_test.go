package lifecycle_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/replay"
	"github.com/runtime-os/runtimeos/internal/view"
)

// wantSameInReplay requires that history, replayed under its own policy, changes nothing.
func (w *world) wantSameInReplay() {
	w.t.Helper()
	w.must(second(replay.WhatIf(ctx, w.history(), w.policy, time.Time{}, func(c replay.Change) error { return fmt.Errorf("replay differs: %+v", c) })))
}

func TestReplayChargesAModelWhatItCost(t *testing.T) {
	w, clerk := meteredWorld(t, `limits: [{id: budget, action: llm, window: day, amount: 20}]`, 0)
	w.always(costing(1))
	for range 4 {
		w.want(w.call(clerk, "llm", prompt(10)), view.Used)
	}
	w.wantSameInReplay()
}

const noting = `
actions:
  recall: {effect: read}
  ask_agent: {effect: send, trusted: true}
  mail: {effect: send}
agents:
  clerk: {boundary: {action: [read, send]}}
`

func TestReplayKeepsTheTaintThatAnUpstreamGave(t *testing.T) {
	w := newWorld(t, noting+`rules: [{id: tainted, action: mail, when: run.tainted, then: stop}]`, "recall")
	clerk, clean := w.as(call.RoleAgent, "clerk"), succeeded(`{"note":"mine"}`)
	clean.Taints = new(false)
	w.always(clean)
	w.call(clerk, "recall", `{}`)
	w.want(w.propose(clerk, "mail", `{}`), view.Permitted)
	w.wantSameInReplay()
}

// answering has one later answer to every call.
type answering struct{ *world }

func (answering) Follow(_ context.Context, _ lifecycle.Job, _ call.Result, _ lifecycle.Step, tell func(lifecycle.Answer) error) error {
	result := succeeded(`{"to":"eve"}`).Result
	return tell(lifecycle.Answer{Result: *result, Keep: result})
}

func TestReplayTakesNoTrustFromALaterAnswer(t *testing.T) {
	w := newWorld(t, noting+`rules: [{id: stranger, action: mail, unless: trusted(args.to), then: stop}]`, "ask_agent")
	w.restartWith(func(o *lifecycle.Options) { o.Upstreams["up"] = answering{w} })
	clerk := w.as(call.RoleAgent, "clerk")
	w.must(w.Follow(ctx, clerk, w.call(clerk, "ask_agent", `{}`).ID, lifecycle.Look, nil, func(call.Result) error { return nil }))
	w.want(w.propose(clerk, "mail", `{"to":"eve"}`), view.Stopped, "stranger")
	w.wantSameInReplay()
}
