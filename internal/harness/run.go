package harness

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/runtime-os/runtimeos/client"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/harness/documents"
)

// run is one process's turn at a run.
type run struct {
	state
	agent   *Agent
	options Options
	client  *client.Client
	id      string
	version int64
	since   time.Time // when Worked was last brought up to date
	taints  bool      // the next save holds untrusted text
	dialect dialect
	tools   *toolbox
	indexes map[string]*documents.Index

	mu        sync.Mutex // guards decisions, Loaded, notes and Progress while calls run side by side
	decisions map[string]client.Decision
}

// halt is an error that ends a run as Failed, or as Waiting if it has no layer.
type halt struct {
	layer  Layer
	reason string
	outage bool
	waits  []client.Decision
}

func (h *halt) Error() string { return h.reason }

func fail(layer Layer, format string, args ...any) *halt {
	return &halt{layer: layer, reason: fmt.Sprintf(format, args...)}
}

// Run works on a task until it is done, waits for a person, or fails. An error means
// that it could not go on, as when the Runtime is away; the Result then names the
// run, if there is one, and it can be resumed. Run leaves the run open.
func Run(ctx context.Context, agent *Agent, o Options) (Result, error) {
	r := &run{
		state: state{Format: stateFormat, Window: agent.Model.Window, Cut: firstCut(agent.Model.Window)},
		agent: agent, options: o, client: o.Client,
		indexes: map[string]*documents.Index{}, decisions: map[string]client.Decision{},
	}
	defer r.close()
	err := r.prepare(ctx)
	if err != nil || r.Status == Done {
		return r.result(), err
	}
	for err == nil && r.Status != Done {
		err = r.step(ctx)
	}
	h, halted := errors.AsType[*halt](err)
	switch {
	case halted:
		if r.Status, r.Layer, r.Reason = Failed, h.layer, h.reason; h.layer == "" {
			r.Status = Waiting
		}
	case err != nil:
		if ctx.Err() != nil {
			_ = r.save(ctx) // The last save is enough to resume from.
		}
		return r.result(), err
	}
	err = r.save(ctx)
	result := r.result()
	if halted {
		result.Outage, result.Waits = h.outage, h.waits
	}
	return result, err
}

// prepare ends with a save, which stops any other process that holds the run at its next one.
func (r *run) prepare(ctx context.Context) (err error) {
	for _, body := range r.agent.Documents {
		if body.Path == "" {
			continue
		}
		index, err := documents.Open(body.Path, documents.Options{})
		if err != nil {
			return err
		}
		r.indexes[body.Name] = index
	}
	if err := r.enter(ctx); err != nil {
		return err
	}
	resumed := r.options.Resume != "" && r.version > 0
	if r.Status == Done {
		return r.recall(ctx)
	}
	if r.Status == Failed {
		r.Recent, r.Rejections, r.Window, r.Cut = nil, 0, r.agent.Model.Window, firstCut(r.agent.Model.Window)
	}
	r.Holder, r.Status, r.Layer, r.Reason, r.since = rand.Text(), Working, "", "", time.Now()
	if err := r.save(ctx); err != nil {
		return err
	}
	r.tell("start", "", "%s", r.Goal)
	for _, body := range r.agent.Documents {
		if index := r.indexes[body.Name]; index != nil && len(index.Skipped) > 0 {
			r.tell("documents", "", "%s: %d left out; %s", body.Name, len(index.Skipped), index.Skipped[0])
		}
	}
	if r.dialect, err = r.chooseDialect(ctx); err != nil {
		return err
	}
	if r.tools, err = r.listTools(ctx); err != nil || !resumed {
		return err
	}
	if err := r.recall(ctx); err != nil {
		return err
	}
	return r.refill(ctx)
}

func (r *run) close() {
	for _, index := range r.indexes {
		_ = index.Close() // It is only memory.
	}
	if r.tools != nil && r.tools.index != nil {
		_ = r.tools.index.Close()
	}
}

// step asks the model, or deals with its last reply, in the time that is left.
func (r *run) step(ctx context.Context) error {
	r.clock()
	work, cancel := context.WithTimeout(ctx, r.agent.Timeout-r.Worked)
	defer cancel()
	var err error
	switch t := r.open(); {
	case t == nil:
		err = r.think(work)
	case len(t.Calls) == 0:
		err = r.verify(work, t)
	default:
		err = r.act(work, t)
	}
	if w, ok := errors.AsType[*waiting](err); ok {
		return r.wait(ctx, w)
	}
	if err != nil && ctx.Err() == nil && work.Err() != nil && !errors.Is(err, ErrTakenOver) {
		return fail(LayerBudget, "It has worked for its timeout of %s.", document.FormatDuration(r.agent.Timeout))
	}
	return err
}

func (r *run) tell(kind, decision, format string, args ...any) {
	r.report(Event{Kind: kind, Text: fmt.Sprintf(format, args...), Decision: decision})
}

func (r *run) report(e Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if e.Run, e.Step = r.id, r.Steps; r.options.Progress != nil {
		r.options.Progress(e)
	}
}

func (r *run) result() Result {
	result := Result{
		Status: cmp.Or(r.Status, Working), Answer: r.Answer, Verified: r.Checked, Layer: r.Layer, Reason: r.Reason,
		Steps: r.Steps, Cost: r.Cost.String(), Unpriced: r.Unpriced, Decisions: []client.Decision{},
	}
	if r.id != client.CurrentRun {
		result.Run = r.id
	}
	for _, d := range r.decisions {
		if claimOf(d).Check == "" && d.ReplacedBy == "" {
			d.Permit = ""
			result.Decisions = append(result.Decisions, d)
		}
	}
	slices.SortFunc(result.Decisions, func(a, b client.Decision) int { return cmp.Compare(a.LedgerIndex, b.LedgerIndex) })
	return result
}
