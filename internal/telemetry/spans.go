package telemetry

import (
	"bytes"
	"context"
	"encoding/json"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/view"
)

// join returns ctx within the trace that a W3C traceparent names, if it names one.
// A caller's tracestate and baggage are dropped: they are free text that no rule
// has judged, and would travel on to upstreams.
func join(ctx context.Context, traceparent string) context.Context {
	if traceparent == "" {
		return ctx
	}
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": traceparent})
}

// traceparentIn returns the traceparent in an MCP request's _meta, or "".
func traceparentIn(envelope json.RawMessage) string {
	var params struct {
		Meta struct {
			Traceparent string `json:"traceparent"`
		} `json:"_meta"`
	}
	if bytes.Contains(envelope, []byte("traceparent")) {
		_ = json.Unmarshal(envelope, &params) // A malformed one starts a new trace.
	}
	return params.Meta.Traceparent
}

func isModel(upstreamType string) bool {
	return upstreamType == config.TypeOpenAI || upstreamType == config.TypeAnthropic
}

// startProposal names the span as OpenTelemetry's GenAI conventions do. An action
// that the policy does not declare is the agent's own text, and stays out.
func (t *Telemetry) startProposal(ctx context.Context, s lifecycle.Signal, declared bool, upstream string) (context.Context, trace.Span) {
	operation, subject := "execute_tool", "gen_ai.tool.name"
	attrs := []attribute.KeyValue{attribute.Bool("runtimeos.execute", s.Execute)}
	switch kind := t.types[upstream]; {
	case isModel(kind):
		operation, subject = "chat", ""
		attrs = append(attrs, attribute.String("gen_ai.provider.name", kind))
	case kind == config.TypeA2A:
		operation, subject = "invoke_agent", "gen_ai.agent.name"
	}
	name := operation
	if declared && subject != "" {
		action := call.Shorten(s.Action, longestName)
		name, attrs = name+" "+action, append(attrs, attribute.String(subject, action))
	}
	if upstream != "" {
		attrs = append(attrs, attribute.String("runtimeos.upstream", upstream))
	}
	attrs = append(attrs, attribute.String("gen_ai.operation.name", operation))
	return t.tracer.Start(ctx, name, trace.WithSpanKind(trace.SpanKindServer), trace.WithAttributes(attrs...))
}

// endProposal marks no error for a Stop or an Ask, which are the Runtime working.
func endProposal(span trace.Span, d view.Decision, upstreamType string) {
	defer span.End()
	if !span.IsRecording() {
		return
	}
	span.SetAttributes(
		attribute.String("runtimeos.decision.id", d.ID),
		attribute.String("runtimeos.decision.verdict", d.Decision),
		attribute.String("runtimeos.decision.status", string(d.Status)),
		attribute.StringSlice("runtimeos.decision.reasons", reasons(d)),
		attribute.Bool("runtimeos.decision.repeat", d.Repeat),
		attribute.String("runtimeos.agent", d.Signal.Agent),
		attribute.String("runtimeos.run.id", d.Context.Run),
		attribute.String("runtimeos.policy.digest", d.Policy.Digest),
	)
	if model := call.Shorten(d.Context.Target, longestName); isModel(upstreamType) && model != "" {
		span.SetName("chat " + model)
		span.SetAttributes(attribute.String("gen_ai.request.model", model))
	}
	if n := len(d.Executions); n > 0 && (d.Executions[n-1].Outcome == call.Failed || d.Executions[n-1].Outcome == call.Unknown) {
		fail(span, string(d.Executions[n-1].Outcome))
	}
}

func (t *Telemetry) startJob(ctx context.Context, p *proposal, upstream string, job lifecycle.Job) (context.Context, trace.Span) {
	name := "fact " + job.Action
	attrs := []attribute.KeyValue{attribute.String("runtimeos.upstream", upstream), attribute.String("runtimeos.action", job.Action)}
	if job.Decision != "" {
		name = "call " + upstream
		attrs = append(attrs, attribute.String("runtimeos.decision.id", job.Decision), attribute.String("runtimeos.execution.id", job.Execution))
	}
	if p == nil {
		// A vote started it, and the agent's trace is in what was recorded.
		ctx = join(ctx, traceparentIn(job.Envelope))
	}
	return t.tracer.Start(ctx, name, trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(attrs...))
}

func endJob(span trace.Span, p *proposal, r lifecycle.Reply) {
	defer span.End()
	span.SetAttributes(attribute.String("runtimeos.outcome", string(r.Outcome)))
	if r.Outcome != call.Succeeded && r.Outcome != call.Running {
		fail(span, string(r.Outcome))
	}
	// Usage goes on one span only, since backends add it up: the chat, unless that has ended.
	chat := span
	if p != nil && p.span.IsRecording() {
		chat = p.span
	}
	if used := r.Tokens; used != (call.Tokens{}) {
		chat.SetAttributes(
			attribute.Int64("gen_ai.usage.input_tokens", used.Input+used.CacheRead+used.CacheWrite),
			attribute.Int64("gen_ai.usage.output_tokens", used.Output),
		)
	}
}

// fail takes a fixed word, never an error's text, which may quote the call.
func fail(span trace.Span, kind string) {
	span.SetAttributes(attribute.String("error.type", kind))
	span.SetStatus(codes.Error, kind)
}
