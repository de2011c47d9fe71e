// Package llamatest serves a real, small model with llama.cpp, on loopback.
package llamatest

import (
	"net"
	"net/http"
	"os/exec"
	"testing"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/child"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
)

// Start returns the URL of a llama-server that has loaded its model, and ends with the test.
func Start(t *testing.T, flags ...string) (url string) {
	t.Helper()
	address, err := child.FreeAddress()
	if err != nil {
		t.Fatal(err)
	}
	host, port, _ := net.SplitHostPort(address)
	cmd := exec.CommandContext(t.Context(), needs.Tool(t, "long/llama", "conda/llama/bin/llama-server"), append(flags,
		"--model", needs.Tool(t, "long/llama", "smollm2.gguf"), "--host", host, "--port", port,
		"--offline", "--no-webui", "--ctx-size", "2048", "--parallel", "1", "--threads", "1", "--temp", "0")...)
	cmd.Env = []string{"HOME=" + t.TempDir()}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	runtimetest.Eventually(t, "llama-server has loaded its model", func() bool {
		resp, err := http.Get("http://" + address + "/health")
		if err != nil {
			return false
		}
		defer resp.Body.Close()
		return resp.StatusCode == http.StatusOK
	})
	return "http://" + address
}
