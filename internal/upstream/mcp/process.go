package mcp

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/upstream/outbound"
	"github.com/runtime-os/runtimeos/internal/wire"
)

const (
	// grace is how long a process is given at each step of stopping it.
	grace     = time.Second
	lastLines = 10
)

// inherited are the only variables that a child gets from the Runtime's own
// environment, where the other upstreams' credentials are.
var inherited = []string{
	"PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR",
	// Windows
	"APPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATHEXT", "PROCESSOR_ARCHITECTURE",
	"PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "TMP", "USERNAME", "USERPROFILE",
}

// process is a running server, together with whatever it starts.
type process struct {
	cmd           *exec.Cmd
	log           *slog.Logger
	secrets       *outbound.Scrubber
	stdin, stdout *os.File
	exited        chan struct{}
	silent        chan struct{} // closed when stderr has ended

	mu   sync.Mutex
	last []string // the last lines that it printed
}

func startProcess(cfg config.Upstream, log *slog.Logger, secrets *outbound.Scrubber) (*process, error) {
	cmd := exec.Command(cfg.Command, cfg.Args...)
	cmd.Dir, cmd.Env = cfg.Dir, environment(cfg.Env)
	confine(cmd)

	// With exec's own pipes, Wait would close them before the last reply is read.
	var readers, writers [3]*os.File
	for i := range readers {
		var err error
		if readers[i], writers[i], err = os.Pipe(); err != nil {
			closeAll(append(readers[:i:i], writers[:i]...)...)
			return nil, fmt.Errorf("making a pipe: %w", err)
		}
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = readers[0], writers[1], writers[2]
	p := &process{cmd: cmd, log: log, secrets: secrets, stdin: writers[0], stdout: readers[1], exited: make(chan struct{}), silent: make(chan struct{})}
	stderr := readers[2]

	started := make(chan error)
	go func() {
		// Linux sends the parent-death signal when the thread that forked ends.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err != nil {
			return
		}
		_ = cmd.Wait() // ProcessState has the reason.
		p.kill()       // whatever it left behind
		close(p.exited)
		// A descendant that left the group may hold the pipes open for ever.
		time.AfterFunc(grace, func() { closeAll(p.stdin, p.stdout, stderr) })
	}()
	err := <-started
	closeAll(readers[0], writers[1], writers[2])
	if err != nil {
		closeAll(p.stdin, p.stdout, stderr)
		if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("it cannot be started (%w); install it, or correct its command and cwd", err)
		}
		return nil, fmt.Errorf("it cannot be started (%w)", err)
	}
	go p.logLines(stderr)
	return p, nil
}

func environment(own map[string]string) []string {
	env := []string{} // A nil one would inherit everything.
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(own)) {
		env = append(env, name+"="+own[name])
	}
	return env
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close() // A pipe has nothing to flush.
	}
}

func (p *process) logLines(stderr *os.File) {
	defer close(p.silent)
	lines := wire.NewLines(stderr, 1<<20)
	for {
		line, err := lines.Next()
		switch {
		case errors.Is(err, wire.ErrTooLarge):
			p.note("stderr", "(a line of more than 1 MiB)")
		case err != nil:
			return
		default:
			p.note("stderr", string(line))
		}
	}
}

// note logs a line that the server printed, and keeps it for errors.
func (p *process) note(stream, line string) {
	if line = p.secrets.Brief(line); line == "" {
		return
	}
	p.log.Info("upstream says", stream, line)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.last = append(p.last, line)
	p.last = p.last[max(0, len(p.last)-lastLines):]
}

// lastWordsError is a failure to connect, with what the server printed.
type lastWordsError struct {
	err   error
	lines []string
}

func (e *lastWordsError) Unwrap() error { return e.err }
func (e *lastWordsError) Error() string {
	return e.err.Error() + "; it last printed:\n    " + strings.Join(e.lines, "\n    ")
}

func (p *process) withLastWords(err error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.last) == 0 {
		return err
	}
	return &lastWordsError{err, slices.Clone(p.last)}
}

// whyGone says why a pipe to the process broke.
func (p *process) whyGone() error {
	if !p.exits() {
		return errors.New("its process closed its input or output")
	}
	return fmt.Errorf("its process ended (%s)", p.cmd.ProcessState)
}

func (p *process) exits() bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(grace):
		return false
	}
}

// stop ends the process as MCP asks: by closing its input, then with signals.
func (p *process) stop() {
	closeAll(p.stdin)
	if !p.exits() {
		p.terminate()
		if !p.exits() {
			p.kill()
		}
	}
	<-p.exited
	<-p.silent
}
