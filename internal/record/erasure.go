package record

// Hold is the terms of a legal hold.
type Hold struct{}

// HoldBody is who placed a legal hold, on what, and why.
type HoldBody struct{}

// ErasureBody is who erased, and why. It never names whose data went.
type ErasureBody struct{}
