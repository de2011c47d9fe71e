package model

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/inbound/door"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/view"
)

// failure is an answer of the Runtime's own, in place of the provider's.
type failure struct {
	status        int
	code, message string
	decision      string // its id, if there is one
}

func (f *failure) Error() string { return f.message }

var (
	refusalStatus = map[string]int{
		lifecycle.CodeInvalid: http.StatusBadRequest, lifecycle.CodeUnauthorized: http.StatusUnauthorized,
		lifecycle.CodeNotFound: http.StatusNotFound, lifecycle.CodeConflict: http.StatusConflict, lifecycle.CodeStale: http.StatusConflict,
		lifecycle.CodeTooMany: http.StatusTooManyRequests, lifecycle.CodeUnavailable: http.StatusServiceUnavailable,
		door.CodeTooLarge: http.StatusRequestEntityTooLarge,
	}
	errorTypes = map[int]string{
		http.StatusBadRequest: "invalid_request_error", http.StatusUnauthorized: "authentication_error",
		http.StatusForbidden: "permission_error", http.StatusNotFound: "not_found_error", http.StatusConflict: "conflict_error",
		http.StatusRequestEntityTooLarge: "request_too_large", http.StatusTooManyRequests: "rate_limit_error",
	}
)

func (h *handler) failureOf(err error) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	if r, ok := errors.AsType[*lifecycle.Refusal](err); ok {
		return &failure{status: cmp.Or(refusalStatus[r.Code], http.StatusForbidden), code: r.Code, message: r.Message}
	}
	h.log.Error("a model call failed in the Runtime", "error", err)
	return &failure{status: http.StatusServiceUnavailable, code: lifecycle.CodeUnavailable, message: "The Runtime could not record this call. Try again shortly."}
}

// notAnswered explains a decision for which there is no reply of the provider's.
func notAnswered(d view.Decision) *failure {
	f := &failure{status: http.StatusForbidden, code: string(d.Status), decision: d.ID, message: door.NotRun(d)}
	switch d.Status {
	case view.Pending:
		f.status, f.message = http.StatusConflict, door.Sentences(f.message, costAdvice(d), "Repeat this exact call once it is approved.")
	case view.Permitted:
		f.status, f.message = http.StatusConflict, door.Say(d, "Not run yet: this call is approved", "Repeat this exact call to run it.")
	case view.Expired, view.Cancelled:
		f.message = door.Sentences(f.message, "If it is still wanted, repeat it to ask again.")
	case view.Used:
		f.status, f.code, f.message = http.StatusBadGateway, "upstream_failed", door.Say(d, "Failed: this call got no reply", door.Last(d).Error)
	case view.Stopped:
		if len(d.Reasons) > 0 {
			f.code = d.Reasons[0].Code
		}
		f.message = door.Sentences(f.message, costAdvice(d))
	}
	return f
}

// costAdvice says how a call that met a limit could fit, or is "".
func costAdvice(d view.Decision) string {
	var advice []string
	if slices.ContainsFunc(d.Reasons, func(r view.Reason) bool { return r.Code == "limit" || r.Code == "amount_limit" }) && d.Context.Amount != "" {
		advice = append(advice, fmt.Sprintf("This call could cost up to %s %s; a lower output cap would reserve less.", d.Context.Amount, d.Context.Currency))
	}
	if at := door.RetryAt(d); !at.IsZero() && d.Status == view.Stopped {
		advice = append(advice, fmt.Sprintf("It will fit at %s, or sooner if calls under way cost less than they reserved.", at.UTC().Format(time.RFC3339)))
	}
	return door.Sentences(advice...)
}

// write answers in the provider's shape. Both SDKs retry a 409 unless they are told not to.
func (f *failure) write(w http.ResponseWriter, anthropic bool) {
	detail := map[string]any{"type": cmp.Or(errorTypes[f.status], "api_error"), "message": f.message}
	body := map[string]any{"error": detail}
	if anthropic {
		body["type"] = "error"
	} else {
		detail["code"], detail["param"] = f.code, nil
	}
	h, passing := w.Header(), f.status == http.StatusTooManyRequests || f.status >= http.StatusInternalServerError
	h.Set("Content-Type", "application/json")
	h.Set("X-Should-Retry", strconv.FormatBool(passing))
	if f.decision != "" {
		h.Set(door.HeaderDecision, f.decision)
	}
	switch f.status {
	case http.StatusUnauthorized:
		h.Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		h.Set("Retry-After", "1")
	}
	w.WriteHeader(f.status)
	_, _ = w.Write(call.Canonical(body)) // It fails only when the client has gone.
}
