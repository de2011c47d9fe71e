package mqtt

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/eclipse/paho.golang/paho"

	"github.com/runtime-os/runtimeos/internal/inbound/event"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
)

const (
	// backlog is how many messages may wait for the store.
	backlog = 4096
	// deliverEvery spaces a broker's commits, so that a fast sensor leaves the writer to decisions.
	deliverEvery = 10 * time.Millisecond
)

// Listen turns the subscribed messages into events until ctx ends. Each event type has a
// connection of its own, since brokers differ over filters that overlap.
func (u *Upstream) Listen(ctx context.Context, rt *lifecycle.Runtime) {
	var listening sync.WaitGroup
	defer listening.Wait()
	via, waiting := "mqtt/"+u.config.Name, make(chan lifecycle.Event, backlog)
	var dropped atomic.Int64
	var why atomic.Value
	drop := func(n int, reason string) { why.Store(reason); dropped.Add(int64(n)) }
	var untried atomic.Int64
	untried.Store(int64(len(u.config.MQTT.Subscribe)))
	for eventType, filter := range u.config.MQTT.Subscribe {
		listening.Go(func() {
			tried := sync.OnceFunc(func() {
				if untried.Add(-1) == 0 {
					u.attempted()
				}
			})
			defer tried()
			defer u.forget(eventType)
			u.keep(ctx, []string{filter}, 1, func(_ *link, p *paho.Publish) {
				e, err := eventOf(p, eventType, via, rt.Now())
				if err != nil {
					drop(1, eventType+": "+err.Error())
					return
				}
				select {
				case waiting <- e:
				default: // Held back, it would later pass for fresh.
					drop(1, "they arrive faster than the store takes them")
				}
			}, func(l *link, err error) { u.note(eventType, l, err); tried() })
		})
	}
	report := time.NewTicker(time.Second)
	defer report.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-report.C:
			if n := dropped.Swap(0); n > 0 {
				u.log.Warn("messages were dropped", "count", n, "why", why.Load())
			}
		case e := <-waiting:
			batch := []lifecycle.Event{e}
			for len(batch) < lifecycle.MaxEvents && len(waiting) > 0 {
				batch = append(batch, <-waiting)
			}
			// A failed commit may have been saved after all, and plain messages have no id to repeat them by.
			if _, err := rt.Receive(ctx, via, []string{"*"}, batch); err != nil {
				drop(len(batch), err.Error())
			}
			time.Sleep(deliverEvery)
		}
	}
}

// Subscribed is closed once Listen's first attempt at each subscription has ended.
func (u *Upstream) Subscribed() <-chan struct{} { return u.subscribed }

func (u *Upstream) forget(connection string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	delete(u.troubles, connection)
	u.health.Troubled = len(u.troubles) > 0
}

func eventOf(p *paho.Publish, eventType, via string, now time.Time) (lifecycle.Event, error) {
	properties, contentType := map[string]any{}, ""
	if p.Properties != nil {
		contentType = p.Properties.ContentType
		for _, property := range p.Properties.User {
			properties[property.Key] = property.Value
		}
	}
	e, err := event.FromMessage(p.Topic, contentType, properties, p.Payload)
	if err != nil {
		return e, err
	}
	if e.Type = eventType; e.Source == "" {
		e.Source = via
	}
	if e.Time.IsZero() {
		e.Time = now
	}
	return e, e.Check(now)
}
