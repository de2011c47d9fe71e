//go:build linux

package limits_test

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

const (
	event    = `{"specversion":"1.0","source":"/a","type":"a",`
	toolCall = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`
	chat     = `{"model":"small","max_completion_tokens":1,`
)

// Many small values take far more memory than one long string, so both are tried.
var requests = []limit{
	{row: "A request", way: "of text", most: 8 * mib, names: "8 MiB", far: endless, try: func(w *world, n int) (bool, string) {
		return w.propose(padded(`{"action":"look","args":{"a":"*"}}`, "x", n))
	}},
	{row: "A request", way: "of numbers", most: 8 * mib, names: "8 MiB", far: endless, heavy: true, try: func(w *world, n int) (bool, string) {
		return w.propose(padded(`{"action":"look","args":{"a":[*0]}}`, "0.5,", n))
	}},
	{row: "A request", way: "of objects", most: 8 * mib, names: "8 MiB", far: endless, heavy: true, try: func(w *world, n int) (bool, string) {
		return w.propose(padded(`{"action":"look","args":{"a":[*0]}}`, `{"":0},`, n))
	}},
	{row: "A request", way: "over MCP", most: 8 * mib, names: "8 MiB", far: endless, try: func(w *world, n int) (bool, string) {
		return w.tool(padded(fmt.Sprintf(toolCall, "give", `{"a":"*"}`), "x", n))
	}},
	{row: "A request", way: "to a REST API", most: 8 * mib, names: "8 MiB", far: endless, try: func(w *world, n int) (bool, string) {
		if n != endless {
			n -= len(`{"body":}`) // The limit is on its arguments.
		}
		return w.send(w.agent, "POST /http/rest/bytes", padded(`{"a":"*"}`, "x", n))
	}},
	{row: "A request", way: "of events", most: 8 * mib, names: "8 MiB", far: endless, try: func(w *world, n int) (bool, string) {
		return w.send(w.app, "POST /v1/events", padded(event+`"id":"1","extension":"*"}`, "x", n))
	}},
	{row: "A request to a model", most: 32 * mib, names: "32 MiB", far: endless, try: func(w *world, n int) (bool, string) {
		return w.send(w.agent, "POST /models/llm/chat/completions", padded(chat+`"messages":[{"role":"user","content":"*"}]}`, "x", n))
	}},
	{row: "A request to a model", way: "of messages", most: 32 * mib, names: "32 MiB", far: endless, heavy: true, try: func(w *world, n int) (bool, string) {
		const message = `{"role":"user","content":"a"}`
		return w.send(w.agent, "POST /models/llm/chat/completions", padded(chat+`"messages":[*`+message+`]}`, message+",", n))
	}},
	{row: "Nesting", most: 64, names: "64 deep", far: 2 * mib, try: func(w *world, n int) (bool, string) {
		return w.propose(text(`{"action":"look","args":{"a":%s}}`, nested(n-2)))
	}},
	{row: "Nesting", way: "over MCP", most: 64, names: "64 deep", far: 2 * mib, try: func(w *world, n int) (bool, string) {
		return w.tool(text(toolCall, "give", `{"a":`+nested(n-3)+`}`))
	}},
	{row: "A number", most: 100, names: "100 digits", far: 4 * mib, try: func(w *world, n int) (bool, string) {
		return w.propose(filled(`{"action":"look","args":{"a":*}}`, "9", n))
	}},
	{row: "A number", way: "with an exponent", most: 100, names: "100 digits", far: gib, try: func(w *world, n int) (bool, string) {
		return w.propose(text(`{"action":"look","args":{"a":1e%d}}`, n-1))
	}},
	{row: "A name, a purpose or a principal", most: 256, names: "256 bytes", try: func(w *world, n int) (bool, string) {
		return w.propose(filled(`{"action":"look","purpose":"*"}`, "x", n))
	}},
	{row: "A comment or a reason", most: 4096, names: "4,096 bytes", try: func(w *world, n int) (bool, string) {
		return w.send(w.rt.Admin, "POST /v1/holds", filled(`{"target":"ann","reason":"*"}`, "x", n))
	}},
	{row: "A currency", most: 64, names: "64 bytes", try: func(w *world, n int) (bool, string) {
		d := w.agent.Propose("pay", fmt.Sprintf(`{"currency":%q}`, strings.Repeat("X", n)))
		return d.Decision == "act", fmt.Sprint(w.rt.Admin.Decision(d.ID).Reasons)
	}},
	{row: "An Idempotency-Key", most: 255, names: "255 characters", far: 32 * kib, try: func(w *world, n int) (bool, string) {
		return w.propose(text(`{"action":"look"}`), "Idempotency-Key", strings.Repeat("k", n))
	}},
	{row: "A batch over MCP", most: 100, names: "100 messages", try: func(w *world, n int) (bool, string) {
		pings := make([]string, n)
		for i := range pings {
			pings[i] = fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"ping"}`, i)
		}
		return w.tool(text("[%s]", strings.Join(pings, ",")))
	}},
	{row: "A batch of events", most: 256, names: "256 events", far: 100_000, try: func(w *world, n int) (bool, string) {
		const one = event + `"id":"2"}`
		return w.send(w.app, "POST /v1/events", filled("[*"+one+"]", one+",", n-1))
	}},
	{row: "An event's data", most: 256 * kib, names: "256 KiB", far: 7 * mib, try: func(w *world, n int) (bool, string) {
		return w.send(w.app, "POST /v1/events", filled(event+`"id":"3","data":"*"}`, "x", n-len(`""`)))
	}},
	{row: "An event's id, source, type or subject", most: kib, names: "1,024 bytes", try: func(w *world, n int) (bool, string) {
		return w.send(w.app, "POST /v1/events", filled(event+`"id":"*"}`, "x", n))
	}},
	{row: "A signed webhook", most: mib, names: "1 MiB", far: endless, try: sendWebhook},
	{row: "A run's state", most: mib, names: "1 MiB", far: endless, try: func(w *world, n int) (bool, string) {
		return w.send(w.agent, "PUT /v1/runs/current/state", io.MultiReader(text(`{"state":`), padded(`{"a":"*"}`, "x", n), text(`}`)))
	}},
	{row: "A note in memory", most: 4000, names: "4,000", try: func(w *world, n int) (bool, string) {
		return w.tool(filled(fmt.Sprintf(toolCall, "remember", `{"text":"*"}`), "x", n))
	}},
	{row: "A chain of delegations", most: 8, names: "8 delegations", far: 10, try: delegate},
}

