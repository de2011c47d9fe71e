package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
)

// At a million USD for a million tokens, an amount is a count of tokens.
const testPrices = `
      in: {input: 1000000, output: 0, cache_write: 1000000}
      out: {input: 0, output: 1000000, tiers: {fast: 6}}
      out-*: {input: 0, output: 2000000, tiers: {priority: 2, flex: 0.5, us: 1.1}}
      out-mini-*: {input: 0, output: 3000000}
      "*-tied": {input: 0, output: 0}
      "tied-*": {input: 0, output: 0}
      window: {input: 1000000, output: 0, cache_write: 1000000, max_input_tokens: 500}
      long: {input: 0, output: 1000000, long_context: {above: 300, input: 0, output: 5000000}}
      cache: {input: 1000000, output: 0, cache_read: 100000}
      embed: {input: 1000000}`

func testUpstream(t testing.TB, path string) (*Upstream, json.RawMessage) {
	kind, file := config.TypeOpenAI, filepath.Join(t.TempDir(), "runtimeos.yaml")
	if path == "/messages" {
		kind = config.TypeAnthropic
	}
	text := "upstreams:\n  llm:\n    url: http://127.0.0.1:1\n    max_output_tokens: 50\n    type: " + kind + "\n    prices:" + testPrices
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	cfg, err := config.Load(file)
	if err != nil {
		t.Fatal(err)
	}
	u, err := New(cfg.Upstreams[0], nil)
	if err != nil {
		t.Fatal(err)
	}
	return u, fmt.Appendf(nil, `{"method":"POST","path":%q}`, cmp.Or(path, "/chat/completions"))
}

func quote(t *testing.T, path, body string) lifecycle.Quote {
	t.Helper()
	u, envelope := testUpstream(t, path)
	args, err := call.ParseLargeArgs([]byte(body))
	if err != nil {
		t.Fatal(err)
	}
	q, err := u.Quote(args, envelope)
	if err != nil {
		t.Fatal(err)
	}
	return q
}

func saying(part string) string { return `"messages":[{"role":"user","content":[` + part + `]}]` }

func TestWorstCase(t *testing.T) {
	long := strings.Repeat("x", 600)
	for _, c := range []struct{ path, body, want string }{
		{"", `"model":"out"`, "50"},
		{"", `"model":"out","max_tokens":null`, "50"},
		{"", `"model":"out","max_tokens":1e1,"n":3`, "30"},
		{"", `"model":"out","max_tokens":10,"max_completion_tokens":20,"n_predict":70`, "70"},
		{"", `"model":"out","max_tokens":10,"prediction":{"content":"abc"}`, "27"},
		{"", `"model":"out-2026","service_tier":"default","inference_geo":"global"`, "100"},
		{"", `"model":"out-2026","service_tier":"flex","inference_geo":"global"`, "100"},
		{"", `"model":"out-2026"`, "220"},
		{"", `"model":"out-mini-2026"`, "150"},
		{"/responses", `"model":"out","max_output_tokens":16,"background":false,"previous_response_id":null`, "16"},
		{"/messages", `"model":"out","max_tokens":10,"speed":"fast"`, "60"},
		{"/messages", `"model":"out","max_tokens":0,"mcp_servers":[],"context_management":{"edits":[{"type":"clear_thinking_20251015"}]}`, "0"},
		{"", `"model":"long"`, "50"},
		{"", `"model":"long","user":"` + long + `"`, "250"},
		{"", `"model":"window","user":"` + long + `"`, "500"},
		{"/responses", `"model":"window","previous_response_id":"r1"`, "500"},
		{"/embeddings", `"model":"embed","input":"abc"`, "31"},
		{"/messages", `"model":"cache","max_tokens":1`, "120"},
		{"/messages", `"model":"cache","max_tokens":1,"system":[{"cache_control":{"ttl":"1h"}}]`, "276"},
	} {
		if q := quote(t, c.path, "{"+c.body+"}"); q.Amount == nil || q.Amount.String() != c.want {
			t.Errorf("%.200s: got %v %s, want %s", c.body, q.Amount, q.Unpriced, c.want)
		}
	}
}

