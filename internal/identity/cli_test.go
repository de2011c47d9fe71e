package identity_test

import (
	"crypto/rand"
	"net/url"
	"strings"
	"testing"

	"golang.org/x/oauth2"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/identity"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

// ask takes a command's request as far as the page that confirms it.
func ask(rt *runtimetest.Runtime, agent, email string, groups ...string) (page runtimetest.Page, verifier string) {
	verifier, b := oauth2.GenerateVerifier(), rt.Browser()
	rt.QueueUser(email, groups...)
	request := identity.CLIRequest{Port: 50000, State: rand.Text(), Challenge: oauth2.S256ChallengeFromVerifier(verifier), Agent: agent}
	return b.Open(b.Authorize(request.URL(rt.URL))), verifier
}

func allow(t *testing.T, rt *runtimetest.Runtime, page runtimetest.Page) (code string) {
	t.Helper()
	form := url.Values{"ticket": {field(t, page, "ticket")}}
	target := want(t, rt.Browser().Submit(identity.CLIPath, form), 200).Header.Get("Refresh")
	want(t, rt.Browser().Submit(identity.CLIPath, form), 400)
	query, ok := strings.CutPrefix(target, "0; url=http://127.0.0.1:50000/?")
	answer, err := url.ParseQuery(query)
	if !ok || err != nil {
		t.Fatalf("the code goes to %q", target)
	}
	return answer.Get("code")
}

func collect(rt *runtimetest.Runtime, code, verifier string) runtimetest.Reply {
	return rt.As("").Do("POST", identity.CLITokenPath, identity.CLIClaim{Code: code, Verifier: verifier})
}

func TestACodeWorksOnceAndOnlyWithItsVerifier(t *testing.T) {
	rt := start(t, "oidc", &config.OIDC{})
	page, _ := ask(rt, "", bo)
	collect(rt, allow(t, rt, page), oauth2.GenerateVerifier()).Want(401)

	page, verifier := ask(rt, "", bo)
	collect(rt, field(t, page, "ticket"), verifier).Want(401)
	code := allow(t, rt, page)
	token := runtimetest.Decode[view.Token](collect(rt, code, verifier).Want(200))
	collect(rt, code, verifier).Want(401)

	d := rt.Agent("clerk").Propose("pay", `{}`)
	rt.Person(bo).Vote(d.ID, "approve").Want(403)
	if d = rt.As(token.Token).Approve(d.ID); d.Status != view.Permitted {
		t.Errorf("the call is %s", d.Status)
	}
}

func TestOnlyThoseListedTakeAnAgentsToken(t *testing.T) {
	rt := start(t, "any", &config.OIDC{Admins: []string{ana}, Agents: map[string][]string{"clerk": {"finance"}}})
	page, _ := ask(rt, "clerk", ana)
	want(t, page, 403)
	page, _ = ask(rt, "other", bo, "finance")
	want(t, page, 403)

	page, verifier := ask(rt, "clerk", bo, "finance")
	if !strings.Contains(page.Body, "act as the agent clerk, on behalf of bo@example.com, for 8h.") {
		t.Errorf("the page does not say what is granted: %s", page.Body)
	}
	token := runtimetest.Decode[view.Token](collect(rt, allow(t, rt, page), verifier).Want(200))
	if me := runtimetest.Get[call.Caller](rt.As(token.Token), "/v1/me"); me.Role != call.RoleAgent || me.Name != "clerk" || me.Principal != bo || token.Expires.IsZero() {
		t.Errorf("the token is %+v, until %v", me, token.Expires)
	}
}
