package model

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/config"
)

// api is one of a provider's operations.
type api uint8

const (
	chat api = iota + 1
	responses
	embeddings
	messages
	countTokens
	listModels
)

func (a api) free() bool { return a == countTokens || a == listModels }

// routes are all that is served, by type of upstream. A path may begin with /v1.
var routes = map[string]map[string]api{
	config.TypeOpenAI: {
		"POST /chat/completions": chat, "POST /responses": responses, "POST /embeddings": embeddings,
		"POST /responses/input_tokens": countTokens, "GET /models": listModels,
	},
	config.TypeAnthropic: {"POST /messages": messages, "POST /messages/count_tokens": countTokens, "GET /models": listModels},
}

// Of a caller's request only these go on, so that it cannot choose an account or a project.
var (
	passedHeaders = []string{"Anthropic-Version", "Anthropic-Beta", "Openai-Beta"}
	passedQuery   = []string{"beta", "api-version", "limit", "after_id", "before_id"}

	oneModel = regexp.MustCompile(`^/models/((?:\w[\w.:@+-]*/)*\w[\w.:@+-]*)$`)
)

const (
	anthropicVersion = "2023-06-01"
	maxPassed        = 4096 // bytes in a passed header or query
	maxModelName     = 256
)

// endpoint is where a call goes. It is recorded as the call's envelope.
type endpoint struct {
	Method  string            `json:"method"`
	Path    string            `json:"path"`
	Query   string            `json:"query,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`

	api   api
	model string // the one that the path names
	// relayed says that the call came by the provider's own protocol, which can carry a stream.
	relayed bool
}

// Envelope returns the envelope of a request for a path below the upstream's name.
// It is false if that is not an operation that the gateway can meter.
func (u *Upstream) Envelope(r *http.Request, path string) (json.RawMessage, bool) {
	e := endpoint{Method: r.Method, Path: path, Query: r.URL.RawQuery, Headers: map[string]string{}}
	for _, name := range passedHeaders {
		e.Headers[name] = strings.Join(r.Header.Values(name), ",")
	}
	if !e.resolve(u.kind) {
		return nil, false
	}
	envelope, err := json.Marshal(e)
	return envelope, err == nil
}

// resolve finds the endpoint's operation, and drops what may not go on.
func (e *endpoint) resolve(kind string) bool {
	path := strings.TrimPrefix(e.Path, "/v1")
	if found := oneModel.FindStringSubmatch(path); found != nil && len(found[1]) <= maxModelName {
		path, e.model = "/models", found[1]
	}
	e.api = routes[kind][e.Method+" "+path]

	query, _ := url.ParseQuery(e.Query) // What cannot be read is dropped with the rest.
	for name := range query {
		if !slices.Contains(passedQuery, name) {
			delete(query, name)
		}
	}
	e.Query = query.Encode()
	size := len(e.Query)
	for name, value := range e.Headers {
		if size += len(value); value == "" || !slices.Contains(passedHeaders, name) {
			delete(e.Headers, name)
		}
	}
	return e.api != 0 && size <= maxPassed
}

// endpointOf reads a call's envelope. A call that came by another way names no
// endpoint, and its arguments tell.
func (u *Upstream) endpointOf(args call.Args, envelope json.RawMessage) (endpoint, error) {
	var e endpoint
	if json.Unmarshal(envelope, &e) == nil && e.Path != "" {
		e.relayed = true
	} else {
		e = endpoint{Method: http.MethodPost, Path: u.usualPath(args.Fields())}
	}
	if !e.resolve(u.kind) {
		return e, errors.New("the gateway does not serve this endpoint of a model provider")
	}
	return e, nil
}

func (u *Upstream) usualPath(body map[string]any) string {
	model := text(body["model"])
	price, _ := u.priceOf(model)
	switch {
	case u.kind == config.TypeAnthropic:
		return "/v1/messages"
	case body["messages"] != nil:
		return "/chat/completions"
	case body["encoding_format"] != nil, body["dimensions"] != nil, price != nil && price.InputOnly, strings.Contains(model, "embed"):
		return "/embeddings"
	}
	return "/responses"
}

// address appends the endpoint to the upstream's URL. Clients differ on whether /v1
// belongs to the base URL, so it is never written twice.
func (e *endpoint) address(base url.URL) string {
	path := e.Path
	if base.Path = strings.TrimRight(base.Path, "/"); strings.HasSuffix(base.Path, "/v1") {
		path = strings.TrimPrefix(path, "/v1")
	}
	base.Path, base.RawPath = base.Path+path, ""
	base.RawQuery = strings.Trim(base.RawQuery+"&"+e.Query, "&")
	return base.String()
}
