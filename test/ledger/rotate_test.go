package ledger_test

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/receipt"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/pgtest"
	"github.com/runtime-os/runtimeos/internal/view"
)

const keysPath = "/v1/ledger/keys"

func (o *office) rotate() string { return runtimetest.Post[view.Key](o.Admin, keysPath, nil).Key }

func (o *office) permitKeys() int {
	return len(runtimetest.Get[struct{ Keys []any }](o.As(""), "/.well-known/jwks.json").Keys)
}

func (o *office) file(name string) string {
	return string(must(os.ReadFile(filepath.Join(o.Dir, name))))
}

func TestAllThatWasSignedOutlastsARotation(t *testing.T) {
	o := start(t, onSQLite(""))
	stolen := must(keys.Open(o.keysDir())).Current()
	live := o.clerk.Propose("pay", `{"to":"a","amount":1}`)
	first, kept, oldReceipt := o.key(), o.checkpoint(), o.receipt(live.ID, "")
	o.Client(call.RoleAuditor, "audit").Do(http.MethodPost, keysPath, nil).WantProblem(http.StatusForbidden, "forbidden")

	holds(t, o.command(0, "ledger", "key", "rotate"), "The keys are rotated")
	second := o.key()
	fresh := o.clerk.Propose("pay", `{"to":"b","amount":2}`)
	if _, err := ledger.OpenCheckpoint(o.checkpoint(), second); err != nil || second == first || o.permitKeys() != 2 {
		t.Fatalf("got %v, the key %s after %s, and %d permit keys", err, second, first, o.permitKeys())
	}
	// The retired key cannot vouch for a later grant, whichever index it claims.
	claims := must(must(keys.Open(o.keysDir())).Current().Permit.Verify(fresh.Permit))
	for _, claims.LedgerIndex = range []int64{claims.LedgerIndex, 1} {
		forged := fresh
		forged.Permit = must(stolen.Permit.Sign(claims))
		if reply := o.clerk.Redeem(forged); reply.Code != "permit_invalid" {
			t.Errorf("a permit by the retired key: got %s", reply)
		}
	}
	o.Restart()
	third := o.rotate()
	o.clerk.Redeem(live).Want(http.StatusCreated)
	o.clerk.Redeem(fresh).Want(http.StatusCreated)
	if o.Advance(2 * time.Hour); o.permitKeys() != 1 {
		t.Errorf("the JWKS has %d keys once every permit has lapsed", o.permitKeys())
	}

	tied := o.receipt(live.ID, fmt.Sprint("?extends=", must(ledger.ReadCheckpoint(kept)).Size))
	for _, key := range []string{first, second, third} {
		anchors := ledger.VerifyOptions{Key: key, Checkpoint: kept}
		if r, err := ledger.Verify(bytes.NewReader(o.Export()), anchors); err != nil || r.Key != third || len(r.Earlier) != 2 {
			t.Errorf("the export under %s: got %+v, %v", key, r, err)
		}
		_, err := receipt.Check(bytes.NewReader(tied), anchors)
		check(t, err)
	}
	_, err := receipt.Check(bytes.NewReader(oldReceipt), ledger.VerifyOptions{Key: third})
	fails(t, err, "ledger key --all")
	o.WriteFile("all.pub", o.Run("", "ledger", "key", "--all").Stdout)
	o.WriteFile("old.json", string(oldReceipt))
	o.command(0, "ledger", "verify", "old.json", "--key", "all.pub")
	o.command(0, "ledger", "verify")
	holds(t, o.SignIn(call.RoleAuditor, "audit").Open("/ledger").Body, "The keys were rotated")
}

func TestARetiredKeyStaysRetiredAfterARestore(t *testing.T) {
	o := start(t, onSQLite(""))
	first, restore := o.key(), o.backUp()
	o.rotate()
	last := o.rotate()
	restore()
	if r, err := ledger.Verify(bytes.NewReader(o.Export()), ledger.VerifyOptions{Key: first}); err != nil || r.Key != last || o.key() != last {
		t.Errorf("got %+v, %v; want the key %s", r, err, last)
	}
}

