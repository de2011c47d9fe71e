package lifecycle

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/aymanbagabas/go-udiff"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

// meaning returns all of a tool that can steer a model or a call, in a form that
// the order of keys does not change, and with a line for each member.
func meaning(body *record.ToolBody) string {
	v, err := call.ParseResult(body.Definition)
	fields, ok := v.(map[string]any)
	if err != nil || !ok {
		return string(body.Definition) + "\n"
	}
	delete(fields, "_meta")
	delete(fields, "icons")
	var out bytes.Buffer
	_ = json.Indent(&out, call.Canonical(fields), "", "  ") // It is JSON.
	return out.String() + "\n"
}

func (t *txn) changed(action string, body *record.ToolBody) bool {
	accepted := t.AcceptedTool(action)
	return accepted != nil && meaning(accepted) != meaning(body)
}

func (t *txn) showTool(tool *store.Tool) view.Tool {
	now := meaning(tool.Body)
	v := view.Tool{Action: tool.Action, Upstream: tool.Upstream, Status: view.ToolOffered, Digest: fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(now)))}
	if tool.Held {
		v.Status, v.Accepted, v.Offered = view.ToolHeld, meaning(t.AcceptedTool(tool.Action)), now
		v.Difference = udiff.Unified("accepted", "offered", v.Accepted, v.Offered)
	}
	return v
}

// ToolFilter narrows a list of tools. Its cursor is an action.
type ToolFilter struct {
	Upstream, Status string
	Paging
}

// Catalog lists what the upstreams offer, by name, whatever the policy makes of it.
func (rt *Runtime) Catalog(ctx context.Context, who call.Caller, f ToolFilter) (view.Page[view.Tool], error) {
	page := view.Page[view.Tool]{Items: []view.Tool{}}
	if err := allow(who, "list the upstreams' tools", call.RoleAdmin, call.RoleAuditor); err != nil {
		return page, err
	}
	if statuses := []string{view.ToolOffered, view.ToolHeld}; f.Status != "" && !slices.Contains(statuses, f.Status) {
		return page, unknownName("status", f.Status, statuses)
	}
	err := rt.read(ctx, who, func(t *txn) error {
		tools := t.Snapshot().Tools
		page = paginate(f.Paging, slices.Values(slices.Sorted(maps.Keys(tools))), func(action string) (view.Tool, string, bool) {
			tool := tools[action]
			if action <= f.Cursor || f.Upstream != "" && tool.Upstream != f.Upstream || f.Status != "" && tool.Held != (f.Status == view.ToolHeld) {
				return view.Tool{}, "", false
			}
			return t.showTool(tool), action, true
		})
		return nil
	})
	return page, err
}

// AcceptTool ends the hold on a changed tool. The digest is that of the definition
// that the admin read, so that a later change is never accepted unseen.
func (rt *Runtime) AcceptTool(ctx context.Context, who call.Caller, action, digest string) (v view.Tool, err error) {
	if err := allow(who, "accept a changed tool", call.RoleAdmin); err != nil {
		return v, err
	}
	err = rt.write(ctx, who, func(t *txn) error {
		tool := t.Snapshot().Tools[action]
		switch {
		case tool == nil:
			return notFound("tool", action)
		case t.showTool(tool).Digest != digest:
			return refuse(CodeStale, "The digest is not that of %s as it is offered now. Look at the difference again.", action)
		case tool.Held:
			t.addTool(action, tool.Upstream, record.Tool{Kind: tool.Kind}, tool.Body)
		}
		v = t.showTool(t.Snapshot().Tools[action])
		return nil
	})
	if err == nil {
		rt.catalog.announce()
	}
	return v, err
}
