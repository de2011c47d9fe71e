// Grid is a made-up utility's asset system, as an MCP server. It keeps work orders in memory.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net/http"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type spanID struct {
	SpanID string `json:"span_id" jsonschema:"such as SP-1001"`
}

type assetID struct {
	AssetID string `json:"asset_id" jsonschema:"such as LN-011-A"`
}

type workOrder struct {
	SpanID    string  `json:"span_id"`
	Priority  string  `json:"priority" jsonschema:"routine or urgent"`
	Clearance float64 `json:"clearance_m" jsonschema:"today's gap between the conductor and the nearest tree, in metres"`
}

type filed struct {
	ID string `json:"id"`
	workOrder
}

type orderList struct {
	Orders []filed `json:"orders"`
}

type grid struct {
	survey
	mu     sync.Mutex
	orders []filed
	dead   map[string]bool
}

func main() {
	listen := flag.String("listen", "127.0.0.1:7501", "the address to serve")
	flag.Parse()
	s, err := readSurvey()
	if err != nil {
		log.Fatal(err)
	}
	server := (&grid{survey: s, dead: map[string]bool{}}).server()
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true})
	log.Fatal((&http.Server{Addr: *listen, Handler: handler, ReadHeaderTimeout: 10 * time.Second}).ListenAndServe())
}

func (g *grid) server() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "grid", Version: "1.0.0"}, nil)
	add(server, "get_span", "Look up a span: its line, its trees, and the last patrol's estimate of its clearance.",
		func(in spanID) (span, error) { return g.span(in.SpanID) })
	add(server, "get_asset", "Look up a line by its asset id.", g.getAsset)
	add(server, "list_work_orders", "List the work orders of a span.", g.listOrders)
	add(server, "create_work_order", "Have a crew trim the trees under a span.", g.createOrder)
	add(server, "switch_off_line", "Cut the power to a line, and to all its customers.", g.switchOff)
	mcp.AddTool(server, &mcp.Tool{Name: "get_photo", Description: "Get this season's photo of a span, taken from the side."}, g.getPhoto)
	return server
}

func add[In, Out any](server *mcp.Server, name, description string, do func(In) (Out, error)) {
	mcp.AddTool(server, &mcp.Tool{Name: name, Description: description}, func(_ context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, Out, error) {
		out, err := do(in)
		return nil, out, err
	})
}

func (g *grid) getAsset(in assetID) (asset, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	a, known := g.assets[in.AssetID]
	if !known {
		return a, fmt.Errorf("there is no asset %q", in.AssetID)
	}
	a.Live = !g.dead[a.ID]
	return a, nil
}

func (g *grid) switchOff(in assetID) (asset, error) {
	g.mu.Lock()
	g.dead[in.AssetID] = true
	g.mu.Unlock()
	return g.getAsset(in)
}

func (g *grid) getPhoto(_ context.Context, _ *mcp.CallToolRequest, in spanID) (*mcp.CallToolResult, any, error) {
	s, err := g.span(in.SpanID)
	if err != nil {
		return nil, nil, err
	}
	data, err := photo(s)
	return &mcp.CallToolResult{Content: []mcp.Content{
		&mcp.TextContent{Text: fmt.Sprintf("A drawing of %s, at %d pixels to the metre. The conductor is the black curve.", s.ID, scale)},
		&mcp.ImageContent{MIMEType: "image/png", Data: data},
	}}, nil, err
}

func (g *grid) listOrders(in spanID) (orderList, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	list := orderList{Orders: []filed{}}
	for _, order := range g.orders {
		if order.SpanID == in.SpanID {
			list.Orders = append(list.Orders, order)
		}
	}
	return list, nil
}

func (g *grid) createOrder(in workOrder) (filed, error) {
	if _, err := g.span(in.SpanID); err != nil {
		return filed{}, err
	}
	if in.Priority != "routine" && in.Priority != "urgent" {
		return filed{}, fmt.Errorf("the priority is %q; use routine or urgent", in.Priority)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	order := filed{fmt.Sprintf("WO-%04d", len(g.orders)+1), in}
	g.orders = append(g.orders, order)
	return order, nil
}
