package runtimetest

import (
	"cmp"
	"encoding/json"
	"maps"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"

	"github.com/runtime-os/runtimeos/internal/config"
)

// startProvider starts an OIDC provider on loopback, and fills in what o leaves out.
func (rt *Runtime) startProvider(o config.OIDC) {
	rt.t.Helper()
	provider, err := mockoidc.Run()
	rt.must(err)
	rt.t.Cleanup(func() { _ = provider.Server.Close() })
	o.Issuer, o.ClientID, o.ClientSecret = cmp.Or(o.Issuer, provider.Issuer()), provider.ClientID, provider.ClientSecret
	o.IDClaim, o.RolesClaim, o.Session = cmp.Or(o.IDClaim, "email"), cmp.Or(o.RolesClaim, "groups"), cmp.Or(o.Session, config.DefaultSession)
	o.Scopes = []string{"openid", "email", "groups"}
	rt.provider, rt.oidc = provider, &o
}

// QueueUser says whom the provider signs in next. It needs Options.OIDC.
func (rt *Runtime) QueueUser(email string, groups ...string) {
	rt.QueueClaims(Object{"email": email, "email_verified": true, "groups": groups})
}

// QueueClaims is QueueUser with any claims. They replace the provider's own.
func (rt *Runtime) QueueClaims(claims Object) { rt.provider.QueueUser(user(claims)) }

// QueueUserInfo is QueueClaims for a provider that leaves them out of its ID token.
func (rt *Runtime) QueueUserInfo(claims Object) { rt.provider.QueueUser(thin{user(claims)}) }

// Authorize opens a path that leads to the provider, and returns the callback that it answers with.
func (b *Browser) Authorize(path string) string {
	b.rt.t.Helper()
	for range 2 {
		page := b.Open(path)
		if path = page.Header.Get("Location"); path == "" {
			b.rt.t.Fatalf("signing in gave %d: %s", page.Status, page.Body)
		}
	}
	return path
}

type user Object

func (user) ID() string { return "subject" }

func (u user) Userinfo([]string) ([]byte, error) { return json.Marshal(u) }

func (u user) Claims(_ []string, own *mockoidc.IDTokenClaims) (jwt.Claims, error) {
	claims := jwt.MapClaims{"iss": own.Issuer, "sub": own.Subject, "aud": own.Audience, "nonce": own.Nonce, "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(claims, u)
	return claims, nil
}

type thin struct{ user }

func (thin) Claims(scopes []string, own *mockoidc.IDTokenClaims) (jwt.Claims, error) {
	return user{}.Claims(scopes, own)
}
