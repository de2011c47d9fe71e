package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/ledger"
)

type verification struct {
	OK       bool `json:"ok"`
	Anchored bool `json:"anchored"`
	*ledger.Report
	Failure *ledger.Failure `json:"failure,omitempty"`
}

func verifyCommand(a *app) *cobra.Command {
	var key, checkpoint string
	cmd := &cobra.Command{
		Use:   "verify [FILE]",
		Short: "Check that no record was changed, dropped or moved",
		Long: `Verify checks every record of an export against its signed checkpoint, and names
the first that is wrong. With a FILE it needs no server and no configuration.

Anyone can make an export that agrees with itself. --key shows whose ledger it
is, and --checkpoint that it extends the ledger as you once saw it.

With no FILE it verifies the server's ledger, or the store if no server is
running, against the key and the checkpoint in the keys folder.`,
		Example: `  runtimeos ledger verify
  runtimeos ledger verify ledger.jsonl --key ledger.pub --checkpoint december.checkpoint`,
		Args: takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var o ledger.VerifyOptions
			if cmd.Flags().Changed("key") {
				if o.Key, err = readKey(key); err != nil {
					return err
				}
			}
			if cmd.Flags().Changed("checkpoint") {
				if o.Checkpoint, err = os.ReadFile(checkpoint); err != nil {
					return fmt.Errorf("--checkpoint: %w", err)
				}
			}
			if len(args) == 0 {
				return a.verifyLive(cmd.Context(), o)
			}
			return a.verifyFile(cmd.Context(), args[0], o)
		},
	}
	cmd.Flags().StringVar(&key, "key", "", "require this public `KEY`, or the one in a file of that name")
	cmd.Flags().StringVar(&checkpoint, "checkpoint", "", "require that the ledger extends the checkpoint in `FILE`")
	return cmd
}

// readKey takes a key or a file that holds one. Nothing empty passes for no key.
func readKey(key string) (string, error) {
	data, err := os.ReadFile(key)
	switch {
	case err == nil:
		key = string(data)
	case key != "" && !strings.Contains(key, "+"):
		return "", badInputf("--key is neither a ledger's public key nor a file that can be read: %w", errors.Unwrap(err))
	}
	if key == "" {
		return "", badInputf("--key is empty; `runtimeos ledger key` prints the key")
	}
	return key, nil
}

func (a *app) verifyFile(ctx context.Context, path string, o ledger.VerifyOptions) error {
	file := a.in
	if path != "-" {
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		defer func() { _ = f.Close() }() // It was only read.
		file = f
	}
	err := a.verify(interruptible{ctx, file}, o)
	if err != nil && !errors.Is(err, errFailed) {
		return badInputf("%s: %w", path, err)
	}
	return err
}

func (a *app) verifyLive(ctx context.Context, o ledger.VerifyOptions) error {
	address, err := a.address()
	if err != nil {
		return err
	}
	// The checkpoint is read before the export, so that it cannot be the newer.
	if cfg := a.ownConfig(address); cfg != nil {
		if o.Key == "" {
			o.Key, err = keys.ReadVerifierKey(cfg.Keys)
		}
		if o.Checkpoint == nil && err == nil {
			o.Checkpoint, err = os.ReadFile(savedCheckpoint(cfg))
		}
		// The report says what it was held to, so an anchor out of reach is no error.
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			return badInput(err)
		}
	}
	export, err := a.openLedger(ctx)
	if err != nil {
		return err
	}
	defer export.Close()
	return a.verify(export, o)
}

func (a *app) verify(export io.Reader, o ledger.VerifyOptions) error {
	progress := a.log.Progress("Records verified", 0)
	o.Progress = progress.Set
	report, err := ledger.Verify(export, o)
	progress.Done()
	var failure *ledger.Failure
	if errors.As(err, &failure) {
		if err := a.result(verification{Failure: failure}, func(out *screen.Screen) {
			out.Hang("✗ ", screen.Red, screen.Bold, "The ledger does not verify.")
			out.Text(2, screen.Plain, failure.Error())
		}); err != nil {
			return err
		}
		return errFailed
	}
	if err != nil {
		return err
	}
	return a.result(verification{OK: true, Anchored: report.Anchored(), Report: &report}, func(out *screen.Screen) {
		showReport(out, report)
	})
}

func showReport(out *screen.Screen, r ledger.Report) {
	out.Hang("✓ ", screen.Green, screen.Bold, "The ledger verifies: "+screen.Count(r.Size, "record")+".")
	if r.Size > 0 {
		const layout = "2 Jan 2006 15:04:05 MST"
		out.Field("Period", r.First.UTC().Format(layout)+" to "+r.Last.UTC().Format(layout))
	}
	out.Field("Decisions", fmt.Sprintf("%d Act, %d Ask, %d Stop", r.Verdicts["act"], r.Verdicts["ask"], r.Verdicts["stop"]))
	if r.Redacted > 0 {
		out.Field("Redacted", screen.Count(r.Redacted, "record"))
	}
	out.Field("Origin", r.Origin)
	out.Field("Root", r.Root.String())
	if r.KeyChecked {
		out.Field("Key", "signed by the expected key")
	}
	switch {
	case r.Extends != nil:
		out.Field("Checkpoint", "extends the kept checkpoint of "+screen.Count(r.Extends.Size, "record"))
	case r.KeyChecked:
		out.Field("Checkpoint", "none given, so an older or a rewritten ledger under this key would pass too")
	default:
		out.Hang("! ", screen.Yellow, screen.Plain, "This shows only that the file agrees with itself. Give --key or --checkpoint to show whose ledger it is.")
	}
}

// interruptible lets a signal end the reading of a long file.
type interruptible struct {
	ctx context.Context
	io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}
