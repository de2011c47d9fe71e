// Package model prices calls to OpenAI's and Anthropic's APIs, and to servers that
// speak them, and performs those that were permitted. It holds no rules.
package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/upstream/outbound"
	"github.com/runtime-os/runtimeos/internal/view"
)

// Upstream is one provider of models. It implements lifecycle.Metered.
type Upstream struct {
	name, action, kind string
	base               url.URL
	client             *outbound.Client
	timeout            time.Duration

	prices        map[string]config.Price
	maxOutput     int64
	recordContent bool
}

// New returns the upstream that a config of the type openai or anthropic describes.
func New(cfg config.Upstream, client *outbound.Client) (*Upstream, error) {
	base, err := url.Parse(cfg.URL)
	if err != nil {
		return nil, errors.New("its url cannot be read") // The cause would quote it.
	}
	return &Upstream{
		name: cfg.Name, action: cfg.Prefix + cfg.Name, kind: cfg.Type, base: *base, client: client,
		timeout: cmp.Or(cfg.Timeout, config.DefaultModelTimeout), prices: cfg.Model.Prices,
		maxOutput: cmp.Or(cfg.Model.MaxOutput, config.DefaultMaxOutput), recordContent: cfg.Model.RecordContent,
	}, nil
}

// Action returns the name of the upstream's one action.
func (u *Upstream) Action() string { return u.action }

// Timeout implements lifecycle.Upstream.
func (u *Upstream) Timeout() time.Duration { return u.timeout }

// Start offers the action. It sends nothing to the provider.
func (u *Upstream) Start(offer func(context.Context, []lifecycle.Tool) error) <-chan error {
	ended := make(chan error, 1)
	definition := call.Canonical(map[string]any{"name": u.action, "description": fmt.Sprintf("Calls a model at /models/%s.", u.name)})
	ended <- offer(context.Background(), []lifecycle.Tool{{Action: u.action, Upstream: u.name, Kind: "model", Definition: definition}})
	return ended
}

// Health says how the last request went.
func (u *Upstream) Health() view.Health {
	health := u.client.Health()
	health.Transport = u.kind
	return health
}

// Close ends the idle connections.
func (u *Upstream) Close() error {
	u.client.Close()
	return nil
}
