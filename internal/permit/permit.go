// Package permit signs and verifies permits, which are EdDSA JWTs. A signature
// shows where a permit came from; only redeeming it enforces anything.
package permit

import (
	"crypto"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/runtime-os/runtimeos/internal/call"
)

// Type is the typ header of a permit, which keeps any other JWT from passing for one.
const Type = "permit+jwt"

// ErrInvalid is wrapped by every error from Verify.
var ErrInvalid = errors.New("not a permit of this Runtime")

// Claims are what a permit says.
type Claims struct {
	Decision   string // jti
	Agent      string // sub
	Action     string
	Target     string
	Scope      string
	ArgsSHA256 string
	Issuer     string // iss
	// Issued is kept to the second, and Expires exactly. Verify returns both in UTC.
	Issued, Expires time.Time
	MaxExecution    int
	LedgerIndex     int64
}

// payload is Claims as they are signed.
type payload struct {
	Issuer       string    `json:"iss,omitempty"`
	Agent        string    `json:"sub"`
	Decision     string    `json:"jti"`
	IssuedAt     int64     `json:"iat"`
	Expiry       int64     `json:"exp"`
	Action       string    `json:"action"`
	Target       string    `json:"target"`
	Scope        string    `json:"scope"`
	Expires      time.Time `json:"expires"`
	MaxExecution int       `json:"max_execution"`
	ArgsSHA256   string    `json:"args_sha256"`
	LedgerIndex  int64     `json:"ledger_index"`
}

// Signer signs and verifies with one key. It is safe for concurrent use.
type Signer struct {
	key    ed25519.PrivateKey
	header string // as it begins every permit
	jwk    string
}

// NewSigner returns a Signer whose kid is the key's RFC 7638 thumbprint.
func NewSigner(key ed25519.PrivateKey) (*Signer, error) {
	if len(key) != ed25519.PrivateKeySize {
		return nil, errors.New("it is not an Ed25519 private key")
	}
	jwk := jose.JSONWebKey{Key: key.Public(), Algorithm: string(jose.EdDSA), Use: "sig"}
	thumbprint, err := jwk.Thumbprint(crypto.SHA256)
	if err != nil {
		return nil, fmt.Errorf("naming the permit key: %w", err)
	}
	jwk.KeyID = base64.RawURLEncoding.EncodeToString(thumbprint)
	encoded, err := jwk.MarshalJSON()
	if err != nil {
		return nil, fmt.Errorf("encoding the permit key: %w", err)
	}
	return &Signer{key: key, header: header(jwk.KeyID), jwk: string(encoded)}, nil
}

// header returns the one header of a key's permits, encoded and with its dot.
func header(keyID string) string {
	return base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"alg":%q,"kid":%q,"typ":%q}`, jose.EdDSA, keyID, Type)) + "."
}

// Sign returns the permit for c. The same claims give the same permit, so a
// permit need never be stored.
func (s *Signer) Sign(c Claims) (string, error) {
	data, err := call.Marshal(payload{
		Issuer: c.Issuer, Agent: c.Agent, Decision: c.Decision,
		IssuedAt: c.Issued.Unix(), Expiry: c.Expires.Unix(), Expires: c.Expires.UTC(),
		Action: c.Action, Target: c.Target, Scope: c.Scope,
		MaxExecution: c.MaxExecution, ArgsSHA256: c.ArgsSHA256, LedgerIndex: c.LedgerIndex,
	})
	if err != nil {
		return "", fmt.Errorf("encoding a permit: %w", err)
	}
	// This is JWS's compact form. A library would encode the header again for each permit.
	token := base64.RawURLEncoding.AppendEncode(append(make([]byte, 0, 1024), s.header...), data)
	signature := ed25519.Sign(s.key, token)
	return string(base64.RawURLEncoding.AppendEncode(append(token, '.'), signature)), nil
}

// Verify returns the claims of a permit that s signed.
func (s *Signer) Verify(token string) (Claims, error) { return Verify(s.JWK(), token) }

// Verify returns the claims of a permit that the key of a Signer's JWK signed. It does
// not check expiry, which is judged at redemption by the ledger's clock.
func Verify(jwk json.RawMessage, token string) (Claims, error) {
	var key jose.JSONWebKey
	if err := key.UnmarshalJSON(jwk); err != nil {
		return Claims{}, fmt.Errorf("%w: its key cannot be read: %w", ErrInvalid, err)
	}
	// The header is fixed, so no other algorithm, type or key is ever parsed.
	if !strings.HasPrefix(token, header(key.KeyID)) {
		return Claims{}, fmt.Errorf("%w: it is not an EdDSA JWT of type %s under this Runtime's key", ErrInvalid, Type)
	}
	parsed, err := jose.ParseSignedCompact(token, []jose.SignatureAlgorithm{jose.EdDSA})
	if err != nil {
		return Claims{}, fmt.Errorf("%w: it is cut short or damaged", ErrInvalid)
	}
	data, err := parsed.Verify(key.Key)
	if err != nil {
		return Claims{}, fmt.Errorf("%w: its signature does not match", ErrInvalid)
	}
	// Base64 has spare bits and skips line breaks, but a permit has one spelling.
	if canonical, err := parsed.CompactSerialize(); err != nil || canonical != token {
		return Claims{}, fmt.Errorf("%w: it was altered; send it exactly as it was issued", ErrInvalid)
	}
	var p payload
	if err := json.Unmarshal(data, &p); err != nil {
		return Claims{}, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return Claims{
		Issuer: p.Issuer, Agent: p.Agent, Decision: p.Decision,
		Issued: time.Unix(p.IssuedAt, 0).UTC(), Expires: p.Expires,
		Action: p.Action, Target: p.Target, Scope: p.Scope,
		MaxExecution: p.MaxExecution, ArgsSHA256: p.ArgsSHA256, LedgerIndex: p.LedgerIndex,
	}, nil
}

// JWK returns the public key.
func (s *Signer) JWK() json.RawMessage { return json.RawMessage(s.jwk) }
