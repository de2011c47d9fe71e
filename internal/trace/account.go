package trace

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

const (
	excerptSize = 600
	maxExcerpts = 12
)

// Account sums up a run from the entries of its calls, oldest first.
func Account(tx *store.Tx, run *store.Run, calls []view.RunCall) *view.Account {
	a := &view.Account{Tainted: run.Tainted, Calls: append([]view.RunCall{}, calls...)}
	var total call.Decimal
	for _, e := range calls {
		if a.PeopleMS += e.WaitedMS; e.Kind != "model" {
			a.ToolMS += e.TookMS
			continue
		}
		a.ModelMS, a.Tokens = a.ModelMS+e.TookMS, a.Tokens+e.Tokens
		if cost, err := call.ParseDecimal(e.Cost); err == nil {
			total = total.Add(cost)
		} else if e.Unpriced {
			a.Unpriced++
		}
	}
	a.Cost = total.String()
	var saved struct {
		view.Claim
		Harness int
	}
	if run.Version > 0 && json.Unmarshal(store.Body[record.StateBody](tx, run.State).State, &saved) == nil && saved.Harness > 0 {
		a.Claim = &saved.Claim
	}
	return a
}

// Entry tells a complete file as one call of its run.
func (f *File) Entry(tx *store.Tx, to Audience) view.RunCall {
	d := f.View(to)
	entry := view.RunCall{Decision: d.ID, Kind: "tool", Name: f.Action, Status: string(d.Status)}
	var claims struct{ Check string }
	switch {
	case f.Terms.Metered:
		entry.Kind, entry.Name, entry.Given = "model", cmp.Or(d.Context.Target, f.Action), prompted(d.Signal.Args)
	case json.Unmarshal(d.Signal.Claims, &claims) == nil && claims.Check != "":
		entry.Kind = "verify"
		fallthrough
	default:
		entry.Given = []string{call.Shorten(string(d.Signal.Args), excerptSize)}
	}
	if until := cmp.Or(f.Granted, f.Closed, tx.Now()); d.Decision == "ask" {
		entry.WaitedMS = until.Sub(f.At).Milliseconds()
	}
	if len(d.Executions) == 0 {
		entry.Layer, entry.Returned = unrun(d)
	}
	for i, e := range d.Executions {
		entry.Status, entry.Layer = string(e.Outcome), ""
		entry.TookMS += cmp.Or(e.Ended, tx.Now()).Sub(e.Started).Milliseconds()
		entry.Returned = cmp.Or(e.Error, returned(e, f.Terms.Metered))
		if e.Outcome == call.Failed || e.Outcome == call.Unknown {
			entry.Layer = "tool"
		}
		if reports := f.Executions[i].Reports; f.Terms.Metered && len(reports) > 0 {
			used := record.As[record.Outcome](tx.Record(reports[0]).Terms).Tokens
			entry.Cost, entry.Tokens = e.Cost, used.Input+used.Output+used.CacheRead+used.CacheWrite
			entry.Unpriced = e.Cost == "" && !f.Executions[i].Released
			if entry.Layer != "" {
				entry.Layer = "model"
			}
		}
	}
	if f.Erased {
		entry.Given, entry.Returned = nil, "[erased]"
	}
	return entry
}

// unrun says which layer kept a call from running, and why.
func unrun(d view.Decision) (layer, why string) {
	has := func(codes ...string) bool {
		return d.Status == view.Stopped && slices.ContainsFunc(d.Reasons, func(r view.Reason) bool { return slices.Contains(codes, r.Code) })
	}
	for _, r := range d.Reasons {
		why += r.Message + " "
	}
	switch {
	case d.Status == view.Pending, d.Status == view.Permitted, d.ReplacedBy != "":
	case has("args"):
		layer = "model"
	case has("limit", "amount_limit"):
		layer = "budget"
	default:
		layer = "policy"
	}
	return layer, call.Shorten(strings.TrimSpace(why), excerptSize)
}

// returned excerpts a result. Of a model's reply that is its message, and nothing if the ledger has only a hash.
func returned(e view.Execution, model bool) string {
	value, _ := call.Result{Format: e.Format, Raw: e.Result}.Value() // One that cannot be read has no excerpt.
	if transcript, _ := value.(map[string]any); model {
		value = transcript["content"]
		reply, _ := value.(map[string]any)
		if choices, _ := reply["choices"].([]any); len(choices) > 0 {
			choice, _ := choices[0].(map[string]any)
			value = said(choice["message"])
		} else if reply["role"] == "assistant" {
			value = said(reply)
		}
	}
	if value == nil {
		return ""
	}
	text, ok := value.(string)
	if !ok {
		text = string(call.Canonical(value))
	}
	return call.Shorten(strings.TrimSpace(strings.Repeat("[image] ", images(e))+text), excerptSize)
}

// images counts those in an MCP result, which its value leaves out.
func images(e view.Execution) (n int) {
	var result struct{ Content []struct{ Type string } }
	if e.Format == call.FormatMCP && json.Unmarshal(e.Result, &result) == nil {
		for _, block := range result.Content {
			if block.Type == "image" {
				n++
			}
		}
	}
	return n
}

// prompted excerpts what a request shows a model after its own last message.
func prompted(args json.RawMessage) (lines []string) {
	parsed, _ := call.ParseResult(args) // One that cannot be read has no excerpt.
	fields, _ := parsed.(map[string]any)
	prompt := fields["messages"]
	if prompt == nil {
		prompt = fields["input"]
	}
	if hash, ok := prompt.(map[string]any); ok && hash["sha256"] != nil {
		return []string{fmt.Sprintf("%v bytes, kept only as the hash %.12v, since the upstream lacks record: content", hash["bytes"], hash["sha256"])}
	}
	messages, ok := prompt.([]any)
	if !ok && prompt != nil {
		messages = []any{map[string]any{"role": "user", "content": prompt}}
	}
	if system := fields["system"]; system != nil {
		messages = append([]any{map[string]any{"role": "system", "content": system}}, messages...)
	}
	for _, m := range messages {
		switch message, _ := m.(map[string]any); {
		case message["role"] == "assistant":
			lines = nil
		case len(lines) < maxExcerpts && message["role"] != nil:
			lines = append(lines, call.Shorten(fmt.Sprintf("%v: %s", message["role"], said(message)), excerptSize))
		}
	}
	return lines
}

// said returns the text of a message or a block, in either provider's form.
func said(v any) string {
	switch v := v.(type) {
	case string:
		return v
	case []any:
		var parts []string
		for _, item := range v {
			if text := said(item); text != "" {
				parts = append(parts, text)
			}
		}
		return strings.Join(parts, " ")
	case map[string]any:
		if kind, _ := v["type"].(string); strings.Contains(kind, "image") {
			return "[image]"
		} else if name, ok := v["name"].(string); ok && v["role"] == nil {
			return "[calls " + name + "]"
		}
		return said([]any{v["text"], v["content"], v["tool_calls"], v["function"]})
	}
	return ""
}
