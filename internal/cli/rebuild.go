package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/rebuild"
	"github.com/runtime-os/runtimeos/internal/store"
)

func rebuildCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "rebuild",
		Short: "Repair the store's state from its records",
		Long: `Rebuild derives totals, once keys, tokens, halts and all other state again from
the ledger's records, for when ledger verify finds that they differ. Stop every
server first. It changes no record, and if it is interrupted it changes nothing.`,
		Example: "  runtimeos ledger rebuild",
		Args:    takes(0, 0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.rebuild(cmd.Context()) },
	}
}

func (a *app) rebuild(ctx context.Context) (err error) {
	cfg, err := a.locate()
	if err != nil {
		return err
	}
	if !cfg.Postgres() && !store.HasSQLite(cfg.Store) {
		return badInputf("there is no store in %s; runtimeos serve creates it", nearby(cfg.Store))
	}
	st, err := store.Open(ctx, cfg.Store)
	if errors.Is(err, store.ErrInUse) {
		return fmt.Errorf("%s: %w; stop it first", nearby(cfg.Store), store.ErrInUse)
	}
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, st.Close()) }()
	progress := a.log.Progress("Comparing", 0)
	differences, err := rebuild.Compare(ctx, st, progress.SetOf)
	if progress.Done(); err == nil && len(differences) > 0 {
		progress = a.log.Progress("Rebuilding", 0)
		err = rebuild.Repair(ctx, st, progress.SetOf)
		progress.Done()
	}
	if err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	return a.result(map[string][]string{"repaired": append([]string{}, differences...)}, func(out *screen.Screen) {
		if len(differences) == 0 {
			out.Hang("✓ ", screen.Green, screen.Plain, "The state is what the records give, so nothing was changed.")
			return
		}
		out.Hang("✓ ", screen.Green, screen.Plain, "Rebuilt the state from the records. Find out what changed it, since this was wrong:")
		for _, text := range differences {
			out.Text(2, screen.Plain, text)
		}
	})
}
