package credentials_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/identity"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/pgtest"
	"github.com/runtime-os/runtimeos/internal/shop"
	"github.com/runtime-os/runtimeos/internal/view"
)

const (
	owner    = "support-lead@example.com"
	callback = "http://127.0.0.1:49152/callback" // Nothing is sent there.
)

func deskOptions(t *testing.T) runtimetest.Options {
	s := shop.New()
	s.PutOrder(shop.Order{ID: "B1", Customer: "c1", Total: call.DecimalOf(9000), Refundable: true})
	upstream := httptest.NewServer(s.Handler())
	t.Cleanup(upstream.Close)
	return runtimetest.Options{Policy: runtimetest.RefundDesk(t), Hold: -1, Upstreams: []config.Upstream{{Name: "shop", URL: upstream.URL}}}
}

// consent answers an authorisation request, and returns the query that the client is sent.
func consent(t *testing.T, b *runtimetest.Browser, address, answer, agent string) url.Values {
	t.Helper()
	wantPage(t, b.Open(address), http.StatusOK, "to act for you?")
	_, request, _ := strings.Cut(address, "?")
	back, err := url.Parse(onward(t, b.Submit(identity.AuthorizePath, url.Values{"request": {request}, "answer": {answer}, "agent": {agent}})))
	must(t, err)
	return back.Query()
}

func TestTheOfficialClientSignsItsUserIn(t *testing.T) {
	rt := runtimetest.Start(t, deskOptions(t))
	b, consents := rt.SignIn(call.RolePerson, owner), 0
	handler, err := auth.NewAuthorizationCodeHandler(&auth.AuthorizationCodeHandlerConfig{
		DynamicClientRegistrationConfig: &auth.DynamicClientRegistrationConfig{
			Metadata: &oauthex.ClientRegistrationMetadata{ClientName: "Editor", RedirectURIs: []string{callback}},
		},
		AuthorizationCodeFetcher: func(_ context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
			consents++
			back := consent(t, b, args.URL, "allow", "support")
			return &auth.AuthorizationResult{Code: back.Get("code"), State: back.Get("state"), Iss: back.Get("iss")}, nil
		},
		// It refreshes before every request.
		NewTokenSource: func(ctx context.Context, cfg *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
			return &eager{ctx: context.WithoutCancel(ctx), cfg: cfg, token: token}, nil
		},
	})
	must(t, err)
	transport := &sdk.StreamableClientTransport{Endpoint: rt.URL + "/mcp", OAuthHandler: handler, DisableStandaloneSSE: true}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "editor"}, nil).Connect(t.Context(), transport, nil)
	must(t, err)
	defer func() { _ = session.Close() }()
	use := func(tool, args string) *sdk.CallToolResult {
		result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage(args)})
		must(t, err)
		return result
	}
	const refund = `{"order_id": "B1", "amount": 640}`
	use("get_order", `{"order_id": "B1"}`)
	use("refund", refund)
	ask := rt.Admin.Decisions("status=pending")[0]

	rt.Advance(20 * time.Minute)
	rt.Person(owner).Vote(ask.ID, "approve").Want(http.StatusForbidden) // They are its principal.
	if use("refund", refund); len(rt.Admin.Decisions("status=pending")) != 1 {
		t.Error("after a refresh, the repeat did not join the waiting Ask")
	}
	runs := runtimetest.Get[view.Page[view.Run]](rt.Admin, "/v1/runs").Items
	if len(runs) != 1 || !runs[0].Tainted || runs[0].Principal != owner || consents != 1 {
		t.Errorf("after %d consents, the runs are %+v", consents, runs)
	}

	token := runtimetest.Get[view.Page[view.Token]](rt.Admin, "/v1/tokens").Items[1]
	wantPage(t, rt.SignIn(call.RolePerson, ana).Submit("/account/clients/"+token.ID+"/revoke", nil), http.StatusNotFound, "")
	wantPage(t, b.Open("/account"), http.StatusOK, "Editor")
	wantPage(t, b.Submit("/account/clients/"+token.ID+"/revoke", nil), http.StatusSeeOther, "")
	if d := rt.Admin.Decision(ask.ID); d.Status != view.Stopped {
		t.Errorf("after revocation, the Ask is %s", d.Status)
	}
	if !strings.Contains(string(rt.Export()), "Editor at their computer") || len(rt.Records(ledger.KindEnd)) == 0 {
		t.Error("the ledger does not name the client")
	}
}

