package cli

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/heap"
	"github.com/runtime-os/runtimeos/internal/identity"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/server"
	"github.com/runtime-os/runtimeos/internal/telemetry"
)

const (
	// closeMargin is how long a stop may take beyond the slowest upstream's timeout.
	closeMargin = 15 * time.Second
	// exposedDrain is a load balancer's time to notice a stop, unless --drain says.
	exposedDrain = 5 * time.Second
	// flushTime bounds the sending of the last spans.
	flushTime = 3 * time.Second
)

type serveOptions struct{ logFormat, logLevel, drain string }

type serveEvent struct {
	Event     string   `json:"event"` // listening or ready
	URL       string   `json:"url"`
	Policy    string   `json:"policy,omitempty"`
	Upstreams []string `json:"upstreams,omitempty"`
}

func serveCommand(a *app) *cobra.Command {
	var o serveOptions
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the Runtime",
		Long: `Serve runs the HTTP API and the MCP gateway, and reloads the policy when it
changes. It prints where it listens and, once it is ready, what it serves. Its
log goes to standard error. The standard OTEL_* variables turn on traces.

The first start writes admin.token to the keys folder, unless
RUNTIMEOS_ADMIN_TOKEN gives a token. SIGINT or SIGTERM fails /readyz, and stops
it after --drain has passed and the calls that are running have ended; a second
one stops it at once. Asks that wait are still there at the next start.`,
		Example: `  runtimeos serve
  runtimeos serve --config /etc/runtimeos/runtimeos.yaml --log-format json --drain 15s`,
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return a.serve(cmd.Context(), o) },
	}
	cmd.Flags().StringVar(&o.logFormat, "log-format", "", "log in this `FORMAT`: text or json (default text, or json with --json)")
	cmd.Flags().StringVar(&o.logLevel, "log-level", "info", "log from this `LEVEL` up: debug, info, warn or error")
	cmd.Flags().StringVar(&o.drain, "drain", "", "go on serving for this `DURATION` after a signal (default 5s, or 0s on loopback)")
	return cmd
}

func (a *app) logger(o serveOptions) (*slog.Logger, error) {
	levels := map[string]slog.Level{"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "warning": slog.LevelWarn, "error": slog.LevelError}
	level, known := levels[strings.ToLower(o.logLevel)]
	if !known {
		return nil, badInputf("--log-level is %q; use debug, info, warn or error", o.logLevel)
	}
	switch format, options := strings.ToLower(o.logFormat), (&slog.HandlerOptions{Level: level}); {
	case format == "json", format == "" && a.json:
		return slog.New(slog.NewJSONHandler(a.log, options)), nil
	case format == "text", format == "":
		return slog.New(slog.NewTextHandler(a.log, options)), nil
	}
	return nil, badInputf("--log-format is %q; use text or json", o.logFormat)
}

func (o serveOptions) drainTime(cfg *config.Config) (time.Duration, error) {
	switch {
	case o.drain != "":
		d, err := document.ParseDuration(o.drain)
		if err != nil {
			return 0, badInputf("--drain: %w", err)
		}
		return d, nil
	case cfg.Exposed():
		return exposedDrain, nil
	}
	return 0, nil
}

func (a *app) serve(ctx context.Context, o serveOptions) error {
	log, err := a.logger(o)
	if err != nil {
		return err
	}
	if _, err := os.Stat(a.config); errors.Is(err, fs.ErrNotExist) {
		return badInputf("there is no %s; run `runtimeos init` to make one, or name one with --config", a.config)
	}
	cfg, err := config.Load(a.config)
	if err != nil {
		return badInput(err)
	}
	drain, err := o.drainTime(cfg)
	if err != nil {
		return err
	}
	outliveReader()
	options := server.Options{Log: log, Version: version().Version, AdminToken: strings.TrimSpace(os.Getenv(envAdminToken))}
	// A platform may set these variables for every program, so a mistake in them stops nothing.
	if traces, err := telemetry.Export(ctx, options.Version, log); err != nil {
		log.Warn("no traces will be sent", "error", err)
	} else if traces != nil {
		options.Traces = traces
		defer func() {
			flushing, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTime)
			defer cancel()
			if err := traces.Shutdown(flushing); err != nil {
				log.Warn("the last traces were not sent", "error", err)
			}
		}()
	}
	s, err := server.Start(ctx, cfg, options)
	if errors.Is(err, server.ErrTLS) {
		return badInput(err)
	}
	if err != nil {
		return err
	}
	if err = a.announce(ctx, cfg, s); err == nil || ctx.Err() != nil {
		heap.Pace(ctx)
		<-ctx.Done()
		err = nil
		s.Leave()
		log.Info("stopping once the running calls have ended", "drain", drain.String())
		time.Sleep(drain)
	}
	patience := closeMargin
	for _, u := range cfg.Upstreams {
		patience = max(patience, u.Timeout+closeMargin)
	}
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	return errors.Join(err, s.Close(closing))
}

func (a *app) announce(ctx context.Context, cfg *config.Config, s *server.Server) error {
	err := a.result(serveEvent{Event: "listening", URL: s.URL()}, func(out *screen.Screen) {
		out.Line("Runtime OS is listening on %s", out.Paint(screen.Cyan, s.URL()))
	})
	if err == nil {
		err = s.Ready(ctx)
	}
	if errors.Is(err, lifecycle.ErrClash) {
		return badInput(err)
	}
	if err != nil {
		return err
	}
	ready := serveEvent{Event: "ready", URL: s.URL(), Policy: cfg.Policy}
	if cfg.Edge != nil {
		ready.Policy = cfg.Edge.Centre
	}
	for _, u := range cfg.Upstreams {
		ready.Upstreams = append(ready.Upstreams, u.Name)
	}
	return a.result(ready, func(out *screen.Screen) {
		about := nearby(cfg.Policy)
		if cfg.Edge != nil {
			about = "the centre's, at " + cfg.Edge.Centre + ", leased to the site " + s.Runtime().Tenure().Lease.Site
		} else if p, err := policy.Load(cfg.Policy); err == nil { // If it has just been broken, the log says so.
			about += ": " + contents(p)
		}
		out.Field("Policy", about)
		if len(ready.Upstreams) == 0 {
			out.Field("Upstreams", "none; add them to "+nearby(cfg.Path))
		} else {
			out.Field("Upstreams", strings.Join(ready.Upstreams, ", "))
		}
		out.Field("Console", identity.BrowserURL(cmp.Or(cfg.URL, s.URL())))
		if cfg.OIDC != nil {
			out.Field("Sign in", "through "+cfg.OIDC.Issuer)
		} else {
			out.Field("Sign in", "with a link from: "+a.command("login"))
		}
		out.Field("MCP", s.URL()+"/mcp")
		out.Field("API", s.URL()+"/openapi.json")
		out.Field("Store", nearby(cfg.Store))
		out.Hang("✓ ", screen.Green, screen.Plain, "Ready. Ctrl-C stops it.")
	})
}
