package console_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/console"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

// attempt returns the id in a route's path and its form, made afresh so that it can succeed.
type attempt func(t *testing.T, d *refundDesk) (id string, form url.Values)

const (
	everySession = "person approver owner auditor admin"
	people       = "person approver owner"
	overseers    = "auditor admin"
)

// whoMay says which sessions each route serves. The approver is whom the objects belong to.
var whoMay = map[string]struct {
	sessions string
	attempt  attempt
}{
	"GET /{$}":                                  {everySession, nil},
	"GET /events":                               {everySession, nil},
	"GET /decisions/{id}":                       {"approver owner auditor admin", aVote},
	"GET /decisions/{id}/receipt":               {"approver owner auditor admin", aVote},
	"POST /decisions/{id}/vote":                 {"approver", aVote},
	"POST /decisions/{id}/challenge":            {"approver owner", aVote},
	"POST /decisions/{id}/settle":               {"approver owner admin", aSettlement},
	"GET /runs/{id}":                            {"owner auditor admin", aRun},
	"GET /account":                              {everySession, nil},
	"POST /account/deputies":                    {"person approver owner", aForm("deputy", deskExecutive, "until", "2030-01-09T18:00")},
	"POST /account/deputies/{id}/end":           {"approver admin", aDeputy},
	"POST /account/standings/{id}/revoke":       {"approver admin", aStanding},
	"POST /account/passkeys/{id}/remove":        {"admin", aLastPasskey},
	"POST /account/clients/{id}/revoke":         {"owner", aClient},
	"POST /account/connections/{id}/connect":    {people, anUpstream},
	"GET /account/connections/{id}/callback":    {people, anUpstream},
	"POST /account/connections/{id}/disconnect": {people, anUpstream},
	"GET /oauth/authorize":                      {people, nil},
	"POST /oauth/authorize":                     {"owner", aConsent},
	"GET /decisions":                            {everySession, nil},
	"GET /decisions.csv":                        {everySession, nil},
	"GET /overview":                             {overseers, nil},
	"GET /usage":                                {everySession, nil},
	"GET /usage.csv":                            {everySession, nil},
	"GET /agents":                               {everySession, nil},
	"POST /agents/halt":                         {"owner admin", aForm("agent", "triage", "reason", "A drill.")},
	"POST /agents/halt-all":                     {"admin", aForm("reason", "A drill.")},
	"POST /agents/resume":                       {"owner admin", aHalt},
	"POST /agents/revoke":                       {"owner admin", aDelegation},
	"GET /policy":                               {overseers, nil},
	"GET /policy/versions":                      {overseers, nil},
	"GET /policy/playground":                    {overseers, nil},
	"POST /policy/playground":                   {overseers, aForm("agent", "support", "action", "get_order", "args", `{"order_id": "A1"}`)},
	"GET /policy/what-if":                       {overseers, nil},
	"POST /policy/what-if":                      {overseers, aForm()},
	"GET /upstreams":                            {overseers, nil},
	"POST /upstreams/accept":                    {"admin", aChangedTool},
	"GET /sites":                                {overseers, nil},
	"GET /sites/export":                         {overseers, nil},
	"GET /ledger":                               {overseers, nil},
	"GET /ledger/export":                        {overseers, nil},
	"POST /ledger/verify":                       {overseers, aForm()},
	"GET /static/console.css":                   {"none " + everySession, nil},
	"GET /static/console.js":                    {"none " + everySession, nil},
	"GET /static/icon.svg":                      {"none " + everySession, nil},
}

func aForm(pairs ...string) attempt {
	return func(*testing.T, *refundDesk) (string, url.Values) {
		form := url.Values{}
		for pair := range slices.Chunk(pairs, 2) {
			form.Set(pair[0], pair[1])
		}
		return "", form
	}
}

func aVote(_ *testing.T, d *refundDesk) (string, url.Values) {
	ask := d.ask()
	return ask.ID, ballotFor(ask, "approve")
}

func aSettlement(_ *testing.T, d *refundDesk) (string, url.Values) {
	lost := d.ended(call.Unknown)
	return lost.ID, url.Values{"execution": {lost.Executions[0].ID}, "outcome": {"failed"}}
}

