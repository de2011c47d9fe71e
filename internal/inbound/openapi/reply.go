package openapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/inbound/door"
	"github.com/runtime-os/runtimeos/internal/rest"
	"github.com/runtime-os/runtimeos/internal/view"
)

// problem is an RFC 9457 problem.
type problem struct {
	Type     string        `json:"type"`
	Title    string        `json:"title"`
	Status   int           `json:"status"`
	Code     string        `json:"code"`
	Detail   string        `json:"detail"`
	Decision string        `json:"decision,omitempty"`
	Reasons  []view.Reason `json:"reasons,omitempty"`
}

func (p problem) write(w http.ResponseWriter) {
	p.Type, p.Title = "about:blank", http.StatusText(p.Status)
	if p.Decision != "" {
		w.Header().Set(door.HeaderDecision, p.Decision)
	}
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p) // A client that has gone can ask again.
}

// problemOf describes a call that has no response. Its code is the decision's status,
// or the outcome of its execution.
func problemOf(d view.Decision) problem {
	p := problem{Status: http.StatusForbidden, Code: string(d.Status), Detail: door.Words(d), Decision: d.ID, Reasons: d.Reasons}
	switch e := door.Last(d); {
	case e.Outcome == call.Succeeded:
		p.Status, p.Code, p.Reasons = http.StatusOK, string(e.Outcome), nil
	case e.Outcome == call.Failed, e.Outcome == call.Unknown:
		p.Status, p.Code, p.Reasons = http.StatusBadGateway, string(e.Outcome), nil
	case d.Status == view.Pending, d.Status == view.Permitted, d.Status == view.Used:
		p.Status = http.StatusConflict
		p.Detail += " Repeat this exact request later to get the result; it runs only once."
	}
	return p
}

// tell answers with the upstream's own response if there is one.
func (h *Handler) tell(w http.ResponseWriter, d view.Decision) error {
	w.Header().Set(door.HeaderDecision, d.ID)
	e := door.Last(d)
	if e.Format != call.FormatHTTP || e.SettledBy != "" {
		problemOf(d).write(w)
		return nil
	}
	var response call.HTTPResponse
	if err := json.Unmarshal(e.Result, &response); err != nil || response.Status < http.StatusOK {
		problemOf(d).write(w) // A mask has hidden its frame.
		return nil
	}
	body, err := response.Bytes()
	if err != nil {
		return fmt.Errorf("reading the result of %s: %w", d.ID, err)
	}
	w.Header()["Content-Type"] = nil // It is the upstream's to give, and never guessed.
	for name, value := range response.Headers {
		switch {
		case name == "link":
			value = strings.ReplaceAll(value, "<"+rest.Mount, "<"+h.URL+rest.Mount)
		case strings.HasSuffix(name, "location") && strings.HasPrefix(value, rest.Mount):
			value = h.URL + value
		}
		w.Header().Set(name, value)
	}
	if d.Repeat && !e.Ended.IsZero() {
		w.Header().Set("Date", e.Ended.UTC().Format(http.TimeFormat))
	}
	w.WriteHeader(response.Status)
	_, _ = w.Write(body) // A client that has gone can ask again.
	return nil
}
