package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/replay"
)

const exportFile = "ledger.jsonl"

// audit times each command from start to end, on a ledger that holds only decisions:
// the largest kind of record, and the only one that replay must derive.
func audit(b *bench) error {
	in, count, err := b.ledgerOfDecisions(sized[int64](b.settings, 100_000, 200))
	if err != nil {
		return err
	}
	b.add("size", float64(count))
	_, making, err := b.startRuntime("deciding", refundPolicy, "")
	if err != nil {
		return err
	}
	timed := func(name string, args ...string) func() error {
		return func() error {
			f, err := in.run(append(args, "--json")...)
			if err != nil {
				return err
			}
			b.add(name+"/rate", float64(count)/f.took.Seconds())
			return covers(name, f.out, count)
		}
	}
	return b.race([]*target{making}, []int{64},
		timed("export", "ledger", "export", "--out", "again.jsonl"),
		timed("verify", "ledger", "verify", exportFile, "--key", filepath.Join("keys", "ledger.pub")),
		timed("replay", "replay"),
	)
}

// ledgerOfDecisions returns a stopped installation with an export of its ledger.
func (b *bench) ledgerOfDecisions(atLeast int64) (in *installation, count int64, err error) {
	in, t, err := b.startRuntime("filling", refundPolicy, "")
	if err != nil {
		return nil, 0, err
	}
	if _, err := t.load(64, counting(atLeast)); err != nil {
		return nil, 0, err
	}
	in.stop()
	_, err = in.run("ledger", "export", "--out", exportFile)
	return in, t.sent.Load(), err
}

// covers checks that a command's report speaks of every decision.
func covers(command string, out []byte, decisions int64) error {
	var verified ledger.Report
	var replayed struct {
		replay.Report `json:"report"`
	}
	switch {
	case command == "verify" && (json.Unmarshal(out, &verified) != nil || verified.Kinds[ledger.KindDecision] != decisions),
		command == "replay" && (json.Unmarshal(out, &replayed) != nil || replayed.Decisions != decisions || replayed.Changed+replayed.CannotTell > 0):
		return fmt.Errorf("%s should find %d decisions in order, and says %s", command, decisions, out)
	}
	return nil
}

// streams compares the peak memory of each command on two sizes of one history.
func streams(b *bench) error {
	if b.history == "" {
		return errors.New("it needs -history, the folder of the large store")
	}
	small := filepath.Join(b.scratch, "small")
	if err := buildHistory(small, sized[int64](b.settings, 100_000, 300)); err != nil {
		return err
	}
	for name, dir := range map[string]string{"small": small, "large": b.history} {
		in, records, err := openHistory(dir)
		if err != nil {
			return err
		}
		b.add(name+"/size", float64(records))
		progress("exporting and verifying %d records", records)
		exported, verified, err := in.exportIntoVerify()
		if err != nil {
			return err
		}
		progress("replaying them")
		replayed, err := in.run("replay", "--json")
		if err != nil {
			return err
		}
		b.add(name+"/export_mb", exported.peak)
		b.add(name+"/verify_mb", verified.peak)
		b.add(name+"/replay_mb", replayed.peak)
	}
	return nil
}

// exportIntoVerify joins the two commands by a pipe, so that a large ledger needs no more disk.
func (in *installation) exportIntoVerify() (exported, verified finished, err error) {
	export, err := in.command("ledger", "export", "--out", "-")
	if err != nil {
		return exported, verified, err
	}
	verify, err := in.command("ledger", "verify", "-", "--key", filepath.Join("keys", "ledger.pub"))
	if err != nil {
		return exported, verified, err
	}
	r, w := io.Pipe()
	export.Stdout, verify.Stdin = w, r
	done := make(chan error)
	go func() {
		var err error
		exported, err = finish(export)
		done <- errors.Join(err, w.Close())
	}()
	verified, err = finish(verify)
	err = errors.Join(err, r.Close(), <-done)
	return exported, verified, err
}
