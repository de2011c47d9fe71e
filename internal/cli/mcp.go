package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/bridge"
	"github.com/runtime-os/runtimeos/internal/cli/remote"
)

func mcpCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "mcp",
		Short: "Connect an MCP client to the gateway over stdio",
		Long: `This is the command to put in an MCP client's configuration, in place of its
servers. It relays between standard input and output and the Runtime's /mcp.
It needs an agent's token, and never falls back on the admin's.`,
		Example: `  RUNTIMEOS_TOKEN=$(runtimeos token --role agent --name support) runtimeos mcp
  runtimeos mcp --config /srv/desk/runtimeos.yaml --token-file /srv/desk/keys/agent.token`,
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			token, err := a.givenToken()
			if err != nil {
				return err
			}
			if token == "" {
				return badInputf("mcp needs an agent's token, in %s or --token-file. This prints one for an agent in the policy:\n  %s",
					envToken, a.command("token", "--role", "agent", "--name", "AGENT"))
			}
			address, err := a.address()
			if err != nil {
				return err
			}
			err = bridge.Run(cmd.Context(), bridge.Options{URL: address, Token: token, TLS: remote.TLS(address), In: a.in, Out: a.out, Log: a.log})
			if errors.Is(err, context.Canceled) { // A signal is how clients end their servers.
				return nil
			}
			return err
		},
	}
}
