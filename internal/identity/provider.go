package identity

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
)

// provider speaks OIDC. It is discovered at the first sign-in, and not at the start.
type provider struct {
	*config.OIDC
	client *http.Client
	log    *slog.Logger
	found  atomic.Pointer[oidc.Provider]
}

// account is who the provider vouched for.
type account struct {
	id    string
	roles []string
}

func (a account) among(list []string) bool {
	return slices.ContainsFunc(list, func(entry string) bool { return entry == a.id || slices.Contains(a.roles, entry) })
}

func newProvider(cfg *config.OIDC, log *slog.Logger) *provider {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}
	return &provider{OIDC: cfg, log: log, client: &http.Client{Timeout: 10 * time.Second, Transport: transport}}
}

func (p *provider) oauth(ctx context.Context, site string) (*oauth2.Config, error) {
	if p.found.Load() == nil {
		found, err := oidc.NewProvider(oidc.ClientContext(ctx, p.client), p.Issuer)
		if err != nil {
			return nil, fmt.Errorf("discovering the provider: %w", err)
		}
		p.found.Store(found)
	}
	return &oauth2.Config{
		ClientID: p.ClientID, ClientSecret: p.ClientSecret, Scopes: p.Scopes,
		Endpoint: p.found.Load().Endpoint(), RedirectURL: site + callbackPath,
	}, nil
}

// redeem trades a code for the claims of a verified ID token.
func (p *provider) redeem(ctx context.Context, site, code string, f flow) (claims map[string]any, err error) {
	client, err := p.oauth(ctx, site)
	if err != nil {
		return nil, err
	}
	ctx = oidc.ClientContext(ctx, p.client)
	tokens, err := client.Exchange(ctx, code, oauth2.VerifierOption(f.Verifier))
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// Its description may quote the client's secret.
		return nil, fmt.Errorf("the provider refused the code with %s and the error %q", refused.Response.Status, refused.ErrorCode)
	}
	if err != nil {
		return nil, fmt.Errorf("redeeming the code: %w", err)
	}
	raw, _ := tokens.Extra("id_token").(string)
	token, err := p.found.Load().Verifier(&oidc.Config{ClientID: p.ClientID}).Verify(ctx, raw)
	if err != nil {
		return nil, fmt.Errorf("verifying the ID token: %w", err)
	}
	if !same(token.Nonce, f.Nonce) {
		return nil, errors.New("the ID token has the nonce of another sign-in")
	}
	if err := token.Claims(&claims); err != nil {
		return nil, fmt.Errorf("reading the ID token: %w", err)
	}
	if err := p.complete(ctx, claims, tokens); err != nil {
		p.log.Warn("the ID token lacks a claim, and the provider's UserInfo could not be used", "error", err)
	}
	return claims, nil
}

// complete adds the id and the roles from UserInfo, if the ID token lacks them. In
// the code flow, the standard lets a provider give a scope's claims there alone.
func (p *provider) complete(ctx context.Context, claims map[string]any, tokens *oauth2.Token) error {
	missing := slices.DeleteFunc([]string{p.IDClaim, p.RolesClaim}, func(path string) bool { return path == "" || claim(claims, path) != nil })
	found := p.found.Load()
	if len(missing) == 0 || found.UserInfoEndpoint() == "" {
		return nil
	}
	var more map[string]any
	info, err := found.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
	if err != nil || info.Claims(&more) != nil {
		return errors.New("it did not answer with claims") // The cause may quote the access token.
	}
	if info.Subject == "" || info.Subject != claims["sub"] {
		return errors.New("it is about another subject")
	}
	for _, path := range missing {
		claims[path] = claim(more, path)
	}
	if verified, said := more["email_verified"]; said && slices.Contains(missing, "email") {
		claims["email_verified"] = verified
	}
	return nil
}

func (p *provider) account(claims map[string]any) (a account, err error) {
	if a.id, _ = claim(claims, p.IDClaim).(string); a.id == "" {
		return a, refuse(lifecycle.CodeForbidden, fmt.Sprintf("The provider sent no %q for you. An admin should check oidc.scopes and oidc.id_claim.", p.IDClaim))
	}
	if p.IDClaim == "email" {
		// Some providers leave the claim out, and some send it as text.
		if verified, said := claims["email_verified"]; said && verified != true && verified != "true" {
			return a, refuse(lifecycle.CodeForbidden, "Your e-mail address is not verified. Verify it with the provider, and sign in again.")
		}
		a.id = strings.Map(lowerASCII, a.id)
	}
	switch roles := claim(claims, p.RolesClaim).(type) {
	case string:
		a.roles = []string{roles}
	case []any:
		for _, role := range roles {
			text, _ := role.(string)
			a.roles = append(a.roles, text)
		}
	}
	a.roles = slices.DeleteFunc(a.roles, func(role string) bool { return role == "" })
	return a, nil
}

// lowerASCII leaves other letters alone: the Kelvin sign would become a k.
func lowerASCII(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r + 'a' - 'A'
	}
	return r
}

// claim follows a path with dots. A name may hold dots itself, as a URL does.
func claim(claims map[string]any, path string) any {
	if value, ok := claims[path]; ok && path != "" {
		return value
	}
	for i, r := range path {
		if inner, ok := claims[path[:i]].(map[string]any); ok && r == '.' {
			return claim(inner, path[i+1:])
		}
	}
	return nil
}
