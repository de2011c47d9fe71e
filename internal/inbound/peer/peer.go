// Package peer serves other organisations' Runtimes. A request needs a peer's token, and
// to do anything, a signature under the key that the token was issued for.
package peer

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/federation"
	"github.com/runtime-os/runtimeos/internal/inbound/door"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/receipt"
	"github.com/runtime-os/runtimeos/internal/view"
)

const (
	longestWait = 30 * time.Second
	maxMessage  = call.MaxRequest + federation.MaxProof
)

// Handler serves federation.Path.
type Handler struct {
	Runtime *lifecycle.Runtime
	Log     *slog.Logger
}

// request is a peer's message, once its proof holds.
type request struct {
	*http.Request
	federation.Book
	who     call.Caller
	message federation.Message
	side    *receipt.Side
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	reply, err := h.serve(r)
	status, media, body := http.StatusOK, "application/json", any(reply)
	if err != nil {
		var refusal *lifecycle.Refusal
		status, refusal = door.Explain(err, w.Header(), h.Log)
		media = "application/problem+json"
		body = map[string]any{"type": "about:blank", "title": http.StatusText(status), "status": status, "code": refusal.Code, "detail": refusal.Message}
	}
	data, _ := call.Marshal(body) // Our own types always marshal.
	w.Header().Set("Content-Type", media)
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_, _ = w.Write(data)
}

func (h *Handler) serve(r *http.Request) (_ *federation.Message, err error) {
	req := &request{Request: r, Book: federation.Book{Runtime: h.Runtime, Log: h.Log}}
	token := door.Bearer(r)
	if token == "" {
		return nil, door.Refuse(lifecycle.CodeUnauthorized, `Send a peer's token in the header "Authorization: Bearer TOKEN".`)
	}
	if req.who, err = h.Runtime.Authenticate(r.Context(), token); err != nil {
		return nil, err
	}
	req.Name = req.who.Name
	if req.Key, err = h.Runtime.PeerKey(r.Context(), req.who); err != nil {
		return nil, err
	}
	if r.Method != http.MethodPost {
		lent, tools, err := h.Runtime.Lent(r.Context(), req.who)
		if err != nil {
			return nil, err
		}
		return req.sign(federation.New(req.Key, federation.Offered).Carry(federation.Offer{Tools: tools, Delegations: lent}))
	}
	if err := req.read(); err != nil {
		return nil, err
	}
	switch req.message.Proof.Step {
	case federation.Propose, federation.Follow, federation.Withdraw:
		return req.call()
	case federation.Witness:
		theirs, ours, err := req.Hear(r.Context(), &req.message, req.side)
		if err != nil {
			return nil, err
		}
		reply := federation.New(req.Key, federation.Witnessed).Carry(ours)
		reply.Proof.Since = theirs.Seen
		return req.sign(reply)
	case federation.Renounce:
		var id string
		_ = json.Unmarshal([]byte(req.message.Content), &id) // What is no string names no delegation.
		if err := h.Runtime.RenounceForPeer(r.Context(), req.who, id); err != nil {
			return nil, err
		}
		return req.sign(federation.New(req.Key, federation.Renounced).Carry(id))
	}
	return nil, door.Refuse(lifecycle.CodeInvalid, "This Runtime does not know the step %q; it may need upgrading.", call.Shorten(req.message.Proof.Step, 40))
}

func (r *request) read() error {
	agent := r.who
	agent.Role = call.RoleAgent // Its caps are those of the agent that stands for it.
	data, err := door.Body(r.Runtime, agent, r.Request, maxMessage)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, &r.message); err != nil {
		return door.Refuse(lifecycle.CodeInvalid, "This is not a message from a Runtime: %s.", call.Shorten(err.Error(), 200))
	}
	if r.side, err = r.message.Open(r.Key, r.Runtime.Origin()); err != nil {
		return door.Refuse(lifecycle.CodeForbidden, "The message is refused, since %v. Check the keys that were exchanged.", err)
	}
	return nil
}

func (r *request) sign(m *federation.Message) (*federation.Message, error) {
	return m, r.Runtime.Vouch(r.Context(), "", m.Proof, nil)
}

// call takes a step on a call, and answers with where it stands.
func (r *request) call() (*federation.Message, error) {
	ctx, m := r.Context(), &r.message
	c := lifecycle.PeerCall{Proof: m.Proof, Cites: r.side.Citation(), Args: m.Args, Started: r.side.Started, SendBy: r.side.SendBy}
	c.Cites.Execution = m.Proof.Execution
	fact := r.side.Decision == "" && m.Proof.Execution == "" && m.Proof.Step == federation.Propose
	if !fact && (r.side.Started.IsZero() || len(m.Proof.Execution) > 64) {
		return nil, door.Refuse(lifecycle.CodeForbidden, "The proof does not show that your Runtime permitted this call.")
	}
	var id string
	var err error
	if m.Proof.Step == federation.Propose {
		if err = r.admit(fact); err == nil {
			id, err = r.Runtime.ProposeForPeer(ctx, r.who, c)
		}
	} else {
		id, err = r.Runtime.FindForPeer(ctx, r.who, c, m.Proof.Step == federation.Withdraw)
	}
	if err != nil {
		return nil, err
	}
	reply := federation.New(r.Key, federation.Answered)
	reply.Proof.Execution = m.Proof.Execution
	if id != "" {
		err = r.Runtime.AwaitNews(ctx, id, m.After, time.Duration(min(max(m.Wait, 0), longestWait.Milliseconds()))*time.Millisecond)
	}
	if err == nil {
		err = r.Runtime.Vouch(ctx, id, reply.Proof, func(d view.Decision) { tell(reply, d) })
	}
	if err != nil {
		// The call may have run, so this must not pass for a refusal.
		return nil, door.Refuse(lifecycle.CodeUnavailable, "The call's answer cannot be given now. Ask again.")
	}
	return reply, nil
}

// admit refuses a proposal that the peer's own ledger does not stand behind.
func (r *request) admit(fact bool) error {
	proof := r.message.Proof
	switch {
	case proof.Args != proof.Digest([]byte(r.message.Args.SHA256())) || proof.Content != "":
		return door.Refuse(lifecycle.CodeForbidden, "These are not the arguments that your Runtime signed.")
	case !fact && (r.side.Outcome != call.Running || !strings.HasSuffix(r.side.Action, proof.Action)):
		return door.Refuse(lifecycle.CodeForbidden, "The proof does not show that your Runtime is sending this call.")
	}
	known, err := r.Read(r.Context())
	if err == nil && known.Fork != "" {
		return door.Refuse(lifecycle.CodeForbidden, "Your ledger no longer extends the checkpoint that this Runtime cosigned; %s.", federation.Remedy)
	}
	return err
}

// tell puts a decision's result in a reply, or else why it has none. It names no voter.
func tell(reply *federation.Message, d view.Decision) {
	if args, err := call.ParseArgs(d.Signal.Args); err == nil && !d.Erased {
		reply.Bind(args)
	}
	e := door.Last(d)
	if len(e.Result) > 0 {
		reply.Carry(call.Result{Format: e.Format, Raw: e.Result})
	}
	words := []string{e.Error}
	for _, reason := range d.Reasons {
		if d.Status == view.Stopped {
			words = append(words, reason.Message)
		}
	}
	for _, gate := range d.Gates {
		for _, vote := range gate.Votes {
			if vote.Vote == "reject" {
				words = append(words, vote.Comment)
			}
		}
	}
	reply.Says = strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}
