package console_test

import (
	"fmt"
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
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/shop"
	"github.com/runtime-os/runtimeos/internal/view"
)

const (
	deskManager   = "support-lead@example.com"
	deskExecutive = "finance@example.com"
	deskAnalyst   = "risk@example.com"
	deskOwner     = "owner@example.com"
)

// refundDesk is the example's Runtime and shop, with an owner who approves nothing,
// a gate that takes standing approvals, and an action that agents run themselves.
type refundDesk struct {
	*runtimetest.Runtime
	shop   *shop.Shop
	agent  *runtimetest.Client
	orders int
}

func openRefundDesk(t testing.TB, replace ...string) *refundDesk {
	t.Helper()
	return openDeskWith(t, nil, replace...)
}

// openDeskWith is openRefundDesk with more upstreams.
func openDeskWith(t testing.TB, more []config.Upstream, replace ...string) *refundDesk {
	t.Helper()
	d := &refundDesk{shop: shop.New()}
	upstream := httptest.NewServer(d.shop.Handler())
	t.Cleanup(upstream.Close)
	policy := strings.NewReplacer(slices.Concat(replace, []string{
		"owner: " + deskManager, "owner: " + deskOwner,
		"people:\n", "people:\n  " + deskOwner + ": {roles: [developer]}\n",
		"actions:\n", "actions:\n  credit: {effect: update, title: 'Credit {{ args.order_id }}', amount: args.amount, currency: USD, once: {key: args.order_id, within: 24h}}\n",
		"editable: [amount]", "editable: [amount, note]",
		"escalate: executive}", "escalate: executive, standing: {within: 8h, count: 10, amount: 5000}}",
	})...).Replace(runtimetest.RefundDesk(t))
	d.Runtime = runtimetest.Start(t, runtimetest.Options{
		Policy: policy, Hold: -1, Upstreams: append(more, config.Upstream{Name: "shop", URL: upstream.URL}),
		Now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), // far from the end of the limit's day
	})
	d.agent = d.Issue(runtimetest.Object{"role": "agent", "name": "support", "own_runs": true})
	return d
}

// refundArgs returns the arguments of a refund on a new customer's order.
func (d *refundDesk) refundArgs(amount string) string {
	d.orders++
	id := fmt.Sprint("B", d.orders)
	d.shop.PutOrder(shop.Order{ID: id, Customer: "of-" + id, Total: call.DecimalOf(9000), Refundable: true})
	return fmt.Sprintf(`{"order_id": %q, "amount": %s}`, id, amount)
}

// ask returns a refund that waits for a manager.
func (d *refundDesk) ask() view.Decision { return d.agent.Execute("refund", d.refundArgs("640")) }

// ended returns a small credit that its agent ran, and reported on.
func (d *refundDesk) ended(outcome call.Outcome) view.Decision {
	permitted := d.agent.Propose("credit", d.refundArgs("20"))
	execution := runtimetest.Decode[view.Execution](d.agent.Redeem(permitted))
	d.agent.Report(execution.ID, outcome).Want(http.StatusOK)
	return d.agent.Decision(permitted.ID)
}

func (d *refundDesk) person(name string) *runtimetest.Browser { return d.SignIn(call.RolePerson, name) }

func ballotFor(d view.Decision, button string, pairs ...string) url.Values {
	form := url.Values{"shown": {d.Shown}, "vote": {button}}
	for pair := range slices.Chunk(pairs, 2) {
		form.Set(pair[0], pair[1])
	}
	return form
}

// press submits a card's form, and returns the page that the person then sees.
func press(t testing.TB, b *runtimetest.Browser, d view.Decision, button string, pairs ...string) runtimetest.Page {
	return followed(t, b, b.Submit("/decisions/"+d.ID+"/vote", ballotFor(d, button, pairs...)))
}

// followed follows a redirect, and looks again while a call is running.
func followed(t testing.TB, b *runtimetest.Browser, page runtimetest.Page) runtimetest.Page {
	if page.Status != http.StatusSeeOther {
		return page
	}
	next := page.Header.Get("Location")
	runtimetest.Eventually(t, "the call has ended", func() bool {
		page = b.Open(next)
		return !strings.Contains(page.Body, "It is running")
	})
	return page
}

var anyTag = regexp.MustCompile(`<[^>]*>`)

// wordsOf returns what a page says, without its markup.
func wordsOf(page runtimetest.Page) string {
	return strings.Join(strings.Fields(html.UnescapeString(anyTag.ReplaceAllString(page.Body, ""))), " ")
}

// wantWords checks a page's status, and that it says each phrase, or does not if that begins with "!".
func wantWords(t testing.TB, page runtimetest.Page, status int, phrases ...string) {
	t.Helper()
	words := wordsOf(page)
	if page.Status != status {
		t.Fatalf("status %d, want %d: %s", page.Status, status, call.Shorten(words, 2000))
	}
	for _, phrase := range phrases {
		if unwanted, not := strings.CutPrefix(phrase, "!"); strings.Contains(words, unwanted) == not {
			t.Errorf("want %q in: %s", phrase, call.Shorten(words, 2000))
		}
	}
}
