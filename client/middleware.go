package client

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// HeaderPermit is where a caller sends its permit to a service.
const HeaderPermit = "Runtimeos-Permit"

const (
	maxRequest = 8 << 20 // the Runtime's own limit
	maxKept    = 1 << 20 // of a response, for the ledger
)

// Require returns middleware that runs a handler only once it has redeemed the request's
// permit for this action and the request's own arguments, and then reports the outcome.
// The client should hold an executor's token.
//
// args says what the handler will act on, and nil means [RequestArgs]. It may read the
// body. Whatever it leaves out, the permit does not bind.
func (c *Client) Require(action string, args func(*http.Request) (any, error)) func(http.Handler) http.Handler {
	if args == nil {
		args = RequestArgs
	}
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			r = r.WithContext(r.Context()) // a copy, whose body may be replaced
			e, refusal := c.admit(w, r, action, args)
			if refusal != nil {
				writeProblem(w, refusal)
				return
			}
			w.Header().Set("Runtimeos-Decision", e.Decision)
			response, outcome := &recorder{ResponseWriter: w}, Unknown // as it stays after a panic
			defer func() {
				if err := c.settle(r.Context(), e.ID, outcome, response.result()); err != nil {
					slog.Error("a call ran, but its outcome was not recorded", "execution", e.ID, "outcome", outcome, "error", err)
				}
			}()
			next.ServeHTTP(response, r)
			outcome = response.outcome()
		})
	}
}

func (c *Client) admit(w http.ResponseWriter, r *http.Request, action string, args func(*http.Request) (any, error)) (e Execution, refusal *Problem) {
	permit := r.Header.Get(HeaderPermit)
	if permit == "" {
		return e, &Problem{http.StatusForbidden, "permit_invalid", fmt.Sprintf("Propose %s to the Runtime, and send its permit in the %s header.", action, HeaderPermit)}
	}
	// Redeeming the gateway's permit again would fail, or have the gateway call once more.
	if key := r.Header.Get("Idempotency-Key"); key != "" && key == decisionOf(permit) {
		return e, &Problem{http.StatusForbidden, "permit_used", "The Idempotency-Key is the decision's id, which marks a permit that the gateway has already redeemed. Serve the gateway on a route that checks its credential instead."}
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
	if errors.As(err, new(*http.MaxBytesError)) {
		return e, &Problem{http.StatusRequestEntityTooLarge, "too_large", "The body is larger than 8 MiB."}
	}
	var call any
	if err == nil {
		r.Body = io.NopCloser(bytes.NewReader(body))
		call, err = args(r)
	}
	if err != nil {
		return e, &Problem{http.StatusBadRequest, "invalid", fmt.Sprintf("The request cannot be read: %v.", err)}
	}
	r.Body = io.NopCloser(bytes.NewReader(body))

	ctx, cancel := detach(r.Context())
	defer cancel()
	e, err = c.Redeem(ctx, permit, action, call)
	switch p, _ := errors.AsType[*Problem](err); {
	case p != nil && (strings.HasPrefix(p.Code, "permit_") || p.Code == "invalid" || p.Code == "too_large"):
		return e, p
	case err != nil:
		slog.Error("a permit could not be redeemed", "action", action, "error", err)
		return e, &Problem{http.StatusServiceUnavailable, "unavailable", "The permit could not be redeemed, so nothing was run. The service's log says why."}
	case e.Outcome != Running:
		return e, &Problem{http.StatusConflict, "permit_used", fmt.Sprintf("The action is an upstream's, so the gateway has run it, and its outcome is %s (decision %s).", e.Outcome, e.Decision)}
	}
	return e, nil
}

var wildcard = regexp.MustCompile(`\{([^{}$.]+)(?:\.\.\.)?\}`)

// RequestArgs returns the wildcards of a request's [http.ServeMux] pattern, with the query
// parameters of a GET, HEAD or DELETE, or else the members of its JSON body. A repeated
// parameter is a list. Where two share a name, the Runtime refuses the request.
func RequestArgs(r *http.Request) (any, error) {
	if r.Pattern == "" || strings.HasSuffix(r.Pattern, "/") {
		return nil, errors.New("its path would not be bound to the permit; the service must put the middleware on an exact pattern of an http.ServeMux, or say how to read the arguments")
	}
	var members [][]byte
	add := func(name string, value any) {
		member, _ := encode(map[string]any{name: value}) // Strings always encode.
		members = append(members, member[1:len(member)-1])
	}
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, fmt.Errorf("its query is not valid (%w)", err)
	}
	if text, _ := url.QueryUnescape(r.URL.RawQuery); strings.ToValidUTF8(text+r.URL.Path, "") != text+r.URL.Path {
		return nil, errors.New("its address is not UTF-8")
	}
	for _, m := range wildcard.FindAllStringSubmatch(r.Pattern, -1) {
		add(m[1], r.PathValue(m[1]))
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if values := query[name]; len(values) == 1 {
			add(name, values[0])
		} else {
			add(name, values)
		}
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	// With two places for an argument, a caller could put it where the handler does not look.
	inQuery := slices.Contains([]string{http.MethodGet, http.MethodHead, http.MethodDelete}, r.Method)
	if inQuery && len(body) > 0 || !inQuery && len(query) > 0 {
		return nil, errors.New("a GET, HEAD or DELETE has its arguments in the query, and any other request in the body")
	}
	// The body's own bytes are sent, so that the Runtime sees any duplicate key.
	if body = bytes.TrimSpace(body); len(body) > 0 {
		if body[0] != '{' || !json.Valid(body) {
			return nil, errors.New("its body must be a JSON object")
		}
		if inside := bytes.TrimSpace(body[1 : len(body)-1]); len(inside) > 0 {
			members = append(members, inside)
		}
	}
	return json.RawMessage("{" + string(bytes.Join(members, []byte(","))) + "}"), nil
}

// decisionOf reads a permit's jti without checking it.
func decisionOf(permit string) string {
	_, rest, _ := strings.Cut(permit, ".")
	payload, _, _ := strings.Cut(rest, ".")
	data, _ := base64.RawURLEncoding.DecodeString(payload)
	var claims struct{ JTI string }
	_ = json.Unmarshal(data, &claims) // The Runtime refuses what is not a permit.
	return claims.JTI
}

func writeProblem(w http.ResponseWriter, p *Problem) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(map[string]any{ // The caller may have gone.
		"type": "about:blank", "title": http.StatusText(p.Status), "status": p.Status, "code": p.Code, "detail": p.Detail,
	})
}
