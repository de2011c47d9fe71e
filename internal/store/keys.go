package store

import "github.com/runtime-os/runtimeos/internal/record"

func (tx *Tx) applyKeys(_ record.Record) {}
