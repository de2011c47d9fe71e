// Package a2a serves remote agents at /a2a/{upstream}, in A2A 1.0 over JSON-RPC. It
// turns messages into signals and decisions into tasks, and holds no rules. A task's
// id is its decision's, so nothing lives in memory between requests.
package a2a

import (
	"errors"
	"log/slog"
	"net/http"
	"strings"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/inbound/door"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	remote "github.com/runtime-os/runtimeos/internal/upstream/a2a"
	"github.com/runtime-os/runtimeos/internal/wire"
)

// Mount is where each agent is served, under its upstream's name.
const Mount = "/a2a/"

// Handler serves every path below Mount. It authenticates each request itself.
type Handler struct {
	Runtime *lifecycle.Runtime
	// URL is how clients reach the Runtime.
	URL    string
	Agents map[string]*remote.Upstream // by upstream
	Log    *slog.Logger
}

// request is one request to one agent, and the way back to its caller.
type request struct {
	*Handler
	*responder
	http     *http.Request
	upstream string
	agent    *remote.Upstream
	who      call.Caller
	params   wire.Object
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	name, below, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, Mount), "/")
	req := &request{Handler: h, responder: &responder{w: w}, http: r, upstream: name, agent: h.Agents[name]}
	defer req.finish()
	var err error
	switch reads := r.Method == http.MethodGet || r.Method == http.MethodHead; {
	case req.agent == nil:
		err = door.Refuse(lifecycle.CodeNotFound, "There is no upstream %q of the type a2a.", call.Shorten(name, 64))
	case reads && (below == "" || "/"+below == remote.CardPath):
		err = req.serveCard()
	case r.Method == http.MethodPost && below == "":
		err = req.serve()
	default:
		err = door.Refuse(lifecycle.CodeNotFound, "The gateway speaks A2A over JSON-RPC. POST to %s, or GET its card there.", Mount+name)
	}
	if err != nil {
		req.fail(err, h.Log)
	}
}

func (req *request) serve() (err error) {
	if req.who, err = door.Admit(req.Runtime, req.http); err != nil {
		return err
	}
	body, err := door.Body(req.Runtime, req.who, req.http, call.MaxRequest)
	if err != nil {
		return err
	}
	if _, err := call.Parse(body); err != nil {
		req.id = wire.FindID(body)
		return problem(codeParse, "Not run: %v.", err)
	}
	m, err := wire.Decode(body)
	if req.id, req.params = m.ID, wire.AsObject(m.Params); err != nil || !m.IsRequest() {
		return problem(codeRequest, `Send one JSON-RPC request, with "jsonrpc", "id" and "method".`)
	}
	if version := req.http.Header.Get(remote.HeaderVersion); version != "" && !remote.Speaks(version) || strings.Contains(m.Method, "/") {
		return problem(codeVersion, "The gateway speaks A2A %s only. Use a client for that version.", remote.Version)
	}
	err = req.dispatch(m.Method)
	if refusal, ok := errors.AsType[*lifecycle.Refusal](err); ok && refusal.Code == lifecycle.CodeForbidden {
		return problem(codeUnauthorized, "%s", refusal.Message) // Clients read no body after an HTTP error.
	} else if ok && refusal.Code == lifecycle.CodeUnavailable {
		return problem(codeInternal, "%s", refusal.Message)
	}
	return err
}

func (req *request) dispatch(method string) error {
	switch method {
	case remote.SendMessage:
		return req.send(false)
	case remote.SendStreamingMessage:
		return req.send(true)
	case remote.GetTask:
		return req.getTask()
	case remote.CancelTask:
		return req.cancelTask()
	case remote.SubscribeToTask:
		return req.subscribe()
	case "ListTasks":
		return req.listTasks()
	case "GetExtendedAgentCard":
		card, err := req.fullCard()
		if err != nil {
			return err
		}
		return req.result(card)
	}
	if strings.Contains(method, "PushNotification") {
		return errPush
	}
	return problem(codeMethod, "A2A %s has no method %q.", remote.Version, call.Shorten(method, 60))
}
