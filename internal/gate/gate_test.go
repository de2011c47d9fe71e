package gate_test

import (
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/gate"
	"github.com/runtime-os/runtimeos/internal/policy"
)

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func at(hours int) time.Time { return start.Add(time.Duration(hours) * time.Hour) }

func office() *policy.Policy {
	p := &policy.Policy{
		Gates: map[string]*policy.Gate{
			"manager":   {Approvers: []string{"manager", "executive"}, Timeout: 4 * time.Hour, Escalate: "executive"},
			"executive": {Approvers: []string{"executive"}, Quorum: 2, Escalate: "fraud"},
			"fraud":     {Approvers: []string{"fay"}},
			"lax":       {Approvers: []string{"manager"}, SelfApproval: true},
			"owner":     {Approvers: []string{"principal"}},
			"sso":       {Approvers: []string{"manager"}, Auth: "oidc"},
			"key":       {Approvers: []string{"manager"}, Auth: "passkey"},
			"prompt":    {Approvers: []string{"principal"}, Auth: "prompt"},
		},
		People: map[string]*policy.Person{
			"mia": {Roles: []string{"manager"}, AmountLimit: &policy.Maximum{Plain: call.DecimalOf(2000)}},
			"max": {Roles: []string{"manager"}, AmountLimit: &policy.Maximum{ByCurrency: map[string]call.Decimal{"EUR": call.DecimalOf(100)}}},
			"eve": {Roles: []string{"executive"}},
			"eli": {Roles: []string{"executive"}},
			"fay": {},
		},
	}
	for name, g := range p.Gates {
		g.Name, g.Quorum = name, max(g.Quorum, 1)
		if g.Timeout == 0 {
			g.Timeout = 24 * time.Hour
		}
	}
	return p
}

func ask(p *policy.Policy, gates string) gate.Call {
	return gate.Call{Gates: gate.OpenAll(p, strings.Fields(gates), start, time.Time{})}
}

func TestMayVote(t *testing.T) {
	tests := []struct {
		name, gates, person, principal, currency string
		amount                                   int64
		approve, reject                          string // part of the refusal, or "" if allowed
		unnamed                                  bool
	}{
		{name: "by role", gates: "manager", person: "mia"},
		{name: "by id", gates: "fraud", person: "fay"},
		{name: "at any one gate", gates: "executive fraud", person: "fay"},
		{name: "without the role", gates: "executive", person: "mia", unnamed: true, approve: "approvers are: executive", reject: "not an approver"},
		{name: "an id spelt like a role", gates: "manager", person: "manager", unnamed: true, approve: "not an approver", reject: "not an approver"},
		{name: "an id spelt principal", gates: "owner", person: "principal", principal: "pat", unnamed: true, approve: "not an approver", reject: "not an approver"},
		{name: "no principal and no name", gates: "owner", unnamed: true, approve: "not an approver", reject: "not an approver"},
		{name: "the requester", gates: "manager", person: "mia", principal: "mia", approve: "on your behalf"},
		{name: "the requester in other letters", gates: "manager", person: "mia", principal: "Mia", approve: "on your behalf"},
		{name: "a requester who is not named", gates: "manager", person: "pat", principal: "pat", unnamed: true, approve: "not an approver", reject: "not an approver"},
		{name: "self approval", gates: "lax", person: "mia", principal: "mia"},
		{name: "the principal by name", gates: "owner", person: "pat", principal: "pat"},
		{name: "a prompt gate takes tokens", gates: "prompt", person: "pat", principal: "pat"},
		{name: "at the amount limit", gates: "manager", person: "mia", amount: 2000, currency: "USD"},
		{name: "over the amount limit", gates: "manager", person: "mia", amount: 2001, currency: "USD", approve: "at most 2000 USD"},
		{name: "a listed currency", gates: "manager", person: "max", amount: 100, currency: "EUR"},
		{name: "an unlisted currency", gates: "manager", person: "max", amount: 1, currency: "USD", approve: `currency "USD"`},
		{name: "oidc", gates: "sso", person: "mia", approve: "has auth: oidc", reject: "has auth: oidc"},
		{name: "passkey", gates: "key", person: "mia", approve: "has auth: passkey", reject: "has auth: passkey"},
		{name: "another gate takes the token", gates: "sso manager", person: "mia"},
		{name: "a gate that is gone", gates: "gone", person: "mia", unnamed: true, approve: "no longer in the policy", reject: "no longer in the policy"},
	}
	p := office()
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			c := ask(p, tt.gates)
			c.Principal, c.Currency = tt.principal, tt.currency
			if tt.amount != 0 {
				c.Amount = new(call.DecimalOf(tt.amount))
			}
			if got := gate.Named(p, c, tt.person); got == tt.unnamed {
				t.Errorf("Named = %v", got)
			}
			for approve, want := range map[bool]string{true: tt.approve, false: tt.reject} {
				err := gate.MayVote(p, c, tt.person, approve)
				if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
					t.Errorf("MayVote(approve %v) = %v, want %q", approve, err, want)
				}
			}
		})
	}
}
