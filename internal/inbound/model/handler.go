// Package model serves /models/{upstream} to the clients of OpenAI's and Anthropic's
// APIs. It turns requests into signals and decisions into their errors, and holds no rules.
package model

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/inbound/door"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
)

// Prefix begins every path that Handler serves.
const Prefix = "/models/"

// Provider is what the way in must know of one upstream.
type Provider struct {
	Action string
	// Anthropic chooses the shape of errors. Otherwise it is OpenAI's.
	Anthropic bool
	// Envelope describes a request for a path below the upstream's name. It is false
	// if the upstream does not serve that.
	Envelope func(r *http.Request, path string) (json.RawMessage, bool)
}

type handler struct {
	rt        *lifecycle.Runtime
	providers map[string]Provider
	log       *slog.Logger
}

// Handler serves providers by the names of their upstreams. It authenticates every request itself.
func Handler(rt *lifecycle.Runtime, providers map[string]Provider, log *slog.Logger) http.Handler {
	return &handler{rt: rt, providers: providers, log: log}
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	name, path, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, Prefix), "/")
	provider, known := h.providers[name]
	who, err := h.authenticate(r)
	switch {
	case err != nil:
	case !known:
		provider.Anthropic = r.Header.Get("Anthropic-Version") != ""
		err = h.unknown(name)
	default:
		err = h.relay(w, r, who, provider, "/"+path)
	}
	if err != nil && r.Context().Err() == nil {
		h.failureOf(err).write(w, provider.Anthropic)
	}
}

// authenticate takes the token from where either SDK puts its key. A client may send
// both, one of them left over from its use of the provider.
func (h *handler) authenticate(r *http.Request) (who call.Caller, err error) {
	err = door.Refuse(lifecycle.CodeUnauthorized, `Give an agent's token as the API key. An admin issues one with "runtimeos token".`)
	for _, token := range []string{door.Bearer(r), strings.TrimSpace(r.Header.Get("X-Api-Key"))} {
		if token != "" && err != nil {
			who, err = door.Agent(r.Context(), h.rt.Authenticate, token)
		}
	}
	return who, err
}

func (h *handler) unknown(name string) error {
	fix := ". Add one of the type openai or anthropic to the config."
	if near := document.Suggest(name, slices.Sorted(maps.Keys(h.providers))); near != "" {
		fix = fmt.Sprintf("; did you mean %q?", near)
	} else if len(h.providers) > 0 {
		fix = ". The base URL is /models/ and then an upstream's name."
	}
	return door.Refuse(lifecycle.CodeNotFound, "There is no upstream of models named %q%s", call.Shorten(name, 64), fix)
}

// relay proposes a request. It has written nothing if it returns an error.
func (h *handler) relay(w http.ResponseWriter, r *http.Request, who call.Caller, p Provider, path string) error {
	envelope, served := p.Envelope(r, path)
	if !served {
		return h.stop(r, who, p, path)
	}
	args, err := h.readBody(r, who)
	if err != nil {
		return err
	}
	live := &caller{ctx: r.Context(), w: w}
	defer live.leave()
	d, err := h.rt.Propose(r.Context(), who, lifecycle.Signal{Action: p.Action, Args: args, Execute: true, Envelope: envelope, Live: live})
	switch {
	case live.finish(err == nil):
		return nil
	case err != nil:
		return err
	}
	return notAnswered(d)
}

// stop puts on record a request for what the gateway cannot meter. No upstream offers
// the action that it proposes, so no policy can permit it.
func (h *handler) stop(r *http.Request, who call.Caller, p Provider, path string) error {
	asked := fmt.Sprintf("%s %+q", call.Shorten(r.Method, 16), call.Shorten(path, 200))
	args, err := call.ArgsOf(map[string]any{"request": asked})
	if err != nil {
		return err
	}
	d, err := h.rt.Propose(r.Context(), who, lifecycle.Signal{Action: p.Action + " (another path)", Args: args, Execute: true})
	if err != nil {
		return err
	}
	served := "/chat/completions, /responses and /embeddings"
	if p.Anthropic {
		served = "/v1/messages"
	}
	return &failure{
		status: http.StatusForbidden, code: "unknown_action", decision: d.ID,
		message: fmt.Sprintf("Not run: the gateway cannot meter %s, so it was stopped (decision %s). Use POST %s.", asked, d.ID, served),
	}
}

func (h *handler) readBody(r *http.Request, who call.Caller) (call.Args, error) {
	if r.Method == http.MethodGet {
		return call.Args{}, nil
	}
	body, err := door.Body(h.rt, who, r, call.MaxModelRequest)
	if err != nil {
		return call.Args{}, err
	}
	args, err := call.ParseLargeArgs(body)
	if err != nil {
		return args, door.Refuse(lifecycle.CodeInvalid, "The request cannot be read: %v.", err)
	}
	return args, nil
}
