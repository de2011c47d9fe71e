package call

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"unicode/utf8"
)

// The encodings of a body that is not JSON. Either makes it a JSON string.
const (
	encodingText   = "text"
	encodingBase64 = "base64"
)

// HTTPResponse is a result in FormatHTTP.
type HTTPResponse struct {
	Status int `json:"status"`
	// Headers are named in lower case.
	Headers map[string]string `json:"headers,omitempty"`
	// Body is JSON as it arrived, or a string if there is an Encoding.
	Body     json.RawMessage `json:"body,omitempty"`
	Encoding string          `json:"encoding,omitempty"`
}

// SetBody stores a body, as JSON if it is JSON that ParseResult accepts.
func (r *HTTPResponse) SetBody(data []byte) {
	r.Body, r.Encoding = nil, ""
	if len(data) == 0 {
		return
	}
	// A file that happens to hold JSON keeps its white space, by being stored as text.
	if kind := r.Headers["content-type"]; kind == "" || strings.Contains(strings.ToLower(kind), "json") {
		if _, err := ParseResult(data); err == nil {
			r.Body = data
			return
		}
	}
	if utf8.Valid(data) {
		r.Body, r.Encoding = Canonical(string(data)), encodingText
	} else {
		r.Body, r.Encoding = Canonical(base64.StdEncoding.EncodeToString(data)), encodingBase64
	}
}

// Bytes returns the body as it is sent.
func (r HTTPResponse) Bytes() ([]byte, error) {
	if r.Encoding == "" {
		return r.Body, nil
	}
	var text string
	if err := json.Unmarshal(r.Body, &text); err != nil || r.Encoding == encodingText {
		return []byte(text), err
	}
	return base64.StdEncoding.DecodeString(text)
}

// httpValue returns the body of a parsed HTTPResponse. Text is read as JSON if it
// can be, since many servers label their JSON wrongly.
func httpValue(response map[string]any) any {
	if text, ok := response["body"].(string); ok && response["encoding"] == encodingText {
		if v, err := ParseResult([]byte(text)); err == nil {
			return v
		}
	}
	return response["body"]
}

// hideInHTTP hides fields in the body, and headers of those names. No field can be
// found in a body that is not JSON, so it is hidden whole unless it reports an error.
func hideInHTTP(response map[string]any, fields []string) {
	body := httpValue(response)
	secrets := append(Secrets(body, fields), Secrets(response["headers"], fields)...)
	if headers, ok := response["headers"]; ok {
		response["headers"] = Hide(headers, fields, secrets)
	}
	if body == nil {
		return
	}
	status, _ := response["status"].(json.Number)
	switch _, text := body.(string); {
	case !text || response["encoding"] == nil:
		response["body"] = mask(body, fields, secrets)
		delete(response, "encoding")
	case status < "400":
		response["body"], response["encoding"] = Hidden, encodingText
	}
}
