package server

import (
	"cmp"
	"context"
	"net/http"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/notify"
	"github.com/runtime-os/runtimeos/internal/notify/email"
	"github.com/runtime-os/runtimeos/internal/notify/slack"
	"github.com/runtime-os/runtimeos/internal/notify/webhook"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// notices is the notifier, with the one channel that also takes requests.
type notices struct {
	*notify.Notifier
	slack *slack.Channel // nil if there is none
}

func (s *Server) openNotices(ctx context.Context, cfg *config.Config, o Options, k *keys.Keys) (err error) {
	options := notify.Options{Runtime: s.runtime, Store: s.store, Keys: k, URL: cmp.Or(cfg.URL, s.url), Clock: o.Clock, Log: o.Log}
	if c := cfg.Notify.Slack; c != nil {
		active := func() *policy.Policy { return s.store.Snapshot().Policy }
		s.notices.slack = slack.New(slack.Options{Config: *c, Runtime: s.runtime, Policy: active, Log: o.Log})
		options.Channels = append(options.Channels, s.notices.slack)
	}
	if c := cfg.Notify.Email; c != nil {
		options.Channels, options.Admins = append(options.Channels, email.New(*c)), c.Admins
	}
	for _, c := range cfg.Notify.Webhooks {
		options.Channels = append(options.Channels, webhook.New(c))
	}
	s.notices.Notifier, err = notify.New(ctx, options)
	return err
}

func (n notices) mount(mux *http.ServeMux) {
	if n.slack != nil {
		mux.Handle(slack.Route, n.slack)
	}
}

// finish lets the votes that Slack was told had arrived be cast.
func (n notices) finish(ctx context.Context) {
	if n.slack != nil {
		n.slack.Wait(ctx)
	}
}
