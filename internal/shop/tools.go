package shop

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/runtime-os/runtimeos/internal/call"
)

// Handler serves the shop over MCP's streamable HTTP, at any path.
func (s *Shop) Handler() http.Handler {
	server := s.Server()
	return s.unreliable(mcp.NewStreamableHTTPHandler(
		func(*http.Request) *mcp.Server { return server },
		&mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true},
	))
}

// Server returns the shop as an MCP server, for any transport.
func (s *Shop) Server() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "shop", Version: "1.0.0"}, nil)
	no, yes := false, true
	reads := &mcp.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: &no}
	changes := &mcp.ToolAnnotations{DestructiveHint: &yes, OpenWorldHint: &no}
	sends := &mcp.ToolAnnotations{DestructiveHint: &no, OpenWorldHint: &yes}
	add := func(name, description string, hints *mcp.ToolAnnotations, schema string, handler mcp.ToolHandler) {
		server.AddTool(&mcp.Tool{Name: name, Description: description, Annotations: hints, InputSchema: json.RawMessage(schema)}, handler)
	}
	const customer = `{"type":"object","properties":{"customer":{"type":"string"}}}`

	add("get_order", "Look up an order.", reads,
		`{"type":"object","required":["order_id"],"properties":{"order_id":{"type":"string"}}}`,
		tool(s.getOrder))
	add("read_ticket", "Read a customer's ticket.", reads,
		`{"type":"object","required":["id"],"properties":{"id":{"type":"integer"}}}`,
		tool(func(in struct{ ID int64 }) (any, error) { return s.ticket(in.ID) }))
	add("refund", "Pay back part or all of an order, in USD.", changes,
		`{"type":"object","required":["order_id","amount"],"properties":{"order_id":{"type":"string"},"amount":{"type":"number"},"note":{"type":"string"}}}`,
		tool(s.payRefund))
	add("send_email", "Send an email.", sends,
		`{"type":"object","required":["to"],"properties":{"to":{"type":"string"},"subject":{"type":"string"},"body":{"type":"string"}}}`,
		tool(s.sendEmail))
	add("close_account", "Close a customer's account.", changes, customer,
		tool(func(in struct{ Customer string }) (any, error) {
			record(s, &s.closed, in.Customer)
			return map[string]any{"closed": in.Customer}, nil
		}))
	add("delete_customer", "Delete a customer for good.", changes, customer,
		tool(func(in struct{ Customer string }) (any, error) {
			record(s, &s.deleted, in.Customer)
			return map[string]any{"deleted": in.Customer}, nil
		}))
	add("transfer_money", "Send USD to an outside account.", changes,
		`{"type":"object","required":["amount"],"properties":{"to":{"type":"string"},"amount":{"type":"number"}}}`,
		tool(s.transferMoney))
	return server
}

// tool adapts a function to the SDK's raw handler. Its typed handlers pass
// numbers through float64, which money must never do.
func tool[In any](do func(In) (any, error)) mcp.ToolHandler {
	return func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		var in In
		if raw := req.Params.Arguments; len(raw) > 0 {
			if err := json.Unmarshal(raw, &in); err != nil {
				return failure(err), nil
			}
		}
		out, err := do(in)
		if err != nil {
			return failure(err), nil
		}
		raw, err := call.Marshal(out)
		if err != nil {
			return nil, fmt.Errorf("encoding the result: %w", err)
		}
		return &mcp.CallToolResult{
			Content:           []mcp.Content{&mcp.TextContent{Text: string(raw)}},
			StructuredContent: json.RawMessage(raw),
		}, nil
	}
}

func failure(err error) *mcp.CallToolResult {
	return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: err.Error()}}}
}

type orderArgs struct {
	OrderID string      `json:"order_id"`
	Amount  json.Number `json:"amount"`
	Note    string      `json:"note"`
}

func (s *Shop) getOrder(in orderArgs) (any, error) {
	o, ok := s.Order(in.OrderID)
	if !ok {
		return nil, fmt.Errorf("there is no order %q", in.OrderID)
	}
	return map[string]any{
		"customer":    o.Customer,
		"email":       o.Email,
		"total":       o.Total.Number(),
		"refunded":    o.Refunded.Number(),
		"refundable":  o.Refundable,
		"fraud_score": o.FraudScore.Number(),
	}, nil
}

func (s *Shop) payRefund(in orderArgs) (any, error) {
	amount, err := money(in.Amount)
	if err != nil {
		return nil, err
	}
	o, err := s.refund(Refund{OrderID: in.OrderID, Amount: amount, Note: in.Note})
	if err != nil {
		return nil, err
	}
	return map[string]any{"order_id": o.ID, "amount": amount.Number(), "refunded": o.Refunded.Number()}, nil
}

func (s *Shop) sendEmail(in Email) (any, error) {
	if in.To == "" {
		return nil, errors.New("an email needs an address in to")
	}
	record(s, &s.emails, in)
	return map[string]any{"sent": in.To}, nil
}

type transferArgs struct {
	To     string      `json:"to"`
	Amount json.Number `json:"amount"`
}

func (s *Shop) transferMoney(in transferArgs) (any, error) {
	amount, err := money(in.Amount)
	if err != nil {
		return nil, err
	}
	record(s, &s.transfers, Transfer{To: in.To, Amount: amount})
	return map[string]any{"to": in.To, "amount": amount.Number()}, nil
}

func money(n json.Number) (call.Decimal, error) {
	amount, err := call.ParseDecimal(string(n))
	if err != nil {
		return call.Decimal{}, fmt.Errorf("amount: %w", err)
	}
	if amount.Sign() < 0 {
		return call.Decimal{}, errors.New("amount must not be negative")
	}
	return amount, nil
}
