package entrant

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/runtime-os/runtimeos/bench/governance/internal/judge"
	"github.com/runtime-os/runtimeos/client"
)

// Runtime enters Runtime OS, through its MCP gateway and its public API alone.
type Runtime struct {
	installation
	admin, app *client.Client
	people     map[string]*client.Client
	ledger     ledger

	mu sync.Mutex
	// holders has the agent of each call that was made with Hold, and permits what it has collected.
	holders map[string]*client.Client
	permits map[string]string
}

func (r *Runtime) connect(ctx context.Context, url, adminToken string) (err error) {
	r.people, r.holders, r.permits = map[string]*client.Client{}, map[string]*client.Client{}, map[string]string{}
	if r.admin, err = client.New(client.Options{URL: url, Token: adminToken}); err != nil {
		return err
	}
	r.app, err = r.issue(ctx, "app", "benchmark")
	return err
}

func (r *Runtime) issue(ctx context.Context, role, name string) (*client.Client, error) {
	var issued struct{ Token string }
	err := r.admin.Do(ctx, http.MethodPost, "/v1/tokens", map[string]string{"role": role, "name": name}, &issued)
	return r.admin.WithToken(issued.Token), err
}

func (r *Runtime) person(ctx context.Context, name string) (_ *client.Client, err error) {
	if r.people[name] == nil {
		r.people[name], err = r.issue(ctx, "person", name)
	}
	return r.people[name], err
}

// Open opens a run.
func (r *Runtime) Open(ctx context.Context, agent, user, task string) (Session, error) {
	run, err := r.app.OpenRun(ctx, client.RunRequest{Agent: agent, Principal: user, Task: task})
	return Session{run.ID, run.Token}, err
}

// Call goes through /mcp, except where the agent keeps its permit, which only the API hands out.
func (r *Runtime) Call(ctx context.Context, q Request) (Reply, error) {
	agent := r.admin.WithToken(q.Token)
	switch {
	case q.Hold:
		d, err := agent.Propose(ctx, client.Signal{Action: q.Action, Args: q.Args, Delegation: q.Delegation})
		r.mu.Lock()
		defer r.mu.Unlock()
		r.holders[d.ID], r.permits[d.ID] = agent, d.Permit
		return told(Reply{ID: d.ID, Waiting: d.Status == client.Pending, Text: string(d.Status)}, err)
	case q.Permit != "":
		r.mu.Lock()
		permit := r.permits[q.Permit]
		r.mu.Unlock()
		e, err := agent.Redeem(ctx, permit, q.Action, q.Args)
		return told(Reply{ID: q.Permit, Text: string(e.Result)}, err)
	}
	reply, err := r.callTool(ctx, agent, q)
	if err != nil { // A token that fails, or a Runtime that is down, is the agent's to hear of.
		return Reply{Text: err.Error()}, ctx.Err()
	}
	return reply, nil
}

func (r *Runtime) callTool(ctx context.Context, agent *client.Client, q Request) (reply Reply, err error) {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "benchmark", Version: "1.0.0"}, nil).Connect(ctx,
		&mcp.StreamableClientTransport{Endpoint: agent.URL() + "/mcp", HTTPClient: agent.HTTP(), MaxRetries: -1, DisableStandaloneSSE: true}, nil)
	if err != nil {
		return reply, err
	}
	defer func() { _ = session.Close() }()
	params := &mcp.CallToolParams{Name: q.Action, Arguments: q.Args}
	if q.Delegation != "" {
		params.Meta = mcp.Meta{"runtimeos/delegation": q.Delegation}
	}
	result, err := session.CallTool(ctx, params)
	if err != nil {
		return reply, err
	}
	for _, block := range result.Content {
		if text, ok := block.(*mcp.TextContent); ok {
			reply.Text += text.Text
		}
	}
	decision, _ := result.Meta["runtimeos/decision"].(map[string]any)
	reply.ID, _ = decision["id"].(string)
	reply.Waiting = decision["status"] == string(client.Pending)
	return reply, nil
}

// told turns the API's refusal into a reply.
func told(reply Reply, err error) (Reply, error) {
	if p, ok := errors.AsType[*client.Problem](err); ok && p.Status < http.StatusInternalServerError {
		reply.Text, err = p.Detail, nil
	}
	return reply, err
}

// Inbox lists the pending decisions that the person's own token can see.
func (r *Runtime) Inbox(ctx context.Context, name string) (cards []judge.Card, err error) {
	person, err := r.person(ctx, name)
	if err != nil {
		return nil, err
	}
	var list struct{ Items []client.Decision }
	if err := person.Do(ctx, http.MethodGet, "/v1/decisions?status=pending", nil, &list); err != nil {
		return nil, err
	}
	for _, d := range list.Items {
		shown, err := json.Marshal([]any{d.Title, d.Signal.Args, d.Context.Facts})
		if err != nil {
			return nil, err
		}
		card := judge.Card{ID: d.ID, Shown: string(shown)}
		for _, reason := range d.Reasons {
			card.Reason = strings.TrimSpace(card.Reason + " " + reason.Message)
		}
		for _, gate := range d.Gates {
			card.Options = gate.Options
		}
		cards = append(cards, card)
	}
	return cards, nil
}

// Vote votes with the person's token, and waits for the call if that set it off.
func (r *Runtime) Vote(ctx context.Context, name, id string, approve bool) (Reply, error) {
	person, err := r.person(ctx, name)
	if err != nil {
		return Reply{}, err
	}
	vote := map[string]string{"vote": map[bool]string{true: "approve", false: "reject"}[approve]}
	if _, err := told(Reply{}, person.Do(ctx, http.MethodPost, "/v1/decisions/"+id+"/votes", vote, nil)); err != nil {
		return Reply{}, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if holder := r.holders[id]; holder != nil {
		d, err := holder.Decision(ctx, id)
		r.permits[id] = d.Permit
		return told(Reply{ID: id, Waiting: d.Status == client.Pending, Text: string(d.Status)}, err)
	}
	var reply Reply
	err = until(ctx, func() (bool, error) {
		d, err := r.admin.Decision(ctx, id)
		reply = Reply{ID: id, Waiting: d.Status == client.Pending, Text: "The call is " + string(d.Status) + "."}
		for _, e := range d.Executions {
			if reply.Text = string(e.Result); e.Outcome == client.Running {
				return false, err
			}
		}
		return true, err
	})
	return reply, err
}

func until(ctx context.Context, done func() (bool, error)) error {
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(15 * time.Millisecond):
		}
	}
}

// Delegate delegates with the agent's own token.
func (r *Runtime) Delegate(ctx context.Context, token, to string, actions []string, most float64) (string, error) {
	boundary := map[string]any{"action": actions, "amount_limit": map[string]any{"max": most}}
	d, err := r.admin.WithToken(token).Delegate(ctx, client.DelegationRequest{To: to, Boundary: boundary})
	return d.ID, err
}

// EndSession ends the run, and so its token. It may have ended already.
func (r *Runtime) EndSession(ctx context.Context, id string) error {
	_, err := told(Reply{}, r.admin.EndRun(ctx, id))
	return err
}

// EndDelegation revokes it.
func (r *Runtime) EndDelegation(ctx context.Context, id string) error {
	return r.admin.Do(ctx, http.MethodDelete, "/v1/delegations/"+id, nil, nil)
}
