package hook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/runtime-os/runtimeos/client"
)

const (
	// keepState is how long the file of an idle session is kept.
	keepState = 30 * 24 * time.Hour
	// maxRemembered bounds the Asks, and the open calls, that a session remembers.
	maxRemembered = 256
)

// state is what a session remembers between events. It holds no prompt, argument or result.
type state struct {
	Run   string `json:"run,omitempty"`
	Token string `json:"token,omitempty"` // the run's
	// Fresh says that the session began with an empty context, and has had no run.
	Fresh bool `json:"fresh,omitempty"`
	// Owed says that the agent has seen something of which the run has not been told,
	// and Tainted that the run is known to be tainted already.
	Owed    bool       `json:"owed,omitempty"`
	Tainted bool       `json:"tainted,omitempty"`
	Asks    []ask      `json:"asks,omitempty"`
	Calls   []openCall `json:"calls,omitempty"`
}

// ask is a call that was denied for want of a vote, and that the agent may repeat.
type ask struct {
	Key      string `json:"key"`
	Decision string `json:"decision"`
}

// openCall is a call that the agent was let go on with, and whose result is still to come.
// One with no Execution was put to the user in the agent's prompt.
type openCall struct {
	ID        string `json:"id,omitempty"`
	Tool      string `json:"tool"`
	Args      string `json:"args"` // their hash
	Subagent  string `json:"subagent,omitempty"`
	Decision  string `json:"decision"`
	Execution string `json:"execution,omitempty"`
	Shown     string `json:"shown,omitempty"`
	// Ended is how it ended, while the Runtime has still to be told.
	Ended client.Outcome `json:"ended,omitempty"`
	// Withdrawn marks a prompt that was taken as declined. It stays, in case the call runs after all.
	Withdrawn bool `json:"withdrawn,omitempty"`
}

// session is one event's turn with a session's state. Turns do not overlap, so parallel
// calls share one run and one approval.
type session struct {
	state
	agent *Agent
	event *event
	hook  *client.Client // has the own_runs token

	path, saved string
	lock        *flock.Flock
}

// Folder returns where the hook keeps its tokens and the state of sessions.
func Folder() (string, error) {
	dir, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf("finding a folder for the hook's state: %w", err)
	}
	return filepath.Join(dir, "runtimeos", "hook"), nil
}

func openSession(ctx context.Context, a *Agent, c *client.Client, e *event) (*session, error) {
	dir, err := Folder()
	if err != nil {
		return nil, err
	}
	dir = filepath.Join(dir, "sessions")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	name := filepath.Join(dir, digest([]byte(a.Name), []byte(c.URL()), []byte(e.Session))[:32])
	s := &session{agent: a, event: e, hook: c, path: name + ".json", lock: flock.New(name+".lock", flock.SetPermissions(0o600))}
	if _, err := s.lock.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return nil, fmt.Errorf("waiting for another call of this session: %w", err)
	}
	data, err := os.ReadFile(s.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, errors.Join(err, s.lock.Unlock())
	}
	if s.saved = string(data); err == nil && json.Unmarshal(data, &s.state) != nil {
		s.state = state{Owed: true} // The session goes on in a new run, which starts tainted.
	}
	return s, nil
}

// save replaces the file in one step. It does not sync: a lost state costs only a new run.
func (s *session) save() error {
	s.Asks, s.Calls = s.Asks[max(len(s.Asks)-maxRemembered, 0):], s.Calls[max(len(s.Calls)-maxRemembered, 0):]
	data, err := json.Marshal(s.state)
	if err != nil || string(data) == s.saved {
		return err
	}
	if err := os.WriteFile(s.path+".new", data, 0o600); err != nil {
		return err
	}
	s.saved = string(data)
	return os.Rename(s.path+".new", s.path)
}

func (s *session) close() error { return errors.Join(s.save(), s.lock.Unlock()) }

// sweep removes the files of sessions that have long been idle. It is only tidying, so it cannot fail.
func (s *session) sweep() {
	dir := filepath.Dir(s.path)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		info, err := entry.Info()
		if name, ok := strings.CutSuffix(path, ".json"); ok && err == nil && path != s.path && time.Since(info.ModTime()) > keepState {
			_ = os.Remove(path)
			_ = os.Remove(name + ".lock")
		}
	}
}
