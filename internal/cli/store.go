package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/prose"
	"github.com/runtime-os/runtimeos/internal/store"
)

func storeCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "store", Short: "Move the store to PostgreSQL", Example: "  runtimeos store move postgres://runtimeos@db/runtimeos"}
	cmd.AddCommand(&cobra.Command{
		Use:   "move URL",
		Short: "Move the config's SQLite store to an empty PostgreSQL database",
		Long: `Move copies every table, reads it back, and checks the ledger's root before it
commits. Stop the server first. If it is interrupted, run it again. The folder is
kept, and marked so that it is not served by mistake.`,
		Example: `  PGPASSWORD=... runtimeos store move postgres://runtimeos@db/runtimeos`,
		Args:    takes(1, 1),
		RunE:    func(cmd *cobra.Command, args []string) error { return a.moveStore(cmd.Context(), args[0]) },
	})
	return parent(cmd)
}

func (a *app) moveStore(ctx context.Context, url string) error {
	if !config.IsPostgres(url) {
		return badInputf("the URL must start with postgres://, as in postgres://runtimeos@db/runtimeos")
	}
	cfg, err := config.Locate(a.config)
	if err != nil {
		return badInput(err)
	}
	if cfg.Postgres() {
		return badInputf("the config's store is already %s; it must name the folder until the move is done", cfg.StoreName())
	}
	progress := a.log.Progress("Copying and checking rows", 0)
	moved, err := store.Move(ctx, cfg.Store, url, progress.SetOf)
	progress.Done()
	if errors.Is(err, fs.ErrNotExist) {
		return badInput(err)
	} else if err != nil {
		return err
	}
	target := config.StoreName(url)
	return a.result(map[string]any{"store": target, "size": moved.Size, "root": moved.Root}, func(out *screen.Screen) {
		out.Hang("✓ ", screen.Green, screen.Plain, fmt.Sprintf("Moved %s to %s, and read them back.", prose.Count(moved.Size, "record"), target))
		out.Text(2, screen.Plain, fmt.Sprintf("Set store in %s to the URL, keep the keys folder, and start the server. Once it runs, delete the folder %s: no erasure reaches it now.",
			nearby(cfg.Path), nearby(cfg.Store)))
	})
}
