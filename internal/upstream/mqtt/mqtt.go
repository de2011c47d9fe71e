// Package mqtt sends commands to equipment, and hears its readings, through an MQTT 5 broker.
package mqtt

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/eclipse/paho.golang/paho"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/upstream/outbound"
	"github.com/runtime-os/runtimeos/internal/view"
)

const (
	// echoWithin is how long a broker has to pass a command on.
	echoWithin = 5 * time.Second
	// commandLife is the longest that a broker may hold a command. MQTT counts it in whole seconds.
	commandLife = 2 * time.Second
)

// Upstream is one broker.
type Upstream struct {
	config  config.Upstream
	address *url.URL
	log     *slog.Logger

	stop    context.CancelFunc
	working sync.WaitGroup
	// subscribed is closed by attempted.
	subscribed chan struct{}
	attempted  func()

	mu     sync.Mutex
	link   *link // nil while there is none
	health view.Health
	// troubles are by connection: "" for commands, or else an event type.
	troubles map[string]string
}

// New checks what it can without connecting.
func New(c config.Upstream, log *slog.Logger) (*Upstream, error) {
	address, err := url.Parse(c.URL)
	if err == nil {
		_, err = outbound.TLS(c.Credentials.TLS)
	}
	subscribed := make(chan struct{})
	return &Upstream{
		config: c, address: address, log: log.With("upstream", c.Name), stop: func() {},
		subscribed: subscribed, attempted: sync.OnceFunc(func() { close(subscribed) }),
		health: view.Health{Transport: "mqtt", Revision: "5"}, troubles: map[string]string{},
	}, err
}

// Timeout implements lifecycle.Upstream.
func (u *Upstream) Timeout() time.Duration { return min(u.config.Timeout, echoWithin) }

// Start offers the commands, connects and heals in the background, and yields the first attempt's result.
func (u *Upstream) Start(offer func(context.Context, []lifecycle.Tool) error) <-chan error {
	ctx, stop := context.WithCancel(context.Background())
	u.stop = stop
	first := make(chan error, 1)
	u.working.Go(func() {
		offered := offer(ctx, u.tools())
		var once sync.Once
		defer once.Do(func() { first <- ctx.Err() })
		topics := slices.Compact(slices.Sorted(maps.Values(u.config.MQTT.Publish)))
		u.keep(ctx, topics, 0, hearEcho, func(l *link, err error) {
			u.note("", l, err)
			once.Do(func() {
				if offered != nil {
					err = offered
				}
				first <- err
			})
			if offered != nil {
				offered = offer(ctx, u.tools())
			}
		})
	})
	return first
}

func (u *Upstream) tools() (tools []lifecycle.Tool) {
	schema := json.RawMessage(`{"type":"object"}`)
	for _, name := range slices.Sorted(maps.Keys(u.config.MQTT.Publish)) {
		action := u.config.Prefix + name
		definition, _ := call.Marshal(map[string]any{ // It is only text.
			"name": action, "inputSchema": schema,
			"description": fmt.Sprintf("Sends a command to %s. Success means that the broker took it, and not that the equipment acted.", u.config.MQTT.Publish[name]),
		})
		tools = append(tools, lifecycle.Tool{Action: action, Upstream: u.config.Name, Schema: schema, Definition: definition})
	}
	return tools
}

func (u *Upstream) note(connection string, l *link, err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if connection == "" {
		if u.link = l; u.health.Connected != (l != nil) || u.health.Since.IsZero() {
			u.health.Connected, u.health.Since = l != nil, time.Now()
		}
	}
	if err == nil {
		delete(u.troubles, connection)
		u.log.Info("connected to the broker", "events", connection)
	} else {
		if u.troubles[connection] != err.Error() {
			u.log.Warn("trying the broker again", "events", connection, "error", err)
		}
		u.troubles[connection], u.health.Error, u.health.ErrorAt = err.Error(), err.Error(), time.Now()
	}
	u.health.Troubled = len(u.troubles) > 0
}

// Health says how the connections are doing.
func (u *Upstream) Health() view.Health {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.health
}

// Close ends the connection for commands.
func (u *Upstream) Close() error {
	u.stop()
	u.working.Wait()
	return nil
}

func hearEcho(l *link, p *paho.Publish) {
	if p.Properties == nil {
		return
	}
	if echo, ok := l.echoes.LoadAndDelete(string(p.Properties.CorrelationData)); ok {
		close(echo.(chan struct{}))
	}
}

// Perform publishes a command at QoS 0, the only level that a broker neither queues nor repeats.
// That level has no acknowledgement, so the proof is that the broker passes the command back.
func (u *Upstream) Perform(ctx context.Context, job lifecycle.Job) lifecycle.Reply {
	unsent := func(why string) lifecycle.Reply {
		return lifecycle.Reply{Outcome: call.Failed, NoEffect: true, Error: "The command was not sent, and will not be: " + why + "."}
	}
	topic := u.config.MQTT.Publish[strings.TrimPrefix(job.Action, u.config.Prefix)]
	expires := job.Began.Add(job.Left)
	life := min(time.Until(expires), commandLife) / time.Second
	u.mu.Lock()
	l, trouble := u.link, u.troubles[""]
	u.mu.Unlock()
	switch {
	case job.Execution == "":
		return unsent("a command has no result, so it cannot be a fact")
	case topic == "":
		return unsent("this replica has no topic for it")
	case l == nil && trouble == "":
		return unsent("the broker is not connected yet")
	case l == nil:
		return unsent(trouble)
	case life < 1:
		return unsent("its permit has less than a second left")
	case lifecycle.Late(ctx) != nil:
		return unsent("its deadline passed")
	}
	command := &paho.Publish{Topic: topic, Payload: job.Args.Raw(), Properties: &paho.PublishProperties{
		ContentType: "application/json", CorrelationData: []byte(job.Execution), MessageExpiry: new(uint32(life)),
		User: paho.UserProperties{{Key: "causationid", Value: job.Decision}, {Key: "expires", Value: expires.UTC().Format(time.RFC3339Nano)}},
	}}
	// paho does not check this, and the broker would end the connection that other commands are on.
	if size, _ := command.Packet().WriteTo(io.Discard); size > l.largest {
		return unsent(fmt.Sprintf("it comes to %d bytes, and this connection carries at most %d", size, l.largest))
	}
	ctx, cancel := context.WithDeadline(ctx, expires.Add(-life*time.Second/2))
	defer cancel()
	// Bytes that wait on a stalled connection would be a queue too.
	defer context.AfterFunc(ctx, l.abort)()
	echo := make(chan struct{})
	l.echoes.Store(job.Execution, echo)
	defer l.echoes.Delete(job.Execution)
	if _, err := l.Publish(ctx, command); err == nil {
		select {
		case <-echo:
			raw, _ := call.Marshal(map[string]any{"published": topic}) // It is only text.
			return lifecycle.Reply{Outcome: call.Succeeded, Result: &call.Result{Raw: raw}}
		case <-l.Done():
		case <-ctx.Done():
		}
	}
	l.abort()
	return lifecycle.Reply{Outcome: call.Unknown, Error: "The broker did not pass the command back, so it may or may not have taken it. The Runtime's user must be allowed to write and to read its topic."}
}
