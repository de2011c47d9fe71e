// Package door holds what the gateway's ways in share: admitting an agent,
// reading its request, and saying in words why a call has no result.
package door

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
)

// HeaderDecision carries a decision's id.
const HeaderDecision = "Runtimeos-Decision"

// CodeTooLarge is the code of a refusal of a body past its limit.
const CodeTooLarge = "too_large"

// Refuse returns an error whose words are for the caller.
func Refuse(code, format string, args ...any) error {
	return &lifecycle.Refusal{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Bearer returns the token in a request's Authorization header, or "".
func Bearer(r *http.Request) string { return credential(r, "Bearer") }

func credential(r *http.Request, scheme string) string {
	if given, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(given, scheme) {
		return strings.TrimSpace(token)
	}
	return ""
}

// Agent returns the agent that a token stands for.
func Agent(ctx context.Context, authenticate func(context.Context, string) (call.Caller, error), token string) (call.Caller, error) {
	if token == "" {
		return call.Caller{}, Refuse(lifecycle.CodeUnauthorized, `Send an agent's token in the header "Authorization: Bearer TOKEN". An admin issues one with "runtimeos token".`)
	}
	who, err := authenticate(ctx, token)
	if err == nil && who.Role != call.RoleAgent {
		err = Refuse(lifecycle.CodeForbidden, `The gateway takes an agent's token or a run's, and this token's role is %q. Issue a token with the role "agent".`, who.Role)
	}
	return who, err
}

// Admit returns the agent that sends a request. GitHub's clients say "token" for "Bearer".
func Admit(rt *lifecycle.Runtime, r *http.Request) (call.Caller, error) {
	return Agent(r.Context(), rt.Authenticate, cmp.Or(Bearer(r), credential(r, "token")))
}

// Body reads a request's body of at most limit bytes, within the agent's caps.
func Body(rt *lifecycle.Runtime, who call.Caller, r *http.Request, limit int64) ([]byte, error) {
	tooLarge := Refuse(CodeTooLarge, "The request is larger than %d MiB. Send less in one call.", limit>>20)
	if r.ContentLength > limit {
		return nil, tooLarge
	}
	if coding := r.Header.Get("Content-Encoding"); coding != "" && !strings.EqualFold(coding, "identity") {
		return nil, Refuse(lifecycle.CodeInvalid, "The gateway reads no compressed body. Send it without a Content-Encoding.")
	}
	if err := rt.Reserve(r.Context(), who, r.ContentLength); err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(r.Body, limit+1))
	switch {
	case err != nil:
		return nil, Refuse(lifecycle.CodeInvalid, "The body was cut short. Send the request again.")
	case int64(len(data)) > limit:
		return nil, tooLarge
	}
	return data, nil
}

var statuses = map[string]int{
	lifecycle.CodeUnauthorized:        http.StatusUnauthorized,
	lifecycle.CodeForbidden:           http.StatusForbidden,
	lifecycle.CodeNotFound:            http.StatusNotFound,
	lifecycle.CodeConflict:            http.StatusConflict,
	lifecycle.CodeIdempotencyMismatch: http.StatusUnprocessableEntity,
	CodeTooLarge:                      http.StatusRequestEntityTooLarge,
	lifecycle.CodeTooMany:             http.StatusTooManyRequests,
	lifecycle.CodeUnavailable:         http.StatusServiceUnavailable,
}

// Explain returns what a caller is told of an error, and sets the headers that its
// status needs. An error that is no refusal may hold anything, so it is only logged.
func Explain(err error, header http.Header, log *slog.Logger) (status int, refusal *lifecycle.Refusal) {
	refusal, ok := errors.AsType[*lifecycle.Refusal](err)
	if !ok {
		if !errors.Is(err, context.Canceled) {
			log.Error("a gateway request failed", "error", err)
		}
		return http.StatusInternalServerError, &lifecycle.Refusal{
			Code: "internal", Message: "The Runtime failed while it handled this call, which may or may not have run. Check before you repeat it.",
		}
	}
	switch status = statuses[refusal.Code]; status {
	case 0:
		status = http.StatusBadRequest
	case http.StatusUnauthorized:
		header.Set("WWW-Authenticate", `Bearer realm="runtimeos"`)
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		header.Set("Retry-After", "1")
	}
	return status, refusal
}
