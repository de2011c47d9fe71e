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

// listTools reads every page of the server's tools.
func (s *session) listTools(ctx context.Context) error {
	tools := []lifecycle.Tool{}
	var params wire.Object
	cursors, size := map[string]bool{}, 0
	for {
		result, err := s.ask(ctx, wire.ListTools, params)
		var answer *answerError
		if errors.As(err, &answer) && answer.code == jsonrpc.CodeMethodNotFound && s.capabilities.Get("tools") == nil {
			break // It serves only resources or prompts.
		}
		if err != nil {
			return err
		}
		var page []json.RawMessage
		if list := result.Get("tools"); list != nil && json.Unmarshal(list, &page) != nil {
			return errors.New(`its answer to tools/list has no list under "tools"`)
		}
		for _, entry := range page {
			size += len(entry)
			if tool, ok := s.tool(entry); ok {
				tools = append(tools, tool)
			}
		}
		cursor := result.Text("nextCursor")
		if cursor == "" {
			break
		}
		if cursors[cursor] || len(cursors) == maxPages || size > call.MaxResult {
			return fmt.Errorf("its list of tools does not end: it repeats a cursor, or passes %d pages or %d MiB", maxPages, call.MaxResult>>20)
		}
		cursors[cursor] = true
		params = params.With("cursor", result.Get("nextCursor"))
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
	definition := wire.AsObject(s.secrets.json(entry))
	name, schema := definition.Text("name"), definition.Object("inputSchema")
	if schema.Get("type") == nil {
		schema = schema.With("type", wire.Quote("object"))
	}
	if name == "" || schema.Text("type") != "object" {
		s.log.Warn("left out a tool that has no name, or whose inputSchema is not of type object", "tool", s.secrets.brief(name))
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
