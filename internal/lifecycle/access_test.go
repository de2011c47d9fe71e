package lifecycle_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/view"
)

func TestAnOwnerCannotSettleTheirOwnCallUnderAnotherSpelling(t *testing.T) {
	w := newWorld(t, office, "pay")
	w.always(lifecycle.Reply{Outcome: call.Unknown})
	olga := w.as(call.RolePerson, "olga")
	own := w.call(w.run(lifecycle.RunRequest{Agent: "clerk", Principal: "Olga"}), "pay", payment("a", 5))
	w.wantRefusal(w.report(olga, own.Executions[0], call.Failed), lifecycle.CodeForbidden)
	other := w.call(w.run(lifecycle.RunRequest{Agent: "clerk", Principal: "pia"}), "pay", payment("b", 5))
	w.must(w.report(olga, other.Executions[0], call.Failed))
}

func TestSigningOutStopsTheAsksUnderAPersonsDelegation(t *testing.T) {
	w := newWorld(t, office)
	pia := w.as(call.RolePerson, "pia")
	link, err := w.delegate(pia, "clerk", `{"action":"pay"}`, "")
	w.must(err)
	asked := w.want(w.under(link, w.as(call.RoleAgent, "clerk"), "pay", payment("a", 500)), view.Pending)
	w.must(w.SignOut(ctx, pia))
	w.want(w.get(w.admin, asked.ID), view.Stopped)
}

func TestNobodyIsOfferedAnEditOfAModelsCall(t *testing.T) {
	w, clerk := meteredWorld(t, "", 0)
	w.publish(strings.Replace(modelPolicy, "llm: {effect: send", "llm: {effect: send, risk: medium, editable: [worst]", 1))
	asked := w.want(w.call(clerk, "llm", prompt(1)), view.Pending)
	options, err := w.Options(ctx, w.as(call.RolePerson, "max"), asked.ID)
	if err != nil || !options.Approve || options.Editable != nil || slices.Contains(asked.Gates[0].Options, "edit") {
		t.Fatalf("got %+v and %v, %v", options, asked.Gates[0].Options, err)
	}
}
