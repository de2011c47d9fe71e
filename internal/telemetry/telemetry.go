// Package telemetry tells operators of the Runtime's work, as metrics, traces and
// log lines. None of them holds an argument, a result, a target or a person's name.
package telemetry

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/view"
)

// other stands for a name that the policy does not have.
const other = "(other)"

// Options say what is observed, and where it is told.
type Options struct {
	// Names returns the active policy, and the upstream that offers an action, if any.
	Names     func(action string) (p *policy.Policy, upstream string)
	Upstreams []config.Upstream
	Traces    trace.TracerProvider // nil makes no spans
	Version   string
	Log       *slog.Logger
}

// Telemetry implements lifecycle.Observer.
type Telemetry struct {
	*metrics
	names  func(string) (*policy.Policy, string)
	types  map[string]string // of upstreams, by name
	tracer trace.Tracer      // nil if there are no spans
	log    *slog.Logger
}

// New returns a Telemetry whose counts are zero.
func New(o Options) *Telemetry {
	t := &Telemetry{metrics: newMetrics(o), names: o.Names, types: map[string]string{}, log: o.Log}
	for _, u := range o.Upstreams {
		t.types[u.Name] = u.Type
	}
	if o.Traces != nil {
		t.tracer = o.Traces.Tracer("github.com/runtime-os/runtimeos", trace.WithInstrumentationVersion(o.Version))
	}
	return t
}

// proposal is a call under way. Its facts and its execution find it in their context.
type proposal struct {
	start time.Time
	// decided is how long it took to reach its execution, or zero.
	decided atomic.Int64
	span    trace.Span // nil if there are no spans
}

type proposalKey struct{}

// Proposing implements lifecycle.Observer.
func (t *Telemetry) Proposing(ctx context.Context, who call.Caller, s lifecycle.Signal) (context.Context, func(view.Decision, error)) {
	p := &proposal{start: time.Now()}
	active, upstream := t.names(s.Action)
	// An agent can invent names without end, so a label is the policy's own entry.
	entry, execute := other, s.Execute
	if a, err := active.Action(s.Action); err == nil {
		entry = a.Name
	}
	// An MCP client's HTTP request may carry another trace than the call itself.
	if ctx = join(ctx, traceparentIn(s.Envelope)); t.tracer != nil {
		ctx, p.span = t.startProposal(ctx, s, entry != other, upstream)
	}
	t.inFlight.Inc()
	return context.WithValue(ctx, proposalKey{}, p), func(d view.Decision, err error) {
		took := time.Since(p.start)
		t.inFlight.Dec()
		if err != nil {
			t.refused(ctx, p, who, err)
			return
		}
		if p.span != nil {
			endProposal(p.span, d, t.types[upstream])
		}
		if d.Repeat {
			return
		}
		agent := d.Signal.Agent
		if active.Agents[agent] == nil {
			agent = other
		}
		t.countDecision(agent, entry, d)
		// A held Ask waits for people, which is not the Runtime's latency.
		if decided := time.Duration(p.decided.Load()); !execute || d.Decision != "ask" {
			t.deciding.Observe(cmp.Or(decided, took).Seconds())
		}
		t.logDecision(ctx, d, took)
	}
}

// refused tells of a proposal that ended with no decision for its caller.
func (t *Telemetry) refused(ctx context.Context, p *proposal, who call.Caller, err error) {
	code := "internal"
	if refusal, ok := errors.AsType[*lifecycle.Refusal](err); ok {
		code = refusal.Code
	} else if ctx.Err() != nil {
		code = "abandoned"
	}
	t.refusals.WithLabelValues(code).Inc()
	if p.span != nil {
		fail(p.span, code)
		p.span.End()
	}
	// The message is left out, since it may quote the request.
	t.write(ctx, slog.LevelInfo, "proposal refused", slog.String("code", code), slog.String("token", who.Token))
}

// Performing implements lifecycle.Observer.
func (t *Telemetry) Performing(ctx context.Context, upstream string, job lifecycle.Job) (context.Context, func(lifecycle.Reply)) {
	start, isFact := time.Now(), job.Decision == ""
	p, _ := ctx.Value(proposalKey{}).(*proposal)
	if p != nil && !isFact {
		p.decided.Store(int64(start.Sub(p.start)))
	}
	var span trace.Span
	if t.tracer != nil {
		ctx, span = t.startJob(ctx, p, upstream, job)
	}
	return ctx, func(r lifecycle.Reply) {
		took := time.Since(start)
		if r.Outcome != call.Succeeded && r.Outcome != call.Failed && (r.Outcome != call.Running || r.Proof == nil) { // A peer may have it waiting.
			r.Outcome = call.Unknown
		}
		if span != nil {
			endJob(span, p, r)
		}
		if isFact {
			t.facts.WithLabelValues(upstream, string(r.Outcome)).Inc()
			t.performing.WithLabelValues(upstream, "fact").Observe(took.Seconds())
		} else {
			t.countExecution(upstream, job.Agent, r, took)
		}
		t.logJob(ctx, upstream, job, r.Outcome, took)
	}
}
