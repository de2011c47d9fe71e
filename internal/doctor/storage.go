package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/disk"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/prose"
	"github.com/runtime-os/runtimeos/internal/store"
)

// reserves is how many times the reserve should be free, to leave time to act.
const reserves = 4

func (e *exam) checkStorage(ctx context.Context) {
	k, known := e.checkKeys()
	e.checkWitnesses()
	if !e.config.Postgres() {
		e.checkDisk()
		if open := openTo(e.config.Store, 0o007); open != "" {
			e.add("store", Warn, "Every user of this machine may enter the store's folder, which holds arguments and results"+open, "chmod 700 "+screen.Quote(e.config.Store))
		}
	}
	st, err := store.Read(ctx, e.config.Store)
	switch {
	case errors.Is(err, fs.ErrNotExist) && known != nil:
		e.add("store", Fail, fmt.Sprintf("There is no store at %s, but the keys have signed %s.", e.config.StoreName(), prose.Count(known.Size, "record")),
			"Point `store` at the right place, or restore a backup. A server would start an empty store, and halt.")
	case errors.Is(err, fs.ErrNotExist):
		e.ok("store", "There is none yet; the first start makes it at %s.", e.config.StoreName())
	case errors.Is(err, store.ErrFormat):
		e.add("store", Fail, sentence(err), "`runtimeos version` prints a build's store format. Before a newer build migrates a store, back it up with the older one.")
	case err != nil && e.config.Postgres():
		e.add("store", Fail, sentence(err), "Check that the database is running, and the host, user and password in `store`.")
	case err != nil:
		e.add("store", Fail, sentence(err), "Check `store` in the configuration, and that this user may read it.")
	default:
		defer func() { _ = st.Close() }() // Nothing was written.
		// With no time given, a view's time is that of the last record.
		if err := st.View(ctx, time.Time{}, func(tx *store.Tx) error { e.checkLedger(tx, k, known); return nil }); err != nil {
			e.add("store", Fail, "It cannot be read: "+sentence(err), "Run `runtimeos ledger verify`, and restore a backup if the store is damaged.")
		}
		if e.config.Postgres() {
			e.checkReplication(ctx, st)
		}
	}
}

func (e *exam) checkDisk() {
	dir := e.config.Store
	space, err := disk.Measure(dir)
	for errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
		space, err = disk.Measure(dir)
	}
	if err != nil {
		e.add("disk", Warn, "Its free space cannot be measured: "+sentence(err), "Watch it yourself, since no reserve is kept.")
		return
	}
	e.reportSpace(space)
}

func (e *exam) reportSpace(space disk.Space) {
	const fix = "Free some space or grow the disk. The server then goes on by itself."
	text := fmt.Sprintf("%s is free, and the reserve is %s.", humanize.IBytes(uint64(max(space.Free, 0))), humanize.IBytes(uint64(max(space.Reserve(), 0))))
	switch {
	case space.Free < space.Reserve():
		e.add("disk", Fail, text+" Only outcomes, halts and erasures are accepted.", fix)
	case space.Free < reserves*space.Reserve():
		e.add("disk", Warn, text+" Below it, every proposal is refused.", "Free some space or grow the disk.")
	default:
		e.ok("disk", "%s", text)
	}
}

func (e *exam) checkLedger(tx *store.Tx, k *keys.Keys, known *ledger.Checkpoint) {
	if tx.Size() > 0 && e.config.Edge == nil { // A site keeps the centre's time.
		e.checkLedgerTime(tx.Now())
	}
	var misfit error
	if k != nil {
		misfit = lifecycle.CheckKeys(tx, k)
		e.checkPeers(tx, k)
	} else if _, err := keys.ReadVerifierKey(e.config.Keys); errors.Is(err, fs.ErrNotExist) && tx.Size() > 0 {
		misfit = fmt.Errorf("the store has records, and there is no ledger.pub in %s", e.config.Keys)
	}
	switch {
	case misfit != nil:
		e.findings = slices.DeleteFunc(e.findings, func(f Finding) bool { return f.Check == "keys" && f.Status == OK })
		e.add("keys", Fail, sentence(misfit), "Point `keys` at this store's keys folder, or restore that from a backup. Every replica needs the same keys.")
	case known != nil && !tx.Extends(known.Size, known.Root):
		e.add("store", Fail, fmt.Sprintf("It has gone back in time: its %s do not continue the %d that the keys last signed.", prose.Count(tx.Size(), "record"), known.Size),
			"Restore a later copy if there is one. Otherwise the server halts, and `runtimeos resume` accepts the loss and voids every permit.")
	default:
		e.ok("store", "%s holds %s. Only `runtimeos ledger verify` reads them all.", e.config.StoreName(), prose.Count(tx.Size(), "record"))
	}
	e.checkWaiting(tx)
	e.checkLeases(tx.Snapshot())
}

// checkWaiting reports what holds calls back until an operator acts.
func (e *exam) checkWaiting(tx *store.Tx) {
	now := tx.Snapshot()
	for _, halt := range now.Halts {
		if halt.Rewound {
			e.add("store", Fail, "Every call is halted, because the store went back in time.", "Find out what was lost, and then run `runtimeos resume`.")
		} else {
			e.add("store", Warn, "The halt "+halt.ID+" is in force.", "When its cause has gone, run `runtimeos resume "+halt.ID+"`.")
		}
	}
	if now.Policy != nil {
		if slices.ContainsFunc(now.Policy.Limits, func(l *policy.Limit) bool { return tx.LostUntil(l).After(time.Now()) }) {
			e.add("store", Warn, "Some limits count as spent, because records of their windows were lost.",
				"Wait for those windows to pass, or if the lost time spent nothing, run `runtimeos resume "+tx.Loss().Halt+" --forgive-lost`.")
		}
		if e.config.Postgres() && e.policy != nil && e.policy.Digest != now.Policy.Digest {
			e.add("policy", Warn, "This machine's file is not the policy that the replicas enforce.", "Deploy the same file to every replica. `GET /v1/policy` names the active one.")
		}
	}
	held := slices.DeleteFunc(slices.Sorted(maps.Keys(now.Tools)), func(name string) bool { return !now.Tools[name].Held })
	if len(held) > 0 {
		e.add("tools", Warn, "These have changed, and are held: "+prose.Some(held)+".", "Read the differences with `runtimeos tools --held`, and accept those that you expected.")
	}
	if n := tx.Backlog().Unknown; n > 0 {
		e.add("store", Warn, "The outcome of "+prose.Count(n, "call")+" is unknown.", "See `runtimeos inbox`, and say what happened with `runtimeos settle`.")
	}
}
