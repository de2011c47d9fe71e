package client_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/client"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
)

// bank is a service that answers with the status that the body names, and with the body.
func (w *world) bank(token string) http.Handler {
	handler := w.agent.WithToken(token).Require("pay", nil)(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		w.ran.Add(1)
		body, asked := must(io.ReadAll(r.Body)), struct{ Status int }{200}
		check(json.Unmarshal(body, &asked))
		rw.WriteHeader(asked.Status)
		must(rw.Write(body))
	}))
	mux := http.NewServeMux()
	mux.Handle("POST /accounts/{to}", handler)
	mux.Handle("POST /any/", handler)
	return mux
}

func (w *world) post(service http.Handler, permit, path, body string, status int, text string) {
	w.t.Helper()
	req, reply := httptest.NewRequest(http.MethodPost, path, strings.NewReader(body)), httptest.NewRecorder()
	req.Header.Set(client.HeaderPermit, permit)
	if service.ServeHTTP(reply, req); reply.Code != status || !strings.Contains(reply.Body.String(), text) {
		w.t.Errorf("%s %.50s: got %d %s; want %d %s", path, body, reply.Code, reply.Body, status, text)
	}
}

func TestAPermitBindsTheWholeRequest(t *testing.T) {
	w := start(t, runtimetest.Options{})
	bank := w.bank(w.Client("executor", "bank").Token)
	d := must(w.agent.Permit(t.Context(), client.Signal{Action: "pay", Args: args{"to": "ana", "amount": 40}}))
	const body = `{"amount": 40.0}`
	w.post(bank, "", "/accounts/ana", body, 403, "Runtimeos-Permit")
	w.post(bank, d.Permit+"x", "/accounts/ana", body, 403, "permit_invalid")
	w.post(bank, d.Permit, "/accounts/bob", body, 403, "permit_mismatch")
	w.post(bank, d.Permit, "/accounts/ana?twice=1", body, 400, "in the body")
	w.post(bank, d.Permit, "/accounts/ana", `{"amount": 40.00000000000000000001}`, 403, "permit_mismatch")
	w.post(bank, d.Permit, "/accounts/ana", `{"amount": 9000, "amount": 40}`, 400, "invalid")
	w.post(bank, d.Permit, "/accounts/bob", `{"to": "ana", "amount": 40}`, 400, "invalid")
	w.post(bank, d.Permit, "/accounts/ana", body+body, 400, "JSON object")
	w.post(bank, d.Permit, "/accounts/ana", body+strings.Repeat(" ", 8<<20), 413, "too_large")
	w.post(bank, d.Permit, "/any/bob", `{"to": "ana", "amount": 40}`, 400, "exact pattern")
	w.post(w.bank("revoked"), d.Permit, "/accounts/ana", body, 503, "nothing was run")
	w.want(0, "")
	w.post(bank, d.Permit, "/accounts/ana", body, 200, body)
	w.post(bank, d.Permit, "/accounts/ana", body, 409, "permit_used")
	w.want(1, "succeeded")
	if got := w.Admin.Decision(d.ID).Executions[0].Result; string(got) != `{"amount":40.0}` {
		t.Errorf("the ledger has %s", got)
	}
}

func TestTheStatusGivesTheOutcome(t *testing.T) {
	w := start(t, runtimetest.Options{})
	bank := w.bank(w.Client("executor", "bank").Token)
	for status, outcome := range map[int]string{201: "succeeded", 422: "failed", 409: "unknown", 500: "unknown"} {
		d := must(w.agent.Permit(t.Context(), client.Signal{Action: "pay", Args: args{"to": "ana", "amount": 1, "status": status}}))
		w.post(bank, d.Permit, "/accounts/ana", fmt.Sprintf(`{"amount": 1, "status": %d}`, status), status, "")
		w.want(1, outcome)
		w.ran.Store(0)
	}
}

func TestAnUpstreamsActionIsTheGatewaysToRun(t *testing.T) {
	mux := http.NewServeMux()
	service := httptest.NewServer(mux)
	t.Cleanup(service.Close)
	w := start(t, runtimetest.Options{
		Config: "upstreams: {bank: {type: openapi, spec: bank.yaml, url: '" + service.URL + "'}}\n",
		Files: map[string]string{"bank.yaml": `{openapi: 3.0.3, info: {title: Bank, version: "1"},
  paths: {/accounts/ana: {post: {operationId: retry, responses: {"200": {description: Done}}}}}}`},
	})
	mux.Handle("/", w.bank(w.Client("executor", "bank").Token))
	_, err := w.echo("retry").Call(t.Context(), args{})
	refusal, _ := err.(*client.NotRunError) //nolint:errorlint // It must not be wrapped.
	if refusal == nil || !strings.Contains(string(refusal.Decision.Executions[0].Result), "the gateway has already redeemed") {
		t.Errorf("got %v", err)
	}
	w.want(0, "failed")
}

func TestRequestArgsOfAQuery(t *testing.T) {
	req := httptest.NewRequest(http.MethodDelete, "/files/a/b?tag=x&tag=y&why=%22old%22", nil)
	req.Pattern = "DELETE /files/{path...}"
	req.SetPathValue("path", "a/b")
	if got := must(json.Marshal(must(client.RequestArgs(req)))); string(got) != `{"path":"a/b","tag":["x","y"],"why":"\"old\""}` {
		t.Errorf("got %s", got)
	}
}
