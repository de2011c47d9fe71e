package faults_test

import (
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

// claim asks for part of something that has an end: an account's limit, or a permit's uses.
type claim struct {
	on           string
	amount, most int
}

// counter is what one machine would do: grant a claim exactly when it fits.
var counter = porcupine.Model{
	Partition: func(history []porcupine.Operation) [][]porcupine.Operation {
		parts := map[string][]porcupine.Operation{}
		for _, op := range history {
			on := op.Input.(claim).on
			parts[on] = append(parts[on], op)
		}
		return slices.Collect(maps.Values(parts))
	},
	Init: func() any { return 0 },
	Step: func(state, input, output any) (bool, any) {
		used, c := state.(int), input.(claim)
		if used+c.amount > c.most {
			return !output.(bool), used
		}
		return output.(bool), used + c.amount
	},
}

func TestTheModelRefusesAnOverspendAndANeedlessRefusal(t *testing.T) {
	for second, granted := range map[int]bool{2: true, 1: false} {
		history := []porcupine.Operation{
			{Input: claim{"a", 1, 2}, Output: true, Call: 0, Return: 3},
			{Input: claim{"a", second, 2}, Output: granted, Call: 1, Return: 2},
		}
		if porcupine.CheckOperations(counter, history) {
			t.Errorf("%+v passes", history)
		}
	}
}

func verify(t *testing.T, p *runtimetest.Process) {
	t.Helper()
	if out := p.Run("", "ledger", "verify"); out.Code != 0 {
		t.Fatalf("ledger verify ended with %d:\n%s%s", out.Code, out.Stdout, out.Stderr)
	}
}

func decisions(p *runtimetest.Process) map[string]view.Decision {
	all := map[string]view.Decision{}
	for cursor := ""; ; {
		page := runtimetest.Get[view.Page[view.Decision]](p.Admin, "/v1/decisions?limit=500"+cursor)
		for _, d := range page.Items {
			all[d.ID] = d
		}
		if page.Next == "" {
			return all
		}
		cursor = "&cursor=" + url.QueryEscape(page.Next)
	}
}

// audit stops the load, and holds what it was told, and what the bank did, against the ledger.
func audit(t *testing.T, p *runtimetest.Process, l *load, b *bank) {
	t.Helper()
	l.stop()
	runtimetest.Eventually(t, "no call is running", func() bool {
		return len(p.Admin.Decisions("outcome=running&action=pay"))+len(p.Admin.Decisions("outcome=running&action=wire")) == 0
	})
	verify(t, p)
	stored := decisions(p)
	for _, was := range l.answered {
		is := stored[was.ID]
		if is.Decision != was.Decision || is.LedgerIndex != was.LedgerIndex || string(is.Signal.Args) != string(was.Signal.Args) || len(is.Executions) < len(was.Executions) {
			t.Fatalf("the answer was %+v\nand the ledger has %+v", was, is)
		}
	}
	for id, executions := range l.redeemed {
		var recorded []string
		for _, e := range stored[id].Executions {
			recorded = append(recorded, e.ID)
		}
		if slices.Sort(executions); !slices.Equal(executions, recorded) {
			t.Fatalf("%s was redeemed as %v, and the ledger has %v", id, executions, recorded)
		}
	}
	unknown := auditEffects(t, stored, b.all())
	if result := porcupine.CheckOperationsTimeout(counter, l.history, time.Minute); result != porcupine.Ok {
		t.Errorf("the history of permits and limits is not linearizable: %s", result)
	}
	refused := 0
	for _, op := range l.history {
		if !op.Output.(bool) && op.Input.(claim).most == ceiling {
			refused++
		}
	}
	if refused == 0 || len(b.all()) == 0 {
		t.Error("the load never reached a limit, or had no effect")
	}
	t.Logf("%d decisions, %d effects, %d unknown outcomes; %d operations are linearizable", len(stored), len(b.all()), unknown, len(l.history))
}

func auditEffects(t *testing.T, stored map[string]view.Decision, effects []transfer) (unknown int) {
	t.Helper()
	possible := map[transfer]call.Outcome{}
	for _, d := range stored {
		var args transfer
		if err := json.Unmarshal(d.Signal.Args, &args); err != nil {
			t.Fatal(err)
		}
		for _, e := range d.Executions {
			if d.Signal.Execute && e.Cost != "0" {
				possible[args] = e.Outcome
			}
		}
	}
	done, sums := map[transfer]bool{}, map[string]int{}
	for _, effect := range effects {
		switch sums[effect.Account] += effect.Amount; {
		case done[effect]:
			t.Errorf("%+v happened twice", effect)
		case possible[effect] == "":
			t.Errorf("%+v happened, and no execution is charged for it", effect)
		case sums[effect.Account] > ceiling:
			t.Errorf("%+v took its account past the limit", effect)
		}
		done[effect] = true
	}
	for args, outcome := range possible {
		if outcome == call.Succeeded && !done[args] {
			t.Errorf("%+v is recorded as done, and never happened", args)
		}
		if outcome == call.Unknown {
			unknown++
		}
	}
	return unknown
}
