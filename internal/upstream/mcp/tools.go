package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/wire"
)

const maxPages = 10_000

// list reads every page of one of the server's lists. A server that lacks the
// method has an empty list, unless the method is what its capabilities promise.
func (s *session) list(ctx context.Context, method, member string) (entries []json.RawMessage, err error) {
	var params wire.Object
	cursors, size := map[string]bool{}, 0
	for {
		result, err := s.ask(ctx, method, params)
		var answer *answerError
		if errors.As(err, &answer) && answer.code == jsonrpc.CodeMethodNotFound && (method != wire.ListTools || s.capabilities.Get("tools") == nil) {
			return entries, nil
		}
		// Some servers end a list with an empty cursor. Sent back, it is refused or starts the list again.
		if answer != nil && answer.code == jsonrpc.CodeInvalidParams && cursors[""] && params.Text("cursor") == "" {
			return entries, nil
		}
		if err != nil {
			return nil, err
		}
		var page []json.RawMessage
		list := result.Get(member)
		if list != nil && json.Unmarshal(list, &page) != nil {
			return nil, fmt.Errorf("its answer to %s has no list under %q", method, member)
		}
		cursor := result.Text("nextCursor")
		// From the first stateless revision on, an empty string is a cursor like any other.
		more := cursor != "" || wire.Stateless(s.revision) && string(result.Get("nextCursor")) == `""`
		if more && cursors[""] && cursors[cursor] {
			return entries, nil
		}
		if entries, size = append(entries, page...), size+len(list); !more {
			return entries, nil
		}
		if cursors[cursor] || len(cursors) == maxPages || size > call.MaxResult {
			return nil, fmt.Errorf("its list of %s does not end: it repeats a cursor, or passes %d pages or %d MiB", member, maxPages, call.MaxResult>>20)
		}
		cursors[cursor] = true
		params = params.With("cursor", result.Get("nextCursor"))
	}
}

// listTools learns the server's actions: its tools, and those that stand for the rest.
func (s *session) listTools(ctx context.Context) error {
	entries, err := s.list(ctx, wire.ListTools, "tools")
	if err != nil {
		return err
	}
	tools := s.otherActions()
	for _, entry := range entries {
		if tool, ok := s.tool(entry); ok {
			tools = append(tools, tool)
		}
	}
	slices.SortStableFunc(tools, func(a, b lifecycle.Tool) int { return strings.Compare(a.Action, b.Action) })
	tools = slices.CompactFunc(tools, func(a, b lifecycle.Tool) bool { return a.Action == b.Action })
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tools = tools
	return nil
}

// tool reads one entry. Clients refuse a whole list over one bad entry, which
// would take the other upstreams' tools with it, so that is mended or left out.
func (s *session) tool(entry json.RawMessage) (lifecycle.Tool, bool) {
	definition := wire.AsObject(s.secrets.ScrubJSON(entry))
	name, schema := definition.Text("name"), definition.Object("inputSchema")
	if schema.Get("type") == nil {
		schema = schema.With("type", wire.Quote("object"))
	}
	if name == "" || schema.Text("type") != "object" {
		s.log.Warn("left out a tool that has no name, or whose inputSchema is not of type object", "tool", s.secrets.Brief(name))
		return lifecycle.Tool{}, false
	}
	if wire.KindOf(s.cfg.Prefix+name) != "" {
		s.log.Warn("left out a tool whose name is reserved; give the upstream a prefix", "tool", s.secrets.Brief(name))
		return lifecycle.Tool{}, false
	}
	tool := lifecycle.Tool{Action: s.cfg.Prefix + name, Upstream: s.cfg.Name, Schema: schema.JSON()}
	tool.Definition = definition.With("name", wire.Quote(tool.Action)).With("inputSchema", tool.Schema).JSON()
	return tool, true
}

// offered returns the last list, sorted by action. It is read-only.
func (s *session) offered() []lifecycle.Tool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.tools
}

func (s *session) schema(action string) json.RawMessage {
	tools := s.offered()
	i, found := slices.BinarySearchFunc(tools, action, func(t lifecycle.Tool, action string) int { return strings.Compare(t.Action, action) })
	if !found {
		return nil
	}
	return tools[i].Schema
}
