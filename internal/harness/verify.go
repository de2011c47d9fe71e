package harness

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/client"
	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/procgroup"
	"github.com/runtime-os/runtimeos/internal/prose"
)

const (
	maxRejections = 3
	keptOutput    = 4000 // the last bytes of a command's output
	notDone       = "You are not done, because verification failed. "

	// These are how a shell says that it could not start a command.
	exitNotExecutable, exitNotFound = 126, 127
)

// checks returns a call for each of verify's reads.
func (r *run) checks() (calls []*toolCall) {
	for _, check := range r.agent.Verify {
		if check.Action != "" {
			calls = append(calls, &toolCall{Name: check.Action, Args: jsonOf(check.Args), Key: rand.Text()})
		}
	}
	return calls
}

// verify ends the run if every check passes, and otherwise tells the model which failed.
func (r *run) verify(ctx context.Context, t *turn) error {
	if fresh := r.checks(); !slices.EqualFunc(t.Checks, fresh, func(a, b *toolCall) bool { return a.Name == b.Name && string(a.Args) == string(b.Args) }) {
		t.Checks = fresh // The file has changed since the answer was saved.
	}
	reads := t.Checks
	for _, check := range r.agent.Verify {
		var fault string
		var err error
		if check.Action != "" {
			fault, err = r.checkRead(ctx, check, reads[0])
			reads = reads[1:]
		} else {
			fault, err = r.checkCommand(ctx, check.Command, t.Text)
		}
		if _, halted := errors.AsType[*halt](err); halted {
			t.Checks = r.checks() // Once the cause is mended, a resumed run reads again.
		}
		if err != nil {
			return err
		} else if fault != "" {
			return r.reject(ctx, t, fault)
		}
	}
	if r.Status, r.Answer, r.Checked, r.Turns = Done, t.Text, len(r.agent.Verify) > 0, nil; r.Checked {
		r.tell("verify", "", "passed")
	}
	return nil
}

// reject saves before the model is told, since that records a command's output and taints the run with it.
func (r *run) reject(ctx context.Context, t *turn, fault string) error {
	r.tell("verify", "", "%s", prose.OneLine(fault))
	t.Over, t.Checks, t.Feedback = true, nil, notDone+fault
	if r.Rejections++; r.Rejections >= maxRejections {
		return fail(LayerVerification, "The agent said %d times that it was done. %s", r.Rejections, call.Shorten(prose.OneLine(fault), 600))
	}
	return r.save(ctx)
}

func (r *run) checkRead(ctx context.Context, check Check, c *toolCall) (fault string, err error) {
	if c.out, err = r.execute(ctx, c, client.Signal{Action: check.Action, Claims: claim{Check: c.Key}}); err != nil {
		return "", err
	}
	d := r.latest(c.Decision)
	switch {
	case c.out == nil:
		return "", r.unfinished([]*toolCall{c})
	case d.Status != client.Used:
		return "", fail(LayerPolicy, "The check by %s could not be made. %s", check.Action, c.out.text)
	}
	e := lastExecution(d)
	value, err := call.Result{Format: call.Format(e.Format), Raw: e.Result}.Value()
	if err != nil || c.out.failed != "" {
		return fmt.Sprintf("%s %s could not be read: %s", check.Action, c.Args, call.Shorten(c.out.text, 1000)), nil
	}
	if wrong := Mismatch("result", check.Expect, value); wrong != "" {
		return fmt.Sprintf("After %s %s, %s.", check.Action, c.Args, wrong), nil
	}
	return "", nil
}

// checkCommand runs a command beside the agent's file, with the answer as its input, and with no token.
func (r *run) checkCommand(ctx context.Context, words []string, answer string) (fault string, err error) {
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	var output tail
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = filepath.Dir(r.agent.File), strings.NewReader(answer), &output, &output, time.Second
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "RUNTIMEOS_TOKEN=") || strings.HasPrefix(entry, "RUNTIMEOS_ADMIN_TOKEN=")
	})
	cmd.Env = slices.Concat(cmd.Env, []string{"RUNTIMEOS_RUN=" + r.id, "RUNTIMEOS_TASK=" + strings.ReplaceAll(r.Goal, "\x00", "")}, r.options.Env)
	procgroup.EndWithChildren(cmd)
	err = cmd.Run()
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return "", nil
	case !exited:
		return "", fail(LayerVerification, "The verify command could not be started: %v.", err)
	}
	said := strings.TrimSpace(strings.ToValidUTF8(string(output), ""))
	if code := exit.ExitCode(); code == exitNotExecutable || code == exitNotFound {
		return "", fail(LayerVerification, "The verify command could not be started (%v). %s", exit, call.Shorten(prose.OneLine(said), 600))
	}
	r.taints = r.taints || said != ""
	return strings.TrimSpace(fmt.Sprintf("The check ended with %v.\n%s", exit, said)), nil
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(len(*t)-keptOutput, 0):]
	return len(p), nil
}
