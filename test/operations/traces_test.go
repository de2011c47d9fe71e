package operations

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	otlp "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/child"
)

const (
	httpTrace  = "11111111111111111111111111111111"
	mcpTrace   = "22222222222222222222222222222222"
	askTrace   = "33333333333333333333333333333333"
	callerSpan = "aaaaaaaaaaaaaaaa"
)

func traceparent(trace string) string { return "00-" + trace + "-" + callerSpan + "-01" }

// receiver is an OTLP collector.
type receiver struct {
	otlp.UnimplementedTraceServiceServer
	mu  sync.Mutex
	all otlp.ExportTraceServiceRequest
}

func (c *receiver) Export(_ context.Context, r *otlp.ExportTraceServiceRequest) (*otlp.ExportTraceServiceResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	proto.Merge(&c.all, r)
	return &otlp.ExportTraceServiceResponse{}, nil
}

func (c *receiver) listen(t *testing.T, protocol string) (url string) {
	if protocol == "grpc" {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		s := grpc.NewServer()
		otlp.RegisterTraceServiceServer(s, c)
		go func() { _ = s.Serve(listener) }()
		t.Cleanup(s.Stop)
		return "http://" + listener.Addr().String()
	}
	s := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var request otlp.ExportTraceServiceRequest
		body, _ := io.ReadAll(r.Body)
		if err := proto.Unmarshal(body, &request); err != nil || r.URL.Path != "/v1/traces" {
			t.Errorf("%s: %v", r.URL.Path, err)
		}
		_, _ = c.Export(r.Context(), &request)
	}))
	t.Cleanup(s.Close)
	return s.URL
}

// tree lists a trace's spans as "parent > name", each with its decision if it has one.
func (c *receiver) tree(trace string) (lines []string) {
	names := map[string]string{callerSpan: "caller"}
	for pass := range 2 {
		for _, resource := range c.all.ResourceSpans {
			for _, span := range resource.ScopeSpans[0].Spans {
				if names[hex.EncodeToString(span.SpanId)] = span.Name; pass == 0 || hex.EncodeToString(span.TraceId) != trace {
					continue
				}
				line := names[hex.EncodeToString(span.ParentSpanId)] + " > " + span.Name
				for _, a := range span.Attributes {
					if a.Key == "runtimeos.decision.id" {
						line += " " + a.Value.GetStringValue()
					}
				}
				lines = append(lines, line)
			}
		}
	}
	slices.Sort(lines)
	return lines
}

var decisionID = regexp.MustCompile(`dec_\w+`)

