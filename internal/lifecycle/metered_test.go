package lifecycle_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/view"
)

const modelPolicy = `
actions:
  llm: {effect: send}
  mail: {effect: send}
agents:
  clerk: {boundary: {action: send}}
gates:
  manager: {risk: medium, approvers: manager}
people:
  max: {roles: [manager]}
`

// pricing takes a call's worst case from its argument "worst".
type pricing struct{ *world }

func (pricing) Quote(args call.Args, _ json.RawMessage) (lifecycle.Quote, error) {
	q := lifecycle.Quote{Args: args, Withhold: []string{"prompt"}, Target: "small", Unpriced: "add prices.small"}
	if worst, ok := args.Fields()["worst"].(json.Number); ok {
		amount, err := call.ParseDecimal(string(worst))
		q.Amount = &amount
		return q, err
	}
	return q, nil
}

func meteredWorld(t *testing.T, more string, hold time.Duration) (*world, call.Caller) {
	w := newWorld(t, modelPolicy+more, "llm")
	w.restartWith(func(o *lifecycle.Options) { o.Upstreams["up"], o.Hold = pricing{w}, hold })
	return w, w.as(call.RoleAgent, "clerk")
}

func prompt(worst any) string { return fmt.Sprintf(`{"prompt":"the secret plan","worst":%v}`, worst) }

func costing(cost int64) lifecycle.Reply {
	reply := succeeded(`{}`)
	reply.Cost = new(call.DecimalOf(cost))
	return reply
}

func TestAMeteredCallReservesItsWorstCaseAndSettlesToItsCost(t *testing.T) {
	w, clerk := meteredWorld(t, `
limits: [{id: budget, action: llm, window: day, amount: 20}]
rules: [{id: tainted, action: mail, when: run.tainted, then: stop}]`, 0)
	w.replies(func(job lifecycle.Job) lifecycle.Reply {
		if used := w.used()["budget "]; used != "10" || string(job.Args.Raw()) != prompt(10) {
			t.Errorf("while it runs the total is %s, and it was sent %s", used, job.Args.Raw())
		}
		return costing(3)
	})
	if d := w.want(w.call(clerk, "llm", prompt(10)), view.Used); d.Executions[0].Cost != "3" || d.Context.Target != "small" {
		t.Fatalf("got %+v", d)
	}
	w.wantUsed("budget ", "3")
	w.want(w.call(clerk, "llm", prompt(18)), view.Stopped, "budget")
	if d := w.want(w.call(clerk, "llm", prompt("null")), view.Stopped, "budget"); !strings.Contains(d.Reasons[0].Message, "prices.small") {
		t.Fatalf("the reason does not name the fix: %+v", d.Reasons)
	}

	w.always(lifecycle.Reply{Outcome: call.Failed, NoEffect: true, Error: "It could not connect."})
	w.call(clerk, "llm", prompt(5))
	w.wantUsed("budget ", "3")
	w.always(lifecycle.Reply{Outcome: call.Unknown, Error: "The stream was cut."})
	for _, total := range []string{"8", "13"} {
		if d := w.want(w.call(clerk, "llm", prompt(5)), view.Used); d.Executions[0].Outcome != call.Failed {
			t.Fatalf("got %+v", d.Executions)
		}
		w.wantUsed("budget ", total)
	}
	w.want(w.propose(clerk, "mail", `{}`), view.Permitted)
	if bytes.Contains(w.export(), []byte("secret plan")) {
		t.Fatal("the prompt is in the ledger")
	}
}

func TestAnApprovedMeteredCallRunsOnceWhenItsCallerRepeatsIt(t *testing.T) {
	w, clerk := meteredWorld(t, `limits: [{id: budget, action: llm, window: day, amount: 5, over: ask}]`, 0)
	w.always(costing(7))
	asked := w.want(w.call(clerk, "llm", prompt(10)), view.Pending)
	w.want(w.approve(w.as(call.RolePerson, "max"), asked.ID), view.Permitted)
	w.wantEffects(0)
	w.want(w.call(clerk, "llm", `{"prompt":"another","worst":10}`), view.Pending)

	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			d, err := w.Propose(ctx, clerk, lifecycle.Signal{Action: "llm", Args: w.args(prompt(10)), Execute: true, Live: "the stream"})
			if err != nil || (d.ID == asked.ID) != (d.Status == view.Used) {
				t.Errorf("got %+v, %v", d, err)
			}
		})
	}
	wg.Wait()
	w.wantEffects(1)
	if job := w.sent[0]; string(job.Args.Raw()) != prompt(10) || job.Live != "the stream" {
		t.Fatalf("it was sent %+v", job)
	}
	w.wantUsed("budget ", "7")
	if bytes.Contains(w.export(), []byte("secret plan")) {
		t.Fatal("the prompt is in the ledger")
	}
}

func TestAHeldMeteredCallRunsAsSoonAsItIsApproved(t *testing.T) {
	w, clerk := meteredWorld(t, `rules: [{id: all, action: llm, then: ask}]`, time.Minute)
	manager := w.as(call.RolePerson, "max")
	w.want(w.signal(clerk, lifecycle.Signal{
		Action: "llm", Args: w.args(prompt(1)), Execute: true, Waiting: func(d view.Decision) { w.approve(manager, d.ID) },
	}), view.Used)
	w.wantEffects(1)
}

func TestARuleReadsAPromptThatIsNotRecorded(t *testing.T) {
	w, clerk := meteredWorld(t, `rules: [{id: plans, action: llm, when: 'args.prompt.contains("secret")', then: stop}]`, 0)
	w.want(w.call(clerk, "llm", prompt(1)), view.Stopped, "rule")
	w.want(w.call(clerk, "llm", `{"prompt":"an open plan","worst":1}`), view.Used)
	if export := w.export(); bytes.Contains(export, []byte("secret plan")) || bytes.Contains(export, []byte("open plan")) {
		t.Fatal("a prompt is in the ledger")
	}
}

func TestARecheckNeverJudgesAHashAsAPrompt(t *testing.T) {
	w, clerk := meteredWorld(t, `rules: [{id: all, action: llm, then: ask}]`, 0)
	asked := w.call(clerk, "llm", prompt(1))
	w.publish(modelPolicy + `rules: [{id: all, action: llm, then: ask}, {id: long, action: llm, when: size(args.prompt) > 5, then: stop}]`)
	w.want(w.approve(w.as(call.RolePerson, "max"), asked.ID), view.Stopped, "error")
}

func TestAnAskShowsItsPromptToTheApproverAndNotInExports(t *testing.T) {
	w, clerk := meteredWorld(t, `rules: [{id: plans, action: llm, when: 'args.prompt.endsWith("plan")', then: ask}]`, 0)
	manager := w.as(call.RolePerson, "max")
	asked := w.get(manager, w.call(clerk, "llm", prompt(1)).ID)
	w.approve(manager, asked.ID)
	w.want(w.call(clerk, "llm", prompt(1)), view.Used)
	if !bytes.Contains(asked.Signal.Args, []byte("secret plan")) || bytes.Contains(w.export(), []byte("secret plan")) {
		t.Fatalf("the approver saw %s, or the export has it", asked.Signal.Args)
	}
}
