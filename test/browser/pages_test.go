package browser_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/runtime-os/runtimeos/internal/identity"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

var pages = []struct{ name, path string }{
	{"inbox", "/"},
	{"decisions", "/decisions"},
	{"overview", "/overview"},
	{"usage", "/usage"},
	{"agents", "/agents"},
	{"policy", "/policy"},
	{"versions", "/policy/versions"},
	{"playground", "/policy/playground"},
	{"what-if", "/policy/what-if"},
	{"upstreams", "/upstreams"},
	{"ledger", "/ledger"},
	{"account", "/account"},
}

func (b inspector) inspectPages() {
	b.t.Helper()
	for _, p := range pages {
		b.open(p.path)
		if at := run(b.tab, chromedp.Location()); at != b.site+p.path {
			b.t.Fatalf("%s led to %s", p.path, at)
		}
		b.inspect(p.name)
		for _, path := range run(b.tab, script[[]string](`() => [...document.querySelectorAll("nav a")].map(a => a.pathname)`)) {
			if !slices.ContainsFunc(pages, func(p struct{ name, path string }) bool { return p.path == path }) {
				b.t.Errorf("%s leads to %s, which this test does not visit", p.path, path)
			}
		}
	}
}

func TestEmptyPages(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "standing: {within: 8h}")
	b := newInspector(t, identity.BrowserURL(d.URL), "empty")
	b.open("/")
	b.inspect("sign-in")
	d.QueueUser(manager, "platform-team")
	b.submit("Sign in")
	b.sees("Nothing is waiting")
	b.inspectPages()

	b.expectRefusal("/decisions/none")
	b.open("/decisions/none")
	b.inspect("not-found")

	// What the demo has no example of.
	b.prefix = "full"
	b.open(page(d.refund("A2", "640", view.Pending)))
	b.click("Edit the call")
	b.click("Approve calls like this")
	b.inspect("ballot")
	b.submit("Approve this and the next")
	b.open("/account")
	b.inspect("standing")
	d.SetPolicy(strings.Replace(runtimetest.RefundDesk(t), "amount > 500", "amount > 400", 1))
	b.open("/policy/versions")
	b.inspect("difference")
}

// TestDemoPages has the demo's history on every page, and answers its Ask in the console.
func TestDemoPages(t *testing.T) {
	t.Parallel()
	link, story := startDemo(t)
	b := newInspector(t, link.Scheme+"://"+link.Host, "full")
	b.open(link.RequestURI())
	b.inspect("link")
	story.await("Approve this refund?")
	b.submit("Sign in")
	for _, waiting := range []string{"Refund order A2", "accounts@example.net", "Untrusted", "7,200", "nobody knows whether it happened"} {
		b.sees(waiting)
	}
	b.inspectPages()
	b.open("/overview")
	b.await("a rule is marked as a rubber stamp", `() => [...document.querySelectorAll("tbody tr")].some(row => /large[^]*rubber stamp/i.test(row.innerText))`)

	b.open("/")
	b.submit("Refund order A2")
	b.inspect("ask")
	b.submit("Approve")
	story.await("It ran once, when you approved.")
	story.await("Refunds    2: 19.99 USD on order A1, and 640 USD on order A2")
	story.await("The console is still open")
	run(b.tab, chromedp.Reload())
	b.inspect("trace")
	b.submit("see all")
	b.inspect("run")

	b.open("/agents")
	b.click("Halt support…")
	b.inspect("halt")

	b.open("/policy/playground")
	b.fill(`[name=action]`, "refund")
	b.fill(`[name=args]`, `{"order_id": "A2", "amount": 640}`)
	b.submit("Decide")
	b.sees("Refund order A2")
	b.inspect("playground-result")

	b.open("/policy/what-if")
	run(b.tab, script[string](`() => (text => text.value = text.value.replace("amount > 500", "amount > 900"))(document.querySelector("[name=text]"))`))
	b.submit("Replay history")
	b.sees("It would change")
	b.inspect("what-if-result")

	b.open("/ledger")
	b.submit("Verify now")
	b.sees("match the signed checkpoint")
}
