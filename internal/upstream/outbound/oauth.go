package outbound

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/config"
)

const (
	// IssuerTimeout bounds one request to an authorisation server.
	IssuerTimeout = 10 * time.Second
	// unstatedLife is how long a client's token is kept if its server does not say.
	unstatedLife = time.Hour
)

// ErrInvalidGrant matches an authorisation server's word that a code or a refresh token is dead.
var ErrInvalidGrant = errors.New("the grant is no longer valid")

// Issuer is an upstream's authorisation server. It is sent each request at most
// once, since a refresh token that arrives twice may end the whole grant.
type Issuer struct {
	cfg       config.OAuth
	transport *transport
	scrubber  *Scrubber
}

// Token is what an authorisation server gave.
type Token struct {
	Access, Refresh string
	Life            time.Duration // zero if it did not say
}

// NewIssuer returns the authorisation server of an upstream that has one. It adds
// every secret that passes to the scrubber.
func NewIssuer(cfg config.Upstream, scrubber *Scrubber, log *slog.Logger) (*Issuer, error) {
	i := &Issuer{cfg: *cfg.Credentials.OAuth, scrubber: scrubber}
	if i.cfg.ClientSecret != "" {
		pair := url.QueryEscape(i.cfg.ClientID) + ":" + url.QueryEscape(i.cfg.ClientSecret)
		scrubber.Add(time.Time{}, append(config.HeaderSecrets(i.cfg.ClientSecret), base64.StdEncoding.EncodeToString([]byte(pair)))...)
	}
	var err error
	// An upstream under a private authority often has a public authorisation server.
	i.transport, err = newTransport(cfg.Credentials.TLS, true, log)
	return i, err
}

// RoundTrip lets the OAuth library send through the Issuer.
func (i *Issuer) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Close = true // Tokens are fetched seldom, and a stale connection could cost a grant.
	req.Header.Set("User-Agent", "runtimeos")
	return i.transport.send(req, false)
}

func (i *Issuer) inForm() bool { return i.cfg.Post || i.cfg.ClientSecret == "" }

// Token asks for a token with the given form, which names its grant_type.
func (i *Issuer) Token(ctx context.Context, form url.Values) (Token, error) {
	i.scrubber.Add(time.Now(), form.Get("code"), form.Get("code_verifier"), form.Get("refresh_token"))
	request := clientcredentials.Config{
		ClientID: i.cfg.ClientID, ClientSecret: i.cfg.ClientSecret, TokenURL: i.cfg.TokenURL, EndpointParams: form, AuthStyle: oauth2.AuthStyleInHeader,
	}
	if i.inForm() {
		request.AuthStyle = oauth2.AuthStyleInParams
	}
	ctx, cancel := context.WithTimeout(ctx, IssuerTimeout)
	defer cancel()
	client := &http.Client{Transport: i, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	got, err := request.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	if err != nil {
		return Token{}, i.explain(err)
	}
	if !httpguts.ValidHeaderFieldValue(got.AccessToken) {
		return Token{}, errors.New("its authorisation server gave a token that no header can hold")
	}
	token := Token{Access: got.AccessToken, Refresh: got.RefreshToken}
	if !got.Expiry.IsZero() {
		token.Life = max(time.Until(got.Expiry), time.Second)
	}
	i.scrubber.Add(time.Now().Add(cmp.Or(token.Life, unstatedLife)), token.Access, token.Refresh)
	return token, nil
}

// explain words an error without the reply's body, which may hold a token that we have never seen.
func (i *Issuer) explain(err error) error {
	if failed, ok := errors.AsType[*failure](err); ok {
		return fmt.Errorf("its authorisation server cannot be reached (%s)", i.scrubber.Brief(failed.text))
	}
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return errors.New(`its authorisation server's answer holds no token; check "token_url"`)
	}
	text := fmt.Sprintf("its authorisation server answered HTTP %d", refusal.Response.StatusCode)
	if words := strings.Trim(refusal.ErrorCode+": "+refusal.ErrorDescription, ": "); words != "" {
		text += " (" + call.Shorten(i.scrubber.Brief(words), 200) + ")"
	}
	switch refusal.ErrorCode {
	case "invalid_grant", "bad_refresh_token": // The second is GitHub's.
		return &failure{text: text, cause: ErrInvalidGrant}
	case "invalid_client":
		text += `; check "client_id", "client_secret" and "client_auth"`
	}
	return errors.New(text)
}

// Revoke tells the server that a token is no longer needed, if it has a revoke_url.
func (i *Issuer) Revoke(ctx context.Context, token string) error {
	if i.cfg.RevokeURL == "" || token == "" {
		return nil
	}
	form := url.Values{"token": {token}}
	if i.inForm() {
		form.Set("client_id", i.cfg.ClientID)
		if i.cfg.ClientSecret != "" {
			form.Set("client_secret", i.cfg.ClientSecret)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, IssuerTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, i.cfg.RevokeURL, strings.NewReader(form.Encode()))
	if err != nil {
		return errors.New(`"revoke_url" is not an address`)
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if !i.inForm() {
		req.SetBasicAuth(url.QueryEscape(i.cfg.ClientID), url.QueryEscape(i.cfg.ClientSecret))
	}
	resp, err := i.RoundTrip(req)
	if err != nil {
		return i.explain(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return fmt.Errorf("its authorisation server answered HTTP %d", resp.StatusCode)
	}
	return nil
}

// clientCredentials gives every request the Runtime's own token.
type clientCredentials struct {
	issuer *Issuer
	leases leases
}

func (c *clientCredentials) credential(ctx context.Context, _ Options, rejected http.Header) (http.Header, error) {
	return c.leases.get(ctx, "", rejected, func(ctx context.Context) (lease, error) {
		form := url.Values{"grant_type": {"client_credentials"}}
		for name, value := range c.issuer.cfg.Params {
			form.Set(name, value)
		}
		if scopes := c.issuer.cfg.Scopes; len(scopes) > 0 {
			form.Set("scope", strings.Join(scopes, " "))
		}
		token, err := c.issuer.Token(ctx, form)
		if err != nil {
			return lease{}, err
		}
		return newLease(bearer(token.Access), cmp.Or(token.Life, unstatedLife)), nil
	})
}
