package outbound_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/runtimetest/oauthtest"
	"github.com/runtime-os/runtimeos/internal/upstream/outbound"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newClient(t *testing.T, cfg config.Upstream) *outbound.Client {
	t.Helper()
	cfg.Name = "crm"
	c, err := outbound.New(cfg, nil, nil)
	must(t, err)
	t.Cleanup(c.Close)
	return c
}

func serve(t *testing.T, handle http.HandlerFunc) string {
	s := httptest.NewServer(handle)
	t.Cleanup(s.Close)
	return s.URL
}

// send returns the body of the reply, or its status if that is not 200.
func send(t *testing.T, c *outbound.Client, method, url, body string, o outbound.Options, headers ...string) (string, error) {
	req, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := c.Do(req, o)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return resp.Status, nil
	}
	data, err := io.ReadAll(resp.Body)
	return string(data), err
}

func wantReply(t *testing.T, c *outbound.Client, url string, o outbound.Options, want string) {
	t.Helper()
	if got, err := send(t, c, http.MethodPost, url, "{}", o); got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func wantUnsent(t *testing.T, c *outbound.Client, url string, o outbound.Options, words string) error {
	t.Helper()
	_, err := send(t, c, http.MethodPost, url, "{}", o)
	if !errors.Is(err, outbound.ErrNotSent) || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "127.0.0.1") {
		t.Fatalf("got %v; want it unsent, with %q and no address", err, words)
	}
	return err
}

func TestAnEffectIsNeverSentAgainWhenAWarmConnectionDies(t *testing.T) {
	for _, protocol := range []string{"HTTP/1.1", "HTTP/2.0"} {
		for name, c := range map[string]struct {
			method, body string
			headers      []string
			read         bool
		}{
			"a body and a key":  {http.MethodPost, "{}", []string{"Idempotency-Key", "k"}, false},
			"no body and a key": {http.MethodPost, "", []string{"Idempotency-Key", "k"}, false},
			"a delete":          {http.MethodDelete, "", []string{"X-Idempotency-Key", "k"}, false},
			"a GET that acts":   {http.MethodGet, "", nil, false},
			"a read":            {http.MethodGet, "", nil, true},
		} {
			t.Run(protocol+" "+name, func(t *testing.T) {
				var heard atomic.Int32
				ca := newAuthority(t)
				s := ca.server(t, false)
				s.EnableHTTP2 = protocol == "HTTP/2.0"
				s.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					if r.URL.Path == "/act" && heard.Add(1) == 1 {
						panic(http.ErrAbortHandler)
					}
					_, _ = io.WriteString(w, r.Proto)
				})
				s.StartTLS()
				client := newClient(t, config.Upstream{Credentials: config.Credentials{TLS: config.ClientTLS{CA: ca.file}}})
				wantReply(t, client, s.URL, outbound.Options{}, protocol)
				_, err := send(t, client, c.method, s.URL+"/act", c.body, outbound.Options{Read: c.read}, c.headers...)
				switch {
				case c.read && protocol == "HTTP/1.1" && err != nil:
					t.Errorf("a read was not tried again: %v", err)
				case !c.read && (heard.Load() != 1 || err == nil || errors.Is(err, outbound.ErrNotSent)):
					t.Errorf("heard %d times, with the error %v", heard.Load(), err)
				}
			})
		}
	}
}

func TestFixedHeadersWinAndNoRedirectIsFollowed(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/moved" {
			http.Redirect(w, r, "/", http.StatusTemporaryRedirect)
		}
		_, _ = io.WriteString(w, strings.Join(r.Header.Values("X-Key"), ",")+" "+r.Host)
	})
	c := newClient(t, config.Upstream{Headers: map[string]string{"x-key": "ours", "Host": "crm.test"}})
	if got, err := send(t, c, http.MethodGet, url, "", outbound.Options{}, "X-Key", "theirs"); got != "ours crm.test" {
		t.Errorf("got %q, %v", got, err)
	}
	wantReply(t, c, url+"/moved", outbound.Options{}, "307 Temporary Redirect")
}

func TestAServerThatIsDownWasSentNothing(t *testing.T) {
	s := httptest.NewServer(nil)
	s.Close()
	c := newClient(t, config.Upstream{})
	_ = wantUnsent(t, c, s.URL+"?key=1", outbound.Options{}, "refused")
	if h := c.Health(); h.Connected || !h.Troubled {
		t.Errorf("its health is %+v", h)
	}
}

func guardedBy(t *testing.T, issuer *oauthtest.Server) string {
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		who := issuer.Whose(r.Header.Get("Authorization"))
		if who == "" || r.URL.Path == "/never" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		body, _ := io.ReadAll(r.Body)
		_, _ = io.WriteString(w, who+string(body))
	})
}

func TestClientCredentialsAreFetchedOnceAndRenewedAfterA401(t *testing.T) {
	issuer := oauthtest.Start(t)
	url, c := guardedBy(t, issuer), newClient(t, config.Upstream{Credentials: issuer.Client()})
	for round := 1; round <= 2; round++ {
		var all sync.WaitGroup
		for range 30 {
			all.Go(func() { wantReply(t, c, url, outbound.Options{}, "gateway{}") })
		}
		all.Wait()
		if asked := issuer.Asked("client_credentials"); asked != round {
			t.Fatalf("%d tokens were fetched, want %d", asked, round)
		}
		issuer.EndAccess()
	}
	wantReply(t, c, url+"/never", outbound.Options{}, "401 Unauthorized")
	for _, secret := range issuer.Secrets() {
		if c.Scrub(secret) != "[hidden]" {
			t.Errorf("%s is not hidden", secret)
		}
	}
}

func TestG5AnAuthorisationServersRefusalHoldsNoSecret(t *testing.T) {
	issuer := oauthtest.Start(t)
	url, wrong := guardedBy(t, issuer), issuer.Client()
	wrong.OAuth.ClientSecret = "not-the-secret"
	_ = wantUnsent(t, newClient(t, config.Upstream{Credentials: wrong}), url, outbound.Options{}, `check "client_id"`)

	issuer.Before(func(w http.ResponseWriter, r *http.Request) bool {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusBadRequest)
		_, _ = io.WriteString(w, `{"error": "bad", "error_description": "`+r.Header.Get("Authorization")+" "+oauthtest.ClientSecret+`"}`)
		return false
	})
	_ = wantUnsent(t, newClient(t, config.Upstream{Credentials: issuer.Client()}), url, outbound.Options{}, "(bad: Basic [hidden] [hidden])")
}
