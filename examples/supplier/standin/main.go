// Standin plays what lies outside the two Runtimes: the supplier's warehouse, as an MCP
// server, and the network between the organisations, which can be told to lose a reply.
// It prints the ports of those two, and two free ones for the Runtimes.
package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type order struct {
	PO       string `json:"po" jsonschema:"the buyer's purchase order"`
	Item     string `json:"item"`
	Quantity int    `json:"quantity"`
}

type confirmation struct {
	Order string `json:"order"`
}

type item struct {
	Item string `json:"item"`
}

type price struct {
	UnitPrice int `json:"unit_price" jsonschema:"in euros"`
}

func main() {
	var listeners [4]net.Listener
	var ports []any
	for i := range listeners {
		var err error
		if listeners[i], err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			log.Fatal(err)
		}
		ports = append(ports, listeners[i].Addr().(*net.TCPAddr).Port)
	}
	seller := &url.URL{Scheme: "http", Host: listeners[3].Addr().String()}
	_, _ = listeners[2].Close(), listeners[3].Close()
	fmt.Println(ports...)
	serve := func(l net.Listener, h http.Handler) {
		log.Fatal((&http.Server{Handler: h, ReadHeaderTimeout: 10 * time.Second}).Serve(l))
	}
	go serve(listeners[0], warehouse())
	serve(listeners[1], network(seller))
}

// warehouse takes every order that it is sent, even a repeated one. /orders counts them.
func warehouse() http.Handler {
	var orders atomic.Int64
	prices := map[string]int{"bolts": 2, "motors": 400, "solvent": 30}
	server := mcp.NewServer(&mcp.Implementation{Name: "warehouse", Version: "1.0.0"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "get_price", Description: "Look up the price of an item."},
		func(_ context.Context, _ *mcp.CallToolRequest, in item) (*mcp.CallToolResult, price, error) {
			if prices[in.Item] == 0 {
				return nil, price{}, fmt.Errorf("there is no item %q", in.Item)
			}
			return nil, price{prices[in.Item]}, nil
		})
	mcp.AddTool(server, &mcp.Tool{Name: "place_order", Description: "Order an item."},
		func(context.Context, *mcp.CallToolRequest, order) (*mcp.CallToolResult, confirmation, error) {
			return nil, confirmation{fmt.Sprintf("SO-%d", orders.Add(1))}, nil
		})
	mux := http.NewServeMux()
	mux.Handle("/mcp", mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true}))
	mux.HandleFunc("GET /orders", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, orders.Load()) })
	return mux
}

// network relays to the seller. After POST /lose it delivers the next order and drops its reply; /lost counts those.
func network(seller *url.URL) http.Handler {
	var lose atomic.Bool
	var lost atomic.Int64
	relay := httputil.NewSingleHostReverseProxy(seller)
	relay.ErrorLog = log.New(io.Discard, "", 0)
	mux := http.NewServeMux()
	mux.HandleFunc("POST /lose", func(http.ResponseWriter, *http.Request) { lose.Store(true) })
	mux.HandleFunc("GET /lost", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, lost.Load()) })
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if bytes.Contains(body, []byte(`"action":"place_order"`)) && lose.Swap(false) {
			relay.ServeHTTP(httptest.NewRecorder(), r)
			lost.Add(1)
			panic(http.ErrAbortHandler)
		}
		relay.ServeHTTP(w, r)
	})
	return mux
}
