package federation_test

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/doctor"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/receipt"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

func (p *pair) awaitWitnessed(id, there string) {
	for own, other := range map[*runtimetest.Runtime]*runtimetest.Runtime{p.buyer: p.seller, p.seller: p.buyer} {
		runtimetest.Eventually(p.t, "the other side has cosigned the decision", func() bool {
			file := p.receipt(own, map[bool]string{true: id, false: there}[own == p.buyer])
			_, err := receipt.Check(bytes.NewReader(file), ledger.VerifyOptions{Witnesses: []string{p.key(other)}})
			return err == nil
		})
	}
}

func (p *pair) doctor(rt *runtimetest.Runtime) (text string) {
	server := func() (string, *tls.Config, error) { return rt.URL, nil, nil }
	for _, f := range doctor.Run(p.t.Context(), doctor.Options{Config: rt.Config, Server: server, Patience: time.Minute}) {
		if f.Check == "witness" || f.Check == "upstream" {
			text += string(f.Status) + " " + f.Message + "\n"
		}
	}
	return text
}

func TestOneReceiptProvesBothSidesEvenAfterBothRotateTheirKeys(t *testing.T) {
	p := newPair(t)
	for _, rt := range []*runtimetest.Runtime{p.buyer, p.seller} {
		must(p.keys(rt).Prepare()) // A shared store needs that first.
		runtimetest.Post[view.Key](rt.Admin, "/v1/ledger/keys", nil)
	}
	d := p.refund(large, "running pending")
	p.planner.Approve(theirs(d))
	p.await(d.ID, "succeeded used")
	ours, other := p.proves(p.buyer, p.seller, d.ID), p.proves(p.seller, p.buyer, theirs(d))
	if s := ours.Peers[0]; len(ours.Peers) != 1 || s.Decision != theirs(d) || s.Verdict != "ask" || s.Outcome != call.Succeeded || len(ours.Unchecked) > 0 {
		t.Errorf("the buyer's receipt shows %+v, and leaves %v", s, ours.Unchecked)
	}
	if s := other.Peers[0]; s.Decision != d.ID || s.Verdict != "act" || len(other.Unchecked) > 0 {
		t.Errorf("the seller's receipt shows %+v, and leaves %v", s, other.Unchecked)
	}
	if ours.HoldPeers([]string{p.key(p.buyer)}) == nil {
		t.Error("the seller's proof passes under another key")
	}
	if _ = ours.HoldPeers(nil); len(ours.Unchecked) != 1 {
		t.Errorf("with no key for the peer, it leaves %v", ours.Unchecked)
	}
	p.awaitWitnessed(d.ID, theirs(d))
	contains(t, p.doctor(p.buyer), "ok seller (peer) answers, and offers 2 actions", "ok The peer seller has cosigned")
	contains(t, p.seller.SignIn(call.RoleAdmin, "admin").Open("/ledger").Body, "buyer (peer)")
}

func TestRedactionKeepsTheProofAndErasureTheCitation(t *testing.T) {
	p := newPair(t, strings.Replace(buyerPolicy, "s_refund: {", "s_refund: {redact: [note, signature], ", 1))
	d := p.refund(`{"order_id":"A5","amount":1,"note":"runtimeos"}`, "succeeded used")
	if report := p.proves(p.buyer, p.seller, d.ID); report.Peers[0].Decision != theirs(d) || !strings.Contains(strings.Join(report.Unchecked, " "), "signed these arguments") {
		t.Errorf("it shows %+v, and leaves %v", report.Peers, report.Unchecked)
	}
	for _, r := range p.buyer.Records(ledger.KindOutcome) {
		var body struct{ Peer ledger.Crossing }
		if _ = json.Unmarshal(r.Body, &body); body.Peer.Salt != nil || body.Peer.Args == "" {
			t.Errorf("the export lets the arguments be guessed, or lacks the proof: %+v", body.Peer)
		}
	}
	runtimetest.Post[object](p.buyer.Admin, "/v1/erasures", object{"decisions": []string{d.ID}, "reason": "Asked for."})
	report := must(receipt.Check(bytes.NewReader(p.receipt(p.buyer, d.ID)), ledger.VerifyOptions{}))
	contains(t, string(must(json.Marshal(report))), "cannot check the peer's decision", theirs(d))
}

