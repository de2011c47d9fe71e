package eval

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/procgroup"
)

const (
	maxAnswer = 1 << 20
	maxDetail = 2000
	// lingering is how long a command's children may hold its output open after it.
	lingering = 2 * time.Second
)

// command is a program and its arguments. No shell reads them.
type command struct {
	words []string
	dir   string
}

func readCommand(n *document.Node, dir string) command {
	c := command{dir: dir}
	if n == nil {
		return c
	}
	if n.Kind() != document.List {
		n.Errorf(`a command is a list of words, such as [python3, check.py]; for a shell, write [sh, -c, "..."]`)
		return c
	}
	if c.words = n.Texts(); (len(c.words) == 0 || c.words[0] == "") && !n.Failed() {
		n.Errorf("the command is empty; name a program")
	}
	return c
}

func (c command) String() string { return strings.Join(c.words, " ") }

// prepare returns the command, which ends with all its children when ctx does.
func (c command) prepare(ctx context.Context, env []string) *exec.Cmd {
	program := c.words[0]
	if !filepath.IsAbs(program) && filepath.Base(program) != program {
		program = filepath.Join(c.dir, program)
	}
	cmd := exec.CommandContext(ctx, program, c.words[1:]...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = c.dir, env, lingering
	procgroup.EndWithChildren(cmd)
	return cmd
}

// exit is how a command ended. A signal gives the code -1.
type exit struct {
	code           int
	stdout, stderr string
}

// said is the end of what the command wrote, to follow a sentence about it.
func (e exit) said() string {
	if text := strings.TrimSpace(e.stdout + "\n" + e.stderr); text != "" {
		return ": " + ending(text)
	}
	return ""
}

// run returns an error only if the command did not start, or if ctx ended it.
func (c command) run(ctx context.Context, env []string, input []byte) (exit, error) {
	stdout, stderr := &tail{most: maxAnswer}, &tail{most: maxDetail}
	cmd := c.prepare(ctx, env)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), stdout, stderr
	if err := cmd.Start(); err != nil {
		return exit{}, fmt.Errorf("cannot start %s: %w", c.words[0], err)
	}
	err := cmd.Wait()
	_ = cmd.Cancel() // Its children, if it left any, must not act in a later case.
	e := exit{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) && ctx.Err() != nil {
		return e, fmt.Errorf("%s was stopped: %w", c.words[0], context.Cause(ctx))
	}
	return e, nil
}

// must is run for a command that has to succeed.
func (c command) must(ctx context.Context, env []string, input []byte) error {
	e, err := c.run(ctx, env, input)
	if err == nil && e.code != 0 {
		return fmt.Errorf("`%s` exited with %d%s", c, e.code, e.said())
	}
	return err
}

// tail keeps the last bytes that are written to it.
type tail struct {
	most int
	mu   sync.Mutex
	kept []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, p...)
	t.kept = t.kept[max(0, len(t.kept)-t.most):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.ToValidUTF8(string(t.kept), "\uFFFD")
}

// ending keeps the end of a long text, which is where programs say what went wrong.
func ending(text string) string {
	if text = strings.TrimSpace(text); len(text) > maxDetail {
		return "…" + strings.ToValidUTF8(text[len(text)-maxDetail:], "")
	}
	return text
}
