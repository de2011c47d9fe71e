package model

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/view"
)

const decisionHeader = "Runtimeos-Decision"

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
	}
	errorTypes = map[int]string{
		http.StatusBadRequest: "invalid_request_error", http.StatusUnauthorized: "authentication_error",
		http.StatusForbidden: "permission_error", http.StatusNotFound: "not_found_error", http.StatusConflict: "conflict_error",
		http.StatusRequestEntityTooLarge: "request_too_large", http.StatusTooManyRequests: "rate_limit_error",
	}
)

func refusal(code, format string, args ...any) error {
	return &lifecycle.Refusal{Code: code, Message: fmt.Sprintf(format, args...)}
}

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
	f := &failure{status: http.StatusForbidden, code: string(d.Status), decision: d.ID}
	say := func(what string, more ...string) {
		f.message = strings.Join(append([]string{fmt.Sprintf("%s (decision %s).", what, d.ID)}, more...), " ")
	}
	switch d.Status {
	case view.Pending:
		f.status = http.StatusConflict
		say("Not run yet: this call waits for a person's approval", append(reasons(d), "Repeat this exact call once it is approved.")...)
	case view.Permitted:
		f.status = http.StatusConflict
		say("Not run yet: this call is approved", "Repeat this exact call to run it.")
	case view.Rejected:
		say("Not run: this call was rejected", comments(d)...)
	case view.Expired, view.Cancelled:
		say("Not run: this call was "+string(d.Status), "If it is still wanted, repeat it to ask again.")
	case view.Used:
		f.status, f.code = http.StatusBadGateway, "upstream_failed"
		say("Failed: this call got no reply", d.Executions[len(d.Executions)-1].Error)
	case view.Stopped:
		if len(d.Reasons) > 0 {
			f.code = d.Reasons[0].Code
		}
		say("Not run: this call was stopped", reasons(d)...)
	}
	return f
}

func reasons(d view.Decision) (sentences []string) {
	var retryAt time.Time
	for _, r := range d.Reasons {
		if !slices.Contains(sentences, r.Message) {
			sentences = append(sentences, r.Message)
		}
		if r.RetryAt.After(retryAt) {
			retryAt = r.RetryAt
		}
	}
	if slices.ContainsFunc(d.Reasons, func(r view.Reason) bool { return r.Code == "limit" || r.Code == "amount_limit" }) && d.Context.Amount != "" {
		sentences = append(sentences, fmt.Sprintf("This call could cost up to %s %s; a lower output cap would reserve less.", d.Context.Amount, d.Context.Currency))
	}
	if !retryAt.IsZero() && d.Status == view.Stopped {
		sentences = append(sentences, fmt.Sprintf("It will fit at %s, or sooner if calls under way cost less than they reserved.", retryAt.UTC().Format(time.RFC3339)))
	}
	return sentences
}

func comments(d view.Decision) (sentences []string) {
	for _, gate := range d.Gates {
		for _, vote := range gate.Votes {
			if vote.Vote == "reject" && vote.Comment != "" {
				sentences = append(sentences, fmt.Sprintf("%s said: %q.", cmp.Or(vote.Voter, "The approver"), vote.Comment))
			}
		}
	}
	return sentences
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
		h.Set(decisionHeader, f.decision)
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
