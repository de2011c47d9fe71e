package permit_test

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/google/go-cmp/cmp"

	"github.com/runtime-os/runtimeos/internal/permit"
)

var (
	issued = time.Date(2026, 12, 1, 9, 0, 0, 0, time.UTC)
	claims = permit.Claims{
		Decision: "dec_1", Agent: "support", Action: "refund", Target: "<c2> é", Scope: "write", ArgsSHA256: "ab12",
		Issuer: "https://runtime.example.com", Issued: issued, Expires: issued.Add(90500 * time.Millisecond),
		MaxExecution: 2, LedgerIndex: 41,
	}
	key    = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{1}, ed25519.SeedSize))
	signer = must(permit.NewSigner(key))
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestRoundTrip(t *testing.T) {
	token := must(signer.Sign(claims))
	if diff := cmp.Diff(claims, must(signer.Verify(token))); diff != "" {
		t.Error(diff)
	}
	elsewhere := claims
	elsewhere.Expires = claims.Expires.In(time.FixedZone("", 3600))
	if again := must(must(permit.NewSigner(key)).Sign(elsewhere)); again != token {
		t.Errorf("the same claims gave %s, then %s", token, again)
	}
}

func TestAServiceVerifiesWithTheKeySet(t *testing.T) {
	set := jose.JSONWebKeySet{Keys: make([]jose.JSONWebKey, 1)}
	if err := json.Unmarshal(signer.JWK(), &set.Keys[0]); err != nil || !set.Keys[0].IsPublic() {
		t.Fatalf("got %s, %v", signer.JWK(), err)
	}
	token := must(jwt.ParseSigned(must(signer.Sign(claims)), []jose.SignatureAlgorithm{jose.EdDSA}))
	if h := token.Headers[0]; h.KeyID != set.Keys[0].KeyID || h.ExtraHeaders["typ"] != "permit+jwt" {
		t.Errorf("got the header %+v", h)
	}
	var got map[string]any
	if err := token.Claims(set, &got); err != nil {
		t.Fatal(err)
	}
	want := map[string]any{
		"iss": "https://runtime.example.com", "sub": "support", "jti": "dec_1",
		"iat": float64(issued.Unix()), "exp": float64(issued.Unix() + 90), "expires": "2026-12-01T09:01:30.5Z",
		"action": "refund", "target": "<c2> é", "scope": "write", "args_sha256": "ab12", "max_execution": 2.0, "ledger_index": 41.0,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestVerifyRefuses(t *testing.T) {
	good := must(signer.Sign(claims))
	parts := strings.Split(good, ".")
	encode, decode := base64.RawURLEncoding.EncodeToString, base64.RawURLEncoding.DecodeString
	kid := must(jose.ParseSignedCompact(good, []jose.SignatureAlgorithm{jose.EdDSA})).Signatures[0].Header.KeyID
	sign := func(alg jose.SignatureAlgorithm, key any, typ jose.ContentType) string {
		s := must(jose.NewSigner(jose.SigningKey{Algorithm: alg, Key: key}, new(jose.SignerOptions).WithType(typ).WithHeader("kid", kid)))
		return must(must(s.Sign(must(decode(parts[1])))).CompactSerialize())
	}
	bad := []string{
		"", "..", good + ".", good + "\n", " " + good, parts[0] + "." + parts[1] + ".", strings.Repeat("a.", 1<<20),
		encode([]byte(`{"alg":"none"}`)) + "." + parts[1] + ".",
		sign(jose.HS256, []byte(key.Public().(ed25519.PublicKey)), permit.Type),
		sign(jose.EdDSA, ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), permit.Type),
		sign(jose.EdDSA, key, "JWT"),
	}
	for i := range len(good) {
		changed := []byte(good)
		changed[i]++
		bad = append(bad, string(changed), good[:i])
	}
	for _, token := range bad {
		if got, err := signer.Verify(token); !errors.Is(err, permit.ErrInvalid) || got != (permit.Claims{}) {
			t.Errorf("%.600q: got %+v, %v", token, got, err)
		}
	}
}

func BenchmarkSign(b *testing.B) {
	for b.Loop() {
		must(signer.Sign(claims))
	}
}

func BenchmarkVerify(b *testing.B) {
	token := must(signer.Sign(claims))
	for b.Loop() {
		must(signer.Verify(token))
	}
}
