package identity

import (
	"crypto/rand"
	_ "embed" // for PasskeyJS
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/passkey"
)

// PasskeyJS is the ES module at /passkeys/passkey.js. It exports enrol and sign.
//
//go:embed passkey.js
var PasskeyJS string

func serveScript(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
	fmt.Fprint(w, PasskeyJS)
}

// forPerson serves JSON to a page of a signed-in person's.
func (id *Identity) forPerson(serve func(*http.Request, call.Caller, keyring) (any, error)) http.Handler {
	handle := func(w http.ResponseWriter, r *http.Request) (any, error) {
		if err := id.checkCSRF(w, r); err != nil {
			return nil, err
		}
		who, err := id.caller(r, personCookie)
		if err != nil {
			return nil, err
		}
		if who == nil {
			return nil, refuse(lifecycle.CodeForbidden, "Passkeys belong to people. Sign in as a person.")
		}
		ring, err := id.keyring(r, *who)
		if err != nil {
			return nil, err
		}
		return serve(r, *who, ring)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply, err := handle(w, r)
		id.answer(w, r, reply, err)
	})
}

// keyring is the site, and the ids of one person's keys.
type keyring struct {
	passkey.Party
	Keys []string `json:"keys"`
}

func (id *Identity) keyring(r *http.Request, who call.Caller) (keyring, error) {
	party, err := passkey.PartyOf(id.base.String())
	if err != nil {
		return keyring{}, refuse(lifecycle.CodeConflict, fmt.Sprintf("Passkeys do not work here: %v.", err))
	}
	keys, err := id.rt.Passkeys(r.Context(), who)
	ring := keyring{Party: party, Keys: []string{}}
	for _, key := range keys {
		ring.Keys = append(ring.Keys, key.CredentialID)
	}
	return ring, err
}

func (*Identity) listKeys(_ *http.Request, _ call.Caller, ring keyring) (any, error) {
	return ring, nil
}

func (id *Identity) beginEnrolment(r *http.Request, who call.Caller, ring keyring) (any, error) {
	challenge := []byte(rand.Text())
	return map[string]any{
		"keyring":    ring,
		"challenge":  base64.RawURLEncoding.EncodeToString(challenge),
		"user":       map[string]string{"id": digest("passkey " + who.Name), "name": who.Name},
		"algorithms": passkey.Algorithms,
	}, id.enrolments.put(r.Context(), who.Token, challenge)
}

// finishEnrolment enrols a new key. If the person has one and sent no proof, it
// answers with the challenge for that key to sign, and is then called again.
func (id *Identity) finishEnrolment(r *http.Request, who call.Caller, ring keyring) (any, error) {
	var in struct {
		Label    string          `json:"label"`
		Response json.RawMessage `json:"response"`
		Proof    json.RawMessage `json:"proof"`
	}
	if err := readJSON(r, &in); err != nil {
		return nil, err
	}
	challenge, err := id.enrolments.take(r.Context(), who.Token, refuse(lifecycle.CodeInvalid, "This enrolment took too long. Start it again."))
	if err != nil {
		return nil, err
	}
	key, err := ring.Register(in.Response, challenge)
	if err != nil {
		return nil, refuse(lifecycle.CodeInvalid, fmt.Sprintf("Nothing was enrolled: %v.", err))
	}
	credential, err := call.Marshal(key)
	if err != nil {
		return nil, err
	}
	if len(ring.Keys) > 0 && in.Proof == nil {
		prove := base64.RawURLEncoding.EncodeToString(lifecycle.EnrolmentChallenge(credential))
		return map[string]string{"prove": prove}, id.enrolments.put(r.Context(), who.Token, challenge)
	}
	return id.rt.EnrolPasskey(r.Context(), who, lifecycle.Enrolment{
		Label: in.Label, CredentialID: base64.RawURLEncoding.EncodeToString(key.ID), Credential: credential, Proof: in.Proof,
	})
}
