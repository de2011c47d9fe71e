package server

import (
	"net/http"
	"strings"
)

// apiPaths are the API's even when a browser asks.
var apiPaths = []string{"/v1/", "/.well-known/", "/ledger/checkpoint", "/ledger/tile/", "/openapi.json", "/healthz"}

// mountConsole shares the root between the console and the API. A path that neither
// has is a page for a browser, and a problem for a program.
func (s *Server) mountConsole(mux *http.ServeMux, rest http.Handler) {
	for _, path := range apiPaths {
		mux.Handle(path, rest)
	}
	mux.Handle("/readyz", s.whileServing(rest))
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		browser := strings.Contains(r.Header.Get("Accept"), "text/html") || r.Header.Get("Cookie") != ""
		if browser || r.URL.Path != "/" && s.console.Has(r) {
			s.console.ServeHTTP(w, r)
		} else {
			rest.ServeHTTP(w, r)
		}
	})
}
