package identity

import (
	"cmp"
	"context"
	"net/http"
	"net/url"

	"github.com/runtime-os/runtimeos/internal/lifecycle"
)

var errCode = &oauthError{"invalid_grant", "The code is used, expired or another client's. Sign in again."}

func (id *Identity) token(r *http.Request) (any, error) {
	if r.ParseForm() != nil || !r.PostForm.Has("grant_type") {
		return nil, &oauthError{"invalid_request", "Send a form, as application/x-www-form-urlencoded, with a grant_type."}
	}
	form := r.PostForm
	if name, twice := repeated(form); twice {
		return nil, &oauthError{"invalid_request", name + " is given twice."}
	}
	// Some libraries name even a public client in the Authorization header.
	user, _, _ := r.BasicAuth()
	clientID := cmp.Or(form.Get("client_id"), user)
	if _, ok := id.registered(clientID); !ok {
		return nil, &oauthError{"invalid_client", "This client_id is not registered with this Runtime. Register again."}
	}
	if !id.isOurs(form["resource"]) {
		return nil, &oauthError{"invalid_target", "The resource must be " + id.Site(r) + "/mcp."}
	}
	var tokens lifecycle.ClientTokens
	var err error
	switch form.Get("grant_type") {
	case "authorization_code":
		tokens, err = id.redeemCode(context.WithoutCancel(r.Context()), clientID, form)
	case "refresh_token":
		tokens, err = id.rt.RefreshClient(r.Context(), form.Get("refresh_token"), clientID, id.mayAct)
	default:
		err = &oauthError{"unsupported_grant_type", "grant_type must be authorization_code or refresh_token."}
	}
	return map[string]any{
		"token_type": "Bearer", "access_token": tokens.Access, "expires_in": max(1, int(tokens.Life.Seconds())), "refresh_token": tokens.Refresh,
	}, err
}

func (id *Identity) mayAct(c lifecycle.Client) bool {
	_, ok := choiceOf(id.agentsFor(c.Person, c.Roles), c.Agent)
	return ok
}

func (id *Identity) redeemCode(ctx context.Context, clientID string, form url.Values) (tokens lifecycle.ClientTokens, err error) {
	code := form.Get("code")
	a, err := id.allowances.take(ctx, code, errCode)
	if err != nil {
		return tokens, err
	}
	a.Client.Person, a.Client.Roles = a.Who.Name, a.Who.Roles
	switch {
	// OAuth 2.1 leaves out redirect_uri here, since PKCE does its work.
	case a.Client.ID != clientID || !same(digest(form.Get("code_verifier")), a.Challenge) || cmp.Or(form.Get("redirect_uri"), a.Redirect) != a.Redirect:
		return tokens, errCode
	case a.Spent != "":
		return tokens, cmp.Or[error](id.rt.EndClient(ctx, a.Spent, "Its code was used twice, so it may have been stolen."), errCode)
	case !id.mayAct(a.Client):
		return tokens, &oauthError{"invalid_grant", "The person may no longer act through this agent."}
	}
	if tokens, err = id.rt.AllowClient(ctx, a.Who, a.Client, a.Life); err != nil {
		return tokens, err
	}
	a.Spent = tokens.Token
	return tokens, id.allowances.put(ctx, code, a)
}

// revoke answers alike whether or not the token was good, as RFC 7009 asks.
func (id *Identity) revoke(r *http.Request) (any, error) {
	secret := r.PostFormValue("token")
	if secret == "" {
		return nil, &oauthError{"invalid_request", "Send a form with the token to revoke."}
	}
	if err := id.rt.SignOutClient(r.Context(), secret); !isRefusal(err, lifecycle.CodeUnauthorized) {
		return struct{}{}, err
	}
	return struct{}{}, nil
}
