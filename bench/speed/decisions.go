package main

import (
	"bytes"
	"debug/buildinfo"
	_ "embed"
	"fmt"
	"os"
	"time"

	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/runtimetest/child"
)

//go:embed refund.rego
var refundRego string

func decisions(b *bench) error {
	in, runtime, err := b.startRuntime("runtime", refundPolicy, "")
	if err != nil {
		return err
	}
	time.Sleep(b.length)
	idle, _ := resident(in.pid)
	b.add("runtime/idle_mb", idle)
	b.add("runtime/idle_program_mb", megabytes(proc(in.pid+"/status"), "RssFile"))

	bare, address, err := b.startOwn("echo")
	if err != nil {
		return err
	}
	targets := []*target{runtime, {name: "echo", servers: []*server{bare}, addresses: []string{address}, path: "/", body: smallRefund, want: []string{"order_id"}}}
	var logging *target
	if b.peers {
		quiet, err := b.startOPA("opa")
		if err != nil {
			return err
		}
		if logging, err = b.startOPA("opa-log", "--set", "decision_logs.console=true"); err != nil {
			return err
		}
		targets = append(targets, quiet, logging)
	}
	err = b.race(targets, []int{1, 64}, func() error {
		took, err := timeSync(b.scratch)
		b.add("sync_ms", milliseconds(took))
		return err
	})
	if err != nil {
		return err
	}
	_, peak := resident(in.pid)
	b.add("runtime/peak_mb", peak)
	b.add("runtime/replies", float64(runtime.sent.Load()))
	if logging != nil {
		if err := logging.logged(logging.servers[0].log, `"Decision Log"`); err != nil {
			return err
		}
	}
	return in.crashAndCount(runtime.sent.Load(), ledger.KindDecision)
}

// logged checks that a peer whose log was meant to be on has written of every request.
func (t *target) logged(path, mark string) error {
	t.servers[0].stop()
	log, err := os.ReadFile(path)
	if n := int64(bytes.Count(log, []byte(mark))); err == nil && n < t.sent.Load() {
		return fmt.Errorf("%s answered %d requests, and logged only %d", t.name, t.sent.Load(), n)
	}
	return err
}

func (b *bench) startOPA(name string, flags ...string) (*target, error) {
	binary, err := installed("long/opa", "bin/opa")
	if err != nil {
		return nil, err
	}
	b.noteVersion("OPA", binary)
	dir, err := b.folder(map[string]string{"refund.rego": refundRego})
	if err != nil {
		return nil, err
	}
	address, err := child.FreeAddress()
	if err != nil {
		return nil, err
	}
	args := append([]string{"run", "--server", "--skip-version-check", "--log-level", "error", "--addr", address, "refund.rego"}, flags...)
	s, err := b.start(child.Command(dir, binary, args...), "http://"+address+"/health")
	return &target{
		name: name, servers: []*server{s}, addresses: []string{address}, path: "/v1/data/refund/decision", want: []string{`"result":"act"`},
		body: func(body []byte) []byte { return append(smallRefund(append(body, `{"input":`...)), '}') },
	}, err
}

// noteVersion reads a Go program's version from its file.
func (b *bench) noteVersion(name, binary string) {
	if info, err := buildinfo.ReadFile(binary); err == nil {
		b.Versions[name] = info.Main.Version
	}
}
