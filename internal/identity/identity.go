// Package identity establishes who is at a browser: through an OIDC provider, or
// by a one-time link. A session is a token of the Runtime's, kept in a cookie,
// so it is recorded, survives a restart, and can be revoked like any other.
package identity

import (
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
)

// Options are what an Identity needs.
type Options struct {
	Runtime *lifecycle.Runtime
	Config  *config.Config
	URL     string // how browsers reach the Runtime
	Log     *slog.Logger
	// Page draws a page. If it is nil, a plain one is drawn.
	Page func(w http.ResponseWriter, r *http.Request, status int, p Page)
}

// Identity signs people in and out.
type Identity struct {
	rt       *lifecycle.Runtime
	log      *slog.Logger
	draw     func(http.ResponseWriter, *http.Request, int, Page)
	base     *url.URL
	lifetime time.Duration
	origins  *http.CrossOriginProtection
	provider *provider // nil if there is none

	offers     pending[grant]     // by ticket: shown to a person, and not yet confirmed
	codes      pending[grant]     // by code: confirmed, and not yet collected
	enrolments pending[[]byte]    // by token id: the challenge for a new passkey
	allowances pending[allowance] // by code: an MCP client that a person has allowed
}

// New returns an Identity. It does not contact the provider.
func New(o Options) (*Identity, error) {
	base, err := url.Parse(o.URL)
	if err != nil {
		return nil, fmt.Errorf("reading the Runtime's URL: %w", err)
	}
	id := &Identity{rt: o.Runtime, log: o.Log, draw: o.Page, base: base, lifetime: config.DefaultSession, origins: http.NewCrossOriginProtection()}
	id.offers, id.codes = pending[grant]{id.rt, "offer"}, pending[grant]{id.rt, "code"}
	id.enrolments, id.allowances = pending[[]byte]{id.rt, "enrolment"}, pending[allowance]{id.rt, "allowance"}
	// A proxy may pass on a Host of its own.
	if err := id.origins.AddTrustedOrigin(base.Scheme + "://" + base.Host); err != nil {
		return nil, fmt.Errorf("reading the Runtime's URL: %w", err)
	}
	if id.log == nil {
		id.log = slog.New(slog.DiscardHandler)
	}
	if id.draw == nil {
		id.draw = plainPage
	}
	if o.Config != nil && o.Config.OIDC != nil {
		id.provider, id.lifetime = newProvider(o.Config.OIDC, id.log), o.Config.OIDC.Session
	}
	return id, nil
}

// Mount adds the routes under /sign-in, /sign-out and /passkeys, and those of MCP's OAuth flow.
func (id *Identity) Mount(mux *http.ServeMux) {
	id.mountOAuth(mux)
	for route, handler := range map[string]http.Handler{
		"GET /sign-in":             http.HandlerFunc(id.signIn),
		"GET " + linkPath:          http.HandlerFunc(id.showLink),
		"POST " + linkPath:         id.sameOrigin(http.HandlerFunc(id.useLink)),
		"GET " + startPath:         id.withProvider(id.start),
		"GET " + callbackPath:      id.withProvider(id.callback),
		"GET " + CLIPath:           id.withProvider(id.startCLI),
		"POST " + CLIPath:          id.sameOrigin(id.withProvider(id.confirmCLI)),
		"POST " + CLITokenPath:     http.HandlerFunc(id.collect),
		"GET " + MethodsPath:       http.HandlerFunc(id.methods),
		"POST /sign-out":           id.Protect(http.HandlerFunc(id.signOut)),
		"GET /passkeys/passkey.js": http.HandlerFunc(serveScript),
		"POST /passkeys/keys":      id.forPerson(id.listKeys),
		"POST /passkeys/begin":     id.forPerson(id.beginEnrolment),
		"POST /passkeys/finish":    id.forPerson(id.finishEnrolment),
	} {
		mux.Handle(route, guarded(handler))
	}
}

// SignInURL returns the path of the page that signs in, and then leads to next.
func SignInURL(next string) string { return withNext("/sign-in", next) }

func withNext(path, next string) string {
	if next = localPath(next); next == "/" {
		return path
	}
	return path + "?next=" + url.QueryEscape(next)
}

// maxNext keeps a sign-in's cookie within what browsers store.
const maxNext = 2400

// localPath returns next if no browser could read it as another site, and else "/".
func localPath(next string) string {
	odd := strings.ContainsFunc(next, func(r rune) bool { return r <= ' ' || r > '~' || r == '\\' })
	if odd || len(next) > maxNext || !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") {
		return "/"
	}
	return next
}

// BrowserURL returns a Runtime's URL as people should open it: with localhost
// for the loopback address, at which browsers refuse passkeys.
func BrowserURL(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() != "127.0.0.1" && u.Hostname() != "::1" {
		return address
	}
	u.Host = strings.TrimSuffix("localhost:"+u.Port(), ":")
	return u.String()
}

// Site returns the Runtime's URL for this request. Only on loopback does the
// request choose, between the names of this machine.
func (id *Identity) Site(r *http.Request) string {
	if asked := (&url.URL{Scheme: id.base.Scheme, Host: r.Host}); isLoopback(id.base) && isLoopback(asked) {
		return asked.String()
	}
	return id.base.String()
}

func isLoopback(u *url.URL) bool {
	return u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
}

func (id *Identity) signIn(w http.ResponseWriter, r *http.Request) {
	next := localPath(r.URL.Query().Get("next"))
	s, err := id.Session(r)
	from, site := r.Header.Get("Sec-Fetch-Site"), id.Site(r)
	switch {
	case err != nil:
		id.fail(w, r, err)
	case s != nil:
		redirect(w, next)
	case site != BrowserURL(site) && (from == "none" || from == "cross-site"):
		// Printed links sign in at localhost, so the session may be there.
		redirect(w, BrowserURL(site)+SignInURL(next))
	case id.provider != nil:
		id.draw(w, r, http.StatusOK, Page{Title: "Sign in", Text: "Use your organisation's account.", Provider: withNext(startPath, next)})
	case strings.HasPrefix(next, AuthorizePath):
		id.draw(w, r, http.StatusOK, Page{Title: "Sign in", Text: "A client asks to act for you. Open a one-time sign-in link in another tab, and then reload this page. " + askForLink})
	default:
		id.draw(w, r, http.StatusOK, Page{Title: "Sign in", Text: "Open a one-time sign-in link. " + askForLink})
	}
}
