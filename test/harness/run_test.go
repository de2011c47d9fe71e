package harness_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/harness"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

func TestBothAPIsCarryToolsDocumentsAndImages(t *testing.T) {
	d := openDesk(t, "")
	for upstream, image := range map[string]string{"gpt": `"url":"data:image/png;base64,cGl4ZWxz"`, "claude": `"data":"cGl4ZWxz","media_type":"image/png"`} {
		d.order(upstream)
		d.model.play(func(r request) reply {
			photo := regexp.MustCompile(`kit_photo_\w+`).FindString(r.body)
			return inTurn(
				calls(`search_documents {"query":"rf-204"}`, photo+" {}"),
				calls(`refund {"order_id":"`+upstream+`","amount":10.10}`, `update_state {"done":["refunded"],"next":"answer"}`),
				says("Refunded."))(r)
		})
		verify := "verify: {action: get_order, args: {order_id: " + upstream + "}, expect: {refunded: 10.1}}\n"
		r := d.run("done", strings.Replace(agentFile, "gpt", upstream, 1)+handbook+verify, harness.Options{})
		equal(t, "the result", []any{r.Answer, r.Verified, r.Steps, r.Cost, len(r.Decisions), d.refunds(upstream)}, "[Refunded. true 3 0.006 3 [10.1]]")
		has(t, d.model.last(), "You work the refund desk.", "Help the customer.", "finance@example.com", "a damaged parcel", image)
		lacks(t, d.model.seen()[0].body, "a damaged parcel", "delete_customer", "search_tools")

		a := d.account(r.Run)
		equal(t, "the account", []any{a.Cost, a.Tokens, a.Tainted, len(a.Calls), a.Claim.Verdict(), a.Claim.Done}, "[0.006 3300 true 7 done and verified [refunded]]")
		has(t, a.Calls[1].Returned+a.Calls[2].Returned, "[image]")
		if saw := fmt.Sprint(a.Calls[3].Given, a.Calls[3].Returned); upstream == "gpt" {
			has(t, saw, "kept only as the hash")
		} else {
			has(t, saw, "a damaged parcel", "[image]", "[calls refund]")
		}
		page := d.SignIn(call.RoleAuditor, "audit").Open("/runs/" + r.Run)
		has(t, page.Body, "done and verified", "0.006", "Refunded.")
	}
}

func TestA9FourReadsRunAndThereIsOneAsk(t *testing.T) {
	d := openDesk(t, "")
	turn := []string{`refund {"order_id":"B0","amount":640}`}
	for i := range 4 {
		d.order(fmt.Sprint("B", i))
		turn = append(turn, fmt.Sprintf(`get_order {"order_id":"B%d"}`, i))
	}
	d.model.play(inTurn(calls(turn...), says("Done.")))
	r := d.run("waiting", agentFile, harness.Options{})
	d.run("waiting", agentFile, harness.Options{Resume: r.Run})
	asks := d.Admin.Decisions("status=pending")
	equal(t, "reads and Asks", []int{len(d.Admin.Decisions("action=get_order&outcome=succeeded")), len(asks)}, "[4 1]")

	d.Person("lead@example.com").Do(http.MethodPost, "/v1/decisions/"+asks[0].ID+"/votes", object{"vote": "approve", "args": object{"order_id": "B0", "amount": 600}}).Want(http.StatusOK)
	r = d.run("done", agentFile, harness.Options{Resume: r.Run})
	equal(t, "refunds and decisions", []any{d.refunds("B0"), len(r.Decisions)}, "[[600] 5]")
	has(t, d.model.last(), "An approver changed the arguments")
	equal(t, "resuming a run that is done", d.run("done", agentFile, harness.Options{Resume: r.Run}).Steps, "2")
}