func TestInputBeyondItsBytes(t *testing.T) {
	image := `{"type":"image","source":{"type":"base64","data":"AAAA"}}`
	for _, c := range []struct {
		path, body string
		more       int
	}{
		{"", saying(`{"type":"text","text":"héllo"}`), 0},
		{"", saying(`{"type":"text","text":"ﷺ"}`), 30},
		{"", saying(`{"type":"image_url","image_url":{"url":"data:image/png;A"}}`), openAIImage - 16},
		{"", `"tools":[{"type":"function"}]`, toolsTokens},
		{"/messages", `"tools":[{"name":"Read"},{"type":"bash_20250124"}]`, toolsTokens + builtInTokens},
		{"/messages", saying(`{"type":"tool_result","content":[` + image + `]}`), anthropicImage - 4},
		{"/messages", saying(`{"type":"tool_use","id":"t1","input":` + image + `}`), 0},
		{"/responses", `"input":[{"type":"reasoning","id":"r","encrypted_content":"abc"}]`, 0},
	} {
		q := quote(t, c.path, `{"model":"in",`+c.body+"}")
		if want := fmt.Sprint(len(q.Args.Raw()) + templateTokens + c.more); q.Amount == nil || q.Amount.String() != want {
			t.Errorf("%s: got %v %s, want %s", c.body, q.Amount, q.Unpriced, want)
		}
	}
}

func TestWhatCannotBeBoundedNamesItsFix(t *testing.T) {
	const window = "upstreams.llm.prices.in.max_input_tokens"
	for _, c := range []struct{ path, body, want string }{
		{"", `"model":"other"`, "upstreams.llm.prices.other"},
		{"", `"model":"tied-tied"`, "*-tied and tied-* both match"},
		{"", `"model":"embed"`, "upstreams.llm.prices.embed.output"},
		{"", `"model":"in","service_tier":"priority"`, "upstreams.llm.prices.in.tiers.priority"},
		{"", `"model":"in","web_search_options":{}`, "web_search_options"},
		{"", `"model":"in","modalities":["text","audio"]`, "not text"},
		{"", `"model":"in",` + saying(`{"type":"input_audio"}`), "audio"},
		{"", `"model":"in",` + saying(`{"type":"image_url","image_url":{"url":"https://example.com/a.png"}}`), window},
		{"", `"model":"in",` + saying(`{"type":"file","file":{"file_id":"f"}}`), window},
		{"/responses", `"model":"in","previous_response_id":"r1"`, window},
		{"/responses", `"model":"in","conversation":{"id":"c"}`, window},
		{"/responses", `"model":"in","input":[{"id":"m1"}]`, window},
		{"/responses", `"model":"in","input":[{"type":"reasoning","id":"r"}]`, "encrypted_content"},
		{"/responses", `"model":"in","input":[{"type":"function_call_output","output":[{"type":"input_image","file_id":"f"}]}]`, window},
		{"/responses", `"model":"window","background":true`, "background"},
		{"/responses", `"model":"window","tools":[{"type":"namespace","tools":[{"type":"web_search"}]}]`, `hosted tool "web_search"`},
		{"/responses", `"model":"window","tools":[{"type":"shell","environment":{"type":"container_auto"}}]`, `hosted tool "shell"`},
		{"/messages", `"model":"window","tools":[{"type":"web_search_20250305"}]`, "hosted tool"},
		{"/messages", `"model":"window","context_management":{"edits":[{"type":"compact_20260112"}]}`, "compaction"},
		{"/messages", `"model":"window","compaction":{"type":"summarize"}`, "compaction"},
		{"/responses", `"model":"window","multi_agent":{"enabled":true}`, "multi_agent"},
		{"/messages", `"model":"in",` + saying(`{"type":"document","source":{"type":"base64","data":"AAAA"}}`), window},
	} {
		if q := quote(t, c.path, "{"+c.body+"}"); q.Amount != nil || !strings.Contains(q.Unpriced, c.want) {
			t.Errorf("%s: got %v %q, want %q", c.body, q.Amount, q.Unpriced, c.want)
		}
	}
}

