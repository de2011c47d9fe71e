package mcp

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/wire"
)

const pageSize = 1000

// granted returns, in order, the upstreams whose action of a kind the agent may use.
func (h *handler) granted(who call.Caller, kind string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(h.upstreams)), func(name string) bool {
		actions, _ := h.rt.Actions(who, name) // An error grants nothing.
		return !slices.ContainsFunc(actions, func(t lifecycle.Tool) bool { return t.Kind == kind })
	})
}

// stock is what one upstream lists.
type stock struct {
	upstream string
	keys     []string // each entry's URI, template or name
	entries  []wire.Object
	known    bool
}

// stocks reads one list of each of the upstreams, all at once.
func (h *handler) stocks(ctx context.Context, who call.Caller, method string, upstreams []string) []stock {
	all := make([]stock, len(upstreams))
	var wg sync.WaitGroup
	for i, name := range upstreams {
		wg.Go(func() {
			s := stock{upstream: name}
			s.entries, s.known = h.upstreams[name].List(ctx, who.Principal, method)
			for _, entry := range s.entries {
				s.keys = append(s.keys, entry.Text(wire.Lists[method].Key))
			}
			all[i] = s
		})
	}
	wg.Wait()
	return all
}

// list serves one of wire.Lists, joined from the upstreams that the agent may read.
func (h *handler) list(ctx context.Context, req *request) reply {
	list, from := wire.Lists[req.Method], 0
	if cursor := req.params.Text("cursor"); cursor != "" {
		var err error
		if from, err = strconv.Atoi(cursor); err != nil || from <= 0 || from%pageSize != 0 {
			return req.refuse(jsonrpc.CodeInvalidParams, "The gateway gave no such cursor. Start again with none.")
		}
	}
	var entries []wire.Object
	seen := map[string]bool{}
	for _, s := range h.stocks(ctx, req.who, req.Method, h.granted(req.who, list.Kind)) {
		for i, key := range s.keys {
			if !seen[key] {
				seen[key], entries = true, append(entries, s.entries[i])
			}
		}
	}
	entries = entries[min(from, len(entries)):]
	var page []json.RawMessage
	for _, entry := range entries[:min(pageSize, len(entries))] {
		page = append(page, entry.JSON())
	}
	result := wire.Object{}.With(list.Member, wire.Array(page))
	if len(entries) > pageSize {
		result = result.With("nextCursor", wire.Quote(strconv.Itoa(from+pageSize)))
	}
	if req.stateless {
		result = uncached(result)
	}
	return req.answer(result)
}
