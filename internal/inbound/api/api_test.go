package api

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/call"
)

// The routes are tested over HTTP, on a real Runtime, in test/api.

func TestTheOpenAPIFileIsCurrent(t *testing.T) {
	want, err := OpenAPI()
	if err != nil {
		t.Fatal(err)
	}
	got, err := os.ReadFile("../../../docs/openapi.json")
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(bytes.ReplaceAll(got, []byte("\r"), nil), want) {
		t.Error("docs/openapi.json is out of date; run `go generate ./internal/inbound/api`")
	}
}

func TestTheDocsNameEveryRouteAndCode(t *testing.T) {
	page, err := os.ReadFile("../../../docs/api.md")
	if err != nil {
		t.Fatal(err)
	}
	for path := range newAPI(Options{}).huma.OpenAPI().Paths {
		if !bytes.Contains(page, []byte(path+"`")) {
			t.Errorf("docs/api.md lacks the route %s", path)
		}
	}
	for code, c := range codes {
		if !bytes.Contains(page, fmt.Appendf(nil, "| %d | `%s` |", c.status, code)) {
			t.Errorf("docs/api.md lacks the code %d %s", c.status, code)
		}
	}
}

func TestAFailureIsLoggedAndNotShown(t *testing.T) {
	const private = "/srv/data/ledger.db"
	for name, handle := range map[string]func(http.ResponseWriter, *http.Request) error{
		"error": func(http.ResponseWriter, *http.Request) error { return errors.New(private) },
		"deadline": func(http.ResponseWriter, *http.Request) error {
			return fmt.Errorf("%s: %w", private, context.DeadlineExceeded)
		},
		"panic": func(http.ResponseWriter, *http.Request) error { panic(private) },
	} {
		var log strings.Builder
		a := newAPI(Options{Log: slog.New(slog.NewTextHandler(&log, nil))})
		a.add(operation{route: "GET /broken", id: "broken"}, reflect.TypeFor[none](), reflect.TypeFor[health](), handle)
		w := httptest.NewRecorder()
		a.ServeHTTP(w, httptest.NewRequest("GET", "/broken", nil))
		if body := w.Body.String(); w.Code != 500 || !strings.Contains(body, `"code":"internal"`) || strings.Contains(body, private) {
			t.Errorf("%s: the reply is %d %s", name, w.Code, body)
		}
		if !strings.Contains(log.String(), private) {
			t.Errorf("%s: the log is %q", name, &log)
		}
	}
}

const sampleSignal = `{"agent":"support","action":"refund","args":{"order_id":"A1","amount":19.990},` +
	`"facts":{"order":{"customer":"c1","total":120,"refunded":0,"refundable":true,"fraud_score":0.1}}}`

// Whatever is accepted is strict JSON, and is read as call.Parse reads it.
func FuzzReadJSON(f *testing.F) {
	for _, seed := range []string{
		sampleSignal, ` { "action" : "a\u00e9" , "claims" : -1e3 , "paths" : [ "x" ] , "execute" : true } `,
		`{"action":"a","args":null,"args":{}}`, `{"action":"a","claims":{"x":1,"x":2}}`, `{"action":"a"}]`, `{"action":}`, `{"action":"a","facts":{"n":[1e400]}}`, `null`,
	} {
		f.Add([]byte(seed))
	}
	form := formOf(reflect.TypeFor[signalRequest]())
	f.Fuzz(func(t *testing.T, body []byte) {
		var in signalRequest
		if form.readJSON(body, reflect.ValueOf(&in).Elem()) != nil {
			return
		}
		parsed, err := call.Parse(body)
		if err != nil {
			t.Fatalf("accepted what is not strict JSON: %v", err)
		}
		fields := parsed.(map[string]any)
		claims, _ := call.Parse(in.Claims)
		if fields["action"] != in.Action || !reflect.DeepEqual(fields["claims"], claims) ||
			fields["args"] != nil && !reflect.DeepEqual(fields["args"], in.Args.Fields()) {
			t.Fatalf("read %+v from %v", in, fields)
		}
	})
}

func BenchmarkReadSignal(b *testing.B) {
	form, body := formOf(reflect.TypeFor[signalRequest]()), []byte(sampleSignal)
	b.ReportAllocs()
	for b.Loop() {
		var in signalRequest
		if err := form.readJSON(body, reflect.ValueOf(&in).Elem()); err != nil {
			b.Fatal(err)
		}
	}
}
