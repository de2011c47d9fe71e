package harness

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/client"
	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/prose"
	"github.com/runtime-os/runtimeos/internal/sleep"
)

const (
	// A loop is a cycle of up to longestCycle turns. The model is warned at its second round.
	longestCycle = 4
	loopRounds   = 4
)

// affordable says why the model may not be asked again, if it may not.
func (r *run) affordable() error {
	var fault string
	var rejected bool
	if n := len(r.Turns); n > 0 {
		fault, rejected = strings.CutPrefix(r.Turns[n-1].Feedback, notDone)
	}
	switch {
	case r.Steps >= r.agent.MaxSteps && rejected:
		return fail(LayerVerification, "It has taken its max_steps of %d, and its answer failed a check. %s", r.agent.MaxSteps, call.Shorten(prose.OneLine(fault), 600))
	case r.Steps >= r.agent.MaxSteps:
		return fail(LayerBudget, "It has taken its max_steps of %d, and is not done.", r.agent.MaxSteps)
	case r.agent.MaxCost != nil && r.Cost.Cmp(*r.agent.MaxCost) >= 0:
		return fail(LayerBudget, "It has spent %s USD, and its max_cost is %s.", r.Cost, r.agent.MaxCost)
	}
	return nil
}

// finish closes a turn, and stops a run that goes round in a loop. A read that
// finds something new is progress. An effect is the same whatever it returns.
func (r *run) finish(t *turn) error {
	t.Over = true
	digest, layer, names := sha256.New(), LayerModel, []string{}
	for _, c := range t.Calls {
		fmt.Fprintf(digest, "%q %q %q", c.Name, c.Args, c.out.failed)
		if r.tools.reads(c.Name) && c.out.failed == "" {
			fmt.Fprintf(digest, "%q %q", c.out.text, c.out.images)
		}
		if layer = cmp.Or(c.out.failed, layer); !slices.Contains(names, c.Name) {
			names = append(names, c.Name)
		}
	}
	r.Recent = append(r.Recent[max(len(r.Recent)+1-longestCycle*loopRounds, 0):], hex.EncodeToString(digest.Sum(nil)[:4]))
	switch n := rounds(r.Recent); {
	case n >= loopRounds && len(names) == 0:
		return fail(LayerModel, "The model gave no usable reply, %d times over.", n)
	case n >= loopRounds:
		return fail(layer, "It went round the same steps %d times, the last being %s.", n, strings.Join(names, " and "))
	case n > 1 && len(names) > 0:
		t.Feedback = "You are repeating the same steps, with the same results. Try another way, or say why the goal cannot be reached."
	}
	return nil
}

// rounds returns how many times over the list ends with one cycle.
func rounds(recent []string) int {
	most := 1
	for cycle := 1; cycle <= longestCycle; cycle++ {
		same := 0
		for i := len(recent) - 1; i >= cycle && recent[i] == recent[i-cycle]; i-- {
			same++
		}
		most = max(most, 1+same/cycle)
	}
	return most
}

// waiting is the error of a step that needs a person: to vote, or to settle an unknown outcome.
type waiting struct{ on []client.Decision }

func (w *waiting) Error() string {
	var sentences []string
	for _, d := range w.on {
		if d.Status == client.Pending {
			sentences = append(sentences, fmt.Sprintf("%q waits for approval (%s).", d.Title, d.ID))
		} else {
			sentences = append(sentences, fmt.Sprintf("The outcome of %q is unknown, until a person settles it (%s).", d.Title, d.ID))
		}
	}
	return strings.Join(sentences, " ")
}

// wait saves the state, and returns once the first of the calls has moved on.
func (r *run) wait(ctx context.Context, w *waiting) error {
	if !r.options.Wait {
		return &halt{reason: w.Error(), waits: w.on}
	}
	r.Status, r.Reason = Waiting, w.Error()
	if err := r.save(ctx); err != nil {
		return err
	}
	d := w.on[0]
	r.report(Event{Kind: "wait", Text: r.Reason, Decision: d.ID, Waits: w.on})
	var err error
	if d.Status == client.Pending {
		_, err = r.client.Wait(ctx, d.ID)
	}
	for pause := 100 * time.Millisecond; err == nil && outcomeOf(d) == client.Unknown; pause = min(2*pause, 5*time.Second) {
		if sleep.For(ctx, pause) {
			d, err = r.client.Decision(ctx, d.ID)
		} else {
			err = ctx.Err()
		}
	}
	if r.since = time.Now(); err != nil {
		return err
	}
	r.Status, r.Reason = Working, ""
	return r.save(ctx)
}
