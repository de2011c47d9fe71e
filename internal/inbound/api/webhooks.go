package api

import (
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/runtime-os/runtimeos/internal/inbound/event"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/view"
)

// maxWebhook bounds what is read before its sender is known to be who it says.
const maxWebhook = 1 << 20

// webhook only describes the payload. The package event reads it.
type webhook struct {
	Type      string `json:"type" is:"name" maxLength:"1024" example:"invoice.paid"`
	Subject   any    `json:"subject,omitempty" doc:"What it is about, if it is a string."`
	Timestamp any    `json:"timestamp,omitempty" doc:"When it happened, if it is a string, which must be in RFC 3339. The default is when it was signed."`
	Data      any    `json:"data,omitempty" doc:"Any JSON, of up to 256 KiB. Without it, the whole body is the data."`
}

func (a *api) webhookRoutes() {
	a.add(operation{
		route: "POST /v1/events/{sender}", id: "sendWebhook", tag: "decisions", status: http.StatusAccepted,
		public: true, errors: []int{400, 401, 403, 503}, amend: describeSignature,
		summary: "Send a signed webhook",
		doc: "Signed as Standard Webhooks specifies, by a sender under events.webhooks in the configuration. " +
			"It needs no token, and its webhook-id makes it safe to repeat.",
	}, reflect.TypeFor[webhook](), reflect.TypeFor[view.Received](), a.takeWebhook)
}

func describeSignature(op *huma.Operation) {
	unkeyed(op)
	for _, header := range [][2]string{
		{"webhook-id", "The event's id, which is the same in each attempt."},
		{"webhook-timestamp", "When this attempt was signed, in Unix seconds. It must be within five minutes of now."},
		{"webhook-signature", `"v1," and the HMAC-SHA256 of ID.TIMESTAMP.BODY in base64. Several are joined by spaces.`},
	} {
		op.Parameters = append(op.Parameters, &huma.Param{
			Name: header[0], In: "header", Required: true, Description: header[1],
			Schema: &huma.Schema{Type: huma.TypeString, MinLength: new(1)},
		})
	}
	op.Responses["401"].Description = "`unauthorized`: the signature is missing, wrong or too old."
}

func (a *api) takeWebhook(w http.ResponseWriter, r *http.Request) error {
	name := r.PathValue("sender")
	sender, known := a.Senders[name]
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
