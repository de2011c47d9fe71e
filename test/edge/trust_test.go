package edge_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/edge"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/server"
	"github.com/runtime-os/runtimeos/internal/view"
)

func (s *site) awaitNote(words string) {
	s.world.t.Helper()
	runtimetest.Eventually(s.world.t, "the site notes: "+words, func() bool { return strings.Contains(strings.Join(s.own().Notes, "\n"), words) })
}

func resume(admin *runtimetest.Client) {
	for _, halt := range runtimetest.Get[view.Page[view.Halt]](admin, "/v1/halts").Items {
		admin.Do("DELETE", "/v1/halts/"+halt.ID, nil).Want(204)
	}
}

func TestTurningASitesClockStretchesNothing(t *testing.T) {
	w := newWorld(t, shops)
	north := w.open("north")
	till := north.Agent("till")
	north.cut()
	want(t, pay(till, 300), "act")
	north.TurnClock(48 * time.Hour)
	north.Restart()
	left(t, till, 0)

	w.advance(2 * time.Hour)
	north.TurnClock(-72 * time.Hour)
	north.Restart()
	want(t, do(till, "reprice", `{}`), "stop expired")
	north.Reboot(0)
	want(t, do(till, "reprice", `{}`), "stop expired")
	north.whole()
	left(t, till, 0)
}

func TestAfterARebootOnlySafeActionsRunUnlessTheClockIsTrusted(t *testing.T) {
	w := newWorld(t, shops)
	north := w.open("north")
	till := north.Agent("till")
	north.cut()
	north.Reboot(time.Minute)
	want(t, pay(till, 1), "stop expired", "cannot tell for how long it was off")
	want(t, do(till, "lock_up", `{}`), "act")
	w.centre.Advance(time.Minute)
	north.whole()
	want(t, pay(till, 1), "act")

	north.WriteFile("runtimeos.yaml", read(t, north.Config)+"  trust_clock: true\n")
	north.cut()
	north.Reboot(time.Minute)
	want(t, pay(till, 2), "act")
	north.Stop()
	north.TurnClock(-time.Hour)
	north.Reboot(time.Minute)
	want(t, pay(till, 3), "stop expired")
}

func TestRestoringASitesStoreStretchesNothing(t *testing.T) {
	w := newWorld(t, shops)
	north := w.open("north")
	till := north.Agent("till")
	north.cut()
	restore := snapshot(t, north.Runtime, "data")
	want(t, pay(till, 300), "act")
	restore()
	want(t, do(till, "lock_up", `{}`), "stop halted")
	halt := runtimetest.Get[view.Page[view.Halt]](north.Admin, "/v1/halts").Items[0]
	north.Admin.Do("DELETE", "/v1/halts/"+halt.ID+"?lost=forgive", nil).WantProblem(403, "forbidden")
	resume(north.Admin)
	want(t, pay(till, 1), "stop expired", "went back in time")
	want(t, do(till, "lock_up", `{}`), "act")

	north.whole()
	want(t, do(till, "reprice", `{}`), "act")
	left(t, till, 0)
	w.centre.Admin.Do("DELETE", "/v1/sites/north", nil).Want(200)
	north.whole()
	left(t, w.centre.Agent("office"), 700)
}

func TestARewrittenLedgerIsRefused(t *testing.T) {
	for name, calls := range map[string]int{"shorter": 0, "longer": 3} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, shops)
			north := w.open("north")
			till := north.Agent("till")
			restore := snapshot(t, north.Runtime, "data", "keys")
			want(t, pay(till, 300), "act")
			north.whole()
			uploaded := north.copied()
			north.cut()
			restore()
			for i := range calls {
				want(t, pay(till, i+1), "act")
			}
			north.heal()
			north.awaitNote("The centre refuses this ledger")
			if faults := north.seen().Faults; len(faults) != 1 || !strings.Contains(faults[0], "rewritten") {
				t.Errorf("faults: %q", faults)
			}
			if !bytes.Equal(north.copied(), uploaded) {
				t.Error("the centre's copy has changed")
			}
			want(t, pay(till, 10), "stop expired", "refuses this site's ledger")
			want(t, do(till, "lock_up", `{}`), "act")
			w.centre.Admin.Do("POST", "/v1/halts", object{"reason": "Looking into it."}).Want(201)
			north.awaitReports(3)
			want(t, do(till, "lock_up", `{}`), "stop halted")
		})
	}
}

