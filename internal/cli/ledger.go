package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/cli/remote"
	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/prose"
	"github.com/runtime-os/runtimeos/internal/store"
)

func ledgerCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ledger",
		Short: "Export, prove and verify what the ledger holds",
		Long: `These commands read the server's ledger. When no server is running, they read
the store and the keys folder that the configuration names.`,
		Example: `  runtimeos ledger export --out ledger.jsonl
  runtimeos ledger verify ledger.jsonl --key "$(runtimeos ledger key)"`,
	}
	cmd.AddCommand(exportCommand(a), receiptCommand(a), verifyCommand(a), streamCommand(a), keyCommand(a), checkpointCommand(a))
	cmd.AddCommand(eraseCommand(a), holdCommand(a), rebuildCommand(a))
	return parent(cmd)
}

func exportCommand(a *app) *cobra.Command {
	var path, site string
	cmd := &cobra.Command{
		Use:   "export --out FILE",
		Short: "Write the ledger to a file that an auditor can verify offline",
		Long: `Export writes the whole ledger as JSON Lines, ending in a signed checkpoint. The
file appears only once it is whole. It holds the arguments and results of calls,
so only its owner can read it. An export that fails verification is still
written, as evidence, and the command exits 1.`,
		Example: "  runtimeos ledger export --out ledger.jsonl",
		Args:    takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if path == "" {
				return badInputf("--out must name the file to write, or be - for standard output")
			}
			if err := refuseEmpty(cmd, "site"); err != nil {
				return err
			}
			return a.export(cmd.Context(), path, site)
		},
	}
	cmd.Flags().StringVar(&path, "out", "", "write to `FILE`, or with - to standard output")
	cmd.Flags().StringVar(&site, "site", "", "export the centre's copy of the ledger of this `SITE`, which needs a running server")
	return cmd
}

func (a *app) export(ctx context.Context, path, site string) error {
	source, err := a.openLedgerOf(ctx, site)
	if err != nil {
		return err
	}
	defer source.Close()
	if path == "-" {
		_, err := io.Copy(a.out, source)
		return err
	}
	var report ledger.Report
	var failure *ledger.Failure
	err = writeFile(path, func(w io.Writer) (err error) {
		progress := a.log.Progress("Records exported", 0)
		defer progress.Done()
		report, err = ledger.Verify(io.TeeReader(source, w), ledger.VerifyOptions{Progress: progress.Set})
		if errors.As(err, &failure) {
			_, err = io.Copy(w, source)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("nothing was exported: %w", err)
	}
	if failure != nil {
		return fmt.Errorf("%s is written, but it does not verify: %w", path, failure)
	}
	return a.result(map[string]any{"file": path, "size": report.Size, "root": report.Root, "key": report.Key}, func(out *screen.Screen) {
		out.Hang("✓ ", screen.Green, screen.Plain, fmt.Sprintf("Exported %s to %s. An auditor verifies it with:", prose.Count(report.Size, "record"), path))
		out.Command(2, "runtimeos ledger verify "+screen.Quote(path)+" --key "+screen.Quote(report.Key))
	})
}

// serverOrStore calls served, or if the server is not running and its store is within
// reach, stored, which must close the store.
func (a *app) serverOrStore(ctx context.Context, served func(*remote.Client) error, stored func(*store.Store, *keys.Keys) error) error {
	address, err := a.address()
	if err != nil {
		return err
	}
	// The store needs no token, so the want of one matters only if the server is up.
	c, noToken := a.client()
	if noToken != nil {
		err = (&remote.Client{URL: address}).Get(ctx, "/healthz", nil)
	} else {
		err = served(c)
	}
	cfg := a.ownConfig(address)
	if cfg == nil || !errors.As(err, new(*remote.Down)) {
		return cmp.Or(noToken, err)
	}
	k, err := usedKeys(cfg.Keys)
	if err != nil {
		return err
	}
	st, err := store.Read(ctx, cfg.Store)
	if err != nil {
		return badInput(err)
	}
	a.log.Text(0, screen.Dim, "No server is running, so this reads the store in "+nearby(cfg.StoreName())+".")
	return stored(st, k)
}

// openLedger streams an export from the server, or from its store if it is not running.
func (a *app) openLedger(ctx context.Context) (export io.ReadCloser, err error) {
	err = a.serverOrStore(ctx, func(c *remote.Client) (err error) {
		export, err = c.Open(ctx, "/v1/ledger/export")
		return err
	}, func(st *store.Store, k *keys.Keys) error {
		r, w := io.Pipe()
		go func() { w.CloseWithError(errors.Join(lifecycle.Export(ctx, st, k, w), st.Close())) }()
		export = r
		return nil
	})
	return export, err
}

func checkpointCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "checkpoint",
		Short: "Print a signed checkpoint, to keep somewhere else",
		Long: `A checkpoint is a signed statement of the ledger's size and root. Keep one where
the Runtime's operators cannot change it. A later export that verifies against
it has lost and changed nothing up to that point.`,
		Example: `  runtimeos ledger checkpoint > december.checkpoint
  runtimeos ledger verify ledger.jsonl --checkpoint december.checkpoint`,
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			note, err := a.checkpoint(cmd.Context())
			if err != nil {
				return err
			}
			return a.result(map[string]string{"checkpoint": string(note)}, func(out *screen.Screen) {
				printLines(out, strings.TrimSuffix(string(note), "\n"))
			})
		},
	}
}

func (a *app) checkpoint(ctx context.Context) ([]byte, error) {
	address, err := a.address()
	if err != nil {
		return nil, err
	}
	body, err := (&remote.Client{URL: address}).Open(ctx, "/ledger/checkpoint")
	if err == nil {
		defer body.Close()
		return io.ReadAll(io.LimitReader(body, 1<<20))
	}
	if cfg := a.ownConfig(address); cfg != nil && errors.As(err, new(*remote.Down)) {
		if note, err := os.ReadFile(savedCheckpoint(cfg)); err == nil {
			a.log.Text(0, screen.Dim, "No server is running, so this is the last checkpoint that it saved.")
			return note, nil
		}
	}
	return nil, err
}

// savedCheckpoint is read as a file, since keys.Open needs the private keys.
func savedCheckpoint(cfg *config.Config) string { return filepath.Join(cfg.Keys, "checkpoint") }
