package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/rebuild"
	"github.com/runtime-os/runtimeos/internal/replay"
	"github.com/runtime-os/runtimeos/internal/store"
)

type verification struct {
	OK       bool `json:"ok"`
	Anchored bool `json:"anchored"`
	*ledger.Report
	Passkeys *replay.PasskeyAudit `json:"passkeys,omitempty"`
	// State is set where the live state was compared with what the records yield.
	State   *stateCheck     `json:"state,omitempty"`
	Failure *ledger.Failure `json:"failure,omitempty"`
}

type stateCheck struct {
	Differences []string `json:"differences"`
}

func verifyCommand(a *app) *cobra.Command {
	var key, checkpoint string
	var witnesses, peers []string
	cmd := &cobra.Command{
		Use:   "verify [FILE]",
		Short: "Check that no record was changed, dropped or moved",
		Long: `Verify checks every record of an export against its signed checkpoint, and every
passkey's vote, and names the first that is wrong. Of a receipt it also derives each
ruling again, counts the votes again, and tells the story. With a FILE it needs no
server and no configuration.

Anyone can make a file that agrees with itself. --key shows whose ledger it is,
--checkpoint that it extends the ledger as you once saw it, and --witness that a
witness was shown the same history.

With no FILE it verifies the server's ledger, or the store if no server is
running, against the key and the checkpoint in the keys folder. Where it can reach
the store, it also rebuilds the state from the records and compares the two.`,
		Example: `  runtimeos ledger verify
  runtimeos ledger verify ledger.jsonl --key ledger.pub --checkpoint december.checkpoint
  runtimeos ledger verify refund.json --key ledger.pub --witness witness.pub`,
		Args: takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var o ledger.VerifyOptions
			if cmd.Flags().Changed("key") {
				if o.Key, err = readKey("--key", key); err != nil {
					return err
				}
				if err := checkAnchor("--key", key, o); err != nil {
					return err
				}
			}
			if cmd.Flags().Changed("checkpoint") {
				if o.Checkpoint, err = os.ReadFile(checkpoint); err != nil {
					return fmt.Errorf("--checkpoint: %w", err)
				}
				if err := checkAnchor("--checkpoint", checkpoint, o); err != nil {
					return err
				}
			}
			for _, given := range witnesses {
				witness, err := readKey("--witness", given)
				if err != nil {
					return err
				}
				o.Witnesses = append(o.Witnesses, witness)
				if err := checkAnchor("--witness", given, o); err != nil {
					return err
				}
			}
			for i, given := range peers {
				if peers[i], err = readLedgerKey("--peer", given); err != nil {
					return err
				}
			}
			if len(args) == 0 && len(peers) > 0 {
				return badInputf("--peer is for a receipt; name its file")
			}
			if len(args) == 0 {
				return a.verifyLive(cmd.Context(), o)
			}
			return a.verifyFile(cmd.Context(), args[0], o, peers...)
		},
	}
	cmd.Flags().StringVar(&key, "key", "", "require this public `KEY`, or the one in a file of that name")
	cmd.Flags().StringVar(&checkpoint, "checkpoint", "", "require that the ledger extends the checkpoint in `FILE`")
	cmd.Flags().StringArrayVar(&witnesses, "witness", nil, "require a cosignature by this witness's `KEY`, or the one in a file of that name; may be repeated")
	cmd.Flags().StringArrayVar(&peers, "peer", nil, "require that a receipt proves the decision of the organisation with this `KEY`, or the one in a file of that name; may be repeated")
	return cmd
}

// checkAnchor blames the flag last read into o, or its file, if o has become unusable.
// Anything but a file's name may be a secret, and is not repeated.
func checkAnchor(flag, given string, o ledger.VerifyOptions) error {
	err := ledger.CheckAnchors(o)
	if err == nil {
		return nil
	}
	if _, missing := os.Stat(given); missing == nil {
		flag = given
	}
	return badInputf("%s: %w", flag, err)
}

// readKey takes a key or a file that holds one. Nothing empty passes for no key.
func readKey(flag, key string) (string, error) {
	data, err := os.ReadFile(key)
	switch {
	case err == nil:
		key = string(data)
	case key != "" && !strings.Contains(key, "+"):
		return "", badInputf("%s is neither a public key nor a file that can be read: %w", flag, errors.Unwrap(err))
	}
	if key == "" {
		return "", badInputf("%s is empty; give a public key, or a file that holds one", flag)
	}
	return key, nil
}

func (a *app) verifyFile(ctx context.Context, path string, o ledger.VerifyOptions, peers ...string) error {
	file := a.in
	if path != "-" {
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		defer func() { _ = f.Close() }() // It was only read.
		file = f
	}
	buffered := bufio.NewReaderSize(interruptible{ctx, file}, ledger.SniffSize)
	start, err := buffered.Peek(ledger.SniffSize)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
	case ledger.IsReceipt(start):
		err = a.verifyReceipt(buffered, o, peers)
	case len(peers) > 0:
		err = errors.New("--peer is for a receipt, and this is not one")
	default:
		err = a.verify(buffered, o, nil)
	}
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
	cfg := a.ownConfig(address)
	if cfg != nil {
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
	return a.verify(export, o, func() (*stateCheck, error) { return a.compareState(ctx, cfg) })
}

// compareState rebuilds a store's state from its records. It returns nil for a store
// that is out of reach.
func (a *app) compareState(ctx context.Context, cfg *config.Config) (*stateCheck, error) {
	if cfg == nil {
		return nil, nil
	}
	if _, err := os.ReadDir(cfg.Store); err != nil && !cfg.Postgres() {
		return nil, nil
	}
	st, err := store.Read(ctx, cfg.Store)
	if err != nil {
		return nil, fmt.Errorf("the records verify, but the state cannot be compared with them: %w", err)
	}
	progress := a.log.Progress("Comparing the state", 0)
	defer progress.Done()
	differences, err := rebuild.Compare(ctx, st, progress.SetOf)
	return &stateCheck{append([]string{}, differences...)}, errors.Join(err, st.Close())
}

// failed shows err as the result if it is a failed check, and returns it if it is not.
func (a *app) failed(headline string, err error) error {
	failure, ok := errors.AsType[*ledger.Failure](err)
	if !ok {
		return err
	}
	return cmp.Or(a.result(verification{Failure: failure}, func(out *screen.Screen) {
		out.Hang("✗ ", screen.Red, screen.Bold, headline)
		out.Text(2, screen.Plain, failure.Error())
	}), errFailed)
}

// verify checks an export and then, if compare is not nil, the live state.
func (a *app) verify(export io.Reader, o ledger.VerifyOptions, compare func() (*stateCheck, error)) error {
	progress := a.log.Progress("Records verified", 0)
	v := verification{Passkeys: new(replay.PasskeyAudit)}
	// A record that was changed is the better explanation of a bad vote, so the proofs go first.
	var voteErr error
	o.Progress, o.Visit = progress.Set, func(r ledger.Record) error {
		if voteErr == nil {
			voteErr = v.Passkeys.Visit(r)
		}
		return nil
	}
	report, err := ledger.Verify(export, o)
	progress.Done()
	if err = cmp.Or(err, voteErr); err == nil && compare != nil {
		v.State, err = compare()
	}
	if err != nil {
		return a.failed("The ledger does not verify.", err)
	}
	v.OK, v.Anchored, v.Report = v.State == nil || len(v.State.Differences) == 0, report.Anchored(), &report
	if err := a.result(v, func(out *screen.Screen) { showVerification(out, v, compare != nil) }); err != nil || v.OK {
		return err
	}
	return errFailed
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
