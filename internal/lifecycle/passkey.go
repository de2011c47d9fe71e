package lifecycle

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

const (
	maxPasskeys   = 10
	maxCredential = 16 << 10
)

// Passkeys checks WebAuthn assertions. It is pure, and runs under the ledger's lock.
type Passkeys interface {
	Verify(credential, assertion json.RawMessage, challenge []byte) error
}

// Challenge returns what a passkey signs to cast a vote: the decision, what was
// shown, the answer, and the arguments if the ballot has any. It is part of the format.
func Challenge(decisionID, shown string, b Ballot) []byte {
	vote, args := "reject", ""
	if b.Approve {
		vote = "approve"
	}
	if b.Args != nil {
		args = b.Args.SHA256()
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "runtimeos vote\n%s\n%s\n%s\n%s", decisionID, shown, vote, args))
	return sum[:]
}

// EnrolmentChallenge returns what a person's earlier key signs to vouch for a new one.
func EnrolmentChallenge(credential json.RawMessage) []byte {
	v, _ := call.ParseResult(credential) // Enrolling refuses what is not JSON.
	sum := sha256.Sum256(append([]byte("runtimeos passkey\n"), call.Canonical(v)...))
	return sum[:]
}

// signedBy returns the id of the caller's passkey that made an assertion.
func (rt *Runtime) signedBy(t *txn, assertion json.RawMessage, challenge []byte) (string, error) {
	if _, err := call.Parse(assertion); err == nil && rt.passkeys != nil && len(assertion) <= maxCredential {
		for _, key := range t.Passkeys(t.personHash(t.who.Name)) {
			if rt.passkeys.Verify(store.Body[record.PasskeyBody](t.Tx, key.Index).Credential, assertion, challenge) == nil {
				return key.ID, nil
			}
		}
	}
	return "", errors.New("the signature is not one that a passkey of yours made over exactly this; look at it again, and sign again")
}

// Enrolment is a new passkey. Proof is needed from a person who has a key: an
// assertion by that key over EnrolmentChallenge.
type Enrolment struct {
	Label, CredentialID string
	Credential, Proof   json.RawMessage
}

// EnrolPasskey records a person's new key, whose registration the caller has checked.
// Since a further key needs an earlier one's proof, a token alone cannot add one.
func (rt *Runtime) EnrolPasskey(ctx context.Context, who call.Caller, e Enrolment) (v view.Passkey, err error) {
	if err := cmp.Or(allow(who, "enrol a passkey", call.RolePerson), checkNames("label", e.Label), checkText("credential id", e.CredentialID)); err != nil {
		return v, err
	}
	if _, err := call.Parse(e.Credential); err != nil || len(e.Credential) > maxCredential {
		return v, refuse(CodeInvalid, "The credential is not JSON of at most %d KiB.", maxCredential>>10)
	}
	err = rt.write(ctx, who, func(t *txn) (err error) {
		body := &record.PasskeyBody{Person: who.Name, Label: e.Label, CredentialID: e.CredentialID, Credential: e.Credential, Auth: who.Auth}
		switch held := len(t.Passkeys(t.personHash(who.Name))); {
		case held >= maxPasskeys:
			return refuse(CodeConflict, "You have %d passkeys, which is the most. Remove one first.", held)
		case held > 0:
			body.Proof = e.Proof
			if body.ProvedBy, err = rt.signedBy(t, e.Proof, EnrolmentChallenge(e.Credential)); err != nil {
				return t.refused("passkey enrolment", "", refuse(CodeForbidden, "A further passkey must be confirmed with one that you have. If you have lost them all, an admin can remove them."))
			}
		}
		v = t.viewPasskey(t.addMandate(ledger.Leaf{Kind: ledger.KindPasskey}, record.PasskeyID, &record.Mandate{}, body, nil))
		return nil
	})
	return v, err
}

func (t *txn) viewPasskey(m *store.Mandate) view.Passkey {
	body := store.Body[record.PasskeyBody](t.Tx, m.Index)
	return view.Passkey{ID: m.ID, Person: body.Person, Label: body.Label, CredentialID: body.CredentialID, Credential: body.Credential, Created: m.At}
}

// Passkeys lists a person's own keys, or everyone's for an admin or an auditor.
func (rt *Runtime) Passkeys(ctx context.Context, who call.Caller) ([]view.Passkey, error) {
	page, err := listMandates(ctx, rt, who, record.PasskeyID, Paging{Limit: maxPage}, (*txn).viewPasskey)
	return page.Items, err
}

// RemovePasskey ends a key. Only an admin can remove a person's last, after which
// their next enrolment needs no proof.
func (rt *Runtime) RemovePasskey(ctx context.Context, who call.Caller, id string) error {
	return rt.endMandate(ctx, who, record.PasskeyID, "passkey", id, func(t *txn, m *store.Mandate) error {
		if who.Role != call.RoleAdmin && len(t.Passkeys(m.Person)) < 2 {
			return refuse(CodeForbidden, "This is your last passkey. Enrol another first, or ask an admin to remove it.")
		}
		return nil
	})
}
