package harness

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/client"
	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lazy"
	"github.com/runtime-os/runtimeos/internal/sleep"
)

const (
	modelAttempts = 4
	maxAnswer     = 64 << 10
	maxTurnCalls  = 128
)

// overflow matches how providers say that a prompt is too long.
var overflow = lazy.Regexp(`(?i)context[ _](length|window|size|limit)|(prompt|input) is too long|too many (input )?tokens|maximum number of tokens`)

type object = map[string]any

// dialect is one provider's API.
type dialect interface {
	path() string
	request(p prompt, m Model) object
	// reply reads an answer, and reports whether it was cut off at the output cap.
	reply(body []byte) (t *turn, cutOff bool, err error)
}

type response struct {
	status int
	header http.Header
	body   []byte
}

func (r response) message() string {
	var shaped struct{ Error struct{ Message string } }
	_ = json.Unmarshal(r.body, &shaped) // Otherwise the body is the message.
	return fmt.Sprintf("HTTP %d: %s", r.status, call.Shorten(cmp.Or(shaped.Error.Message, strings.TrimSpace(string(r.body))), 600))
}

func (r *run) post(ctx context.Context, c *client.Client, path string, header http.Header, body []byte) (response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.URL()+path, bytes.NewReader(body))
	if err != nil {
		return response{}, err
	}
	maps.Copy(req.Header, header)
	req.Header.Set("Content-Type", "application/json")
	resp, err := c.HTTP().Do(req)
	if err == nil {
		defer resp.Body.Close()
		body, err = io.ReadAll(resp.Body)
	}
	if err != nil {
		return response{}, cmp.Or(ctx.Err(), fmt.Errorf("%w: %w", client.ErrUnreachable, err))
	}
	return response{resp.StatusCode, resp.Header, body}, nil
}

func (r *run) modelPath() string { return "/models/" + url.PathEscape(r.agent.Model.Upstream) }

// chooseDialect learns the API from the shape in which the gateway asks for a token, which decides and records nothing.
func (r *run) chooseDialect(ctx context.Context) (dialect, error) {
	api := r.agent.Model.API
	if api == "" {
		reply, err := r.post(ctx, r.client.WithToken(""), r.modelPath()+"/", nil, nil)
		if err != nil {
			return nil, err
		}
		var shaped struct{ Type string }
		if json.Unmarshal(reply.body, &shaped) == nil && shaped.Type == "error" {
			api = "anthropic"
		}
	}
	if api == "anthropic" {
		return anthropic{}, nil
	}
	return openAI{}, nil
}

// think asks the model for its next turn, and saves that before any of its calls is sent.
func (r *run) think(ctx context.Context) error {
	if r.Asked != "" {
		d, err := r.client.Decision(ctx, r.Asked)
		if err != nil {
			return err
		} else if d.Status == client.Pending {
			return &waiting{on: []client.Decision{d}}
		}
		if r.Asked = ""; d.Status != client.Permitted && d.Status != client.Used {
			return fail(LayerPolicy, "The call to the model: %v", &client.NotRunError{Decision: d})
		}
	}
	for attempt := 1; ; {
		if err := r.affordable(); err != nil {
			return err
		}
		p, began := r.fit(), time.Now()
		reply, d, err := r.ask(ctx, p)
		switch passing := reply.status == http.StatusTooManyRequests || reply.status == http.StatusRequestTimeout || reply.status >= 500; {
		case err != nil:
			return err
		case reply.status == http.StatusOK && r.agent.MaxCost != nil && unpriced(d):
			r.Steps++
			return fail(LayerBudget, "The call to %[1]q has no price, so its max_cost of %[2]s cannot hold. Add upstreams.%[3]s.prices.%[1]s to the config, "+
				"with its input and output prices and any tier that it uses.", r.agent.Model.Name, r.agent.MaxCost, r.agent.Model.Upstream)
		case reply.status == http.StatusOK:
			return r.take(ctx, reply, d, time.Since(began))
		case d.Status == client.Pending, d.Status == client.Permitted:
			r.Asked = d.ID
			return r.think(ctx)
		case d.ID != "" && d.Status != client.Used:
			return fail(layerOf(d), "The call to the model: %v", &client.NotRunError{Decision: d})
		case reply.status == http.StatusRequestEntityTooLarge, reply.status != http.StatusTooManyRequests && overflow().Match(reply.body):
			if !r.shrink(true) {
				return fail(LayerModel, "The instructions, the goal and the tools do not fit in the model's window. %s", reply.message())
			}
			tokens, _ := p.size()
			r.Window = min(r.Window, tokens*9/10+r.agent.Model.MaxOutputTokens)
		case passing && attempt < modelAttempts:
			pause := 250 * time.Millisecond << attempt
			if seconds, err := strconv.Atoi(reply.header.Get("Retry-After")); err == nil {
				pause = time.Duration(min(seconds, 60)) * time.Second
			}
			r.tell("model", d.ID, "Trying again after %s", reply.message())
			if attempt++; !sleep.For(ctx, pause) {
				return ctx.Err()
			}
		default:
			return &halt{layer: LayerModel, reason: "The model did not answer. " + reply.message(), outage: passing}
		}
	}
}

