package edge_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/child"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
)

// host is the real binary in a network namespace of its own. The test calls it from inside that.
type host struct {
	t         *testing.T
	name, dir string
	namespace string
	address   string // a site's, on its wire to the centre
	http      *http.Client
	server    *exec.Cmd
	admin     string
	agent     string // the token of its agent
}

func newHost(t *testing.T, name string) *host {
	h := &host{t: t, name: name, dir: t.TempDir(), namespace: "runtimeos-" + name + "-" + rand.Text()[:8]}
	if out, err := exec.Command(needs.Program(t, "ip"), "netns", "add", h.namespace).CombinedOutput(); err != nil {
		needs.Missing(t, fmt.Sprintf("network namespaces cannot be made here (%s)", bytes.TrimSpace(out)))
	}
	t.Cleanup(func() {
		h.kill()
		_ = exec.Command("ip", "netns", "delete", h.namespace).Run()
		if log, _ := os.ReadFile(filepath.Join(h.dir, "log")); t.Failed() {
			t.Logf("the end of %s's log:\n%s", name, log[max(0, len(log)-2000):])
		}
	})
	h.ip("link set lo up")
	dial := func(ctx context.Context, network, address string) (conn net.Conn, err error) {
		err = h.inside(func() (err error) {
			conn, err = new(net.Dialer).DialContext(ctx, network, address)
			return err
		})
		return conn, err
	}
	h.http = &http.Client{Timeout: time.Minute, Transport: &http.Transport{DialContext: dial}}
	return h
}

// inside runs fn on a thread in the host's namespace, which its sockets and children keep.
func (h *host) inside(fn func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // It is never unlocked, so it ends with the goroutine.
		f, err := os.Open("/var/run/netns/" + h.namespace)
		if err == nil {
			defer func() { _ = f.Close() }()
			if err = unix.Setns(int(f.Fd()), unix.CLONE_NEWNET); err == nil {
				err = fn()
			}
		}
		done <- err
	}()
	return <-done
}

func (h *host) ip(args string) {
	h.t.Helper()
	var out []byte
	if err := h.inside(func() (err error) {
		out, err = exec.Command("ip", strings.Fields(args)...).CombinedOutput()
		return err
	}); err != nil {
		h.t.Fatalf("ip %s: %v: %s", args, err, out)
	}
}

// wire joins a site to the centre, and returns the centre's URL on that wire.
func (h *host) wire(site *host, n int) string {
	site.address = fmt.Sprintf("10.77.%d.2", n)
	h.ip("link add " + site.name + " type veth peer name centre netns " + site.namespace)
	h.ip(fmt.Sprintf("addr add 10.77.%d.1/24 dev %s", n, site.name))
	site.ip("addr add " + site.address + "/24 dev centre")
	h.ip("link set " + site.name + " up")
	site.ip("link set centre up")
	return fmt.Sprintf("http://10.77.%d.1:7400", n)
}

// cut parts a site from the centre: both ways, or so that only the centre's packets are lost.
func (h *host) cut(site *host, oneWay bool) (heal func()) {
	if oneWay {
		h.ip("route add blackhole " + site.address)
		return func() { h.ip("route del blackhole " + site.address) }
	}
	h.ip("link set " + site.name + " down")
	return func() { h.ip("link set " + site.name + " up") }
}

func (h *host) write(name, text string) {
	path := filepath.Join(h.dir, name)
	must(h.t, os.WriteFile(path+".new", []byte(text), 0o600))
	must(h.t, os.Rename(path+".new", path))
}

func (h *host) start() {
	h.t.Helper()
	log, err := os.OpenFile(filepath.Join(h.dir, "log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	must(h.t, err)
	defer func() { _ = log.Close() }()
	h.server = child.Command(h.dir, runtimetest.Binary(h.t), "serve", "--log-level", "warn")
	h.server.Stdout, h.server.Stderr = log, log
	must(h.t, h.inside(h.server.Start))
	runtimetest.Eventually(h.t, h.name+" is ready", func() bool { return h.call("", "GET", "/readyz", nil, nil) == 200 })
	if h.admin == "" {
		h.admin, err = keys.ReadAdminToken(filepath.Join(h.dir, "keys"))
		must(h.t, err)
	}
}

func (h *host) kill() {
	if h.server != nil && h.server.Process != nil {
		_ = h.server.Process.Kill()
		_ = h.server.Wait()
	}
	h.server = nil
	h.http.CloseIdleConnections()
}

// call returns the status, which is 0 if no whole answer came. A *[]byte takes the body as it is.
func (h *host) call(token, method, path string, body, reply any) int {
	var data []byte
	if body != nil {
		data, _ = json.Marshal(body)
	}
	req, _ := http.NewRequest(method, "http://127.0.0.1:7400"+path, bytes.NewReader(data))
	req.Header.Set("Authorization", "Bearer "+token)
	resp, err := h.http.Do(req)
	if err != nil {
		return 0
	}
	defer resp.Body.Close()
	data = readAll(resp.Body)
	if raw, ok := reply.(*[]byte); ok {
		*raw = data
	} else if reply != nil && resp.StatusCode/100 == 2 && json.Unmarshal(data, reply) != nil {
		return 0
	}
	return resp.StatusCode
}

// ask is a call that must succeed.
func ask[T any](h *host, token, method, path string, body any) (reply T) {
	h.t.Helper()
	if status := h.call(token, method, path, body, &reply); status/100 != 2 {
		h.t.Fatalf("%s %s at %s: status %d", method, path, h.name, status)
	}
	return reply
}
