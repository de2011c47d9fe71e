package ledger

import (
	"encoding/json"

	"github.com/runtime-os/runtimeos/internal/call"
)

// Keeper is the centre's word on the bodies that its copy of a site's ledger lacks.
// It counts as an erasure if a lease in that ledger names its key.
type Keeper struct {
	Key       string  `json:"key"`
	Erased    Erasure `json:"erased"`
	Signature string  `json:"signature"`
}

const keeperTopic = "erased copies"

func keeperText(origin string, erased Erasure) []byte {
	text, _ := call.Marshal([]any{origin, erased}) // Strings and numbers always encode.
	return text
}

// Keep signs for the bodies that the copy of the ledger with an origin lacks.
func (s *Signer) Keep(origin string, erased Erasure) (*Keeper, error) {
	signature, err := s.State(keeperTopic, keeperText(origin, erased))
	return &Keeper{Key: s.verifierKey, Erased: erased, Signature: signature}, err
}

// followLease notes whether a lease names the key of the export's keeper.
func (v *verifier) followLease(leaf []byte) {
	var recorded struct {
		Terms struct {
			Centre string `json:"centre"`
		} `json:"terms"`
	}
	if k := v.head.Keeper; k != nil && json.Unmarshal(leaf, &recorded) == nil && recorded.Terms.Centre == k.Key {
		v.kept = true
	}
}

func (v *verifier) excuseKept() error {
	k := v.head.Keeper
	if k == nil {
		return nil
	}
	if !v.kept || !States(k.Key, keeperTopic, keeperText(v.report.Origin, k.Erased), k.Signature) {
		return &Failure{Line: 1, Index: -1, Reason: "its list of erased bodies is not signed by a centre that leased to this ledger"}
	}
	v.absent.excuse(k.Erased)
	return nil
}
