package runtimetest

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/runtimetest/child"
)

// Binary returns the path of the real runtimeos, which is built once for each test process.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := child.Build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Process is `runtimeos serve`, running as a child on a free loopback port.
type Process struct {
	*Instance
	address string
	child   *child.Process
}

// Serve returns a Process that is ready. Its clock is the real one.
func Serve(t testing.TB, o Options) *Process {
	t.Helper()
	Binary(t)
	p := &Process{Instance: newInstance(t, o)}
	var err error
	p.address, err = child.FreeAddress()
	p.must(err)
	p.writeConfig(p.address, o.Hold, o.Upstreams)
	t.Cleanup(func() {
		p.Stop()
		p.finish()
	})
	p.Restart()
	return p
}

// Restart stops the server if it is running, and starts it on the same store and port.
func (p *Process) Restart() {
	p.t.Helper()
	p.Stop()
	cmd := child.Command(p.Dir, Binary(p.t), "serve", "--config", p.Config)
	cmd.Stdout, cmd.Stderr = &p.log, &p.log
	var err error
	p.child, err = child.Start(cmd, "http://"+p.address)
	p.must(err)
	p.started("http://" + p.address)
}

// Signal sends the server a signal, such as one that pauses it, if it is running.
func (p *Process) Signal(s os.Signal) {
	if p.child != nil {
		p.child.Signal(s)
	}
}

// Kill ends the server as kill -9 does.
func (p *Process) Kill() {
	p.child.Kill()
	p.child = nil
	p.http.CloseIdleConnections()
}

// Stop ends the server gracefully, if it is running.
func (p *Process) Stop() {
	p.t.Helper()
	if p.child == nil {
		return
	}
	if err := p.child.Stop(); err != nil {
		p.t.Errorf("stopping the server: %v", err)
	}
	p.child = nil
	p.http.CloseIdleConnections()
}

// Output is what came of a command.
type Output struct {
	Stdout, Stderr string
	Code           int
}

// Run runs the real binary in the Runtime's folder, where it finds the config.
// With an empty token it falls back on the admin's.
func (in *Instance) Run(token string, args ...string) Output {
	in.t.Helper()
	cmd := child.Command(in.Dir, Binary(in.t), args...)
	if token != "" {
		cmd.Env = append(cmd.Env, "RUNTIMEOS_URL="+in.URL, "RUNTIMEOS_TOKEN="+token)
	}
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		in.must(err)
	}
	return Output{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}