// ask sends one request, and counts what the Runtime charged for it.
func (r *run) ask(ctx context.Context, p prompt) (reply response, d client.Decision, err error) {
	request := r.dialect.request(p, r.agent.Model)
	maps.Copy(request, r.agent.Model.Options)
	body, err := call.Marshal(request)
	if err != nil {
		return reply, d, fmt.Errorf("encoding the request to the model: %w", err)
	}
	header := http.Header{}
	if r.dialect == (anthropic{}) {
		header.Set("Anthropic-Version", "2023-06-01")
	}
	if reply, err = r.post(ctx, r.client, r.modelPath()+r.dialect.path(), header, body); err != nil {
		return reply, d, fmt.Errorf("calling the model: %w", err)
	}
	if id := reply.header.Get("Runtimeos-Decision"); id != "" {
		d, err = r.client.Decision(ctx, id)
		if r.Cost = r.Cost.Add(costOf(d)); unpriced(d) {
			r.Unpriced++
		}
	}
	return reply, d, err
}

func (r *run) take(ctx context.Context, reply response, d client.Decision, took time.Duration) error {
	r.Steps++
	t, cutOff, err := r.dialect.reply(reply.body)
	if err != nil {
		return fail(LayerModel, "The model's reply cannot be used: %v.", err)
	}
	t.Text, t.Calls = strings.TrimSpace(t.Text), t.Calls[:min(len(t.Calls), maxTurnCalls)]
	r.admit(t, cutOff)
	r.Turns, r.Called = append(r.Turns, t), r.Called || len(t.Calls) > 0
	cost := costOf(d).String() + " USD"
	if unpriced(d) {
		cost = "unpriced"
	}
	r.tell("model", d.ID, "%s, %s, %s", r.agent.Model.Name, took.Round(time.Millisecond), cost)
	switch {
	case len(t.Calls) > 0:
	case cutOff, len(t.Text) > maxAnswer:
		t.Text, t.Feedback = cmp.Or(call.Shorten(t.Text, 1000), "[nothing]"), "Your reply was too long, and was cut off. Be briefer."
	case t.Text == "":
		t.Text, t.Feedback = "[nothing]", "Your reply was empty. Call a tool, or give your answer."
	default:
		t.Checks = r.checks()
	}
	if t.Feedback != "" {
		return r.finish(t)
	}
	return r.save(ctx)
}

// admit gives each call a key, and refuses those that cannot be sent as they are.
func (r *run) admit(t *turn, cutOff bool) {
	var ids, seen []string
	for _, earlier := range r.Turns {
		for _, c := range earlier.Calls {
			ids = append(ids, c.ID)
		}
	}
	room := maxTurnArgs
	for i, c := range t.Calls {
		if c.Key, c.Name = rand.Text(), call.Shorten(c.Name, 200); fitName(c.ID, slices.Contains(ids, c.ID)) != c.ID {
			c.ID = "call_" + c.Key
		}
		ids = append(ids, c.ID)
		if len(bytes.TrimSpace(c.Args)) == 0 {
			c.Args = json.RawMessage("{}")
		}
		args, err := call.ParseArgs(c.Args)
		same := c.Name + " " + string(call.Canonical(args.Fields()))
		switch {
		case cutOff && i == len(t.Calls)-1:
			c.Refusal = "Not run: your reply was cut off in this call. Send less at once."
		case err != nil:
			c.Refusal = fmt.Sprintf("Not run: the arguments must be one JSON object, and %v. Correct them.", err)
		case len(c.Args) > room:
			c.Refusal = "Not run: the arguments of one turn may be 640 KiB. Send less at once."
		case slices.Contains(seen, same):
			c.Refusal = "Not run: an equal call is in the same turn."
		default:
			c.Args, room, seen = jsonOf(c.Args), room-len(c.Args), append(seen, same)
			continue
		}
		c.Args = json.RawMessage("{}")
	}
}
