// Package oauthtest runs a real OAuth authorisation server on loopback, for an
// upstream in a test. It requires PKCE, and each refresh token works once.
package oauthtest

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/go-oauth2/oauth2/v4"
	"github.com/go-oauth2/oauth2/v4/manage"
	"github.com/go-oauth2/oauth2/v4/models"
	"github.com/go-oauth2/oauth2/v4/server"
	"github.com/go-oauth2/oauth2/v4/store"

	"github.com/runtime-os/runtimeos/internal/config"
)

// The one client. Its tokens, and people's, last two hours.
const (
	ClientID     = "gateway"
	ClientSecret = "the-gateways-own-secret"
)

// Server is an authorisation server.
type Server struct {
	URL string

	t       testing.TB
	manager *manage.Manager
	oauth   *server.Server

	mu     sync.Mutex
	user   string
	asked  map[string]int
	issued []oauth2.TokenInfo
	before func(http.ResponseWriter, *http.Request) bool
}

// Start returns a server that ends with the test.
func Start(t testing.TB) *Server {
	t.Helper()
	s := &Server{t: t, manager: manage.NewDefaultManager(), asked: map[string]int{}}
	clients := store.NewClientStore()
	if err := clients.Set(ClientID, &models.Client{ID: ClientID, Secret: ClientSecret}); err != nil {
		t.Fatal(err)
	}
	s.manager.MapClientStorage(clients)
	s.manager.MustTokenStorage(store.NewMemoryTokenStore())
	cfg := server.NewConfig()
	cfg.ForcePKCE, cfg.AllowedCodeChallengeMethods = true, []oauth2.CodeChallengeMethod{oauth2.CodeChallengeS256}
	s.oauth = server.NewServer(cfg, s.manager)
	s.oauth.SetUserAuthorizationHandler(func(http.ResponseWriter, *http.Request) (string, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.user, nil
	})
	s.oauth.SetExtensionFieldsHandler(func(token oauth2.TokenInfo) map[string]any {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.issued = append(s.issued, token)
		return nil
	})
	mux := http.NewServeMux()
	mux.HandleFunc("GET /authorize", func(w http.ResponseWriter, r *http.Request) {
		if err := s.oauth.HandleAuthorizeRequest(w, r); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		}
	})
	mux.HandleFunc("POST /token", s.token)
	mux.HandleFunc("POST /revoke", func(_ http.ResponseWriter, r *http.Request) {
		if token, err := s.manager.LoadRefreshToken(r.Context(), r.PostFormValue("token")); err == nil {
			s.revoke(token)
		}
	})
	listening := httptest.NewServer(mux)
	t.Cleanup(listening.Close)
	s.URL = listening.URL
	return s
}

func (s *Server) token(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.asked[r.PostFormValue("grant_type")]++
	before := s.before
	s.mu.Unlock()
	if before == nil || before(w, r) {
		_ = s.oauth.HandleTokenRequest(w, r) // It has answered either way.
	}
}

// Client returns the credentials of an upstream that the Runtime calls as itself.
func (s *Server) Client() config.Credentials {
	return config.Credentials{OAuth: &config.OAuth{TokenURL: s.URL + "/token", ClientID: ClientID, ClientSecret: ClientSecret, Scopes: []string{"read", "write"}}}
}

// Personal returns the credentials of an upstream that each person connects to.
func (s *Server) Personal() config.Credentials {
	c := s.Client()
	c.OAuth.AuthorizeURL, c.OAuth.RevokeURL = s.URL+"/authorize", s.URL+"/revoke"
	return c
}

// SignIn says who agrees to the next authorisation requests.
func (s *Server) SignIn(user string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.user = user
}

// Before runs a function ahead of each token request, which goes on if it returns true.
func (s *Server) Before(f func(http.ResponseWriter, *http.Request) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.before = f
}

// Asked counts the token requests of one grant type.
func (s *Server) Asked(grantType string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.asked[grantType]
}

// Whose returns the user or the client that a token is for, or "" if it is not good.
func (s *Server) Whose(authorization string) string {
	token, err := s.manager.LoadAccessToken(s.t.Context(), strings.TrimPrefix(authorization, "Bearer "))
	if err != nil {
		return ""
	}
	return cmp.Or(token.GetUserID(), token.GetClientID())
}

// Secrets returns the client's secret, and every token that was ever issued.
func (s *Server) Secrets() []string {
	secrets := []string{ClientSecret}
	s.each(func(token oauth2.TokenInfo) {
		secrets = append(secrets, token.GetAccess(), cmp.Or(token.GetRefresh(), token.GetAccess()))
	})
	return secrets
}

// EndAccess ends every access token early, and leaves the refresh tokens.
func (s *Server) EndAccess() {
	s.each(func(token oauth2.TokenInfo) { _ = s.manager.RemoveAccessToken(s.t.Context(), token.GetAccess()) })
}

// EndGrants ends every token.
func (s *Server) EndGrants() { s.each(s.revoke) }

func (s *Server) revoke(token oauth2.TokenInfo) {
	// Either fails only for a token that is not there.
	_ = s.manager.RemoveAccessToken(s.t.Context(), token.GetAccess())
	_ = s.manager.RemoveRefreshToken(s.t.Context(), token.GetRefresh())
}

func (s *Server) each(f func(oauth2.TokenInfo)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, token := range s.issued {
		f(token)
	}
}
