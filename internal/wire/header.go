package wire

import (
	"encoding/base64"
	"encoding/json"
	"mime"
	"net/http"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/runtime-os/runtimeos/internal/call"
)

// The headers and media types of streamable HTTP.
const (
	HeaderRevision  = "Mcp-Protocol-Version"
	HeaderSession   = "Mcp-Session-Id"
	HeaderMethod    = "Mcp-Method"
	HeaderName      = "Mcp-Name"
	HeaderParam     = "Mcp-Param-" // a prefix
	HeaderLastEvent = "Last-Event-Id"

	TypeJSON   = "application/json"
	TypeEvents = "text/event-stream"
)

// MediaType returns the Content-Type, less its parameters.
func MediaType(h http.Header) string {
	media, _, _ := mime.ParseMediaType(h.Get("Content-Type"))
	return media
}

// IsStream reports whether a response opens an event stream.
func IsStream(resp *http.Response) bool {
	return resp.StatusCode == http.StatusOK && MediaType(resp.Header) == TypeEvents
}

// Mirror copies a message's method, and the name or URI that it is about, into
// headers, as stateless revisions require.
func Mirror(h http.Header, m Message) {
	if m.Method != "" {
		h.Set(HeaderMethod, encodeHeader(m.Method))
	}
	if member := NameOf(m.Method); member != "" {
		h.Set(HeaderName, encodeHeader(AsObject(m.Params).Text(member)))
	}
}

// ParamHeaders returns the headers that mirror the arguments which a tool's
// schema marks with x-mcp-header.
func ParamHeaders(schema json.RawMessage, args call.Args) http.Header {
	h := http.Header{}
	if strings.Contains(string(schema), "x-mcp-header") {
		addParams(h, AsObject(schema), args.Fields())
	}
	return h
}

func addParams(h http.Header, schema Object, fields map[string]any) {
	for _, m := range schema.Object("properties") {
		property := AsObject(m.Value)
		var text string
		switch value := fields[m.Name].(type) {
		case map[string]any:
			addParams(h, property, value)
			continue
		case string:
			text = value
		case bool, json.Number:
			text = string(call.Canonical(value))
		default:
			continue
		}
		if name := property.Text("x-mcp-header"); httpguts.ValidHeaderFieldName(name) {
			h.Set(HeaderParam+name, encodeHeader(text))
		}
	}
}

const encodedStart, encodedEnd = "=?base64?", "?="

func encodeHeader(text string) string {
	unsafe := func(r rune) bool { return r < ' ' || r > '~' }
	if strings.ContainsFunc(text, unsafe) || strings.TrimSpace(text) != text || strings.HasPrefix(text, encodedStart) {
		return encodedStart + base64.StdEncoding.EncodeToString([]byte(text)) + encodedEnd
	}
	return text
}

// HeaderText returns the text that a mirroring header stands for. It is not ok
// if the header is absent, repeated or badly encoded.
func HeaderText(h http.Header, name string) (text string, ok bool) {
	values := h.Values(name)
	if len(values) != 1 {
		return "", false
	}
	inner, starts := strings.CutPrefix(values[0], encodedStart)
	inner, ends := strings.CutSuffix(inner, encodedEnd)
	if !starts || !ends {
		return values[0], true
	}
	data, err := base64.StdEncoding.DecodeString(inner)
	return string(data), err == nil
}
