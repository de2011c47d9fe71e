package mcp

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

type pids struct{ Server, Helper int }

func awaitGone(t *testing.T, pid int) {
	t.Helper()
	eventually(t, fmt.Sprintf("process %d has gone", pid), func() bool {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return err != nil || strings.Contains(string(stat), ") Z ")
	})
}

func TestCloseEndsAStubbornChildAndItsChildren(t *testing.T) {
	u := start(t, program("script"))
	var p pids
	if err := json.Unmarshal(u.call("linger", `{}`).Result.Raw, &p); err != nil {
		t.Fatal(err)
	}
	if err := u.Close(); err != nil {
		t.Fatal(err)
	}
	awaitGone(t, p.Server)
	awaitGone(t, p.Helper)
}

func TestAChildDiesWithAKilledRuntime(t *testing.T) {
	runtime := exec.CommandContext(t.Context(), program("").Command)
	runtime.Env = []string{"TEST_ROLE=runtime"}
	out, err := runtime.StdoutPipe()
	if err == nil {
		err = runtime.Start()
	}
	var p pids
	if err == nil {
		err = json.NewDecoder(out).Decode(&p)
	}
	if err != nil || p.Helper <= 1 {
		t.Fatal(p, err)
	}
	defer func() { _ = syscall.Kill(p.Helper, syscall.SIGKILL) }()
	if err := runtime.Process.Kill(); err != nil || runtime.Wait() == nil {
		t.Fatal("the Runtime was not killed:", err)
	}
	awaitGone(t, p.Server)
}
