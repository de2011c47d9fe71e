// Package slack posts notices to a Slack channel, keeps them up to date, and
// takes the votes that their buttons cast.
package slack

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/slack-go/slack"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/notify"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// Options are what a Channel is made from.
type Options struct {
	Config  config.Slack
	Runtime *lifecycle.Runtime
	Policy  func() *policy.Policy // the active one
	Log     *slog.Logger
}

// Channel is a Slack app in one channel. It is also the handler of the app's Request URL.
type Channel struct {
	options Options
	api     *slack.Client
	team    atomic.Pointer[string] // the token's workspace, once it is known
	clicks  sync.WaitGroup
}

// New returns a Channel. It does not call Slack, which may be down.
func New(o Options) *Channel {
	return &Channel{options: o, api: slack.New(o.Config.Token, slack.OptionAPIURL(o.Config.API), slack.OptionHTTPClient(notify.HTTPClient()))}
}

// Kind implements notify.Channel.
func (*Channel) Kind() notify.Kind { return notify.Room }

// Name implements notify.Channel.
func (*Channel) Name() string { return "Slack" }

// Destination leaves the channel out, so that mending its name loses no notice.
func (*Channel) Destination() string { return "slack" }

// Send posts a message, or updates an Ask's. It returns the channel's id and the message's.
func (c *Channel) Send(ctx context.Context, m notify.Message) (string, error) {
	n := m.Notices[0]
	if !m.Digest() && (n.Event == notify.Voted || n.Event.Ends()) {
		return n.Earlier, c.update(ctx, n.Earlier, m)
	}
	channel, ts, err := c.api.PostMessageContext(ctx, c.options.Config.Channel, content(m)...)
	if err != nil {
		return "", classify(err)
	}
	if !m.Digest() && n.Event.Asks() && n.Earlier != "" {
		// If this fails the old buttons stay, and the Runtime still judges each click.
		n.Ballot, n.Summary = nil, "It was asked again in a later message."
		_ = c.update(ctx, n.Earlier, notify.Message{Notices: []notify.Notice{n}})
	}
	return channel + " " + ts, nil
}

func (c *Channel) update(ctx context.Context, posted string, m notify.Message) error {
	channel, ts, _ := strings.Cut(posted, " ")
	_, _, _, err := c.api.UpdateMessageContext(ctx, channel, ts, content(m)...)
	return classify(err)
}

// hopeless are the errors that are about one message. The others, such as
// invalid_auth and not_in_channel, pass or can be mended, so they are retried.
var hopeless = []string{
	"invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long", "msg_too_long", "no_text",
	"message_not_found", "cant_update_message", "edit_window_closed",
}

func classify(err error) error {
	if limited, ok := errors.AsType[*slack.RateLimitedError](err); ok {
		return notify.Throttled{Wait: limited.RetryAfter}
	}
	if refused, ok := errors.AsType[slack.SlackErrorResponse](err); ok && slices.Contains(hopeless, refused.Err) {
		return fmt.Errorf("%w: %w", notify.ErrPermanent, err)
	}
	return notify.WithoutURL(err)
}