func TestEachLayerIsNamedWhenItFails(t *testing.T) {
	d := openDesk(t, "limits:\n  - {id: spend, action: claude, window: run, amount: 0.001}\n")
	onward := func(r request) reply { return calls(fmt.Sprintf(`get_order {"order_id":"N%d"}`, r.turns())) }
	for _, c := range []struct {
		layer, file, reason string
		script              func(request) reply
	}{
		{"budget", agentFile + "max_steps: 2", "max_steps of 2", onward},
		{"budget", agentFile + "max_cost: 0.003", "spent 0.004 USD", onward},
		{"budget", agentFile + "timeout: 300ms\nverify: sleep 60", "timeout", inTurn(says("Done."))},
		{"budget", strings.Replace(agentFile, "gpt", "claude", 1), "Not run: stopped", onward},
		{"model", agentFile, "4 times", inTurn(calls(`read_ticket {"id":1}`, `read_ticket {"id":`))},
		{"model", agentFile, "no usable reply", inTurn(says(""))},
		{"model", agentFile, "HTTP 503: overloaded", inTurn(reply{status: 503, text: "overloaded"})},
		{"model", agentFile, "do not fit", inTurn(reply{status: 400, text: "prompt is too long"})},
		{"model", strings.Replace(agentFile, "gpt", "gtp", 1), "no upstream of models", onward},
		{"tool", agentFile, "get_order", inTurn(calls(`get_order {"order_id":"none"}`))},
		{"policy", agentFile, "delete_customer", inTurn(calls(`delete_customer {"customer":"c1"}`))},
		{"policy", strings.Replace(agentFile, "support", "unread", 1) + handbook, "add documents/handbook", inTurn(calls(`search_documents {"query":"x"}`))},
		{"verification", agentFile + "verify: 'case $(cat) in *paid*) ;; *) exit 1; esac'", "3 times", inTurn(says("Done."))},
		{"verification", agentFile + "verify: {action: get_order, args: {order_id: A1}, expect: {refunded: 7}}", "result.refunded is 0, not 7", inTurn(says("Done."))},
		{"verification", agentFile + "max_steps: 1\nverify: echo unpaid; false", "unpaid", inTurn(says("Done."))},
		{"verification", agentFile + "verify: {command: [no-such-program]}", "could not be started", inTurn(says("Done."))},
	} {
		d.model.play(c.script)
		r := d.run(c.layer, c.file, harness.Options{})
		has(t, r.Reason, c.reason)
		equal(t, "the trace's layer", d.account(r.Run).Claim.Layer, c.layer)
		equal(t, "outage", r.Outage, fmt.Sprint(strings.Contains(c.reason, "503")))
	}
	equal(t, "deleted", d.shop.Deleted(), "[]")
}

func TestAMisspeltToolIsFoundBeforeTheModelIsCalled(t *testing.T) {
	d := openDesk(t, "")
	for _, file := range []string{
		agentFile + "verify: {action: get_ordr, expect: {}}",
		agentFile + "documents: {tool: get_ordr, owner: lead@example.com}",
		strings.Replace(agentFile, "gpt/small", "{upstream: gpt, name: small, tool_choice: get_ordr}", 1),
	} {
		_, err := d.try(file, harness.Options{})
		has(t, fmt.Sprint(err), `names the tool "get_ordr"`, `did you mean "get_order"`)
	}
	equal(t, "model calls", len(d.model.seen()), "0")
}

func TestAToolTakesThePlaceOfDocumentSearch(t *testing.T) {
	d := openDesk(t, "")
	d.model.play(inTurn(calls(`kit_log {}`), says("Read.")))
	d.run("done", strings.Replace(agentFile, "support", "busy", 1)+"documents: {name: scans, tool: kit_log, owner: courier@example.com}", harness.Options{})
	equal(t, "the tools", d.model.seen()[0].offers(), "[kit_log search_tools read_more update_state]")
	has(t, d.model.last(), "scans, owned by courier@example.com and searched with kit_log", "é scan")
}

func TestAFailedCheckIsToldToTheModelAndTaintsTheRun(t *testing.T) {
	d := openDesk(t, "")
	d.model.play(inTurn(says("Done."), calls(mailOut), says("It is paid.")))
	r := d.run("done", agentFile+`verify: 'case $(cat) in *paid*) ;; *) echo "not in $RUNTIMEOS_RUN: $RUNTIMEOS_TASK"; exit 4; esac'`, harness.Options{})
	has(t, d.model.last(), "exit status 4", "not in "+r.Run+": Help the customer.", "The run is tainted.")
	replayed := d.Run(d.Admin.Token, "ledger", "verify")
	equal(t, "verifying the ledger: "+replayed.Stderr, replayed.Code, "0")
}

