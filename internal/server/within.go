package server

import (
	"context"
	"log"
	"net"
	"net/http"
	"sync"
	"time"
)

// withinURL stands for the server in requests that never leave the process.
const withinURL = "http://localhost"

// serveWithin returns a client that reaches a handler with no port between them, and
// so with no certificate to trust or show.
func serveWithin(handler http.Handler, errorLog *log.Logger) (c *http.Client, stop func()) {
	const patience = 5 * time.Second
	l := &pipes{conns: make(chan net.Conn), closed: make(chan struct{})}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: patience, ErrorLog: errorLog}
	transport := &http.Transport{DialContext: l.dial}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(l) }) // It ends only when it is stopped.
	return &http.Client{Transport: transport}, func() {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		if transport.CloseIdleConnections(); server.Shutdown(ctx) != nil {
			_ = server.Close()
		}
		serving.Wait()
	}
}

// pipes is a net.Listener in memory.
type pipes struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func (l *pipes) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	near, far := net.Pipe()
	select {
	case l.conns <- far:
		return near, nil
	case <-l.closed:
		return nil, net.ErrClosed
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (l *pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipes) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}

func (*pipes) Addr() net.Addr { return &net.UnixAddr{Net: "pipe", Name: "within"} }
