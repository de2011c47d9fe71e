package federation_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/rebuild"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

func TestEqualCallsAreEachTheirOwn(t *testing.T) {
	p := newPair(t)
	p.refund(small, "succeeded used")
	p.refund(small, "succeeded used")
	first, second := p.refund(large, "running pending"), p.buyer.Agent("clerk").Execute("s_refund", large)
	if theirs(first) == theirs(second) {
		t.Fatal("two of the buyer's calls share one decision at the seller")
	}
	p.stands(2, "421")
	contains(t, string(p.seller.Export()), `"amount":10.50`)
}

func TestAPeersAskIsFollowedAcrossRestartsAndCollected(t *testing.T) {
	p := newPair(t)
	d := p.refund(large, "running pending")
	mcp := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"s_refund","arguments":` + large + `}}`
	contains(t, p.buyer.Browser().Send(http.MethodPost, "/mcp", mcp, "Content-Type", "application/json", "Accept", "application/json, text/event-stream", "Authorization", "Bearer "+p.agent.Token).Body,
		"another organisation has this call", d.ID, theirs(d))
	p.buyer.Restart()
	p.seller.Restart()
	p.refund(large, "running pending")
	p.stands(0, "200")
	contains(t, p.buyer.SignIn(call.RoleAdmin, "admin").Open("/decisions/"+d.ID).Body, "Waiting at the peer", theirs(d))

	p.planner.Do(http.MethodPost, "/v1/decisions/"+theirs(d)+"/votes", object{"vote": "approve", "args": runtimetest.Raw(small)}).WantProblem(http.StatusForbidden, "forbidden")
	p.planner.Approve(theirs(d))
	p.await(d.ID, "succeeded used")
	if again := p.refund(large, "succeeded used"); again.ID != d.ID || len(again.Executions[0].Result) == 0 {
		t.Fatalf("the repeat got %+v, not the result of %s", again, d.ID)
	}
	p.stands(1, "200")
	if got := p.seller.Admin.Decision(theirs(d)).Context.Peer; got == nil || got.Decision != d.ID {
		t.Errorf("the seller's decision cites %+v", got)
	}
	for _, rt := range []*runtimetest.Runtime{p.buyer, p.seller} {
		rt.Stop()
		st := must(store.Read(t.Context(), rt.Store))
		if differences := must(rebuild.Compare(t.Context(), st, func(int64, int64) {})); len(differences) > 0 {
			t.Error(differences)
		}
		_ = st.Close()
	}
}

// To an SDK, a redemption that is running means that its own function is to run.
func TestARedemptionThatWaitsThereIsNotTheCallersToRun(t *testing.T) {
	p := newPair(t)
	d, agent := p.agent.Propose("s_refund", large), p.agent.WithKey("once")
	agent.Redeem(d).WantProblem(http.StatusServiceUnavailable, "unavailable")
	p.planner.Approve(theirs(p.await(d.ID, "running pending")))
	p.await(d.ID, "succeeded used")
	if e := runtimetest.Decode[view.Execution](agent.Redeem(d)); e.Outcome != call.Succeeded {
		t.Errorf("the repeat got %+v", e)
	}
	p.stands(1, "200")
}

func TestSettlingACallAsFailedWithdrawsItFirst(t *testing.T) {
	p := newPair(t)
	p.cut(true)
	d, forgotten := p.refund(large, "unknown"), p.refund(`{"order_id":"A5","amount":300}`, "unknown")
	p.buyer.Admin.Report(d.Executions[0].ID, call.Failed).WantProblem(http.StatusServiceUnavailable, "unavailable")
	p.set(func(_ http.ResponseWriter, body []byte, _ func([]byte) *httptest.ResponseRecorder) bool {
		if !strings.Contains(string(body), `"step":"withdraw"`) {
			panic(http.ErrAbortHandler)
		}
		return false
	})
	p.buyer.Admin.Report(d.Executions[0].ID, call.Failed).Want(http.StatusOK)
	p.await(d.ID, "failed cancelled")

	// Past its deadline it can no longer be approved there, so a person's word is enough.
	p.cut(false)
	p.buyer.Advance(2 * time.Hour)
	p.buyer.Admin.Report(forgotten.Executions[0].ID, call.Failed).Want(http.StatusOK)
	p.stands(0, "0")
}

func TestARejectionReachesTheAgentAndAsksNobodyAgain(t *testing.T) {
	p := newPair(t)
	d := p.refund(large, "running pending")
	runtimetest.Post[view.Decision](p.planner, "/v1/decisions/"+theirs(d)+"/votes", object{"vote": "reject", "comment": "Out of stock."})
	p.await(d.ID, "failed rejected")
	contains(t, p.refund(large, "failed rejected").Executions[0].Error, "seller rejected it", "Out of stock.")
	p.stands(0, "0")
	if strings.Contains(string(p.buyer.Export()), "seller.example") {
		t.Error("the buyer's ledger names one of the seller's people")
	}
}

func TestACallIsCancelledThereBeforeItIsGivenUp(t *testing.T) {
	for name, giveUp := range map[string]func(*pair){
		"a halt": func(p *pair) {
			runtimetest.Post[object](p.buyer.Admin, "/v1/halts", object{"upstream": "seller", "reason": "A drill."})
		},
		"a revoked token": func(p *pair) {
			p.buyer.Admin.Do(http.MethodDelete, "/v1/tokens/"+p.agent.ID, nil).Want(http.StatusNoContent)
		},
		"a new policy": func(p *pair) { p.buyer.SetPolicy(strings.Replace(buyerPolicy, ", s_refund]", "]", 1)) },
		"the deadline": func(p *pair) { p.buyer.Advance(2 * time.Hour) },
	} {
		t.Run(name, func(t *testing.T) {
			p := newPair(t)
			d := p.refund(large, "running pending")
			p.cut(false)
			p.agent.Do(http.MethodPost, "/v1/decisions/"+d.ID+"/cancel", nil).WantProblem(http.StatusServiceUnavailable, "unavailable")
			giveUp(p)
			p.stands(0, "200")
			p.heal()
			p.await(d.ID, "failed cancelled")
			p.stands(0, "0")
			p.planner.Vote(theirs(d), "approve").Want(http.StatusConflict)
			p.proves(p.buyer, p.seller, d.ID)
		})
	}
}

func TestAnApprovalThatLandsFirstIsNotCancelled(t *testing.T) {
	p := newPair(t)
	d := p.refund(large, "running pending")
	p.set(func(_ http.ResponseWriter, body []byte, _ func([]byte) *httptest.ResponseRecorder) bool {
		if !strings.Contains(string(body), `"step":"withdraw"`) {
			panic(http.ErrAbortHandler)
		}
		return false
	})
	p.network.CloseClientConnections()
	p.planner.Approve(theirs(d))
	p.planner.AwaitOutcome(theirs(d))
	p.agent.Do(http.MethodPost, "/v1/decisions/"+d.ID+"/cancel", nil).WantProblem(http.StatusConflict, "conflict")
	p.await(d.ID, "succeeded used")
	p.stands(1, "200")
}

func TestAnAskEndsAtTheBuyersDeadlineEvenIfTheBuyerIsGone(t *testing.T) {
	p := newPair(t)
	d := p.refund(large, "running pending")
	p.buyer.Stop()
	p.seller.Advance(61 * time.Minute)
	p.planner.Vote(theirs(d), "approve").Want(http.StatusConflict)
	p.buyer.Restart()
	p.await(d.ID, "failed expired")
	p.stands(0, "0")
}

func TestALostReplyIsAskedForAndNeverSentAgain(t *testing.T) {
	p := newPair(t)
	p.cut(true)
	d := p.refund(small, "unknown")
	p.refund(small, "stopped")
	p.buyer.Restart()
	p.heal()
	p.await(d.ID, "succeeded used")
	if p.refund(small, "succeeded used").ID != d.ID || len(p.proposals()) != 1 {
		t.Fatalf("the call was proposed %d times", len(p.proposals()))
	}
	// The network delivers it again, and then under another token of the buyer's.
	p.token.Do(http.MethodPost, "/peer", p.proposals()[0]).Want(http.StatusOK)
	p.seller.Issue(object{"role": "peer", "name": "buyer", "key": p.key(p.buyer)}).Do(http.MethodPost, "/peer", p.proposals()[0]).Want(http.StatusOK)
	p.stands(1, "10.5")
}

func TestALostRequestIsReleasedAndCanNeverArrive(t *testing.T) {
	p := newPair(t)
	p.cut(false)
	d := p.refund(small, "unknown")
	p.stands(0, "10.5")
	p.heal()
	runtimetest.Eventually(t, "the seller has answered", func() bool { return p.agent.Decision(d.ID).Executions[0].Outcome == call.Failed })
	contains(t, p.token.Do(http.MethodPost, "/peer", p.proposals()[0]).WantProblem(http.StatusForbidden, "forbidden").Detail, "given up")
	p.stands(0, "0")
	p.proves(p.buyer, p.seller, d.ID)
}

func TestWhatIsUnknownThereIsUnknownHereUntilTheSellerSettlesIt(t *testing.T) {
	p := newPair(t)
	p.shop.LoseNextReply()
	d := p.refund(small, "unknown used")
	p.seller.Admin.Report(p.seller.Admin.Decision(theirs(d)).Executions[0].ID, call.Succeeded).Want(http.StatusOK)
	p.await(d.ID, "succeeded used")
	p.stands(1, "10.5")
	p.proves(p.buyer, p.seller, d.ID)
}

func TestOnlyADelegationThatExpiresGrants(t *testing.T) {
	p := newPair(t)
	var offered []string
	for _, tool := range runtimetest.Get[view.Page[view.Tool]](p.buyer.Admin, "/v1/tools").Items {
		offered = append(offered, tool.Action)
	}
	if got := strings.Join(offered, " "); got != "s_get_order s_refund" {
		t.Errorf("the buyer is offered %s", got)
	}
	contains(t, p.refund(`{"order_id":"A5","amount":501}`, "failed stopped").Executions[0].Error, "seller stopped it", "500")
	waiting := p.refund(large, "running pending")
	p.agent.Do(http.MethodDelete, "/v1/delegations/"+p.delegation, nil).Want(http.StatusNotFound)
	p.cut(false)
	p.buyer.Admin.Do(http.MethodDelete, "/v1/delegations/"+p.delegation, nil).Want(http.StatusServiceUnavailable)
	p.heal()
	p.buyer.Admin.Do(http.MethodDelete, "/v1/delegations/"+p.delegation, nil).Want(http.StatusNoContent)
	p.await(waiting.ID, "failed stopped")

	endless := object{"agent": "sales", "to": "buyer", "boundary": object{"action": "refund"}}
	contains(t, p.seller.Person("sales@seller.example").Do(http.MethodPost, "/v1/delegations", endless).Want(http.StatusBadRequest).Detail, "buyer is a peer", "--ttl 30d")
	// One that was made while the peer had no token does not count either.
	p.seller.Admin.Do(http.MethodDelete, "/v1/tokens/"+p.token.ID, nil).Want(http.StatusNoContent)
	p.delegate(object{"action": "refund"})
	p.connect(p.key(p.seller), p.seller.Issue(object{"role": "peer", "name": "buyer", "key": p.key(p.buyer)}).Token)
	contains(t, p.refund(small, "failed stopped").Executions[0].Error, "was revoked")
	p.delegate(object{"action": "refund", "expiration": object{"ttl": "2m"}})
	p.refund(small, "succeeded used")
	p.seller.Advance(3 * time.Minute)
	contains(t, p.refund(small, "failed stopped").Executions[0].Error, "ended at")
	p.stands(1, "10.5")
}

func TestARevokedPeerTokenLeavesACallForAPersonOrANewToken(t *testing.T) {
	p := newPair(t)
	d := p.refund(large, "running pending")
	p.seller.Admin.Do(http.MethodDelete, "/v1/tokens/"+p.token.ID, nil).Want(http.StatusNoContent)
	contains(t, p.refund(small, "failed").Executions[0].Error, "401")
	p.network.CloseClientConnections() // Only now, since a call on a connection that was just cut is unknown.
	runtimetest.Eventually(t, "the buyer gives up asking", func() bool { return p.agent.Decision(d.ID).Executions[0].Outcome != call.Running })
	p.connect(p.key(p.seller), p.seller.Issue(object{"role": "peer", "name": "buyer", "key": p.key(p.buyer)}).Token)
	p.await(d.ID, "failed stopped")
	p.stands(0, "0")
}

func TestAFactIsAReadThatTheSellerDecidesAndMasks(t *testing.T) {
	p := newPair(t, strings.Replace(buyerPolicy, "s_refund: {", "s_refund: {facts: {order: {call: s_get_order, args: {order_id: args.order_id}}}, target: facts.order.customer, ", 1))
	d := p.buyer.Admin.Decision(p.refund(small, "succeeded used").ID)
	if fact := string(d.Context.Facts["order"]); d.Context.Target != "c5" || strings.Contains(fact, "emi@") {
		t.Errorf("the target is %q, from %s", d.Context.Target, fact)
	}
	p.proves(p.seller, p.buyer, p.seller.Admin.Decisions("action=get_order")[0].ID)

	p.buyer.SetPolicy(`{actions: {s_refund: {effect: read}, x: {effect: read, facts: {f: {call: s_refund, args: {order_id: '"A5"', amount: "1"}}}}}, agents: {clerk: {boundary: {action: x}}}}`)
	id := p.agent.Propose("x", `{}`).ID
	contains(t, string(p.buyer.Admin.Do(http.MethodGet, "/v1/decisions/"+id+"/trace", nil).Body), "can only be a read")
	if n := len(p.shop.Refunds()); n != 1 {
		t.Errorf("%d refunds are paid", n)
	}
}
