package call_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/call"
)

func args(t *testing.T, text string) call.Args {
	t.Helper()
	a, err := call.ParseArgs([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func TestG2ArgumentsKeepTheirDigitsAndOrder(t *testing.T) {
	const want = `{"z":9007199254740993,"a":19.990,"_meta":{"x":"<\u00e9> "}}`
	a := args(t, strings.ReplaceAll(want, ",", " ,\n"))
	stored, err := call.Marshal([]call.Args{a})
	if err != nil {
		t.Fatal(err)
	}
	var read []call.Args
	if err := json.Unmarshal(stored, &read); err != nil || string(a.Raw()) != want || string(read[0].Raw()) != want {
		t.Errorf("got %s, stored as %s: %v", a.Raw(), stored, err)
	}
}

func TestArgumentsAreEqualByValue(t *testing.T) {
	a := args(t, `{"a": 40, "b": "é"}`)
	for other, want := range map[string]bool{
		`{"b": "\u00e9", "a": 4.00e1}`: true, `{"a": "40", "b": "é"}`: false,
		`{"a": 40.000000000000000001, "b": "é"}`: false, `{"a": 40, "b": "é", "c": null}`: false,
	} {
		if a.Equal(args(t, other)) != want {
			t.Errorf("%s: Equal is %v", other, !want)
		}
	}
	if built, err := call.ArgsOf(a.Fields()); err != nil || !built.Equal(a) {
		t.Errorf("ArgsOf gives %s, %v", built.Raw(), err)
	}
}

func TestNoArgumentsAreTheEmptyObject(t *testing.T) {
	const sha256OfBraces = "44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a"
	for _, a := range []call.Args{{}, args(t, ""), args(t, " null\n"), args(t, "{ }")} {
		if string(a.Raw()) != "{}" || a.SHA256() != sha256OfBraces || a.Fields() == nil {
			t.Errorf("got %s, %s", a.Raw(), a.SHA256())
		}
	}
}

func TestParseArgsRefuses(t *testing.T) {
	for input, want := range map[string]string{
		`[]`: "must be a JSON object", `"{}"`: "must be a JSON object", `{"a":1,"a":1}`: "twice",
		strings.Repeat(" ", call.MaxRequest+1): "larger than 8 MiB",
	} {
		if _, err := call.ParseArgs([]byte(input)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v", input, err)
		}
	}
}

func TestResultValue(t *testing.T) {
	for _, tc := range []struct {
		format    call.Format
		raw, want string
	}{
		{call.FormatJSON, ``, `null`},
		{call.FormatJSON, `{"content": []}`, `{"content":[]}`},
		{call.FormatMCP, `{"structuredContent": {"a": 1}, "content": [{"type": "text", "text": "2"}]}`, `{"a":1}`},
		{call.FormatMCP, `{"structuredContent": null, "content": [{"type": "text", "text": "{\"a\": 2}"}]}`, `{"a":2}`},
		{call.FormatMCP, `{"content": [{"type": "text", "text": "a"}, {"type": "image", "text": "x"}, {"type": "text", "text": "b"}]}`, `"a\nb"`},
		{call.FormatMCP, `{"content": [{"type": "text", "text": "007"}]}`, `"007"`},
		{call.FormatMCP, `{}`, `""`},
	} {
		v, err := call.Result{Format: tc.format, Raw: json.RawMessage(tc.raw)}.Value()
		if err != nil || string(call.Canonical(v)) != tc.want {
			t.Errorf("%s: got %s, %v", tc.raw, call.Canonical(v), err)
		}
	}
	if v, err := (call.Result{Raw: json.RawMessage(`{"a": 1, "a": 2}`)}).Value(); err == nil {
		t.Errorf("an ambiguous result gives %v", v)
	}
}
