package api

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
)

// problem is an RFC 9457 problem.
type problem struct {
	Type   string `json:"type" doc:"Always about:blank. Branch on code."`
	Title  string `json:"title" doc:"The name of the HTTP status."`
	Status int    `json:"status"`
	Code   string `json:"code" doc:"A stable name for what went wrong."`
	Detail string `json:"detail" doc:"The place and the fix, for a person to read."`
}

// codes gives each problem its status, and its meaning for the OpenAPI document.
var codes = map[string]struct {
	status  int
	meaning string
}{
	"invalid":              {400, "the request is malformed"},
	"unauthorized":         {401, "the token is missing, unknown, expired or revoked"},
	"forbidden":            {403, "this caller may not do that"},
	"permit_invalid":       {403, "this Runtime did not issue the permit"},
	"permit_mismatch":      {403, "the permit is for another action or other arguments"},
	"permit_expired":       {403, "the permit has expired"},
	"permit_revoked":       {403, "a halt, a cancellation, a revocation or a new policy withdrew the permit"},
	"not_found":            {404, "there is no such thing, or this caller may not see it"},
	"method_not_allowed":   {405, "the path takes other methods"},
	"conflict":             {409, "it is no longer in a state that allows this"},
	"stale":                {409, "what the voter was shown has changed"},
	"permit_used":          {409, "the permit has no execution left"},
	"too_large":            {413, "the body is past the size limit"},
	"idempotency_mismatch": {422, "the Idempotency-Key was used with another body"},
	"too_many_requests":    {429, "the agent is past one of its caps"},
	"internal":             {500, "the Runtime failed, and its log says why"},
	"unavailable":          {503, "it cannot be done now, and may be repeated"},
}

func refuse(code, format string, args ...any) error {
	return &lifecycle.Refusal{Code: code, Message: fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) error { return refuse("invalid", format, args...) }

// Refuse answers with one of the API's problems, for a handler outside the API.
func Refuse(w http.ResponseWriter, r *http.Request, code, detail string) {
	new(api).fail(w, r, refuse(code, "%s", detail))
}

// fail answers with a problem. Only a refusal's words reach the caller.
func (a *api) fail(w http.ResponseWriter, r *http.Request, err error) {
	p := problem{Type: "about:blank"}
	switch refusal, ok := errors.AsType[*lifecycle.Refusal](err); {
	case ok:
		p.Code, p.Detail = refusal.Code, refusal.Message
	case r.Context().Err() != nil && errors.Is(err, r.Context().Err()):
		p.Code, p.Detail = "unavailable", "The request ended before its answer was ready. Repeat it with the same Idempotency-Key."
	default:
		a.Log.Error("a request failed", "route", r.Pattern, "error", err)
		p.Code, p.Detail = "internal", "The Runtime failed, and its log says why. Repeat the request with the same Idempotency-Key."
	}
	if p.Status = codes[p.Code].status; p.Status == 0 {
		p.Status = http.StatusBadRequest
	}
	p.Title = http.StatusText(p.Status)
	switch p.Status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", `Bearer realm="runtimeos"`)
	case http.StatusServiceUnavailable, http.StatusTooManyRequests:
		w.Header().Set("Retry-After", "1")
	}
	if p.Status == http.StatusRequestEntityTooLarge || r.ContentLength > smallBody {
		control := http.NewResponseController(w)
		_ = control.EnableFullDuplex()
		w.Header().Set("Connection", "close")
		defer linger(control, r)
	}
	_ = writeJSON(w, p.Status, mediaProblem, p) // A problem always encodes.
}

// linger sends a refusal at once, then discards the rest of the body for a
// moment. A client that sends all before it reads would otherwise see a broken
// connection, and never the reason.
func linger(control *http.ResponseController, r *http.Request) {
	_ = control.Flush()
	_ = control.SetReadDeadline(time.Now().Add(2 * time.Second))
	_, _ = io.CopyN(io.Discard, r.Body, 2*call.MaxResult)
}

// unrouted answers a request that no route took: 405 if its path has other methods.
func (a *api) unrouted(w http.ResponseWriter, r *http.Request) {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodDelete} {
		if _, pattern := a.mux.Handler(&http.Request{Method: method, URL: r.URL}); pattern != "/" {
			allowed = append(allowed, method)
		}
	}
	path := quote(r.URL.Path)
	if allowed != nil {
		allow := strings.Join(allowed, ", ")
		w.Header().Set("Allow", allow)
		a.fail(w, r, refuse("method_not_allowed", "The path %s does not take %s. It takes %s.", path, call.Shorten(r.Method, 20), allow))
		return
	}
	if near := document.Suggest(r.URL.Path, slices.Collect(maps.Keys(a.huma.OpenAPI().Paths))); near != "" {
		a.fail(w, r, refuse("not_found", "There is no route %s; did you mean %q?", path, near))
		return
	}
	a.fail(w, r, refuse("not_found", "There is no route %s. /openapi.json lists the routes.", path))
}
