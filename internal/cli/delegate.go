package cli

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/view"
)

type delegationRequest struct {
	Agent      string         `json:"agent,omitempty"`
	To         string         `json:"to"`
	Boundary   map[string]any `json:"boundary"`
	Purpose    string         `json:"purpose,omitempty"`
	Delegation string         `json:"delegation,omitempty"`
}

func delegateCommand(a *app) *cobra.Command {
	var req delegationRequest
	var maximums []string
	var ttl string
	lists := map[string]*[]string{}
	cmd := &cobra.Command{
		Use:   "delegate --to AGENT --action ACTION",
		Short: "Hand part of a boundary on to another agent",
		Long: `Delegate prints the id of a new delegation, which the delegate sends with its
calls. It can only narrow: every call under it must pass the whole chain.

It needs the token of whoever delegates. An agent hands on part of its own
boundary. A person hands on part of that of an --agent that they own, or with no
--agent has the delegate act for them, within its own boundary.`,
		Example: `  runtimeos delegate --to triage --action refund --max 50 --ttl 1h
  runtimeos delegate --agent support --to triage --action read --target 'c1*'`,
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if err := refuseEmpty(cmd, "agent", "purpose", "under", "ttl"); err != nil {
				return err
			}
			if req.To == "" || len(*lists["action"]) == 0 {
				return badInputf("--to and --action must say who is given what; the form is: %s", cmd.UseLine())
			}
			req.Boundary = map[string]any{}
			for flag, list := range lists {
				if cmd.Flags().Changed(flag) {
					req.Boundary[strings.ReplaceAll(flag, "-", "_")] = append([]string{}, *list...)
				}
			}
			if len(maximums) > 0 {
				if req.Boundary["amount_limit"], err = amountLimit(maximums); err != nil {
					return err
				}
			}
			if ttl != "" {
				if _, err := document.ParseDuration(ttl); err != nil {
					return badInputf("--ttl: %w", err)
				}
				req.Boundary["expiration"] = map[string]string{"ttl": ttl}
			}
			return a.delegate(cmd, req)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&req.To, "to", "", "hand it to `AGENT`")
	flags.StringVar(&req.Agent, "agent", "", "hand on the boundary of `AGENT`, as its owner or an app")
	for _, flag := range [][2]string{
		{"action", "grant `ACTIONS`: names, globs or effects"},
		{"prohibited", "except `ACTIONS`"},
		{"scope", "only in these `SCOPES`"},
		{"target", "only on these `TARGETS`"},
		{"delegate-to", "let the delegate hand it on to `AGENTS`"},
	} {
		lists[flag[0]] = flags.StringSlice(flag[0], nil, flag[1])
	}
	flags.StringArrayVar(&maximums, "max", nil, "at most `AMOUNT` a call; repeat it as EUR=500 for each currency")
	flags.StringVar(&ttl, "ttl", "", "end it after a `DURATION`, such as 1h")
	flags.StringVar(&req.Purpose, "purpose", "", "only for this `PURPOSE`")
	flags.StringVar(&req.Delegation, "under", "", "hand on part of `DELEGATION`, which you hold")
	cmd.AddCommand(delegateListCommand(a))
	return cmd
}

func amountLimit(maximums []string) (map[string]any, error) {
	byCurrency := map[string]json.Number{}
	for _, text := range maximums {
		currency, number, named := strings.Cut(text, "=")
		if !named {
			number = text
		}
		amount, err := call.ParseDecimal(number)
		switch {
		case err != nil:
			return nil, badInputf("--max: %w; write digits and a point only, such as 1000.50", err)
		case named:
			byCurrency[currency] = amount.Number()
		case len(maximums) > 1:
			return nil, badInputf("--max is given more than once, so each needs its currency, such as EUR=%s", number)
		default:
			return map[string]any{"max": amount.Number()}, nil
		}
	}
	return map[string]any{"max": byCurrency}, nil
}

func (a *app) delegate(cmd *cobra.Command, req delegationRequest) error {
	if a.tokenSource() == "" {
		return badInputf("delegating needs the token of an agent or a person; set %s, or name a file with --token-file", envToken)
	}
	c, err := a.client()
	if err != nil {
		return err
	}
	var d view.Delegation
	if err := c.Post(cmd.Context(), "/v1/delegations", req, &d); err != nil {
		return err
	}
	return a.result(d, func(out *screen.Screen) {
		a.log.Text(0, screen.Dim, "Delegated from "+d.From+" to "+d.To+". It ends: "+delegationEnd(d)+".")
		out.Line("%s", screen.Safe(d.ID))
	})
}

func delegationEnd(d view.Delegation) string {
	if d.Expires.IsZero() {
		return "when revoked"
	}
	return screen.When(d.Expires, time.Now())
}

func delegateListCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List the delegations in force",
		Example: "  runtimeos delegate list",
		Args:    takes(0, 0),
		RunE: listing(a, a.client, "/v1/delegations", func(out *screen.Screen, all []view.Delegation) {
			if len(all) == 0 {
				out.Line("Nothing is delegated.")
			}
			for _, d := range all {
				out.Hang("→ ", screen.Cyan, screen.Bold, d.From+" to "+d.To+"  "+d.ID)
				out.Field("Boundary", screen.Inline(d.Boundary))
				for _, field := range [][2]string{{"Held at", d.Upstream}, {"Purpose", d.Purpose}, {"Under", d.Parent}, {"Ends", delegationEnd(d)}} {
					if field[1] != "" {
						out.Field(field[0], field[1])
					}
				}
			}
		}),
	}
}
