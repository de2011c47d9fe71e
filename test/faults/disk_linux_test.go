package faults_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
	"github.com/runtime-os/runtimeos/internal/view"
)

const insideVariable = "FAULTS_TEST_HAS_OWN_MOUNTS"

// smallDisk returns a folder on a 40 MiB file system. To have mounts of its own it
// runs the test again in a namespace, and then returns "".
func smallDisk(t *testing.T) string {
	if os.Getenv(insideVariable) == "" {
		runtimetest.Binary(t)
		cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), insideVariable+"=1")
		cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
		if os.Geteuid() != 0 {
			cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
			cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
			cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
		}
		if out, err := cmd.CombinedOutput(); errors.As(err, new(*exec.ExitError)) {
			t.Fatalf("%s", out)
		} else if err != nil {
			needs.Missing(t, "this user cannot make a mount namespace: "+err.Error())
		}
		return ""
	}
	dir := t.TempDir()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=40m"); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
	return dir
}

// fill takes all of a disk but so many bytes.
func fill(t *testing.T, path string, leave int64) {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	for block := make([]byte, 4096); err == nil; {
		_, err = f.Write(block)
	}
	info, statErr := f.Stat()
	if !errors.Is(err, syscall.ENOSPC) || errors.Join(statErr, f.Truncate(info.Size()-leave), f.Close()) != nil {
		t.Fatalf("filling the disk: %v", err)
	}
}

func TestAFullDiskRefusesAndThenRecoversByItself(t *testing.T) {
	dir := smallDisk(t)
	if dir == "" {
		return
	}
	b, store, filler := newBank(t), filepath.Join(dir, "data"), filepath.Join(dir, "filler")
	p := runtimetest.Serve(t, runtimetest.Options{Policy: policy, Upstreams: b.upstreams(), Store: store, Config: fmt.Sprintf("store: %q\n", store)})
	agent := p.Agent("clerk")
	voucher := agent.Propose("voucher", `{"account":"a1","amount":1}`)
	first, second := runtimetest.Decode[view.Execution](agent.Redeem(voucher)), runtimetest.Decode[view.Execution](agent.Redeem(voucher))
	probe := func(want int) {
		runtimetest.Eventually(t, fmt.Sprint("a call gets ", want), func() bool {
			return agent.Do("POST", "/v1/signals", `{"action":"undeclared"}`).Status == want
		})
	}
	pay := runtimetest.Object{"action": "pay", "args": transfer{"r1", "a1", 5}, "execute": true}
	large := runtimetest.Object{"outcome": call.Succeeded, "result": strings.Repeat("x", 5<<20)}

	fill(t, filler, 2<<20)
	probe(http.StatusServiceUnavailable)
	if reply := agent.Do("POST", "/v1/signals", pay).WantProblem(503, "unavailable"); !strings.Contains(reply.Detail, "disk") {
		t.Errorf("the refusal does not name the disk: %s", reply)
	}
	agent.Report(first.ID, call.Succeeded).Want(http.StatusOK)
	p.Admin.Do("POST", "/v1/halts", runtimetest.Object{"agent": "aide", "reason": "It fills the disk."}).Want(http.StatusCreated)

	fill(t, filler, 0)
	agent.Do("POST", "/v1/executions/"+second.ID+"/outcome", large).WantProblem(503, "unavailable")
	agent.Do("POST", "/v1/signals", pay).WantProblem(503, "unavailable")
	if got := agent.Decision(voucher.ID).Executions[1].Outcome; got != call.Running || len(b.all()) != 0 {
		t.Fatalf("on a full disk the outcome became %s, and the effects are %+v", got, b.all())
	}

	if err := os.Remove(filler); err != nil {
		t.Fatal(err)
	}
	probe(http.StatusOK)
	agent.Do("POST", "/v1/executions/"+second.ID+"/outcome", large).Want(http.StatusOK)
	if agent.Do("POST", "/v1/signals", pay).Want(http.StatusOK); len(b.all()) != 1 {
		t.Errorf("the effects are %+v, want one", b.all())
	}
	verify(t, p)
}
