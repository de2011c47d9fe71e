package main

import (
	_ "embed"
	"fmt"

	"github.com/runtime-os/runtimeos/internal/ledger"
)

//go:embed gateway.yaml
var gatewayPolicy string

// protocolVersion is one that all the gateways speak.
const protocolVersion = "2025-06-18"

func gateway(b *bench) error {
	shop, address, err := b.startOwn("shop")
	if err != nil {
		return err
	}
	in, err := b.install(gatewayPolicy, shopConfig(address))
	if err != nil {
		return err
	}
	runtime, err := in.serveGateway(b)
	if err != nil {
		return err
	}
	targets := []*target{runtime, mcpTarget("direct", shop, address, "/mcp", "", "refund")}
	var audited func() error
	if b.peers {
		hive, log, err := b.startToolHive(address)
		if err != nil {
			return err
		}
		audited = func() error { return hive.logged(log, `"mcp_tool_call"`) }
		forge, err := b.startContextForge(address)
		if err != nil {
			return err
		}
		targets = append(targets, hive, forge)
	}
	if err := b.race(targets, []int{64}); err != nil {
		return err
	}
	_, peak := resident(in.pid)
	b.add("runtime/peak_mb", peak)
	b.add("runtime/replies", float64(runtime.sent.Load()))
	if audited != nil {
		if err := audited(); err != nil {
			return err
		}
	}
	return in.crashAndCount(runtime.sent.Load(), ledger.KindDecision, ledger.KindExecution, ledger.KindOutcome)
}

func shopConfig(address string) string {
	return "upstreams:\n  shop:\n    url: http://" + address + "/mcp\n"
}

func (in *installation) serveGateway(b *bench) (*target, error) {
	if err := in.serve(b); err != nil {
		return nil, err
	}
	token, err := in.token("agent", "support")
	return mcpTarget("runtime", in.server, in.address, "/mcp", bearer(token), "refund"), err
}

func appendGatewayArgs(body []byte) []byte {
	id, customer := randomOrder()
	return fmt.Appendf(body, `{"order_id":"%016x","customer":"c%d","amount":%s,"note":"Arrived broken."}`, id, customer, smallAmount)
}

// mcpTarget calls the shop's tool, under the name that a server gives it.
func mcpTarget(name string, s *server, address, path, header, tool string) *target {
	t := &target{
		name: name, servers: []*server{s}, addresses: []string{address}, path: path,
		header: header + "Accept: application/json, text/event-stream\r\n", open: openSession, want: []string{refunded},
	}
	t.body = func(body []byte) []byte {
		id, _ := randomOrder()
		body = fmt.Appendf(body, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":`, id>>16, tool)
		return append(appendGatewayArgs(body), "}}"...)
	}
	return t
}

func openSession(c *connection) (string, error) {
	header, err := c.post([]byte(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"` + protocolVersion +
		`","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}`))
	if err != nil {
		return "", err
	}
	session := "Mcp-Protocol-Version: " + protocolVersion + "\r\n"
	if id := header.Get("Mcp-Session-Id"); id != "" {
		session += "Mcp-Session-Id: " + id + "\r\n"
	}
	c.head += session
	if _, err := c.post([]byte(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)); err != nil {
		return "", err
	}
	_, err = c.post([]byte(`{"jsonrpc":"2.0","id":2,"method":"tools/list"}`))
	return session, err
}
