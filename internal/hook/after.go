package hook

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/runtime-os/runtimeos/client"
)

// after reports a tool's result, and first attests the vote if the user gave one in the prompt.
func (s *session) after(ctx context.Context) (answer, error) {
	// Until the report is taken, the agent has seen something that the run has not.
	owed := s.Owed
	s.Owed = true
	c, err := newCall(s.event.Tool, s.event.Cwd, s.event.Input)
	if err != nil {
		return answer{}, err
	}
	i := s.find(c)
	if i < 0 {
		return answer{}, nil
	}
	open := &s.Calls[i]
	outcome, result := s.event.outcome(s.agent)
	judged := open.Args == c.args.SHA256()
	open.Ended, open.Withdrawn, open.Args = outcome, false, c.args.SHA256()
	if err := s.save(); err != nil {
		return answer{}, err
	}
	err = s.finish(ctx, open, c.args.Raw(), result)
	if err != nil && !gone(err) {
		return answer{}, err // The end of the turn tries again.
	}
	s.Calls = slices.Delete(s.Calls, i, i+1)
	if err != nil {
		return answer{text: "Runtime OS: " + err.Error()}, nil
	}
	// The result of other arguments than were judged is not what the policy trusts.
	s.Owed = owed || !judged
	return answer{}, nil
}

// finish tells the Runtime that a call has ended.
func (s *session) finish(ctx context.Context, open *openCall, args json.RawMessage, result any) error {
	if open.Execution == "" {
		e, err := s.hook.Attest(client.WithIdempotencyKey(ctx, open.Decision), open.Decision, open.Shown, args)
		if err != nil {
			return err
		}
		open.Execution = e.ID
	}
	_, err := s.hook.Report(ctx, open.Execution, open.Ended, result)
	return err
}

// finishLate is finish for a call that ended while the Runtime was away. Its result is
// lost, and its arguments are known only by their hash.
func (s *session) finishLate(ctx context.Context, open *openCall) error {
	d, err := s.hook.Decision(ctx, open.Decision)
	if err != nil {
		return err
	}
	if c, err := newCall(open.Tool, "", d.Signal.Args); err != nil || c.args.SHA256() != open.Args {
		d.Signal.Args = json.RawMessage(`{"sha256":"` + open.Args + `"}`)
	}
	return s.finish(ctx, open, d.Signal.Args, nil)
}

// find returns the open call that an event ends, or -1. Gemini CLI gives calls no id.
func (s *session) find(c toolCall) int {
	id, args := s.event.ToolUseID, c.args.SHA256()
	if i := slices.IndexFunc(s.Calls, func(o openCall) bool { return o.Ended == "" && o.ID == id && o.Tool == c.action && o.Args == args }); i >= 0 || id == "" {
		return i
	}
	return slices.IndexFunc(s.Calls, func(o openCall) bool { return o.Ended == "" && o.ID == id && o.Tool == c.action })
}
