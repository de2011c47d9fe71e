package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"runtime/pprof"
	"time"

	"github.com/runtime-os/runtimeos/internal/cli"
	"github.com/runtime-os/runtimeos/internal/runtimetest/child"
)

// childWord, as the first argument, makes this program one of its own servers.
const childWord = "as-child"

func self(dir string, args ...string) (*exec.Cmd, error) {
	path, err := os.Executable()
	return child.Command(dir, path, append([]string{childWord}, args...)...), err
}

func runChild(role string, args []string) int {
	if role == "profiled" {
		return runProfiled(args[0], args[1:])
	}
	handlers := map[string]http.HandlerFunc{"echo": serveEcho, "shop": serveShop}
	server := &http.Server{Addr: args[0], Handler: handlers[role], ReadHeaderTimeout: time.Minute}
	fmt.Fprintln(os.Stderr, server.ListenAndServe())
	return 1
}

// runProfiled is runtimeos itself, under the processor's profiler.
func runProfiled(path string, args []string) int {
	file, err := os.Create(path)
	if err == nil {
		err = pprof.StartCPUProfile(file)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer pprof.StopCPUProfile()
	os.Args = append([]string{"runtimeos"}, args...)
	return cli.Main()
}

// startOwn starts the echo or the shop.
func (b *bench) startOwn(role string) (*server, string, error) {
	address, err := child.FreeAddress()
	if err != nil {
		return nil, "", err
	}
	cmd, err := self(b.scratch, role, address)
	if err != nil {
		return nil, "", err
	}
	s, err := b.start(cmd, "http://"+address+"/readyz")
	return s, address, err
}

func serveEcho(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(body)
}

const (
	refundSchema = `{"type":"object","required":["order_id","customer","amount"],"properties":` +
		`{"order_id":{"type":"string"},"customer":{"type":"string"},"amount":{"type":"number"},"note":{"type":"string"}}}`
	refunded = "The refund is on its way."
)

var shopResults = map[string]string{
	"initialize": `{"protocolVersion":"` + protocolVersion + `","capabilities":{"tools":{}},"serverInfo":{"name":"shop","version":"1"}}`,
	"ping":       `{}`,
	"tools/list": `{"tools":[{"name":"refund","description":"Refund an order.","inputSchema":` + refundSchema + `}]}`,
	"tools/call": `{"content":[{"type":"text","text":"` + refunded + `"}]}`,
}

// serveShop is the upstream of every gateway: an MCP server that does as little as one
// can, so that the cores go to the gateways.
func serveShop(w http.ResponseWriter, r *http.Request) {
	var m struct {
		ID     json.RawMessage `json:"id"`
		Method string          `json:"method"`
	}
	switch {
	case r.URL.Path == "/readyz":
	case r.Method != http.MethodPost:
		w.WriteHeader(http.StatusMethodNotAllowed)
	case json.NewDecoder(r.Body).Decode(&m) != nil:
		w.WriteHeader(http.StatusBadRequest)
	case m.ID == nil:
		w.WriteHeader(http.StatusAccepted)
	default:
		answer := `"error":{"code":-32601,"message":"Method not found"}`
		if result, ok := shopResults[m.Method]; ok {
			answer = `"result":` + result
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`, m.ID, answer)
	}
}
