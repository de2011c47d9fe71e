package telemetry

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/view"
)

// longestName bounds a name that a caller chose, in a log line or a span.
const longestName = 80

func (t *Telemetry) logDecision(ctx context.Context, d view.Decision, took time.Duration) {
	if !t.log.Enabled(ctx, slog.LevelInfo) {
		return
	}
	attrs := []slog.Attr{
		slog.String("decision", d.ID), slog.String("verdict", d.Decision), slog.String("status", string(d.Status)),
		slog.String("agent", d.Signal.Agent), slog.String("action", call.Shorten(d.Signal.Action, longestName)),
		slog.String("run", d.Context.Run), milliseconds(took),
	}
	if d.Observed != "" {
		attrs = append(attrs, slog.String("observed", d.Observed))
	}
	if len(d.Reasons) > 0 {
		attrs = append(attrs, slog.String("reasons", strings.Join(reasons(d), ",")))
	}
	t.write(ctx, slog.LevelInfo, "decided", attrs...)
}

// reasons returns codes, each with the id of its rule or limit. Messages quote arguments.
func reasons(d view.Decision) []string {
	found := make([]string, len(d.Reasons))
	for i, r := range d.Reasons {
		if found[i] = r.Code; r.ID != "" && (r.Code == "rule" || r.Code == "limit") {
			found[i] += ":" + r.ID
		}
	}
	return found
}

// logJob leaves out the upstream's words, which may repeat what the policy redacts.
func (t *Telemetry) logJob(ctx context.Context, upstream string, job lifecycle.Job, outcome call.Outcome, took time.Duration) {
	message, level := "executed", slog.LevelInfo
	switch {
	case job.Decision == "" && outcome == call.Succeeded:
		message, level = "fetched a fact", slog.LevelDebug
	case job.Decision == "":
		message = "a fact could not be fetched"
	case outcome == call.Unknown:
		level = slog.LevelWarn
	}
	if !t.log.Enabled(ctx, level) {
		return
	}
	var attrs []slog.Attr
	if job.Decision != "" {
		attrs = append(attrs, slog.String("decision", job.Decision), slog.String("execution", job.Execution))
	}
	t.write(ctx, level, message, append(attrs,
		slog.String("upstream", upstream), slog.String("action", job.Action), slog.String("outcome", string(outcome)), milliseconds(took))...)
}

func milliseconds(d time.Duration) slog.Attr {
	return slog.Float64("ms", float64(d.Microseconds())/1000)
}

// write adds the trace's id, which is the caller's even where no spans are made.
func (t *Telemetry) write(ctx context.Context, level slog.Level, message string, attrs ...slog.Attr) {
	if span := trace.SpanContextFromContext(ctx); span.IsValid() {
		attrs = append(attrs, slog.String("trace_id", span.TraceID().String()))
	}
	t.log.LogAttrs(ctx, level, message, attrs...)
}
