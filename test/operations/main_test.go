// Package operations tests what an operator relies on: metrics, traces, logs, TLS,
// readiness and the drain.
package operations

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/child"
	"github.com/runtime-os/runtimeos/internal/shop"
)

const manager = "support-lead@example.com"

var plain = &http.Client{Timeout: time.Minute, Transport: &http.Transport{DisableKeepAlives: true}}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if at := strings.Index(text, part); at >= 0 {
			t.Errorf("found %q in: %q", part, text[max(0, at-100):min(len(text), at+100)])
		}
	}
}

// withShop returns the configuration of a shop. before sees each request first, and
// may answer it by returning false.
func withShop(t *testing.T, before func(w http.ResponseWriter, r *http.Request, body string) bool) string {
	handler := shop.New().Handler()
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		if before == nil || before(w, r, string(body)) {
			handler.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(s.Close)
	return "upstreams: {shop: {url: " + s.URL + ", timeout: 10m, headers: {Authorization: Bearer the-shops-credential}}}\n"
}

// send makes a request with pairs of headers. The status is zero if there is no answer.
func send(client *http.Client, method, url, body string, headers ...string) (int, string) {
	req, _ := http.NewRequestWithContext(context.Background(), method, url, strings.NewReader(body))
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	resp, err := client.Do(req)
	if err != nil {
		return 0, err.Error()
	}
	defer resp.Body.Close()
	text, _ := io.ReadAll(resp.Body)
	return resp.StatusCode, string(text)
}

// site is a folder from which the real binary is run, with flags and variables of a test's choosing.
type site struct {
	t            *testing.T
	dir, address string
	server       *exec.Cmd
}

func newSite(t *testing.T, config string) *site {
	s := &site{t: t, dir: t.TempDir()}
	var err error
	s.address, err = child.FreeAddress()
	must(t, err)
	must(t, os.WriteFile(s.path("runtimeos.yaml"), fmt.Appendf(nil, "listen: %s\nhold: 0\n%s", s.address, config), 0o600))
	must(t, os.WriteFile(s.path("policy.yaml"), []byte(runtimetest.RefundDesk(t)), 0o600))
	return s
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

func (s *site) read(name string) string {
	data, _ := os.ReadFile(s.path(name))
	return string(data)
}

// command takes variables, as NAME=value, before the arguments.
func (s *site) command(words ...string) *exec.Cmd {
	n := slices.IndexFunc(words, func(word string) bool { return !strings.Contains(word, "=") })
	cmd := child.Command(s.dir, runtimetest.Binary(s.t), words[n:]...)
	cmd.Env = append(slices.DeleteFunc(cmd.Env, func(entry string) bool { return strings.HasPrefix(entry, "OTEL_") }), words[:n]...)
	return cmd
}

// run returns all that a command printed, and checks its exit code.
func (s *site) run(code int, words ...string) string {
	s.t.Helper()
	cmd := s.command(words...)
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code {
		s.t.Errorf("%v: want exit %d, got %s:\n%s", words, code, cmd.ProcessState, out)
	}
	return string(out)
}

func (s *site) token(role, name string, variables ...string) string {
	s.t.Helper()
	out, err := s.command(append(variables, "token", "--role", role, "--name", name)...).Output()
	must(s.t, err)
	return strings.TrimSpace(string(out))
}

// start runs a server, whose output goes to the files out and log.
func (s *site) start(words ...string) {
	s.t.Helper()
	create := func(name string) *os.File {
		f, err := os.Create(s.path(name))
		must(s.t, err)
		s.t.Cleanup(func() { _ = f.Close() })
		return f
	}
	cmd := s.command(words...)
	cmd.Stdout, cmd.Stderr = create("out"), create("log")
	must(s.t, cmd.Start())
	s.server = cmd
	s.t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	runtimetest.Eventually(s.t, "the server is ready", func() bool {
		if log := s.read("log"); strings.Contains(log, "error: ") {
			s.t.Fatal(log)
		}
		return strings.Contains(s.read("out"), "Ready.")
	})
}
