package main

import (
	"fmt"
	"slices"
	"strings"
)

// figures are a result's series, by name.
type figures = map[string]series

// contender is a row of a table, and a bar of a chart.
type contender struct{ key, label string }

var (
	deciders = []contender{{"runtime", "Runtime"}, {"opa", "OPA, logging off"}, {"opa-log", "OPA with its decision log"}, {"echo", "Bare HTTP echo"}}
	gateways = []contender{{"runtime", "Runtime"}, {"toolhive", "ToolHive with its audit log"}, {"contextforge", "ContextForge"}, {"direct", "No gateway"}}
	engines  = []contender{{"runtime", "Runtime"}, {"opa", "OPA's prepared query"}, {"cedar", "cedar-go"}}
	sizes    = []contender{{"small", "The small case"}, {"rules", "Many rules"}, {"asks", "Many waiting Asks"}, {"records", "Many records"}}
	stores   = []contender{{"sqlite", "One process on SQLite"}, {"one", "One replica on PostgreSQL"}, {"three", "Three replicas on PostgreSQL"}}
	commands = []contender{{"export", "`ledger export`"}, {"verify", "`ledger verify`"}, {"replay", "`replay`"}}
)

var tables = map[string]func(figures) string{
	"decisions": func(f figures) string {
		return "At 64 connections:\n\n" + loadTable(f, deciders, 64) + "\nAt one connection:\n\n" + loadTable(f, deciders, 1) +
			fmt.Sprintf("\nOne `fdatasync` took %s ms. The Runtime held %s MB idle, of which %s MB were pages of its program's file, and %s MB at its peak. %s",
				f["sync_ms"], f["runtime/idle_mb"], f["runtime/idle_program_mb"], f["runtime/peak_mb"], survived(f))
	},
	"gateway": func(f figures) string {
		return loadTable(f, gateways, 64) + fmt.Sprintf("\nThe Runtime held %s MB at its peak. %s", f["runtime/peak_mb"], survived(f))
	},
	"decide": decideTable, "scale": scaleTable, "audit": auditTable, "replicas": replicasTable,
	"profile": profileTable, "streams": streamsTable, "soak": soakText,
}

func survived(f figures) string {
	return fmt.Sprintf("After `kill -9` its ledger verified, and held all %s answered calls.\n", f["runtime/replies"])
}

func loadTable(f figures, all []contender, connections int) string {
	t := newTable("Server", "Replies a second", "The Runtime's rate over it", "p50, ms", "p99, ms", "Server CPU a reply, µs")
	for _, c := range all {
		of := func(key, figure string) series { return f[fmt.Sprintf("%s/%d/%s", key, connections, figure)] }
		var ratio series
		if c.key != "runtime" {
			ratio = of("runtime", "rate").over(of(c.key, "rate"))
		}
		if rate := of(c.key, "rate"); rate != nil {
			t.row(c.label, rate.String(), ratio.String(), of(c.key, "p50_ms").middle(), of(c.key, "p99_ms").middle(), of(c.key, "cpu_us").middle())
		}
	}
	return t.String()
}

func decideTable(f figures) string {
	t := newTable("Engine", "One decision, µs", "The Runtime's rate over it")
	t.row(engines[0].label, f["runtime/us"].String(), "")
	for _, c := range engines[1:] {
		if us := f[c.key+"/us"]; us != nil {
			t.row(c.label, us.String(), us.over(f["runtime/us"]).String())
		}
	}
	return t.String()
}

func scaleTable(f figures) string {
	t := newTable("Case", "How many", "Decisions a second", "Over the small case", "p99, ms", "Start to ready, ms")
	for _, c := range sizes {
		if rate := f[c.key+"/64/rate"]; rate != nil {
			t.row(c.label, f[c.key+"/size"].String(), rate.String(), rate.over(f["small/64/rate"]).String(), f[c.key+"/64/p99_ms"].middle(), f[c.key+"/start_ms"].String())
		}
	}
	if took := f["records/settle_s"]; took != nil {
		fmt.Fprintf(t, "\nOn the large store, gathering the overview's figures went on for %s s after the start.\n", took)
	}
	return t.String()
}

func auditTable(f figures) string {
	t := newTable("Work", "Decisions a second", "Over the rate of deciding")
	t.row("Deciding, at 64 connections", f["deciding/64/rate"].String(), "")
	for _, c := range commands {
		t.row(c.label, f[c.key+"/rate"].String(), f[c.key+"/rate"].over(f["deciding/64/rate"]).String())
	}
	return t.String() + fmt.Sprintf("\nThe ledger held %s decisions.\n", f["size"])
}

// ceiling is the rate at which the head's lock would always be held.
func ceiling(f figures, key string) series {
	return f[key+"/64/rate"].with(f[key+"/held"], func(rate, held float64) float64 { return rate / max(held, 0.01) })
}

func replicasTable(f figures) string {
	t := newTable("Store", "Decisions a second", "Over SQLite", "p99, ms", "Share of time with the head locked", "Ceiling, decisions a second")
	for _, c := range stores {
		rate := f[c.key+"/64/rate"]
		t.row(c.label, rate.String(), rate.over(f["sqlite/64/rate"]).String(), f[c.key+"/64/p99_ms"].middle(), f[c.key+"/held"].String(), ceiling(f, c.key).String())
	}
	return t.String()
}

func profileTable(f figures) string {
	works := []string{"decisions", "single", "gateway", "verify", "replay"}
	t := newTable("CPU, µs", "A decision, 64 connections", "A decision, one connection", "A gateway call", "Verifying a decision", "Replaying one")
	totals := make([]float64, len(works))
	row := func(name string, counts bool) {
		cells := []string{name}
		for i, work := range works {
			spent := f[work+"/"+name]
			if cells = append(cells, spent.String()); counts && spent != nil {
				totals[i] += spent[0]
			}
		}
		t.row(cells...)
	}
	for _, c := range costs {
		row(c.name, true)
	}
	cells := []string{"**All**"}
	for _, total := range totals {
		cells = append(cells, "**"+number(total)+"**")
	}
	t.row(cells...)
	row(inWriter, false)
	return t.String()
}

func streamsTable(f figures) string {
	t := newTable("Peak memory, MB", f["small/size"].String()+" records", f["large/size"].String()+" records")
	for _, c := range commands {
		t.row(c.label, f["small/"+c.key+"_mb"].String(), f["large/"+c.key+"_mb"].String())
	}
	return t.String()
}

// quarters returns the median of each quarter of a series.
func quarters(s series) (medians series) {
	for quarter := range slices.Chunk(s, max(1, len(s)/4)) {
		medians = append(medians, quarter.median())
	}
	return medians
}

func soakText(f figures) string {
	var medians []string
	for _, m := range quarters(f["resident_mb"]) {
		medians = append(medians, number(m))
	}
	return fmt.Sprintf("Over %s minutes and %s calls, the median of resident memory in each quarter was %s MB. The highest sample was %s MB.\n",
		f["minutes"], f["replies"], strings.Join(medians, ", "), number(slices.Max(f["resident_mb"])))
}
