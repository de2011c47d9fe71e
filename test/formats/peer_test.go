package formats_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

const trading = `
actions:
  get_order: {effect: read}
  refund: {effect: update}
  "their_*": {effect: update}
agents:
  clerk: {owner: ana@example.com, boundary: {action: [read, update], delegate_to: [partner]}}
  partner: {owner: ana@example.com}
rules:
  - {id: refunds, action: refund, then: ask}
gates:
  manager: {risk: medium, approvers: [bo@example.com]}
people: {ana@example.com: {}, bo@example.com: {}}
`

func ledgerKey(rt *runtimetest.Runtime) string {
	return runtimetest.Get[view.Page[view.Key]](rt.Admin, "/v1/ledger/keys").Items[0].Key
}

// reconfigure restarts a Runtime with more upstreams, and returns what takes them out again.
func reconfigure(rt *runtimetest.Runtime, upstreams string) (undo func()) {
	was := string(must(os.ReadFile(rt.Config)))
	set := func(text string) {
		rt.WriteFile(filepath.Base(rt.Config), text)
		rt.Restart()
	}
	set(regexp.MustCompile(`(?m)^upstreams:.*\n`).ReplaceAllString(was, "") + "upstreams:\n" + upstreams)
	return func() { set(was) }
}

// twoOrganisationsCallEachOther leaves citations and proofs of both sides of a call in the ledger.
func twoOrganisationsCallEachOther(t *testing.T, rt *runtimetest.Runtime, shopURL string) {
	other := runtimetest.Start(t, runtimetest.Options{Policy: trading, Now: rt.Now(), Hold: -1, Upstreams: []config.Upstream{{Name: "shop", URL: shopURL}}})
	rt.SetPolicy(trading)
	buy := func(buyer, seller *runtimetest.Runtime, args string) *runtimetest.Client {
		token := seller.Issue(object{"role": "peer", "name": "partner", "key": ledgerKey(buyer)})
		post(seller.Person(ana), "/v1/delegations", object{"agent": "clerk", "to": "partner", "boundary": object{"action": "refund", "expiration": object{"ttl": "1h"}}})
		defer reconfigure(buyer, fmt.Sprintf("  seller: {type: peer, url: %q, key: %q, prefix: their_, headers: {Authorization: Bearer %s}}\n", seller.URL, ledgerKey(seller), token.Token))()
		d := buyer.Agent("clerk").Execute("their_refund", args)
		seller.Person(bo).Approve(d.Executions[0].Peer.Decision)
		buyer.Admin.AwaitOutcome(d.ID)
		return token
	}
	buy(rt, other, `{"order_id":"A5","amount":1}`)
	token := buy(other, rt, `{"order_id":"A5","amount":2}`)

	core, never := rt.Server().Runtime(), record.Citation{Origin: ledger.OriginOf(ledgerKey(other)), Execution: record.ExecutionID.New(rt.Now(), 1)}
	must(core.FindForPeer(t.Context(), must(core.Authenticate(t.Context(), token.Token)), lifecycle.PeerCall{Cites: never, Started: rt.Now()}, true))
	other.Stop()
}
