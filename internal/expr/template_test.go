package expr_test

import (
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/runtime-os/runtimeos/internal/expr"
)

var templates = []struct {
	text, full, forAgent string
	strict               bool
}{
	{"", "", "", true},
	{"No } or }} is special.", "No } or }} is special.", "No } or }} is special.", true},
	{"Pay {{args.price}} {{ currency }}.", "Pay 19.99 USD.", "Pay 19.99 USD.", true},
	{`{{ "}}" + '{{' }} {{ {"a": {"b": 1}}}}`, `}}{{ {"a":{"b":1}}`, `}}{{ {"a":{"b":1}}`, true},
	{`{{ "\"}}" }}{{ r"\" }}`, `"}}\`, `"}}\`, true},
	{"{{ args.missing }}, {{ args.none }}", "?, null", "?, null", false},
	{"{{ args.none }}", "null", "null", false},
	{"{{ amount }}: {{ facts.order.fraud_score }}", "500: 0.8731", "500: [hidden]", true},
	{"{{ cel.bind(d, data, d.caps.JP > 1) }}", "true", "[hidden]", true},
	{"{{ facts.missing }}", "?", "[hidden]", false},
}

func TestTemplates(t *testing.T) {
	for _, tc := range templates {
		tmpl := must(env.CompileTemplate(tc.text))
		if full, forAgent := tmpl.Render(testVars()); full != tc.full || forAgent != tc.forAgent {
			t.Errorf("%s: got %q and %q", tc.text, full, forAgent)
		}
		if got, err := tmpl.Strict(testVars()); (err == nil) != tc.strict || (tc.strict && got != tc.full) {
			t.Errorf("%s: Strict gives %q, %v", tc.text, got, err)
		}
		if got, ok := tmpl.Literal(); ok == strings.Contains(tc.text, "{{") || (ok && got != tc.text) {
			t.Errorf("%s: Literal gives %q, %v", tc.text, got, ok)
		}
	}
}

func TestTemplateOffsets(t *testing.T) {
	tmpl := must(env.CompileTemplate("é {{ 'é' + args.a }} {{now}}"))
	if diff := cmp.Diff([]expr.Ref{{Path: []string{"args", "a"}, Offset: 11}, {Path: []string{"now"}, Offset: 23}}, tmpl.Refs()); diff != "" || !tmpl.Stateful() {
		t.Error(diff)
	}
	_, err := env.CompileTemplate("é {{ amont }} {{}} {{ amount")
	want := expr.Errors{
		{Offset: 5, Name: "amont", Message: `unknown name "amont"; did you mean "amount"?`},
		{Offset: 16, Message: "the expression is empty"},
		{Offset: 19, Message: "this {{ is never closed; add }}"},
	}
	if diff := cmp.Diff(error(want), err); diff != "" {
		t.Error(diff)
	}
}

func FuzzTemplate(f *testing.F) {
	for _, tc := range templates {
		f.Add(tc.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if utf8.ValidString(text) && len(text) < 1000 {
			// Any text can be quoted, and what an expression prints is never expanded again.
			if got, _ := must(env.CompileTemplate("{{" + strconv.Quote(text) + "}}")).Render(nil); got != text {
				t.Fatalf("quoted, it prints %q", got)
			}
		}
		tmpl, err := env.CompileTemplate(text)
		if err != nil {
			checkErrors(t, text, err)
			return
		}
		vars := testVars()
		_, forAgent := tmpl.Render(vars)
		vars.Facts, vars.Data = nil, nil
		if _, without := tmpl.Render(vars); forAgent != without {
			t.Fatalf("the agent's form depends on facts or data: %q, %q", forAgent, without)
		}
	})
}

func FuzzPath(f *testing.F) {
	for _, p := range []string{"src/../.env", `C:\a\..\..`, "//a/./b/", "", "a/../c:/.."} {
		f.Add(p)
	}
	clean := compile(f, "path(args.p)")
	f.Fuzz(func(t *testing.T, p string) {
		got, err := clean.Key(&expr.Vars{Args: map[string]any{"p": p}})
		if (err != nil) != strings.Contains(p, "\x00") {
			t.Fatalf("got %v", err)
		}
		if err != nil {
			return
		}
		rest := got + "/"
		for strings.HasPrefix(rest, "../") {
			rest = rest[len("../"):]
		}
		if strings.Contains(rest, "/../") || strings.Contains(rest, "/./") || strings.Contains(got, "//") || strings.Contains(got, `\`) {
			t.Fatalf("%q is not clean", got)
		}
	})
}
