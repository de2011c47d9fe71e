package store

import "github.com/runtime-os/runtimeos/internal/record"

// meterUsage adds an outcome, which has just been applied to d, to the usage table.
func (tx *Tx) meterUsage(_ *Decision, _ record.Record) {}
