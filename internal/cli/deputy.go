package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/view"
)

const deputiesPath = "/v1/deputies"

func deputyCommand(a *app) *cobra.Command {
	var from, until string
	cmd := &cobra.Command{
		Use:   "deputy PERSON --until TIME",
		Short: "Have someone vote in your place while you are away",
		Long: `A deputy sees the Asks that wait for you, and votes with your roles and amount
limit. The record names you both, and you count as one voter. It needs
your own token, as a person, and ends within 90 days.

A TIME is a date, which stands for its start on this machine's clock, an RFC 3339
time, or a duration from now such as 14d.`,
		Example: `  runtimeos deputy ana@example.com --until 14d
  runtimeos deputy ana@example.com --from 2027-08-02 --until 2027-08-16`,
		Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if err := refuseEmpty(cmd, "from"); err != nil {
				return err
			}
			if until == "" {
				return badInputf("--until must say when it ends, such as 14d or 2027-08-16")
			}
			req := struct {
				Deputy string    `json:"deputy"`
				From   time.Time `json:"from,omitzero"`
				Until  time.Time `json:"until"`
			}{Deputy: args[0]}
			if req.From, err = readTime("from", from, time.Local, ahead); err != nil {
				return err
			}
			if req.Until, err = readTime("until", until, time.Local, ahead); err != nil {
				return err
			}
			c, err := a.personClient()
			if err != nil {
				return err
			}
			if a.tokenSource() == "" && a.savedLogin == "" {
				return badInputf("only a person can name their deputy; sign in with `runtimeos login`, or give your token in %s or --token-file", envToken)
			}
			var d view.Deputy
			if err := c.Post(cmd.Context(), deputiesPath, req, &d); err != nil {
				return err
			}
			return a.result(d, func(out *screen.Screen) {
				showDeputies(out, []view.Deputy{d})
				out.Line("To end it early:")
				out.Command(2, a.commandAs("deputy", "end", d.ID))
			})
		},
	}
	cmd.Flags().StringVar(&from, "from", "", "begin at `TIME` (default: now)")
	cmd.Flags().StringVar(&until, "until", "", "end at `TIME`")
	cmd.AddCommand(&cobra.Command{
		Use:     "list",
		Short:   "List your deputies, and those whom you stand in for",
		Long:    "An admin or an auditor sees everyone's. Those that have yet to begin are included.",
		Example: "  runtimeos deputy list",
		Args:    takes(0, 0),
		RunE:    listing(a, a.personClient, deputiesPath, showDeputies),
	}, &cobra.Command{
		Use:     "end DEPUTYSHIP",
		Short:   "End a deputyship early",
		Long:    "Either person can, or an admin. Votes that were cast under it still count.",
		Example: "  runtimeos deputy end dep_01KD9W3V5T8Q2M7XH4B6N0CZRE",
		Args:    takes(1, 1),
		RunE:    ending(a, a.personClient, deputiesPath, "ended", "Ended the deputyship %s."),
	})
	return cmd
}

func showDeputies(out *screen.Screen, all []view.Deputy) {
	if len(all) == 0 {
		out.Line("There is no deputy.")
	}
	for _, d := range all {
		out.Hang("→ ", screen.Cyan, screen.Bold, d.Deputy+" votes for "+d.Person)
		out.Field("From", screen.When(d.From, time.Now()))
		out.Field("Until", screen.When(d.Until, time.Now()))
		out.Field("Deputyship", d.ID)
	}
}