// onReports changes each report on its way.
func (s *site) onReports(change func(*edge.Report)) {
	s.rewire(func() {
		s.down, s.meddle = false, func(w http.ResponseWriter, r *http.Request, centre http.Handler) {
			var report edge.Report
			_ = json.Unmarshal(readAll(r.Body), &report)
			change(&report)
			body, _ := json.Marshal(report)
			r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
			centre.ServeHTTP(w, r)
		}
	})
}

func TestAnUploadThatWasChangedIsNotKept(t *testing.T) {
	w := newWorld(t, shops)
	north := w.open("north")
	till := north.Agent("till")
	north.settle()
	for name, change := range map[string]func([]edge.Record){
		"a leaf": func(r []edge.Record) { r[0].Leaf = bytes.Replace(r[0].Leaf, []byte(`"v":1`), []byte(`"v":1,"x":1`), 1) },
		"a body": func(r []edge.Record) { r[0].Body = []byte(`{"x":1}`) },
	} {
		north.cut()
		before := north.seen().Records
		want(t, do(till, "lock_up", `{}`), "act")
		north.onReports(func(r *edge.Report) {
			if len(r.Records) > 0 {
				change(r.Records)
			}
		})
		north.awaitNote("The centre refuses this ledger")
		north.awaitReports(4)
		want(t, do(till, "reprice", `{}`), "stop expired", "refuses this site's ledger")
		if kept := north.seen().Records; kept != before {
			t.Errorf("with %s changed, the centre went from %d records to %d", name, before, kept)
		}
		north.heal()
		north.settle()
		north.copied()
		want(t, do(till, "reprice", `{}`), "act")
		north.settle()
	}
}

func TestAPermitBeyondTheLeaseIsAFault(t *testing.T) {
	w := newWorld(t, shops)
	north := w.open("north")
	till := north.Agent("till")
	north.settle()
	own, err := keys.Open(filepath.Join(north.Dir, "keys"))
	must(t, err)
	north.cut()
	want(t, pay(till, 300), "act")

	// As a site whose program was changed would, this signs a permit for more than its share.
	r, err := north.Server().Runtime().SiteReport(t.Context(), 0, 1<<20)
	must(t, err)
	var tree ledger.Tree
	for i, sent := range r.Records {
		if decoded, _ := record.Decode(ledger.Record{Leaf: sent.Leaf}); decoded.Kind == ledger.KindDecision {
			r.Records[i].Leaf = bytes.Replace(sent.Leaf, []byte(`"amount":"300"`), []byte(`"amount":"301"`), 1)
		}
		tree.Append(ledger.LeafHash(r.Records[i].Leaf), nil)
	}
	note, err := own.Current().Ledger.Sign(tree.Size(), tree.Root())
	must(t, err)
	r.From, r.Centre = north.seen().Records, publicKey(t, w.centre.Instance)
	r.Records, r.Checkpoint = r.Records[r.From:], string(note)
	w.centre.Client(call.RoleSite, "north").Do("POST", edge.Path, r).Want(200)
	if faults := north.seen().Faults; len(faults) != 1 || !strings.Contains(faults[0], `goes over its share of the limit "daily"`) {
		t.Errorf("faults: %q", faults)
	}
}

func TestLostAndReplayedAnswersRenewNothing(t *testing.T) {
	w := newWorld(t, shops)
	north := w.open("north")
	till := north.Agent("till")
	var kept []byte
	north.rewire(func() {
		north.meddle = func(w http.ResponseWriter, r *http.Request, centre http.Handler) {
			answer := httptest.NewRecorder()
			if centre.ServeHTTP(answer, r); kept == nil {
				kept = answer.Body.Bytes()
			}
			_, _ = w.Write(kept)
		}
	})
	north.awaitNote("the answer is to another report")
	want(t, pay(till, 5), "act")
	w.advance(2 * time.Hour)
	north.awaitReports(2)
	want(t, pay(till, 6), "stop expired")
	north.whole()
	left(t, till, 295)
}

