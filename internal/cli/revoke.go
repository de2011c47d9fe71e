package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/record"
)

func revokeCommand(a *app) *cobra.Command {
	endDelegation := ending(a, a.client, "/v1/delegations", "revoked", "Revoked %s, and all that was delegated under it.")
	endRun := ending(a, a.client, "/v1/runs", "revoked", "Ended %s, with its waiting Asks, permits and delegations.")
	return &cobra.Command{
		Use:   "revoke DELEGATION|RUN",
		Short: "End a delegation or a run, and all below it",
		Long: `Revoke ends a delegation or a run, and every delegation that was made under it.
Their waiting Asks are stopped, and their permits can no longer be redeemed. An
admin can also revoke a delegation that a peer has made to this organisation.

The token of an opened run ends with it. After a standing run, the agent's next
call starts a clean one, which is not tainted.`,
		Example: `  runtimeos revoke dlg_01KD9W3V5T8Q2M7XH4B6N0CZRE
  runtimeos revoke run_01KD9W2Y0JA5F3S8PG1T7V4MKD`,
		Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if strings.HasPrefix(args[0], string(record.RunID)) {
				return endRun(cmd, args)
			}
			return endDelegation(cmd, args)
		},
	}
}
