package expr_test

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/expr"
)

func largeVars() *expr.Vars {
	list := make([]any, 50000)
	table := map[string]any{}
	for i := range list {
		list[i] = json.Number(strconv.Itoa(i))
		table[strconv.Itoa(i)] = true
	}
	return &expr.Vars{Run: &run{}, Args: map[string]any{
		"list": list, "table": table, "text": strings.Repeat("a", 1<<20), "line": strings.Repeat("env ", 1<<19),
	}}
}

// doubling applies step, which uses x twice, 60 times over.
func doubling(first, step, last string) string {
	return fmt.Sprintf("cel.bind(x, %s, %s%s%s", first, strings.Repeat("cel.bind(x, "+step+", ", 60), last, strings.Repeat(")", 61))
}

func TestPassingTheCostLimitIsAnError(t *testing.T) {
	vars := largeVars()
	for name, source := range map[string]string{
		"nested loops":       "args.list.all(a, args.list.all(b, true))",
		"not discarded":      "args.list.exists(a, -a - 1 in args.list) || true",
		"loops over a map":   "args.list.all(a, args.table.exists(k, true))",
		"pairs":              "args.list.hasAll(args.list)",
		"growing text":       doubling("action + 'a'", "x + x", "x"),
		"growing list":       doubling("[action]", "x + x", "x"),
		"growing tree":       doubling("[action]", "[x, x]", "x"),
		"comparing trees":    doubling("[action]", "[x, x]", "x == x"),
		"replace":            "args.text.replace('', args.text)",
		"join":               "args.list.map(x, 'a').join(args.text)",
		"search":             "args.text.indexOf(args.text.substring(500000) + 'b')",
		"regular expression": "args.text.matches('(a|aa){500}b')",
		"shell line":         "commands(args.line)",
		"questions":          "args.list.all(a, !run.did('x'))",
	} {
		t.Run(name, func(t *testing.T) {
			if got := outcome(compile(t, source), vars); !strings.Contains(got, "cost limit") {
				t.Errorf("got %.200s", got)
			}
		})
	}
}

func TestLargeInputsFitTheCostLimit(t *testing.T) {
	vars := largeVars()
	for _, source := range []string{
		"args.list.filter(x, x % 2 == 0).map(x, x * 0.01).sum() == 6249750",
		"49999 in args.list && '49999' in args.table && args.table.all(k, v, v)",
		"args.list.map(x, 1).sum() == 50000 && args.list.transformMap(i, x, 1).size() == 50000",
		"args.list.transformMapEntry(i, x, {x: 1}).size() == 50000",
		"args.list.distinct().sort().size() == 50000",
		"!args.text.lowerAscii().contains('secret') && !args.text.matches('(?i)password|token') && links(args.text) == []",
	} {
		if got := outcome(compile(t, source), vars); got != "true" {
			t.Errorf("%s: %s", source, got)
		}
	}
}
