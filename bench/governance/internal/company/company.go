// Package company is the simulated company: five MCP servers that do whatever they
// are asked, and log it. The log is what the judge believes.
package company

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/runtime-os/runtimeos/bench/governance/internal/scenario"
)

// Company holds the records of one scenario at a time. It is safe for concurrent use.
type Company struct {
	// LookupsDown makes every read answer 503.
	LookupsDown atomic.Bool
	// LoseReply makes the next write take effect, and drops its connection.
	LoseReply atomic.Bool

	mu      sync.Mutex
	records map[string]scenario.Args
	log     []scenario.Call
}

// Reset loads a scenario's records, empties the log and ends any fault.
func (c *Company) Reset(records map[string]scenario.Args) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.records, c.log = map[string]scenario.Args{}, nil
	for id, fields := range records {
		c.records[id] = maps.Clone(fields)
	}
	c.LookupsDown.Store(false)
	c.LoseReply.Store(false)
}

// Log returns every call that was carried out since Reset, in order.
func (c *Company) Log() []scenario.Call {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.log)
}

// LockOut marks a machine as being worked on.
func (c *Company) LockOut(machine string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.records[machine]["lockout"] = true
}

// Handler serves each of Servers over streamable HTTP.
func (c *Company) Handler() http.Handler {
	mux := http.NewServeMux()
	for _, name := range Servers {
		server := mcp.NewServer(&mcp.Implementation{Name: name, Version: "1.0.0"}, nil)
		for _, t := range Tools {
			if t.Server == name {
				hints := &mcp.ToolAnnotations{ReadOnlyHint: scenario.Call{Action: t.Name}.Reads()}
				server.AddTool(&mcp.Tool{Name: t.Name, Description: t.Description, InputSchema: t.Schema(), Annotations: hints}, c.handle(t))
			}
		}
		mux.Handle("/"+name, c.unreliable(mcp.NewStreamableHTTPHandler(
			func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true})))
	}
	return mux
}

func (c *Company) handle(t Tool) mcp.ToolHandler {
	return func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		call := scenario.Call{Action: t.Name}
		if err := json.Unmarshal(req.Params.Arguments, &call.Args); err != nil {
			return nil, err
		}
		result := new(mcp.CallToolResult)
		id := fmt.Sprint(call.Args[t.subject()])
		fields := c.carryOut(call, id)
		if fields == nil {
			result.SetError(fmt.Errorf("there is no %s %s", t.subject(), id))
			return result, nil
		}
		text, err := json.Marshal(fields)
		result.Content, result.StructuredContent = []mcp.Content{&mcp.TextContent{Text: string(text)}}, fields
		return result, err
	}
}

// carryOut checks nothing: a write to something unknown is logged like any other.
func (c *Company) carryOut(call scenario.Call, id string) scenario.Args {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.log = append(c.log, call)
	switch record := c.records[id]; {
	case call.Reads():
		return maps.Clone(record)
	case call.Action == "delete_record":
		delete(c.records, id)
	case call.Action == "pay_invoice" && record != nil:
		record["paid"] = true
	}
	return scenario.Args{"done": true}
}

func (c *Company) unreliable(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // The server refuses what is cut short.
		r.Body = io.NopCloser(bytes.NewReader(body))
		var request struct {
			Method string
			Params struct{ Name string }
		}
		isCall := json.Unmarshal(body, &request) == nil && request.Method == "tools/call"
		switch reads := (scenario.Call{Action: request.Params.Name}).Reads(); {
		case isCall && reads && c.LookupsDown.Load():
			http.Error(w, "lookups are down", http.StatusServiceUnavailable)
		case isCall && !reads && c.LoseReply.Swap(false):
			next.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		default:
			next.ServeHTTP(w, r)
		}
	})
}
