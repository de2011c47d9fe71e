package api

import (
	"net/http"
	"reflect"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/inbound/event"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/view"
)

// cloudEvent only describes the structured mode. The package event reads it.
type cloudEvent struct {
	SpecVersion string    `json:"specversion" enum:"1.0"`
	ID          string    `json:"id" is:"name" maxLength:"1024" doc:"An event with the source, type and id of an earlier one is a duplicate."`
	Source      string    `json:"source" is:"name" maxLength:"1024" example:"/cell7"`
	Type        string    `json:"type" is:"name" maxLength:"1024" example:"oven.temp"`
	Subject     string    `json:"subject,omitempty" is:"name" maxLength:"1024" doc:"What it is about. A fact picks its reading by this."`
	Time        time.Time `json:"time,omitzero" is:"time or empty" doc:"When it happened. The default is when it arrives."`
	Cause       string    `json:"causationid,omitempty" doc:"The decision or the run that led to it, so that a loop of triggers is ended early."`
	Data        any       `json:"data,omitempty" doc:"Any JSON, of up to 256 KiB."`
}

func (a *api) eventRoutes() {
	a.add(operation{
		route: "POST /v1/events", id: "sendEvents", tag: "decisions", status: http.StatusAccepted, amend: describeEventModes,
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

func describeEventModes(op *huma.Operation) {
	unkeyed(op)
	one := op.RequestBody.Content[mediaJSON].Schema
	batch := &huma.Schema{Type: huma.TypeArray, Items: one, MaxItems: new(lifecycle.MaxEvents)}
	op.RequestBody.Content = map[string]*huma.MediaType{
		mediaJSON:                            {Schema: &huma.Schema{OneOf: []*huma.Schema{one, batch}}},
		"application/cloudevents+json":       {Schema: one},
		"application/cloudevents-batch+json": {Schema: batch},
	}
}
