package mcp

import (
	"testing"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/view"
)

func TestHTTPResponsesAsToolResults(t *testing.T) {
	for _, c := range []struct {
		outcome        call.Outcome
		response, want string
	}{
		{call.Succeeded, `{"status":200,"body":{"n":1.0}}`, `{"content":[{"type":"text","text":"{\"n\":1.0}"}],"structuredContent":{"n":1.0}}`},
		{call.Succeeded, `{"status":200,"headers":{"link":"<p2>"},"body":[1]}`, `{"content":[{"type":"text","text":"[1]"},{"type":"text","text":"link: <p2>"}]}`},
		{call.Succeeded, `{"status":204}`, `{"content":[{"type":"text","text":"HTTP 204 No Content"}]}`},
		{call.Failed, `{"status":404,"body":"gone","encoding":"text"}`, `{"content":[{"type":"text","text":"HTTP 404 Not Found"},{"type":"text","text":"gone"}],"isError":true}`},
		{call.Succeeded, `{"status":200,"headers":{"content-type":"image/png"},"body":"/w==","encoding":"base64"}`, `{"content":[{"type":"image","data":"/w==","mimeType":"image/png"}]}`},
		{call.Succeeded, `{"status":200,"body":"/w==","encoding":"base64"}`, `{"content":[{"type":"resource","resource":{"uri":"urn:runtimeos:d","mimeType":"application/octet-stream","blob":"/w=="}}]}`},
	} {
		got := asToolResult(view.Decision{ID: "d"}, view.Execution{Outcome: c.outcome, Format: call.FormatHTTP, Result: []byte(c.response)}).JSON()
		if string(got) != c.want {
			t.Errorf("%s became\n%s, want\n%s", c.response, got, c.want)
		}
	}
}
