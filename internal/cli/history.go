package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/replay"
	"github.com/runtime-os/runtimeos/internal/store"
)

const replaying = "Replaying"

// history returns the ledger to replay: an export if one is named, else the store if
// it is on this machine, since an export lacks what the policy redacts, else the server's.
func (a *app) history(ctx context.Context, export string) (replay.History, error) {
	if export != "" {
		return a.exportedHistory(ctx, export), nil
	}
	address, err := a.address()
	if err != nil {
		return nil, err
	}
	if cfg := a.ownConfig(address); cfg != nil {
		if _, err := os.ReadDir(cfg.Store); !errors.Is(err, fs.ErrPermission) {
			return a.storedHistory(ctx, cfg.Store), nil
		}
	}
	return func(visit func(ledger.Record) error) error {
		source, err := a.openLedger(ctx)
		if err != nil {
			return err
		}
		defer source.Close()
		progress := a.log.Progress(replaying, 0)
		defer progress.Done()
		_, err = ledger.Verify(source, ledger.VerifyOptions{Visit: visit, Progress: progress.Set})
		return err
	}, nil
}

func (a *app) storedHistory(ctx context.Context, location string) replay.History {
	return func(visit func(ledger.Record) error) (err error) {
		st, err := store.Read(ctx, location)
		if err != nil {
			return badInput(err)
		}
		defer func() { err = errors.Join(err, st.Close()) }()
		var size int64
		if err := st.View(ctx, time.Time{}, func(tx *store.Tx) error { size = tx.Size(); return nil }); err != nil {
			return err
		}
		progress := a.log.Progress(replaying, size)
		defer progress.Done()
		for r, err := range st.Records(ctx, 0, size) {
			if err == nil {
				err = errors.Join(ctx.Err(), visit(r))
			}
			if err != nil {
				return err
			}
			progress.Set(r.Index)
		}
		return nil
	}
}

func (a *app) exportedHistory(ctx context.Context, path string) replay.History {
	return func(visit func(ledger.Record) error) error {
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		defer func() { _ = f.Close() }() // It was only read.
		info, err := f.Stat()
		if err != nil {
			return err
		}
		progress := a.log.Progress(replaying, info.Size())
		defer progress.Done()
		var stopped error
		_, err = ledger.Verify(interruptible{ctx, f}, ledger.VerifyOptions{
			Visit: func(r ledger.Record) error { stopped = visit(r); return stopped },
			Progress: func(int64) {
				if at, err := f.Seek(0, io.SeekCurrent); err == nil {
					progress.Set(at)
				}
			},
		})
		switch {
		case err == nil || stopped != nil || ctx.Err() != nil:
			return err
		case errors.As(err, new(*ledger.Failure)):
			return fmt.Errorf("%s does not verify: %w", path, err)
		default:
			return badInputf("%s: %w", path, err)
		}
	}
}
