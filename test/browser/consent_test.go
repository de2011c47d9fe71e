package browser_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/identity"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/oauthtest"
	"github.com/runtime-os/runtimeos/internal/shop"
)

func TestAllowAClientAndConnectAnAccount(t *testing.T) {
	browser(t)
	issuer, upstream := oauthtest.Start(t), httptest.NewServer(shop.New().Handler())
	t.Cleanup(upstream.Close)
	rt := runtimetest.Start(t, runtimetest.Options{
		Policy: runtimetest.RefundDesk(t), OIDC: &config.OIDC{},
		Upstreams: []config.Upstream{{Name: "shop", URL: upstream.URL, Credentials: issuer.Personal()}},
	})
	program := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "Back at the client") }))
	t.Cleanup(program.Close)
	registered, err := oauthex.RegisterClient(t.Context(), rt.URL+"/oauth/register", &oauthex.ClientRegistrationMetadata{ClientName: "Code editor", RedirectURIs: []string{program.URL}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	client := oauth2.Config{ClientID: registered.ClientID, RedirectURL: program.URL, Endpoint: oauth2.Endpoint{AuthURL: identity.AuthorizePath, TokenURL: rt.URL + "/oauth/token"}}
	verifier := oauth2.GenerateVerifier()

	// The client knows the Runtime as 127.0.0.1, and people sign in at localhost.
	b := newInspector(t, rt.URL, "oauth")
	rt.QueueUser(manager)
	b.open(client.AuthCodeURL("state", oauth2.S256ChallengeOption(verifier)))
	b.submit("Sign in")
	b.sees("Allow “Code editor” to act for you?")
	run(b.tab, script[bool](`() => (document.querySelector("[value=support]").click(), true)`))
	b.inspect("consent")
	b.click("Allow")
	b.sees("Back at the client")
	back, _ := url.ParseQuery(run(b.tab, script[string](`() => location.search.slice(1)`)))
	if _, err := client.Exchange(t.Context(), back.Get("code"), oauth2.VerifierOption(verifier)); err != nil || back.Get("iss") != rt.URL {
		t.Fatalf("the answer %v gave %v", back, err)
	}

	b.site = identity.BrowserURL(rt.URL)
	b.open("/account")
	b.sees("Not connected")
	issuer.SignIn("lead-at-shop")
	b.click("Connect")
	b.sees("Disconnect")
	b.inspect("account")
	b.submit("Disconnect")
	b.sees("The account was disconnected.")
	b.submit("Revoke")
	b.sees("The client was revoked")
}
