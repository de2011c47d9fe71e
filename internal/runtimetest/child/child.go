// Package child builds the real binary and runs servers as child processes, for
// tests and benchmarks.
package child

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

const patience = time.Minute

// Build builds ./cmd/runtimeos once for this process, and returns its path.
// The file is kept in the checkout's dist folder, so that an unchanged program is
// not linked again for each package of tests.
func Build() (string, error) { return built() }

var built = sync.OnceValues(func() (string, error) {
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("finding the checkout with `go env GOMOD`: %w", err)
	}
	root := filepath.Dir(strings.TrimSpace(string(module)))
	dir := filepath.Join(root, "dist", "test")
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }()

	// Other test processes may be running the binary, so it is replaced by a rename.
	binary := filepath.Join(dir, "runtimeos")
	if runtime.GOOS == "windows" {
		binary += ".exe"
	}
	next := binary + ".next"
	_ = os.Remove(next)
	_ = os.Link(binary, next)
	defer func() { _ = os.Remove(next) }()
	build := exec.Command("go", "build", "-buildvcs=false", "-o", next, "./cmd/runtimeos")
	build.Dir = root
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building ./cmd/runtimeos: %w\n%s", err, out)
	}
	return binary, os.Rename(next, binary)
})

// FreeAddress returns a loopback address whose port was free a moment ago.
func FreeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// Command prepares a program to run in dir, without the RUNTIMEOS_ variables
// that would point it at the developer's own Runtime.
func Command(dir, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	for _, entry := range cmd.Environ() {
		if !strings.HasPrefix(entry, "RUNTIMEOS_") {
			cmd.Env = append(cmd.Env, entry)
		}
	}
	return cmd
}

// Process is a server that runs as a child.
type Process struct {
	cmd    *exec.Cmd
	exited chan struct{}
	err    error // set before exited is closed
}

// Start starts cmd, and returns once url/readyz answers 200.
func Start(cmd *exec.Cmd, url string) (*Process, error) {
	cmd.WaitDelay = time.Second // Its own children may outlive a kill, and hold its output open.
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &Process{cmd: cmd, exited: make(chan struct{})}
	go func() {
		p.err = cmd.Wait()
		close(p.exited)
	}()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for !ready(ctx, url) {
		select {
		case <-p.exited:
			return nil, fmt.Errorf("the server ended before it was ready: %s", cmd.ProcessState)
		case <-ctx.Done():
			p.Kill()
			return nil, fmt.Errorf("the server was not ready after %s", patience)
		case <-time.After(10 * time.Millisecond):
		}
	}
	return p, nil
}

func ready(ctx context.Context, url string) bool {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url+"/readyz", nil)
	if err != nil {
		return false
	}
	req.Close = true
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	return resp.StatusCode == http.StatusOK
}

// Signal sends the process a signal, unless it has ended.
func (p *Process) Signal(s os.Signal) { _ = p.cmd.Process.Signal(s) }

// Kill ends the process as kill -9 does, and waits until it is gone.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	<-p.exited
}

// Stop asks the process to end, and fails unless it does so with exit code 0.
// Windows has no way to ask, so there it is killed.
func (p *Process) Stop() error {
	if runtime.GOOS == "windows" {
		p.Kill()
		return nil
	}
	_ = p.cmd.Process.Signal(syscall.SIGTERM)
	select {
	case <-p.exited:
		return p.err
	case <-time.After(patience):
		p.Kill()
		return errors.New("the server did not end when it was asked to")
	}
}