func TestAnAnswerSignedByAnotherIsNotBelieved(t *testing.T) {
	w := newWorld(t, shops)
	north := w.open("north")
	other, err := keys.Open(t.TempDir())
	must(t, err)
	north.rewire(func() {
		north.meddle = func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			var report edge.Report
			_ = json.Unmarshal(readAll(r.Body), &report)
			sealed, _ := edge.Seal(other.Current().Ledger, edge.Answer{Nonce: report.Nonce, Ledger: report.Origin(), Size: report.From, Close: true}, nil)
			_ = json.NewEncoder(w).Encode(sealed)
		}
	})
	north.awaitNote("not signed by edge.key")
	want(t, pay(north.Agent("till"), 1), "act")
}

func TestBothSidesMayRotateTheirKeysWhileCutOff(t *testing.T) {
	w := newWorld(t, shops)
	if config.IsPostgres(w.centre.Store) {
		t.Skip("replicas need their next keys beforehand")
	}
	north := w.open("north")
	till := north.Agent("till")
	north.cut()
	for range edge.MaxRecords + 10 { // The rotation falls in the second page.
		till.Propose("undeclared", `{}`)
	}
	north.Admin.Do("POST", "/v1/ledger/keys", nil).Want(201)
	w.centre.Admin.Do("POST", "/v1/ledger/keys", nil).Want(201)
	w.advance(2 * time.Hour)
	north.whole()
	want(t, pay(till, 1), "act")
}

func TestASiteUploadsAgainWhatARestoredCentreLacks(t *testing.T) {
	w := newWorld(t, shops)
	if config.IsPostgres(w.centre.Store) {
		t.Skip("it copies the store's folder")
	}
	north := w.open("north")
	till := north.Agent("till")
	restore := snapshot(t, w.centre, "data")
	want(t, pay(till, 100), "act")
	north.whole()
	restore()
	north.whole()
	want(t, pay(till, 1), "stop halted")
	halt := runtimetest.Get[view.Page[view.Halt]](w.centre.Admin, "/v1/halts").Items[0]
	w.centre.Admin.Do("DELETE", "/v1/halts/"+halt.ID+"?lost=forgive", nil).Want(204)
	north.whole()
	left(t, till, 200)
	left(t, w.centre.Agent("office"), 700)
}

func TestCopiesKeepOddBytesAndNoSecrets(t *testing.T) {
	w := newWorld(t, strings.Replace(shops, "lock_up: {effect: update}", "lock_up: {effect: update, redact: [code]}", 1))
	north := w.open("north")
	till := north.Agent("till")
	want(t, do(till, "lock_up", `{"code": "4417-9920"}`), "act")
	for _, result := range []string{`"<\u2028` + "\u2028" + `\u0000>"`, `{"a": 1, "a": 1.10}`, "\"\xff\"", `"` + strings.Repeat("x", 1<<20) + `"`} {
		e := runtimetest.Decode[view.Execution](till.Redeem(till.Propose("reprice", `{}`)))
		if reply := till.Do("POST", "/v1/executions/"+e.ID+"/outcome", `{"outcome": "succeeded", "result": `+result+`}`); reply.Status != 200 {
			till.Report(e.ID, call.Succeeded).Want(200)
		}
	}
	north.whole()
	if bytes.Contains(w.centre.Export(), []byte("4417-9920")) {
		t.Error("the centre holds a redacted argument")
	}
}

