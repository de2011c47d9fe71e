package federation_test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

func TestNotEveryPersonCanTakeOverAPeersCalls(t *testing.T) {
	p := newPair(t)
	own := object{"to": "buyer", "boundary": object{"action": "close_account", "expiration": object{"ttl": "1h"}}}
	offered := func() bool {
		p.connect(p.key(p.seller), p.seller.Issue(object{"role": "peer", "name": "buyer", "key": p.key(p.buyer)}).Token)
		return slices.ContainsFunc(runtimetest.Get[view.Page[view.Tool]](p.buyer.Admin, "/v1/tools").Items, func(tool view.Tool) bool {
			return tool.Action == "s_close_account"
		})
	}
	contains(t, p.planner.Do(http.MethodPost, "/v1/delegations", own).Want(http.StatusForbidden).Detail, "buyer is a peer", "its owner")

	// One that was made while the peer had no token does not count either.
	p.seller.Admin.Do(http.MethodDelete, "/v1/tokens/"+p.token.ID, nil).Want(http.StatusNoContent)
	p.planner.Do(http.MethodPost, "/v1/delegations", own).Want(http.StatusCreated)
	if offered() {
		t.Error("the planner's delegation counts")
	}
	p.seller.Person("sales@seller.example").Do(http.MethodPost, "/v1/delegations", own).Want(http.StatusCreated)
	if !offered() {
		t.Error("the owner's delegation does not count")
	}
}
