package cli

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/eval"
	"github.com/runtime-os/runtimeos/internal/eval/stats"
	"github.com/runtime-os/runtimeos/internal/prose"
)

// countFigures is what a count of passes shows.
type countFigures struct {
	Passed     int        `json:"passed"`
	Runs       int        `json:"runs"`
	Confidence float64    `json:"confidence"`
	Lower      float64    `json:"lower"`
	Upper      float64    `json:"upper"`
	Interval   [2]float64 `json:"interval"`
	// Rate and Against are the true rates that the rest supposes.
	Rate             float64 `json:"rate"`
	Against          float64 `json:"against"`
	RatePassesGate   float64 `json:"rate_passes_gate"`
	AgainstPasses    float64 `json:"against_passes_gate"`
	FailsAtLeastOnce float64 `json:"fails_at_least_once"`
	Power            float64 `json:"power"`
	PowerNow         float64 `json:"power_now"`
	// RunsNeeded and every larger sample have the Power, and FewestRuns is the first that does.
	RunsNeeded int `json:"runs_needed"`
	FewestRuns int `json:"fewest_runs"`
}

func evalStatsCommand(a *app) *cobra.Command {
	var confidence, power, rate, against string
	cmd := &cobra.Command{
		Use:   "stats PASSED/RUNS",
		Short: "Say what a count of passes shows",
		Long: `Stats prints the exact Clopper-Pearson bounds of a count, how often a gate at
that count is passed by luck, and how many runs tell two rates apart. The runs
must be independent: repeats of one case are not.`,
		Example: `  runtimeos eval stats 19/20
  runtimeos eval stats 190/200 --against 92% --confidence 99%`,
		Args: takes(1, 3),
		RunE: func(cmd *cobra.Command, args []string) error {
			given := strings.Join(args, " ")
			m := regexp.MustCompile(`^(\d{1,7}) ?(?:/|of|in) ?(\d{1,7})$`).FindStringSubmatch(strings.TrimSpace(given))
			var f countFigures
			if m != nil {
				f.Passed, _ = strconv.Atoi(m[1]) // The pattern allows only digits.
				f.Runs, _ = strconv.Atoi(m[2])
			}
			if f.Runs == 0 || f.Passed > f.Runs {
				return badInputf("%q is not a count; write the passes and then the runs, as in 19/20, with fewer than 10 million runs", given)
			}
			f.Rate = float64(f.Passed) / float64(f.Runs)
			for _, flag := range []struct {
				name, text string
				share      *float64
			}{{"confidence", confidence, &f.Confidence}, {"power", power, &f.Power}, {"rate", rate, &f.Rate}, {"against", against, &f.Against}} {
				if flag.text == "" && !cmd.Flag(flag.name).Changed {
					continue
				}
				var err error
				if *flag.share, err = eval.ParseShare(flag.text); err != nil {
					return badInputf("--%s: %w", flag.name, err)
				}
			}
			if min(f.Confidence, f.Power) < 0.5 || max(f.Confidence, f.Power) == 1 {
				return badInputf("--confidence and --power must be at least 50%% and less than 100%%")
			}
			if against == "" {
				const gap = 0.05
				if f.Against = f.Rate - gap; f.Rate <= gap {
					f.Against = f.Rate + gap
				}
				f.Against = math.Round(f.Against*1e9) / 1e9
			}
			f.compute()
			return a.result(f, f.print)
		},
	}
	cmd.Flags().StringVar(&confidence, "confidence", "95%", "give bounds and tests this `SHARE` of confidence")
	cmd.Flags().StringVar(&power, "power", "80%", "find a real difference this `SHARE` of the time")
	cmd.Flags().StringVar(&rate, "rate", "", "suppose this true rate, a `SHARE` (default that of the count)")
	cmd.Flags().StringVar(&against, "against", "", "tell it from this known rate, a `SHARE` (default five points less)")
	return cmd
}

func (f *countFigures) compute() {
	k, n, alpha := f.Passed, f.Runs, 1-f.Confidence
	f.Lower, f.Upper = stats.Lower(k, n, f.Confidence), stats.Upper(k, n, f.Confidence)
	f.Interval[0], f.Interval[1] = stats.Interval(k, n, f.Confidence)
	f.RatePassesGate, f.AgainstPasses = stats.AtLeast(k, n, f.Rate), stats.AtLeast(k, n, f.Against)
	f.FailsAtLeastOnce, f.PowerNow = stats.AtLeast(1, n, 1-f.Rate), stats.Power(n, f.Against, f.Rate, alpha)
	f.FewestRuns, f.RunsNeeded = stats.SampleSize(f.Against, f.Rate, alpha, f.Power)
}

func (f countFigures) print(out *screen.Screen) {
	p, runs := eval.Percent, prose.Count(f.Runs, "run")
	say := func(format string, args ...any) { out.Text(2, screen.Plain, fmt.Sprintf(format, args...)) }
	heading := func(text string) {
		out.Blank()
		out.Text(0, screen.Bold, text)
	}
	out.Text(0, screen.Bold, fmt.Sprintf("%d passed in %s: %s", f.Passed, runs, p(float64(f.Passed)/float64(f.Runs))))
	say("With %s confidence the true rate is at least %s (the one-sided lower bound).", p(f.Confidence), p(f.Lower))
	say("The two-sided %s interval is %s to %s.", p(f.Confidence), p(f.Interval[0]), p(f.Interval[1]))

	heading("As a gate")
	say("A %s task passes a %d-in-%d gate %s of the time.", p(f.Against), f.Passed, f.Runs, p(f.AgainstPasses))
	say("A %s task passes it %s of the time.", p(f.Rate), p(f.RatePassesGate))
	say("A %s task fails at least once in %s %s of the time.", p(f.Rate), runs, p(f.FailsAtLeastOnce))

	heading("How many runs would do")
	telling := fmt.Sprintf("Telling %s from a known %s with %s power takes", p(f.Rate), p(f.Against), p(f.Power))
	switch {
	case f.Rate == f.Against:
		say("No number of runs tells a rate from itself; give --against another.")
		return
	case f.RunsNeeded == 0:
		say("%s more than %s.", telling, prose.Count(stats.MaxSample, "run"))
	case f.FewestRuns == f.RunsNeeded:
		say("%s %s.", telling, prose.Count(f.RunsNeeded, "run"))
	default:
		unit := math.Pow10(max(0, len(strconv.Itoa(f.RunsNeeded))-2))
		say("%s about %s.", telling, prose.Count(int(math.Round(float64(f.RunsNeeded)/unit)*unit), "run"))
		say("An exact test's power rises unevenly: %d runs first reach it, and any number from %d does.", f.FewestRuns, f.RunsNeeded)
	}
	say("With %s the power is %s.", runs, p(f.PowerNow))
	out.Blank()
	out.Text(0, screen.Dim, "All of this is exact for independent runs. Repeats of one case are not independent.")
}
