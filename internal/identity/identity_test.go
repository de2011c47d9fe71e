package identity_test

import (
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/identity"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
)

const (
	ana = "ana@example.com"
	bo  = "bo@example.com"
)

// start serves a policy in which each call waits at a gate with the given auth.
func start(t *testing.T, auth string, oidc *config.OIDC) *runtimetest.Runtime {
	t.Helper()
	return runtimetest.Start(t, runtimetest.Options{OIDC: oidc, Policy: `
version: "1"
actions:
  pay: {effect: update, risk: high}
agents:
  clerk: {owner: ana@example.com, boundary: {action: [pay]}}
people:
  ana@example.com: {roles: [manager]}
  bo@example.com: {roles: [manager]}
gates:
  managers: {risk: high, approvers: [manager], auth: ` + auth + `}
`})
}

func want(t *testing.T, page runtimetest.Page, status int) runtimetest.Page {
	t.Helper()
	if page.Status != status {
		t.Fatalf("got %d, want %d: %s", page.Status, status, page.Body)
	}
	return page
}

func field(t *testing.T, page runtimetest.Page, name string) string {
	t.Helper()
	m := regexp.MustCompile(`name="` + name + `" value="([^"]*)"`).FindStringSubmatch(page.Body)
	if m == nil {
		t.Fatalf("no field %s in %s", name, page.Body)
	}
	return html.UnescapeString(m[1])
}

func TestA7ScannersDoNotSpendALink(t *testing.T) {
	rt := start(t, "any", nil)
	link, scanner := rt.Link(call.RolePerson, ana), rt.Browser()
	want(t, scanner.Send(http.MethodHead, link, ""), 200)
	page := want(t, scanner.Open(link), 200)
	if scanner.Session() != nil || !strings.Contains(page.Body, ana) {
		t.Fatalf("opening the link signed in, or did not say for whom: %s", page.Body)
	}
	form := url.Values{"key": {field(t, page, "key")}}
	rt.As(form.Get("key")).Do("GET", "/v1/me", nil).Want(401)
	want(t, scanner.Send("POST", "/sign-in/link", form.Encode(), "Content-Type", "application/x-www-form-urlencoded", "Sec-Fetch-Site", "cross-site"), 403)

	if s := rt.Browser().Use(link).Session(); s.Name != ana || s.Person.Auth != "link" || s.Overseer != nil {
		t.Errorf("signed in as %+v", s)
	}
	want(t, scanner.Submit("/sign-in/link", form), 401)

	late := rt.Link(call.RolePerson, ana)
	rt.Advance(16 * time.Minute)
	_, key, _ := strings.Cut(late, "=")
	for _, key := range []string{key, "", rt.Admin.Token} {
		want(t, scanner.Submit("/sign-in/link", url.Values{"key": {key}}), 401)
	}
}

func TestLinksAddUpAndSessionsEnd(t *testing.T) {
	rt := start(t, "any", nil)
	b := rt.SignIn(call.RoleAdmin, "root").Use(rt.Link(call.RolePerson, ana))
	rt.Restart()
	s := b.Session()
	if s == nil || s.Person == nil || s.Overseer == nil {
		t.Fatalf("after a restart the session is %+v", s)
	}
	want(t, b.Open("/v1/me"), 401)
	want(t, b.Send("POST", "/mcp", "{}", "Content-Type", "application/json"), 401)

	rt.Admin.Do("DELETE", "/v1/tokens/"+s.Overseer.Token, nil).Want(204)
	if s = b.Session(); s.Overseer != nil {
		t.Error("a revoked token is still in the session")
	}
	site, _ := url.Parse(rt.URL)
	cookies := b.Jar.Cookies(site)
	want(t, b.Submit("/sign-out", nil), 303)
	if b.Jar.SetCookies(site, cookies); b.Session() != nil {
		t.Error("a copy of the cookies outlives signing out")
	}

	b = rt.SignIn(call.RolePerson, ana)
	if rt.Advance(config.DefaultSession + time.Minute); b.Session() != nil {
		t.Error("the session did not expire")
	}
}

func TestCSRF(t *testing.T) {
	rt := start(t, "any", nil)
	b, other := rt.SignIn(call.RolePerson, ana), rt.SignIn(call.RolePerson, bo)
	own := b.Session().CSRF
	for _, path := range []string{"/sign-out", "/passkeys/begin"} {
		want(t, b.Send("POST", path, ""), 403)
		want(t, b.Send("POST", path+"?csrf="+own, ""), 403)
		want(t, b.Send("POST", path, "", "X-CSRF-Token", other.Session().CSRF), 403)
		want(t, b.Send("POST", path, "", "X-CSRF-Token", own, "Origin", "https://other.example"), 403)
		want(t, b.Send("POST", path, "", "X-CSRF-Token", own, "Sec-Fetch-Site", "same-site"), 403)
		want(t, rt.Browser().Send("POST", path, ""), 403)
	}
	want(t, b.Send("POST", "/sign-out", "", "X-CSRF-Token", own), 303)
}

