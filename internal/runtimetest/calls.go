package runtimetest

import (
	"net/http"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/view"
)

// Issue has the admin issue a token, and returns a client that holds it.
func (in *Instance) Issue(request Object) *Client {
	in.t.Helper()
	token := Post[view.Token](in.Admin, "/v1/tokens", request)
	return &Client{Token: token.Token, ID: token.ID, in: in}
}

// Client returns a client with a new token of this role.
func (in *Instance) Client(role call.Role, name string) *Client {
	in.t.Helper()
	return in.Issue(Object{"role": role, "name": name})
}

// Agent returns a client with a new token for an agent of the policy.
func (in *Instance) Agent(name string) *Client {
	in.t.Helper()
	return in.Client(call.RoleAgent, name)
}

// Person returns a client with a new token for a person.
func (in *Instance) Person(id string) *Client {
	in.t.Helper()
	return in.Client(call.RolePerson, id)
}

// OpenRun opens a run, and returns a client that holds the run's token.
func (c *Client) OpenRun(request Object) *Client {
	c.in.t.Helper()
	run := Post[view.Run](c, "/v1/runs", request)
	return &Client{Token: run.Token, ID: run.ID, in: c.in}
}

// Propose sends a signal. args is JSON text.
func (c *Client) Propose(action, args string) view.Decision {
	c.in.t.Helper()
	return Post[view.Decision](c, "/v1/signals", Object{"action": action, "args": Raw(args)})
}

// Execute sends a signal for the gateway to run as soon as it is permitted.
func (c *Client) Execute(action, args string) view.Decision {
	c.in.t.Helper()
	return Post[view.Decision](c, "/v1/signals", Object{"action": action, "args": Raw(args), "execute": true})
}

// Decision reads a decision.
func (c *Client) Decision(id string) view.Decision {
	c.in.t.Helper()
	return Get[view.Decision](c, "/v1/decisions/"+id)
}

// Decisions reads the first page of decisions that match a query such as "status=pending".
func (c *Client) Decisions(query string) []view.Decision {
	c.in.t.Helper()
	return Get[view.Page[view.Decision]](c, "/v1/decisions?"+query).Items
}

// AwaitOutcome waits until the decision's last execution has ended.
func (c *Client) AwaitOutcome(id string) (d view.Decision) {
	c.in.t.Helper()
	Eventually(c.in.t, id+" has an outcome", func() bool {
		if d = c.Decision(id); d.Status != view.Pending && d.Status != view.Permitted && len(d.Executions) == 0 {
			c.in.t.Fatalf("%s is %s, and will never run; reasons: %+v", id, d.Status, d.Reasons)
		}
		return len(d.Executions) > 0 && d.Executions[len(d.Executions)-1].Outcome != call.Running
	})
	return d
}

// Vote tries to cast "approve" or "reject".
func (c *Client) Vote(id, vote string) Reply {
	c.in.t.Helper()
	return c.Do(http.MethodPost, "/v1/decisions/"+id+"/votes", Object{"vote": vote})
}

// Approve casts an approval that must be accepted.
func (c *Client) Approve(id string) view.Decision {
	c.in.t.Helper()
	return Decode[view.Decision](c.Vote(id, "approve"))
}

// Reject casts a rejection that must be accepted.
func (c *Client) Reject(id string) view.Decision {
	c.in.t.Helper()
	return Decode[view.Decision](c.Vote(id, "reject"))
}

// Redeem tries to redeem d's permit for the call that d is about.
func (c *Client) Redeem(d view.Decision) Reply {
	c.in.t.Helper()
	return c.Do(http.MethodPost, "/v1/executions", Object{"permit": d.Permit, "action": d.Signal.Action, "args": d.Signal.Args})
}

// Report tries to report or settle an execution's outcome.
func (c *Client) Report(execution string, outcome call.Outcome) Reply {
	c.in.t.Helper()
	return c.Do(http.MethodPost, "/v1/executions/"+execution+"/outcome", Object{"outcome": outcome})
}
