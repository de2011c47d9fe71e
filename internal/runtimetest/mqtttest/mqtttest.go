// Package mqtttest runs Mosquitto on loopback for a test, and plays the equipment.
package mqtttest

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"testing"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"

	"github.com/runtime-os/runtimeos/internal/runtimetest/child"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
)

const patience = time.Minute

// Broker is a running Mosquitto.
type Broker struct {
	URL     string // of its listener that asks for no credentials
	Address string

	t       testing.TB
	program string
	config  string
	process *exec.Cmd
}

// FreeAddress returns a loopback address that nothing listens on.
func FreeAddress(t testing.TB) string {
	t.Helper()
	address, err := child.FreeAddress()
	if err != nil {
		t.Fatal(err)
	}
	return address
}

// Start returns a broker that is listening. Lines are added to its configuration, as for a second listener.
func Start(t testing.TB, lines ...string) *Broker {
	t.Helper()
	b := &Broker{t: t, Address: FreeAddress(t), program: "/usr/sbin/mosquitto", config: filepath.Join(t.TempDir(), "mosquitto.conf")}
	if _, err := os.Stat(b.program); err != nil {
		b.program = needs.Program(t, "mosquitto")
	}
	me, err := user.Current()
	b.must(err)
	_, port, _ := net.SplitHostPort(b.Address)
	text := fmt.Sprintf("user %s\nper_listener_settings true\nlistener %s 127.0.0.1\nallow_anonymous true\n", me.Username, port)
	for _, line := range lines {
		text += line + "\n"
	}
	b.URL = "mqtt://" + b.Address
	b.must(os.WriteFile(b.config, []byte(text), 0o600))
	t.Cleanup(b.Stop)
	b.Restart()
	return b
}

func (b *Broker) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

// Stop kills the broker, if it is running.
func (b *Broker) Stop() {
	if b.process != nil {
		_ = b.process.Process.Kill()
		_ = b.process.Wait()
		b.process = nil
	}
}

// Restart starts the broker afresh, on the same port.
func (b *Broker) Restart() {
	b.t.Helper()
	b.Stop()
	b.process = exec.CommandContext(context.Background(), b.program, "-c", b.config)
	b.must(b.process.Start())
	for start := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		conn, err := new(net.Dialer).DialContext(context.Background(), "tcp", b.Address)
		if err == nil {
			b.must(conn.Close())
			return
		} else if time.Since(start) > patience {
			b.t.Fatalf("Mosquitto did not start: %v", err)
		}
	}
}

// Device is a client whose session the broker keeps while it is away.
type Device struct {
	*paho.Client
	broker   *Broker
	messages chan *paho.Publish
}

// Device connects a device, and subscribes it to filters at QoS 1.
func (b *Broker) Device(id string, filters ...string) *Device {
	b.t.Helper()
	ctx := b.t.Context()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", b.Address)
	b.must(err)
	b.t.Cleanup(func() { _ = conn.Close() })
	d := &Device{broker: b, messages: make(chan *paho.Publish, 1024)}
	d.Client = paho.NewClient(paho.ClientConfig{
		Conn: packets.NewThreadSafeConn(conn),
		OnPublishReceived: []func(paho.PublishReceived) (bool, error){func(r paho.PublishReceived) (bool, error) {
			d.messages <- r.Packet
			return true, nil
		}},
	})
	_, err = d.Connect(ctx, &paho.Connect{ClientID: id, KeepAlive: 60, Properties: &paho.ConnectProperties{SessionExpiryInterval: new(uint32(3600))}})
	b.must(err)
	for _, filter := range filters {
		_, err = d.Subscribe(ctx, &paho.Subscribe{Subscriptions: []paho.SubscribeOptions{{Topic: filter, QoS: 1, RetainAsPublished: true}}})
		b.must(err)
	}
	return d
}

// Send publishes a message, and returns once the broker has it.
func (d *Device) Send(topic, payload string) {
	d.broker.t.Helper()
	_, err := d.Publish(d.broker.t.Context(), &paho.Publish{Topic: topic, QoS: 1, Payload: []byte(payload)})
	d.broker.must(err)
}

// Next waits for the device's next message.
func (d *Device) Next() *paho.Publish {
	d.broker.t.Helper()
	select {
	case m := <-d.messages:
		return m
	case <-time.After(patience):
		d.broker.t.Fatal("no message reached the device")
		return nil
	}
}
