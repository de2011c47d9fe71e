package mqtt

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"

	"github.com/runtime-os/runtimeos/internal/sleep"
	"github.com/runtime-os/runtimeos/internal/upstream/outbound"
)

const (
	connectWithin = 10 * time.Second
	keepAlive     = 10 // seconds
	// maxPacket has the broker drop what is far too large to be an event.
	maxPacket = 2 << 20
)

// link is one connection. It has a clean session of its own, so the broker keeps
// nothing for it, and nothing that it sent is ever sent again.
type link struct {
	*paho.Client
	tcp *net.TCPConn
	// largest is the size of the largest packet that the broker both takes and passes back.
	largest int64
	// echoes holds a channel for each command under way, by its execution's id.
	echoes sync.Map
}

// abort ends the connection, and discards what the system has not yet sent.
func (l *link) abort() { _ = l.tcp.Close() }

// connect subscribes to filters, without their retained messages. Its errors hold no address.
func (u *Upstream) connect(ctx context.Context, filters []string, qos byte, receive func(*link, *paho.Publish)) (*link, error) {
	ctx, cancel := context.WithTimeout(ctx, connectWithin)
	defer cancel()
	secure, port := u.address.Scheme == "mqtts", "1883"
	if secure {
		port = "8883"
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(u.address.Hostname(), cmp.Or(u.address.Port(), port)))
	if err != nil {
		return nil, errors.New("the broker cannot be reached; check its url, and that it is running")
	}
	l := &link{tcp: conn.(*net.TCPConn)}
	defer context.AfterFunc(ctx, l.abort)()
	if err = l.tcp.SetLinger(0); err == nil && secure {
		conn, err = u.secure(ctx, conn)
	}
	if err == nil {
		l.Client = paho.NewClient(paho.ClientConfig{
			Conn: packets.NewThreadSafeConn(conn),
			OnPublishReceived: []func(paho.PublishReceived) (bool, error){func(r paho.PublishReceived) (bool, error) {
				if !r.Packet.Retain {
					receive(l, r.Packet)
				}
				return true, nil
			}},
		})
		err = u.greet(ctx, l, filters, qos)
	}
	if err != nil {
		l.abort()
		return nil, err
	}
	return l, nil
}

// secure reads the TLS files afresh, so a renewed certificate needs no restart.
func (u *Upstream) secure(ctx context.Context, conn net.Conn) (net.Conn, error) {
	settings, err := outbound.TLS(u.config.Credentials.TLS)
	if err != nil {
		return nil, err
	}
	settings.ServerName = u.address.Hostname()
	secured := tls.Client(conn, settings)
	err = secured.HandshakeContext(ctx)
	if _, distrusted := errors.AsType[*tls.CertificateVerificationError](err); distrusted {
		return nil, errors.New("the broker's certificate is not trusted; check its name and dates, and give its authority as tls.ca")
	} else if err != nil {
		return nil, errors.New("the TLS handshake with the broker failed; check the port, and whether it needs tls.cert")
	}
	return secured, nil
}

func (u *Upstream) greet(ctx context.Context, l *link, filters []string, qos byte) error {
	c := u.config.MQTT
	ack, err := l.Connect(ctx, &paho.Connect{
		ClientID: "runtimeos" + rand.Text()[:14], CleanStart: true, KeepAlive: keepAlive,
		Username: c.Username, UsernameFlag: c.Username != "", Password: []byte(c.Password), PasswordFlag: c.Password != "",
		// RequestProblemInfo is MQTT's default, and not paho's.
		Properties: &paho.ConnectProperties{MaximumPacketSize: new(uint32(maxPacket)), ReceiveMaximum: new(uint16(1024)), RequestProblemInfo: true},
	})
	switch {
	case err != nil && ack != nil:
		return fmt.Errorf("the broker refused the connection with the code 0x%02X; check username and password", ack.ReasonCode)
	case err != nil:
		return errors.New("the broker did not answer in MQTT 5; check the port, and whether it needs mqtts:// or tls.cert")
	}
	if l.largest = maxPacket; ack.Properties != nil && ack.Properties.MaximumPacketSize != nil {
		l.largest = min(l.largest, int64(*ack.Properties.MaximumPacketSize))
	}
	const noRetained = 2
	for _, filter := range filters {
		if _, err := l.Subscribe(ctx, &paho.Subscribe{Subscriptions: []paho.SubscribeOptions{{Topic: filter, QoS: qos, RetainHandling: noRetained}}}); err != nil {
			return fmt.Errorf("the broker did not grant a subscription to %s; let this user read it", filter)
		}
	}
	return nil
}

// keep holds a connection until ctx ends, and tells changed of each link, loss and failed attempt.
func (u *Upstream) keep(ctx context.Context, filters []string, qos byte, receive func(*link, *paho.Publish), changed func(*link, error)) {
	const first, longest = 100 * time.Millisecond, 5 * time.Second
	for pause := first; ; pause = min(2*pause, longest) {
		l, err := u.connect(ctx, filters, qos, receive)
		if err == nil {
			changed(l, nil)
			since := time.Now()
			select {
			case <-l.Done():
			case <-ctx.Done():
				_ = l.tcp.SetDeadline(time.Now().Add(time.Second))
				_ = l.Disconnect(&paho.Disconnect{}) // It is a courtesy.
			}
			if l.abort(); time.Since(since) > longest {
				pause = first
			}
			err = errors.New("the connection to the broker was lost")
		}
		if ctx.Err() != nil {
			return
		}
		changed(nil, err)
		if !sleep.For(ctx, pause) {
			return
		}
	}
}
