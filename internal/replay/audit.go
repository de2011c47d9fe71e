package replay

import (
	"fmt"

	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/view"
)

// Policy compiles the policy of a record, and holds it to the digest in its leaf.
func Policy(r record.Record) (*policy.Policy, error) { return compile(r) }

// Ruling derives one decision or recheck again under the policy that it names. The
// Change is nil if all of it comes out as it was recorded.
func Ruling(p *policy.Policy, r record.Record) (*Change, error) {
	change, differs, err := derive(p, r)
	if err != nil || !differs {
		return nil, err
	}
	return &change, nil
}

// PasskeyAudit checks the passkey votes and enrolments of a ledger that is shown to
// it in order. It decodes no body that it does not need. The zero value is usable.
type PasskeyAudit struct {
	// Signed counts the votes whose signature holds.
	Signed int64 `json:"signed"`
	// Unread counts the votes of which nobody can tell, for redaction or erasure.
	Unread int64 `json:"unread"`

	signatures *signatures
	published  record.Record  // the latest policy record
	active     *policy.Policy // that policy, once it has been needed
}

// Visit takes the next record. One that does not hold is a *ledger.Failure.
func (a *PasskeyAudit) Visit(stored ledger.Record) error {
	if a.signatures == nil {
		a.signatures = newSignatures()
	}
	leaf, err := ledger.ParseLeaf(stored.Leaf)
	if err != nil {
		return err
	}
	waiting := a.signatures.waiting[leaf.ID] != nil
	switch leaf.Kind {
	case ledger.KindPolicy, ledger.KindPasskey, ledger.KindEnd, ledger.KindVote:
	default:
		if !waiting && view.Status(leaf.Status) != view.Pending {
			return nil
		}
	}
	r, err := record.Decode(stored)
	switch {
	case err != nil:
		return err
	case r.Kind == ledger.KindPolicy:
		a.published, a.active = r, nil
		return nil
	case r.Kind == ledger.KindRecheck && waiting && a.active == nil:
		if a.active, err = compile(a.published); err != nil {
			return fmt.Errorf("checking the votes of record %d: %w", r.Index, err)
		}
	}
	forged := a.signatures.follow(a.active, r)
	if a.Signed, a.Unread = a.signatures.signed, a.signatures.unread; forged != nil && forged.CannotTell == "" {
		return &ledger.Failure{Index: r.Index, Kind: r.Kind, Reason: forged.Causes[0]}
	}
	return nil
}