// Each case is the keys folder as a crash leaves it, after the hand-over was committed.
func TestARotationThatCrashedIsFinished(t *testing.T) {
	files := []string{"ledger.key", "permit.key", "ledger.pub"}
	for replaced := range len(files) + 1 {
		o := start(t, onSQLite(""))
		live := o.clerk.Propose("pay", `{"to":"a","amount":1}`)
		must(must(keys.Open(o.keysDir())).Prepare())
		before := map[string]string{}
		for _, name := range append([]string{"next.key", "checkpoint"}, files[replaced:]...) {
			before[name] = o.file("keys/" + name)
		}
		key := o.rotate()
		o.Stop()
		permitKey := o.file("keys/permit.key")
		for name, text := range before {
			o.WriteFile("keys/"+name, text)
		}
		o.Restart()
		o.clerk.Redeem(live).Want(http.StatusCreated)
		if next := must(must(keys.Open(o.keysDir())).Next()); next != nil || o.key() != key || o.file("keys/permit.key") != permitKey {
			t.Errorf("with %d files replaced, the folder is not brought up to date", replaced)
		}
	}
}

func TestReplicasRotateWithKeysThatWereCopiedToThem(t *testing.T) {
	a := start(t, runtimetest.Options{Store: pgtest.URL(t)})
	b, forgotten := start(t, runtimetest.Options{ReplicaOf: a.Instance}), start(t, runtimetest.Options{ReplicaOf: a.Instance})
	live := a.clerk.Propose("pay", `{"to":"a","amount":1}`)
	holds(t, a.Admin.Do(http.MethodPost, keysPath, nil).WantProblem(http.StatusConflict, "conflict").Detail, "--prepare")

	next := strings.TrimSpace(a.Run("", "ledger", "key", "rotate", "--prepare").Stdout)
	b.WriteFile("keys/next.key", a.file("keys/next.key"))
	if got := b.rotate(); got != next {
		t.Fatalf("rotated to %s, not to %s", got, next)
	}
	fresh := a.clerk.Propose("pay", `{"to":"b","amount":2}`)
	must(ledger.OpenCheckpoint(a.checkpoint(), next))
	runtimetest.Eventually(t, "the other replica's folder follows", func() bool { return a.key() == next })

	// One that was left out still redeems, but signs nothing until it has the files.
	executor := forgotten.Client(call.RoleExecutor, "service")
	executor.Redeem(fresh).Want(http.StatusCreated)
	executor.Redeem(live).Want(http.StatusCreated)
	forgotten.As("").Do(http.MethodGet, "/ledger/checkpoint", nil).WantProblem(http.StatusServiceUnavailable, "unavailable")
	decided := len(a.Admin.Decisions(""))
	forgotten.clerk.Do(http.MethodPost, "/v1/signals", `{"action":"pay","args":{"to":"c","amount":3}}`).WantProblem(http.StatusServiceUnavailable, "unavailable")
	if all := a.Admin.Decisions(""); len(all) != decided {
		t.Errorf("it recorded a permit that it could not sign: %+v", all[0])
	}
	runtimetest.Eventually(t, "its log has the fix", func() bool { return strings.Contains(forgotten.Log(), "copy *.key and ledger.pub") })
	for _, path := range append(must(filepath.Glob(filepath.Join(b.keysDir(), "retired-*.key"))), "ledger.key", "ledger.pub", "permit.key") {
		forgotten.As("").Do(http.MethodGet, "/ledger/checkpoint", nil).WantProblem(http.StatusServiceUnavailable, "unavailable")
		forgotten.WriteFile("keys/"+filepath.Base(path), b.file("keys/"+filepath.Base(path)))
	}
	must(ledger.OpenCheckpoint(forgotten.checkpoint(), next))
	a.verified(forgotten.receipt(live.ID, ""))
	holds(t, a.command(0, "ledger", "verify"), "is what the records yield")
}
