package hook

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/client"
	"github.com/runtime-os/runtimeos/internal/call"
)

var errRunOver = errors.New("this session's run has ended or expired, and the user's next message starts a new one")

// before judges a call. An answer with no verdict leaves it to the agent's own permissions.
func (s *session) before(ctx context.Context) (answer, error) {
	e := s.event
	if e.ReviewOnly { // Codex runs nothing after such an event.
		return answer{}, nil
	}
	if s.behindGateway() {
		s.Owed = true // Its result will reach the agent through another run.
		return answer{}, nil
	}
	c, err := newCall(e.Tool, e.Cwd, e.Input)
	if err != nil {
		return answer{}, err
	}
	paths, err := c.paths()
	if err != nil {
		return answer{}, err
	}
	if s.Run == "" {
		if err := s.open(ctx, ""); err != nil {
			return answer{}, err
		}
	}
	if err := s.pay(ctx); gone(err) {
		return answer{}, errRunOver
	} else if err != nil {
		return answer{}, err
	}
	reply, err := s.judge(ctx, c, paths)
	if status(err) == http.StatusUnauthorized {
		err = errRunOver
	}
	return reply, err
}

func (s *session) judge(ctx context.Context, c toolCall, paths []string) (answer, error) {
	key := c.key(paths)
	if i := slices.IndexFunc(s.Asks, func(a ask) bool { return a.Key == key }); i >= 0 {
		if reply, done, err := s.repeat(ctx, c, i); done || err != nil {
			return reply, err
		}
		s.Asks = slices.Delete(s.Asks, i, i+1)
	}
	claims := map[string]string{"cwd": c.cwd}
	if s.event.Subagent != "" {
		claims["subagent"] = s.event.Subagent
	}
	d, err := s.inRun().Propose(ctx, client.Signal{Action: c.action, Args: c.args.Raw(), Paths: paths, Claims: claims})
	switch {
	case err != nil:
		return answer{}, err
	case d.Status == client.Permitted:
		return s.redeem(ctx, c, d)
	case d.Status == client.Pending && d.Prompt && s.agent.canPrompt(s.event):
		s.expect(c, openCall{Decision: d.ID, Shown: d.Shown})
		return answer{"ask", fmt.Sprintf("Runtime OS asks: %s Your answer is recorded (decision %s).", reasons(d), d.ID)}, nil
	case d.Status == client.Pending:
		s.Asks = append(s.Asks, ask{key, d.ID})
		return s.waiting(d), nil
	case d.Status == client.Used:
		return deny(fmt.Sprintf("Not run: the policy allows this call once, and it has been made (decision %s).", d.ID)), nil
	}
	return deny(fmt.Sprintf("Not run: Runtime OS stopped this call (decision %s). %s Do not try to do the same another way.", d.ID, reasons(d))), nil
}

// repeat answers a call that has asked before. It is not done if that Ask is spent.
func (s *session) repeat(ctx context.Context, c toolCall, i int) (reply answer, done bool, err error) {
	d, err := s.inRun().Decision(ctx, s.Asks[i].Decision)
	edited := false
	for ; err == nil && d.ReplacedBy != ""; edited = true {
		d, err = s.inRun().Decision(ctx, d.ReplacedBy)
	}
	switch {
	case err != nil:
		return reply, false, err
	case edited:
		changed, err := newCall(c.action, c.cwd, d.Signal.Args)
		if err != nil {
			return reply, false, err
		}
		paths, err := changed.paths()
		if err != nil {
			return reply, false, err
		}
		// The edit was judged with the first call's paths, so it may name no others.
		if judged, _ := c.paths(); !slices.ContainsFunc(paths, func(p string) bool { return !slices.Contains(judged, p) }) {
			s.Asks[i] = ask{changed.key(paths), d.ID}
		} else {
			s.Asks = slices.Delete(s.Asks, i, i+1)
		}
		return deny(fmt.Sprintf("Not run: an approver changed this call (decision %s). Send it with exactly these arguments: %s", d.ID, d.Signal.Args)), true, nil
	case d.Status == client.Pending:
		return s.waiting(d), true, nil
	case d.Status == client.Rejected:
		s.Asks = slices.Delete(s.Asks, i, i+1)
		return deny(fmt.Sprintf("Not run: this call was rejected (decision %s).%s Do not repeat it, or do the same another way.", d.ID, comments(d))), true, nil
	case d.Status == client.Permitted:
		if reply, err = s.redeem(ctx, c, d); err == nil {
			s.Asks = slices.Delete(s.Asks, i, i+1)
		}
		return reply, true, err
	}
	return reply, false, nil
}

func (s *session) redeem(ctx context.Context, c toolCall, d client.Decision) (answer, error) {
	e, err := s.inRun().Redeem(ctx, d.Permit, c.action, d.Signal.Args)
	if err != nil {
		return answer{}, err
	}
	if e.Outcome != client.Running {
		s.Owed = true
		return deny(fmt.Sprintf("Not run here: an upstream of the Runtime has a tool of this name, and ran the call (decision %s, %s). Do not repeat it.", d.ID, e.Outcome)), nil
	}
	s.expect(c, openCall{Decision: d.ID, Execution: e.ID})
	return answer{}, nil
}

func (s *session) expect(c toolCall, open openCall) {
	open.ID, open.Tool, open.Args, open.Subagent = s.event.ToolUseID, c.action, c.args.SHA256(), s.event.Subagent
	s.Calls = append(s.Calls, open)
}

func (s *session) waiting(d client.Decision) answer {
	return deny(fmt.Sprintf("Not run yet: this call needs approval. %s Give the user this link: %s/decisions/%s . Once it is approved, repeat this exact call.",
		reasons(d), s.hook.URL(), d.ID))
}

func reasons(d client.Decision) string {
	var all []string
	for _, r := range d.Reasons {
		all = append(all, call.Shorten(r.Message, 400))
	}
	return strings.Join(slices.Compact(all), " ")
}

func comments(d client.Decision) (text string) {
	for _, g := range d.Gates {
		for _, v := range g.Votes {
			if v.Vote == "reject" && v.Comment != "" {
				text += fmt.Sprintf(" %s said: %q.", v.Voter, v.Comment)
			}
		}
	}
	return text
}
