package console_test

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/shop"
	"github.com/runtime-os/runtimeos/internal/view"
)

const officePolicy = `version: one
actions:
  get_order: {effect: read}
  pay: {effect: update, title: "Pay {{ args.to }}", target: args.to, amount: args.amount, currency: USD}
agents:
  clerk:
    owner: owner@example.com
    boundary: {action: [pay, get_order], delegate_to: [runner]}
  runner:
    owner: else@example.com
    boundary: {action: [pay]}
rules:
  - {id: large, action: pay, when: amount > 100, then: ask, reason: It is large.}
limits:
  - {id: daily, action: pay, per: target, window: 24h, amount: 1000, over: stop}
gates:
  manager: {risk: medium, approvers: [manager]}
people:
  boss@example.com: {roles: [manager]}
  owner@example.com: {roles: [staff]}
`

// office is a Runtime with an agent, and an admin at the console.
type office struct {
	*runtimetest.Runtime
	clerk *runtimetest.Client
	root  *runtimetest.Browser
}

func openOffice(t *testing.T, upstreams ...config.Upstream) office {
	t.Parallel()
	rt := runtimetest.Start(t, runtimetest.Options{Policy: officePolicy, Upstreams: upstreams})
	return office{rt, rt.Agent("clerk"), rt.SignIn(call.RoleAdmin, "root")}
}

func (o office) pay(to string, amount int) view.Decision {
	return o.clerk.Propose("pay", fmt.Sprintf(`{"to": %q, "amount": %d}`, to, amount))
}

// reads checks a page's status, and that its text or markup has each phrase, or lacks one that begins with "!".
func reads(t *testing.T, page runtimetest.Page, status int, phrases ...string) {
	t.Helper()
	text := wordsOf(page)
	if page.Status != status {
		t.Fatalf("status %d, want %d: %s", page.Status, status, text)
	}
	for _, phrase := range phrases {
		phrase, absent := strings.CutPrefix(phrase, "!")
		if (strings.Contains(text, phrase) || strings.Contains(page.Body, phrase)) == absent {
			t.Errorf("%q should be on the page: %v\n%s", phrase, !absent, text)
		}
	}
}

func TestDecisionsPage(t *testing.T) {
	o := openOffice(t)
	reads(t, o.root.Open("/decisions"), 200, "No decisions yet")
	first := o.pay("<img src=x>", 5)
	for range 50 {
		o.pay("kim", 1)
	}
	reads(t, o.root.Open("/decisions?q=IMG"), 200, "/decisions/"+first.ID, "Permitted, not run", "!Done", "!Pay kim", "Pay &lt;img src=x&gt;")
	older := regexp.MustCompile(`rel="next" href="([^"]*)"`).FindStringSubmatch(o.root.Open("/decisions?agent=clerk").Body)
	reads(t, o.root.Open(html.UnescapeString(older[1])), 200, first.ID, "!Pay kim", `value="clerk"`)
	reads(t, o.SignIn(call.RolePerson, "boss@example.com").Open("/decisions?q=img"), 200, "No decision matches")
	for _, query := range []string{"status=done", "since=yesterday", "since=2027-02-02&until=2027-02-01", "cursor=x"} {
		reads(t, o.root.Open("/decisions?q=kept&"+query), 400, `role="alert"`, `value="kept"`)
	}
	day := first.Created.UTC().Format(time.DateOnly)
	file := o.root.Open("/decisions.csv?q=img&since=" + day + "&until=" + day)
	if strings.Count(file.Body, "\r\n") != 2 || !strings.Contains(file.Body, first.ID) || !strings.HasPrefix(file.Header.Get("Content-Disposition"), "attachment") {
		t.Errorf("the export: %+v", file)
	}
}

func TestOverviewPage(t *testing.T) {
	o := openOffice(t)
	reads(t, o.root.Open("/overview"), 200, "No call was decided", "Nobody was asked")
	boss := o.Person("boss@example.com")
	for i := range 10 {
		d := o.pay(fmt.Sprint("payee ", i), 850)
		o.Advance(2 * time.Minute)
		boss.Approve(d.ID)
	}
	reads(t, o.root.Open("/overview?days=1"), 200, "10 decisions: 0 Act, 10 Ask and 0 Stop.", "Half were answered within 2 min", "rule large Likely rubber stamp", "850 USD of 1,000")
	reads(t, o.root.Open("/overview?days=2"), 400, "1, 7 or 30 days")
}

