package identity_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/passkey"
	"github.com/runtime-os/runtimeos/internal/passkey/passkeytest"
	"github.com/runtime-os/runtimeos/internal/replay"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

// enrol makes a key as passkey.js does, with the proof of another if that is asked for.
func enrol(t *testing.T, b *runtimetest.Browser, prover passkeytest.Key, status int) passkeytest.Key {
	t.Helper()
	var reply struct {
		Keyring          passkey.Party
		Challenge, Prove string
	}
	post := func(step string, body any) runtimetest.Page {
		text, _ := json.Marshal(body)
		page := b.Send("POST", "/passkeys/"+step, string(text), "X-CSRF-Token", b.Session().CSRF)
		if err := json.Unmarshal([]byte(page.Body), &reply); err != nil {
			t.Fatal(err)
		}
		return page
	}
	want(t, post("begin", nil), 200)
	key := passkeytest.New(reply.Keyring)
	challenge, _ := base64.RawURLEncoding.DecodeString(reply.Challenge)
	body := runtimetest.Object{"label": "Phone", "response": key.Create(challenge)}
	page := post("finish", body)
	if reply.Prove != "" {
		challenge, _ = base64.RawURLEncoding.DecodeString(reply.Prove)
		body["proof"] = prover.Sign(challenge)
		page = post("finish", body)
	}
	want(t, page, status)
	want(t, post("finish", body), 400)
	return key
}

func signed(key passkeytest.Key, d view.Decision, approve bool) json.RawMessage {
	return key.Sign(lifecycle.Challenge(d.ID, d.Shown, lifecycle.Ballot{Approve: approve}))
}

func approve(t *testing.T, rt *runtimetest.Runtime, b *runtimetest.Browser, d view.Decision, assertion json.RawMessage) error {
	_, err := rt.Server().Runtime().Vote(t.Context(), *b.Session().Person, d.ID, lifecycle.Ballot{Approve: true, Passkey: assertion})
	return err
}

func propose(rt *runtimetest.Runtime, args string) view.Decision {
	return rt.Admin.Decision(rt.Agent("clerk").Propose("pay", args).ID)
}

func TestAPasskeyGateTakesOnlyTheVotersSignatureOfThisVote(t *testing.T) {
	rt := start(t, "passkey", nil)
	b := rt.SignIn(call.RolePerson, bo)
	first, foreign := enrol(t, b, passkeytest.Key{}, 200), enrol(t, rt.SignIn(call.RolePerson, ana), passkeytest.Key{}, 200)
	unproved, second := enrol(t, b, foreign, 403), enrol(t, b, first, 200)

	earlier, d := propose(rt, `{"n":1}`), propose(rt, `{"n":2}`)
	used := signed(first, earlier, true)
	if err := approve(t, rt, b, earlier, used); err != nil {
		t.Fatal(err)
	}
	for name, assertion := range map[string]json.RawMessage{
		"missing": nil, "replayed": used, "foreign": signed(foreign, d, true), "unenrolled": signed(unproved, d, true), "rejecting": signed(first, d, false),
	} {
		if approve(t, rt, b, d, assertion) == nil {
			t.Fatalf("a %s assertion approved the call", name)
		}
	}
	if err := approve(t, rt, b, d, signed(second, d, true)); err != nil || rt.Admin.Decision(d.ID).Status != view.Permitted {
		t.Errorf("the second key did not approve: %v", err)
	}
}

// Records are changed after they are verified, as if the ledger's key had signed the forgery.
func TestReplayCatchesForgedPasskeyRecords(t *testing.T) {
	rt := start(t, "passkey", nil)
	b := rt.SignIn(call.RolePerson, bo)
	key := enrol(t, b, passkeytest.Key{}, 200)
	enrol(t, b, key, 200)
	d := propose(rt, `{}`)
	if err := approve(t, rt, b, d, signed(key, d, true)); err != nil {
		t.Fatal(err)
	}
	export, twin := rt.Export(), passkeytest.New(key.Party)
	twin.ID = key.ID

	for name, c := range map[string]struct {
		kind  ledger.Kind
		edits runtimetest.Object
		want  string
	}{
		"nothing":             {},
		"another key":         {ledger.KindVote, runtimetest.Object{"assertion": signed(twin, d, true)}, "a vote is not signed"},
		"a rejection's":       {ledger.KindVote, runtimetest.Object{"assertion": signed(key, d, false)}, "a vote is not signed"},
		"another voter":       {ledger.KindVote, runtimetest.Object{"voter": ana}, "a vote is not signed"},
		"an edit":             {ledger.KindVote, runtimetest.Object{"args": runtimetest.Object{"n": 9}}, "a vote is not signed"},
		"no signature at all": {ledger.KindVote, runtimetest.Object{"assertion": nil, "key": nil, "as": nil}, "a gate with auth: passkey"},
		"no proof":            {ledger.KindPasskey, runtimetest.Object{"proof": nil}, "a further passkey"},
	} {
		history := func(visit func(ledger.Record) error) error {
			_, err := ledger.Verify(bytes.NewReader(export), ledger.VerifyOptions{Visit: func(r ledger.Record) error {
				var leaf ledger.Leaf
				if _ = json.Unmarshal(r.Leaf, &leaf); leaf.Kind == c.kind {
					r.Body.JSON = rewrite(t, r.Body.JSON, c.edits)
				}
				return visit(r)
			}})
			return err
		}
		report, err := replay.Derive(history, time.Time{}, func(replay.Change) error { return nil })
		caught := slices.ContainsFunc(report.Groups, func(g replay.Group) bool { return strings.HasPrefix(g.Cause, c.want) })
		if err != nil || caught != (c.want != "") {
			t.Errorf("forging %s gave %+v, %v", name, report, err)
		}
	}
}

// rewrite sets fields of a JSON object, and removes those that are nil.
func rewrite(t *testing.T, body []byte, edits runtimetest.Object) []byte {
	var fields runtimetest.Object
	if err := json.Unmarshal(body, &fields); err != nil {
		t.Fatal(err)
	}
	for name, value := range edits {
		if fields[name] = value; value == nil {
			delete(fields, name)
		}
	}
	body, _ = json.Marshal(fields)
	return body
}