// eager is a source of tokens that never uses one twice.
type eager struct {
	mu    sync.Mutex
	ctx   context.Context
	cfg   *oauth2.Config
	token *oauth2.Token
}

func (e *eager) Token() (*oauth2.Token, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	token, err := e.cfg.TokenSource(e.ctx, &oauth2.Token{RefreshToken: e.token.RefreshToken}).Token()
	if err == nil {
		e.token = token
	}
	return token, err
}

// client speaks the flow by hand, so that it can get it wrong.
type client struct {
	t            *testing.T
	rt           *runtimetest.Runtime
	id, verifier string
}

type reply struct {
	ID      string `json:"client_id"`
	Access  string `json:"access_token"`
	Refresh string `json:"refresh_token"`
	Error   string `json:"error"`
}

func post(t *testing.T, rt *runtimetest.Runtime, path, media, body string) (r reply) {
	t.Helper()
	must(t, json.Unmarshal([]byte(rt.Browser().Send(http.MethodPost, path, body, "Content-Type", media).Body), &r))
	return r
}

func register(t *testing.T, rt *runtimetest.Runtime, redirect string) reply {
	return post(t, rt, "/oauth/register", "application/json", fmt.Sprintf(`{"client_name": "<b>Editor", "redirect_uris": [%q]}`, redirect))
}

func newClient(t *testing.T, rt *runtimetest.Runtime) *client {
	return &client{t, rt, register(t, rt, callback).ID, oauth2.GenerateVerifier()}
}

func with(values, changes url.Values) string {
	maps.Copy(values, changes)
	return values.Encode()
}

func (c *client) address(changes url.Values) string {
	return identity.AuthorizePath + "?" + with(url.Values{
		"client_id": {c.id}, "redirect_uri": {callback}, "response_type": {"code"}, "state": {"s&1"}, "resource": {c.rt.URL + "/mcp"},
		"code_challenge_method": {"S256"}, "code_challenge": {oauth2.S256ChallengeFromVerifier(c.verifier)},
	}, changes)
}

func (c *client) form(path string, form, changes url.Values) reply {
	form.Set("client_id", c.id)
	return post(c.t, c.rt, path, "application/x-www-form-urlencoded", with(form, changes))
}

func (c *client) redeem(code string, changes url.Values) reply {
	return c.form("/oauth/token", url.Values{"grant_type": {"authorization_code"}, "code": {code}, "code_verifier": {c.verifier}, "redirect_uri": {callback}}, changes)
}

func (c *client) refresh(token string) reply {
	return c.form("/oauth/token", url.Values{"grant_type": {"refresh_token"}, "refresh_token": {token}}, nil)
}

func (c *client) code(b *runtimetest.Browser) string {
	return consent(c.t, b, c.address(nil), "allow", "support").Get("code")
}

