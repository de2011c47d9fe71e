package view

import "time"

// Health is how an upstream is doing. It holds no credential and no address.
type Health struct {
	Transport string
	Connected bool
	// Since is when it last connected or was lost. It is zero until its first attempt ends.
	Since    time.Time
	Revision string // of its protocol
	// Troubled says that Error still holds. Otherwise Error is the last one that did.
	Troubled bool
	Error    string
	ErrorAt  time.Time
}
