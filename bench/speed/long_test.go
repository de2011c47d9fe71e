//go:build long

package main

import (
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
)

func TestEveryTargetGetsAFigure(t *testing.T) {
	needs.Tool(t, "long/opa", "bin/opa")
	needs.Tool(t, "long/gateways", "bin/vmcp")
	s := settings{peers: true, history: t.TempDir()}
	// The second goes on from the first.
	for _, s.records = range []int64{300, 900} {
		if err := run(s, []string{"history"}); err != nil {
			t.Fatal(err)
		}
	}
	var names []string
	for _, m := range measures {
		names = append(names, m.name)
	}
	if table := targetsTable(quickly(t, s, names...)); strings.Contains(table, "Not measured") {
		t.Error(table)
	}
	in, _, err := openHistory(s.history)
	if err != nil {
		t.Fatal(err)
	}
	if report, err := in.verify(); err != nil || report.Size < s.records {
		t.Errorf("the history has %d records: %v", report.Size, err)
	}
}
