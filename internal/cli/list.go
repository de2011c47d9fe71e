package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/cli/remote"
	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/view"
)

// listing returns the body of a command that prints every page of the list at path.
func listing[T any](a *app, connect func() (*remote.Client, error), path string, show func(*screen.Screen, []T)) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		c, err := connect()
		if err != nil {
			return err
		}
		items, err := remote.List[T](cmd.Context(), c, path, nil)
		if err != nil {
			return err
		}
		return a.result(view.Page[T]{Items: items}, func(out *screen.Screen) { show(out, items) })
	}
}

// ending returns the body of a command that ends the item of that list which its
// argument names. The id is then the JSON's one key, or goes into the format said.
func ending(a *app, connect func() (*remote.Client, error), path, key, said string) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := a.refuseOtherKind(cmd, args[0]); err != nil {
			return err
		}
		c, err := connect()
		if err != nil {
			return err
		}
		if err := c.Delete(cmd.Context(), path+remote.Path(args[0])); err != nil {
			return err
		}
		return a.result(map[string]string{key: args[0]}, func(out *screen.Screen) {
			out.Hang("✓ ", screen.Green, screen.Plain, fmt.Sprintf(said, args[0]))
		})
	}
}

// refuseOtherKind names the right command for an id that another one ends.
func (a *app) refuseOtherKind(cmd *cobra.Command, id string) error {
	for _, kind := range []struct {
		prefix        record.Prefix
		noun, command string
	}{
		{record.TokenID, "token", "token revoke"},
		{record.DelegationID, "delegation", "revoke"},
		{record.RunID, "run", "revoke"},
		{record.StandingID, "standing approval", "standing revoke"},
		{record.DeputyID, "deputyship", "deputy end"},
		{record.HoldID, "legal hold", "ledger hold release"},
		{record.HaltID, "halt", "resume"},
	} {
		if strings.HasPrefix(id, string(kind.prefix)) && cmd.CommandPath() != "runtimeos "+kind.command {
			return badInputf("that is a %s's id; end it with:\n  %s", kind.noun, a.commandAs(append(strings.Fields(kind.command), id)...))
		}
	}
	return nil
}
