package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/backup"
	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/prose"
	"github.com/runtime-os/runtimeos/internal/store"
)

func backupCommand(a *app) *cobra.Command {
	var path string
	var force bool
	cmd := &cobra.Command{
		Use:   "backup [FILE]",
		Short: "Write the store to one file, while it is served",
		Long: `Backup writes every record to one file, which restores to SQLite or to
PostgreSQL. It checks each record, and reads the file back. The file appears only
once it is whole, and only its owner can read it. With no name, it is named by
the time.

It is not encrypted. It does not hold the keys folder, and restores only with
that folder, so keep a copy of the folder somewhere else.`,
		Example: `  runtimeos backup
  runtimeos backup --out /mnt/backups/monday.backup`,
		Args: takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := refuseEmpty(cmd, "out"); err != nil {
				return err
			}
			if len(args) > 0 {
				if path != "" || args[0] == "" {
					return badInputf("name the file once: as FILE, or with --out")
				}
				path = args[0]
			}
			return a.backup(cmd.Context(), path, force)
		},
	}
	cmd.Flags().StringVar(&path, "out", "", "write to `FILE`, into a folder, or with - to standard output")
	cmd.Flags().BoolVar(&force, "force", false, "replace the file if it exists")
	return cmd
}

func (a *app) backup(ctx context.Context, path string, force bool) (err error) {
	cfg, err := a.locate()
	if err != nil {
		return err
	}
	name := "runtimeos-" + time.Now().UTC().Format("20060102-150405") + ".backup"
	if info, err := os.Stat(path); path == "" {
		path = name
	} else if err == nil && info.IsDir() {
		path = filepath.Join(path, name)
	}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && !force {
		return badInputf("%s exists; name another file, or give --force to replace it", path)
	}
	if path == "-" && a.out.Terminal() {
		return badInputf("a backup is not text; send it to a file or a pipe")
	}
	k, err := usedKeys(cfg.Keys)
	if err != nil {
		return err
	}
	st, err := store.Read(ctx, cfg.Store)
	if err != nil {
		return badInput(err)
	}
	defer func() { err = errors.Join(err, st.Close()) }()
	var summary backup.Summary
	write := func(w io.Writer) (err error) {
		progress := a.log.Progress("Backing up", 0)
		defer progress.Done()
		summary, err = backup.Write(ctx, st, k, w, progress.SetOf)
		return err
	}
	if path == "-" {
		return write(a.out)
	}
	if err := writeFile(path, write); err != nil {
		return fmt.Errorf("nothing was backed up: %w", err)
	}
	if err := a.readBack(ctx, path, k, summary.Size); err != nil {
		return fmt.Errorf("%s is written, but could not be read back: %w", path, err)
	}
	return a.result(struct {
		File string `json:"file"`
		backup.Summary
	}{path, summary}, func(out *screen.Screen) {
		out.Hang("✓ ", screen.Green, screen.Plain, fmt.Sprintf("Backed up %s to %s.", prose.Count(summary.Size, "record"), path))
		out.Text(2, screen.Dim, "A restore also needs the keys folder, "+nearby(cfg.Keys)+". Keep a copy of it, apart from this file.")
	})
}

func (a *app) readBack(ctx context.Context, path string, k *keys.Keys, size int64) error {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	bar := a.log.Progress("Reading it back", size)
	defer bar.Done()
	_, err = backup.Check(ctx, file, k, bar.Set)
	return errors.Join(err, file.Close())
}
