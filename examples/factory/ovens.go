package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"
)

type oven struct {
	Celsius  float64 `json:"celsius"`
	SetPoint float64 `json:"set_point"`
}

// ovens are the simulated equipment, behind one MQTT client. They obey every command.
type ovens struct {
	mqtt *paho.Client

	mu       sync.Mutex
	state    map[string]oven
	commands []string
}

func connectOvens(ctx context.Context, broker string) (*ovens, error) {
	var conn net.Conn
	if err := until(ctx, "the broker listens", func() (bool, error) {
		conn, _ = new(net.Dialer).DialContext(ctx, "tcp", broker) // It is still starting.
		return conn != nil, nil
	}); err != nil {
		return nil, err
	}
	o := &ovens{state: map[string]oven{"a": {200, 200}, "b": {219, 219}, "c": {209, 209}, "d": {200, 200}}}
	o.mqtt = paho.NewClient(paho.ClientConfig{
		Conn: packets.NewThreadSafeConn(conn), OnPublishReceived: []func(paho.PublishReceived) (bool, error){o.obey},
	})
	if _, err := o.mqtt.Connect(ctx, &paho.Connect{ClientID: "ovens", CleanStart: true, KeepAlive: 60}); err != nil {
		return nil, err
	}
	_, err := o.mqtt.Subscribe(ctx, &paho.Subscribe{Subscriptions: []paho.SubscribeOptions{{Topic: "ovens/set"}, {Topic: "ovens/off"}}})
	return o, err
}

func (o *ovens) obey(r paho.PublishReceived) (bool, error) {
	var command struct {
		Oven    string
		Celsius float64
	}
	err := json.Unmarshal(r.Packet.Payload, &command)
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.state[command.Oven] = (oven{command.Celsius, command.Celsius}); r.Packet.Topic == "ovens/off" {
		o.commands = append(o.commands, command.Oven+" off")
	} else {
		o.commands = append(o.commands, fmt.Sprint(command.Oven, " ", command.Celsius))
	}
	return true, err
}

// report publishes each oven's state five times a second, and oven c's last.
func (o *ovens) report(ctx context.Context) {
	stuck := time.Now().Add(-time.Minute)
	for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
		for _, name := range []string{"d", "a", "b", "c"} {
			o.mu.Lock()
			var message any = o.state[name]
			o.mu.Unlock()
			if name == "d" {
				message = map[string]any{"specversion": "1.0", "id": "1", "source": "/ovens/d", "type": "oven.state", "time": stuck, "data": message}
			}
			payload, _ := json.Marshal(message) // It is only numbers and text.
			// A reading that is lost is made up for by the next.
			_, _ = o.mqtt.Publish(ctx, &paho.Publish{Topic: "ovens/" + name + "/state", Payload: payload})
		}
	}
}

func (o *ovens) overheat(name string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.state[name] = oven{260, o.state[name].SetPoint}
}

func (o *ovens) received() []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.commands)
}
