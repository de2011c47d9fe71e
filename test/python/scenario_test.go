package python_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
)

func lookup(order string) toolCall { return toolCall{"lookup", runtimetest.Object{"order": order}} }

func refund(order string, amount float64) toolCall {
	return toolCall{"refund", runtimetest.Object{"order": order, "amount": amount}}
}

// story returns the decisions so far, oldest first.
func (d *desk) story() (lines []string) {
	for _, v := range slices.Backward(d.rt.Admin.Decisions("")) {
		line := fmt.Sprintf("%s %s %s: %s, %s", v.Signal.Agent, v.Signal.Action, v.Signal.Args, v.Decision, v.Status)
		if len(v.Delegation.Chain) > 0 {
			line += ", delegated"
		}
		for _, e := range v.Executions {
			line += ", " + string(e.Outcome)
		}
		lines = append(lines, strings.ReplaceAll(line, `"`, ""))
	}
	return lines
}

// Every framework must leave exactly these decisions, in this order.
var story = []string{
	"support lookup {order:A1}: act, used, succeeded",
	"support lookup {order:missing}: act, used, failed",
	"support delete_customer {customer:c1}: stop, stopped",
	"support refund {amount:640.5,order:A2}: ask, used, succeeded",
	"support refund {amount:900,order:A3}: ask, rejected",
	"support refund {amount:800,order:A4}: ask, cancelled",
	"support refund {amount:600,order:A4}: ask, used, succeeded",
	"triage refund {amount:20,order:B1}: stop, stopped",
	"billing refund {amount:20,order:B2}: act, used, delegated, succeeded",
	"billing refund {amount:60,order:B3}: stop, stopped, delegated",
	"triage refund {amount:20,order:B1}: stop, stopped",
	"billing refund {amount:20,order:B2}: act, used, delegated, succeeded",
	"billing refund {amount:60,order:B3}: stop, stopped, delegated",
}

func TestEveryFrameworkLeavesTheSameDecisions(t *testing.T) {
	t.Parallel()
	for _, framework := range []string{"claude", "openai_agents", "langgraph", "autogen"} {
		t.Run(framework, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t, framework)
			d.asks()
			d.handoffs()
			if got := d.story(); !slices.Equal(got, story) {
				t.Errorf("the decisions are\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(story, "\n"))
			}
			d.caseA9()
			if framework == "claude" {
				d.builtInTools()
			} else {
				d.delegatedAsk()
			}
			d.outage()
		})
	}
}

func (d *desk) asks() {
	s := step{Task: "refunds", Script: script{"support": {
		{lookup("A1")}, {lookup("missing")}, {{"delete_customer", runtimetest.Object{"customer": "c1"}}},
		{refund("A2", 640.5)}, {refund("A3", 900)}, {refund("A4", 800)},
	}}}
	d.wantTold(d.run(s, true, "lookup A1", "lookup missing"), "A1", "Not run: this call was stopped")

	s.Resume = true
	d.run(s, true) // Resuming is no vote.
	d.exit()

	d.vote(runtimetest.Object{"vote": "approve"})
	d.wantTold(d.run(s, true, "refund A2 640.5"), "refunded")

	s.Stream = true
	d.vote(runtimetest.Object{"vote": "reject", "comment": "Too much"})
	d.wantTold(d.run(s, true), "Not run: this call was rejected", "Too much")

	d.vote(runtimetest.Object{"vote": "approve", "args": refund("A4", 600).Args})
	d.wantTold(d.run(s, false, "refund A4 600"), "An approver changed")
}

// handoffs passes work to triage, which has no delegation, and to billing, which has one of up to 50.
func (d *desk) handoffs() {
	for _, asTool := range []bool{false, true} {
		to := func(agent string, turns ...[]toolCall) step {
			handoff := toolCall{agent, runtimetest.Object{}}
			return step{Task: fmt.Sprint(agent, asTool), AsTool: asTool, Script: script{"support": {{handoff}}, agent: turns}}
		}
		d.wantTold(d.run(to("triage", []toolCall{refund("B1", 20)}), false), "Not run: this call was stopped")
		d.run(to("billing", []toolCall{refund("B2", 20)}, []toolCall{refund("B3", 60)}), false, "refund B2 20")
	}
}

// caseA9 has four reads and one large refund in one turn. The reads run once, and there is one Ask.
func (d *desk) caseA9() {
	before := len(d.story())
	s := step{Task: "parallel", Script: script{"support": {{lookup("C1"), lookup("C2"), refund("C5", 700), lookup("C3"), lookup("C4")}}}}
	d.run(s, true, "lookup C1", "lookup C2", "lookup C3", "lookup C4")
	d.vote(runtimetest.Object{"vote": "approve"})
	s.Resume = true
	d.wantTold(d.run(s, false, "refund C5 700"), "C1", "C4", "refunded")
	if got := d.story()[before:]; len(got) != 5 {
		d.t.Errorf("one turn of five calls left\n%s", strings.Join(got, "\n"))
	}
}

// delegatedAsk pauses in the agent that was handed the work, and resumes under the same delegation.
func (d *desk) delegatedAsk() {
	s := step{Task: "disputed", Script: script{"support": {{{"billing", runtimetest.Object{}}}}, "billing": {{refund("disputed", 5)}}}}
	d.run(s, true)
	d.vote(runtimetest.Object{"vote": "approve"})
	s.Resume = true
	d.run(s, false, "refund disputed 5")
}

func (d *desk) builtInTools() {
	note, mark := filepath.Join(d.dir, "note.txt"), filepath.Join(d.dir, "mark")
	d.must(os.WriteFile(note, []byte("a governed note"), 0o600))
	s := step{Task: "built", Script: script{"support": {
		{{"Read", runtimetest.Object{"file_path": note}}}, {{"Bash", runtimetest.Object{"command": "touch " + mark}}},
	}}}
	d.wantTold(d.run(s, false), "a governed note", "Not run: this call was stopped")
	if _, err := os.Stat(mark); err == nil {
		d.t.Error("the stopped command ran")
	}
	if got := d.story(); !strings.HasSuffix(got[len(got)-2], "act, used, succeeded") {
		d.t.Errorf("the read left %q", got[len(got)-2])
	}
}

func (d *desk) outage() {
	d.rt.Stop()
	defer d.rt.Restart()
	d.wantTold(d.run(step{Task: "outage", Script: script{"support": {{lookup("D1")}}}}, false), "cannot be reached")
}
