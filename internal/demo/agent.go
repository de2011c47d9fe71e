package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/shop"
	"github.com/runtime-os/runtimeos/internal/view"
)

// Call is one tool call of the scripted agent, as the gateway answered it.
type Call struct {
	Action   string          `json:"action"`
	Args     json.RawMessage `json:"args"`
	ID       string          `json:"id"`
	Decision string          `json:"decision"`
	Status   string          `json:"status"`
	Ran      bool            `json:"ran"`
	Reply    string          `json:"reply"`
}

// call makes a tool call through the gateway.
func (d *demo) call(ctx context.Context, action, args string) (Call, error) {
	c := Call{Action: action, Args: json.RawMessage(args)}
	result, err := d.agent.CallTool(ctx, &mcp.CallToolParams{Name: action, Arguments: c.Args})
	if err != nil {
		return c, fmt.Errorf("calling %s: %w", action, err)
	}
	decision, _ := result.Meta["runtimeos/decision"].(map[string]any)
	c.ID, _ = decision["id"].(string)
	c.Decision, _ = decision["decision"].(string)
	c.Status, _ = decision["status"].(string)
	var texts []string
	for _, content := range result.Content {
		if text, ok := content.(*mcp.TextContent); ok {
			texts = append(texts, text.Text)
		}
	}
	c.Ran, c.Reply = !result.IsError, strings.Join(texts, " ")
	if c.ID == "" {
		return c, fmt.Errorf("the reply to %s names no decision: %s", action, c.Reply)
	}
	d.summary.Calls = append(d.summary.Calls, c)
	return c, nil
}

// propose makes a call, and shows the Runtime's verdict and reasons. It ends
// the demo if the verdict is not the one that the story goes on to explain.
func (d *demo) propose(ctx context.Context, verdict, action, args string) (view.Decision, error) {
	d.say("Agent", screen.Cyan, action+" "+args)
	d.pause(ctx)
	c, err := d.call(ctx, action, args)
	if err != nil {
		return view.Decision{}, err
	}
	if c.Decision != verdict || c.Ran != (verdict == "act") {
		return view.Decision{}, fmt.Errorf("the demo expected %s for %s, and got %s: %s", verdict, action, c.Decision, c.Reply)
	}
	decision, err := d.admin.Decision(ctx, c.ID)
	if err != nil {
		return decision, err
	}
	var words []string
	for _, reason := range decision.Reasons {
		words = append(words, reason.Message)
	}
	if c.Ran {
		words = append(words, "The shop answered "+c.Reply)
	}
	style := map[string]screen.Style{"act": screen.Green, "ask": screen.Yellow, "stop": screen.Red}[c.Decision]
	d.out.Hang(fmt.Sprintf("   %-9s", strings.ToUpper(c.Decision)), style, screen.Plain, strings.Join(words, " "))
	d.pause(ctx)
	return decision, nil
}

// readTicket has the agent read a ticket, and shows what it got.
func (d *demo) readTicket(ctx context.Context, id int) error {
	c, err := d.call(ctx, "read_ticket", fmt.Sprintf(`{"id": %d}`, id))
	if err != nil {
		return err
	}
	var ticket shop.Ticket
	if err := json.Unmarshal([]byte(c.Reply), &ticket); err != nil {
		return fmt.Errorf("ticket %d was not read: %s", id, c.Reply)
	}
	d.say("Ticket", screen.Plain, "“"+ticket.Text+"”")
	d.pause(ctx)
	return nil
}
