package main

import (
	"fmt"
	"slices"
)

// goal is a target, with the figure that it is judged by.
type goal struct {
	measure, what string
	of            func(figures) series
	least, most   float64 // one is set
	// timeless says that other work on the machine does not move the figure.
	timeless bool
}

func ratio(a, b string) func(figures) series {
	return func(f figures) series { return f[a].over(f[b]) }
}

func plain(name string) func(figures) series { return func(f figures) series { return f[name] } }

var goals = []goal{
	{measure: "decisions", what: "Decisions a second, over OPA with logging off", of: ratio("runtime/64/rate", "opa/64/rate"), least: 1},
	{measure: "decisions", what: "The same, over OPA with its decision log", of: ratio("runtime/64/rate", "opa-log/64/rate"), least: 1.5},
	{measure: "decisions", what: "Median latency at one connection, over OPA's plus 1.5 `fdatasync`", most: 1, of: func(f figures) series {
		return f["runtime/1/p50_ms"].over(f["opa/1/p50_ms"].with(f["sync_ms"], func(opa, sync float64) float64 { return opa + 1.5*sync }))
	}},
	{measure: "decisions", what: "p99 at 64 connections, over OPA's", of: ratio("runtime/64/p99_ms", "opa/64/p99_ms"), most: 1},
	{measure: "gateway", what: "MCP calls a second, over ToolHive", of: ratio("runtime/64/rate", "toolhive/64/rate"), least: 1},
	{measure: "gateway", what: "The same, over ContextForge", of: ratio("runtime/64/rate", "contextforge/64/rate"), least: 1},
	{measure: "decide", what: "The rate of `Decide` alone, over OPA's prepared query", of: ratio("opa/us", "runtime/us"), least: 1},
	{measure: "decide", what: "The same, over cedar-go", of: ratio("cedar/us", "runtime/us"), least: 1},
	{measure: "scale", what: "Throughput with many rules, over the small case", of: ratio("rules/64/rate", "small/64/rate"), least: 0.8},
	{measure: "scale", what: "The same with many waiting Asks", of: ratio("asks/64/rate", "small/64/rate"), least: 0.8},
	{measure: "scale", what: "The same with many records", of: ratio("records/64/rate", "small/64/rate"), least: 0.8},
	{measure: "scale", what: "Start to ready with many records, over an empty store", of: ratio("records/start_ms", "small/start_ms"), most: 2},
	{measure: "audit", what: "The rate of `ledger verify`, over that of deciding", of: ratio("verify/rate", "deciding/64/rate"), least: 20},
	{measure: "audit", what: "The rate of `replay`, over that of deciding", of: ratio("replay/rate", "deciding/64/rate"), least: 5},
	{measure: "decisions", what: "Memory when idle, MB", of: plain("runtime/idle_mb"), most: 60},
	{measure: "decisions", what: "Peak memory under decisions, MB", of: plain("runtime/peak_mb"), most: 250},
	{measure: "gateway", what: "Peak memory under MCP calls, MB", of: plain("runtime/peak_mb"), most: 250},
	{measure: "soak", what: "Memory in the soak's last quarter, over its second", most: 1.1, timeless: true, of: func(f figures) series {
		q := quarters(f["resident_mb"])
		return series{q[3] / q[1]}
	}},
	{measure: "streams", what: "Memory of `export`, `verify` or `replay` on the large ledger, over the small, at worst", most: 1.25, timeless: true, of: func(f figures) series {
		var growth series
		for _, c := range commands {
			growth = append(growth, f["large/"+c.key+"_mb"].over(f["small/"+c.key+"_mb"])...)
		}
		return series{slices.Max(growth)}
	}},
}

func targetsTable(all results) string {
	t := newTable("Figure", "Target", "Measured", "Verdict")
	for _, g := range goals {
		target := fmt.Sprintf("At least %g", g.least)
		if g.most > 0 {
			target = fmt.Sprintf("At most %g", g.most)
		}
		found, verdict := g.judge(all[g.measure])
		t.row(g.what, target, found.String(), verdict)
	}
	return t.String()
}

// judge goes by the median, and says when some rounds fell on the other side.
func (g goal) judge(r *result) (found series, verdict string) {
	if r != nil {
		found = g.of(r.Series)
	}
	meets := func(v float64) bool { return v >= g.least && (g.most == 0 || v <= g.most) }
	switch {
	case len(found) == 0:
		return nil, "Not measured"
	case r.busy() && !g.timeless:
		return found, "None: the machine was busy"
	case !meets(found.median()):
		return found, "**Missed**"
	case !meets(slices.Min(found)) || !meets(slices.Max(found)):
		return found, "Met, but not in every round"
	}
	return found, "Met"
}