func TestCookiesOverHTTPS(t *testing.T) {
	rt := start(t, "any", nil)
	id, err := identity.New(identity.Options{Runtime: rt.Server().Runtime(), URL: "https://runtime.example.com"})
	if err != nil {
		t.Fatal(err)
	}
	mux, w := http.NewServeMux(), httptest.NewRecorder()
	id.Mount(mux)
	_, form, _ := strings.Cut(rt.Link(call.RolePerson, ana), "?")
	r := httptest.NewRequest("POST", "/sign-in/link", strings.NewReader(form))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	mux.ServeHTTP(w, r)
	c, err := http.ParseSetCookie(w.Header().Get("Set-Cookie"))
	if err != nil || !strings.HasPrefix(c.Name, "__Host-") || !c.Secure || !c.HttpOnly || c.SameSite != http.SameSiteLaxMode || c.Path != "/" {
		t.Errorf("the cookie is %v, %v", c, err)
	}
}

func TestNextIsOnlyALocalPath(t *testing.T) {
	rt := start(t, "any", &config.OIDC{})
	for next, target := range map[string]string{
		"/decisions?status=pending": "/decisions?status=pending",
		"https://other.example":     "/", "//other.example": "/", `/\other.example`: "/", "/\t/other.example": "/", "javascript:1": "/",
	} {
		b, query := rt.Browser(), "?next="+url.QueryEscape(next)
		rt.QueueUser(ana)
		_, key, _ := strings.Cut(rt.Link(call.RolePerson, ana), "=")
		for _, page := range []runtimetest.Page{
			b.Open(b.Authorize("/sign-in/start" + query)),
			b.Open("/sign-in" + query),
			b.Submit("/sign-in/link", url.Values{"key": {key}, "next": {next}}),
		} {
			if got := page.Header.Get("Location"); got != target {
				t.Errorf("%q leads to %q", next, got)
			}
		}
	}
}

func TestProviderRolesAndOverseers(t *testing.T) {
	rt := start(t, "any", &config.OIDC{RolesClaim: "realm.roles", Admins: []string{"ops"}, Auditors: []string{bo}})
	b := rt.Browser() // One browser, so each sign-in must also end the last.
	for _, c := range []struct {
		email, name string
		claim       any
		roles       []string
		overseer    call.Role
	}{
		{ana, ana, []any{"ops", 7, "manager"}, []string{"manager", "ops"}, call.RoleAdmin},
		{"Bo@Example.com", bo, "manager", []string{"manager"}, call.RoleAuditor},
		{"cy@example.com", "cy@example.com", nil, nil, ""},
	} {
		rt.QueueClaims(runtimetest.Object{"email": c.email, "realm": runtimetest.Object{"roles": c.claim}})
		want(t, b.Open(b.Authorize("/sign-in/start")), 303)
		s, overseer := b.Session(), call.Role("")
		if s.Overseer != nil {
			overseer = s.Overseer.Role
		}
		if s.Name != c.name || s.Person.Auth != "oidc" || !slices.Equal(slices.Sorted(slices.Values(s.Person.Roles)), c.roles) || overseer != c.overseer {
			t.Errorf("%s is %+v, and oversees as %q", c.email, s.Person, overseer)
		}
	}
}

func TestClaimsThatTheIDTokenLacksComeFromUserInfo(t *testing.T) {
	rt := start(t, "any", &config.OIDC{})
	b := rt.Browser()
	for _, refused := range []runtimetest.Object{
		{"sub": "another", "email": ana},
		{"sub": "subject", "email": ana, "email_verified": false},
	} {
		rt.QueueUserInfo(refused)
		want(t, b.Open(b.Authorize("/sign-in/start")), 403)
	}
	rt.QueueUserInfo(runtimetest.Object{"sub": "subject", "email": "cy@example.com", "groups": []string{"manager"}})
	want(t, b.Open(b.Authorize("/sign-in/start")), 303)
	if s := b.Session(); s.Name != "cy@example.com" || !slices.Equal(s.Person.Roles, []string{"manager"}) {
		t.Errorf("signed in as %+v", s.Person)
	}
}

func TestProviderAnswersThatAreRefused(t *testing.T) {
	rt := start(t, "any", &config.OIDC{})
	b := rt.Browser()
	for name, c := range map[string]struct {
		claims runtimetest.Object
		status int
	}{
		"unverified":         {runtimetest.Object{"email": ana, "email_verified": false}, 403},
		"unverified as text": {runtimetest.Object{"email": ana, "email_verified": "false"}, 403},
		"no address":         {runtimetest.Object{}, 403},
		"another nonce":      {runtimetest.Object{"email": ana, "nonce": "other"}, 401},
		"another client":     {runtimetest.Object{"email": ana, "aud": "other"}, 401},
		"expired":            {runtimetest.Object{"email": ana, "exp": 1}, 401},
	} {
		rt.QueueClaims(c.claims)
		if page := b.Open(b.Authorize("/sign-in/start")); page.Status != c.status || b.Session() != nil {
			t.Errorf("%s gave %d, and the session %v", name, page.Status, b.Session())
		}
	}

	rt.QueueUser(ana)
	callback := b.Authorize("/sign-in/start")
	want(t, b.Open(strings.Replace(callback, "state=", "state=x", 1)), 400)
	want(t, rt.Browser().Open(callback), 400)
	want(t, b.Open(callback), 303)
	want(t, b.Open(callback), 400)
}

func TestAProviderThatIsDownStopsOnlyItsSignIns(t *testing.T) {
	down := httptest.NewServer(http.NotFoundHandler())
	defer down.Close()
	rt := start(t, "any", &config.OIDC{Issuer: down.URL})
	want(t, rt.Browser().Open("/sign-in/start"), 503)
	if rt.SignIn(call.RoleAdmin, "root").Session() == nil {
		t.Error("a link does not work")
	}
}
