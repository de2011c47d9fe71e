// Package webhook posts notices as JSON, signed as Standard Webhooks specifies.
package webhook

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/notify"
)

// Channel is one endpoint.
type Channel struct {
	config config.Webhook
	client *http.Client
}

// New returns the channel to an endpoint.
func New(c config.Webhook) *Channel { return &Channel{config: c, client: notify.HTTPClient()} }

// Kind implements notify.Channel.
func (*Channel) Kind() notify.Kind { return notify.Program }

// Destination implements notify.Channel.
func (c *Channel) Destination() string { return "webhook " + c.config.URL }

// Name gives only the host, since the rest of a webhook's URL is often a credential.
func (c *Channel) Name() string {
	if u, err := url.Parse(c.config.URL); err == nil {
		return "webhook at " + u.Host
	}
	return "webhook"
}

type payload struct {
	Type      notify.Event `json:"type"`
	Timestamp time.Time    `json:"timestamp"`
	Data      any          `json:"data"`
}

// Send implements notify.Channel.
func (c *Channel) Send(ctx context.Context, m notify.Message) (string, error) {
	p := payload{Type: m.Notices[0].Event, Timestamp: m.Notices[0].At, Data: m.Notices[0]}
	if m.Digest() {
		p.Type, p.Data = "digest", map[string]any{"url": m.Inbox, "notices": m.Notices}
	}
	body, err := json.Marshal(p)
	if err != nil {
		return "", fmt.Errorf("%w: %w", notify.ErrPermanent, err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.config.URL, bytes.NewReader(body))
	if err != nil {
		return "", notify.WithoutURL(err)
	}
	now := strconv.FormatInt(time.Now().Unix(), 10)
	mac := hmac.New(sha256.New, c.config.Key)
	mac.Write([]byte(m.ID + "." + now + "."))
	mac.Write(body)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "runtimeos")
	request.Header.Set("Webhook-Id", m.ID)
	request.Header.Set("Webhook-Timestamp", now)
	request.Header.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))

	response, err := c.client.Do(request)
	if err != nil {
		return "", notify.WithoutURL(err)
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, io.LimitReader(response.Body, 64<<10))
	return "", failure(response)
}

// failure says what an answer means. Most refusals are retried: a 401 or a 404 is
// usually a receiver that is being set up.
func failure(response *http.Response) error {
	status := response.StatusCode
	switch wait := retryAfter(response.Header.Get("Retry-After")); {
	case status/100 == 2:
		return nil
	case status == http.StatusGone || status == http.StatusRequestEntityTooLarge:
		return fmt.Errorf("%w: status %d", notify.ErrPermanent, status)
	case status/100 == 3:
		return fmt.Errorf("status %d: redirects are not followed; configure the final URL", status)
	case wait > 0:
		return fmt.Errorf("status %d: %w", status, notify.Throttled{Wait: wait})
	}
	return fmt.Errorf("status %d", status)
}

func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(header); err == nil {
		return time.Until(at)
	}
	return 0
}
