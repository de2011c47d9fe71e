package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/cli/remote"
	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/prose"
	"github.com/runtime-os/runtimeos/internal/receipt"
	"github.com/runtime-os/runtimeos/internal/store"
)

func receiptCommand(a *app) *cobra.Command {
	var path, checkpoint string
	var request lifecycle.ReceiptRequest
	cmd := &cobra.Command{
		Use:   "receipt DECISION",
		Short: "Write one file that proves a decision offline",
		Long: `A receipt holds a decision's records, the policies, tokens, delegations and
passkeys that they rest on, and the proofs that all are in the ledger. It holds
only what your token may see, and no record of another decision. Without --out it
goes to standard output.

A record that quotes another decision is withheld, and so cannot be derived again,
unless you give --whole.`,
		Example: `  runtimeos ledger receipt dec_01KD9W3V5T8Q2M7XH4B6N0CZRE --out refund.json
  runtimeos ledger verify refund.json --key ledger.pub`,
		Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := refuseEmpty(cmd, "out", "checkpoint"); err != nil {
				return err
			}
			var o ledger.VerifyOptions
			if checkpoint != "" {
				signed, err := os.ReadFile(checkpoint)
				if err != nil {
					return fmt.Errorf("--checkpoint: %w", err)
				}
				kept, err := ledger.ReadCheckpoint(signed)
				if err != nil {
					return badInputf("%s: %w", checkpoint, err)
				}
				o.Checkpoint, request.Extends = signed, kept.Size
			}
			made, err := a.fetchReceipt(cmd.Context(), args[0], request)
			if err != nil {
				return err
			}
			return a.saveReceipt(made, cmp.Or(path, "-"), o)
		},
	}
	cmd.Flags().StringVar(&path, "out", "", "write to `FILE`")
	cmd.Flags().StringVar(&checkpoint, "checkpoint", "", "add the proof that the ledger extends the checkpoint in `FILE`")
	cmd.Flags().BoolVar(&request.Whole, "whole", false, "keep the records that quote other decisions")
	return cmd
}

func (a *app) fetchReceipt(ctx context.Context, id string, r lifecycle.ReceiptRequest) (made *ledger.Receipt, err error) {
	query := url.Values{"whole": {strconv.FormatBool(r.Whole)}}
	if r.Extends > 0 {
		query.Set("extends", strconv.FormatInt(r.Extends, 10))
	}
	made = new(ledger.Receipt)
	err = a.serverOrStore(ctx, func(c *remote.Client) error {
		return c.Get(ctx, remote.Path("v1", "decisions", id, "receipt")+"?"+query.Encode(), made)
	}, func(st *store.Store, k *keys.Keys) (err error) {
		made, err = lifecycle.Receipt(ctx, st, k, id, r)
		return errors.Join(err, st.Close())
	})
	return made, err
}

// saveReceipt writes a receipt even if it fails verification, since it is then evidence.
func (a *app) saveReceipt(made *ledger.Receipt, path string, o ledger.VerifyOptions) error {
	var file bytes.Buffer
	if err := made.Encode(&file); err != nil {
		return err
	}
	report, failure := receipt.Check(bytes.NewReader(file.Bytes()), o)
	write := func(w io.Writer) error {
		for line := range bytes.Lines(file.Bytes()) {
			if _, err := fmt.Fprintf(w, "%s\n", screen.SafeJSON(bytes.TrimSuffix(line, []byte("\n")))); err != nil {
				return err
			}
		}
		return nil
	}
	var err error
	if path == "-" {
		err = write(a.out)
	} else {
		err = writeFile(path, write)
	}
	switch {
	case err != nil:
		return err
	case failure != nil:
		return fmt.Errorf("the receipt is written, but it does not verify: %w", failure)
	case path == "-":
		return nil
	}
	return a.result(map[string]any{"file": path, "decision": report.Decision, "key": report.Key, "unchecked": report.Unchecked}, func(out *screen.Screen) {
		out.Hang("✓ ", screen.Green, screen.Plain, fmt.Sprintf("Wrote the receipt of %s to %s. Anyone verifies it with:", report.Decision, path))
		command := "runtimeos ledger verify " + screen.Quote(path) + " --key " + screen.Quote(report.Key)
		for _, side := range report.Peers {
			if flag := " --peer " + screen.Quote(side.Key); !strings.Contains(command, flag) {
				command += flag
			}
		}
		out.Command(2, command)
		showUnchecked(out, report.Unchecked)
	})
}

type receiptVerification struct {
	OK       bool `json:"ok"`
	Anchored bool `json:"anchored"`
	// Complete says that every check could be made.
	Complete bool `json:"complete"`
	*receipt.Report
}

func (a *app) verifyReceipt(file io.Reader, o ledger.VerifyOptions, peers []string) error {
	r, err := receipt.Check(file, o)
	if err == nil {
		err = r.HoldPeers(peers)
	}
	if err != nil {
		return a.failed("The receipt does not verify.", err)
	}
	return a.result(receiptVerification{true, r.Anchored(), len(r.Unchecked) == 0, r}, func(out *screen.Screen) { showReceipt(out, r) })
}

func showReceipt(out *screen.Screen, r *receipt.Report) {
	out.Hang("● ", screen.Cyan, screen.Bold, r.Title)
	out.Text(2, screen.Dim, fmt.Sprintf("%s, which was %s when the ledger had %s", r.Decision, r.Status, prose.Count(r.Size, "record")))
	out.Blank()
	out.Steps(r.Steps)
	out.Blank()
	showPeerSteps(out, r.Peers)
	out.Text(2, screen.Bold, "It rests on")
	out.Steps(r.Grounds)
	out.Blank()
	if len(r.Unchecked) == 0 {
		out.Hang("✓ ", screen.Green, screen.Bold, "The receipt verifies.")
	} else {
		out.Hang("✓ ", screen.Green, screen.Bold, "The receipt's proofs verify, but not all of it can be checked.")
	}
	out.Field("Proofs", prose.Count(len(r.Records), "record")+" in the ledger, with no gap in the story")
	for _, check := range []struct {
		label, done string
		receipt.Tally
	}{{"Rulings", "derived again", r.Rulings}, {"Quorums", "counted again", r.Quorums}, {"Passkeys", "signed exactly this call", r.Passkeys}} {
		if check.Of > 0 {
			out.Field(check.label, fmt.Sprintf("%d of %d %s", check.Checked, check.Of, check.done))
		}
	}
	out.Field("Origin", r.Origin)
	showAnchors(out, r.Anchors)
	showPeerProofs(out, r.Peers)
	if last := r.Steps[len(r.Steps)-1].LedgerIndex; r.Extends != nil && r.Extends.Size <= last {
		out.Hang("! ", screen.Yellow, screen.Plain, fmt.Sprintf("The kept checkpoint ends before record %d, so the rest of the story has only the key behind it.", r.Extends.Size))
	}
	showUnchecked(out, r.Unchecked)
	out.Text(2, screen.Dim, "A receipt does not show what happened after it was made, or that the facts and totals that it records were true. "+
		"That the story ends here, and that nothing it rests on had been revoked or replaced, is the Runtime's sealed word: an export checks it.")
}

func showUnchecked(out *screen.Screen, unchecked []string) {
	for _, line := range unchecked {
		out.Hang("! ", screen.Yellow, screen.Plain, line)
	}
}
