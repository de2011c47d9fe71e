// Package openapi performs redeemed calls on a REST API that an OpenAPI document describes.
package openapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/rest"
	"github.com/runtime-os/runtimeos/internal/sleep"
	"github.com/runtime-os/runtimeos/internal/upstream/outbound"
	"github.com/runtime-os/runtimeos/internal/view"
)

// loggedWarnings is how many of a document's warnings reach the log.
const loggedWarnings = 10

// Upstream is one REST API. It implements lifecycle.Checked.
type Upstream struct {
	cfg    config.Upstream
	api    *rest.API
	base   *url.URL
	client *outbound.Client
	log    *slog.Logger

	stop     context.CancelFunc
	offering sync.WaitGroup
	started  time.Time
}

// New reads an upstream's document. It sends nothing.
func New(cfg config.Upstream, client *outbound.Client, log *slog.Logger) (*Upstream, error) {
	base, err := url.Parse(cfg.URL)
	if err != nil {
		return nil, errors.New("its url cannot be read")
	}
	api, err := rest.Load(cfg.OpenAPI.Spec, rest.Fixed{Headers: slices.Collect(maps.Keys(cfg.Headers)), Query: slices.Collect(maps.Keys(base.Query()))})
	if err != nil {
		return nil, err
	}
	log = log.With("upstream", cfg.Name)
	for _, warning := range api.Warnings[:min(len(api.Warnings), loggedWarnings)] {
		log.Warn("part of an OpenAPI document is not used", "why", warning, "warnings", len(api.Warnings))
	}
	return &Upstream{cfg: cfg, api: api, base: base, client: client, log: log, stop: func() {}, started: time.Now()}, nil
}

// API returns the operations of its document.
func (u *Upstream) API() *rest.API { return u.api }

// Timeout implements lifecycle.Upstream.
func (u *Upstream) Timeout() time.Duration { return u.cfg.Timeout }

// Start offers every operation as a tool, and yields the first attempt's result.
func (u *Upstream) Start(offer func(context.Context, []lifecycle.Tool) error) <-chan error {
	ctx, stop := context.WithCancel(context.Background())
	u.stop = stop
	first := make(chan error, 1)
	u.offering.Go(func() {
		tools := u.tools()
		err := offer(ctx, tools)
		for first <- err; err != nil && !errors.Is(err, lifecycle.ErrClash) && ctx.Err() == nil; err = offer(ctx, tools) {
			u.log.Error("its operations could not be recorded; trying again", "error", err)
			if !sleep.For(ctx, 5*time.Second) {
				return
			}
		}
	})
	return first
}

func (u *Upstream) tools() []lifecycle.Tool {
	tools := make([]lifecycle.Tool, len(u.api.Operations))
	for i, op := range u.api.Operations {
		action, schema := u.cfg.Prefix+op.Name, op.Schema()
		// With the route in its description, an operation that moves is a changed tool.
		words := []string{op.Summary, op.Description, op.Method + " " + op.Path}
		if op.Deprecated {
			words = append(words, "Deprecated.")
		}
		definition, _ := call.Marshal(map[string]any{ // JSON values always marshal.
			"name":        action,
			"description": strings.Join(slices.Compact(slices.DeleteFunc(words, func(text string) bool { return text == "" })), "\n"),
			"inputSchema": schema,
			"annotations": map[string]bool{"readOnlyHint": op.Method == http.MethodGet || op.Method == http.MethodHead},
		})
		tools[i] = lifecycle.Tool{Action: action, Upstream: u.cfg.Name, Schema: schema, Definition: definition}
	}
	return tools
}

// Check implements lifecycle.Checked.
func (u *Upstream) Check(action string, args call.Args) error {
	_, err := u.request(action, args)
	return err
}

func (u *Upstream) request(action string, args call.Args) (rest.Request, error) {
	name, ok := strings.CutPrefix(action, u.cfg.Prefix)
	op := u.api.Operation(name)
	if !ok || op == nil {
		return rest.Request{}, fmt.Errorf("the document of %s has no such operation now", u.cfg.Name)
	}
	return op.Request(args)
}

// Health says how the last request went. There is no connection to keep, so an API
// counts as connected until a request fails.
func (u *Upstream) Health() view.Health {
	h := u.client.Health()
	h.Connected, h.Since = h.Connected || h.Since.IsZero(), cmp.Or(h.Since, u.started)
	return h
}

// Close ends its idle connections.
func (u *Upstream) Close() error {
	u.stop()
	u.offering.Wait()
	u.client.Close()
	return nil
}
