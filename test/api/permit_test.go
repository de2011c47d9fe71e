package api_test

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

// The Runtime signs with another library, so this is an independent reading.
func TestAPermitVerifiesAgainstTheJWKS(t *testing.T) {
	rt := payments(t)
	d := rt.Agent("clerk").Propose("pay", `{"to": "ana", "amount": 19.990}`)
	set := runtimetest.Get[struct{ Keys []map[string]string }](rt.As(""), "/.well-known/jwks.json")
	parse := func(permit string) (jwt.MapClaims, error) {
		claims := jwt.MapClaims{}
		_, err := jwt.ParseWithClaims(permit, claims, func(token *jwt.Token) (any, error) {
			for _, key := range set.Keys {
				if key["kid"] == token.Header["kid"] && key["kty"] == "OKP" && key["crv"] == "Ed25519" && key["d"] == "" {
					x, err := base64.RawURLEncoding.DecodeString(key["x"])
					return ed25519.PublicKey(x), err
				}
			}
			return nil, fmt.Errorf("no public key has the id %v", token.Header["kid"])
		}, jwt.WithValidMethods([]string{"EdDSA"}), jwt.WithExpirationRequired(), jwt.WithIssuedAt(), jwt.WithTimeFunc(rt.Now))
		return claims, err
	}

	claims, err := parse(d.Permit)
	if err != nil {
		t.Fatal(err)
	}
	for name, value := range (object{
		"jti": d.ID, "sub": "clerk", "action": "pay", "target": "ana", "scope": "finance", "max_execution": 1, "ledger_index": d.LedgerIndex,
		"args_sha256": fmt.Sprintf("%x", sha256.Sum256([]byte(`{"amount":19.99,"to":"ana"}`))),
	}) {
		if fmt.Sprint(claims[name]) != fmt.Sprint(value) {
			t.Errorf("the claim %s is %v, want %v", name, claims[name], value)
		}
	}
	if expires, err := time.Parse(time.RFC3339, fmt.Sprint(claims["expires"])); err != nil || !expires.Equal(d.Created.Add(5*time.Minute)) {
		t.Errorf("it expires at %v, want five minutes after %s", claims["expires"], d.Created)
	}
	rt.Advance(6 * time.Minute)
	if _, err := parse(d.Permit); err == nil {
		t.Error("an expired permit still verifies")
	}
}

func TestOnlyThisRuntimesPermitsAreRedeemed(t *testing.T) {
	agent := payments(t).Agent("clerk")
	small, larger := agent.Propose("pay", payment("ana", 4)), agent.Propose("pay", payment("ana", 400))
	own, other := strings.Split(small.Permit, "."), strings.Split(larger.Permit, ".")
	for _, permit := range []string{
		"nonsense",
		own[0] + "." + other[1] + "." + own[2],
		base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + other[1] + ".",
		payments(t).Agent("clerk").Propose("pay", payment("ana", 400)).Permit,
	} {
		larger.Permit = permit
		agent.Redeem(larger).WantProblem(403, "permit_invalid")
	}
}

func TestAnUnusedPermitExpiresAndFreesItsCharge(t *testing.T) {
	rt := runtimetest.Start(t, runtimetest.Options{Policy: edited(t, paymentsPolicy, "amount: 20000", "amount: 100"), Now: morning})
	agent := rt.Agent("clerk")
	d := agent.Propose("pay", payment("ana", 100))
	want(t, agent.Propose("pay", payment("ana", 1)), "stop", view.Stopped, "payee-daily")
	rt.Advance(5*time.Minute + time.Second)
	agent.Redeem(d).WantProblem(403, "permit_expired")
	want(t, agent.Decision(d.ID), "act", view.Expired)
	want(t, agent.Propose("pay", payment("ana", 100)), "act", view.Permitted)
}

func TestAnAgentsWordReleasesNothing(t *testing.T) {
	rt := runtimetest.Start(t, runtimetest.Options{Policy: edited(t, paymentsPolicy, "amount: 20000", "amount: 100"), Now: morning})
	agent, bank := rt.Agent("clerk"), rt.Client(call.RoleExecutor, "bank")
	agent.Report(execution(agent.Redeem(agent.Propose("pay", payment("ana", 100)))).ID, call.Failed).Want(200)
	want(t, agent.Propose("pay", payment("ana", 99)), "stop", view.Stopped, "payee-daily")

	e := execution(bank.Redeem(agent.Propose("pay", payment("ben", 100))))
	bank.Report(e.ID, call.Failed).Want(200)
	want(t, agent.Propose("pay", payment("ben", 99)), "act", view.Permitted)
	bank.Report(e.ID, call.Succeeded).WantProblem(409, "conflict")
}

func TestAnUnknownOutcomeIsSettled(t *testing.T) {
	rt := payments(t)
	agent := rt.Agent("clerk")
	d := agent.Propose("pay", payment("ana", 40))
	e := execution(agent.Redeem(d))
	agent.Report(e.ID, call.Unknown).Want(200)
	if got := idsOf(rt.Admin.Decisions("outcome=unknown")); len(got) != 1 || got[0] != d.ID {
		t.Fatalf("the unknown outcomes are %q, want %s", got, d.ID)
	}
	if settled := execution(rt.Admin.Report(e.ID, call.Succeeded)); settled.Outcome != call.Succeeded || settled.SettledBy == "" {
		t.Errorf("after settling it is %+v", settled)
	}
	if left := rt.Admin.Decisions("outcome=unknown"); len(left) > 0 {
		t.Errorf("still unknown: %+v", left)
	}
}
