package main

import (
	"fmt"
	"io"
	"runtime"
	"slices"
	"text/tabwriter"
	"time"
)

func report(w io.Writer, s settings, r results) error {
	out := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	fmt.Fprintf(out, "%s/%s, %d cores, %s. Medians of %d interleaved rounds of %s, with (lowest to highest).\n\n",
		runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version(), s.rounds, s.length)
	fmt.Fprintln(out, "Connections\tServer\tReplies a second\tp50, ms\tp99, ms\tAgainst the echo")
	for _, n := range connections {
		row := func(name string, samples []sample) {
			fmt.Fprintf(out, "%d\t%s\t%s\t%s\t%s\t%s\n", n, name,
				spread("%.0f", s.rounds, func(i int) float64 { return samples[i].rate }),
				spread("%.2f", s.rounds, func(i int) float64 { return milliseconds(samples[i].p50) }),
				spread("%.2f", s.rounds, func(i int) float64 { return milliseconds(samples[i].p99) }),
				spread("%.3f", s.rounds, func(i int) float64 { return samples[i].rate / r.echo[n][i].rate }))
		}
		row("echo", r.echo[n])
		row("Runtime", r.runtime[n])
	}
	fmt.Fprintf(out, "\nOne %s takes %s ms.\n", syncName, spread("%.3f", s.rounds, func(i int) float64 { return milliseconds(r.syncs[i]) }))
	fmt.Fprintf(out, "At one connection, a decision takes %s times as long as an echo and a sync together.\n",
		spread("%.1f", s.rounds, func(i int) float64 { return float64(r.runtime[1][i].p50) / float64(r.echo[1][i].p50+r.syncs[i]) }))
	fmt.Fprintf(out, "All %d replies were Act with a permit. After kill -9 the ledger verifies, and holds that many.\n", r.decisions)
	return out.Flush()
}

// spread prints the median, lowest and highest of a value over the rounds.
func spread(format string, rounds int, of func(round int) float64) string {
	values := make([]float64, rounds)
	for i := range values {
		values[i] = of(i)
	}
	slices.Sort(values)
	median := (values[(rounds-1)/2] + values[rounds/2]) / 2
	return fmt.Sprintf(format+" ("+format+" to "+format+")", median, values[0], values[rounds-1])
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
