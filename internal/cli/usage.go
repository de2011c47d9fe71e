package cli

import (
	"context"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/cli/remote"
	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/insight"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/prose"
	"github.com/runtime-os/runtimeos/internal/view"
)

func usageCommand(a *app) *cobra.Command {
	var by []string
	var asCSV bool
	filters := []string{"agent", "run", "principal", "upstream", "model", "since", "until"}
	cmd := &cobra.Command{
		Use:   "usage",
		Short: "Total the calls, tokens and cost of models",
		Long: `Usage totals the model calls that have ended, the dearest first. A call that
reported no usage counts at its worst case, and one that was given back does
not count. Costs are in USD, and days are in UTC.`,
		Example: `  runtimeos usage --since 30d
  runtimeos usage --group-by run --agent support
  runtimeos usage --group-by day,principal --since 2026-12-01 --until 2027-01-01 --csv > december.csv`,
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := refuseEmpty(cmd, filters...); err != nil {
				return err
			}
			if asCSV && a.json {
				return badInputf("--csv and --json do not go together; keep one")
			}
			query := url.Values{}
			for _, name := range filters {
				if value := cmd.Flag(name).Value.String(); value != "" {
					query.Set(name, value)
				}
			}
			return a.usage(cmd.Context(), query, by, asCSV)
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&by, "group-by", lifecycle.DefaultUsageGroups, "total by these `GROUPS`: "+prose.List(lifecycle.UsageGroups, "or"))
	flags.String("agent", "", "count only the calls of `AGENT`")
	flags.String("run", "", "count only the calls in `RUN`")
	flags.String("principal", "", "count only the calls made for `PERSON`")
	flags.String("upstream", "", "count only the calls to `UPSTREAM`")
	flags.String("model", "", "count only the calls to `MODEL`")
	flags.String("since", "", "count from a `TIME`: a date in UTC, an RFC 3339 time, or a duration ago such as 30d")
	flags.String("until", "", "count up to a `TIME`, and not from it on")
	flags.BoolVar(&asCSV, "csv", false, "print CSV for a spreadsheet")
	return cmd
}

func (a *app) usage(ctx context.Context, query url.Values, by []string, asCSV bool) error {
	if len(by) == 0 {
		return badInputf("--group-by is empty; name %s", prose.List(lifecycle.UsageGroups, "or"))
	}
	for i := range by {
		if by[i] = strings.TrimSpace(by[i]); !slices.Contains(lifecycle.UsageGroups, by[i]) {
			return badInputf("--group-by: unknown group %q%s", by[i], document.Hint(by[i], lifecycle.UsageGroups))
		}
	}
	query.Set("group_by", strings.Join(by, ","))
	for _, name := range []string{"since", "until"} {
		if text := query.Get(name); text != "" {
			at, err := readTime(name, text, time.UTC, ago) // In UTC, as the days are.
			if err != nil {
				return err
			}
			query.Set(name, at.Format(time.RFC3339Nano))
		}
	}
	c, err := a.client()
	if err != nil {
		return err
	}
	groups, err := remote.List[view.Usage](ctx, c, "/v1/usage", query)
	switch {
	case err != nil:
		return err
	case asCSV:
		return insight.UsageCSV(a.out, by, groups)
	}
	return a.result(view.Page[view.Usage]{Items: groups}, func(out *screen.Screen) { showUsage(out, by, groups) })
}

func showUsage(out *screen.Screen, by []string, groups []view.Usage) {
	if len(groups) == 0 {
		out.Line("No model call matches.")
		return
	}
	row := func(names []string, u view.Usage) []string {
		for _, n := range []int64{u.Calls, u.InputTokens, u.OutputTokens, u.CacheReadTokens, u.CacheWriteTokens} {
			names = append(names, prose.Number(n))
		}
		return append(names, prose.Money(u.Cost, ""))
	}
	rows := [][]string{append(strings.Fields(strings.ToUpper(strings.Join(by, " "))), "CALLS", "INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE", "USD")}
	for _, u := range groups {
		rows = append(rows, row(insight.UsageNames(u, by), u))
	}
	total := view.TotalUsage(groups)
	if len(groups) > 1 {
		rows = append(rows, row(append([]string{"Total"}, make([]string, len(by)-1)...), total))
	}
	out.Table(rows)
	if total.Estimated > 0 {
		out.Hang("! ", screen.Yellow, screen.Plain, "The cost has the worst case of "+prose.Count(total.Estimated, "call")+" that reported no usage.")
	}
	if total.Unpriced > 0 {
		out.Hang("! ", screen.Yellow, screen.Plain, "The cost lacks "+prose.Count(total.Unpriced, "call")+" with no price.")
	}
}
