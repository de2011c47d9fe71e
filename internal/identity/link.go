package identity

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/view"
)

const (
	linkPath   = "/sign-in/link"
	askForLink = "An admin makes one with: runtimeos login --name YOU"
)

var errLink = refuse(lifecycle.CodeUnauthorized, "This link has been used, has expired or is incomplete. "+askForLink)

// Link returns the address that spends the secrets of one or two links: a
// person's, an overseer's, or one of each.
func Link(base string, secrets ...string) string {
	return base + linkPath + "?key=" + url.QueryEscape(strings.Join(secrets, "."))
}

// peek returns whom a link's key signs in, and the cookies that it sets.
func (id *Identity) peek(r *http.Request, key string) (names, kinds []string, err error) {
	for secret := range strings.SplitSeq(key, ".") {
		who, err := id.rt.PeekLink(r.Context(), secret)
		if err != nil && !isRefusal(err, lifecycle.CodeUnauthorized) {
			return nil, nil, err
		}
		kind := cookieFor(who.Role)
		if err != nil || kind == "" || slices.Contains(kinds, kind) {
			return nil, nil, errLink
		}
		if who.Role != call.RolePerson && who.Name != string(who.Role) {
			who.Name += " (" + string(who.Role) + ")"
		}
		names, kinds = append(names, who.Name), append(kinds, kind)
	}
	return names, kinds, nil
}

// showLink spends nothing, since mail scanners open every link.
func (id *Identity) showLink(w http.ResponseWriter, r *http.Request) {
	key := r.URL.Query().Get("key")
	names, _, err := id.peek(r, key)
	if err != nil {
		id.fail(w, r, err)
		return
	}
	id.draw(w, r, http.StatusOK, Page{
		Title: "Sign in", Text: "This link signs you in as " + strings.Join(names, " and as ") + ". It works once.",
		Action: linkPath, Button: "Sign in", Fields: map[string]string{"key": key, "next": localPath(r.URL.Query().Get("next"))},
	})
}

func (id *Identity) useLink(w http.ResponseWriter, r *http.Request) {
	if err := id.spend(w, r, r.PostFormValue("key")); err != nil {
		id.fail(w, r, err)
		return
	}
	redirect(w, localPath(r.PostFormValue("next")))
}

func (id *Identity) spend(w http.ResponseWriter, r *http.Request, key string) error {
	_, kinds, err := id.peek(r, key)
	if err != nil {
		return err
	}
	var tokens []view.Token
	for secret := range strings.SplitSeq(key, ".") {
		token, err := id.rt.UseLink(r.Context(), secret, id.lifetime)
		if err != nil {
			return err
		}
		tokens = append(tokens, token)
	}
	return id.replace(w, r, tokens, kinds...)
}
