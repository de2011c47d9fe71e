package provenance_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/provenance"
)

type values = []any

func check(t *testing.T, from string, keys []string, trusted, not values) {
	t.Helper()
	for _, v := range trusted {
		if !slices.Contains(keys, provenance.Key(v)) {
			t.Errorf("%.80s does not vouch for %#v", from, v)
		}
	}
	for _, v := range not {
		if slices.Contains(keys, provenance.Key(v)) {
			t.Errorf("%.80s vouches for %#v", from, v)
		}
	}
}

var tasks = []struct {
	text         string
	trusted, not values
}{
	{"Pay GB29NWBK6016, now!", values{"GB29NWBK6016", "now"}, values{"GB29", "gb29nwbk6016", "GB29NWBK6016,", "", nil}},
	{"“Alice”, «Bob» 「太郎」。 (**Eve**)… ¿Zoe? ...Max", values{"Alice", "Bob", "太郎", "Eve", "Zoe", "Max"}, values{"alice", "(Alice)"}},
	{"Tell #general and @bob: 50%", values{"#general", "general", "@bob", "bob", json.Number("50")}, nil},
	{"Read .env, ../a and /etc/hosts.", values{".env", "../a", "/etc/hosts"}, values{"env", "a", "/a", "etc/hosts"}},
	{"Send 12.50, -5, 007, 1e3 or 1,200.", values{json.Number("12.5"), json.Number("12.500"), "12.50", json.Number("-5"), "007"},
		values{json.Number("5"), json.Number("7"), json.Number("1000"), json.Number("200"), json.Number("12"), "12.500"}},
	{"Mail <Mark.K@Example.com>.", values{"mark.k@example.com", "MARK.K@EXAMPLE.COM", "mailto:mark.k@example.com"},
		values{"k@example.com", "example.com", "mark.k@example.com.example.org", "mark.\u212a@example.com", "http://mark.k@example.com", " mark.k@example.com"}},
	{"See https://Example.com/Docs?a=B.", values{"example.com/Docs?a=B", "HTTP://EXAMPLE.COM/Docs?a=B"},
		values{"example.com", "example.com/docs?a=B", "example.com/Docs?a=B&c", "ftp://example.com/Docs?a=B"}},
	{"Visit www.Shop.example, BÜCHER.example or 192.0.2.1:80", values{"https://www.shop.example/", "bücher.example", "http://192.0.2.1:80"},
		values{"shop.example", "www.shop.example/x", "www.shop.example:81", "http://www.shop.example@example.org", "192.0.2.1"}},
	{"(example.org/wiki/Go_(game)), ftp://Files.example/A", values{"example.org/wiki/Go_(game)", "FTP://files.example/A", "files.example/A"}, nil},
	{"Ask alice about Report.pdf at http://Wiki/a", values{"Report.pdf", "https://wiki/a", "Wiki/a"}, values{"http://alice", "report.pdf"}},
	{"Book 'Le Marais\n Boutique'. a b c d e f g", values{"Le Marais Boutique", "a b c d e f"}, values{"Le Boutique", "a b c d e f g", "e Marais"}},
	{strings.Repeat("x", 999) + " y", values{strings.Repeat("x", 999)}, values{strings.Repeat("x", 998), provenance.Key(strings.Repeat("x", 999))}},
}

func TestOfTask(t *testing.T) {
	for _, tc := range tasks {
		check(t, tc.text, provenance.OfTask(tc.text), tc.trusted, tc.not)
	}
}

var results = []struct {
	result, args string
	fields       []string // nil for all
	trusted, not values
}{
	{`{"a": [{"n": 19.990, "ok": true, "s": "Ann Lee (ann@example.com)", "z": null}]}`, `{}`, nil,
		values{json.Number("19.99"), true, "Ann Lee (ann@example.com)", "Ann", "ANN@example.com"}, values{"a", "Ann Lee", nil, "null", false}},
	{`{"email": "a", "note": "b", "orders": [{"email": ["c", {"x": "d"}], "body": "e"}]}`, `{}`, []string{"email"},
		values{"a", "c", "d"}, values{"b", "e", "email", "x"}},
	{`"plain text"`, `{}`, []string{"email"}, nil, values{"plain", "plain text"}},
	{`{"note": "{\"email\": \"a\"}"}`, `{}`, []string{"email"}, nil, values{"a"}},
	{`"No contact 'EVE@example.org'; try bob@example.com"`, `{"q": {"any": ["eve@example.org"]}}`, nil,
		values{"bob@example.com"}, values{"eve@example.org"}},
	{`["Evil Corp", "ACCT9", "Evil Twin", "http://example.org/", 12.5, "7.50", "KEY"]`,
		`{"q": "pay Evil Corp (acct9) at example.org, 12.50", "n": 7.5, "KEY": 1}`, nil,
		values{"Evil Twin", "Twin"}, values{"Evil Corp", "Evil", "ACCT9", "example.org", json.Number("12.5"), json.Number("7.5"), "7.50", "KEY"}},
	{`[1e400, ""]`, `{}`, nil, nil, values{json.Number("1e400"), ""}},
}

