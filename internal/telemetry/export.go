package telemetry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
)

// complainEvery spaces the log lines about a collector that is down.
const complainEvery = time.Minute

// Protocol returns how the OTEL_* variables ask for traces to be sent, or "" if
// they do not. Its errors quote no address, which may hold a credential.
func Protocol() (string, error) {
	setting := func(name string) string { return strings.ToLower(strings.TrimSpace(os.Getenv(name))) }
	endpoint := cmp.Or(setting("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"), setting("OTEL_EXPORTER_OTLP_ENDPOINT"))
	protocol := cmp.Or(setting("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"), setting("OTEL_EXPORTER_OTLP_PROTOCOL"), "http/protobuf")
	u, err := url.Parse(endpoint)
	switch exporter := setting("OTEL_TRACES_EXPORTER"); {
	case setting("OTEL_SDK_DISABLED") == "true", exporter == "none", exporter == "" && endpoint == "":
		return "", nil
	case exporter != "" && exporter != "otlp":
		return "", fmt.Errorf("OTEL_TRACES_EXPORTER is %q; set it to otlp or none", exporter)
	case protocol != "http/protobuf" && protocol != "http/json" && protocol != "grpc":
		return "", fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL is %q; set it to http/protobuf, http/json or grpc", protocol)
	case endpoint != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https"):
		return "", errors.New("OTEL_EXPORTER_OTLP_ENDPOINT must be a whole address, such as http://localhost:4318")
	}
	return protocol, nil
}

// Export starts sending spans as the OTEL_* variables say, and has upstreams told of
// the trace. It returns nil if they ask for none. Spans wait in a bounded queue, so
// a collector that is slow or down delays no call. Shut the provider down to flush it.
func Export(ctx context.Context, version string, log *slog.Logger) (*sdk.TracerProvider, error) {
	protocol, err := Protocol()
	if protocol == "" {
		return nil, err
	}
	otel.SetLogger(logr.FromSlogHandler(messagesOnly{log.Handler()}))
	var complained atomic.Int64
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) {
		if last, now := complained.Load(), time.Now().UnixNano(); now-last > int64(complainEvery) && complained.CompareAndSwap(last, now) {
			log.Warn("traces could not be sent; check the collector and the OTEL_* variables", "error", err)
		}
	}))
	var exporter sdk.SpanExporter
	if protocol == "grpc" {
		exporter, err = otlptracegrpc.New(ctx)
	} else {
		exporter, err = otlptracehttp.New(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("starting the trace exporter: %w", err)
	}
	// A bad OTEL_RESOURCE_ATTRIBUTES yields the attributes that are good, and the provider reports it.
	about, _ := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", "runtimeos"), attribute.String("service.version", version)),
		resource.WithTelemetrySDK(), resource.WithFromEnv())
	otel.SetTextMapPropagator(propagation.TraceContext{})
	return sdk.NewTracerProvider(sdk.WithBatcher(exporter), sdk.WithResource(about)), nil
}

// messagesOnly passes on the SDK's errors without their details, which quote
// malformed values of OTEL_EXPORTER_OTLP_HEADERS.
type messagesOnly struct{ slog.Handler }

func (messagesOnly) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelError
}

func (m messagesOnly) Handle(ctx context.Context, r slog.Record) error {
	return m.Handler.Handle(ctx, slog.NewRecord(r.Time, r.Level, "OpenTelemetry: "+r.Message, 0))
}
