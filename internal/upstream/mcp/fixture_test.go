package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/upstream/outbound"
	"github.com/runtime-os/runtimeos/internal/wire"
)

const patience = 30 * time.Second

// TestMain lets the test binary stand in for a stdio server.
func TestMain(m *testing.M) {
	if role := os.Getenv("TEST_ROLE"); role != "" {
		play(role)
		return
	}
	goleak.VerifyTestMain(m)
}

// started is an Upstream under test, with what it offered and logged.
type started struct {
	*Upstream
	t      *testing.T
	first  <-chan error
	offers chan []lifecycle.Tool

	logMu  sync.Mutex
	logged strings.Builder
}

func start(t *testing.T, cfg config.Upstream) *started {
	t.Helper()
	cfg.Name = "shop"
	s := &started{t: t, offers: make(chan []lifecycle.Tool, 100)}
	s.Upstream = New(cfg, clientOf(t, cfg), slog.New(slog.NewTextHandler(s, &slog.HandlerOptions{Level: slog.LevelDebug})))
	s.first = s.Start(func(_ context.Context, tools []lifecycle.Tool) error {
		s.offers <- tools
		return nil
	})
	t.Cleanup(func() {
		if err := s.Close(); err != nil || t.Failed() {
			t.Errorf("Close returned %v; the log:\n%s", err, s.logText())
		}
	})
	return s
}

func clientOf(t *testing.T, cfg config.Upstream) *outbound.Client {
	t.Helper()
	if cfg.URL == "" {
		return nil
	}
	client, err := outbound.New(cfg, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func (s *started) Write(p []byte) (int, error) {
	s.logMu.Lock()
	defer s.logMu.Unlock()
	return s.logged.Write(p)
}

func (s *started) logText() string {
	s.logMu.Lock()
	defer s.logMu.Unlock()
	return s.logged.String()
}

func receive[T any](t *testing.T, c <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-c:
	case <-time.After(patience):
		t.Fatalf("no %T came", v)
	}
	return v
}

// nextOffer returns the actions of the next offer, between spaces.
func (s *started) nextOffer() string {
	s.t.Helper()
	var actions []string
	for _, tool := range receive(s.t, s.offers) {
		actions = append(actions, tool.Action)
	}
	return strings.Join(actions, " ")
}

func job(t *testing.T, action, args string) lifecycle.Job {
	t.Helper()
	parsed, err := call.ParseArgs([]byte(args))
	if err != nil {
		t.Fatal(err)
	}
	return lifecycle.Job{Action: action, Args: parsed}
}

func (s *started) call(action, args string) lifecycle.Reply {
	s.t.Helper()
	return s.Perform(s.t.Context(), job(s.t, action, args))
}

// class is a reply's outcome, whether it releases the charge, and its result's format.
func class(r lifecycle.Reply) string {
	text := string(r.Outcome)
	if r.NoEffect {
		text += " no-effect"
	}
	if r.Result != nil {
		text += " " + string(r.Result.Format)
	}
	if (r.Result == nil) == (r.Error == "") {
		text += " (needs one of a result and an error)"
	}
	return text
}

func want(t *testing.T, r lifecycle.Reply, wantClass, part string) {
	t.Helper()
	text := r.Error
	if r.Result != nil {
		text = string(r.Result.Raw)
	}
	if class(r) != wantClass || !strings.Contains(text, part) {
		t.Errorf("got %s: %.400s\nwant %s with %q", class(r), text, wantClass, part)
	}
}

// scripted is an HTTP server whose answer to tools/call is the test's to write.
type scripted struct {
	*httptest.Server
	calls atomic.Int32
}

type script func(w http.ResponseWriter, r *http.Request, m wire.Message)

func serveScript(t *testing.T, revision string, onCall script) *scripted {
	s := &scripted{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		m, _ := wire.Decode(body)
		switch {
		case m.Method == wire.CallTool:
			s.calls.Add(1)
			onCall(w, r, m)
		case r.Header.Get(wire.HeaderLastEvent) != "":
			onCall(w, r, m)
		case m.Method == wire.Discover && wire.Stateless(revision):
			result(`{"supportedVersions":["`+revision+`"],"capabilities":{"tools":{}}}`)(w, r, m)
		case m.Method == wire.Initialize:
			result(`{"protocolVersion":"`+revision+`","capabilities":{"tools":{}}}`)(w, r, m)
		case m.Method == wire.ListTools:
			result(`{"tools":[{"name":"pay","inputSchema":{"type":"object"}}]}`)(w, r, m)
		case m.Method != "" && m.ID == nil:
			w.WriteHeader(http.StatusAccepted)
		default:
			w.WriteHeader(http.StatusMethodNotAllowed)
		}
	}))
	t.Cleanup(s.Close)
	return s
}

// respond answers with a body in which $ID stands for the request's id.
func respond(status int, media, body string) script {
	return func(w http.ResponseWriter, _ *http.Request, m wire.Message) {
		w.Header().Set("Content-Type", media)
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		fmt.Fprint(w, strings.ReplaceAll(body, "$ID", string(m.ID)))
	}
}

func result(text string) script {
	return respond(http.StatusOK, wire.TypeJSON, `{"jsonrpc":"2.0","id":$ID,"result":`+text+`}`)
}

func rpcError(status, code int) script {
	return respond(status, wire.TypeJSON, fmt.Sprintf(`{"jsonrpc":"2.0","id":$ID,"error":{"code":%d,"message":"no","extra":1.0}}`, code))
}

func drop(http.ResponseWriter, *http.Request, wire.Message) { panic(http.ErrAbortHandler) }

var anyObject = json.RawMessage(`{"type":"object"}`)
