package api

import (
	"net/http"
	"reflect"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/inbound/event"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/view"
)

// WebhookRoute is the pattern that Webhooks serves.
const WebhookRoute = "POST /v1/events/{sender}"

// maxWebhook bounds what is read before its sender is known to be who it says.
const maxWebhook = 1 << 20

// cloudEvent only describes the structured mode. The package event reads it.
type cloudEvent struct {
	SpecVersion string    `json:"specversion" enum:"1.0"`
	ID          string    `json:"id" doc:"An event with the source, type and id of an earlier one is a duplicate."`
	Source      string    `json:"source"`
	Type        string    `json:"type"`
	Subject     string    `json:"subject,omitempty" doc:"What it is about. A fact picks its reading by this."`
	Time        time.Time `json:"time,omitzero" doc:"When it happened. The default is when it arrives."`
	Cause       string    `json:"causationid,omitempty" doc:"The decision or the run that led to it, so that a loop of triggers is ended early."`
	Data        any       `json:"data,omitempty"`
}

func (a *api) eventRoutes() {
	a.add(operation{
		route: "POST /v1/events", id: "sendEvents", tag: "decisions", status: http.StatusAccepted, errors: []int{429},
		summary: "Send events",
		doc: "CloudEvents 1.0: one as JSON, an array of them, or one in ce- headers with its data as the body. For an app. " +
			"All are taken or none is, and their ids make the request safe to repeat.",
	}, reflect.TypeFor[cloudEvent](), reflect.TypeFor[view.Received](), func(w http.ResponseWriter, r *http.Request) error {
		who, err := a.authenticate(r)
		if err == nil {
			err = lifecycle.MaySendEvents(who)
		}
		if err != nil {
			return err
		}
		body, err := readBody(r, call.MaxRequest)
		if err != nil {
			return err
		}
		events, err := event.FromHTTP(r.Header, body)
		if err != nil {
			return invalid("No event was taken: %s", sentence(err.Error()))
		}
		received, err := a.Runtime.SendEvents(r.Context(), who, events)
		if err != nil {
			return err
		}
		return writeJSON(w, http.StatusAccepted, mediaJSON, &received)
	})
}

// Webhooks takes signed events from senders, by name. They need no token.
func Webhooks(o Options, senders map[string]event.Sender) http.Handler {
	a := &api{Options: o, mux: http.NewServeMux()}
	a.mux.HandleFunc(WebhookRoute, func(w http.ResponseWriter, r *http.Request) {
		if err := a.takeWebhook(w, r, senders); err != nil {
			a.fail(w, r, err)
		}
	})
	return a
}

func (a *api) takeWebhook(w http.ResponseWriter, r *http.Request, senders map[string]event.Sender) error {
	name := r.PathValue("sender")
	sender, known := senders[name]
	if !known {
		return refuse("not_found", "There is no webhook %s. Add it under events.webhooks in the configuration.", quote(name))
	}
	body, err := readBody(r, maxWebhook)
	if err != nil {
		return err
	}
	id, sent, err := sender.Verify(r.Header, body)
	if err != nil {
		return refuse("unauthorized", "The webhook was refused: %s", sentence(err.Error()))
	}
	via := "webhook/" + name
	e, err := event.FromWebhook(via, id, sent, body)
	if err != nil {
		return invalid("The webhook was refused: %s", sentence(err.Error()))
	}
	received, err := a.Runtime.Receive(r.Context(), via, sender.Types, []lifecycle.Event{e})
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusAccepted, mediaJSON, &received)
}