var replies = []limit{
	{row: "A result", way: "that is reported", most: 32 * mib, names: "32 MiB", far: endless, try: report(`"*"`, "x")},
	{row: "A result", way: "of rows, reported", most: 32 * mib, names: "32 MiB", far: endless, heavy: true, try: report(`[*0]`, `{"a":1.5},`)},
	{row: "A result", way: "of a tool", most: 32 * mib, names: "32 MiB", far: endless, try: give(`{"content":[{"type":"text","text":"*"}]}`, "x")},
	{row: "A result", way: "of rows, from a tool", most: 32 * mib, names: "32 MiB", far: endless, heavy: true, try: give(`{"content":[],"structuredContent":{"a":[*0]}}`, `{"a":1.5},`)},
	{row: "A result", way: "of a REST API", most: 32 * mib, names: "32 MiB", far: endless, heavy: true, try: func(w *world, n int) (bool, string) {
		return w.send(w.agent, "GET /http/rest/bytes?size="+strconv.Itoa(n), nil)
	}},
	{row: "A result", way: "of a model", most: 32 * mib, names: "32 MiB", far: endless, heavy: true, try: func(w *world, n int) (bool, string) {
		return w.send(w.agent, "POST /models/llm/chat/completions", text(chat+`"seed":%d,"messages":[]}`, n))
	}},
	{row: "A fact", most: mib, names: "1 MiB", far: 16 * mib, try: func(w *world, n int) (bool, string) {
		d := w.agent.Propose("checked", fmt.Sprintf(`{"size":%d}`, n))
		_, said := w.send(w.rt.Admin, "GET /v1/decisions/"+d.ID+"/trace", nil)
		return d.Decision == "act", said
	}},
	{row: "What a credential helper prints", most: 64 * kib, names: "64 KB", far: endless, try: func(w *world, n int) (bool, string) {
		w.sized("credential.json", `{"headers":{"X-Key":"0123456789"}*}`, " ", n)
		return w.send(w.agent, "GET /http/vouched/bytes", nil)
	}},
}

