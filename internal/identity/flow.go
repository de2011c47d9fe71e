package identity

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"net/http"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/view"
)

const (
	startPath    = "/sign-in/start"
	callbackPath = "/sign-in/callback"
	flowCookie   = "flow"
	authOIDC     = "oidc"
)

// flow is a visit to the provider. The browser keeps it, so that a stranger can
// make the server hold nothing. Its holder can change it, so it is checked again.
type flow struct {
	State, Nonce, Verifier string
	Next                   string
	CLI                    *CLIRequest `json:",omitempty"`
}

func (id *Identity) withProvider(next http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if id.provider == nil {
			id.fail(w, r, refuse(lifecycle.CodeNotFound, "This Runtime has no sign-in provider, so it takes a link. "+askForLink))
			return
		}
		next(w, r)
	})
}

func (id *Identity) start(w http.ResponseWriter, r *http.Request) {
	id.begin(w, r, flow{Next: localPath(r.URL.Query().Get("next"))})
}

func (id *Identity) begin(w http.ResponseWriter, r *http.Request, f flow) {
	client, err := id.provider.oauth(r.Context(), id.Site(r))
	if err != nil {
		id.log.Warn("the sign-in provider does not answer", "error", err)
		id.fail(w, r, refuse(lifecycle.CodeUnavailable, "The sign-in provider does not answer. Try again in a moment; the Runtime's log says more."))
		return
	}
	f.State, f.Nonce, f.Verifier = rand.Text(), rand.Text(), oauth2.GenerateVerifier()
	data, err := call.Marshal(f)
	if err != nil {
		id.fail(w, r, err)
		return
	}
	id.setCookie(w, flowCookie, base64.RawURLEncoding.EncodeToString(data), stepWithin)
	redirect(w, client.AuthCodeURL(f.State, oidc.Nonce(f.Nonce), oauth2.S256ChallengeOption(f.Verifier)))
}

func (id *Identity) callback(w http.ResponseWriter, r *http.Request) {
	f, a, err := id.returned(w, r)
	switch {
	case err != nil:
	case f.CLI != nil:
		err = id.offer(w, r, grant{*f.CLI, a.id, a.roles})
	default:
		if err = id.open(w, r, a); err == nil {
			redirect(w, localPath(f.Next))
		}
	}
	if err != nil {
		id.fail(w, r, err)
	}
}

// returned checks that the provider answers this browser's own flow, and says for whom.
func (id *Identity) returned(w http.ResponseWriter, r *http.Request) (f flow, a account, err error) {
	query := r.URL.Query()
	data, err := base64.RawURLEncoding.DecodeString(id.cookie(r, flowCookie))
	if err != nil || json.Unmarshal(data, &f) != nil || !same(query.Get("state"), f.State) {
		return f, a, refuse(lifecycle.CodeInvalid, "This sign-in took too long, or began in another tab or browser. Sign in again.")
	}
	id.setCookie(w, flowCookie, "", 0)
	if query.Has("error") {
		id.log.Warn("the provider refused a sign-in", "error", call.Shorten(query.Get("error")+": "+query.Get("error_description"), 300))
		return f, a, refuse(lifecycle.CodeForbidden, "The provider did not sign you in. Try again, or ask whoever runs it for access.")
	}
	claims, err := id.provider.redeem(r.Context(), id.Site(r), query.Get("code"), f)
	if err != nil {
		id.log.Warn("a sign-in could not be verified", "error", err)
		return f, a, refuse(lifecycle.CodeUnauthorized, "The provider's answer could not be verified. Sign in again; the Runtime's log says more.")
	}
	a, err = id.provider.account(claims)
	return f, a, err
}

// open replaces the whole session, so that nobody inherits the last user's oversight.
func (id *Identity) open(w http.ResponseWriter, r *http.Request, a account) error {
	roles := []call.Role{call.RolePerson}
	if a.among(id.provider.Admins) {
		roles = append(roles, call.RoleAdmin)
	} else if a.among(id.provider.Auditors) {
		roles = append(roles, call.RoleAuditor)
	}
	var tokens []view.Token
	for _, role := range roles {
		token, err := id.rt.SignIn(r.Context(), id.as(role, a))
		if err != nil {
			return err
		}
		tokens = append(tokens, token)
	}
	return id.replace(w, r, tokens, personCookie, overseerCookie)
}

func (id *Identity) as(role call.Role, a account) lifecycle.Identity {
	return lifecycle.Identity{Role: role, Name: a.id, Auth: authOIDC, Roles: a.roles, TTL: id.lifetime}
}