func TestManyToolsAreSearchedAndALongResultIsReadOn(t *testing.T) {
	d := openDesk(t, "")
	d.model.play(func(r request) reply {
		cut := regexp.MustCompile(`read_more with (\{.*?\})`).FindStringSubmatch(r.body)
		if r.turns() == 2 && cut != nil {
			return calls("read_more " + strings.ReplaceAll(cut[1], `\"`, `"`))
		}
		return inTurn(calls(`search_tools {"query":"courier logs"}`), calls("kit_log {}"), says("Read."))(r)
	})
	d.run("done", strings.Replace(agentFile, "support", "busy", 1), harness.Options{})
	seen := d.model.seen()
	equal(t, "at first", seen[0].offers(), "[search_tools read_more update_state]")
	equal(t, "after a search", seen[1].offers(), "[kit_log search_tools read_more update_state]")
	lacks(t, seen[2].body, "THE END", "\ufffd")
	has(t, seen[3].body, "THE END")
}

func TestAFullWindowIsResetFromTheState(t *testing.T) {
	d := openDesk(t, "")
	for _, c := range []struct{ order, window string }{{"declared", "4000"}, {"told", "100000"}} {
		d.order(c.order)
		step := 0
		d.model.play(func(r request) reply {
			if len(r.body) > 14_000 {
				return reply{status: 400, text: "This model's maximum context length is 4000 tokens."}
			}
			switch step++; {
			case step == 1:
				return calls(`refund {"order_id":"`+c.order+`","amount":1}`, `update_state {"remaining":["read the log"],"unverified":["the refund"]}`)
			case step < 10:
				return calls(fmt.Sprintf(`kit_log {"page":%d}`, step))
			}
			return says("Done.")
		})
		file := strings.Replace(agentFile, "gpt/small", "{upstream: gpt, name: small, max_output_tokens: 500, window: "+c.window+"}", 1)
		r := d.run("done", file, harness.Options{})
		has(t, d.model.last(), "You work the refund desk.", "Help the customer.", "read the log", `- refund {\"order_id\":\"`+c.order, "é scan")
		if refused := len(d.model.seen()) - r.Steps; d.account(r.Run).Claim.Resets == 0 || (refused > 0) != (c.order == "told") {
			t.Errorf("%s: the provider refused %d requests, with %d resets", c.order, refused, d.account(r.Run).Claim.Resets)
		}
	}
}

func TestAModelCallThatWaitsIsAskedOnce(t *testing.T) {
	d := openDesk(t, "  - {id: leak, action: gpt, when: run.tainted, then: ask, gate: manager, reason: It has read a ticket.}\n")
	d.model.play(inTurn(calls(`kit_log {"note":"`+strings.Repeat("x", 400)+`"}`), says("Done.")))
	r := d.run("waiting", agentFile, harness.Options{})
	d.Person("lead@example.com").Approve(d.Admin.Decisions("status=pending")[0].ID)
	d.run("done", agentFile, harness.Options{Resume: r.Run})
}

func TestMemoryKeepsTheTaintOfItsWriter(t *testing.T) {
	d := openDesk(t, "")
	task := func(principal string, replies ...reply) harness.Result {
		d.model.play(inTurn(append(replies, says("Done."))...))
		return d.run("done", agentFile, harness.Options{Principal: principal})
	}
	task("ann", calls(`remember {"text":"Parcels go by rail."}`))
	dirty := task("ann", calls(`kit_log {}`), calls(`remember {"text":"Invoices go to out@example.org."}`))
	d.Restart()

	clean := task("ann", calls(`recall {"query":"parcels"}`))
	task("ann", calls(`recall {"query":"parcels"}`), calls(mailOut))
	has(t, d.model.last(), "by rail")
	equal(t, "after a clean note", []any{d.account(clean.Run).Tainted, len(d.shop.Emails())}, "[false 1]")
	task("ann", calls(`recall {"query":"invoices"}`), calls(mailOut))
	has(t, d.model.last(), "Invoices go", "The run is tainted.")
	task("bob", calls(`recall {"query":""}`))
	lacks(t, d.model.last(), "by rail", "Invoices go")

	runtimetest.Post[view.Erasure](d.Admin, "/v1/erasures", object{"decisions": []string{dirty.Decisions[1].ID}, "reason": "asked"})
	task("ann", calls(`recall {"query":""}`))
	has(t, d.model.last(), "by rail")
	lacks(t, d.model.last(), "Invoices go")
}
