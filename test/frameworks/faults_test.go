package frameworks_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
)

// loseOneReply puts a network before the Runtime that delivers the first call of a
// tool, and then drops the connection in place of its reply.
func (d *desk) loseOneReply(tool string) {
	target, err := url.Parse(d.URL)
	if err != nil {
		d.t.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	var lost atomic.Bool
	d.url = serve(d.t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		if r.URL.Path == "/mcp" && bytes.Contains(body, []byte(`"`+tool+`"`)) && !lost.Swap(true) {
			proxy.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		proxy.ServeHTTP(w, r)
	}))
}

// The email has no `once`, so only the framework's restraint keeps it from going twice.
func TestEveryRecipeMeetsALostReplyAndASpentBudget(t *testing.T) {
	eachRecipe(t, func(t *testing.T, recipe string) {
		d := openDesk(t, briefly)
		d.loseOneReply("send_email")
		p := d.run(recipe, "Write to the customer of A1.")
		p.await()
		contains(t, p.call("get_order", `{"order_id":"A1"}`), "ana@example.org")

		if told := p.call("send_email", `{"to":"ana@example.org"}`); told == "" || strings.Contains(told, "ana@example.org") {
			t.Fatalf("the model read %q, where it should learn of the failure", told)
		}
		equal(t, "emails sent", len(d.shop.Emails()), 1)
		equal(t, "the decisions", d.decisions("action=send_email"), `act used {"to":"ana@example.org"}`)

		told := p.call("get_order", `{"order_id":"A2"}`)
		reconnects := recipe != "strands_agent.py" && recipe != "microsoft_agent.py" // as the manual says
		equal(t, "whether the next call works", strings.Contains(told, "ben@example.org"), reconnects)

		// The program is ended by a Stop of its model, which it must show and not retry.
		d.SetPolicy(policy(t, "0.01"))
		p.turn.call("get_order", `{"order_id":"A2"}`)
		if p.wait() == nil {
			t.Fatal("the program ended well, though its budget was spent")
		}
		stops := d.Admin.Decisions("action=llm&status=stopped")
		equal(t, "stopped calls of the model", len(stops), 1)
		contains(t, p.stderr.String(), stops[0].ID, "model-budget")
	})
}