func TestTracesAndLogsJoinTheCallersAndHoldNoContent(t *testing.T) {
	t.Parallel()
	for _, protocol := range []string{"http/protobuf", "grpc"} {
		t.Run(protocol, func(t *testing.T) {
			var collector receiver
			var upstreamSaw sync.Map
			s := newSite(t, withShop(t, func(_ http.ResponseWriter, r *http.Request, _ string) bool {
				upstreamSaw.Store(r.Header.Get("Traceparent")+r.Header.Get("Tracestate")+r.Header.Get("Baggage"), nil)
				return true
			}))
			s.start("OTEL_EXPORTER_OTLP_ENDPOINT="+collector.listen(t, protocol), "OTEL_EXPORTER_OTLP_PROTOCOL="+protocol, "OTEL_SERVICE_NAME=desk",
				"OTEL_EXPORTER_OTLP_HEADERS=a=a-collectors-key%zz", "serve", "--log-format", "json", "--log-level", "debug")
			url, token := "http://"+s.address, s.token("agent", "support")
			post := func(path, body string, headers ...string) string {
				_, answer := send(plain, http.MethodPost, url+path, body, append(headers, "Authorization", "Bearer "+token,
					"Content-Type", "application/json", "Accept", "application/json, text/event-stream", "Mcp-Protocol-Version", "2025-06-18")...)
				return answer
			}
			tool := func(name, args, trace string) string {
				return post("/mcp", fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s,"_meta":{"traceparent":%q}}}`,
					name, args, traceparent(trace)), "Traceparent", traceparent(strings.Repeat("9", 32)))
			}
			paid := decisionID.FindString(post("/v1/signals", `{"action":"refund","args":{"order_id":"A1","amount":20,"note":"a-private-note"},"execute":true}`,
				"Traceparent", traceparent(httpTrace), "Tracestate", "k=smuggled", "Baggage", "k=smuggled"))
			tool("an_invented_name", `{}`, mcpTrace)
			post("/v1/signals", `{"action":"refund","args":{"order_id":"A1","amount":"a-private-note"}}`, "Traceparent", "malformed")
			asked := decisionID.FindString(tool("refund", `{"order_id":"A2","amount":640}`, askTrace))
			s.run(0, "RUNTIMEOS_TOKEN="+s.token("person", manager), "approve", asked)
			runtimetest.Eventually(t, "the approved call has run", func() bool { return strings.Contains(s.read("log"), `"executed","decision":"`+asked) })
			s.terminate()
			must(t, s.server.Wait())

			for trace, want := range map[string][]string{
				httpTrace: {"caller > execute_tool refund " + paid, "execute_tool refund > call shop " + paid, "execute_tool refund > fact get_order"},
				askTrace:  {"caller > call shop " + asked, "caller > execute_tool refund " + asked, "execute_tool refund > fact get_order"},
			} {
				if diff := cmp.Diff(want, collector.tree(trace)); diff != "" {
					t.Errorf("trace %s (-want +got):\n%s", trace, diff)
				}
			}
			contains(t, strings.Join(collector.tree(mcpTrace), "\n"), "caller > execute_tool dec_")
			spans, log := prototext.Format(&collector.all), s.read("log")
			contains(t, spans, `"desk"`, "gen_ai.tool.name", "rule:large")
			lacks(t, spans, "an_invented_name")
			lacks(t, spans+log, "a-private-note", "example.org", "example.com", "the-shops-credential", "a-collectors-key", "smuggled", token)
			var headers string
			for seen := range upstreamSaw.Range {
				headers += seen.(string) + "\n"
			}
			contains(t, headers, "00-"+httpTrace, "00-"+askTrace)
			lacks(t, headers, "smuggled")

			var told []string
			for line := range strings.Lines(log) {
				var entry struct {
					Msg, Decision string
					Trace         string `json:"trace_id"`
				}
				if must(t, json.Unmarshal([]byte(line), &entry)); entry.Decision == paid {
					told = append(told, entry.Msg+" "+entry.Trace)
				}
			}
			if diff := cmp.Diff([]string{"executed " + httpTrace, "decided " + httpTrace}, told); diff != "" {
				t.Errorf("the log (-want +got):\n%s", diff)
			}
		})
	}
}

func TestACollectorThatIsDownStopsNothing(t *testing.T) {
	t.Parallel()
	down, err := child.FreeAddress()
	must(t, err)
	s := newSite(t, withShop(t, nil))
	contains(t, s.run(2, "serve", "--log-level", "loud"), "use debug, info, warn or error")
	contains(t, s.run(2, "serve", "--log-format", "xml"), "use text or json")
	s.start("OTEL_EXPORTER_OTLP_ENDPOINT=http://"+down, "serve", "--log-level", "warn")
	_, body := send(plain, http.MethodPost, "http://"+s.address+"/v1/signals", `{"action":"get_order","args":{"order_id":"A1"},"execute":true}`,
		"Authorization", "Bearer "+s.token("agent", "support"))
	contains(t, body, `"outcome":"succeeded"`)
	s.terminate()
	must(t, s.server.Wait())
	contains(t, s.read("log"), "level=WARN", "traces")
	lacks(t, s.read("log"), "level=INFO")
}
