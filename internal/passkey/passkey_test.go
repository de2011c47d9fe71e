package passkey_test

import (
	"encoding/json"
	"testing"

	"github.com/go-webauthn/webauthn/protocol"

	"github.com/runtime-os/runtimeos/internal/passkey"
	"github.com/runtime-os/runtimeos/internal/passkey/passkeytest"
)

func TestPartyOf(t *testing.T) {
	for address, want := range map[string]passkey.Party{
		"https://Runtime.example.com:443": {ID: "runtime.example.com", Origin: "https://runtime.example.com"},
		"http://127.0.0.1:7400":           {ID: "localhost", Origin: "http://localhost:7400"},
		"http://[::1]:7400":               {ID: "localhost", Origin: "http://localhost:7400"},
		"https://192.0.2.1":               {},
		"http://runtime.example.com":      {},
	} {
		if got, err := passkey.PartyOf(address); got != want || (err != nil) != (want == passkey.Party{}) {
			t.Errorf("%s gave %v, %v; want %v", address, got, err, want)
		}
	}
}

func TestOnlyASoundAnswerHolds(t *testing.T) {
	party := passkey.Party{ID: "example.com", Origin: "https://example.com"}
	key, challenge := passkeytest.New(party), []byte("a challenge of some length")
	enrolled, err := party.Register(key.Create(challenge), challenge)
	if err != nil {
		t.Fatal(err)
	}
	credential, _ := json.Marshal(enrolled)
	verify := passkey.Verifier{}.Verify
	if err := verify(credential, key.Sign(challenge), challenge); err != nil {
		t.Fatal(err)
	}

	for name, spoil := range map[string]func(*passkeytest.Key){
		"another origin":       func(k *passkeytest.Key) { k.Party.Origin = "https://other.example.com" },
		"another party":        func(k *passkeytest.Key) { k.Party.ID = "other.example.com" },
		"an unverified user":   func(k *passkeytest.Key) { k.Flags = protocol.FlagUserPresent },
		"a user who is absent": func(k *passkeytest.Key) { k.Flags = protocol.FlagUserVerified },
	} {
		faulty := key
		spoil(&faulty)
		if _, err := party.Register(faulty.Create(challenge), challenge); err == nil || verify(credential, faulty.Sign(challenge), challenge) == nil {
			t.Errorf("an answer with %s holds", name)
		}
	}
	twin := passkeytest.New(party)
	twin.ID = key.ID
	for name, assertion := range map[string]json.RawMessage{
		"another challenge": key.Sign([]byte("some other long challenge")),
		"another key":       passkeytest.New(party).Sign(challenge),
		"only the key's id": twin.Sign(challenge),
		"an enrolment":      key.Create(challenge),
		"null":              json.RawMessage("null"),
		"nothing":           nil,
	} {
		if verify(credential, assertion, challenge) == nil {
			t.Errorf("an assertion with %s holds", name)
		}
	}
}
