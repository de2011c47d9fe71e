package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/cli/remote"
	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/prose"
	"github.com/runtime-os/runtimeos/internal/view"
)

type haltRequest struct {
	Agent    string `json:"agent,omitempty"`
	Run      string `json:"run,omitempty"`
	Action   string `json:"action,omitempty"`
	Upstream string `json:"upstream,omitempty"`
	Reason   string `json:"reason"`
}

func haltCommand(a *app) *cobra.Command {
	var req haltRequest
	cmd := &cobra.Command{
		Use:   "halt",
		Short: "Stop calls at once, until you resume",
		Long: `Halt stops every call that matches all that you name, and with nothing named it
stops everything. No permit under it can be redeemed. It lasts across restarts,
until you resume. It cannot call back what has already been sent.`,
		Example: `  runtimeos halt --reason "Looking into duplicate refunds"
  runtimeos halt --agent support --action refund`,
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := refuseEmpty(cmd, "agent", "run", "action", "upstream"); err != nil {
				return err
			}
			c, err := a.client()
			if err != nil {
				return err
			}
			var halt view.Halt
			if err := c.Post(cmd.Context(), "/v1/halts", req, &halt); err != nil {
				return err
			}
			return a.result(halt, func(out *screen.Screen) {
				out.Hang("■ ", screen.Red, screen.Bold, "Halted "+covered(halt)+". To end the halt:")
				out.Command(2, a.commandAs("resume", halt.ID))
				if len(halt.Unheard) > 0 {
					out.Hang("! ", screen.Yellow, screen.Plain, "It binds a site only from that site's next report. Not heard yet by "+prose.List(halt.Unheard, "and")+". To see when it is:")
					out.Command(2, a.commandAs("halt", "list"))
				}
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&req.Agent, "agent", "", "only the calls of this `AGENT`")
	flags.StringVar(&req.Run, "run", "", "only the calls in this `RUN`")
	flags.StringVar(&req.Action, "action", "", "only this `ACTION`")
	flags.StringVar(&req.Upstream, "upstream", "", "only the calls to this `UPSTREAM`")
	flags.StringVar(&req.Reason, "reason", "Halted by an operator.", "record `TEXT` as the reason")
	cmd.AddCommand(haltListCommand(a))
	return cmd
}

func haltListCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List the halts in force",
		Example: "  runtimeos halt list",
		Args:    takes(0, 0),
		RunE:    listing(a, a.client, "/v1/halts", showHalts),
	}
}

func resumeCommand(a *app) *cobra.Command {
	var all, forgive bool
	cmd := &cobra.Command{
		Use:   "resume [HALT]",
		Short: "End a halt",
		Long: `Resume ends a halt, and shows those still in force. If there is only one, you
need not name it.

After the store has gone back in time, the limits that the lost records may have
spent count as spent until their windows pass. With --forgive-lost you say, on
record, that they spent nothing. That works after the halt has ended too.`,
		Example: `  runtimeos resume
  runtimeos resume --all`,
		Args: takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if all && len(args) > 0 {
				return badInputf("name one halt or give --all, but not both")
			}
			if forgive {
				return a.forgive(cmd.Context(), args, all)
			}
			return a.resume(cmd.Context(), args, all)
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "end every halt")
	cmd.Flags().BoolVar(&forgive, "forgive-lost", false, "take the records that a restore lost to have spent nothing")
	return cmd
}

func (a *app) resume(ctx context.Context, named []string, all bool) error {
	c, err := a.client()
	if err != nil {
		return err
	}
	halts, err := remote.List[view.Halt](ctx, c, "/v1/halts", nil)
	if err != nil {
		return err
	}
	if len(named) == 0 && len(halts) > 1 && !all {
		showHalts(a.log, halts)
		return badInputf("%d halts are in force; name one, or give --all", len(halts))
	}
	ended, left := []view.Halt{}, []view.Halt{}
	for _, halt := range halts {
		if len(named) > 0 && !slices.Contains(named, halt.ID) {
			left = append(left, halt)
			continue
		}
		if err := c.Delete(ctx, remote.Path("v1", "halts", halt.ID)); err != nil {
			return err
		}
		ended = append(ended, halt)
	}
	if len(named) > len(ended) {
		return fmt.Errorf("no halt %q is in force; see those that are with:\n  %s", named[0], a.commandAs("halt", "list"))
	}
	return a.result(map[string][]view.Halt{"ended": ended, "in_force": left}, func(out *screen.Screen) {
		for _, halt := range ended {
			out.Hang("✓ ", screen.Green, screen.Plain, "Ended the halt on "+covered(halt)+".")
			if halt.Lost != nil {
				showLoss(out, halt.Lost)
				out.Text(2, screen.Plain, "If you know that the lost records spent nothing that matters:")
				out.Command(4, a.commandAs("resume", halt.ID, "--forgive-lost"))
			}
		}
		showHalts(out, left)
	})
}

