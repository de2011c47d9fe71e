package policy

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/call"
)

func TestValidate(t *testing.T) {
	s, err := CompileSchema([]byte(`{
		"properties": {
			"amount": {"type": "number", "maximum": 9007199254740992, "multipleOf": 0.01},
			"kind": {"enum": ["a", "b"]},
			"code": {"pattern": "^\\u0041+$"},
			"email": {"pattern": "^(?!\\.).+@"},
			"note": {"anyOf": [{"type": "string", "maxLength": 2}, {"type": "null"}]},
			"lines": {"items": {"$ref": "#/$defs/line"}}
		},
		"$defs": {"line": {"required": ["sku"], "additionalProperties": false, "properties": {"sku": {}, "parts": {"items": {"$ref": "#/$defs/line"}}}}}
	}`))
	if err != nil {
		t.Fatal(err)
	}
	for args, want := range map[string]string{
		`{"amount": 9007199254740992, "code": "AA", "email": "a@b", "approved": true}`: "<nil>",
		`{"amount": 19.990}`:                             "<nil>",
		`{"amount": 9007199254740993}`:                   `argument "amount" must be at most 9007199254740992`,
		`{"amount": 0.001}`:                              `argument "amount" must be a multiple of 0.01`,
		`{"amount": "secret"}`:                           `argument "amount" must be a number, not a string`,
		`{"amount": 1, "Amount": 900}`:                   `argument "Amount" differs from "amount" only in letter case; send only "amount"`,
		`{"\u212aind": "a"}`:                             "argument \"\u212aind\" differs from \"kind\" only in letter case; send only \"kind\"",
		`{"lines": [{"sku": 1, "parts": [{"SKU": 2}]}]}`: `argument "lines.0.parts.0.SKU" differs from "sku" only in letter case; send only "sku"`,
		`{"lines": [{"x\ny": 1}]}`:                       `argument "lines.0.sku" is missing; add it; argument "lines.0.x\ny" is not allowed; remove it`,
		`{"note": 5}`:                                    `argument "note" must be null or a string`,
		`{"note": "secret", "kind": "secret", "code": "secret", "amount": null}`: `argument "amount" must be a number, not null; ` +
			`argument "code" must match the pattern "^\\x{0041}+$"; argument "kind" must be one of ["a","b"]; and 1 more`,
	} {
		parsed, err := call.ParseArgs([]byte(args))
		if err != nil {
			t.Fatal(err)
		}
		for range 10 {
			if got := fmt.Sprint(s.Validate(parsed)); got != want {
				t.Fatalf("%s:\n got %s\nwant %s", args, got, want)
			}
		}
	}
}

func TestSchemasLoadNothing(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a schema was fetched") }))
	defer server.Close()
	file := "file://" + filepath.ToSlash(filepath.Join(folder(t, map[string]string{"s.json": "{}"}), "s.json"))
	for _, key := range []string{"$ref", "$schema"} {
		for _, url := range []string{server.URL, file} {
			if _, err := CompileSchema(fmt.Appendf(nil, `{%q: %q}`, key, url)); err == nil || !strings.Contains(err.Error(), "nothing outside") {
				t.Errorf("%s %s: got %v", key, url, err)
			}
		}
	}
}
