package lifecycle

import (
	"cmp"
	"context"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

// linkLife is how long a sign-in link lasts, unless its maker says otherwise.
const linkLife = 15 * time.Minute

// Identity is someone whom an identity provider, a link or Slack has vouched for.
type Identity struct {
	Role            call.Role
	Name, Principal string
	Auth            string
	Roles           []string
	TTL             time.Duration
	By              string // the token that vouched, if any
}

// SignIn issues a session's token. It checks no caller: whoever calls it has
// established who this is, so no route may pass a request's own words to it.
func (rt *Runtime) SignIn(ctx context.Context, id Identity) (view.Token, error) {
	r := TokenRequest{Role: id.Role, Name: id.Name, Principal: id.Principal, TTL: id.TTL, auth: id.Auth, roles: id.Roles}
	if id.Auth == "" && id.By == "" {
		return view.Token{}, refuse(CodeInvalid, "A sign-in must say what vouched for it.")
	}
	return rt.signIn(ctx, func(t *txn) (TokenRequest, error) {
		if t.who.Token = id.By; id.By != "" {
			return r, cmp.Or(t.checkToken(), r.check())
		}
		return r, r.check()
	})
}

func (rt *Runtime) signIn(ctx context.Context, admit func(*txn) (TokenRequest, error)) (v view.Token, err error) {
	secretOf := rt.secrets(context.Background())
	err = rt.system(ctx, func(t *txn) error {
		r, err := admit(t)
		if err != nil {
			return err
		}
		var expires time.Time
		if r.TTL > 0 {
			expires = t.Now().Add(r.TTL)
		}
		v = t.viewToken(t.Token(t.issueToken(r, "", expires, secretOf)))
		v.Token = secretOf(v.ID)
		return nil
	})
	if err != nil {
		return view.Token{}, err
	}
	return v, nil
}

// SignOut ends the caller's own token, with the delegations that it made.
func (rt *Runtime) SignOut(ctx context.Context, who call.Caller) error {
	return rt.write(ctx, who, func(t *txn) error { t.revoke(who.Token); return nil })
}

// IssueLink issues a secret that is no bearer token: it can only be spent, once, for a session.
func (rt *Runtime) IssueLink(ctx context.Context, who call.Caller, r TokenRequest) (view.Token, error) {
	if err := allow(who, "issue sign-in links", call.RoleAdmin); err != nil {
		return view.Token{}, err
	}
	if r.Role != call.RolePerson && r.Role != call.RoleAdmin && r.Role != call.RoleAuditor {
		return view.Token{}, refuse(CodeInvalid, "role must be person, admin or auditor.")
	}
	r.link, r.auth, r.TTL = true, "link", cmp.Or(r.TTL, linkLife)
	return rt.IssueToken(ctx, who, r)
}

func (t *txn) link(secret string) (*store.Token, error) {
	token := t.TokenByHash(tokenHash(t.keys, secret))
	if token == nil || !token.Link || !t.inForce(token) {
		return nil, refuse(CodeUnauthorized, "This link has been used, or has expired. Ask for a new one.")
	}
	return token, nil
}

// PeekLink says whom a link would sign in, and spends nothing.
func (rt *Runtime) PeekLink(ctx context.Context, secret string) (who call.Caller, err error) {
	err = rt.read(ctx, call.Caller{}, func(t *txn) error {
		token, err := t.link(secret)
		if err == nil {
			who = t.callerOf(token)
			who.Token = "" // So that it cannot be acted with.
		}
		return err
	})
	return who, err
}

// UseLink spends a link for a session. The session records the admin who made the link as its issuer.
func (rt *Runtime) UseLink(ctx context.Context, secret string, ttl time.Duration) (view.Token, error) {
	return rt.signIn(ctx, func(t *txn) (TokenRequest, error) {
		token, err := t.link(secret)
		if err != nil {
			return TokenRequest{}, err
		}
		t.who = t.callerOf(token)
		t.end(token.ID)
		t.who.Token = token.By
		return TokenRequest{Role: t.who.Role, Name: t.who.Name, TTL: ttl, auth: "link"}, nil
	})
}
