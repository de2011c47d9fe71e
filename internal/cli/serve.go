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
	"github.com/runtime-os/runtimeos/internal/identity"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/server"
)

// closeMargin is how long a stop may take beyond the slowest upstream's timeout.
const closeMargin = 15 * time.Second

type serveEvent struct {
	Event     string   `json:"event"` // listening or ready
	URL       string   `json:"url"`
	Policy    string   `json:"policy,omitempty"`
	Upstreams []string `json:"upstreams,omitempty"`
}

func serveCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "serve",
		Short: "Run the Runtime",
		Long: `Serve runs the HTTP API and the MCP gateway, and reloads the policy when it
changes. It prints where it listens and, once it is ready, what it serves. Its
log goes to standard error.

The first start writes admin.token to the keys folder, unless
RUNTIMEOS_ADMIN_TOKEN gives a token. SIGINT or SIGTERM stops it after the calls
that are running have ended; a second one stops it at once. Asks that wait are
still there at the next start.`,
		Example: `  runtimeos serve
  runtimeos serve --config /etc/runtimeos/runtimeos.yaml --json`,
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return a.serve(cmd.Context()) },
	}
}

func (a *app) serve(ctx context.Context) error {
	if _, err := os.Stat(a.config); errors.Is(err, fs.ErrNotExist) {
		return badInputf("there is no %s; run `runtimeos init` to make one, or name one with --config", a.config)
	}
	cfg, err := config.Load(a.config)
	if err != nil {
		return badInput(err)
	}
	outliveReader()
	log := slog.New(slog.NewTextHandler(a.log, nil))
	if a.json {
		log = slog.New(slog.NewJSONHandler(a.log, nil))
	}
	s, err := server.Start(ctx, cfg, server.Options{Log: log, AdminToken: strings.TrimSpace(os.Getenv(envAdminToken))})
	if err != nil {
		return err
	}
	if err = a.announce(ctx, cfg, s); err == nil || ctx.Err() != nil {
		<-ctx.Done()
		err = nil
		log.Info("stopping once the running calls have ended")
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
	for _, u := range cfg.Upstreams {
		ready.Upstreams = append(ready.Upstreams, u.Name)
	}
	return a.result(ready, func(out *screen.Screen) {
		about := nearby(cfg.Policy)
		if p, err := policy.Load(cfg.Policy); err == nil { // If it has just been broken, the log says so.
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
