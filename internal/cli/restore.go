package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/backup"
	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/prose"
	"github.com/runtime-os/runtimeos/internal/store"
)

func restoreCommand(a *app) *cobra.Command {
	var o backup.Options
	var later []string
	var yes bool
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Make the store again from a backup",
		Long: `Restore builds a new store from a backup, and only then puts it in place. Stop
the server first, and leave the keys folder as it is. The store that is replaced
is kept, and any later records that it still has are carried forward. So are
those of a newer export, backup or store that you name with --later.

If records are lost all the same, the server starts halted, and the limits that
they may have spent count as spent.`,
		Example: `  runtimeos restore monday.backup --dry-run
  runtimeos restore monday.backup --later tuesday.jsonl`,
		Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			for i, location := range append(args, later...) {
				if _, err := os.Stat(location); err != nil && !config.IsPostgres(location) {
					return badInput(err)
				}
				if source := (backup.Source{Location: location, Name: config.StoreName(location)}); i == 0 {
					o.From = source
				} else {
					o.Later = append(o.Later, source)
				}
			}
			return a.restore(cmd.Context(), o, yes)
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&later, "later", nil, "carry forward the later records of this `SOURCE`: an export, a backup or a store; it can be repeated")
	flags.BoolVar(&o.Alone, "alone", false, "take no later records from the store that is replaced")
	flags.BoolVar(&o.DryRun, "dry-run", false, "restore to a temporary store, say what came of it, and change nothing")
	flags.BoolVarP(&yes, "yes", "y", false, "do not ask before replacing a store")
	return cmd
}

func (a *app) restore(ctx context.Context, o backup.Options, yes bool) error {
	cfg, err := a.locate()
	if err != nil {
		return err
	}
	if o.Keys, err = usedKeys(cfg.Keys); err != nil {
		return fmt.Errorf("a backup restores only with its keys folder, so put that back first: %w", err)
	}
	o.Store = backup.Source{Location: cfg.Store, Name: nearby(cfg.Store)}
	if !yes && !o.DryRun && !cfg.Postgres() && store.HasSQLite(cfg.Store) {
		if err := a.confirm(ctx, "Replace the store in "+o.Store.Name+"? It is kept in another folder.", "nothing was restored"); err != nil {
			return err
		}
	}
	bar := a.log.Progress("Records restored", 0)
	o.Progress = bar.Set
	result, err := backup.Restore(ctx, o)
	bar.Done()
	switch {
	case err != nil && result.Kept != "":
		return fmt.Errorf("the old store is in %s, and the new one is not in place; repeat this with --later and that folder: %w", nearby(result.Kept), err)
	case errors.As(err, new(backup.SourceError)):
		return badInputf("nothing was restored: %w", err)
	case err != nil:
		return fmt.Errorf("nothing was restored: %w", err)
	}
	return a.result(result, func(out *screen.Screen) { a.showRestore(out, o, result) })
}

func (a *app) showRestore(out *screen.Screen, o backup.Options, r backup.Result) {
	verb := "Restored"
	if o.DryRun {
		verb = "Nothing was changed. This would restore"
	}
	out.Hang("✓ ", screen.Green, screen.Plain, fmt.Sprintf("%s %s, the last from %s.", verb, prose.Count(r.Size, "record"), screen.When(r.Last, time.Now())))
	for _, source := range r.Sources {
		text := prose.Count(source.Records, "record") + " from " + source.Name
		if source.Problem != "" {
			text += "; no more could be taken: " + source.Problem
		}
		out.Text(2, screen.Plain, text)
	}
	if r.ErasedAgain > 0 {
		out.Text(2, screen.Plain, "Erased again, as they had been since: the bodies of "+prose.Count(r.ErasedAgain, "record"))
	}
	if r.Kept != "" {
		out.Text(2, screen.Plain, "The old store is in "+nearby(r.Kept)+". No erasure reaches it, so delete it when you are sure.")
	}
	switch {
	case r.Lost > 0:
		out.Hang("! ", screen.Yellow, screen.Bold, "Missing: at least "+prose.Count(r.Lost, "later record")+".")
	case r.Halts:
		out.Hang("! ", screen.Yellow, screen.Bold, "The keys folder is older than the backup, so it cannot tell whether later records are missing.")
	default:
		out.Text(2, screen.Plain, "It has every record that the keys folder knows of.")
		return
	}
	out.Text(2, screen.Plain, "If you have a newer export or store, restore again with --later before you start the server. "+
		"Otherwise it starts halted, and this says what to check:")
	out.Command(4, a.command("halt", "list"))
}
