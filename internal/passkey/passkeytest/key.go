// Package passkeytest is a software authenticator, for tests that have no browser.
package passkeytest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"slices"

	"github.com/go-webauthn/webauthn/protocol"
	"github.com/go-webauthn/webauthn/protocol/webauthncbor"

	"github.com/runtime-os/runtimeos/internal/passkey"
)

// Key is one passkey. A test changes a field of a copy to make a faulty answer.
type Key struct {
	Party   passkey.Party
	ID      [16]byte
	Flags   protocol.AuthenticatorFlags
	Private *ecdsa.PrivateKey
}

// New returns a key that verifies its user.
func New(party passkey.Party) Key {
	return Key{
		Party: party, ID: [16]byte([]byte(rand.Text())), Flags: protocol.FlagUserPresent | protocol.FlagUserVerified,
		Private: must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)),
	}
}

// Create answers navigator.credentials.create.
func (k Key) Create(challenge []byte) json.RawMessage {
	point := must(k.Private.PublicKey.Bytes())
	cose := must(webauthncbor.Marshal(map[int]any{1: 2, 3: -7, -1: 1, -2: point[1:33], -3: point[33:]}))
	data := slices.Concat(k.data(protocol.FlagAttestedCredentialData), make([]byte, 16), []byte{0, byte(len(k.ID))}, k.ID[:], cose)
	return k.answer(map[string]protocol.URLEncodedBase64{
		"clientDataJSON":    k.client("webauthn.create", challenge),
		"attestationObject": must(webauthncbor.Marshal(map[string]any{"fmt": "none", "attStmt": map[string]any{}, "authData": data})),
	})
}

// Sign answers navigator.credentials.get.
func (k Key) Sign(challenge []byte) json.RawMessage {
	client := k.client("webauthn.get", challenge)
	clientSum := sha256.Sum256(client)
	signed := sha256.Sum256(slices.Concat(k.data(0), clientSum[:]))
	return k.answer(map[string]protocol.URLEncodedBase64{
		"clientDataJSON": client, "authenticatorData": k.data(0), "signature": must(ecdsa.SignASN1(rand.Reader, k.Private, signed[:])),
	})
}

func (k Key) data(more protocol.AuthenticatorFlags) []byte {
	site := sha256.Sum256([]byte(k.Party.ID))
	return append(site[:], byte(k.Flags|more), 0, 0, 0, 0)
}

func (k Key) client(ceremony string, challenge []byte) []byte {
	return must(json.Marshal(map[string]string{"type": ceremony, "challenge": base64.RawURLEncoding.EncodeToString(challenge), "origin": k.Party.Origin}))
}

func (k Key) answer(response any) json.RawMessage {
	id := base64.RawURLEncoding.EncodeToString(k.ID[:])
	return must(json.Marshal(map[string]any{"id": id, "rawId": id, "type": "public-key", "response": response}))
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
