package server

import (
	"context"
	"time"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/inbound/event"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/upstream/mqtt"
)

// leadWithin is how long readiness waits to learn whether this replica is the one that subscribes.
const leadWithin = time.Second

func (s *Server) senders() map[string]event.Sender {
	senders := map[string]event.Sender{}
	for _, c := range s.config.Events.Senders {
		senders[c.Name] = event.Sender{Key: c.Key, Types: c.Types}
	}
	return senders
}

func (s *Server) addEvents() error {
	for _, c := range s.config.Upstreams {
		if b, ok := s.upstreams[c.Name].(*broker); ok && len(c.MQTT.Subscribe) > 0 {
			b.listens, b.shared = true, s.store.Shared()
			s.workers = append(s.workers, func(ctx context.Context) {
				s.runtime.Lead(ctx, "listen "+c.Name, func(ctx context.Context) { b.Listen(ctx, s.runtime) })
			})
		}
	}
	return nil
}

// broker is an MQTT upstream whose first attempt includes its subscriptions, so that
// what is published once the server is ready is heard.
type broker struct {
	*mqtt.Upstream
	listens, shared bool
}

func (s *Server) newMQTT(c config.Upstream) (upstream, error) {
	u, err := mqtt.New(c, s.log)
	return &broker{Upstream: u}, err
}

func (b *broker) Start(offer func(context.Context, []lifecycle.Tool) error) <-chan error {
	connected := b.Upstream.Start(offer)
	if !b.listens {
		return connected
	}
	patience, first := readyWithin, make(chan error, 1)
	if b.shared {
		patience = leadWithin
	}
	go func() {
		select {
		case <-b.Subscribed():
		case <-time.After(patience):
		}
		first <- <-connected
	}()
	return first
}
