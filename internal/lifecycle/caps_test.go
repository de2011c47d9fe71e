package lifecycle_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/view"
)

func cappedWorld(t *testing.T, caps lifecycle.Caps) (w *world, clerk, aide call.Caller) {
	w = newWorld(t, payments, "pay")
	w.restartWith(func(o *lifecycle.Options) { o.Caps = caps })
	return w, w.as(call.RoleAgent, "clerk"), w.as(call.RoleAgent, "aide")
}

func (w *world) try(who call.Caller, action, args string) error {
	return second(w.Propose(ctx, who, lifecycle.Signal{Action: action, Args: w.args(args)}))
}

func TestTheCapOnCallsUnderWayIsEachAgentsOwn(t *testing.T) {
	w, clerk, aide := cappedWorld(t, lifecycle.Caps{InFlight: 2})
	started, release := make(chan bool), make(chan bool)
	w.replies(func(lifecycle.Job) lifecycle.Reply {
		started <- true
		<-release
		return succeeded(`{}`)
	})
	var wg sync.WaitGroup
	for i := range 2 {
		wg.Go(func() { w.call(clerk, "pay", payment("ann", i+1)) })
		<-started
	}
	refused, other := w.try(clerk, "look", `{}`), w.try(aide, "look", `{}`)
	close(release)
	wg.Wait()
	w.wantRefusal(refused, lifecycle.CodeTooMany)
	w.must(other)
	w.must(w.try(clerk, "look", `{}`))
}

func TestTheCapOnWaitingAsksHoldsOnlyNewAsks(t *testing.T) {
	w, clerk, _ := cappedWorld(t, lifecycle.Caps{Waiting: 2})
	first := w.call(clerk, "pay", payment("ann", 7000))
	w.call(clerk, "pay", payment("bob", 7000))
	w.restartWith(w.adjust)
	w.wantRefusal(w.try(clerk, "pay", payment("cy", 7000)), lifecycle.CodeTooMany)
	w.want(w.call(clerk, "pay", payment("bob", 7000)), view.Pending)
	w.want(w.propose(clerk, "pay", payment("cy", 1)), view.Permitted)
	w.approve(w.as(call.RolePerson, "max"), first.ID)
	w.want(w.propose(clerk, "pay", payment("cy", 7000)), view.Pending)
}

func TestTheCapOnBytesCountsTheLastMinute(t *testing.T) {
	w, clerk, aide := cappedWorld(t, lifecycle.Caps{BytesPerMinute: 100_000})
	large := fmt.Sprintf(`{"note":%q}`, strings.Repeat("x", 60_000))
	w.must(w.try(clerk, "undeclared", large))
	w.pass(30 * time.Second)
	w.must(w.try(clerk, "undeclared", large))
	w.pass(29 * time.Second)
	w.wantRefusal(w.try(clerk, "look", `{}`), lifecycle.CodeTooMany)
	w.must(w.try(aide, "look", large))
	w.pass(time.Second)
	w.must(w.try(clerk, "look", `{}`))
}

type room struct{ full atomic.Bool }

func (r *room) Enough() bool { return !r.full.Load() }

func TestTheDisksReserveIsForOutcomesAndHalts(t *testing.T) {
	w, disk := newWorld(t, payments), &room{}
	w.restartWith(func(o *lifecycle.Options) { o.Room = disk })
	clerk, manager := w.as(call.RoleAgent, "clerk"), w.as(call.RolePerson, "max")
	permitted, waiting := w.propose(clerk, "pay", payment("ann", 1)), w.propose(clerk, "pay", payment("ann", 7000))
	running, err := w.redeem(clerk, w.propose(clerk, "pay", payment("bob", 1)))
	w.must(err)

	disk.full.Store(true)
	w.wantRefusal(w.try(clerk, "look", `{}`), lifecycle.CodeUnavailable)
	w.wantRefusal(second(w.redeem(clerk, permitted)), lifecycle.CodeUnavailable)
	w.wantRefusal(second(w.Vote(ctx, manager, waiting.ID, lifecycle.Ballot{Approve: true})), lifecycle.CodeUnavailable)
	w.must(w.report(clerk, running, call.Succeeded))
	w.must(second(w.Halt(ctx, w.admin, lifecycle.HaltRequest{Agent: "aide", Reason: "It fills the disk."})))

	disk.full.Store(false)
	w.must(second(w.redeem(clerk, permitted)))
}
