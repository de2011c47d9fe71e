package cli

import (
	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/cli/remote"
	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/view"
)

// listing returns the body of a command that prints every page of the list at path.
func listing[T any](a *app, path string, show func(*screen.Screen, []T)) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		c, err := a.client()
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
