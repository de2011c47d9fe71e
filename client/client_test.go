package client_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/client"
	"github.com/runtime-os/runtimeos/internal/certs/certstest"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

func TestTypesHaveTheServersFields(t *testing.T) {
	var names func(reflect.Type) string
	names = func(of reflect.Type) (all string) {
		if of.Kind() == reflect.Slice {
			return names(of.Elem())
		}
		if of.Kind() != reflect.Struct {
			return ""
		}
		for f := range of.Fields() {
			if tag := f.Tag.Get("json"); tag != "" && tag != "-" {
				all += tag + "(" + names(f.Type) + ") "
			}
		}
		return all
	}
	for _, pair := range [][2]any{
		{client.Decision{}, view.Decision{}}, {client.Run{}, view.Run{}}, {client.Trace{}, view.Trace{}},
		{client.Usage{}, view.Usage{}}, {client.Delegation{}, view.Delegation{}},
	} {
		for _, field := range strings.Fields(strings.NewReplacer("(", " ", ")", " ").Replace(names(reflect.TypeOf(pair[0])))) {
			if !strings.Contains(names(reflect.TypeOf(pair[1])), field+"(") {
				t.Errorf("%T has %s, which the server does not send", pair[0], field)
			}
		}
	}
}

func TestRuns(t *testing.T) {
	w, ctx := start(t, runtimetest.Options{}), t.Context()
	app := w.agent.WithToken(w.Client("app", "desk").Token)
	run := must(app.OpenRun(ctx, client.RunRequest{Agent: "clerk", Task: "Pay Ana."}))
	agent := app.WithToken(run.Token)
	d := must(agent.Propose(ctx, client.Signal{Action: "pay", Args: args{"amount": 1}}))
	if steps := must(app.RunTrace(ctx, run.ID)).Steps; d.Context.Run != run.ID || steps[len(steps)-1].Decision != d.ID {
		t.Errorf("the run's steps are %+v", steps)
	}
	_, err := agent.Delegate(ctx, client.DelegationRequest{To: "nobody", Boundary: args{"action": []string{"pay"}}})
	if !errors.As(err, new(*client.Problem)) || !strings.Contains(err.Error(), "nobody") {
		t.Errorf("delegating to an unknown agent: %v", err)
	}
	check(app.EndRun(ctx, run.ID))
	_, err = agent.Decision(ctx, d.ID)
	if p, ok := errors.AsType[*client.Problem](err); !ok || p.Code != "unauthorized" {
		t.Errorf("after the run: %v", err)
	}
	if rows := must(app.WithToken(w.Admin.Token).Usage(ctx, url.Values{"run": {run.ID}})); len(rows) != 0 {
		t.Errorf("no model was called, and the usage is %v", rows)
	}
}

func TestTheTokenGoesOnlyToTheRuntime(t *testing.T) {
	w := start(t, runtimetest.Options{})
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("another server was called") }))
	defer other.Close()
	resp, err := w.agent.HTTP().Get(w.agent.URL() + "/v1/me")
	check(err)
	if resp.Body.Close(); resp.StatusCode != http.StatusOK {
		t.Errorf("the Runtime answers %s", resp.Status)
	}
	if resp, err := w.agent.HTTP().Get(other.URL); err == nil {
		resp.Body.Close()
	}
	moved := httptest.NewServer(http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	defer moved.Close()
	c := must(client.New(client.Options{URL: moved.URL, Token: "hunter2"}))
	if _, err := c.Propose(t.Context(), client.Signal{}); err == nil || strings.Contains(fmt.Sprintf("%v %+v", err, c), "hunter2") {
		t.Errorf("%v, from %+v", err, c)
	}
}

func TestBadOptions(t *testing.T) {
	for _, o := range []client.Options{{}, {Token: "a b"}, {Token: "a", URL: "localhost:7400"}, {Token: "a", URL: "http://u:p@localhost"}} {
		if _, err := client.New(o); err == nil {
			t.Errorf("%+v was accepted", o)
		}
	}
}

func TestCertificatesFromTheEnvironment(t *testing.T) {
	ca, dir := certstest.New(t), t.TempDir()
	front := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(must(url.Parse(os.Getenv("RUNTIMEOS_URL")))))
	pair := must(tls.LoadX509KeyPair(ca.Issue(filepath.Join(dir, "server"), time.Hour, "127.0.0.1")))
	front.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: ca.Pool}
	front.StartTLS()
	defer front.Close()
	t.Setenv("RUNTIMEOS_URL", front.URL)
	me := func() error {
		return must(client.FromEnv()).Do(context.Background(), http.MethodGet, "/v1/me", nil, nil)
	}
	wantError(t, me(), client.ErrUnreachable, "RUNTIMEOS_CA_FILE")

	cert, key := ca.Issue(filepath.Join(dir, "client"), time.Hour)
	t.Setenv("RUNTIMEOS_CA_FILE", ca.File)
	t.Setenv("RUNTIMEOS_CLIENT_KEY", key)
	if _, err := client.FromEnv(); err == nil {
		t.Error("a key with no certificate was accepted")
	}
	t.Setenv("RUNTIMEOS_CLIENT_CERT", cert)
	check(me())
}
