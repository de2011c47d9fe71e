package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/cli/remote"
	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/prose"
	"github.com/runtime-os/runtimeos/internal/view"
)

const standingPath = "/v1/standing-approvals"

func standingCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "standing",
		Short: "List and revoke standing approvals",
		Long: `A standing approval approves, in advance, calls like one that you saw: those with
the same agent, action, target and currency, which ask for no other reason. You
give one with approve, where the call's gates allow it.`,
		Example: `  runtimeos approve dec_01KD9W3V5T8Q2M7XH4B6N0CZRE --standing-count 5 --standing-within 8h
  runtimeos standing list`,
	}
	cmd.AddCommand(&cobra.Command{
		Use:     "list",
		Short:   "List your standing approvals in force",
		Long:    "An admin or an auditor sees everyone's.",
		Example: "  runtimeos standing list",
		Args:    takes(0, 0),
		RunE:    listing(a, a.personClient, standingPath, showStanding),
	}, &cobra.Command{
		Use:     "revoke APPROVAL",
		Short:   "End a standing approval",
		Long:    "Its giver can, or an admin.",
		Example: "  runtimeos standing revoke std_01KD9W3V5T8Q2M7XH4B6N0CZRE",
		Args:    takes(1, 1),
		RunE:    ending(a, a.personClient, standingPath, "revoked", "Revoked %s. Calls like that one ask again."),
	})
	return parent(cmd)
}

func addStandingFlags(cmd *cobra.Command, s *remote.Standing) {
	flags := cmd.Flags()
	flags.IntVar(&s.Count, "standing-count", 0, "also approve the next `N` calls like this one")
	flags.StringVar(&s.Within, "standing-within", "", "approve those calls for a `DURATION`, such as 8h")
	flags.StringVar(&s.Amount, "standing-amount", "", "let those calls add up to `AMOUNT` (default: this call's, for each)")
}

// givenStanding checks those flags. It returns nil if none was given.
func givenStanding(cmd *cobra.Command, s remote.Standing) (*remote.Standing, error) {
	given := cmd.Flags().Changed
	if !given("standing-count") && !given("standing-within") && !given("standing-amount") {
		return nil, nil
	}
	if s.Count < 1 || s.Within == "" {
		return nil, badInputf("a standing approval needs a count and a time, as in --standing-count 5 --standing-within 8h")
	}
	if _, err := document.ParseDuration(s.Within); err != nil {
		return nil, badInputf("--standing-within: %w", err)
	}
	if _, err := call.ParseDecimal(s.Amount); err != nil && given("standing-amount") {
		return nil, badInputf("--standing-amount: %w; write digits and a point only, such as 1000.50", err)
	}
	return &s, nil
}

func showStanding(out *screen.Screen, all []view.Standing) {
	if len(all) == 0 {
		out.Line("There is no standing approval.")
	}
	for _, s := range all {
		out.Hang("● ", screen.Green, screen.Bold, callsLike(s))
		used := fmt.Sprintf("%d of %s", s.Calls, prose.Count(s.Count, "call"))
		if s.Total != "" {
			used += ", and " + prose.Money(s.Spent, "") + " of " + prose.Money(s.Total, s.Currency)
		}
		out.Field("Used", used)
		out.Field("By", s.Person+", on "+s.Decision)
		out.Field("Until", screen.When(s.Until, time.Now()))
		out.Field("Approval", s.ID)
	}
}

func callsLike(s view.Standing) string {
	text := s.Action + " by " + s.Agent
	if s.Target != "" {
		text += " on " + s.Target
	}
	return text
}
