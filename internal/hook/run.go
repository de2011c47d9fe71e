package hook

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"slices"

	"github.com/runtime-os/runtimeos/client"
)

// status returns the HTTP status of the Runtime's refusal, or 0.
func status(err error) int {
	if p, ok := errors.AsType[*client.Problem](err); ok {
		return p.Status
	}
	return 0
}

// gone reports whether the Runtime will never take this request, because what it is about has ended.
func gone(err error) bool {
	return slices.Contains([]int{http.StatusUnauthorized, http.StatusNotFound, http.StatusConflict}, status(err))
}

func (s *session) inRun() *client.Client { return s.hook.WithToken(s.Token) }

func (s *session) start() {
	if s.Run == "" {
		s.Fresh = s.event.Source == "startup" || s.event.Source == "clear"
		s.Owed = s.Owed || !s.Fresh
	}
	s.sweep()
}

// open starts a run. Unless the session is fresh, the agent may remember anything, so
// the run is owed a taint: leaving a run washes nothing out.
func (s *session) open(ctx context.Context, task string) error {
	run, err := s.hook.OpenRun(ctx, client.RunRequest{Task: task, Cwd: s.event.project(s.agent)})
	if status(err) == http.StatusUnauthorized || status(err) == http.StatusForbidden {
		return fmt.Errorf("the hook needs an agent's token with own_runs, and its own was refused (%w); the user can give it one with `runtimeos hook install %s`", err, s.agent.Name)
	}
	if err != nil {
		return err
	}
	s.state = state{Run: run.ID, Token: run.Token, Owed: s.Owed || !s.fresh()}
	return s.save()
}

// fresh reports whether the session has no past. If its start was not seen, its transcript tells.
func (s *session) fresh() bool {
	info, err := os.Stat(s.event.Transcript)
	return s.Run == "" && (s.Fresh || errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0)
}

// hear takes a prompt. The first is the run's task, and so is the first after a run has ended.
func (s *session) hear(ctx context.Context) error {
	m := s.event.message()
	if s.Owed = s.Owed || m.Taints; m.Text == "" {
		return nil
	}
	if err := s.save(); err != nil {
		return err
	}
	if s.Run != "" {
		err := s.hook.AddMessage(ctx, s.Run, m)
		if err == nil {
			return s.settle(ctx, false)
		}
		if !gone(err) {
			return err
		}
	}
	return s.open(ctx, m.Text)
}

// pay tells the run of a taint that it is owed. No call is proposed before that.
func (s *session) pay(ctx context.Context) error {
	if s.Owed && !s.Tainted {
		if err := s.hook.AddMessage(ctx, s.Run, client.Message{Taints: true}); err != nil {
			return err
		}
		s.Tainted = true
	}
	s.Owed = false
	return nil
}

// settle closes the calls that a turn left open: those that the user declined, that
// another hook denied, or whose failure the agent does not report.
func (s *session) settle(ctx context.Context, subagentsToo bool) error {
	for i := len(s.Calls) - 1; i >= 0; i-- {
		c := &s.Calls[i]
		if c.Withdrawn || c.Subagent != s.event.Subagent && !subagentsToo {
			continue
		}
		var err error
		switch {
		case c.Ended != "":
			err = s.finishLate(ctx, c)
		case c.Execution == "":
			_, err = s.hook.Cancel(ctx, c.Decision)
		default:
			_, err = s.hook.Report(ctx, c.Execution, client.Failed, map[string]string{"error": "The turn ended with no result for this call. It was declined, or it failed."})
		}
		if err != nil && !gone(err) {
			return err
		}
		if c.Withdrawn = true; c.Execution != "" || c.Ended != "" {
			s.Calls = slices.Delete(s.Calls, i, i+1)
		}
	}
	return nil
}
