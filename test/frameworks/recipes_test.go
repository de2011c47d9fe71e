package frameworks_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
	"github.com/runtime-os/runtimeos/internal/view"
)

func recipes(t *testing.T) (names []string) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(needs.Root(t), "examples", "frameworks", "*.py"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no recipes: %v", err)
	}
	for _, path := range paths {
		names = append(names, filepath.Base(path))
	}
	return names
}

func eachRecipe(t *testing.T, test func(t *testing.T, recipe string)) {
	for _, recipe := range recipes(t) {
		t.Run(recipe, func(t *testing.T) {
			t.Parallel()
			test(t, recipe)
		})
	}
}

// decisions lists the decisions that match a query, oldest first.
func (d *desk) decisions(query string) string {
	var lines []string
	for _, got := range slices.Backward(d.Admin.Decisions(query)) {
		lines = append(lines, fmt.Sprintf("%s %s %s", got.Decision, got.Status, got.Signal.Args))
	}
	return strings.Join(lines, "\n")
}

func TestEveryRecipeLeavesTheSameDecisions(t *testing.T) {
	const (
		small    = `{"order_id":"A1","amount":19.99}`
		final    = `{"order_id":"A3","amount":249.5}`
		large    = `{"order_id":"A2","amount":640.5}`
		edited   = `{"order_id":"A2","amount":612.5}`
		doubtful = `{"order_id":"A4","amount":30.5}`
		awkward  = `{"from":"é<\n","order-id":9007199254740993,"options":{"a":[1,null]},"range":{"low":0.1}}`
	)
	eachRecipe(t, func(t *testing.T, recipe string) {
		d := openDesk(t, briefly)
		p := d.run(recipe, "Work through the tickets.")
		p.await()

		contains(t, p.call("refund", small), "refunded", "19.99")
		d.wantRefunds("A1=19.99")

		contains(t, p.call("refund", final), "Not run: this call was stopped", "The contract does not cover this refund.")

		waits := p.call("refund", doubtful)
		contains(t, waits, "Not run yet", "The fraud score is [hidden].")
		runtimetest.Post[view.Decision](d.Person("risk@example.com"), "/v1/decisions/"+decisionID.FindString(waits)+"/votes",
			object{"vote": "reject", "comment": "Ask for a photo first"})
		contains(t, p.call("refund", doubtful), "Not run: this call was rejected", "Ask for a photo first")

		waits = p.call("refund", large)
		contains(t, waits, "Not run yet", "Refunds over 500 need a manager.")
		d.wantRefunds("A1=19.99")
		runtimetest.Post[view.Decision](d.Person("support-lead@example.com"), "/v1/decisions/"+decisionID.FindString(waits)+"/votes",
			object{"vote": "approve", "args": runtimetest.Raw(edited)})
		contains(t, p.call("refund", large), "Runtime OS: this call was approved", "612.5")

		p.call("search", awkward)
		equal(t, "the search", d.decisions("action=search"), "act used "+awkward)

		p.turn.say("Two refunds are paid.")
		equal(t, "how the program ended", p.wait(), nil)
		equal(t, "its output", strings.TrimSpace(p.stdout.String()), "Two refunds are paid.")
		d.wantRefunds("A1=19.99 A2=612.5")
		equal(t, "the decisions", d.decisions("action=refund"), strings.Join([]string{
			"act used " + small,
			"stop stopped " + final,
			"ask rejected " + doubtful,
			"ask cancelled " + large,
			"ask used " + edited,
		}, "\n"))

		usage := runtimetest.Get[view.Page[view.Usage]](d.Admin, "/v1/usage?group_by=agent").Items
		equal(t, "groups of usage", len(usage), 1)
		equal(t, "the model's usage", usage[0], view.Usage{
			Agent: "support", Calls: 8, Tokens: 880, InputTokens: 800, OutputTokens: 80, Cost: "0.0016",
		})
	})
}

func TestTheManualShowsWhatIsTested(t *testing.T) {
	read := func(path string) string {
		data, err := os.ReadFile(filepath.Join(needs.Root(t), filepath.FromSlash(path)))
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	manual := read("docs/frameworks.md")
	for _, recipe := range recipes(t) {
		if !strings.Contains(manual, "```python\n"+read("examples/frameworks/"+recipe)+"```\n") {
			t.Errorf("docs/frameworks.md differs from %s", recipe)
		}
	}
	for _, line := range strings.Split(read("examples/frameworks/requirements.txt"), "\n") {
		if name, version, pinned := strings.Cut(line, "=="); pinned && !strings.Contains(manual, "`"+name+"` "+version) {
			t.Errorf("docs/frameworks.md does not name %s", line)
		}
	}
}
