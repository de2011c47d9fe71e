package cli

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/cli/remote"
	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

const keysPath = "/v1/ledger/keys"

func keyCommand(a *app) *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "key",
		Short: "Print the public key that signs the ledger's checkpoints",
		Long: `Give this key to an auditor once, by a way that you both trust. With it they can
tell your ledger from one that somebody else made, even after you rotate it.`,
		Example: `  runtimeos ledger key > ledger.pub
  runtimeos ledger key --all`,
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			had, err := a.ledgerKeys(cmd.Context(), all)
			if err != nil {
				return err
			}
			value := map[string]any{"key": had[0]}
			if all {
				value["earlier_keys"] = had[1:]
			} else {
				had = had[:1]
			}
			return a.result(value, func(out *screen.Screen) {
				for _, key := range had {
					out.Line("%s", screen.Safe(key))
				}
			})
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "print the earlier keys too, newest first")
	cmd.AddCommand(rotateCommand(a))
	return cmd
}

// ledgerKeys returns the key in force and, if all is set, those before it.
func (a *app) ledgerKeys(ctx context.Context, all bool) (had []string, err error) {
	address, err := a.address()
	if err != nil {
		return nil, err
	}
	if cfg := a.ownConfig(address); cfg != nil && !all {
		if key, err := keys.ReadVerifierKey(cfg.Keys); err == nil {
			return []string{key}, nil
		}
	}
	err = a.serverOrStore(ctx, func(c *remote.Client) error {
		listed, err := remote.List[view.Key](ctx, c, keysPath, nil)
		for _, key := range listed {
			had = append(had, key.Key)
		}
		return err
	}, func(st *store.Store, _ *keys.Keys) error {
		return errors.Join(st.View(ctx, time.Time{}, func(tx *store.Tx) error {
			for _, key := range slices.Backward(tx.Keys()) {
				had = append(had, key.Ledger)
			}
			return nil
		}), st.Close())
	})
	if err == nil && len(had) == 0 {
		err = errors.New("the ledger has no keys yet; `runtimeos serve` makes them")
	}
	return had, err
}

func rotateCommand(a *app) *cobra.Command {
	var prepare bool
	cmd := &cobra.Command{
		Use:   "rotate",
		Short: "Replace the keys that sign checkpoints, receipts and permits",
		Long: `Rotate has the running server record new keys, and the old key signs the
hand-over. Old exports, receipts and checkpoints still verify, live permits stay
good, and an auditor who holds an earlier key needs no new one.

With replicas or witnesses, run it with --prepare first. That only writes next.key
in this machine's keys folder, and prints its public key. Copy the file to every
replica's keys folder, give the key to each witness, and rotate then.`,
		Example: `  runtimeos ledger key rotate
  runtimeos ledger key rotate --prepare`,
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if prepare {
				return a.prepareKeys()
			}
			c, err := a.client()
			if err != nil {
				return err
			}
			var key view.Key
			if err := c.Post(cmd.Context(), keysPath, struct{}{}, &key); err != nil {
				return err
			}
			return a.result(key, func(out *screen.Screen) {
				out.Hang("✓ ", screen.Green, screen.Plain, "The keys are rotated. Back up the keys folder again. The new public key is:")
				out.Line("%s", screen.Safe(key.Key))
			})
		},
	}
	cmd.Flags().BoolVar(&prepare, "prepare", false, "only make the next keys, in this machine's keys folder")
	return cmd
}

func (a *app) prepareKeys() error {
	cfg, err := a.locate()
	if err != nil {
		return err
	}
	k, err := usedKeys(cfg.Keys)
	if err != nil {
		return err
	}
	next, err := k.Prepare()
	if err != nil {
		return err
	}
	key, file := next.Ledger.VerifierKey(), nearby(filepath.Join(cfg.Keys, "next.key"))
	a.log.Text(0, screen.Dim, "Copy "+file+", which is secret, to every replica's keys folder. Give each witness this public key. Then run:")
	a.log.Command(2, a.command("ledger", "key", "rotate"))
	return a.result(map[string]string{"key": key, "file": file}, func(out *screen.Screen) { out.Line("%s", key) })
}

// usedKeys opens a keys folder that a server has filled. keys.Open would make new keys in any other.
func usedKeys(dir string) (*keys.Keys, error) {
	if _, err := keys.ReadVerifierKey(dir); err != nil {
		return nil, badInput(err)
	}
	k, err := keys.Open(dir)
	return k, badInput(err)
}
