package pgtest

import (
	"net"
	"strings"
	"sync"
	"testing"
)

// Link is the network between one client and the servers of a URL from this package.
// Its methods may be called from any goroutine.
type Link struct {
	// URL reaches the same database through the link.
	URL string

	mu      sync.Mutex
	conns   map[net.Conn]bool // true once it drops all that it gets
	dropped bool
	closed  bool
	working sync.WaitGroup
}

// NewLink returns a link that works.
func NewLink(t testing.TB, url string) *Link {
	t.Helper()
	l := &Link{conns: map[net.Conn]bool{}}
	t.Cleanup(func() {
		l.mu.Lock()
		l.closed = true
		l.mu.Unlock()
		l.Cut()
		l.working.Wait()
	})
	user, rest, _ := strings.Cut(url, "@")
	hosts, database, _ := strings.Cut(rest, "/")
	var near []string
	for far := range strings.SplitSeq(hosts, ",") {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		t.Cleanup(func() { _ = listener.Close() })
		near = append(near, listener.Addr().String())
		l.working.Go(func() { l.serve(listener, far) })
	}
	l.URL = user + "@" + strings.Join(near, ",") + "/" + database
	return l
}

func (l *Link) serve(listener net.Listener, far string) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		server, err := net.Dial("tcp", far)
		if err != nil {
			_ = client.Close()
			continue
		}
		l.mu.Lock()
		l.conns[client], l.conns[server] = l.dropped, l.dropped
		closed := l.closed
		l.mu.Unlock()
		if closed {
			l.Cut()
		}
		l.working.Go(func() { l.carry(client, server) })
		l.working.Go(func() { l.carry(server, client) })
	}
}

func (l *Link) carry(from, to net.Conn) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		l.mu.Lock()
		drops := l.conns[from]
		if err != nil {
			delete(l.conns, from)
		}
		l.mu.Unlock()
		if !drops {
			_, _ = to.Write(buffer[:n]) // The other direction sees a failure too.
		}
		if err != nil {
			if _ = from.Close(); !drops {
				_ = to.Close()
			}
			return
		}
	}
}

// Cut closes every connection. New ones work as before.
func (l *Link) Cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for c := range l.conns {
		_ = c.Close()
	}
}

// Drop makes the link a black hole: nothing arrives, and neither end is told.
func (l *Link) Drop() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.dropped = true
	for c := range l.conns {
		l.conns[c] = true
	}
}

// Mend lets new connections through. Those that Drop caught stay silent for ever.
func (l *Link) Mend() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.dropped = false
}
