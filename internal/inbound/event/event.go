// Package event reads CloudEvents, Standard Webhooks and MQTT messages as events.
// It reads them itself, so that numbers keep their digits and duplicate keys are refused.
package event

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
)

// FromHTTP reads a request in the binary, structured or batch mode of CloudEvents 1.0.
func FromHTTP(header http.Header, body []byte) ([]lifecycle.Event, error) {
	media, _, _ := mime.ParseMediaType(header.Get("Content-Type")) // One that cannot be read is none.
	if header.Get("Ce-Specversion")+header.Get("Ce-Id")+header.Get("Ce-Type") != "" && !strings.HasPrefix(media, "application/cloudevents") {
		e, err := binary(header, media, body)
		return []lifecycle.Event{e}, err
	}
	value, err := call.Parse(body)
	if err != nil {
		return nil, fmt.Errorf("with no ce-specversion header the body must be a CloudEvent as JSON, or an array of them: %w", err)
	}
	items, batch := value.([]any)
	if !batch {
		items = []any{value}
	}
	events := make([]lifecycle.Event, len(items))
	for i, item := range items {
		if events[i], err = structured(item); err != nil {
			return nil, fmt.Errorf("event %d: %w", i+1, err)
		}
	}
	return events, nil
}

func binary(header http.Header, media string, body []byte) (lifecycle.Event, error) {
	fields := map[string]any{}
	for name, values := range header {
		attribute, ok := strings.CutPrefix(strings.ToLower(name), "ce-")
		if !ok {
			continue
		}
		if len(values) > 1 {
			return lifecycle.Event{}, fmt.Errorf("the header ce-%s is sent twice; send it once", attribute)
		}
		fields[attribute] = headerText(values[0])
	}
	e, err := attributes(fields)
	if err == nil {
		e.Data, err = data(media, body)
	}
	return e, err
}

var (
	quotedString = regexp.MustCompile(`^"(?:[^"\\]|\\.)*"$`)
	quotedPair   = regexp.MustCompile(`\\(.)`)
)

// headerText undoes a header's quoting and then its percent-encoding, as the HTTP binding
// asks. Some senders do not percent-encode, so a stray % stands for itself.
func headerText(value string) string {
	if quotedString.MatchString(value) {
		value = quotedPair.ReplaceAllString(value[1:len(value)-1], "$1")
	}
	if text, err := url.PathUnescape(value); err == nil {
		return text
	}
	return value
}

func structured(value any) (e lifecycle.Event, err error) {
	fields, ok := value.(map[string]any)
	if !ok {
		return e, errors.New(`it must be an object, such as {"specversion": "1.0", "id": "1", "source": "/oven", "type": "oven.temp"}`)
	}
	if e, err = attributes(fields); err != nil {
		return e, err
	}
	switch plain, encoded := fields["data"], fields["data_base64"]; {
	case plain != nil && encoded != nil:
		err = errors.New(`it has both "data" and "data_base64"; send one`)
	case plain != nil:
		e.Data, err = call.Marshal(plain)
	case encoded != nil:
		text, isText := encoded.(string)
		raw, wrong := base64.StdEncoding.DecodeString(text)
		if !isText || wrong != nil {
			return e, errors.New(`its "data_base64" is not base64`)
		}
		contentType, _ := fields["datacontenttype"].(string)
		media, _, _ := mime.ParseMediaType(contentType)
		e.Data, err = data(media, raw)
	}
	return e, err
}

