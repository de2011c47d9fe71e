package insight

import (
	"encoding/csv"
	"io"
	"slices"
	"strconv"

	"github.com/runtime-os/runtimeos/internal/view"
)

// UsageNames returns the names of a group, in the order of groupBy.
func UsageNames(u view.Usage, groupBy []string) []string {
	all := map[string]string{"day": u.Day, "agent": u.Agent, "run": u.Run, "principal": u.Principal, "upstream": u.Upstream, "model": u.Model}
	names := make([]string, len(groupBy))
	for i, group := range groupBy {
		names[i] = all[group]
	}
	return names
}

// UsageCSV writes usage for a spreadsheet. No cell can be read as a formula.
func UsageCSV(w io.Writer, groupBy []string, groups []view.Usage) error {
	rows := [][]string{slices.Concat(groupBy, []string{
		"calls", "input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "estimated_calls", "unpriced_calls", "cost_usd",
	})}
	for _, u := range groups {
		var row []string
		for _, name := range UsageNames(u, groupBy) {
			row = append(row, inert(Spell(name)))
		}
		for _, n := range []int64{u.Calls, u.InputTokens, u.OutputTokens, u.CacheReadTokens, u.CacheWriteTokens, u.Estimated, u.Unpriced} {
			row = append(row, strconv.FormatInt(n, 10))
		}
		rows = append(rows, append(row, u.Cost))
	}
	if _, err := io.WriteString(w, "\ufeff"); err != nil { // Excel needs it to read UTF-8.
		return err
	}
	out := csv.NewWriter(w)
	out.UseCRLF = true
	return out.WriteAll(rows)
}
