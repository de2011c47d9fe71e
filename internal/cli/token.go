package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/cases"
	"github.com/runtime-os/runtimeos/internal/cli/remote"
	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/prose"
	"github.com/runtime-os/runtimeos/internal/view"
)

func tokenCommand(a *app) *cobra.Command {
	var req remote.TokenRequest
	roles := texts(call.Roles)
	cmd := &cobra.Command{
		Use:   "token --role ROLE --name NAME",
		Short: "Issue, list and revoke tokens",
		Long: `Token issues a token, and prints its secret and nothing else to standard output.
The secret is shown only once. It needs an admin's token.`,
		Example: `  runtimeos token --role agent --name support
  export RUNTIMEOS_TOKEN=$(runtimeos token --role person --name ana@example.com --ttl 8h)`,
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !slices.Contains(call.Roles, req.Role) {
				return badInputf("--role must be %s", prose.List(roles, "or"))
			}
			if req.Name == "" {
				return badInputf("--name must say whose token it is: an agent or a person in the policy, or a label for any other role")
			}
			if cmd.Flags().Changed("events") && len(req.Events) == 0 {
				return badInputf("--events is empty; name the types that the token may send, as in oven.*")
			}
			if cmd.Flags().Changed("ttl") {
				if _, err := document.ParseDuration(req.TTL); err != nil {
					return badInputf("--ttl: %w", err)
				}
			}
			if cmd.Flags().Changed("key") {
				var err error
				if req.Key, err = readLedgerKey("--key", req.Key); err != nil {
					return err
				}
			}
			c, err := a.client()
			if err != nil {
				return err
			}
			token, err := c.Issue(cmd.Context(), req)
			if err != nil {
				return err
			}
			if req.Role == call.RoleAgent {
				a.warnOfUnknownAgent(cmd.Context(), c, req.Name)
			}
			return a.result(token, func(out *screen.Screen) {
				a.log.Text(0, screen.Dim, fmt.Sprintf("Issued %s to the %s %s. Its secret is not shown again.", token.ID, token.Role, token.Name))
				out.Line("%s", screen.Safe(token.Token))
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar((*string)(&req.Role), "role", "", "the token's `ROLE`: "+prose.List(roles, "or"))
	flags.StringVar(&req.Name, "name", "", "the `NAME` of the agent or the person in the policy, or a label")
	flags.StringVar(&req.Principal, "principal", "", "the `PERSON` that an agent acts for")
	flags.BoolVar(&req.OwnRuns, "own-runs", false, "let an agent open its own runs, as a bridge or a hook does")
	flags.StringSliceVar(&req.Events, "events", nil, "let an app send only events of these `TYPES`, such as oven.*, and do nothing else")
	flags.StringVar(&req.Key, "key", "", "the public `KEY` of a peer's ledger, or a file that holds it")
	flags.StringVar(&req.TTL, "ttl", "", "end the token after a `DURATION`, such as 8h or 30d")
	cmd.AddCommand(tokenListCommand(a), tokenRevokeCommand(a))
	return cmd
}

// warnOfUnknownAgent only warns, since a token may be issued before its agent is in the policy.
func (a *app) warnOfUnknownAgent(ctx context.Context, c *remote.Client, name string) {
	p, err := activePolicy(ctx, c)
	if err != nil {
		return // The token is issued, and its secret must still be printed.
	}
	if _, err := cases.Agent(p, name); err != nil {
		a.log.Hang("! ", screen.Yellow, screen.Plain, "Every call with this token will be stopped, since "+err.Error())
	}
}

func tokenListCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List the tokens in use, without their secrets",
		Example: "  runtimeos token list",
		Args:    takes(0, 0),
		RunE: listing(a, a.client, "/v1/tokens", func(out *screen.Screen, tokens []view.Token) {
			rows := [][]string{{"ID", "ROLE", "NAME", "ISSUED", "EXPIRES"}}
			for _, t := range tokens {
				name, expires := t.Name, "never"
				if t.Principal != "" {
					name += ", for " + t.Principal
				}
				if t.Events != nil {
					name += ", only for events " + prose.List(t.Events, "and")
				}
				if !t.Expires.IsZero() {
					expires = screen.When(t.Expires, time.Now())
				}
				rows = append(rows, []string{t.ID, string(t.Role), name, t.Created.Local().Format(time.DateOnly), expires})
			}
			out.Table(rows)
		}),
	}
}

func tokenRevokeCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "revoke TOKEN_ID",
		Short:   "End a token",
		Example: "  runtimeos token revoke tok_01KD9W3V5T8Q2M7XH4B6N0CZRE",
		Args:    takes(1, 1),
		RunE:    ending(a, a.client, "/v1/tokens", "revoked", "Revoked %s."),
	}
}