func attributes(fields map[string]any) (e lifecycle.Event, err error) {
	var version, at string
	for _, a := range []struct {
		name     string
		into     *string
		required bool
	}{
		{"specversion", &version, true}, {"id", &e.ID, true}, {"source", &e.Source, true}, {"type", &e.Type, true},
		{"subject", &e.Subject, false}, {"time", &at, false}, {"causationid", &e.Cause, false},
	} {
		text, isText := fields[a.name].(string)
		if *a.into = text; fields[a.name] != nil && !isText {
			return e, fmt.Errorf("its %q must be a string", a.name)
		} else if a.required && text == "" {
			return e, fmt.Errorf("it has no %q; a CloudEvent needs specversion, id, source and type", a.name)
		}
	}
	if version != "1.0" {
		return e, errors.New(`its "specversion" must be "1.0"`)
	}
	e.Time, err = timeOf(at)
	return e, err
}

func timeOf(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	at, err := time.Parse(time.RFC3339Nano, strings.ToUpper(text))
	if err != nil {
		return at, errors.New("its time must be in RFC 3339 with a zone, such as 2026-03-01T09:30:00Z")
	}
	if at.IsZero() { // It is a clock that was never set, and must not pass for now.
		at = time.Unix(0, 0)
	}
	return at, nil
}

// data returns bytes as a JSON value: JSON as it is, text as a string, and anything else as base64.
// With no media type, or with the one that curl sends unasked, it is JSON if it can be.
func data(media string, raw []byte) (json.RawMessage, error) {
	if len(raw) == 0 {
		return nil, nil
	}
	declared := strings.HasSuffix(media, "/json") || strings.HasSuffix(media, "+json")
	if declared || media == "" || media == "application/x-www-form-urlencoded" {
		value, err := call.Parse(raw)
		if err == nil {
			return call.Marshal(value)
		} else if declared {
			return nil, fmt.Errorf("its data is not strict JSON: %w", err)
		}
	}
	if utf8.Valid(raw) && media != "application/octet-stream" {
		return call.Marshal(string(raw))
	}
	return call.Marshal(base64.StdEncoding.EncodeToString(raw))
}

// FromWebhook reads a Standard Webhooks payload, whose signature covers its id and the time it was sent.
// Its data is the payload's, or the whole payload if that has none.
func FromWebhook(source, id string, sent time.Time, body []byte) (e lifecycle.Event, err error) {
	value, err := call.Parse(body)
	if err != nil {
		return e, fmt.Errorf("the body is not strict JSON: %w", err)
	}
	fields, _ := value.(map[string]any)
	if e.Type, _ = fields["type"].(string); e.Type == "" {
		return e, errors.New(`the body must be an object with a "type", such as {"type": "invoice.paid", "data": {}}`)
	}
	e.ID, e.Source = id, source
	e.Subject, _ = fields["subject"].(string)
	e.Cause, _ = fields["causationid"].(string)
	at, _ := fields["timestamp"].(string)
	if fields["specversion"] != nil {
		at, _ = fields["time"].(string)
	}
	if e.Time, err = timeOf(at); err != nil {
		return e, err
	} else if e.Time.IsZero() {
		e.Time = sent
	}
	if inner, ok := fields["data"]; ok {
		value = inner
	}
	e.Data, err = call.Marshal(value)
	return e, err
}

// FromMessage reads an MQTT message, which may be a CloudEvent in either mode. Its type is
// the caller's to set. Its subject is always its topic, since that is what a broker guards.
func FromMessage(topic, contentType string, properties map[string]any, payload []byte) (e lifecycle.Event, err error) {
	value, _ := call.Parse(payload) // What is not JSON is not a structured CloudEvent.
	fields, _ := value.(map[string]any)
	media, _, _ := mime.ParseMediaType(contentType)
	// In binary mode the payload is data, even if that is itself a CloudEvent.
	if fields["specversion"] != nil && (properties["specversion"] == nil || strings.HasPrefix(media, "application/cloudevents")) {
		e, err = structured(fields)
		e.Subject = topic
		return e, err
	}
	if properties["specversion"] != nil {
		e, err = attributes(properties)
	} else {
		e.Cause, _ = properties["causationid"].(string)
	}
	if e.Subject = topic; err == nil {
		e.Data, err = data(media, payload)
	}
	return e, err
}
