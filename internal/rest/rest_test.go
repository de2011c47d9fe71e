package rest_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/rest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func args(text string) call.Args { return must(call.ParseArgs([]byte(text))) }

func sample() *rest.API {
	return must(rest.Load("testdata/sample.yaml", rest.Fixed{Headers: []string{"X-Tenant"}, Query: []string{"key"}}))
}

func load(t *testing.T, text string) (*rest.API, error) {
	path := filepath.Join(t.TempDir(), "api.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return rest.Load(path, rest.Fixed{})
}

func line(r rest.Request) string {
	return strings.TrimSpace(r.Method + " " + strings.TrimSuffix(r.Path+"?"+r.Query, "?") + " " + string(r.Body))
}

func TestArgumentsBecomeARequestAndBack(t *testing.T) {
	api := sample()
	for _, c := range []struct{ op, args, want string }{
		{"getUser", `{"id":"a b?c#d%"}`, "GET /users/a%20b%3Fc%23d%25"},
		{"getUser", `{"id":"7","query_id":9007199254740993,"query_body":"x"}`, "GET /users/7?id=9007199254740993&body=x"},
		{"getFile", `{"path":"a/b c/d.txt"}`, "GET /files/a/b%20c/d.txt"},
		{"getFileMeta", `{"path":"a/b"}`, "GET /files/a/b/meta"},
		{"compare", `{"base":"v1.0","head":"main"}`, "GET /compare/v1.0...main"},
		{"styles", `{"simple":[1,2],"label":["a","b"],"matrix":{"x":1,"y":2}}`, "GET /styles/1,2/.a.b/;x=1;y=2"},
		{"search", `{"tags":["a&b","c"],"ids":[1,2],"pipes":["a","b"],"min":19.990,"open":true}`, "GET /search?tags=a%26b&tags=c&ids=1%2C2&pipes=a%7Cb&min=19.990&open=true"},
		{"search", `{"filter":{"age":{"gt":3},"names":["x"]}}`, "GET /search?filter%5Bage%5D%5Bgt%5D=3&filter%5Bnames%5D%5B0%5D=x"},
		{"search", `{"page":{"size":5},"where":{"a":[1]}}`, "GET /search?size=5&where=%7B%22a%22%3A%5B1%5D%7D"},
		{"createUser", `{"body":{"z":1.50,"name":"<A>","a":null}}`, `POST /users {"z":1.50,"name":"<A>","a":null}`},
		{"charge", `{"body":{"amount":5,"items":[{"n":2}],"metadata":{"k":"1"},"tags":["a","b"]}}`, "POST /charges amount=5&items%5B0%5D%5Bn%5D=2&metadata%5Bk%5D=1&tags=a&tags=b"},
		{"putFile", `{"path":"a","body":"AP8="}`, "PUT /files/a \x00\xff"},
		{"note", `{"body":"héllo"}`, "POST /notes héllo"},
	} {
		r, err := api.Operation(c.op).Request(args(c.args))
		if err != nil || line(r) != c.want {
			t.Errorf("%s %s gives %q, %v; want %q", c.op, c.args, line(r), err, c.want)
			continue
		}
		if op, back, err := api.Read(r); err != nil || op.Name != c.op || !back.Equal(args(c.args)) {
			t.Errorf("%s reads back as %s, %v", c.want, back.Raw(), err)
		}
		if err := must(policy.CompileSchema(api.Operation(c.op).Schema())).Validate(args(c.args)); err != nil {
			t.Errorf("%s %s: %v", c.op, c.args, err)
		}
	}
}

func TestHeadersAndFilesRoundTrip(t *testing.T) {
	api := sample()
	for name, text := range map[string]string{
		"upload":    `{"body":{"title":"x","count":2,"meta":{"a":1},"file":{"filename":"a.bin","content_type":"image/png","base64":"AP8="}}}`,
		"patchUser": `{"id":"7","If-Match":"\"v1\"","X-Trace":["a","b"],"Content-Type":"application/json-patch+json","body":[{"op":"remove"}]}`,
	} {
		op := api.Operation(name)
		if _, back, err := api.Read(must(op.Request(args(text)))); err != nil || !back.Equal(args(text)) {
			t.Errorf("%s reads back as %s, %v", text, back.Raw(), err)
		}
		if err := must(policy.CompileSchema(op.Schema())).Validate(args(text)); err != nil {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestAnExponentIsWrittenOut(t *testing.T) {
	if got := line(must(sample().Operation("search").Request(args(`{"min":1e3}`)))); got != "GET /search?min=1000" {
		t.Error(got)
	}
}

func TestArgumentsThatWouldChangeTheRequestAreRefused(t *testing.T) {
	api := sample()
	cases := []struct{ op, args, want string }{
		{"getUser", `{}`, `"id" is missing`},
		{"getUser", `{"id":["a","b"]}`, "one value"},
		{"getUser", `{"id":"7","admin":true}`, `no argument "admin"`},
		{"getUser", `{"id":"7","X-Tenant":"other"}`, "no argument"},
		{"getUser", `{"id":"7","X-HTTP-Method-Override":"DELETE"}`, "no argument"},
		{"getUser", `{"id":"7","Authorization":"x"}`, "no argument"},
		{"getUser", `{"id":"7","X-Api-Key":"x"}`, "no argument"},
		{"getUser", `{"id":"7","body":{}}`, "no argument"},
		{"getFile", `{"path":"a/../../users"}`, "only dots"},
		{"getFile", `{"path":"a//b"}`, "empty"},
		{"getFile", `{"path":"a/meta"}`, "another operation"},
		{"compare", `{"base":"a","head":"b...c"}`, "separates"},
		{"search", `{"ids":["1,2"]}`, "split"},
		{"search", `{"min":[1,2]}`, "one value"},
		{"search", `{"ids":[]}`, "leave it out"},
		{"search", `{"page":{"min":1}}`, "another parameter"},
		{"search", `{"page":{"key":1}}`, "another parameter"},
		{"search", `{"page":{"_method":"DELETE"}}`, "another parameter"},
		{"search", `{"filter":{"a][b":1}}`, "bracket"},
		{"patchUser", `{"id":"7","If-Match":"a\r\nHost: b"}`, "line break"},
		{"patchUser", `{"id":"7","Content-Type":"text/xml","body":"<a/>"}`, "type must be"},
		{"charge", `{"body":{"metadata[k]":"1"}}`, "cannot have a field"},
		{"charge", `{"body":{"_method":"DELETE"}}`, "cannot have a field"},
		{"charge", `{"body":{"amount":[1,900]}}`, "one value"},
		{"upload", `{"body":{"file":{"filename":"../a","base64":""}}}`, "takes a file"},
	}
	for want, ids := range map[string][]string{
		"only dots": {"", ".", "..", "..;x", ".. "}, "slash": {"a/b", `a\b`, "//host", "a%2Fb", "%252e%252e"}, "control": {"a\n", "a\x00"},
		"another operation": {"me", "ME", "me.json", "me;x", "7:export"},
	} {
		for _, id := range ids {
			cases = append(cases, struct{ op, args, want string }{"getUser", `{"id":` + string(call.Canonical(id)) + `}`, want})
		}
	}
	for _, c := range cases {
		if r, err := api.Operation(c.op).Request(args(c.args)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %s gives %q, %v; want an error with %q", c.op, c.args, line(r), err, c.want)
		}
	}
}

// A router that is not ours is the judge of where a request goes.
func TestNoValueReachesAnotherRoute(t *testing.T) {
	api, mux := sample(), http.NewServeMux()
	for _, pattern := range []string{"GET /users/{id}", "GET /users/me", "GET /users/{id}/keys", "/"} {
		mux.Handle(pattern, http.NotFoundHandler())
	}
	pieces := rapid.SampledFrom([]string{"a", "me", "keys", ".", "/", `\`, "%", "2F", "2e", "?", "#", ";", " ", "@", ":", "é", "&", "=", "+"})
	rapid.Check(t, func(t *rapid.T) {
		id := strings.Join(rapid.SliceOfN(pieces, 0, 4).Draw(t, "id"), "")
		sent := must(call.ArgsOf(map[string]any{"id": id}))
		r, err := api.Operation("getUser").Request(sent)
		if err != nil {
			return
		}
		req := must(http.NewRequest(r.Method, "http://api.test"+r.Path, nil))
		_, pattern := mux.Handler(req)
		if _, back, _ := api.Read(r); pattern != "GET /users/{id}" || req.URL.Path != "/users/"+id || req.URL.RawQuery != "" || !back.Equal(sent) {
			t.Fatalf("%q went to %s as %s, and reads back as %s", id, pattern, req.URL, back.Raw())
		}
	})
}

func TestRequestsAreReadAsTheyStand(t *testing.T) {
	api := sample()
	for _, c := range []struct{ method, target, want string }{
		{"GET", "/users/me", `whoAmI {}`},
		{"GET", "/users/Me", `getUser {"id":"Me"}`},
		{"GET", "/users/a%2Fkeys", `getUser {"id":"a/keys"}`},
		{"GET", "/files/a%2Fb", `getFile {"path":"a/b"}`},
		{"GET", "/search?min=1&min=2", `search {"min":[1,2]}`},
		{"GET", "/search?open=True&ids=1&ids=2,3", `search {"ids":[1,2,3],"open":true}`},
		{"GET", "/search?filter[names][]=a&filter[names][]=b", `search {"filter":{"names":["a","b"]}}`},
		{"GET", "/search?key=x&other=1", `search {"?key":"x","?other":"1"}`},
		{"GET", "/search?min=%zz", "the query cannot be read"},
		{"GET", "/search?tags=%ff", "the request holds text that is not UTF-8"},
		{"GET", "/users/7/", "none"},
		{"DELETE", "/users/7", "none"},
		{"TRACE", "/users", "none"},
	} {
		path, query, _ := strings.Cut(c.target, "?")
		got := "none"
		if op, a, err := api.Read(rest.Request{Method: c.method, Path: path, Query: query}); err != nil {
			got = err.Error()
		} else if op != nil {
			got = op.Name + " " + string(a.Raw())
		}
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("%s %s is %s; want %s", c.method, c.target, got, c.want)
		}
	}
}

func TestSchemasSayWhatTheDocumentMeans(t *testing.T) {
	raw := sample().Operation("createUser").Schema()
	if bytes.Contains(raw, []byte("$ref")) || !bytes.Contains(raw, []byte("9007199254740993")) {
		t.Errorf("want no $ref, and every digit, in %s", raw)
	}
	schema := must(policy.CompileSchema(raw))
	for body, valid := range map[string]bool{
		`{"name":"a"}`:                          true,
		`{"name":"a","id":7}`:                   true,
		`{"name":"a","role":null}`:              true,
		`{"name":"a","boss":{"boss":{}}}`:       true,
		`{"name":"a","age":9007199254740993}`:   true,
		`{"name":"a","age":9007199254740994}`:   false,
		`{"name":"a","age":0}`:                  false,
		`{"name":"a","role":"king"}`:            false,
		`{"name":"a","address":{"city":7}}`:     false,
		`{"name":"a","address":{"city":"Gao"}}`: true,
		`{}`:                                    false,
	} {
		if err := schema.Validate(args(`{"body":` + body + `}`)); (err == nil) != valid {
			t.Errorf("%s: %v", body, err)
		}
	}
}

func TestASchemaThatFansOutIsBounded(t *testing.T) {
	var text strings.Builder
	text.WriteString("openapi: 3.1.0\npaths: {/a: {post: {requestBody: {content: {application/json: {schema: {$ref: '#/s0'}}}}}}}\ns40: {}\n")
	for i := range 40 {
		fmt.Fprintf(&text, "s%d: {anyOf: [{$ref: '#/s%[2]d'}, {$ref: '#/s%[2]d'}, {$ref: '#/s%[2]d'}], properties: {a: {$ref: '#/s%[2]d'}, b: {$ref: '#/s0'}}}\n", i, i+1)
	}
	raw := must(load(t, text.String())).Operations[0].Schema()
	if _, err := policy.CompileSchema(raw); err != nil || len(raw) > 16<<10 {
		t.Errorf("%d bytes: %v", len(raw), err)
	}
}

func TestNames(t *testing.T) {
	api := must(load(t, `
openapi: 3.1
paths:
  /a/{id}: {get: {}, put: {operationId: save}, post: {operationId: "Make one*"}}
  /b: {put: {operationId: save}, get: {operationId: repos/get}}
  /c-d: {get: {}}
  /c_d: {get: {}}
  /twin/{a}: {get: {}}
  /twin/{b}: {get: {}}
  "/#Action=x": {get: {}}
  /remote: {post: {requestBody: {$ref: "https://example.com/body.json"}}}
`))
	var names []string
	for _, op := range api.Operations {
		names = append(names, op.Name[:min(len(op.Name), 13)])
	}
	if diff := cmp.Diff([]string{"get_a_id", "Make_one_", "save_put_a_id", "repos/get", "save_put_b"}, names[:5]); diff != "" || len(names) != 7 || names[5] == names[6] {
		t.Error(names, diff)
	}
	if all := strings.Join(api.Warnings, "\n"); len(api.Warnings) != 3 || !strings.Contains(all, "nothing is fetched") || !strings.Contains(all, "the same requests") {
		t.Error(all)
	}
}

func TestDocumentsAsPeopleSaveThem(t *testing.T) {
	const asYAML = "openapi: 3.0.3\npaths:\n  /a:\n    get: {operationId: a, responses: {200: {}}}\n"
	const asJSON = "{\n\t\"openapi\": \"3.0.3\",\n\t\"paths\": {\"\\/a\": {\"get\": {\"operationId\": \"a\"}}}\n}"
	for text, want := range map[string]string{
		"\ufeff" + strings.ReplaceAll(asYAML, "\n", "\r\n"):                                   "",
		must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(asJSON)): "",
		"---\n" + asYAML + "---\n":                                                  "",
		strings.Replace(asJSON, "\n}", ", // all\n}", 1):                            "",
		"openapi: 3.1.0\nx-op: &op {operationId: a}\npaths: {/a: {get: {<<: *op}}}": "",
		`swagger: "2.0"`:           "convert it",
		"":                         "not an OpenAPI document",
		"<!doctype html>":          "web page",
		"openapi: 3.1.0":           "no operation",
		asJSON[:40]:                "line 3",
		"// All of it.\n" + asJSON: "",
		strings.Replace(asYAML, "  /a", "\t/a", 1): "indented with a tab",
		asYAML + "---\n" + asYAML:                  "second document",
		asYAML + "x-loop: &a {b: *a}":              "without end",
		asYAML + "  /a:\n    put: {}":              `"/a" appears twice`,
	} {
		api, err := load(t, text)
		if want == "" && (err != nil || api.Operation("a") == nil) || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%q: %v; want %q", text, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	api := sample()
	f.Add("GET", "/search", "filter[a][]=1&size=2&ids=1,2", "", []byte(nil))
	f.Add("POST", "/charges", "", "application/x-www-form-urlencoded", []byte("amount=1&items[0][n]=2"))
	f.Add("GET", "/styles/1/.a/;x=1", "", "", []byte(nil))
	f.Fuzz(func(t *testing.T, method, path, query, kind string, body []byte) {
		op, a, err := api.Read(rest.Request{Method: method, Path: path, Query: query, Header: http.Header{"Content-Type": {kind}}, Body: body})
		if op == nil || err != nil {
			return
		}
		if r, err := op.Request(a); err == nil {
			if again, _, err := api.Read(r); again != op || err != nil || !json.Valid(a.Raw()) {
				t.Errorf("%s is sent as %s, which is not %s: %v", a.Raw(), line(r), op.Name, err)
			}
		}
	})
}
