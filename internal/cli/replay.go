package cli

import (
	"time"

	"github.com/spf13/cobra"
)

func replayCommand(a *app) *cobra.Command {
	var o historyOptions
	var runs, agent, save, since string
	cmd := &cobra.Command{
		Use:   "replay",
		Short: "Decide history again, under its own policies or a new one",
		Long: `Alone, replay derives every decision in the ledger again from what it recorded,
and exits 1 if any comes out differently.

With --policy it lists what that policy would have changed, grouped by rule.
Limit totals, once keys and trust are computed again. Where the policy needs a
fact that was never fetched, it says that it cannot tell. With --json it prints
a line for each change, and then a line with the report.

With --save it prints one past decision as a policy test.

With --runs it decides recorded agent runs in place of the ledger. The file is
JSON Lines, plain or gzipped, with a run on each line:
{id, task, steps: [{action, args, result, error, user}]}. Each run starts empty,
nothing is fetched, and every step is taken as executed. With --json it prints
a line for each run: {id, steps: [{decision, reasons}]}.`,
		Example: `  runtimeos replay
  runtimeos replay --policy stricter.yaml --since 30d
  runtimeos replay --save dec_01KD9W3V5T8Q2M7XH4B6N0CZRE > incident_test.yaml
  runtimeos replay --policy policy.yaml --runs runs.jsonl.gz`,
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if err := refuseEmpty(cmd, "policy", "runs", "agent", "ledger", "since", "save"); err != nil {
				return err
			}
			switch {
			case runs != "" && (o.export != "" || since != "" || save != "" || o.all):
				return badInputf("--runs takes the place of the ledger, so --ledger, --since, --all and --save do not go with it")
			case runs != "":
				return a.replayRuns(cmd.Context(), o.policy, runs, agent)
			case agent != "":
				return badInputf("--agent goes only with --runs")
			case save != "" && (o.policy != "" || since != "" || o.all):
				return badInputf("--save writes a decision as it was made, so --policy, --since and --all do not go with it")
			case save != "":
				return a.saveDecision(cmd.Context(), o.export, save)
			}
			if o.since, err = readTime("since", since, time.Local, ago); err != nil {
				return err
			}
			return a.replayHistory(cmd.Context(), o)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.policy, "policy", "", "decide under `POLICY`, a file or a folder")
	flags.StringVar(&o.export, "ledger", "", "read history from the export in `FILE`, with no server or store")
	flags.StringVar(&since, "since", "", "report only from a `TIME`: a date, an RFC 3339 time, or a duration ago such as 30d")
	flags.BoolVar(&o.all, "all", false, "list every change, and not only the first few of each rule")
	flags.StringVar(&save, "save", "", "print `DECISION` as a policy test")
	flags.StringVar(&runs, "runs", "", "replay the recorded runs in `FILE`, or in standard input for -")
	flags.StringVar(&agent, "agent", "", "replay the runs as `AGENT` (default: the policy's only one)")
	return cmd
}
