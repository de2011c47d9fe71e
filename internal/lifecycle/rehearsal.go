package lifecycle

import (
	"context"
	"errors"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/provenance"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/trace"
	"github.com/runtime-os/runtimeos/internal/view"
)

// Stage is a scratch store for rehearsals, which it runs one at a time.
type Stage struct {
	store *store.Store
	keys  *keys.Keys
}

// NewStage opens a stage. It must be closed.
func NewStage(ctx context.Context) (*Stage, error) {
	st, err := store.OpenScratch(ctx)
	return &Stage{store: st, keys: keys.Ephemeral()}, err
}

// Close discards the stage.
func (s *Stage) Close() error { return s.store.Close() }

// Rehearsal takes calls through the writer's own rulings and records, with nothing
// fetched, sent or kept. Policy tests and replays are rehearsals, so that they can
// never count a limit or hold a once key differently from a served Runtime.
type Rehearsal struct {
	// Offline is what rules read as site.offline.
	Offline time.Duration

	t *txn
	// heard says that an event has been received, so there may be readings.
	heard bool
}

// Rehearse runs fn on an empty ledger under a policy, starting at a time after 1970.
func (s *Stage) Rehearse(ctx context.Context, p *policy.Policy, start time.Time, fn func(*Rehearsal) error) error {
	return s.store.View(ctx, start, func(tx *store.Tx) error {
		t := &txn{Tx: tx, keys: s.keys}
		t.found()
		t.publish(p)
		return fn(&Rehearsal{t: t})
	})
}

// Now returns the rehearsal's time.
func (r *Rehearsal) Now() time.Time { return r.t.Now() }

// Advance moves the time forward, and fires the timers that are then due. An
// earlier time changes nothing.
func (r *Rehearsal) Advance(to time.Time) {
	r.t.Advance(to)
	for _, id := range r.t.Due(r.t.Now(), -1) {
		r.t.catchUp(r.t.Decision(id))
	}
}

// OpenRun opens a run that never expires, and returns its id.
func (r *Rehearsal) OpenRun(run RunRequest) string {
	return r.t.openRun(run.Agent, &record.Run{}, run.body(r.t.keys)).ID
}

// Hear gives a run more trusted text, such as what its user said next.
func (r *Rehearsal) Hear(run, text string) {
	r.t.Trust(r.t.Run(run), trustHashes(r.t.keys, provenance.OfTask(text)))
}

// Rehearsed is a rehearsed decision, with its working.
type Rehearsed struct {
	decision.Explanation
	// Repeated says that the call got an earlier decision, whose Result this is.
	Repeated bool

	file *trace.File
}

// Propose decides a signal in a run. A fact that is not given is absent, except
// that a last fact then comes from the rehearsal's own executions, and a reading from its events.
func (r *Rehearsal) Propose(run string, signal decision.Signal, facts map[string]decision.Fact) (*Rehearsed, error) {
	t := r.t
	t.Advance(t.Now())
	p := r.proposal(run, signal)
	x, err := decision.Explain(p.policy, decision.Input{Signal: signal, Facts: r.withReadings(p, facts), Now: t.Now(), Offline: r.Offline}, t.state(p, nil, true))
	if err != nil {
		return nil, err
	}
	if id := x.Result.Repeats; id != "" {
		first := t.Decision(id)
		x.Result = store.Body[record.RulingBody](t.Tx, first.Index).Result
		return &Rehearsed{Explanation: x, Repeated: true, file: trace.Open(t.Tx, first)}, t.Err()
	}
	return &Rehearsed{Explanation: x, file: t.decide(p, x.Input, x.Result, nil)}, t.Err()
}

func (r *Rehearsal) proposal(run string, signal decision.Signal) *proposal {
	p := &proposal{signal: signal, run: run, policy: r.t.policy()}
	p.action, _ = p.policy.Action(signal.Action) // An undeclared action has none.
	return p
}

// Execute takes a call as permitted and run, whatever its verdict was. The result may
// be nil. A failure is a tool's own error, so it releases nothing. A repeat of a call
// that has already run only brings its result into the run.
func (r *Rehearsal) Execute(d *Rehearsed, outcome call.Outcome, result *call.Result) error {
	if outcome != call.Succeeded && outcome != call.Failed {
		return errors.New("a rehearsed call either succeeds or fails")
	}
	t, f := r.t, d.file
	if f.Decision = t.Decision(f.ID); len(f.Executions) == 0 {
		if f.Status != view.Permitted {
			r.permit(f)
		}
		t.addExecution(t.Decision(f.ID), "", t.Now().Add(reportTime))
	}
	f.Decision = t.Decision(f.ID)
	o := newOutcome(t.keys, t.policy(), f.Body, outcome, result)
	o.terms.Taints = o.terms.Taints && result != nil
	t.addOutcome(f.Decision, f.Executions[0].ID, o)
	return t.Err()
}

// permit grants a call as it was last ruled on, with no vote.
func (r *Rehearsal) permit(f *trace.File) {
	p := r.proposal(f.Run, f.Body.Input.Signal)
	terms := policy.Permit{TTL: reportTime, MaxExecution: 1}
	if p.action != nil {
		terms = p.action.Permit
	}
	ruling := r.t.newRecheck(f, p, f.Body.Input, f.Body.Result)
	ruling.keepTerms(f)
	ruling.permit(terms, r.t.Now())
	r.t.record(ruling)
}
