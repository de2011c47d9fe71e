package bridge

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/wire"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// gateway stands in for a Runtime, to fail in ways that a real one cannot be made to.
func gateway(t *testing.T, mcp func(w http.ResponseWriter, r *http.Request, body string)) *httptest.Server {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/me", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"role":"agent","name":"bot"}`) })
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Content-Type", wire.TypeJSON)
		mcp(w, r, string(body))
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server
}

// pipeThrough runs the bridge until its input ends, and returns its output.
func pipeThrough(t *testing.T, url, input string) string {
	t.Helper()
	var out strings.Builder
	if err := Run(t.Context(), Options{URL: url, Token: "secret-token", In: strings.NewReader(input), Out: &out}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

const payCall = `{"jsonrpc":"2.0","id":"a","method":"tools/call","params":{"name":"pay"}}`

func TestBytesPassUnchanged(t *testing.T) {
	const request = `{"id":9007199254740993, "method":"tools/call","jsonrpc":"2.0","params":{"name":"pay","arguments":{"n":19.990,"s":"<\u00e9>"}},"x":1}`
	const response = `{"result":{"n":1.0E3, "s":"<\u00e9>"},"id":9007199254740993,"jsonrpc":"2.0","y":2}`
	server := gateway(t, func(w http.ResponseWriter, r *http.Request, body string) {
		if body != request || r.Header.Get("Authorization") != "Bearer secret-token" {
			t.Errorf("the gateway got %s with %v", body, r.Header)
		}
		fmt.Fprintln(w, response)
	})
	if got := pipeThrough(t, server.URL+"/mcp/", "\ufeff"+request+"\r\n\r\n"); got != response+"\n" {
		t.Errorf("the client got %s", got)
	}
}

func TestEachFailureIsAnErrorAndNothingIsSentTwice(t *testing.T) {
	for part, fault := range map[string]func(http.ResponseWriter){
		"may or may not have run": func(http.ResponseWriter) { panic(http.ErrAbortHandler) },
		"HTTP 502 Bad Gateway":    func(w http.ResponseWriter) { w.WriteHeader(http.StatusBadGateway) },
		"Set RUNTIMEOS_TOKEN":     func(w http.ResponseWriter) { w.WriteHeader(http.StatusUnauthorized) },
		"Check RUNTIMEOS_URL": func(w http.ResponseWriter) {
			w.Header().Set("Location", "/mcp")
			w.WriteHeader(http.StatusTemporaryRedirect)
		},
		"not an agent": func(w http.ResponseWriter) {
			w.WriteHeader(http.StatusForbidden)
			fmt.Fprint(w, `{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"not an agent"}}`)
		},
	} {
		var calls atomic.Int32
		server := gateway(t, func(w http.ResponseWriter, _ *http.Request, _ string) {
			calls.Add(1)
			fault(w)
		})
		got := pipeThrough(t, server.URL, payCall)
		if !strings.HasPrefix(got, `{"jsonrpc":"2.0","id":"a","error":`) || !strings.Contains(got, part) || calls.Load() != 1 {
			t.Errorf("after %d calls, got %s; want an error with %q", calls.Load(), got, part)
		}
	}
}

func TestOnlyRequestsAreToldThatTheRuntimeIsDown(t *testing.T) {
	server := gateway(t, nil)
	server.Close()
	const notification = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
	for input, start := range map[string]string{
		notification + "\n" + payCall:            `{"jsonrpc":"2.0","id":"a"`,
		"[" + notification + "," + payCall + "]": `[{"jsonrpc":"2.0","id":"a"`,
	} {
		got := pipeThrough(t, server.URL, input)
		if !strings.HasPrefix(got, start) || strings.Count(got, "Not run: the Runtime at "+server.URL+" cannot be reached") != 1 {
			t.Errorf("got %s", got)
		}
	}
}

func TestATooLargeRequestIsRefusedAndTheNextServed(t *testing.T) {
	server := gateway(t, func(w http.ResponseWriter, _ *http.Request, _ string) {
		fmt.Fprint(w, `{"jsonrpc":"2.0","id":"a","result":{}}`)
	})
	huge := `{"method":"tools/call","params":{"x":"` + strings.Repeat("x", call.MaxRequest) + `"},"jsonrpc":"2.0","id":5}`
	first, second, _ := strings.Cut(pipeThrough(t, server.URL, huge+"\n"+payCall), "\n")
	if !strings.Contains(first, `"id":5`) || !strings.Contains(first, "8 MiB") || !strings.Contains(second, `"result"`) {
		t.Errorf("got %s\n%s", first, second)
	}
}

func TestAWaitingCallHoldsUpNoOtherAndCanBeCancelled(t *testing.T) {
	arrived, closed := make(chan struct{}), make(chan struct{})
	server := gateway(t, func(w http.ResponseWriter, r *http.Request, body string) {
		if body != payCall {
			fmt.Fprint(w, `{"jsonrpc":"2.0","id":2,"result":{}}`)
			return
		}
		close(arrived)
		<-r.Context().Done()
		close(closed)
	})
	in, client := io.Pipe()
	replies, out := io.Pipe()
	defer time.AfterFunc(time.Minute, func() { _ = replies.Close() }).Stop()
	go func() {
		_ = out.CloseWithError(Run(t.Context(), Options{URL: server.URL, Token: "t", In: in, Out: out}))
	}()

	fmt.Fprintln(client, payCall)
	<-arrived
	fmt.Fprintln(client, `{"jsonrpc":"2.0","id":2,"method":"ping"}`)
	lines := bufio.NewScanner(replies)
	if !lines.Scan() || !strings.Contains(lines.Text(), `"id":2`) {
		t.Fatalf("got %s", lines.Text())
	}
	fmt.Fprintln(client, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"a"}}`)
	<-closed
	if err := client.Close(); err != nil || lines.Scan() || lines.Err() != nil {
		t.Errorf("a cancelled call was answered with %s (%v)", lines.Text(), lines.Err())
	}
}

func TestABadURLIsNamed(t *testing.T) {
	if err := Run(t.Context(), Options{URL: "localhost:7400"}); err == nil || !strings.Contains(err.Error(), "RUNTIMEOS_URL") {
		t.Errorf("got %v", err)
	}
}