func showHalts(out *screen.Screen, halts []view.Halt) {
	if len(halts) == 0 {
		out.Line("Nothing is halted.")
	}
	for _, halt := range halts {
		out.Hang("■ ", screen.Red, screen.Bold, "Halted: "+covered(halt))
		out.Field("Reason", halt.Reason)
		out.Field("By", halt.By+", "+screen.When(halt.Created, time.Now()))
		out.Field("Halt", halt.ID)
		if len(halt.Unheard) > 0 {
			out.Field("Unheard", "by "+prose.List(halt.Unheard, "and")+", where calls may still run")
		}
		if halt.Lost != nil {
			showLoss(out, halt.Lost)
		}
	}
}

// forgive ends the halt on a store that went back in time, and frees its limits.
func (a *app) forgive(ctx context.Context, named []string, all bool) error {
	if all {
		return badInputf("--forgive-lost is for one halt; leave --all out")
	}
	c, err := a.client()
	if err != nil {
		return err
	}
	halts, err := remote.List[view.Halt](ctx, c, "/v1/halts", nil)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(halts, func(h view.Halt) bool { return h.Lost != nil && (len(named) == 0 || h.ID == named[0]) })
	var ended []view.Halt
	id := "latest" // The server's refusal names the halt that it wants.
	if i >= 0 {
		id, ended = halts[i].ID, []view.Halt{halts[i]}
		halts = slices.Delete(halts, i, i+1)
	} else if len(named) > 0 {
		id = named[0]
	}
	if err := c.Delete(ctx, remote.Path("v1", "halts", id)+"?lost=forgive"); err != nil {
		return err
	}
	return a.result(map[string][]view.Halt{"ended": append([]view.Halt{}, ended...), "in_force": halts}, func(out *screen.Screen) {
		out.Hang("✓ ", screen.Green, screen.Plain, "It is on record that the lost records spent nothing. Limits count only what the store holds.")
		for _, halt := range ended {
			halt.Lost.Limits = nil
			showLoss(out, halt.Lost)
		}
		showHalts(out, halts)
	})
}

func showLoss(out *screen.Screen, lost *view.Loss) {
	const clock = "2 Jan 15:04:05 MST"
	text := "whatever was recorded"
	if lost.Records > 0 {
		text = "at least " + prose.Count(lost.Records, "record")
	}
	if !lost.Since.IsZero() {
		text += " after " + lost.Since.Local().Format(clock)
	}
	out.Field("Lost", text)
	for _, limit := range lost.Limits {
		until := "in the runs of that time"
		if !limit.Until.IsZero() {
			until = "until " + limit.Until.Local().Format(clock)
		}
		out.Field("Limit", limit.ID+" counts as spent "+until)
	}
	out.Field("Check", "Tokens, runs, delegations, passkeys and standing approvals that were ended since then work again: revoke them.")
	out.Field("", "Halts and legal holds that were placed since then are gone, and those that were ended are back.")
	out.Field("", "Once keys that were taken since then are free, so those calls could run a second time.")
}

func covered(halt view.Halt) string {
	var parts []string
	for _, part := range [][2]string{{"of ", halt.Action}, {"by ", halt.Agent}, {"in ", halt.Run}, {"to ", halt.Upstream}} {
		if part[1] != "" {
			parts = append(parts, part[0]+part[1])
		}
	}
	if len(parts) == 0 {
		return "everything"
	}
	return "calls " + strings.Join(parts, " ")
}
