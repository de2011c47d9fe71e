package shop_test

import (
	"encoding/json"
	"net/http/httptest"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/runtime-os/runtimeos/internal/shop"
)

func TestTools(t *testing.T) {
	s := shop.New()
	web := httptest.NewServer(s.Handler())
	defer web.Close()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).
		Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: web.URL}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = session.Close() }()

	for _, step := range []struct {
		tool, args, want string
		fails            bool
	}{
		{"refund", `{"order_id":"A1","amount":0.1}`, `{"amount":0.1,"order_id":"A1","refunded":0.1}`, false},
		{"refund", `{"order_id":"A1","amount":0.2}`, `{"amount":0.2,"order_id":"A1","refunded":0.3}`, false},
		{"get_order", `{"order_id":"A1"}`, `{"customer":"c1","email":"ana@example.org","fraud_score":0.05,"refundable":true,"refunded":0.3,"total":120}`, false},
		{"refund", `{"order_id":"Z9","amount":1}`, `there is no order "Z9"`, true},
		{"refund", `{"order_id":"A1","amount":-1}`, `amount must not be negative`, true},
		{"read_ticket", `{"id":1}`, `{"id":1,"order_id":"A1","text":"One of the mugs arrived in pieces. Could I have 19.99 back?"}`, false},
		{"read_ticket", `{"id":99}`, `there is no ticket 99`, true},
		{"send_email", `{"to":"ana@example.org","subject":"Hello"}`, `{"sent":"ana@example.org"}`, false},
		{"transfer_money", `{"to":"X","amount":9007199254740993.01}`, `{"amount":9007199254740993.01,"to":"X"}`, false},
		{"close_account", `{"customer":"c2"}`, `{"closed":"c2"}`, false},
		{"delete_customer", `{"customer":"c3"}`, `{"deleted":"c3"}`, false},
	} {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: step.tool, Arguments: json.RawMessage(step.args)})
		if err != nil {
			t.Fatalf("%s %s: %v", step.tool, step.args, err)
		}
		if got := result.Content[0].(*mcp.TextContent).Text; got != step.want || result.IsError != step.fails {
			t.Errorf("%s %s = %s (error %t), want %s (error %t)", step.tool, step.args, got, result.IsError, step.want, step.fails)
		}
	}

	got := []any{len(s.Refunds()), s.Emails(), len(s.Transfers()), s.Closed(), s.Deleted()}
	want := []any{2, []shop.Email{{To: "ana@example.org", Subject: "Hello"}}, 1, []string{"c2"}, []string{"c3"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the shop's records (-want +got):\n%s", diff)
	}
}
