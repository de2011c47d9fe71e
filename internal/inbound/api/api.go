// Package api is the HTTP API. It turns requests into calls of lifecycle, and
// their results into JSON. It holds no rules: lifecycle checks every role.
//
// One declaration of a route yields both its handler and its part of the OpenAPI
// document. huma makes the document; requests are read here, because huma's own
// reading passes numbers through float64 and takes duplicate keys.
package api

//go:generate go run ./genopenapi ../../../docs/openapi.json

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"reflect"
	"runtime/debug"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/inbound/event"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
)

const maxIdempotencyKey = 255

// Options are what the API serves.
type Options struct {
	Runtime *lifecycle.Runtime
	Ready   <-chan struct{}         // closed once the Runtime is ready
	Senders map[string]event.Sender // of signed webhooks, by name
	Log     *slog.Logger
}

type api struct {
	Options
	mux      *http.ServeMux
	huma     huma.API
	document func() ([]byte, error)
	bodies   map[*huma.Schema]bool // the schemas of requests
}

// Handler serves every path. One that is not a route gets a problem.
func Handler(o Options) http.Handler { return newAPI(o) }

func newAPI(o Options) *api {
	a := &api{Options: o, mux: http.NewServeMux(), bodies: map[*huma.Schema]bool{}}
	a.huma = humago.New(a.mux, huma.Config{OpenAPI: newDocument()})
	a.document = sync.OnceValues(a.marshalDocument)
	a.decisionRoutes()
	a.executionRoutes()
	a.accessRoutes()
	a.linkRoutes()
	a.delegationRoutes()
	a.mandateRoutes()
	a.operatorRoutes()
	a.toolRoutes()
	a.erasureRoutes()
	a.eventRoutes()
	a.webhookRoutes()
	a.hookRoutes()
	a.ledgerRoutes()
	a.siteRoutes()
	a.stateRoutes()
	a.usageRoutes()
	a.publicRoutes()
	a.mux.HandleFunc("/", a.unrouted)
	return a
}

func (a *api) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	defer func() {
		switch v := recover(); v {
		case nil:
		case http.ErrAbortHandler:
			panic(v)
		default:
			a.fail(w, r, fmt.Errorf("panic: %v\n%s", v, debug.Stack()))
		}
	}()
	a.mux.ServeHTTP(w, r)
}

// operation declares a route.
type operation struct {
	route        string // the method and the path, with one variable at most
	id           string
	tag          string
	summary, doc string
	status       int    // of success; zero is 200
	errors       []int  // statuses beyond those that every route of its kind has
	media        string // of a reply that is not JSON
	public       bool   // it needs no token
	maxBody      int64  // zero is call.MaxRequest
	// amend changes what the document says, for a route that reads its own request.
	amend func(*huma.Operation)
}

// request is an authenticated request.
type request[In any] struct {
	who call.Caller
	id  string // from the path
	in  In     // the body of a POST or a PUT, and the query of any other
}

// none is the input of a route that takes nothing, and the output of a 204.
type none struct{}

// route adds an authenticated route that answers with JSON.
func route[In, Out any](a *api, op operation, serve func(context.Context, *request[In]) (Out, error)) {
	if op.status == 0 {
		op.status = http.StatusOK
	}
	if op.maxBody == 0 {
		op.maxBody = call.MaxRequest
	}
	form := formOf(reflect.TypeFor[In]())
	a.add(op, reflect.TypeFor[In](), reflect.TypeFor[Out](), func(w http.ResponseWriter, r *http.Request) (err error) {
		req := request[In]{id: r.PathValue("id")}
		if req.who, err = a.authenticate(r); err != nil {
			return err
		}
		ctx, in := r.Context(), reflect.ValueOf(&req.in).Elem()
		if r.Method == http.MethodPost || r.Method == http.MethodPut {
			if err := a.Runtime.Reserve(ctx, req.who, r.ContentLength); err != nil {
				return err
			}
			ctx, err = readPost(r, op.maxBody, form, in)
		} else {
			err = form.readQuery(r.URL.RawQuery, in)
		}
		if err != nil {
			return err
		}
		out, err := serve(ctx, &req)
		if err != nil {
			return err
		}
		if op.status == http.StatusNoContent {
			w.WriteHeader(op.status)
			return nil
		}
		if page, ok := any(&out).(interface{ Listed() any }); ok {
			return writeJSON(w, op.status, mediaJSON, page.Listed())
		}
		return writeJSON(w, op.status, mediaJSON, &out)
	})
}

// add documents and mounts a handler. One that fails must have written nothing.
func (a *api) add(op operation, in, out reflect.Type, handle func(http.ResponseWriter, *http.Request) error) {
	a.huma.Adapter().Handle(a.describe(op, in, out), func(ctx huma.Context) {
		r, w := humago.Unwrap(ctx)
		if err := handle(w, r); err != nil {
			a.fail(w, r, err)
		}
	})
}

func (a *api) authenticate(r *http.Request) (call.Caller, error) {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	secret = strings.TrimSpace(secret)
	if !strings.EqualFold(scheme, "Bearer") || secret == "" {
		return call.Caller{}, refuse("unauthorized", `This route needs a token. Send the header "Authorization: Bearer TOKEN".`)
	}
	return a.Runtime.Authenticate(r.Context(), secret)
}

// readPost fills in from the body, and returns a context that carries any Idempotency-Key.
func readPost(r *http.Request, limit int64, form form, in reflect.Value) (context.Context, error) {
	body, err := readBody(r, limit)
	if err != nil {
		return nil, err
	}
	if r.URL.RawQuery != "" {
		return nil, invalid("A POST takes no query parameters. Send its fields in the JSON body.")
	}
	if err := form.readJSON(body, in); err != nil {
		return nil, err
	}
	keys := r.Header["Idempotency-Key"]
	switch {
	case len(keys) == 0:
		return r.Context(), nil
	case len(keys) > 1 || keys[0] == "" || len(keys[0]) > maxIdempotencyKey:
		return nil, invalid("Send one Idempotency-Key header, of 1 to %d characters, or none.", maxIdempotencyKey)
	default:
		return lifecycle.WithRequest(r.Context(), r.Method+" "+r.URL.Path, keys[0], body), nil
	}
}
