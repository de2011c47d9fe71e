// Package openapi serves REST APIs at /http/{upstream}/. It turns requests into
// signals and decisions into responses, and holds no rules.
package openapi

import (
	"log/slog"
	"net/http"
	"strings"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/inbound/door"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/rest"
)

// Handler serves every path below rest.Mount. It authenticates each request itself.
type Handler struct {
	Runtime *lifecycle.Runtime
	// URL is how clients reach the Runtime.
	URL  string
	APIs map[string]API // by upstream
	Log  *slog.Logger
}

// API is an upstream's operations, and the prefix of their actions.
type API struct {
	*rest.API
	Prefix string
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// An upstream's pages must not run on the console's origin.
	w.Header().Set("Content-Security-Policy", "sandbox; default-src 'none'")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	if err := h.serve(w, r); err != nil {
		status, refusal := door.Explain(err, w.Header(), h.Log)
		problem{Status: status, Code: refusal.Code, Detail: refusal.Message}.write(w)
	}
}

func (h *Handler) serve(w http.ResponseWriter, r *http.Request) error {
	who, err := door.Admit(h.Runtime, r)
	if err != nil {
		return err
	}
	name, path, _ := strings.Cut(strings.TrimPrefix(r.URL.EscapedPath(), rest.Mount), "/")
	api, ok := h.APIs[name]
	if !ok {
		return door.Refuse(lifecycle.CodeNotFound, "There is no upstream %q of the type openapi. Send requests to %sUPSTREAM/PATH.", call.Shorten(name, 64), rest.Mount)
	}
	body, err := door.Body(h.Runtime, who, r, call.MaxRequest)
	if err != nil {
		return err
	}
	for _, override := range []string{"X-Http-Method-Override", "X-Http-Method", "X-Method-Override"} {
		if method := r.Header.Get(override); method != "" && !strings.EqualFold(method, r.Method) {
			return door.Refuse(lifecycle.CodeInvalid, "Not run: the gateway does not honour %s. Send the request with the method that it means.", override)
		}
	}
	request := rest.Request{Method: r.Method, Path: "/" + path, Query: r.URL.RawQuery, Header: r.Header, Body: body}
	op, args, err := api.Read(request)
	if err != nil {
		return door.Refuse(lifecycle.CodeInvalid, "Not run: %v.", err)
	}
	if op == nil {
		return h.unmatched(w, r, who, name, request)
	}
	// A client that made its retries safe with a key must stay safe behind the gateway.
	ctx := lifecycle.WithRequest(r.Context(), rest.Mount+name+"/"+op.Name, r.Header.Get("Idempotency-Key"), args.Raw())
	d, err := h.Runtime.Propose(ctx, who, lifecycle.Signal{Action: api.Prefix + op.Name, Args: args, Execute: true})
	if err != nil {
		return err
	}
	return h.tell(w, d)
}

// unmatched proposes an action that no upstream offers, so that the Stop is on record.
// The path goes in the arguments, which unlike an action's name can be erased.
func (h *Handler) unmatched(w http.ResponseWriter, r *http.Request, who call.Caller, upstream string, request rest.Request) error {
	method, path := call.Shorten(request.Method, 20), call.Shorten(request.Path, 1000)
	args, err := call.ArgsOf(map[string]any{"method": method, "path": path})
	if err != nil {
		return err
	}
	d, err := h.Runtime.Propose(r.Context(), who, lifecycle.Signal{Action: rest.Mount + upstream, Args: args, Execute: true})
	if err != nil {
		return err
	}
	p := problemOf(d)
	p.Detail = "Not run: " + method + " " + path + " is no operation in the OpenAPI document of " + upstream + " (decision " + d.ID + "). " +
		"Give the path as the document does, without its server's base path."
	p.write(w)
	return nil
}
