package record

// Hold is the terms of a legal hold. With none of them it covers everything.
// Target and Principal are keyed hashes.
type Hold struct {
	Decision  string `json:"decision,omitempty"`
	Target    string `json:"target,omitempty"`
	Principal string `json:"principal,omitempty"`
}

// HoldBody is who placed a legal hold, on what, and why.
type HoldBody struct {
	Note
	Target    string `json:"target,omitempty"`
	Principal string `json:"principal,omitempty"`
}

// ErasureBody is who erased, and why. It never names whose data went.
type ErasureBody struct{ Note }

// End is the terms of an end. Only the end of a halt on a store that went back in time has any.
type End struct {
	// Forgive says that the lost records are taken to have spent and tainted nothing.
	Forgive bool `json:"forgive,omitempty"`
}

// Erased reports whether a stored record had a body, and has it no longer.
func (r Record) Erased() bool { return r.Leaf.Body != "" && r.Body == nil }
