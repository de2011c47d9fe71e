package cli

import "github.com/spf13/cobra"

func replayCommand(a *app) *cobra.Command {
	var policyPath, runs, agent string
	cmd := &cobra.Command{
		Use:   "replay --runs FILE",
		Short: "Show what a policy would have decided",
		Long: `With --runs, replay decides every step of recorded agent runs, and sums up what
each rule held. It needs no server. The file is JSON Lines, plain or gzipped,
with a run on each line: {id, task, steps: [{action, args, result, error, user}]}.
Each run starts empty, nothing is fetched, and every step is taken as executed.
With --json it prints a line for each run: {id, steps: [{decision, reasons}]}.`,
		Example: "  runtimeos replay --policy policy.yaml --runs runs.jsonl.gz",
		Args:    takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := refuseEmpty(cmd, "policy", "runs", "agent"); err != nil {
				return err
			}
			if runs == "" {
				return badInputf("--runs is missing; name a file of recorded runs")
			}
			return a.replayRuns(cmd.Context(), policyPath, runs, agent)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&policyPath, "policy", "", "decide under `POLICY`, a file or a folder (default: the configuration's)")
	flags.StringVar(&runs, "runs", "", "replay the recorded runs in `FILE`, or in standard input for -")
	flags.StringVar(&agent, "agent", "", "replay the runs as `AGENT` (default: the policy's only one)")
	return cmd
}
