package store

import (
	"maps"
	"sync"
	"time"

	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/record"
)

// Tool is an action that an upstream offered when it was last heard.
type Tool struct {
	Action   string `json:"action"`
	Upstream string `json:"upstream"`
	Index    int64  `json:"index"`
	record.Tool

	Body *record.ToolBody `json:"-"`
	// Schema compiles the tool's schema on first use. It is nil if there is none.
	Schema func() (*policy.Schema, error) `json:"-"`
}

func (t *Tool) define(body *record.ToolBody) {
	t.Body = body
	t.Schema = sync.OnceValues(func() (*policy.Schema, error) {
		if len(body.Schema) == 0 {
			return nil, nil
		}
		return policy.CompileSchema(body.Schema)
	})
}

// AcceptedTool returns the last definition of an action that was not held, or nil.
// It outlasts the tool, so that withdrawing one and offering it again hides no change.
func (tx *Tx) AcceptedTool(action string) *record.ToolBody {
	index, ok := tx.pointed(join("tool", action))
	if !ok {
		return nil
	}
	return Body[record.ToolBody](tx, index)
}

func (tx *Tx) applyTool(r record.Record) {
	s := tx.nextEpoch()
	if s.toolsFrom != tx.began+1 { // Once, since an API may bring thousands.
		s.Tools, s.toolsFrom = maps.Clone(s.Tools), tx.began+1
	}
	if r.Body == nil {
		delete(s.Tools, r.Action)
		tools.delete(tx, r.Action)
		return
	}
	t := &Tool{Action: r.Action, Upstream: r.Upstream, Index: r.Index, Tool: *record.As[record.Tool](r.Terms)}
	t.define(record.As[record.ToolBody](r.Body))
	s.Tools[r.Action] = t
	tools.put(tx, r.Action, t, time.Time{})
	if !t.Held {
		tx.pointAt(join("tool", r.Action), r.Index)
	}
}