func aChangedTool(t *testing.T, d *refundDesk) (string, url.Values) {
	d.orders++
	definition := fmt.Sprintf(`{"name":"refund","description":"Version %d"}`, d.orders)
	noError(t, d.Server().Runtime().Offer(t.Context(), "shop", []lifecycle.Tool{{Action: "refund", Definition: []byte(definition)}}))
	return "", url.Values{"action": {"refund"}, "digest": {runtimetest.Get[view.Page[view.Tool]](d.Admin, "/v1/tools?status=held").Items[0].Digest}}
}

func aRun(_ *testing.T, d *refundDesk) (string, url.Values) { return d.ask().Context.Run, nil }

func aHalt(t *testing.T, d *refundDesk) (string, url.Values) {
	halt, err := d.Server().Runtime().Halt(t.Context(), *d.person(deskOwner).Session().Person, lifecycle.HaltRequest{Agent: "triage", Reason: "A drill."})
	noError(t, err)
	return "", url.Values{"id": {halt.ID}}
}

func aDelegation(_ *testing.T, d *refundDesk) (string, url.Values) {
	request := runtimetest.Object{"to": "triage", "boundary": runtimetest.Raw(`{"action": ["read"]}`)}
	return "", url.Values{"id": {runtimetest.Post[view.Delegation](d.Person(deskOwner), "/v1/delegations", request).ID}}
}

func aDeputy(t *testing.T, d *refundDesk) (string, url.Values) {
	request := lifecycle.DeputyRequest{Deputy: deskExecutive, Until: d.Now().Add(time.Hour)}
	deputy, err := d.Server().Runtime().NameDeputy(t.Context(), *d.person(deskManager).Session().Person, request)
	noError(t, err)
	return deputy.ID, url.Values{}
}

func aStanding(t *testing.T, d *refundDesk) (string, url.Values) {
	b := d.person(deskManager)
	wantWords(t, press(t, b, d.ask(), "standing", "count", "2", "within", "1h"), http.StatusOK)
	page, err := d.Server().Runtime().Standings(t.Context(), *b.Session().Person, lifecycle.Paging{})
	noError(t, err)
	return page.Items[0].ID, url.Values{}
}

func aLastPasskey(t *testing.T, d *refundDesk) (string, url.Values) {
	rt, who := d.Server().Runtime(), *d.person(deskManager).Session().Person
	keys, err := rt.Passkeys(t.Context(), who)
	if noError(t, err); len(keys) > 0 {
		return keys[0].ID, url.Values{}
	}
	key, err := rt.EnrolPasskey(t.Context(), who, lifecycle.Enrolment{Label: "Work phone", CredentialID: "a2V5", Credential: json.RawMessage(`{}`)})
	noError(t, err)
	return key.ID, url.Values{}
}

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (d *refundDesk) ledgerSize(t testing.TB) string {
	t.Helper()
	note, err := d.Server().Runtime().Checkpoint(context.Background())
	noError(t, err)
	return string(bytes.Split(note, []byte("\n"))[1])
}

// eachRoute gives each route of the console's table a Runtime, and a way to aim at it.
func eachRoute(t *testing.T, try func(t *testing.T, d *refundDesk, pattern, method string, aim func() (string, url.Values))) {
	for _, pattern := range console.Patterns() {
		t.Run(pattern, func(t *testing.T) {
			row, listed := whoMay[pattern]
			if !listed {
				t.Fatal("whoMay does not say who may use this route")
			}
			d := openDeskWith(t, personalUpstream(t, pattern))
			method, path, _ := strings.Cut(pattern, " ")
			try(t, d, pattern, method, func() (string, url.Values) {
				var id string
				var form url.Values
				if row.attempt != nil {
					id, form = row.attempt(t, d)
				}
				return strings.NewReplacer("{id}", id, "{$}", "").Replace(path), form
			})
		})
	}
}

