package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/runtime-os/runtimeos/internal/call"
)

// maxCount keeps every product of counts far from overflow.
const maxCount = 100_000_000

// outputCaps are the keys that bound each operation's output. The first is the one
// that the gateway sets. llama.cpp lets n_predict override the others.
var outputCaps = map[api][]string{
	chat:      {"max_completion_tokens", "max_tokens", "n_predict"},
	responses: {"max_output_tokens", "n_predict"},
	messages:  {"max_tokens", "n_predict"},
}

// choiceKeys multiply the output. The last two are those of vLLM and llama.cpp.
var choiceKeys = []string{"n", "best_of", "n_cmpl"}

// request is a call as it will be sent.
type request struct {
	endpoint
	args    call.Args
	stream  bool
	output  int64 // the most tokens in one choice
	choices int64
}

// read checks a call, and gives it an output cap if it has none.
func (u *Upstream) read(args call.Args, envelope json.RawMessage) (*request, error) {
	e, err := u.endpointOf(args, envelope)
	if err != nil {
		return nil, err
	}
	r, body := &request{endpoint: e, args: args, choices: 1}, args.Fields()
	if e.api == listModels {
		return r, nil
	}
	if err := checkSpelling(body); err != nil {
		return nil, err
	}
	if r.model = text(body["model"]); r.model == "" || len(r.model) > maxModelName || strings.ContainsFunc(r.model, unicode.IsControl) {
		return nil, fmt.Errorf(`"model" must be a model's name, of at most %d bytes on one line`, maxModelName)
	}
	if outputCaps[e.api] == nil {
		return r, nil
	}
	var isBool bool
	switch r.stream, isBool = body["stream"].(bool); {
	case !isBool && body["stream"] != nil:
		return nil, errors.New(`"stream" must be true or false`)
	case r.stream && !e.relayed:
		return nil, fmt.Errorf(`only /models/%s can stream a reply; call that, or leave "stream" out`, u.name)
	}
	if r.choices, _, err = largest(body, choiceKeys, 1); err != nil {
		return nil, err
	}
	return r, r.capOutput(u.maxOutput)
}

func (r *request) capOutput(omitted int64) (err error) {
	keys, body, least := outputCaps[r.api], r.args.Fields(), int64(1)
	if r.api == messages {
		least = 0 // That only fills the cache.
	}
	var given bool
	if r.output, given, err = largest(body, keys, least); err != nil {
		return err
	}
	if body[keys[0]] != nil || r.api == chat && body["max_tokens"] != nil {
		return nil
	}
	if !given {
		r.output = omitted
	}
	r.args, err = r.args.With(map[string]any{keys[0]: r.output})
	return err
}

// largest returns the largest of the counts at these keys, or least if none is given.
func largest(body map[string]any, keys []string, least int64) (most int64, given bool, err error) {
	most = least
	for _, key := range keys {
		if body[key] == nil {
			continue
		}
		number, _ := body[key].(json.Number)
		d, malformed := call.ParseDecimal(string(number))
		n, err := strconv.ParseInt(d.String(), 10, 64)
		if malformed != nil || err != nil || n < least || n > maxCount {
			return 0, false, fmt.Errorf("%q must be a whole number from %d to %d", key, least, maxCount)
		}
		most, given = max(most, n), true
	}
	return most, given, nil
}

// checkSpelling refuses a key that a provider which ignores letter case would read
// as one that the price rests on.
func checkSpelling(body map[string]any) error {
	known := slices.Concat([]string{"model", "stream", "stream_options", "messages", "input", "tools"},
		outputCaps[chat], outputCaps[responses], choiceKeys, storedInput, unboundedWork, slices.Collect(maps.Keys(tierKeys)))
	for _, key := range slices.Sorted(maps.Keys(body)) {
		for _, name := range known {
			if key != name && strings.EqualFold(key, name) {
				return fmt.Errorf("the key %q differs from %q only in letter case; write %[2]q", key, name)
			}
		}
	}
	return nil
}

// withUsage returns the body to send. Chat Completions reports a stream's usage only
// when asked, so it asks, and says whether the caller had not.
func (r *request) withUsage() (body []byte, unasked bool, err error) {
	options := object(r.args.Fields()["stream_options"])
	if r.api != chat || !r.stream || options["include_usage"] == true {
		return r.args.Raw(), false, nil
	}
	asking := map[string]any{}
	maps.Copy(asking, options)
	asking["include_usage"] = true
	args, err := r.args.With(map[string]any{"stream_options": asking})
	return args.Raw(), true, err
}

// settings are the arguments that may be recorded as they are, as long as they hold
// only numbers, flags and short words. All others may hold someone's text.
var settings = []string{
	"stream", "stream_options", "n", "best_of", "n_cmpl", "max_tokens", "max_completion_tokens", "max_output_tokens", "n_predict",
	"max_tool_calls", "temperature", "top_p", "top_k", "seed", "frequency_penalty", "presence_penalty", "logprobs", "top_logprobs",
	"parallel_tool_calls", "store", "background", "truncation", "verbosity", "reasoning", "reasoning_effort", "thinking",
	"service_tier", "speed", "inference_geo", "modalities", "dimensions", "encoding_format",
}

// withheld names the arguments that are recorded only as hashes.
func (r *request) withheld() (names []string) {
	for name, value := range r.args.Fields() {
		if name != "model" && (!slices.Contains(settings, name) || !isSetting(value, 1)) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func isSetting(value any, depth int) bool {
	const longest, most = 32, 8
	var parts []any
	switch v := value.(type) {
	case string:
		return len(v) <= longest && strings.Trim(v, "abcdefghijklmnopqrstuvwxyz0123456789_") == ""
	case []any:
		parts = v
	case map[string]any:
		for name, item := range v {
			parts = append(parts, name, item)
		}
	default:
		return true
	}
	return depth > 0 && len(parts) <= 2*most && !slices.ContainsFunc(parts, func(part any) bool { return !isSetting(part, depth-1) })
}

// These read a JSON value as one type, and give the zero value for any other.

func text(v any) string { s, _ := v.(string); return s }

func list(v any) []any { items, _ := v.([]any); return items }

func object(v any) map[string]any { fields, _ := v.(map[string]any); return fields }
