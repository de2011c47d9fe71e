package insight

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/exposure"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/replay"
)

// WhatIf is what an edited policy would have changed, and what more it would allow.
type WhatIf struct {
	// Problems are the mistakes in the edited policy. With any, nothing was replayed.
	Problems document.Problems
	Warnings []document.Problem
	Diff     []FileDiff
	Replay   replay.Report
	Exposure *exposure.Comparison
}

// WhatIf replays history under the active policy with some documents replaced, and
// reports on the decisions since a time. One runs at a time, and it ends with ctx.
func (in *Insight) WhatIf(ctx context.Context, who call.Caller, edited map[string]string, since time.Time) (w WhatIf, err error) {
	active, err := in.Active(who)
	if err != nil {
		return w, err
	}
	if !in.replaying.TryLock() {
		return w, refuse(lifecycle.CodeConflict, "Another what-if is running. Try again when it has finished.")
	}
	defer in.replaying.Unlock()
	source := policy.Source{Documents: maps.Clone(active.Source.Documents), Data: active.Source.Data}
	for name, text := range edited {
		if _, ok := source.Documents[name]; !ok {
			return w, refuse(lifecycle.CodeConflict, "The active policy has no file %q. Open the page again to start from its files.", call.Shorten(name, 60))
		}
		if source.Documents[name], err = document.Text([]byte(text)); err != nil {
			return WhatIf{Problems: document.Problems{{Pos: document.Position{File: name}, Message: err.Error()}}}, nil
		}
	}
	p, err := policy.Compile(source)
	if problems, ok := errors.AsType[document.Problems](err); ok {
		return WhatIf{Problems: problems}, nil
	} else if err != nil {
		return w, err
	}
	if w.Diff, err = Diff(active.Source, source); err != nil {
		return w, err
	}
	w.Warnings, w.Exposure = p.Warnings, exposure.Compare(active, p, in.now())
	w.Replay, err = replay.WhatIf(ctx, in.history(ctx), p, since, func(replay.Change) error { return nil })
	return w, err
}

func (in *Insight) history(ctx context.Context) replay.History {
	return func(visit func(ledger.Record) error) error {
		size, err := in.size(ctx)
		if err != nil {
			return err
		}
		for r, err := range in.store.Records(ctx, 0, size) {
			if err = cmp.Or(err, ctx.Err()); err == nil {
				err = visit(r)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
}
