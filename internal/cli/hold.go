package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/view"
)

func holdCommand(a *app) *cobra.Command {
	var req struct {
		Decision   string `json:"decision,omitempty"`
		Target     string `json:"target,omitempty"`
		Principal  string `json:"principal,omitempty"`
		Everything bool   `json:"everything,omitempty"`
		Reason     string `json:"reason"`
	}
	cmd := &cobra.Command{
		Use:   "hold",
		Short: "Place a legal hold, which keeps records from being erased",
		Long: `Nothing that a hold covers is erased, by request or by age, until you release
it. It covers later records too.`,
		Example: `  runtimeos ledger hold --target cus_4821 --reason "Case 2026-114"
  runtimeos ledger hold --everything --reason "Audit of 2026"`,
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := refuseEmpty(cmd, "decision", "target", "principal"); err != nil {
				return err
			}
			if req.Reason == "" {
				return badInputf("--reason must name the case or the order, so that others know when the hold can be released")
			}
			c, err := a.client()
			if err != nil {
				return err
			}
			var hold view.Hold
			if err := c.Post(cmd.Context(), "/v1/holds", req, &hold); err != nil {
				return err
			}
			return a.result(hold, func(out *screen.Screen) {
				out.Hang("■ ", screen.Yellow, screen.Bold, "Placed a legal hold on "+heldThing(hold)+". To release it:")
				out.Command(2, a.commandAs("ledger", "hold", "release", hold.ID))
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&req.Decision, "decision", "", "hold this `DECISION`")
	flags.StringVar(&req.Target, "target", "", "hold the decisions with this `TARGET`")
	flags.StringVar(&req.Principal, "principal", "", "hold what was done for this `PERSON`, or voted on by them")
	flags.BoolVar(&req.Everything, "everything", false, "hold all records")
	flags.StringVar(&req.Reason, "reason", "", "record `TEXT` as the reason")
	cmd.AddCommand(&cobra.Command{
		Use:     "list",
		Short:   "List the legal holds in force",
		Example: "  runtimeos ledger hold list",
		Args:    takes(0, 0),
		RunE:    listing(a, a.client, "/v1/holds", showHolds),
	}, releaseCommand(a))
	return cmd
}

func releaseCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "release HOLD",
		Short:   "Release a legal hold",
		Long:    "What the hold kept past the retention is erased within a day, or at the next start.",
		Example: "  runtimeos ledger hold release hld_01KD3V7N2Q0000000A9XK4M2PB",
		Args:    takes(1, 1),
		RunE:    ending(a, a.client, "/v1/holds", "released", "Released the legal hold %s."),
	}
}

func showHolds(out *screen.Screen, holds []view.Hold) {
	if len(holds) == 0 {
		out.Line("There is no legal hold.")
	}
	for _, hold := range holds {
		out.Hang("■ ", screen.Yellow, screen.Bold, "Held: "+heldThing(hold))
		out.Field("Reason", hold.Reason)
		out.Field("By", hold.By+", "+screen.When(hold.Created, time.Now()))
		out.Field("Hold", hold.ID)
	}
}

func heldThing(hold view.Hold) string {
	switch {
	case hold.Decision != "":
		return "the decision " + hold.Decision
	case hold.Target != "":
		return "the target " + hold.Target
	case hold.Principal != "":
		return "the principal " + hold.Principal
	}
	return "everything"
}
