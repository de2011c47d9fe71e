package ledger_test

import (
	"bytes"
	"crypto/ed25519"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	cosignature "github.com/transparency-dev/formats/note"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/mod/sumdb/note"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/receipt"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/child"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
	"github.com/runtime-os/runtimeos/internal/runtimetest/pgtest"
)

// witness is a litewitness, with a key in an SSH agent of the test's own.
type witness struct {
	t                               *testing.T
	name, key, dir, address, finger string
}

func newWitness(t *testing.T, name string) *witness {
	t.Helper()
	needs.Tool(t, "tlog", "bin/litewitness")
	public, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	w := &witness{
		t: t, name: name, key: must(cosignature.VKeyToCosignatureV1(must(note.NewEd25519VerifierKey(name, public)))),
		dir: must(os.MkdirTemp("", "w")), address: must(child.FreeAddress()), finger: ssh.FingerprintSHA256(must(ssh.NewPublicKey(public))),
	}
	ring := agent.NewKeyring()
	check(t, ring.Add(agent.AddedKey{PrivateKey: private}))
	listener := must(net.Listen("unix", filepath.Join(w.dir, "agent"))) // A test's own folder may be too long for a socket.
	t.Cleanup(func() { _, _ = listener.Close(), os.RemoveAll(w.dir) })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() { _, _ = agent.ServeAgent(ring, conn), conn.Close() }()
		}
	}()
	return w
}

func witnessConfig(all ...*witness) string {
	text := "witnesses:\n"
	for _, w := range all {
		text += fmt.Sprintf("  - {url: 'http://%s', key: '%s', every: 1s}\n", w.address, w.key)
	}
	return text
}

// serve runs the witness, which knows the ledger by these keys, until stop.
func (w *witness) serve(ledgerKeys ...string) (stop func()) {
	w.t.Helper()
	control := func(args ...string) {
		origin, _, _ := strings.Cut(ledgerKeys[0], "+")
		if out, err := child.Command(w.dir, needs.Tool(w.t, "tlog", "bin/witnessctl"), append(args, "-origin", origin)...).CombinedOutput(); err != nil {
			w.t.Fatalf("%v: %s", err, out)
		}
	}
	if _, err := os.Stat(filepath.Join(w.dir, "litewitness.db")); err != nil {
		control("add-log")
	}
	for _, key := range ledgerKeys {
		control("add-key", "-key", key)
	}
	cmd := child.Command(w.dir, needs.Tool(w.t, "tlog", "bin/litewitness"), "-name", w.name, "-ssh-agent", "agent", "-key", w.finger, "-listen", w.address)
	check(w.t, cmd.Start())
	stop = func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
	w.t.Cleanup(stop)
	return stop
}

// await waits until every witness stands as ok wants.
func (o *office) await(what string, ok func(keys.Witnessed) bool) {
	o.t.Helper()
	runtimetest.Eventually(o.t, what, func() bool {
		all := must(keys.ReadWitnesses(o.keysDir()))
		for _, w := range all {
			if !ok(w) {
				return false
			}
		}
		return len(all) > 0
	})
}

func (o *office) awaitCosigned() {
	o.t.Helper()
	size := o.size()
	o.await("the head is cosigned", func(w keys.Witnessed) bool { return w.Size == size && w.Problem == "" })
}

func TestLitewitnessCosignsAndRefusesAFork(t *testing.T) {
	t.Parallel()
	w, second := newWitness(t, "witness.example/one"), newWitness(t, "witness.example/two")
	o := start(t, onSQLite(witnessConfig(w, second)))
	o.await("a witness that is down is reported", func(w keys.Witnessed) bool { return strings.Contains(w.Problem, "cannot be reached") })
	w.serve(o.key())
	second.serve(o.key())
	d := o.run("pay", `{"to":"a","amount":1}`, nil)
	o.awaitCosigned()
	holds(t, string(o.checkpoint()), "— "+w.name+" ", "— "+second.name+" ")

	restore := o.backUp()
	o.fill(20)
	o.awaitCosigned()
	o.Agent("clerk") // The files' own checkpoints are now ahead of the cosigned one.
	o.command(0, "ledger", "export", "--out", "ledger.jsonl")
	o.command(0, "ledger", "receipt", d.ID, "--out", "receipt.json")
	for _, file := range []string{"ledger.jsonl", "receipt.json"} {
		holds(t, o.command(0, "ledger", "verify", file, "--key", o.key(), "--witness", w.key, "--witness", second.key), w.name+" cosigned the first")
		holds(t, o.command(1, "ledger", "verify", file, "--witness", newWitness(t, w.name).key), "no checkpoint in it is cosigned")
	}
	holds(t, o.command(2, "ledger", "verify", "ledger.jsonl", "--witness", "a+b"), "not a witness's public key")

	restore()
	o.await("a shorter ledger is refused", func(w keys.Witnessed) bool { return w.Forked })
	o.fill(40)
	o.Restart() // It cuts the back-off short.
	o.await("a longer fork is refused", func(w keys.Witnessed) bool {
		return w.Forked && strings.Contains(w.Problem, "not those that it cosigned")
	})
	holds(t, o.Log(), `level=ERROR msg="A WITNESS REFUSES THIS LEDGER`)
	holds(t, o.SignIn(call.RoleAuditor, "audit").Open("/ledger").Body, "has seen another history", "Refuses")
	lacks(t, string(o.checkpoint()), w.name)
	_, err := ledger.Verify(bytes.NewReader(o.Export()), ledger.VerifyOptions{Witnesses: []string{w.key}})
	fails(t, err, "no checkpoint in it is cosigned")

	// Nor can the fork borrow the cosignatures of the history that it replaced.
	honest, _, _ := strings.Cut(o.file("ledger.jsonl"), "\n")
	_, fork, _ := strings.Cut(string(o.Export()), "\n")
	_, err = ledger.Verify(strings.NewReader(honest+"\n"+fork), ledger.VerifyOptions{Witnesses: []string{w.key}})
	fails(t, err, "it was shown another history")
}

func TestReplicasShareAWitnessThroughARotation(t *testing.T) {
	t.Parallel()
	w := newWitness(t, "witness.example/one")
	a := start(t, runtimetest.Options{Store: pgtest.URL(t), Config: witnessConfig(w)})
	stop := w.serve(a.key())
	b := start(t, runtimetest.Options{ReplicaOf: a.Instance, Config: witnessConfig(w)})
	for _, o := range []*office{a, b} {
		o.fill(5)
		a.awaitCosigned()
		b.awaitCosigned()
	}
	a.command(0, "ledger", "key", "rotate", "--prepare")
	b.WriteFile("keys/next.key", a.file("keys/next.key"))
	next := a.rotate()
	d := b.run("pay", `{"to":"a","amount":1}`, nil)
	b.await("the new key is refused", func(w keys.Witnessed) bool { return strings.Contains(w.Problem, "does not know") && !w.Forked })
	anchors := ledger.VerifyOptions{Key: next, Witnesses: []string{w.key}}
	_, err := receipt.Check(bytes.NewReader(b.receipt(d.ID, "")), anchors)
	fails(t, err, "get the receipt again")

	stop()
	w.serve(next)
	b.awaitCosigned()
	_, err = receipt.Check(bytes.NewReader(b.receipt(d.ID, "")), anchors)
	check(t, err)
	lacks(t, a.Log()+b.Log(), "REFUSES")
}
