package main

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"time"
)

// link carries the site's requests to the centre, and drops them while it is down.
type link struct {
	url  string
	down atomic.Bool
}

func newLink(ctx context.Context, centre string) (*link, error) {
	to, err := url.Parse(centre)
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	l := &link{url: "http://" + listener.Addr().String()}
	relay := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(to) }, ErrorLog: log.New(io.Discard, "", 0)}
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if l.down.Load() {
			panic(http.ErrAbortHandler)
		}
		relay.ServeHTTP(w, r)
	})}
	go func() { _ = server.Serve(listener) }() // It ends with the program.
	return l, nil
}
