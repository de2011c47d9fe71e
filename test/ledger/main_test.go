// Package ledger_test checks the ledger from outside: as an auditor, a SIEM, a
// witness and other people's checkers would.
package ledger_test

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/passkey"
	"github.com/runtime-os/runtimeos/internal/passkey/passkeytest"
	"github.com/runtime-os/runtimeos/internal/receipt"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

type object = runtimetest.Object

const ana, bo, cy = "ana@example.com", "bo@example.com", "cy@example.com"

//go:embed testdata/policy.yaml
var policy string

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// office is a Runtime with an agent.
type office struct {
	*runtimetest.Runtime
	t     *testing.T
	clerk *runtimetest.Client
}

func start(t *testing.T, o runtimetest.Options) *office {
	t.Helper()
	o.Policy = policy
	rt := runtimetest.Start(t, o)
	if o.Store == "data" {
		rt.Store = filepath.Join(rt.Dir, "data")
	}
	return &office{rt, t, rt.Agent("clerk")}
}

// onSQLite is for tests that copy the store's files.
func onSQLite(config string) runtimetest.Options {
	return runtimetest.Options{Store: "data", Config: config}
}

func (o *office) keysDir() string { return filepath.Join(o.Dir, "keys") }

func (o *office) key() string { return must(keys.ReadVerifierKey(o.keysDir())) }

func (o *office) get(c *runtimetest.Client, path string) []byte {
	o.t.Helper()
	return c.Do(http.MethodGet, path, nil).Want(http.StatusOK).Body
}

func (o *office) checkpoint() []byte { return o.get(o.As(""), "/ledger/checkpoint") }

func (o *office) size() int64 {
	return must(ledger.ReadCheckpoint(must(o.Server().Runtime().Checkpoint(o.t.Context())))).Size
}

func (o *office) receipt(id, query string) []byte {
	o.t.Helper()
	return o.get(o.Admin, "/v1/decisions/"+id+"/receipt"+query)
}

// verified requires that a receipt passes under the ledger's key.
func (o *office) verified(file []byte) *receipt.Report {
	o.t.Helper()
	r, err := receipt.Check(bytes.NewReader(file), ledger.VerifyOptions{Key: o.key()})
	check(o.t, err)
	return r
}

// run proposes a call that is permitted, redeems it and reports a result.
func (o *office) run(action, args string, result any) view.Decision {
	o.t.Helper()
	d := o.clerk.Propose(action, args)
	e := runtimetest.Decode[view.Execution](o.clerk.Redeem(d))
	o.clerk.Do(http.MethodPost, "/v1/executions/"+e.ID+"/outcome", object{"outcome": "succeeded", "result": result}).Want(http.StatusOK)
	return d
}

// backUp copies the store, and returns what puts the copy back.
func (o *office) backUp() (restore func()) {
	data, backup := filepath.Join(o.Dir, "data"), filepath.Join(o.t.TempDir(), "data")
	o.Stop()
	check(o.t, os.CopyFS(backup, os.DirFS(data)))
	o.Restart()
	return func() {
		o.Stop()
		check(o.t, errors.Join(os.RemoveAll(data), os.CopyFS(data, os.DirFS(backup))))
		o.Restart()
	}
}

// signer is a person with a passkey.
type signer struct {
	o   *office
	who call.Caller
	key passkeytest.Key
}

func (o *office) enrol(person string) signer {
	o.t.Helper()
	rt, party := o.Server().Runtime(), must(passkey.PartyOf(o.URL))
	s := signer{o, must(rt.Authenticate(o.t.Context(), o.Person(person).Token)), passkeytest.New(party)}
	credential := must(party.Register(s.key.Create([]byte("a challenge of 16 bytes")), []byte("a challenge of 16 bytes")))
	must(rt.EnrolPasskey(o.t.Context(), s.who, lifecycle.Enrolment{CredentialID: credential.ID.String(), Credential: must(json.Marshal(credential))}))
	return s
}

func (s signer) approve(id string) {
	ballot := lifecycle.Ballot{Approve: true}
	ballot.Passkey = s.key.Sign(lifecycle.Challenge(id, s.o.Admin.Decision(id).Shown, ballot))
	must(s.o.Server().Runtime().Vote(s.o.t.Context(), s.who, id, ballot))
}

// wire makes a decision that two passkeys approve, and that then runs.
func (o *office) wire() view.Decision {
	o.t.Helper()
	first, second := o.enrol(ana), o.enrol(bo)
	d := o.clerk.Propose("wire", `{"to":"Müller <&> 😀","amount":12345.60}`)
	first.approve(d.ID)
	second.approve(d.ID)
	d = o.clerk.Decision(d.ID)
	o.clerk.Report(runtimetest.Decode[view.Execution](o.clerk.Redeem(d)).ID, call.Succeeded).Want(http.StatusOK)
	return d
}

// fails requires a failed check whose words hold want.
func fails(t *testing.T, err error, want string) {
	t.Helper()
	if !errors.As(err, new(*ledger.Failure)) || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want a failed check that says %q", err, want)
	}
}

func holds(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

func lacks(t *testing.T, text string, secrets ...string) {
	t.Helper()
	for _, secret := range secrets {
		if strings.Contains(text, secret) {
			t.Errorf("%q is in:\n%s", secret, text)
		}
	}
}

// command runs the binary, requires an exit code, and returns all that it printed.
func (o *office) command(code int, args ...string) string {
	o.t.Helper()
	out := o.Run("", args...)
	if out.Code != code {
		o.t.Fatalf("%v: got %+v, want exit %d", args, out, code)
	}
	return out.Stdout + out.Stderr
}
