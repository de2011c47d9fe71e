package call_test

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/call"
)

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

var refused = map[string]string{
	``:                         "is empty",
	` `:                        "is empty",
	`{"a": [1`:                 "ends too early",
	`{"a": 1} {}`:              "more follows",
	`{"a": 1}]`:                "more follows",
	`{"a": {"b": 1, "b": 2}}`:  `at "/a/b": this key appears twice`,
	`{"a": 1, "\u0061": 2}`:    "appears twice",
	`{"a": 1,}`:                "invalid JSON at byte",
	`"\ud800"`:                 "invalid JSON",
	"\"\xff\"":                 "invalid JSON",
	`NaN`:                      "invalid JSON",
	`[01]`:                     "invalid JSON",
	`{"a": [1e400]}`:           `at "/a/0": a number may have at most 100 digits`,
	`1e-400`:                   "at most 100 digits",
	`1e99999999999999999999`:   "at most 100 digits",
	strings.Repeat("9", 101):   "at most 100 digits",
	nested(call.MaxDepth + 1):  "nested more than 64 deep",
	strings.Repeat("[", 1<<20): "nested more than 64 deep",
}

func TestParseRefusesWhatParsersReadDifferently(t *testing.T) {
	for input, want := range refused {
		if _, err := call.Parse([]byte(input)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", input, err, want)
		}
	}
}

func TestParseResultKeepsWhatIsPastTheLimits(t *testing.T) {
	for _, input := range []string{"1e400", nested(call.MaxDepth + 1)} {
		if v, err := call.ParseResult([]byte(input)); err != nil || string(call.Canonical(v)) != input {
			t.Errorf("%.40s: got %v, %v", input, v, err)
		}
	}
}

var canonical = map[string]string{
	` { "b" : [true, null], "a" : {} } `:            `{"a":{},"b":[true,null]}`,
	`[19.990, 1E2, -0, -0.0, 1e-7, 100, 0e5]`:       `[19.99,100,0,0,0.0000001,100,0]`,
	`9007199254740993`:                              `9007199254740993`,
	`"\u0041\/\u001f\n<\u2028\u00e9"`:               "\"A/\\u001f\\n<\u2028é\"",
	`{"\ufb33": 1, "\ud83d\ude00": 2, "\u00e9": 3}`: "{\"é\":3,\"😀\":2,\"\ufb33\":1}",
	strings.Repeat("9", call.MaxDigits):             strings.Repeat("9", call.MaxDigits),
	nested(call.MaxDepth):                           nested(call.MaxDepth),
}

func TestCanonical(t *testing.T) {
	for input, want := range canonical {
		if v, err := call.Parse([]byte(input)); err != nil || string(call.Canonical(v)) != want {
			t.Errorf("%s: got %s, %v", input, call.Canonical(v), err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, table := range []map[string]string{refused, canonical} {
		for input := range table {
			f.Add([]byte(call.Shorten(input, 200)))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		v, err := call.Parse(data)
		if err != nil {
			return
		}
		var want any
		dec := json.NewDecoder(bytes.NewReader(data))
		dec.UseNumber()
		if err := dec.Decode(&want); err != nil || !json.Valid(data) || !reflect.DeepEqual(v, want) {
			t.Fatalf("got %#v; encoding/json reads %#v, %v", v, want, err)
		}
		form := call.Canonical(v)
		if again, err := call.Parse(form); err != nil || !bytes.Equal(call.Canonical(again), form) {
			t.Fatalf("%s is not its own canonical form: %v", form, err)
		}
	})
}

func TestShorten(t *testing.T) {
	for input, want := range map[string]string{"": "", "éé": "éé", "ééé": "éé…"} {
		if got := call.Shorten(input, 2); got != want {
			t.Errorf("%q: got %q", input, got)
		}
	}
}
