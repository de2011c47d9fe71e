package record

import "maps"

// Citation names a record in a peer's ledger. The body beside it holds the proof.
type Citation struct {
	Origin string `json:"origin"`
	// Decision is empty where the peer fetches a fact, or says that a call never reached it.
	Decision string `json:"decision,omitempty"`
	// Execution is the caller's, and is set only by the side that is called.
	Execution string `json:"execution,omitempty"`
	// Index is the last record of that decision that the peer showed, and Status what it came to.
	Index   int64  `json:"index,omitempty"`
	Verdict string `json:"verdict,omitempty"`
	Status  string `json:"status,omitempty"`
}

// keepCrossing puts a peer's proof back in a body's redacted copy, where hiding would
// have broken it. Less its salt, it tells nothing of the arguments or the result.
func keepCrossing(body, hidden any) any {
	whole, _ := body.(map[string]any)
	copied, _ := hidden.(map[string]any)
	if proof, ok := whole["peer"].(map[string]any); ok && copied != nil {
		proof = maps.Clone(proof)
		delete(proof, "salt")
		copied["peer"] = proof
	}
	return hidden
}
