package model

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"

	"github.com/runtime-os/runtimeos/internal/call"
)

// maxReported is more tokens than any one call uses. A report past it is not believed.
const maxReported = 1 << 40

// usage is what a provider says that a call used.
type usage struct {
	call.Tokens
	longWrite int64             // the part of CacheWrite that is kept for long
	tiers     map[string]string // that were served, by the request's key for each
}

// meter reads a reply, or a stream's events one by one, for its usage and its end.
type meter struct {
	api      api
	reported map[string]any // the provider's usage object, as far as it has come
	tier     string
	// final says that reported will not grow, ended that the last event has come, and
	// failed that the provider gave up.
	final, ended, failed bool
}

// readReply takes a whole reply.
func (m *meter) readReply(body []byte) {
	var reply struct {
		Usage, Error json.RawMessage
		Tier         json.RawMessage `json:"service_tier"`
	}
	_ = json.Unmarshal(body, &reply) // What cannot be read has no usage, and costs its worst case.
	m.take(map[string]any{"usage": value(reply.Usage), "service_tier": value(reply.Tier)})
	m.final, m.ended, m.failed = true, true, value(reply.Error) != nil
}

// readEvent takes the data of one event, and reports whether it holds only usage.
func (m *meter) readEvent(data []byte) (onlyUsage bool) {
	if string(bytes.TrimSpace(data)) == "[DONE]" {
		m.final, m.ended = m.final || m.api == chat && !m.failed, true
		return false
	}
	event := object(value(data))
	switch kind := text(event["type"]); {
	case kind == "error", event["error"] != nil:
		m.failed = true
	case m.api == chat:
		onlyUsage = m.take(event) && len(list(event["choices"])) == 0
		m.final = onlyUsage || m.final && len(list(event["choices"])) == 0
	case kind == "response.completed", kind == "response.incomplete", kind == "response.failed":
		m.final, m.ended, m.failed = m.take(object(event["response"])), true, kind == "response.failed"
	case kind == "message_start":
		m.take(object(event["message"]))
	case kind == "message_delta":
		m.final = m.take(event) && object(event["usage"])["output_tokens"] != nil
	case kind == "content_block_start", kind == "content_block_delta":
		m.final = false
	case kind == "message_stop":
		m.ended = true
	}
	return onlyUsage
}

// take reads the usage in a reply or an event. Counts are cumulative, so each replaces the last.
func (m *meter) take(holder map[string]any) bool {
	m.tier = cmp.Or(text(holder["service_tier"]), m.tier)
	reported := object(holder["usage"])
	maps.DeleteFunc(reported, func(_ string, count any) bool { return count == nil })
	if len(reported) == 0 {
		return false
	}
	if m.reported == nil {
		m.reported = map[string]any{}
	}
	maps.Copy(m.reported, reported)
	return true
}

// usage returns what has been reported so far. It is false unless that is all, and sound.
func (m *meter) usage() (*usage, bool) {
	r, c := m.reported, counter{sound: true}
	u := &usage{tiers: map[string]string{
		"service_tier": cmp.Or(text(r["service_tier"]), m.tier), "speed": text(r["speed"]), "inference_geo": text(r["inference_geo"]),
	}}
	switch m.api {
	case messages:
		c.addAnthropic(u, r)
		for _, step := range list(r["iterations"]) {
			if text(object(step)["type"]) == "compaction" { // The totals leave these out.
				c.addAnthropic(u, object(step))
			}
		}
	case responses:
		c.addOpenAI(u, r, "input_tokens", "output_tokens")
	case embeddings:
		u.Input = max(c.optional(r["prompt_tokens"]), c.optional(r["total_tokens"]))
	default:
		c.addOpenAI(u, r, "prompt_tokens", "completion_tokens")
	}
	u.longWrite = min(u.longWrite, u.CacheWrite)
	// Some servers report zeros in place of counts, and no request has no input.
	return u, m.final && c.sound && u.Input+u.CacheRead+u.CacheWrite > 0
}

// counter reads counts, and notes any that is missing or makes no sense.
type counter struct{ sound bool }

func (c *counter) needed(v any) int64 {
	number, _ := v.(json.Number)
	n, err := number.Int64()
	if err != nil || n < 0 || n > maxReported {
		c.sound = false
		return 0
	}
	return n
}

func (c *counter) optional(v any) int64 {
	if v == nil {
		return 0
	}
	return c.needed(v)
}

// addAnthropic reads a usage in which cache tokens come on top of the input.
func (c *counter) addAnthropic(u *usage, r map[string]any) {
	u.Input += c.needed(r["input_tokens"])
	u.Output += c.needed(r["output_tokens"])
	u.CacheRead += c.optional(r["cache_read_input_tokens"])
	u.CacheWrite += c.optional(r["cache_creation_input_tokens"])
	u.longWrite += c.optional(object(r["cache_creation"])["ephemeral_1h_input_tokens"])
}

// addOpenAI reads a usage in which cache tokens are part of the input.
func (c *counter) addOpenAI(u *usage, r map[string]any, inputKey, outputKey string) {
	input, details := c.needed(r[inputKey]), object(r[inputKey+"_details"])
	u.CacheRead = min(c.optional(details["cached_tokens"]), input)
	u.CacheWrite = min(c.optional(details["cache_write_tokens"]), input-u.CacheRead)
	u.longWrite = c.optional(object(details["cache_write_tokens_details"])["ttl_12h_tokens"])
	u.Input = input - u.CacheRead - u.CacheWrite
	// Some providers bill reasoning that only the total shows.
	u.Output = max(c.needed(r[outputKey]), c.optional(r["total_tokens"])-input)
}

// value reads JSON from a provider, and gives nil for what is not.
func value(data []byte) any {
	v, _ := call.ParseResult(data)
	return v
}