func TestErasureReachesTheCentresCopies(t *testing.T) {
	w := newWorld(t, shops)
	north := w.open("north")
	till := north.Agent("till")
	want(t, do(till, "refund", `{"order": "A1", "customer": "cus_ann", "amount": 1}`), "act")
	want(t, do(till, "refund", `{"order": "A2", "customer": "cus_bob", "amount": 1}`), "act")
	want(t, do(till, "refund", `{"order": "A3", "customer": "cus_cyd", "amount": 1}`), "act")
	north.whole()
	w.centre.Admin.Do("POST", "/v1/holds", object{"target": "cus_cyd", "reason": "A dispute."}).Want(201)
	w.centre.Admin.Do("POST", "/v1/erasures", object{"target": "cus_ann", "reason": "Asked for."}).Want(200)
	north.Admin.Do("POST", "/v1/erasures", object{"target": "cus_bob", "reason": "Asked for."}).Want(200)
	north.Admin.Do("POST", "/v1/erasures", object{"target": "cus_cyd", "reason": "Asked for."}).Want(200)
	north.settle()
	for customer, kept := range map[string]bool{"cus_ann": false, "cus_bob": false, "cus_cyd": true} {
		if bytes.Contains(north.copied(), []byte(customer)) != kept || bytes.Contains(w.centre.Export(), []byte(customer)) != kept {
			t.Errorf("the centre should have %s: %t", customer, kept)
		}
	}
}

func TestWhatASitesTokenCannotDo(t *testing.T) {
	w := newWorld(t, shops)
	north := w.open("north")
	token := w.centre.Client(call.RoleSite, "north")
	for _, path := range strings.Fields("decisions sites sites/north/ledger halts limits policy tokens runs delegations usage tools ledger/export") {
		token.Do("GET", "/v1/"+path, nil).WantProblem(403, "forbidden")
	}
	token.Do("POST", "/v1/signals", object{"action": "lock_up"}).WantProblem(403, "forbidden")
	token.Do("DELETE", "/v1/sites/north", nil).WantProblem(403, "forbidden")
	for _, body := range []string{``, `[]`, `{}`, `{"key": "a\u0000+1+2", "nonce": "n"}`} {
		if reply := token.Do("POST", edge.Path, body); reply.Status/100 != 4 {
			t.Errorf("%q: %s", body, reply)
		}
	}
	r, err := north.Server().Runtime().SiteReport(t.Context(), 0, 0)
	must(t, err)
	r.Centre = publicKey(t, w.centre.Instance)
	w.centre.Client(call.RoleSite, "south").Do("POST", edge.Path, r).WantProblem(403, "forbidden")
	w.centre.Admin.Do("POST", edge.Path, r).WantProblem(403, "forbidden")
	north.whole()
}

func TestAStartThatCannotWorkSaysWhy(t *testing.T) {
	w := newWorld(t, shops)
	north := w.open("north")
	north.Stop()
	south := w.centre.Edge("south", w.centre.URL)
	for text, words := range map[string]string{
		w.centre.Edge("north", w.centre.URL):                                                     "Another machine holds the lease",
		w.centre.Edge("east", w.centre.URL):                                                      `The policy has no site "east"`,
		w.centre.Edge("south", north.URL):                                                        "cannot be reached",
		strings.Replace(south, "token: ", "token: x", 1):                                         "does not accept edge.token",
		strings.Replace(south, publicKey(t, w.centre.Instance), publicKey(t, north.Instance), 1): "edge.key is not a key of this centre",
		strings.Replace(south, publicKey(t, w.centre.Instance), "abc", 1):                        "runtimeos ledger key",
		strings.Replace(south, "50ms", "0s", 1):                                                  "from 50ms to 1h",
		south + "policy: policy.yaml\n":                                                          "takes its policy from the centre",
		south + "store: postgres://db/x\n":                                                       "one process",
		"edge: {centre: " + w.centre.URL + "}":                                                   `"token" is missing`,
		"policy: ../policy.yaml\nstore: ../data\nkeys: ../keys\nhold: 1s\n# own":                 "put the section edge back",
	} {
		dir := "try" + strings.Map(func(r rune) rune { return 'a' + r%26 }, words)
		north.WriteFile("policy.yaml", shops)
		north.WriteFile(dir+"/runtimeos.yaml", "listen: 127.0.0.1:0\n"+text)
		cfg, err := config.Load(filepath.Join(north.Dir, dir, "runtimeos.yaml"))
		if err == nil {
			_, err = server.Start(t.Context(), cfg, server.Options{})
		}
		if err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%s\nwant %q, got: %v", text, words, err)
		}
	}
	// None of those starts may keep the site from starting with the right settings.
	w.open("south")
}
