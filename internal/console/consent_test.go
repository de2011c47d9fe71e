package console_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"golang.org/x/oauth2"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/oauthtest"
	"github.com/runtime-os/runtimeos/internal/shop"
)

// aRequest is a registered client's authorisation request.
func aRequest(_ *testing.T, d *refundDesk) (string, url.Values) {
	const back = "https://app.example.com/back"
	client := runtimetest.Decode[map[string]any](d.As("").Do(http.MethodPost, "/oauth/register", runtimetest.Object{"redirect_uris": []string{back}}))
	return "", url.Values{
		"client_id": {client["client_id"].(string)}, "redirect_uri": {back}, "response_type": {"code"},
		"code_challenge_method": {"S256"}, "code_challenge": {oauth2.S256ChallengeFromVerifier("verifier")},
	}
}

func aConsent(t *testing.T, d *refundDesk) (string, url.Values) {
	_, request := aRequest(t, d)
	return "", url.Values{"request": {request.Encode()}, "answer": {"allow"}, "agent": {"support"}}
}

func aClient(t *testing.T, d *refundDesk) (string, url.Values) {
	tokens, err := d.Server().Runtime().AllowClient(t.Context(), *d.person(deskOwner).Session().Person, lifecycle.Client{Name: "Editor", Agent: "support"}, time.Hour)
	noError(t, err)
	return tokens.Token, url.Values{}
}

func anUpstream(*testing.T, *refundDesk) (string, url.Values) { return "crm", url.Values{} }

// personalUpstream returns the upstream that a route needs people to connect to, if any.
func personalUpstream(t *testing.T, pattern string) []config.Upstream {
	if !strings.Contains(pattern, "/connections/") {
		return nil
	}
	crm := httptest.NewServer(shop.New().Handler())
	t.Cleanup(crm.Close)
	return []config.Upstream{{Name: "crm", Prefix: "crm_", URL: crm.URL, Credentials: oauthtest.Start(t).Personal()}}
}