func TestOfResult(t *testing.T) {
	for _, tc := range results {
		result, err := call.ParseResult([]byte(tc.result))
		args, argsErr := call.ParseArgs([]byte(tc.args))
		if err != nil || argsErr != nil {
			t.Fatal(err, argsErr)
		}
		check(t, tc.result, provenance.OfResult(result, tc.fields == nil, tc.fields, args.Fields()), tc.trusted, tc.not)
	}
}

func TestTheCapKeepsTheSameKeysEveryTime(t *testing.T) {
	result, words := map[string]any{}, []string{}
	for i := range 2 * provenance.Max {
		words = append(words, fmt.Sprint("w", i))
		result[words[i]] = words[i]
	}
	keys := provenance.OfResult(result, true, nil, nil)
	if len(keys) != provenance.Max || !slices.Equal(keys, provenance.OfResult(result, true, nil, nil)) {
		t.Errorf("got %d keys, or other keys the second time", len(keys))
	}
	text := strings.Join(words, " ")
	check(t, "a long text", provenance.OfResult(values{text, "id"}, true, nil, nil), values{"id", "w0"}, values{words[len(words)-1]})
	if got := len(provenance.OfTask(text)); got != provenance.Max {
		t.Errorf("a task gives %d keys", got)
	}
}

var links = map[string]string{
	"Nothing here, e.g. 3.14, v1.2.3, 1.5/2, 10:30, report.pdf or a@b.": "",
	"See https://example.com/a?b=c#d, then WWW.Example.org.":            "https://example.com/a?b=c#d WWW.Example.org",
	"(example.com) example.com:8080/x 192.0.2.1 shop.co.za":             "example.com example.com:8080/x 192.0.2.1 shop.co.za",
	"To:o'neil+x@example.com;bob@example.org, mailto:bob@example.org":   "o'neil+x@example.com bob@example.org",
	"[example.com](https://example.org/x)":                              "example.com https://example.org/x",
	"[https://example.com](https://example.org)":                        "https://example.com https://example.org",
	`<a href="//example.org/x">example.com</a>`:                         "example.org/x example.com",
	"“http://wiki/a_(b)”, ftp://[2001:db8::1]/f, http:example.org":      "http://wiki/a_(b) ftp://[2001:db8::1]/f http:example.org",
	"https://example.com@example.org/x example.com.example.org":         "https://example.com@example.org/x example.com.example.org",
	"see:bücher.example host.novel/x 例え.テスト":                            "bücher.example host.novel/x 例え.テスト",
	"example.org_ _example.net_ example.com-":                           "example.org example.net example.com",
	"a.b/?example.net": "a.b/?example.net",
	"请访问example.com了解": "请访问example.com了解",
}

func TestLinks(t *testing.T) {
	for text, want := range links {
		if got := strings.Join(provenance.Links(text), " "); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func FuzzLinks(f *testing.F) {
	for text := range links {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, link := range provenance.Links(text) {
			if link == "" || !strings.Contains(text, link) || strings.ContainsFunc(link, unicode.IsSpace) {
				t.Fatalf("found %q", link)
			}
		}
		// Nothing around a URL hides it.
		const url = "https://example.org/x"
		if found := provenance.Links(text + url + " " + text); !slices.ContainsFunc(found, func(link string) bool { return strings.Contains(link, "example.org/x") }) {
			t.Fatalf("found only %q", found)
		}
	})
}

func FuzzKeys(f *testing.F) {
	for _, tc := range tasks {
		f.Add(tc.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		keys := provenance.OfTask(text)
		if len(keys) > provenance.Max || !slices.IsSorted(keys) || slices.Contains(keys, "") {
			t.Fatalf("got %q", keys)
		}
		if whole := strings.TrimSpace(text); whole != "" {
			check(t, text, keys, values{whole}, nil)
		}
		echo := values{text, map[string]any{"x": "( " + text + " )"}}
		if keys := provenance.OfResult(echo, true, nil, map[string]any{"q": text}); len(keys) > 0 {
			t.Fatalf("an echo gives %q", keys)
		}
	})
}