func (c *client) wantWorks(access string, works bool) {
	c.t.Helper()
	const list = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`
	want := map[bool]int{true: http.StatusOK, false: http.StatusUnauthorized}[works]
	if status := c.rt.Browser().Send(http.MethodPost, "/mcp", list, "Content-Type", "application/json", "Authorization", "Bearer "+access).Status; status != want {
		c.t.Errorf("the token gave %d, want it to work = %v", status, works)
	}
}

func wantError(t *testing.T, r reply, code string) {
	t.Helper()
	if r.Error != code || code != "" && r.Access != "" {
		t.Errorf("got %+v, want the error %q", r, code)
	}
}

func TestRegistrationStoresNothingAndTakesOnlySafeRedirects(t *testing.T) {
	rt := runtimetest.Start(t, deskOptions(t))
	before := len(rt.Export())
	for _, good := range []string{"https://app.example.com/back?x=1", "http://localhost/back", "http://[::1]:9/", "cursor://anysphere/oauth", "com.example.app:/back"} {
		wantError(t, register(t, rt, good), "")
	}
	for _, bad := range []string{"", "/back", "http://app.example.com/", "http://localhost.example.com/", "javascript://%0aalert(1)", "JavaScript:alert(1)", "data:text/html,x", "https://a@b.example.com/", "https://a.example.com/#x", "https:///x", "https://a.example.com/\r\nX: y"} {
		wantError(t, register(t, rt, bad), "invalid_redirect_uri")
	}
	wantError(t, post(t, rt, "/oauth/register", "application/json", "["), "invalid_client_metadata")
	if len(rt.Export()) != before {
		t.Error("registering changed the ledger")
	}
}

func TestABadRequestIsShownToThePersonAndSentNowhere(t *testing.T) {
	rt := runtimetest.Start(t, deskOptions(t))
	c, b := newClient(t, rt), rt.SignIn(call.RolePerson, owner)
	for words, changes := range map[string]url.Values{
		"not registered":         {"client_id": {c.id + "x"}},
		"not one that it":        {"redirect_uri": {callback + "/more"}},
		"redirect_uri is not":    {"redirect_uri": {"http://localhost:49152/callback"}},
		"redirect_uri twice":     {"redirect_uri": {callback, "https://app.example.com/"}},
		"response_type=code":     {"response_type": {"token"}},
		"must use PKCE":          {"code_challenge_method": {"plain"}},
		"code_challenge_method=": {"code_challenge": nil},
		"not this Runtime":       {"resource": {"http://app.example.com/mcp"}},
	} {
		page := b.Open(c.address(changes))
		if wantPage(t, page, http.StatusBadRequest, words); page.Header.Get("Location")+page.Header.Get("Refresh") != "" {
			t.Errorf("%s: the browser was sent on", words)
		}
	}
	wantPage(t, b.Open(c.address(url.Values{"redirect_uri": {"http://127.0.0.1:50000/callback"}, "resource": nil})), http.StatusOK, "&lt;b&gt;Editor")
	if back := consent(t, b, c.address(nil), "deny", "support"); back.Encode() != (url.Values{"error": {"access_denied"}, "state": {"s&1"}, "iss": {rt.URL}}).Encode() {
		t.Errorf("a denial sent %v", back)
	}
	if to := rt.Browser().Open(c.address(nil)).Header.Get("Location"); to != "/sign-in?next="+url.QueryEscape(c.address(nil)) {
		t.Errorf("with no session, the request leads to %s", to)
	}
}

func TestACodeWorksOnceForItsOwnClient(t *testing.T) {
	rt := runtimetest.Start(t, deskOptions(t))
	c, b := newClient(t, rt), rt.SignIn(call.RolePerson, owner)
	for _, changes := range []url.Values{
		{"code_verifier": {oauth2.GenerateVerifier()}}, {"code_verifier": nil}, {"code": {"guess"}},
		{"redirect_uri": {"http://127.0.0.1:50000/callback"}}, {"client_id": {register(t, rt, "https://app.example.com/").ID}},
	} {
		wantError(t, c.redeem(c.code(b), changes), "invalid_grant")
	}
	wantError(t, c.redeem(c.code(b), url.Values{"resource": {"https://app.example.com/mcp"}}), "invalid_target")
	wantError(t, c.redeem(c.code(b), url.Values{"grant_type": {"password"}}), "unsupported_grant_type")
	late := c.code(b)
	rt.Advance(11 * time.Minute)
	wantError(t, c.redeem(late, nil), "invalid_grant")

	code := c.code(b)
	tokens := c.redeem(code, nil)
	c.wantWorks(tokens.Access, true)
	wantError(t, c.redeem(code, nil), "invalid_grant")
	c.wantWorks(tokens.Access, false)
}

func TestAnAccessTokenWorksOnlyAtMCP(t *testing.T) {
	rt := runtimetest.Start(t, deskOptions(t))
	c := newClient(t, rt)
	access := c.redeem(c.code(rt.SignIn(call.RolePerson, owner)), nil).Access
	c.wantWorks(access, true)
	for _, path := range []string{"/v1/runs", "/v1/delegations", "/v1/signals", "/http/shop/orders", "/models/llm/responses"} {
		if reply := rt.As(access).Do(http.MethodPost, path, `{}`); reply.Status != http.StatusUnauthorized || !strings.Contains(string(reply.Body), "only at /mcp") {
			t.Errorf("%s answered %d %s", path, reply.Status, reply.Body)
		}
	}
}

func TestRefreshTokensRotateAndAReuseEndsTheClient(t *testing.T) {
	rt := runtimetest.Start(t, deskOptions(t))
	c, b := newClient(t, rt), rt.SignIn(call.RolePerson, owner)
	first := c.redeem(c.code(b), nil)
	b.Submit("/sign-out", nil)
	c.wantWorks(first.Access, true)
	c.wantWorks(first.Refresh, false)
	c.wantWorks(strings.Replace(first.Refresh, "refresh", "access", 1), false)
	wantError(t, c.refresh(first.Access), "invalid_grant")
	rt.Advance(16 * time.Minute)
	c.wantWorks(first.Access, false)
	parts := strings.Split(first.Access, ".")
	parts[2] += "0"
	c.wantWorks(strings.Join(parts, "."), false)

	rt.Restart()
	second := c.refresh(first.Refresh)
	if again := c.refresh(first.Refresh); second.Refresh == first.Refresh || again.Refresh != second.Refresh {
		t.Errorf("a prompt repeat gave %+v, after %+v", again, second)
	}
	c.wantWorks(second.Access, true)
	rt.Advance(time.Minute)
	wantError(t, c.refresh(first.Refresh), "invalid_grant")
	c.wantWorks(second.Access, false)
	wantError(t, c.refresh(second.Refresh), "invalid_grant")
}

func TestOnlyAnOwnerOrSomeoneListedMayActThroughAnAgent(t *testing.T) {
	o := deskOptions(t)
	o.OIDC = &config.OIDC{Agents: map[string][]string{"support": {"desk"}}, Admins: []string{ben}}
	rt := runtimetest.Start(t, o)
	c := newClient(t, rt)
	signIn := func(email string, groups ...string) *runtimetest.Browser {
		b := rt.Browser()
		rt.QueueUser(email, groups...)
		b.Open(b.Authorize("/sign-in/start"))
		return b
	}
	admin := signIn(ben)
	wantPage(t, admin.Open(c.address(nil)), http.StatusOK, "may not act through any agent")
	_, request, _ := strings.Cut(c.address(nil), "?")
	wantPage(t, admin.Submit(identity.AuthorizePath, url.Values{"request": {request}, "answer": {"allow"}, "agent": {"support"}}), http.StatusForbidden, "Nothing was allowed")

	byRole, byName := c.redeem(c.code(signIn(ana, "desk")), nil), c.redeem(c.code(signIn(owner)), nil)
	c.wantWorks(byRole.Access, true)
	rt.Advance(9 * time.Hour)
	wantError(t, c.refresh(byRole.Refresh), "invalid_grant")
	byName = c.refresh(byName.Refresh)
	c.wantWorks(byName.Access, true)

	rt.SetPolicy(strings.ReplaceAll(o.Policy, "owner: "+owner, "owner: finance@example.com"))
	wantError(t, c.refresh(byName.Refresh), "invalid_grant")
	c.wantWorks(byName.Access, false)
}

func TestEachStepOfASignInMayMeetAnotherReplica(t *testing.T) {
	o := deskOptions(t)
	o.Store, o.Config, o.OIDC = pgtest.URL(t), sharedURL, &config.OIDC{}
	first := runtimetest.Start(t, o)
	o.ReplicaOf = first.Instance
	second := runtimetest.Start(t, o)

	there := newClient(t, second)
	here := &client{t, first, there.id, there.verifier}
	tokens := here.refresh(there.redeem(here.code(first.SignIn(call.RolePerson, owner)), nil).Refresh)
	there.wantWorks(tokens.Access, true)
	wantError(t, here.form("/oauth/revoke", url.Values{"token": {tokens.Refresh}}, nil), "")
	there.wantWorks(tokens.Access, false)

	b := first.Browser()
	first.QueueUser(ana)
	offer := b.Open(b.Authorize(identity.CLIRequest{Port: 49152, State: strings.Repeat("s", 16), Challenge: oauth2.S256ChallengeFromVerifier(here.verifier)}.URL("")))
	_, ticket, _ := strings.Cut(offer.Body, `name="ticket" value="`)
	ticket, _, _ = strings.Cut(ticket, `"`)
	back, err := url.Parse(onward(t, b.Submit(second.URL+identity.CLIPath, url.Values{"ticket": {ticket}})))
	must(t, err)
	claim := fmt.Sprintf(`{"code": %q, "verifier": %q}`, back.Query().Get("code"), here.verifier)
	wantPage(t, b.Send(http.MethodPost, identity.CLITokenPath, claim), http.StatusOK, ana)
	wantPage(t, b.Send(http.MethodPost, second.URL+identity.CLITokenPath, claim), http.StatusUnauthorized, "")
}