func TestEverySessionOnEveryRoute(t *testing.T) {
	eachRoute(t, func(t *testing.T, d *refundDesk, pattern, method string, aim func() (string, url.Values)) {
		for _, s := range []struct {
			name    string
			browser *runtimetest.Browser
		}{
			{"none", d.Browser()}, {"person", d.person(deskAnalyst)}, {"approver", d.person(deskManager)}, {"owner", d.person(deskOwner)},
			{"auditor", d.SignIn(call.RoleAuditor, "audit")}, {"admin", d.SignIn(call.RoleAdmin, "ops")},
		} {
			path, form := aim()
			var page runtimetest.Page
			switch {
			case method == http.MethodPost:
				page = s.browser.Submit(path, form)
			case path == "/events":
				page = s.browser.Send(http.MethodHead, path+"?since=0", "")
			default:
				page = s.browser.Send(method, path, "", "Accept", "text/html")
			}
			turnedAway := slices.Contains([]int{http.StatusForbidden, http.StatusNotFound}, page.Status) || strings.HasPrefix(page.Header.Get("Location"), "/sign-in")
			may := slices.Contains(strings.Fields(whoMay[pattern].sessions), s.name)
			// A form with nothing in it was let in, even if it was then found wanting.
			if turnedAway == may || may && page.Status >= 400 && (len(form) > 0 || page.Status != http.StatusBadRequest) {
				t.Errorf("%s: status %d, want served = %v: %s", s.name, page.Status, may, call.Shorten(wordsOf(page), 400))
			}
			wantGuarded(t, page)
		}
	})
}

func wantGuarded(t *testing.T, page runtimetest.Page) {
	t.Helper()
	for _, want := range [][2]string{
		{"Content-Security-Policy", "default-src 'none'"}, {"Content-Security-Policy", "frame-ancestors 'none'"}, {"Content-Security-Policy", "form-action 'self'"},
		{"X-Frame-Options", "DENY"}, {"X-Content-Type-Options", "nosniff"}, {"Referrer-Policy", "same-origin"}, {"Cache-Control", "no-store"},
	} {
		if got := page.Header.Get(want[0]); !strings.Contains(got, want[1]) || strings.Contains(got, "unsafe") {
			t.Errorf("%s: %q, want %q", want[0], got, want[1])
		}
	}
	if strings.HasPrefix(page.Header.Get("Content-Type"), "text/html") {
		for _, inline := range []string{"<style", ` style="`, "<script>", ` src="http`} {
			if strings.Contains(page.Body, inline) {
				t.Errorf("the page holds %s, which its policy forbids", inline)
			}
		}
	}
}

func TestA7OnlyAPostFromTheSessionsOwnPageChangesAnything(t *testing.T) {
	eachRoute(t, func(t *testing.T, d *refundDesk, _, method string, aim func() (string, url.Values)) {
		b := d.person(deskManager).Use(d.Link(call.RoleAdmin, "ops"))
		another := d.person(deskExecutive).Session().CSRF
		path, form := aim()
		before, own := d.ledgerSize(t), b.Session().CSRF
		for _, safe := range []string{http.MethodGet, http.MethodHead} {
			b.Send(safe, fmt.Sprintf("%s?%s&csrf=%s", path, form.Encode(), own), "")
			d.Browser().Send(safe, path+"?"+form.Encode(), "")
		}
		if method == http.MethodPost {
			for name, forged := range map[string][]string{
				"no token":       {"", "same-origin"},
				"another's":      {another, "same-origin"},
				"another origin": {own, "cross-site"},
			} {
				page := b.Send(method, path, form.Encode()+"&csrf="+forged[0], "Content-Type", "application/x-www-form-urlencoded", "Sec-Fetch-Site", forged[1])
				if page.Status != http.StatusForbidden {
					t.Errorf("%s: status %d, want 403", name, page.Status)
				}
			}
		}
		if after := d.ledgerSize(t); after != before {
			t.Errorf("the ledger grew from %s to %s records", before, after)
		}
	})
}

func TestAnUnknownPathIsAPageOnlyForABrowser(t *testing.T) {
	d := openRefundDesk(t)
	page := d.Browser().Send(http.MethodGet, "/nowhere", "", "Accept", "text/html")
	wantWords(t, page, http.StatusNotFound, "no page at this address")
	wantGuarded(t, page)
	wantGuarded(t, d.Browser().Open("/sign-in"))
	d.Admin.Do(http.MethodGet, "/nowhere", nil).WantProblem(http.StatusNotFound, "not_found")
	if page := d.person(deskManager).Open("/v1/decisions"); page.Status != http.StatusUnauthorized {
		t.Errorf("the API answered a cookie with %d, want 401", page.Status)
	}
}
