package lifecycle

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
)

// ErrClash means that two upstreams offer one name.
var ErrClash = errors.New("two upstreams offer one name")

// catalog is what each upstream has offered to this process.
type catalog struct {
	offering sync.Mutex
	offers   map[string]map[string]Tool // by upstream, then action
	broadcast
}

// ToolsChanged returns a channel that is closed at the next change of tools or policy.
func (rt *Runtime) ToolsChanged() <-chan struct{} { return rt.catalog.next() }

// Offer records an upstream's whole list of tools. A name stays with the upstream
// that has it on record, even while that one is down, so that neither of two ever
// gets the other's calls. The newcomer is hidden, and the error wraps ErrClash.
func (rt *Runtime) Offer(ctx context.Context, upstream string, tools []Tool) error {
	if rt.upstreams[upstream] == nil {
		return fmt.Errorf("there is no upstream %q", upstream)
	}
	c := &rt.catalog
	c.offering.Lock()
	defer c.offering.Unlock()
	offer := map[string]Tool{}
	for _, tool := range tools {
		if err := checkNames("its name", tool.Action); err != nil || tool.Action == "" {
			rt.log.Warn("a tool with an unusable name is hidden", "upstream", upstream, "tool", call.Shorten(tool.Action, 60))
			continue
		}
		tool.Schema, tool.Definition = compact(tool.Schema), compact(tool.Definition)
		offer[tool.Action] = tool
	}
	if c.offers == nil {
		c.offers = map[string]map[string]Tool{}
	}
	c.offers[upstream] = offer

	var clashes []error
	changed := false
	err := rt.system(ctx, func(t *txn) error {
		before := t.Size()
		clashes = rt.reconcile(t, upstream)
		changed = t.Size() > before
		return nil
	})
	if err == nil && changed {
		c.announce()
	}
	return cmp.Or(err, errors.Join(clashes...))
}

// reconcile makes the recorded tools match all offers, and returns the clashes that
// involve one upstream.
func (rt *Runtime) reconcile(t *txn, latest string) (clashes []error) {
	offers := rt.catalog.offers
	t.withdrawTools(func(tool *store.Tool) bool {
		_, offered := offers[tool.Upstream][tool.Action]
		return offers[tool.Upstream] != nil && !offered
	})
	for _, upstream := range slices.Sorted(maps.Keys(offers)) {
		for _, action := range slices.Sorted(maps.Keys(offers[upstream])) {
			tool, known := offers[upstream][action], t.Snapshot().Tools[action]
			switch {
			case known == nil || known.Upstream == upstream && (!bytes.Equal(known.Body.Definition, tool.Definition) || !bytes.Equal(known.Body.Schema, tool.Schema)):
				body := &record.ToolBody{Schema: tool.Schema, Definition: tool.Definition}
				terms := record.Tool{Kind: tool.Kind, Held: tool.Kind == "" && t.changed(action, body)}
				if t.addTool(action, upstream, terms, body); terms.Held {
					rt.log.Warn("a tool has changed, and is held; runtimeos tools shows the difference", "tool", action, "upstream", upstream)
				}
			case known.Upstream == upstream || latest != upstream && latest != known.Upstream:
			case offers[known.Upstream] == nil:
				rt.log.Warn("a tool is hidden until the upstream that last offered its name has connected", "tool", action, "upstream", upstream, "held_by", known.Upstream)
			default:
				clashes = append(clashes, fmt.Errorf("%w: %s and %s both offer %q; give one a prefix in the config, such as prefix: %s_",
					ErrClash, known.Upstream, upstream, action, upstream))
			}
		}
	}
	return clashes
}

func (t *txn) addTool(action, upstream string, terms record.Tool, body *record.ToolBody) {
	t.add(record.Record{Leaf: ledger.Leaf{Kind: ledger.KindTool, Action: action, Upstream: upstream}, Terms: &terms, Body: body})
}

func (t *txn) withdrawTools(gone func(*store.Tool) bool) {
	tools := t.Snapshot().Tools
	for _, action := range slices.Sorted(maps.Keys(tools)) {
		if tool := tools[action]; gone(tool) {
			t.add(record.Record{Leaf: ledger.Leaf{Kind: ledger.KindTool, Action: action, Upstream: tool.Upstream}})
		}
	}
}

func compact(raw json.RawMessage) json.RawMessage {
	var out bytes.Buffer
	if err := json.Compact(&out, raw); err != nil {
		return nil
	}
	return out.Bytes()
}

// Tools returns the tools that are declared and inside an agent's boundary, by name.
// One that is held is left out, so that no model reads its new description.
func (rt *Runtime) Tools(_ context.Context, who call.Caller) ([]Tool, error) {
	return rt.offered(who, func(tool *store.Tool) bool { return tool.Kind == "" })
}

// Actions is Tools for the actions of every kind that one upstream offers.
func (rt *Runtime) Actions(who call.Caller, upstream string) ([]Tool, error) {
	return rt.offered(who, func(tool *store.Tool) bool { return tool.Upstream == upstream })
}

func (rt *Runtime) offered(who call.Caller, wanted func(*store.Tool) bool) ([]Tool, error) {
	if err := allow(who, "use tools", call.RoleAgent); err != nil {
		return nil, err
	}
	s := rt.store.Snapshot()
	var tools []Tool
	for _, name := range slices.Sorted(maps.Keys(s.Tools)) {
		known := s.Tools[name]
		if known.Held || !wanted(known) {
			continue
		}
		action, err := s.Policy.Action(name)
		if err != nil || !decision.Offered(s.Policy, who.Name, name) {
			continue
		}
		tool := Tool{Action: name, Upstream: known.Upstream, Kind: known.Kind, Schema: known.Body.Schema, Definition: known.Body.Definition, Effect: string(action.Effect)}
		if action.Description != "" || len(action.Mask) > 0 {
			var fields map[string]json.RawMessage
			if err := json.Unmarshal(tool.Definition, &fields); err != nil {
				return nil, fmt.Errorf("reading the definition of %s: %w", name, err)
			}
			if action.Description != "" {
				fields["description"] = call.Canonical(action.Description)
			}
			if len(action.Mask) > 0 {
				delete(fields, "outputSchema") // Clients hold results to it, and a hidden value fits no type.
			}
			if tool.Definition, err = call.Marshal(fields); err != nil {
				return nil, err
			}
		}
		tools = append(tools, tool)
	}
	return tools, nil
}