var hooks = []limit{
	{row: "A hook's event", most: 64 * mib, names: "64 MiB", far: endless, heavy: true, try: func(w *world, n int) (bool, string) {
		return w.hook(`{"command":"true"},"unknown":"*"`, "x", n)
	}},
	{row: "The paths of a hook's call", most: 5000, names: "5,000", far: 100_000, try: func(w *world, n int) (bool, string) {
		paths := make([]string, n)
		for i := range paths {
			paths[i] = fmt.Sprintf(`"/absent/%d"`, i)
		}
		return w.hook(`{"paths":[`+strings.Join(paths, ",")+`]}*`, " ", 4*mib)
	}},
}

func (w *world) hook(input, unit string, size int) (bool, string) {
	shape := fmt.Sprintf(`{"hook_event_name":"PreToolUse","session_id":"s","cwd":%q,"tool_use_id":%q,"tool_name":"Look","tool_input":%s}`, w.dir, w.next(), input)
	ok, said := w.run(padded(shape, unit, size), "hook", "claude-code")
	return ok && !strings.Contains(said, "deny"), said
}

func report(shape, unit string) func(*world, int) (bool, string) {
	return func(w *world, n int) (bool, string) {
		e := runtimetest.Decode[view.Execution](w.agent.Redeem(w.agent.Propose("look", `{}`)))
		return w.send(w.agent, "POST /v1/executions/"+e.ID+"/outcome", io.MultiReader(text(`{"outcome":"succeeded","result":`), padded(shape, unit, n), text(`}`)))
	}
}

func give(shape, unit string) func(*world, int) (bool, string) {
	return func(w *world, n int) (bool, string) {
		return w.tool(text(toolCall, "give", fmt.Sprintf(`{"size":%d,"shape":%q,"unit":%q}`, n, shape, unit)))
	}
}

func sendWebhook(w *world, n int) (bool, string) {
	body := padded(`{"type":"a","data":{},"padding":"*"}`, "x", n)
	signed, err := io.ReadAll(io.LimitReader(body, 2*mib))
	signer, wrong := standardwebhooks.NewWebhookRaw([]byte(webhookKey))
	w.must(cmp.Or(err, wrong))
	id, now := w.next(), time.Now()
	signature, err := signer.Sign(id, now, signed)
	w.must(err)
	return w.send(w.rt.As(""), "POST /v1/events/billing", io.MultiReader(bytes.NewReader(signed), body),
		"webhook-id", id, "webhook-timestamp", strconv.FormatInt(now.Unix(), 10), "webhook-signature", signature)
}

func delegate(w *world, links int) (bool, string) {
	from, above := w.agent, ""
	for i := range links {
		to := fmt.Sprint("helper", i)
		reply := from.Do("POST", "/v1/delegations", runtimetest.Object{
			"to": to, "delegation": above, "boundary": runtimetest.Raw(`{"action":["look"],"delegate_to":["*"]}`),
		})
		if reply.Code != "" {
			return false, reply.Detail
		}
		from, above = w.rt.Agent(to), runtimetest.Decode[view.Delegation](reply).ID
	}
	ok, said := w.send(from, "POST /v1/signals", text(`{"action":"look","delegation":%q}`, above))
	return ok && strings.Contains(said, `"decision":"act"`), said
}