// forge makes a ledger of the receipt's records with one changed, signed with the real key.
func forge(t *testing.T, file []byte, k *keys.Keys, change func(*record.Record)) []byte {
	var made ledger.Receipt
	if err := json.Unmarshal(file, &made); err != nil {
		t.Fatal(err)
	}
	records := make([]ledger.Record, made.Records[len(made.Records)-1].Index+1)
	for _, e := range made.Records {
		r := must(record.Decode(ledger.Record{Index: e.Index, Leaf: []byte(e.Leaf), Body: e.Part()}))
		if r.Kind == ledger.KindOutcome {
			change(&r)
		}
		records[e.Index] = must(r.Encode())
	}
	var nodes ledger.Nodes
	nodes = func(level int, index int64) (ledger.Hash, error) {
		if level == 0 {
			return ledger.LeafHash(records[index].Leaf), nil
		}
		return tlog.NodeHash(must(nodes(level-1, 2*index)), must(nodes(level-1, 2*index+1))), nil
	}
	size, forged := int64(len(records)), ledger.Receipt{Decision: made.Decision}
	for _, e := range made.Records {
		forged.Records = append(forged.Records, ledger.NewEntry(records[e.Index], must(nodes.Inclusion(e.Index, size))))
	}
	if err := k.Current().Ledger.Seal(&forged, size, must(tlog.TreeHash(size, nodes))); err != nil {
		t.Fatal(err)
	}
	return must(json.Marshal(forged))
}

func TestOneSideCannotMakeUpWhatTheOtherDecided(t *testing.T) {
	p := newPair(t)
	other, d := p.refund(small, "succeeded used"), p.refund(small, "succeeded used")
	var earlier record.OutcomeBody
	_ = json.Unmarshal(p.buyer.Records(ledger.KindOutcome)[0].Body, &earlier)
	body := func(r *record.Record) *record.OutcomeBody { return r.Body.(*record.OutcomeBody) }
	terms := func(r *record.Record) *record.Outcome { return r.Terms.(*record.Outcome) }
	for want, change := range map[string]func(*record.Record){
		"":                          func(*record.Record) {},
		"signed another result":     func(r *record.Record) { body(r).Result.Raw = []byte(`{}`) },
		"the peer's records do not": func(r *record.Record) { r.Outcome, terms(r).Release = "failed", true },
		"not the one that it cites": func(r *record.Record) { terms(r).Peer.Status = "stopped" },
		"signature does not match":  func(r *record.Record) { body(r).Peer.Content = "" },
		"holds no proof":            func(r *record.Record) { body(r).Peer = nil },
		"about another call": func(r *record.Record) {
			body(r).Peer, *terms(r).Peer = earlier.Peer, must(receipt.Crossed(earlier.Peer, "")).Citation()
		},
	} {
		_, err := receipt.Check(bytes.NewReader(forge(t, p.receipt(p.buyer, d.ID), p.keys(p.buyer), change)), ledger.VerifyOptions{Key: p.key(p.buyer)})
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("want %q of a receipt made from %s and %s, got %v", want, d.ID, other.ID, err)
		}
	}
}

func TestAPeersTokenDoesNothingWithoutItsKey(t *testing.T) {
	p := newPair(t)
	p.token.Do(http.MethodPost, "/v1/signals", object{"action": "close_account", "execute": true}).Want(http.StatusForbidden)
	p.token.Do(http.MethodGet, "/v1/decisions", nil).Want(http.StatusForbidden)
	p.token.Do(http.MethodDelete, "/v1/delegations/"+p.delegation, nil).Want(http.StatusForbidden)
	p.token.Do(http.MethodPost, "/peer", `{"args":{}}`).Want(http.StatusForbidden)
	p.token.Do(http.MethodPost, "/peer", `[`).Want(http.StatusBadRequest)
	p.seller.Agent("buyer").Do(http.MethodGet, "/peer", nil).Want(http.StatusForbidden)
	p.seller.As("").Do(http.MethodGet, "/peer", nil).Want(http.StatusUnauthorized)

	p.refund(small, "succeeded used")
	stranger := keys.Ephemeral().Public().Ledger
	wrong := p.seller.Issue(object{"role": "peer", "name": "buyer", "key": stranger})
	contains(t, wrong.Do(http.MethodPost, "/peer", p.proposals()[0]).Want(http.StatusForbidden).Detail, "not the key that was exchanged")
	for want, request := range map[string]object{
		"key is missing":       {"role": "peer", "name": "buyer"},
		"this Runtime's own":   {"role": "peer", "name": "buyer", "key": p.key(p.seller)},
		"not a ledger's":       {"role": "peer", "name": "buyer", "key": "x"},
		"only for the role pe": {"role": "agent", "name": "buyer", "key": stranger},
	} {
		contains(t, p.seller.Admin.Do(http.MethodPost, "/v1/tokens", request).Want(http.StatusBadRequest).Detail, want)
	}

	p.connect(stranger, p.token.Token)
	contains(t, p.refund(small, "failed").Executions[0].Error, "it is for the ledger")
	contains(t, p.doctor(p.buyer), "fail seller: its answer is not believed")
	p.stands(1, "10.5")
}