func TestHaltResumeAndRevoke(t *testing.T) {
	o := openOffice(t)
	owner := o.SignIn(call.RolePerson, "owner@example.com")
	reads(t, owner.Open("/agents"), 200, "1 unbounded action", "!else@example.com", "!Halt everything")
	reads(t, owner.Submit("/agents/halt", url.Values{"agent": {"clerk"}, "reason": {" "}}), 400, "reason is missing")
	reads(t, owner.Submit("/agents/halt", url.Values{"agent": {"runner"}, "reason": {"mine"}}), 403)
	reads(t, o.root.Submit("/agents/halt", url.Values{"reason": {"no agent"}}), 400, "Name the agent")
	for path, b := range map[string]*runtimetest.Browser{"/agents/halt": owner, "/agents/halt-all": o.root} {
		reads(t, b.Submit(path, url.Values{"agent": {"clerk"}, "reason": {"a drill"}}), 303)
		if d := o.pay("kim", 1); d.Status != view.Stopped {
			t.Errorf("after %s a call is %s", path, d.Status)
		}
		page := b.Open("/agents")
		reads(t, page, 200, "Halted: every call", "a drill")
		reads(t, b.Submit("/agents/resume", url.Values{"id": {regexp.MustCompile(`hlt_\w+`).FindString(page.Body)}}), 303)
		if d := o.pay("kim", 1); d.Status != view.Permitted {
			t.Errorf("after resuming a call is %s", d.Status)
		}
	}
	reads(t, o.root.Submit("/agents/halt", url.Values{"agent": {"clerk"}, "reason": {"an audit"}}), 303)
	reads(t, owner.Open("/agents"), 200, "An admin can resume it.", "!/agents/resume")
	reads(t, o.root.Submit("/agents/resume", url.Values{"id": {regexp.MustCompile(`hlt_\w+`).FindString(o.root.Open("/agents").Body)}}), 303)
	d := runtimetest.Post[view.Delegation](o.clerk, "/v1/delegations", runtimetest.Object{"to": "runner", "boundary": runtimetest.Raw(`{"action": ["pay"]}`)})
	reads(t, owner.Open("/agents"), 200, "clerk → runner", d.ID)
	reads(t, owner.Submit("/agents/revoke", url.Values{"id": {d.ID}}), 303)
	reads(t, o.root.Open("/agents"), 200, "!"+d.ID)
}

func TestAReadByDelegationIsNotShownAsTheAgentsOwn(t *testing.T) {
	o := openOffice(t)
	reads(t, o.SignIn(call.RoleAuditor, "audit").Open("/agents"), 200, "read, with what clerk can delegate")
}

func TestPolicyPages(t *testing.T) {
	o := openOffice(t)
	freed := o.pay("kim", 150)
	looser := strings.Replace(officePolicy, "> 100", "> 200", 1)
	whatIf := func(text string) runtimetest.Page {
		return o.root.Submit("/policy/what-if", url.Values{"name": {"policy.yaml"}, "text": {text}, "days": {"0"}})
	}
	reads(t, whatIf(looser), 200, "It would change 1 of 1 decision", "rule large", "/decisions/"+freed.ID, "It may allow more", "1 line added")
	reads(t, whatIf(officePolicy), 200, "change none", "It allows nothing new")
	reads(t, whatIf(looser+"nonsense: kept\n"), 400, "policy.yaml:21:1", "nonsense: kept\n</textarea>")

	try := func(args string) runtimetest.Page {
		return o.root.Submit("/policy/playground", url.Values{"agent": {"clerk"}, "action": {"pay"}, "args": {args}})
	}
	reads(t, try(`{"to": "kim", "amount": 150}`), 200, "It is large.", "policy.yaml:13", "when: amount > 100", "0 used and 150 for this call")
	reads(t, try(`{"to": kept`), 400, "Give one JSON object", `aria-invalid`, "kept</textarea>")

	o.SetPolicy(looser)
	reads(t, o.root.Open("/policy/versions"), 200, "1 line added, 1 removed", "amount > 100", "amount > 200")
	reads(t, o.root.Open("/policy/versions?to=0"), 404)
	o.WriteFile("policy.yaml", looser+"nonsense: 1\n")
	o.AwaitPolicy(func(p view.Policy) bool { return p.Error != "" })
	reads(t, o.root.Open("/policy"), 200, "was not loaded", "nonsense", `id="policy.yaml-13"`)
}

func TestUpstreamsPage(t *testing.T) {
	const secret = "s3cret-of-the-shop"
	up := httptest.NewServer(shop.New().Handler())
	t.Cleanup(up.Close)
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, secret+" is wrong", http.StatusUnauthorized)
	}))
	t.Cleanup(down.Close)
	o := openOffice(t, config.Upstream{Name: "shop", URL: up.URL}, config.Upstream{Name: "bank", URL: down.URL + "?key=" + secret, Secrets: []string{secret}})
	reads(t, o.root.Open("/upstreams"), 200, "shop Connected", "bank Down", "The last error", "undeclared, so hidden", "read clerk", o.URL+"/mcp", "!"+secret)
}

func TestLedgerPage(t *testing.T) {
	o := openOffice(t)
	o.pay("kim", 1)
	page := o.root.Submit("/ledger/verify", url.Values{})
	report, err := ledger.Verify(strings.NewReader(o.root.Open("/ledger/export").Body), ledger.VerifyOptions{})
	if err != nil {
		t.Fatal(err)
	}
	reads(t, page, 200, fmt.Sprintf("All %d records match", report.Size), report.Key, report.Root.String(), `clerk proposed "Pay kim"`)
}
