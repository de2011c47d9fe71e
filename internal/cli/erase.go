package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/prose"
	"github.com/runtime-os/runtimeos/internal/view"
)

type eraseRequest struct {
	Decisions  []string `json:"decisions,omitempty"`
	Run        string   `json:"run,omitempty"`
	Target     string   `json:"target,omitempty"`
	Principal  string   `json:"principal,omitempty"`
	Mentioning []string `json:"mentioning,omitempty"`
	OlderThan  string   `json:"older_than,omitempty"`
	Everything bool     `json:"everything,omitempty"`
	Reason     string   `json:"reason,omitempty"`
	DryRun     bool     `json:"dry_run,omitempty"`
}

func eraseCommand(a *app) *cobra.Command {
	var req eraseRequest
	var yes bool
	cmd := &cobra.Command{
		Use:   "erase [DECISION...]",
		Short: "Erase what records say of a customer, a person or a time",
		Long: `Erase removes the arguments, facts, results, comments and names of what you
select, with the copies that later calls made of them. It shows what would go,
and asks first. Every proof still holds, and no total, once key or halt changes.

What is still open, under a legal hold or below the minimum age stays, and the
command then exits 1. Repeat it later for the rest.`,
		Example: `  runtimeos ledger erase --target cus_4821 --dry-run
  runtimeos ledger erase --target cus_4821 --mentioning cus_4821 --mentioning ann@example.com
  runtimeos ledger erase --older-than 365d --yes`,
		Args: takes(0, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := refuseEmpty(cmd, "run", "target", "principal", "older-than"); err != nil {
				return err
			}
			req.Decisions = append(req.Decisions, args...)
			req.Everything = len(req.Decisions)+len(req.Mentioning) == 0 && req.Run+req.Target+req.Principal == ""
			if req.Everything && req.OlderThan == "" {
				return badInputf("name a decision, or give --target, --principal, --run, --mentioning or --older-than")
			}
			return a.erase(cmd.Context(), req, yes)
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&req.Decisions, "decision", nil, "this `DECISION`; it can be repeated")
	flags.StringVar(&req.Target, "target", "", "the decisions with this `TARGET`")
	flags.StringVar(&req.Principal, "principal", "", "what was done for this `PERSON`, and their tokens, runs and grants")
	flags.StringVar(&req.Run, "run", "", "this `RUN`, with its task and its decisions")
	flags.StringArrayVar(&req.Mentioning, "mentioning", nil, "whatever holds this `VALUE`, such as a look-up's result; it can be repeated")
	flags.StringVar(&req.OlderThan, "older-than", "", "only what has this `AGE`, such as 90d; alone, all of that")
	flags.StringVar(&req.Reason, "reason", "", "record `TEXT` as the reason, for ever")
	flags.BoolVar(&req.DryRun, "dry-run", false, "say what would go, and erase nothing")
	flags.BoolVarP(&yes, "yes", "y", false, "do not ask first")
	return cmd
}

func (a *app) erase(ctx context.Context, req eraseRequest, yes bool) error {
	c, err := a.client()
	if err != nil {
		return err
	}
	c.Patient = true
	send := func(req eraseRequest) (report view.Erasure, err error) {
		defer a.log.Progress("The server is reading the whole ledger", 0).Done()
		err = c.Post(ctx, "/v1/erasures", req, &report)
		return report, err
	}
	if !req.DryRun && !yes {
		preview := req
		preview.DryRun = true
		plan, err := send(preview)
		if err != nil {
			return err
		}
		if plan.Records > 0 {
			showErasure(a.log, req, plan)
			if err := a.confirm(ctx, "Erase "+amountErased(plan)+"? It cannot be undone.", "nothing was erased"); err != nil {
				return err
			}
		} else if req.Principal == "" {
			req.DryRun = true // Nothing may go that was not shown.
			return a.erased(req, plan, plan.Kept > 0)
		}
	}
	report, err := send(req)
	if err != nil {
		return err
	}
	return a.erased(req, report, !req.DryRun && report.Kept > 0)
}

func (a *app) erased(req eraseRequest, report view.Erasure, incomplete bool) error {
	if err := a.result(report, func(out *screen.Screen) { showErasure(out, req, report) }); err != nil || !incomplete {
		return err
	}
	return errFailed
}

func amountErased(r view.Erasure) string {
	return fmt.Sprintf("the bodies of %s (%s)", prose.Count(r.Records, "record"), prose.Count(r.Decisions, "decision"))
}

func showErasure(out *screen.Screen, req eraseRequest, r view.Erasure) {
	switch {
	case r.Records == 0 && r.Kept == 0:
		out.Hang("● ", screen.Cyan, screen.Plain, "Nothing matches, or all that does is already erased. A target or a principal must be given exactly.")
	case r.Records == 0:
	case r.DryRun:
		out.Hang("● ", screen.Cyan, screen.Bold, "This would erase "+amountErased(r)+":")
		showErasable(out, r.Erased)
	default:
		out.Hang("✓ ", screen.Green, screen.Plain, "Erased "+amountErased(r)+". Earlier backups and exports still hold them.")
	}
	if r.Kept > 0 {
		out.Hang("! ", screen.Yellow, screen.Bold, fmt.Sprintf("Not yet erasable: %d", r.Kept))
		showErasable(out, r.Blocked)
	}
	if r.Mentions > 0 {
		var flags []string
		for _, value := range []string{req.Target, req.Principal} {
			if value != "" {
				flags = append(flags, "--mentioning "+screen.Quote(value))
			}
		}
		out.Hang("! ", screen.Yellow, screen.Bold, fmt.Sprintf("Mentioned in other records, which stay: %d", r.Mentions))
		showErasable(out, r.Mentioned)
		out.Text(2, screen.Plain, "To erase those too, add "+strings.Join(flags, " "))
	}
	if r.Lingering != "" {
		out.Hang("! ", screen.Yellow, screen.Plain, "The bytes may still be on disk: "+r.Lingering+".")
	}
}

func showErasable(out *screen.Screen, items []view.Erasable) {
	const most = 20
	for i, item := range items {
		if i == most {
			out.Text(2, screen.Dim, "And more; --json lists the first 100.")
			return
		}
		name := item.ID
		if name == "" {
			name = fmt.Sprintf("record %d (%s)", item.LedgerIndex, item.Kind)
		}
		out.Hang("  "+name+"  ", screen.Dim, screen.Plain, strings.TrimPrefix(item.Action+": "+item.Why, ": "))
	}
}