func TestWhatTheCallerRunsHasAWorstCase(t *testing.T) {
	for path, body := range map[string]string{
		"/messages":  `"tools":[{"type":"bash_20250124"},{"type":"wait_20261101"}]`,
		"/responses": `"tools":[{"type":"apply_patch"}],"multi_agent":{"enabled":false}`,
	} {
		if q := quote(t, path, `{"model":"in",`+body+"}"); q.Amount == nil {
			t.Errorf("%s: %s", body, q.Unpriced)
		}
	}
}

func TestSettledCost(t *testing.T) {
	const chatUsage = `"usage":{"prompt_tokens":1,"completion_tokens":10}`
	for _, c := range []struct{ path, body, reply, want string }{
		{"", `"model":"out"`, chatUsage, "10"},
		{"", `"model":"out"`, `"usage":{"prompt_tokens":1,"completion_tokens":10,"total_tokens":31}`, "30"},
		{"", `"model":"out-1"`, chatUsage, "20"},
		{"", `"model":"out-1"`, chatUsage + `,"service_tier":"priority"`, "40"},
		{"", `"model":"out-1","service_tier":"priority"`, chatUsage + `,"service_tier":"default"`, "20"},
		{"", `"model":"out-1","service_tier":"flex"`, chatUsage, "10"},
		{"", `"model":"long"`, `"usage":{"prompt_tokens":301,"completion_tokens":10}`, "50"},
		{"", `"model":"cache"`, `"usage":{"prompt_tokens":10,"completion_tokens":0,"prompt_tokens_details":{"cached_tokens":99}}`, "1"},
		{"/messages", `"model":"cache"`, `"usage":{"input_tokens":1,"output_tokens":0,"cache_creation_input_tokens":12,"cache_creation":{"ephemeral_1h_input_tokens":8}}`, "22"},
		{"/messages", `"model":"out"`, `"usage":{"input_tokens":1,"output_tokens":2,"iterations":[{"type":"compaction","input_tokens":1,"output_tokens":7}]}`, "9"},
		{"", `"model":"out"`, `"usage":{"prompt_tokens":1,"completion_tokens":-10}`, "the worst case"},
		{"", `"model":"out"`, `"usage":{"prompt_tokens":0,"completion_tokens":0}`, "the worst case"},
		{"", `"model":"out"`, `"usage":{"prompt_tokens":1}`, "the worst case"},
	} {
		u, envelope := testUpstream(t, c.path)
		r, err := u.read(quote(t, c.path, "{"+c.body+"}").Args, envelope)
		if err != nil {
			t.Fatal(err)
		}
		x, got := exchange{Upstream: u, request: r, meter: meter{api: r.api}}, "the worst case"
		x.meter.readReply([]byte("{" + c.reply + "}"))
		var reply lifecycle.Reply
		if x.settle(&reply); reply.Cost != nil {
			got = reply.Cost.String()
		}
		if got != c.want {
			t.Errorf("%s, %s: got %s, want %s", c.body, c.reply, got, c.want)
		}
	}
}

func TestOnlyKnownSettingsAreRecordedAsTheyAre(t *testing.T) {
	q := quote(t, "", `{"model":"in","temperature":1,"thinking":{"type":"enabled"},"reasoning":{"note":"For Kim."},"seed":"kim@example.com","user":"kim","new":1,"messages":[]}`)
	if got := strings.Join(q.Withhold, " "); got != "messages new reasoning seed user" {
		t.Errorf("withheld: %s", got)
	}
}

func FuzzEventsKeepEveryByteHoweverTheyAreCut(f *testing.F) {
	f.Add("data: 1\n\n: ping\r\n\r\ndata: {\ndata: }\r\rdata: [DONE]")
	f.Add("\n\n\n\r\n\r\r\n")
	f.Fuzz(func(t *testing.T, stream string) {
		split := func(r io.Reader) (events []string) {
			for s := newEventScanner(r); s.Scan(); {
				events = append(events, s.Text())
				(&meter{api: chat}).readEvent(dataOf(s.Bytes()))
			}
			return events
		}
		whole, cut := split(strings.NewReader(stream)), split(iotest.OneByteReader(strings.NewReader(stream)))
		if strings.Join(whole, "") != stream || fmt.Sprintf("%q", whole) != fmt.Sprintf("%q", cut) {
			t.Errorf("whole: %q\ncut:   %q", whole, cut)
		}
	})
}
