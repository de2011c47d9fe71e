package keys

import "github.com/runtime-os/runtimeos/internal/ledger"

// Cosign signs a peer's checkpoint as its witness.
func (p *Pair) Cosign(checkpoint []byte) ([]byte, error) {
	return ledger.CosignWith(p.ledgerText, checkpoint)
}
