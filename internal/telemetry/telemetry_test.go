package telemetry

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/view"
)

func newTelemetry(t testing.TB, traces trace.TracerProvider) *Telemetry {
	t.Helper()
	p, err := policy.Compile(policy.Source{Documents: map[string]string{"policy.yaml": `
actions: {refund: {effect: update}, claude: {effect: execute}, planner: {effect: send}}
agents: {support: {owner: lead@example.com, boundary: {action: [update]}}}
`}})
	if err != nil {
		t.Fatal(err)
	}
	upstreams := map[string]string{"refund": "shop", "claude": "claude", "planner": "planner"}
	return New(Options{
		Names:     func(action string) (*policy.Policy, string) { return p, upstreams[action] },
		Upstreams: []config.Upstream{{Name: "shop", Type: config.TypeMCP}, {Name: "claude", Type: config.TypeAnthropic}, {Name: "planner", Type: config.TypeA2A}},
		Traces:    traces, Log: slog.New(slog.DiscardHandler),
	})
}

// gatewayCall tells of one call as the lifecycle does.
func gatewayCall(t *Telemetry, action, upstream, target string, r lifecycle.Reply) {
	ctx, decided := t.Proposing(context.Background(), call.Caller{}, lifecycle.Signal{Action: action, Execute: true})
	_, performed := t.Performing(ctx, upstream, lifecycle.Job{Decision: "dec_1", Agent: "support", Action: action})
	performed(r)
	decided(view.Decision{ID: "dec_1", Decision: "act", Signal: view.Signal{Agent: "support", Action: action}, Context: view.Context{Target: target}}, nil)
}

func scrape(t *Telemetry, private bool) string {
	w := httptest.NewRecorder()
	t.ServeMetrics(w, httptest.NewRequest(http.MethodGet, "/metrics", nil), private)
	return w.Body.String()
}

func TestModelsAndAgentsHaveTheirOwnSpansAndCounts(t *testing.T) {
	spans := tracetest.NewSpanRecorder()
	tel := newTelemetry(t, sdk.NewTracerProvider(sdk.WithSpanProcessor(spans)))
	cost, _ := call.ParseDecimal("0.25")
	gatewayCall(tel, "claude", "claude", "small-1", lifecycle.Reply{Outcome: call.Succeeded, Cost: &cost, Tokens: call.Tokens{Input: 10, CacheRead: 90, Output: 7}})
	gatewayCall(tel, "planner", "planner", "a target", lifecycle.Reply{Error: "its own words"})
	var got []string
	for _, span := range spans.Ended() {
		line := span.Name() + span.Status().Description
		for _, a := range span.Attributes() {
			if strings.HasPrefix(string(a.Key), "gen_ai.usage") {
				line += fmt.Sprint(" ", a.Value.AsInt64())
			}
		}
		got = append(got, line)
	}
	if want := "call claude|chat small-1 100 7|call plannerunknown|invoke_agent planner"; strings.Join(got, "|") != want {
		t.Errorf("got the spans %q, want %s", got, want)
	}
	for _, line := range []string{
		`runtimeos_model_cost_usd_total{agent="support",upstream="claude"} 0.25`,
		`runtimeos_model_tokens_total{agent="support",kind="cache_read",upstream="claude"} 90`,
	} {
		if !strings.Contains(scrape(tel, true), line+"\n") || strings.Contains(scrape(tel, false), "runtimeos_model") {
			t.Errorf("want %s among the private series only", line)
		}
	}
}

func TestSeriesStopGrowing(t *testing.T) {
	tel := newTelemetry(t, nil)
	for i := range maxPairs + 50 {
		tel.countDecision("support", fmt.Sprint("action", i), view.Decision{Decision: "act"})
	}
	all := scrape(tel, true)
	if n := strings.Count(all, "runtimeos_action_decisions_total{"); n != maxPairs+1 || !strings.Contains(all, `{action="(other)",agent="(other)",verdict="act"} 50`) {
		t.Errorf("there are %d series, and the rest must be counted together", n)
	}
}

func TestRoutesAreLabelledByPattern(t *testing.T) {
	tel, mux := newTelemetry(t, nil), http.NewServeMux()
	mux.HandleFunc("/models/{upstream}/", func(http.ResponseWriter, *http.Request) {})
	for _, path := range []string{"/models/invented/x", "/models/invented", "/invented", "//invented"} {
		tel.Wrap(mux).ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("INVENTED", "http://localhost"+path, nil))
	}
	if all := scrape(tel, true); strings.Contains(strings.ToLower(all), "invented") || !strings.Contains(all, `{code="200",route="/models/{upstream}/"} 1`) {
		t.Errorf("a caller's text is in a label:\n%s", all)
	}
}

func TestTracesAreOffUnlessAskedFor(t *testing.T) {
	const endpoint = "OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:1 "
	for settings, want := range map[string]string{
		"":                          "",
		"OTEL_SERVICE_NAME=x":       "",
		endpoint:                    "http/protobuf",
		"OTEL_TRACES_EXPORTER=otlp": "http/protobuf",

		endpoint + "OTEL_EXPORTER_OTLP_PROTOCOL=grpc": "grpc",
		endpoint + "OTEL_SDK_DISABLED=TRUE":           "",
		endpoint + "OTEL_TRACES_EXPORTER=none":        "",
		endpoint + "OTEL_EXPORTER_OTLP_PROTOCOL=udp":  "error",
		"OTEL_TRACES_EXPORTER=zipkin":                 "error",
		"OTEL_EXPORTER_OTLP_ENDPOINT=localhost:4318":  "error",
	} {
		t.Run(settings, func(t *testing.T) {
			for _, name := range []string{"SDK_DISABLED", "TRACES_EXPORTER", "EXPORTER_OTLP_ENDPOINT", "EXPORTER_OTLP_TRACES_ENDPOINT", "EXPORTER_OTLP_PROTOCOL", "EXPORTER_OTLP_TRACES_PROTOCOL"} {
				t.Setenv("OTEL_"+name, "")
			}
			for setting := range strings.FieldsSeq(settings) {
				name, value, _ := strings.Cut(setting, "=")
				t.Setenv(name, value)
			}
			got, err := Protocol()
			if err != nil {
				got = "error"
			}
			if got != want {
				t.Errorf("got %q (%v), want %q", got, err, want)
			}
		})
	}
}

// BenchmarkMetrics is what counting adds to one gateway call, with no spans or log.
func BenchmarkMetrics(b *testing.B) {
	tel := newTelemetry(b, nil)
	b.ReportAllocs()
	for b.Loop() {
		gatewayCall(tel, "refund", "shop", "", lifecycle.Reply{Outcome: call.Succeeded})
	}
}