func TestAMessageThatIsChangedOnTheWayIsNotBelieved(t *testing.T) {
	p := newPair(t)
	change := func(old, changed string, request bool) {
		p.set(func(w http.ResponseWriter, body []byte, deliver func([]byte) *httptest.ResponseRecorder) bool {
			if request {
				body = bytes.ReplaceAll(body, []byte(old), []byte(changed))
			}
			reply := deliver(body)
			w.WriteHeader(reply.Code)
			_, _ = w.Write(bytes.ReplaceAll(reply.Body.Bytes(), []byte(old), []byte(changed)))
			return true
		})
	}
	change(`"amount":10.50`, `"amount":99.50`, true)
	contains(t, p.refund(small, "failed").Executions[0].Error, "not the arguments")
	change(`"action":"refund"`, `"action":"close_account"`, true)
	contains(t, p.refund(small, "failed").Executions[0].Error, "signature does not match")
	p.stands(0, "0")
	change(`A5`, `A1`, false)
	d := p.refund(small, "unknown")
	p.heal()
	contains(t, string(p.await(d.ID, "succeeded used").Executions[0].Result), "A5")
	p.stands(1, "10.5")
}

func TestAPeerThatLosesRecordsIsRefusedUntilKeysAreExchangedAgain(t *testing.T) {
	for _, loser := range []string{"seller", "buyer"} {
		t.Run(loser, func(t *testing.T) {
			p := newPair(t)
			lost, other := p.seller, p.buyer
			if loser == "buyer" {
				lost, other = other, lost
			}
			if config.IsPostgres(lost.Store) {
				t.Skip("it copies a store's folder")
			}
			// The keys folder goes back too, so only the peer can notice.
			saved := t.TempDir()
			lost.Stop()
			if err := os.CopyFS(saved, os.DirFS(lost.Dir)); err != nil {
				t.Fatal(err)
			}
			lost.Restart()
			d := p.refund(small, "succeeded used")
			p.awaitWitnessed(d.ID, theirs(d))
			lost.Stop()
			for _, name := range []string{"data", "keys/checkpoint"} {
				if err := errors.Join(os.RemoveAll(filepath.Join(lost.Dir, name)), os.Rename(filepath.Join(saved, name), filepath.Join(lost.Dir, name))); err != nil {
					t.Fatal(err)
				}
			}
			lost.Restart()
			p.buyer.Restart()
			contains(t, p.refund(small, "failed").Executions[0].Error, "not sent", "rotate its ledger key")
			contains(t, p.doctor(other), "fail The peer "+loser+" has shown a ledger")
			contains(t, p.doctor(lost), "has seen another history of this ledger")

			runtimetest.Post[view.Key](lost.Admin, "/v1/ledger/keys", nil)
			if loser == "buyer" {
				p.token = p.seller.Issue(object{"role": "peer", "name": "buyer", "key": p.key(p.buyer)})
			}
			p.connect(p.key(p.seller), p.token.Token)
			p.refund(small, "succeeded used")
			if said := p.doctor(p.buyer) + p.doctor(p.seller); strings.Contains(said, "fail") {
				t.Error(said)
			}
		})
	}
}

func TestTheConfigOfAPeerIsChecked(t *testing.T) {
	key := keys.Ephemeral().Public().Ledger
	for want, entry := range map[string]string{
		`add its "key"`:       `url: "https://x.example"`,
		"not a ledger's":      `url: "https://x.example", key: abc`,
		"must stay secret":    `url: "https://x.example", key: "` + must(ledger.GenerateKey()) + `"`,
		"at least 1s":         `url: "https://x.example", wait: 0s, key: "` + key + `"`,
		`add the "url" where`: `key: "` + key + `"`,
	} {
		path := filepath.Join(t.TempDir(), "runtimeos.yaml")
		if err := os.WriteFile(path, []byte("upstreams: {seller: {type: peer, "+entry+"}}"), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := config.Load(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", entry, err, want)
		}
	}
}

func TestAReceiptComesWithTheCommandThatChecksBothSides(t *testing.T) {
	p := newPair(t)
	made := p.buyer.Run(p.buyer.Admin.Token, "ledger", "receipt", p.refund(small, "succeeded used").ID, "--out", "order.json")
	_, command, _ := strings.Cut(made.Stdout, "runtimeos ledger verify")
	command, _, _ = strings.Cut(command, "\n")
	contains(t, command, "--peer", p.key(p.seller))
	checked := p.buyer.Run("", strings.Fields("ledger verify"+strings.ReplaceAll(command, "'", ""))...)
	contains(t, checked.Stdout+checked.Stderr, "The receipt verifies.")
}
