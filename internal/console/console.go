// Package console is the Runtime's web pages: rendered on the server, embedded in
// the binary, and usable without JavaScript. It holds no rule of its own: what a
// session may see or do is for lifecycle and insight to say.
package console

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/internal/grant"
	"github.com/runtime-os/runtimeos/internal/identity"
	"github.com/runtime-os/runtimeos/internal/insight"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
)

// Options are what a Console is made from.
type Options struct {
	Runtime  *lifecycle.Runtime
	Identity *identity.Identity
	Insight  *insight.Insight
	URL      string // at which people and agents reach the Runtime
	Log      *slog.Logger
}

// Console serves the pages.
type Console struct {
	rt       *lifecycle.Runtime
	identity *identity.Identity
	insight  *insight.Insight
	url      string
	log      *slog.Logger
	table    []route
	mux      *http.ServeMux
	// connections are the upstreams that take each person's own account.
	connections []*grant.Upstream

	closing context.Context
	drain   context.CancelFunc
}

// route is one line of the route table. Handlers of GET change nothing, and every
// other method passes the CSRF guard first.
type route struct {
	pattern string // as for http.ServeMux, with its method
	needs   need
	// handle answers, or returns an error for an error page. A *lifecycle.Refusal
	// is shown in its own words.
	handle func(*request) error
	// nav, if set, names the page in the navigation of each session that may open it.
	nav string
	// when, if set, keeps the page out of the navigation while it has nothing to show.
	when func() bool
}

// New returns the console, to be mounted at the root.
func New(o Options) *Console {
	c := &Console{rt: o.Runtime, identity: o.Identity, insight: o.Insight, url: o.URL, log: o.Log, mux: http.NewServeMux()}
	if c.log == nil {
		c.log = slog.New(slog.DiscardHandler)
	}
	c.closing, c.drain = context.WithCancel(context.Background())
	c.table = c.routes()
	for _, route := range c.table {
		c.mux.Handle(route.pattern, c.identity.Protect(c.serve(route)))
	}
	c.mux.Handle("/", c.serve(route{needs: public, handle: func(*request) error {
		return &lifecycle.Refusal{Code: lifecycle.CodeNotFound, Message: "The console has no page at this address."}
	}}))
	return c
}

func (c *Console) routes() []route {
	return slices.Concat(c.inboxRoutes(), c.oversightRoutes(), c.accountRoutes(), c.connectionRoutes(), c.consentRoutes(), assetRoutes())
}

// Has reports whether a request is for one of the console's routes.
func (c *Console) Has(r *http.Request) bool {
	_, pattern := c.mux.Handler(r)
	return pattern != "/"
}

// Drain ends the streams of events, which would otherwise hold a shutdown up.
func (c *Console) Drain() { c.drain() }

func (c *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	secure(w.Header())
	c.mux.ServeHTTP(w, r)
}

func (c *Console) serve(route route) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, hr *http.Request) {
		r := &request{Request: hr, w: w, console: c}
		var err error
		switch r.session, err = c.identity.Session(hr); {
		case err != nil:
		case route.needs.metBy(r.session):
			err = route.handle(r)
		case r.session != nil:
			err = &lifecycle.Refusal{Code: lifecycle.CodeForbidden, Message: needWords[route.needs]}
		case route.pattern == votePattern:
			voteAfterSession(w, hr)
		case r.Method == http.MethodPost:
			err = r.redirect(identity.SignInURL("/"))
		default:
			err = r.redirect(identity.SignInURL(r.URL.RequestURI()))
		}
		if err != nil {
			r.fail(err)
		}
	})
}

func (r route) path() string {
	_, path, _ := strings.Cut(r.pattern, " ")
	return strings.TrimSuffix(path, "{$}")
}

const contentPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

func secure(h http.Header) {
	h.Set("Content-Security-Policy", contentPolicy)
	h.Set("X-Frame-Options", "DENY")
	h.Set("X-Content-Type-Options", "nosniff")
	// With no-referrer, browsers would send the Origin of a form as null.
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	h.Set("Cache-Control", "no-store")
}
