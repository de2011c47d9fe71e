package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/runtime-os/runtimeos/client"
	"github.com/runtime-os/runtimeos/internal/call"
)

const (
	stateFormat = 1
	// roomyState is the size of state past which the window is reset, so that the next turn's calls fit.
	roomyState = 128 << 10
	// maxTurnArgs bounds the arguments of one turn, which are saved before they are sent.
	maxTurnArgs = 640 << 10
	// keptArgs is the size up to which arguments stay in the state once a decision holds them.
	keptArgs = 256
	saveTime = time.Minute
)

// ErrTakenOver is returned by a run that another process has resumed.
var ErrTakenOver = errors.New("another process has resumed this run, so this one has stopped")

// state is all that a run needs to go on elsewhere. Results are not in it: each
// call names its decision, which holds its result.
type state struct {
	Format int `json:"harness"`
	// Holder differs for each process, so that two never save the same bytes.
	Holder string    `json:"holder"`
	Began  time.Time `json:"began,omitzero"`

	Status  Status `json:"status"`
	Layer   Layer  `json:"layer,omitempty"`
	Reason  string `json:"reason,omitempty"`
	Answer  string `json:"answer,omitempty"`
	Checked bool   `json:"checked,omitempty"`

	Goal string `json:"goal"`
	notes

	Steps      int           `json:"steps"`
	Cost       call.Decimal  `json:"cost"`
	Unpriced   int           `json:"unpriced,omitempty"` // model calls that Cost lacks
	Worked     time.Duration `json:"worked"`
	Rejections int           `json:"rejections,omitempty"` // answers that failed verification
	Recent     []string      `json:"recent,omitempty"`     // a digest of each of the last turns
	Called     bool          `json:"called,omitempty"`
	Loaded     []string      `json:"loaded,omitempty"` // tools that a search has found
	// Asked is the decision on a model call that waits for approval.
	Asked string `json:"asked,omitempty"`

	// Window is the tokens that the model is taken to hold, and Cut the bytes shown of one result.
	Window  int     `json:"window"`
	Cut     int     `json:"cut"`
	Resets  int     `json:"resets,omitempty"`
	Earlier []past  `json:"earlier,omitempty"`
	Recap   string  `json:"recap,omitempty"`
	Turns   []*turn `json:"turns,omitempty"`
}

// notes are the model's own account of its work.
type notes struct {
	Done       []string `json:"done,omitempty"`
	Remaining  []string `json:"remaining,omitempty"`
	Verified   []string `json:"verified,omitempty"`
	Unverified []string `json:"unverified,omitempty"`
	Next       string   `json:"next,omitempty"`
}

// past is a call that a reset took out of the window.
type past struct {
	Line string `json:"line"`
	Read bool   `json:"read,omitempty"`
}

// turn is one reply of the model, and what came of it.
type turn struct {
	Text     string            `json:"text,omitempty"`
	Thinking []json.RawMessage `json:"thinking,omitempty"`
	Calls    []*toolCall       `json:"calls,omitempty"`
	// Checks are verify's reads, where the turn is an answer.
	Checks []*toolCall `json:"checks,omitempty"`
	// Feedback is what the harness said after the results.
	Feedback string `json:"feedback,omitempty"`
	Over     bool   `json:"over,omitempty"`
}

// toolCall is saved with its Key before it is sent, so that sending it again finds the first decision.
type toolCall struct {
	ID       string          `json:"id,omitempty"`
	Name     string          `json:"name"`
	Args     json.RawMessage `json:"args,omitempty"`
	Key      string          `json:"key,omitempty"`
	Decision string          `json:"decision,omitempty"`
	// Refusal is why it was never decided.
	Refusal string `json:"refusal,omitempty"`

	out *output // nil until it has ended
}

// open returns the turn that is not over, or nil.
func (s *state) open() *turn {
	if n := len(s.Turns); n > 0 && !s.Turns[n-1].Over {
		return s.Turns[n-1]
	}
	return nil
}

// stored leaves out what decisions hold, and the model's talk between calls, which
// the config may keep out of the ledger. A model call that waits for approval
// must be repeated exactly, so then the talk stays.
func (s *state) stored() state {
	saved := *s
	saved.Turns = nil
	for _, t := range s.Turns {
		short := *t
		if short.Calls = slices.Clone(t.Calls); s.Asked == "" && len(t.Calls) > 0 {
			short.Text, short.Thinking = "", nil
		}
		for i, c := range short.Calls {
			if c.Decision != "" && len(c.Args) > keptArgs && c.Name != searchDocuments {
				short.Calls[i] = &toolCall{ID: c.ID, Name: c.Name, Key: c.Key, Decision: c.Decision}
			}
		}
		saved.Turns = append(saved.Turns, &short)
	}
	return saved
}

// save outlasts ctx, so that a run which is interrupted or out of time still says where it stands.
func (r *run) save(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveTime)
	defer cancel()
	r.clock()
	saved, err := r.client.SaveRunState(ctx, r.id, client.StateRequest{Version: r.version, State: r.stored(), Taints: r.taints})
	if p, ok := errors.AsType[*client.Problem](err); ok && p.Code == "conflict" {
		return ErrTakenOver
	} else if err != nil {
		return fmt.Errorf("saving the run's state: %w", err)
	}
	if r.id, r.version, r.taints = saved.Run, saved.Version, false; r.Began.IsZero() {
		r.Began = saved.Saved
	}
	return nil
}

// clock adds the time since it was last called to the time worked.
func (r *run) clock() {
	now := time.Now()
	r.Worked, r.since = r.Worked+now.Sub(r.since), now
}
