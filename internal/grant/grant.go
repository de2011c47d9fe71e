// Package grant keeps each person's own OAuth grant for an upstream: it connects
// one, stores it in the vault, and renews it on one replica at a time.
package grant

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"time"

	"golang.org/x/oauth2"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/upstream/outbound"
)

// connectWithin is how long a person has at the authorisation server.
const connectWithin = 10 * time.Minute

// Host is where grants are kept. Upstreams are made before it is open.
type Host interface {
	Runtime() *lifecycle.Runtime
	// AccountURL is the page where people connect.
	AccountURL() string
}

// Upstream is the grants of one upstream. All its state is in the vault.
type Upstream struct {
	Name   string
	Scopes []string

	oauth config.OAuth
	// audience is whom the tokens are from and for. A grant does not follow its name elsewhere.
	audience string
	issuer   *outbound.Issuer
	host     Host
	log      *slog.Logger
}

// grant is what the vault holds for one person and upstream.
type grant struct {
	Audience        string
	Access, Refresh string // both are empty once it has lapsed
	Connected       time.Time
	Renew, Expires  time.Time // zero if the server did not say
	// Claim names the one renewal that may use Refresh, until Claimed.
	Claim   string
	Claimed time.Time
}

func (g *grant) take(token outbound.Token, now time.Time) {
	g.Access, g.Refresh, g.Renew, g.Expires = token.Access, cmp.Or(token.Refresh, g.Refresh), time.Time{}, time.Time{}
	if token.Life > 0 {
		g.Renew, g.Expires = now.Add(outbound.RenewAfter(token.Life)), now.Add(token.Life)
	}
}

// visit is a person's trip to the authorisation server.
type visit struct{ State, Verifier, Redirect string }

// New returns the grants of an upstream whose credentials are personal.
func New(cfg config.Upstream, host Host, log *slog.Logger) (*Upstream, error) {
	address, err := url.Parse(cfg.URL)
	if err != nil {
		return nil, errors.New(`its "url" is not an address`)
	}
	oauth := *cfg.Credentials.OAuth
	u := &Upstream{
		Name: cfg.Name, Scopes: oauth.Scopes, oauth: oauth, host: host, log: log.With("upstream", cfg.Name),
		audience: fmt.Sprintf("%s://%s %s %s", address.Scheme, address.Host, oauth.TokenURL, oauth.ClientID),
	}
	u.issuer, err = outbound.NewIssuer(cfg, outbound.NewScrubber(cfg.Secrets), u.log)
	return u, err
}

func (u *Upstream) slot(person, kind string) lifecycle.Slot {
	return lifecycle.Slot{Person: person, Kind: kind, Name: u.Name}
}

func (u *Upstream) get(v lifecycle.Vault, person string) (g grant, ok bool) {
	if !v.Get(u.slot(person, "grant"), &g) || g.Audience != u.audience {
		return grant{}, false
	}
	return g, true
}

func (u *Upstream) put(v lifecycle.Vault, person string, g grant) error {
	return v.Put(u.slot(person, "grant"), g, time.Time{})
}

// Status is how one person stands with an upstream.
type Status struct {
	Connected time.Time // zero if they have not
	Lapsed    bool      // they must connect again
}

// Status says whether a person has connected.
func (u *Upstream) Status(ctx context.Context, person string) (s Status, err error) {
	err = u.host.Runtime().ReadVault(ctx, func(v lifecycle.Vault) error {
		g, ok := u.get(v, person)
		s = Status{Connected: g.Connected, Lapsed: ok && g.Refresh == "" && !g.serves(g.Expires, v.Now(), "")}
		return nil
	})
	return s, err
}

// Begin returns where a person goes to connect. They come back to redirect.
func (u *Upstream) Begin(ctx context.Context, person, redirect string) (string, error) {
	trip := visit{State: rand.Text(), Verifier: oauth2.GenerateVerifier(), Redirect: redirect}
	options := []oauth2.AuthCodeOption{oauth2.S256ChallengeOption(trip.Verifier)}
	for name, value := range u.oauth.Params {
		options = append(options, oauth2.SetAuthURLParam(name, value))
	}
	client := oauth2.Config{ClientID: u.oauth.ClientID, Scopes: u.Scopes, RedirectURL: redirect, Endpoint: oauth2.Endpoint{AuthURL: u.oauth.AuthorizeURL}}
	return client.AuthCodeURL(trip.State, options...), u.host.Runtime().ChangeVault(ctx, func(v lifecycle.Vault) error {
		return v.Put(u.slot(person, "visit"), trip, v.Now().Add(connectWithin))
	})
}

// Finish takes the query that a person came back with, if it answers their own Begin.
func (u *Upstream) Finish(ctx context.Context, person string, answer url.Values) error {
	ctx, rt := context.WithoutCancel(ctx), u.host.Runtime()
	var trip visit
	var ok bool
	err := rt.ChangeVault(ctx, func(v lifecycle.Vault) error {
		if ok = v.Get(u.slot(person, "visit"), &trip) && subtle.ConstantTimeCompare([]byte(trip.State), []byte(answer.Get("state"))) == 1; ok {
			v.Delete(u.slot(person, "visit"))
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case !ok:
		return refuse(lifecycle.CodeInvalid, "This connection to %s took too long, or was not begun here. Connect again.", u.Name)
	case answer.Has("error") || answer.Get("code") == "":
		return refuse(lifecycle.CodeForbidden, "%s did not give access, so nothing has changed.", u.Name)
	}
	token, err := u.issuer.Token(ctx, u.form(url.Values{
		"grant_type": {"authorization_code"}, "code": {answer.Get("code")}, "code_verifier": {trip.Verifier}, "redirect_uri": {trip.Redirect},
	}))
	if err != nil {
		u.log.Warn("a person could not connect their account", "error", err)
		return refuse(lifecycle.CodeUnavailable, "%s was not connected: %v.", u.Name, err)
	}
	return rt.ChangeVault(ctx, func(v lifecycle.Vault) error {
		g := grant{Audience: u.audience, Connected: v.Now()}
		g.take(token, v.Now())
		return u.put(v, person, g)
	})
}

// form adds the resource indicator, which alone of the parameters goes to both endpoints.
func (u *Upstream) form(form url.Values) url.Values {
	if resource := u.oauth.Params["resource"]; resource != "" {
		form.Set("resource", resource)
	}
	return form
}

// Disconnect forgets a person's grant, and then asks its server to revoke it.
func (u *Upstream) Disconnect(ctx context.Context, person string) error {
	var g grant
	err := u.host.Runtime().ChangeVault(ctx, func(v lifecycle.Vault) error {
		g, _ = u.get(v, person)
		v.Delete(u.slot(person, "grant"))
		return nil
	})
	if err == nil {
		u.revoke(ctx, cmp.Or(g.Refresh, g.Access))
	}
	return err
}

func (u *Upstream) revoke(ctx context.Context, token string) {
	if err := u.issuer.Revoke(context.WithoutCancel(ctx), token); err != nil {
		u.log.Warn("a grant was forgotten, but could not be revoked", "error", err)
	}
}

func refuse(code, format string, args ...any) error {
	return &lifecycle.Refusal{Code: code, Message: fmt.Sprintf(format, args...)}
}
