package identity

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"net/http"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/view"
)

// A browser has a cookie for each of these, since an admin's token never votes.
const (
	personCookie   = "person"
	overseerCookie = "overseer"
)

// Session is who is signed in at a browser. At least one of its callers is set.
type Session struct {
	Name     string
	Person   *call.Caller
	Overseer *call.Caller // an admin or an auditor
	CSRF     string
}

// Session returns who sent a request, or nil if nobody is signed in.
func (id *Identity) Session(r *http.Request) (*Session, error) {
	person, err := id.caller(r, personCookie)
	if err != nil {
		return nil, err
	}
	overseer, err := id.caller(r, overseerCookie)
	if err != nil || person == nil && overseer == nil {
		return nil, err
	}
	s := &Session{Person: person, Overseer: overseer, CSRF: id.csrf(r)}
	if person != nil {
		s.Name = person.Name
	} else {
		s.Name = overseer.Name
	}
	return s, nil
}

func (id *Identity) caller(r *http.Request, kind string) (*call.Caller, error) {
	secret := id.cookie(r, kind)
	if secret == "" {
		return nil, nil
	}
	who, err := id.rt.Authenticate(r.Context(), secret)
	switch {
	case isRefusal(err, lifecycle.CodeUnauthorized):
		return nil, nil
	case err != nil:
		return nil, err
	case cookieFor(who.Role) != kind || who.Auth == "":
		return nil, nil
	}
	return &who, nil
}

func cookieFor(role call.Role) string {
	switch role {
	case call.RolePerson:
		return personCookie
	case call.RoleAdmin, call.RoleAuditor:
		return overseerCookie
	default:
		return ""
	}
}

// cookieName holds the port, since browsers share cookies between a host's ports.
func (id *Identity) cookieName(kind string) string {
	name := "runtimeos" + id.base.Port() + "_" + kind
	if id.base.Scheme == "https" {
		return "__Host-" + name
	}
	return name
}

func (id *Identity) cookie(r *http.Request, kind string) string {
	if c, err := r.Cookie(id.cookieName(kind)); err == nil {
		return c.Value
	}
	return ""
}

// setCookie sets a cookie, or removes it if value is empty.
func (id *Identity) setCookie(w http.ResponseWriter, kind, value string, lifetime time.Duration) {
	if value == "" {
		lifetime = -time.Second
	}
	http.SetCookie(w, &http.Cookie{ //nolint:gosec // It is Secure wherever there is HTTPS.
		Name: id.cookieName(kind), Value: value, Path: "/", MaxAge: int(lifetime.Seconds()),
		HttpOnly: true, Secure: id.base.Scheme == "https", SameSite: http.SameSiteLaxMode,
	})
}

// replace ends the browser's tokens of the given kinds, and keeps the new ones in their place.
func (id *Identity) replace(w http.ResponseWriter, r *http.Request, tokens []view.Token, kinds ...string) error {
	for _, kind := range kinds {
		old, err := id.caller(r, kind)
		if err == nil && old != nil {
			err = id.rt.SignOut(context.WithoutCancel(r.Context()), *old)
		}
		if err != nil && !isRefusal(err, lifecycle.CodeUnauthorized) {
			return err
		}
		secret := ""
		for _, token := range tokens {
			if cookieFor(token.Role) == kind {
				secret = token.Token
			}
		}
		id.setCookie(w, kind, secret, id.lifetime)
	}
	return nil
}

func (id *Identity) signOut(w http.ResponseWriter, r *http.Request) {
	if err := id.replace(w, r, nil, personCookie, overseerCookie); err != nil {
		id.fail(w, r, err)
		return
	}
	redirect(w, SignInURL("/"))
}

// csrf is derived from the session's secrets, which no other site can read.
func (id *Identity) csrf(r *http.Request) string {
	person, overseer := id.cookie(r, personCookie), id.cookie(r, overseerCookie)
	if person == "" && overseer == "" {
		return ""
	}
	return digest("csrf " + person + " " + overseer)
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

func same(a, b string) bool { return a != "" && subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

var (
	errCrossOrigin = refuse(lifecycle.CodeForbidden, "This request came from another site, so nothing was done.")
	errOldForm     = refuse(lifecycle.CodeForbidden, "This page belongs to a session that has ended or changed, so nothing was done. Reload it, and try again.")
)

// Protect refuses a request that could change something, unless it comes from
// this site with the session's token in the field csrf or the header X-CSRF-Token.
func (id *Identity) Protect(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := id.checkCSRF(w, r); err != nil {
			id.fail(w, r, err)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (id *Identity) checkCSRF(w http.ResponseWriter, r *http.Request) error {
	if r.Method == http.MethodGet || r.Method == http.MethodHead || r.Method == http.MethodOptions {
		return nil
	}
	if id.origins.Check(r) != nil {
		return errCrossOrigin
	}
	r.Body = http.MaxBytesReader(w, r.Body, maxBody)
	given := r.Header.Get("X-CSRF-Token")
	if given == "" {
		if r.ParseForm() != nil {
			return refuse(lifecycle.CodeInvalid, "The form is damaged or larger than 2 MB, so nothing was done.")
		}
		given = r.PostFormValue("csrf")
	}
	if !same(given, id.csrf(r)) {
		return errOldForm
	}
	return nil
}

// sameOrigin guards a form that comes before any session, and holds a secret of its own.
func (id *Identity) sameOrigin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if id.origins.Check(r) != nil {
			id.fail(w, r, errCrossOrigin)
			return
		}
		next.ServeHTTP(w, r)
	})
}
