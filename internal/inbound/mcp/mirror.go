package mcp

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/wire"
)

// mirrored are the schemas of an agent's tools that want arguments mirrored in headers.
type mirrored struct {
	schemas map[string]json.RawMessage
	stale   <-chan struct{}
}

func (h *handler) mirroredSchemas(ctx context.Context, who call.Caller) (map[string]json.RawMessage, error) {
	if last, ok := h.mirrors.Load(who.Name); ok {
		select {
		case <-last.(mirrored).stale:
		default:
			return last.(mirrored).schemas, nil
		}
	}
	m := mirrored{map[string]json.RawMessage{}, h.rt.ToolsChanged()}
	tools, err := h.rt.Tools(ctx, who)
	if err != nil {
		return nil, err
	}
	for _, tool := range tools {
		if bytes.Contains(tool.Schema, []byte("x-mcp-header")) {
			m.schemas[tool.Action] = tool.Schema
		}
	}
	h.mirrors.Store(who.Name, m)
	return m.schemas, nil
}

// checkParamHeaders refuses a header that misstates or omits an argument, since a proxy
// in front may have acted on it. The upstream's are made afresh from the arguments.
func (h *handler) checkParamHeaders(ctx context.Context, req *request, signal lifecycle.Signal) *reply {
	if !req.stateless {
		return nil
	}
	schemas, err := h.mirroredSchemas(ctx, req.who)
	if err != nil {
		return new(h.failed(req.ID, err, cannotList))
	}
	want := wire.ParamHeaders(schemas[signal.Action], signal.Args)
	for name := range want {
		// The bridge knows no schemas. It is the one stateless client that names a session.
		if req.session != "" && len(req.header.Values(name)) == 0 {
			continue
		}
		text, _ := wire.HeaderText(want, name)
		if got, ok := wire.HeaderText(req.header, name); !ok || got != text {
			return new(req.mismatch(name, "its argument"))
		}
	}
	return nil
}
