// Package passkey checks WebAuthn enrolments and assertions. It does no I/O and
// keeps no state, so an auditor's check is the same as the server's.
package passkey

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/go-webauthn/webauthn/protocol"
	"github.com/go-webauthn/webauthn/protocol/webauthncose"
)

// Algorithms are the kinds of key that can be enrolled, best first.
var Algorithms = []protocol.CredentialParameter{
	{Type: protocol.PublicKeyCredentialType, Algorithm: webauthncose.AlgES256},
	{Type: protocol.PublicKeyCredentialType, Algorithm: webauthncose.AlgEdDSA},
	{Type: protocol.PublicKeyCredentialType, Algorithm: webauthncose.AlgRS256},
}

// Party is the site that a passkey belongs to.
type Party struct {
	ID     string `json:"rp_id"`
	Origin string `json:"origin"`
}

// Credential is an enrolled key, with all that it takes to check its assertions.
type Credential struct {
	ID        protocol.URLEncodedBase64 `json:"id"`
	PublicKey protocol.URLEncodedBase64 `json:"public_key"` // COSE
	Party
}

// PartyOf returns the party of a Runtime's URL. Browsers refuse an IP address,
// so a loopback one becomes localhost.
func PartyOf(address string) (Party, error) {
	u, err := url.Parse(address)
	if err != nil {
		return Party{}, fmt.Errorf("reading the Runtime's URL: %w", err)
	}
	host := strings.ToLower(u.Hostname())
	switch ip := net.ParseIP(host); {
	case ip.IsLoopback():
		host = "localhost"
	case ip != nil:
		return Party{}, errors.New(`browsers refuse passkeys at an IP address; set "url" in the configuration to an https:// name`)
	case u.Scheme != "https" && host != "localhost" && !strings.HasSuffix(host, ".localhost"):
		return Party{}, errors.New(`browsers refuse passkeys without HTTPS; set "url" in the configuration to an https:// name`)
	}
	p := Party{ID: host, Origin: u.Scheme + "://" + host}
	if port := u.Port(); port != "" && port != map[string]string{"http": "80", "https": "443"}[u.Scheme] {
		p.Origin += ":" + port
	}
	return p, nil
}

// Register checks a browser's answer to a challenge to make a key, and returns the key.
func (p Party) Register(response json.RawMessage, challenge []byte) (Credential, error) {
	made, err := protocol.ParseCredentialCreationResponseBytes(response)
	if err != nil {
		return Credential{}, fmt.Errorf("this is not a new passkey: %w", err)
	}
	_, err = made.Verify(base64.RawURLEncoding.EncodeToString(challenge), p.ID, []string{p.Origin}, nil, nil,
		protocol.TopOriginExplicitVerificationMode, allowFramed, requireUser, requireUser, nil, Algorithms,
		protocol.AttestationPolicy{}, protocol.SignaturePolicy{})
	if err != nil {
		return Credential{}, fmt.Errorf("the new passkey does not hold for %s: %w", p.Origin, err)
	}
	key := made.Response.AttestationObject.AuthData.AttData
	return Credential{ID: key.CredentialID, PublicKey: key.CredentialPublicKey, Party: p}, nil
}

const (
	allowFramed = false
	requireUser = true // both present, and verified by a PIN or a biometric
)

// Verifier checks assertions. The zero value is usable.
type Verifier struct{}

// Verify returns nil if the credential's key signed the challenge, on its own
// site and for a verified user.
func (Verifier) Verify(credential, assertion json.RawMessage, challenge []byte) error {
	var c Credential
	if err := json.Unmarshal(credential, &c); err != nil {
		return fmt.Errorf("the enrolled key cannot be read: %w", err)
	}
	signed, err := protocol.ParseCredentialRequestResponseBytes(assertion)
	if err != nil {
		return fmt.Errorf("this is not a passkey's assertion: %w", err)
	}
	if !bytes.Equal(signed.RawID, c.ID) {
		return errors.New("the assertion is by another key")
	}
	err = signed.Verify(base64.RawURLEncoding.EncodeToString(challenge), c.Party.ID, "", []string{c.Origin}, nil, nil,
		protocol.TopOriginExplicitVerificationMode, allowFramed, requireUser, requireUser, c.PublicKey, protocol.SignaturePolicy{})
	if err != nil {
		return fmt.Errorf("the assertion does not hold: %w", err)
	}
	return nil
}
