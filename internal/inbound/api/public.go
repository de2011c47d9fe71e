package api

import (
	"net/http"
	"reflect"
)

const index = `Runtime OS

/mcp                    the gateway, for MCP clients
/v1/...                 the HTTP API; send "Authorization: Bearer TOKEN"
/openapi.json           its description
/ledger/checkpoint      the ledger's signed head; its C2SP tiles are under /ledger/tile/
/.well-known/jwks.json  the keys that verify permits
/healthz, /readyz       whether it is up, and ready
/metrics                for Prometheus
`

type health struct {
	Status string `json:"status" enum:"ok"`
}

type keySet struct {
	Keys []map[string]any `json:"keys" doc:"JSON Web Keys, as in RFC 7517."`
}

func (a *api) publicRoutes() {
	a.mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		write(w, http.StatusOK, mediaText, []byte(index))
	})
	a.public(operation{
		route: "GET /ledger/checkpoint", id: "getCheckpoint", tag: "ledger", media: mediaText, errors: []int{503},
		summary: "Read the signed checkpoint",
		doc:     "A C2SP signed note with the ledger's size and root, and the cosignatures of any witnesses. Keep a copy: it is what later proves that nothing was cut or rewritten.",
	}, nil, func(r *http.Request) ([]byte, error) { return a.Runtime.Published(r.Context()) })
	a.public(operation{
		route: "GET /.well-known/jwks.json", id: "getPermitKeys", tag: "executions", errors: []int{503},
		summary: "Read the keys that verify permits",
		doc:     "The key in force, and an earlier one while its permits last. A signature shows only where a permit came from. Redeeming it is what enforces.",
	}, reflect.TypeFor[keySet](), func(r *http.Request) ([]byte, error) { return a.Runtime.JWKS(r.Context()) })
	a.public(operation{
		route: "GET /openapi.json", id: "getOpenAPI", tag: "operations",
		summary: "Read this document",
		doc:     "It is generated from the code that serves the routes.",
	}, reflect.TypeFor[map[string]any](), func(*http.Request) ([]byte, error) { return a.document() })

	ok := []byte(`{"status":"ok"}` + "\n")
	a.public(operation{
		route: "GET /healthz", id: "health", tag: "operations",
		summary: "Say whether the process is up",
		doc:     "It answers as soon as the Runtime listens.",
	}, reflect.TypeFor[health](), func(*http.Request) ([]byte, error) { return ok, nil })
	a.public(operation{
		route: "GET /readyz", id: "readiness", tag: "operations", errors: []int{503},
		summary: "Say whether the Runtime is ready",
		doc:     "Ready means that each upstream's first attempt to connect has ended or ten seconds have passed, that the store takes writes, and that no stop has begun.",
	}, reflect.TypeFor[health](), func(*http.Request) ([]byte, error) {
		select {
		case <-a.Ready:
			return ok, nil
		default:
			return nil, refuse("unavailable", "Upstreams are still connecting. This takes at most ten seconds.")
		}
	})
}

// public adds a route that needs no token. It ignores any query, which probes like to add.
func (a *api) public(op operation, out reflect.Type, serve func(*http.Request) ([]byte, error)) {
	op.public = true
	media := op.media
	if media == "" {
		media = mediaJSON
	}
	a.add(op, reflect.TypeFor[none](), out, func(w http.ResponseWriter, r *http.Request) error {
		body, err := serve(r)
		if err == nil {
			write(w, http.StatusOK, media, body)
		}
		return err
	})
}
