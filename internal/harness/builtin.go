package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/client"
	"github.com/runtime-os/runtimeos/internal/call"
)

// The harness's own tools.
const (
	searchDocuments = "search_documents"
	searchTools     = "search_tools"
	readMore        = "read_more"
	updateState     = "update_state"
)

const (
	foundChunks = 5
	foundTools  = 5
	maxNotes    = 16 << 10
)

// builtIn returns one of the harness's own tools, or nil.
func builtIn(name string) func(r *run, ctx context.Context, c *toolCall, live bool) (*output, error) {
	switch name {
	case searchDocuments:
		return (*run).searchDocuments
	case searchTools:
		return (*run).searchTools
	case readMore:
		return (*run).readMore
	case updateState:
		return (*run).updateState
	}
	return nil
}

func misused(format string, args ...any) (*output, error) {
	return failure(LayerModel, "Not run: "+fmt.Sprintf(format, args...)), nil
}

func (r *run) sources() (names []string) {
	for _, body := range r.agent.Documents {
		if body.Path != "" {
			names = append(names, body.Name)
		}
	}
	return names
}

// searchDocuments is a governed read that the harness runs itself. The model is given
// what the Runtime recorded, so the passages have tainted the run before it sees them.
func (r *run) searchDocuments(ctx context.Context, c *toolCall, live bool) (*output, error) {
	var args struct{ Query, Source string }
	err, sources := json.Unmarshal(c.Args, &args), r.sources()
	if len(sources) == 1 {
		args.Source = sources[0]
	}
	if err != nil || strings.TrimSpace(args.Query) == "" || !slices.Contains(sources, args.Source) {
		return misused("give a query, as text, and one of these sources: %s.", strings.Join(sources, ", "))
	}
	d, err := r.propose(ctx, c, client.Signal{Action: "documents/" + args.Source, Args: map[string]string{"query": args.Query}, Claims: claim{Call: c.Key}})
	switch {
	case c.Refusal != "":
		return failure(LayerModel, c.Refusal), nil
	case err != nil, d.Status == client.Pending:
		return nil, err
	case live && len(d.Reasons) > 0 && slices.Contains([]string{"unknown_action", "boundary"}, d.Reasons[0].Code):
		c.Decision, c.Key = "", c.Key+"+" // Once the policy is mended, a resumed run asks again.
		return nil, fail(LayerPolicy, `The policy does not let %s search its documents. Declare the action "documents/*" with {effect: read}, and add %s to the boundary.`,
			r.agent.Name, d.Signal.Action)
	}
	e := lastExecution(d)
	if d.Status == client.Permitted && e.ID == "" {
		e, err = r.client.Redeem(client.WithIdempotencyKey(ctx, c.Key), d.Permit, d.Signal.Action, d.Signal.Args)
		if _, refused := errors.AsType[*client.Problem](err); refused && !errors.Is(err, client.ErrUnreachable) {
			return failure(LayerPolicy, "Not run: "+err.Error()), nil
		}
	}
	if err == nil && (e.Outcome == client.Running || e.Outcome == client.Unknown) {
		var passages any
		if passages, err = r.search(args.Source, d.Signal.Args); err == nil {
			_, err = r.client.Report(ctx, e.ID, client.Succeeded, passages)
		}
	}
	if err == nil {
		d, err = r.follow(ctx, d.ID)
	}
	if err != nil {
		return nil, fmt.Errorf("searching %s: %w", args.Source, err)
	}
	return outputOf(d), nil
}

// search runs the query that was permitted, which an approver may have edited.
func (r *run) search(source string, permitted json.RawMessage) (any, error) {
	var args struct{ Query string }
	if err := json.Unmarshal(permitted, &args); err != nil {
		return nil, err
	}
	hits, err := r.indexes[source].Search(args.Query, foundChunks)
	found := map[string]any{"passages": hits}
	if len(hits) == 0 {
		found["passages"] = []any{}
	}
	found["owner"] = r.agent.Documents[slices.IndexFunc(r.agent.Documents, func(b Body) bool { return b.Name == source })].Owner
	return found, err
}

func (r *run) searchTools(_ context.Context, c *toolCall, live bool) (*output, error) {
	var args struct{ Query string }
	if json.Unmarshal(c.Args, &args) != nil {
		return misused("give a query, as text.")
	}
	hits, err := r.tools.index.Search(args.Query, foundTools)
	if err != nil || len(hits) == 0 {
		return &output{text: "No tool matches. Try other words."}, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	lines := []string{"You can now call:"}
	for _, hit := range hits {
		if lines = append(lines, hit.File+": "+call.Shorten(hit.Text, 200)); live {
			r.Loaded = append(slices.DeleteFunc(r.Loaded, func(name string) bool { return name == hit.File }), hit.File)
		}
	}
	r.Loaded = r.Loaded[max(len(r.Loaded)-manyTools, 0):]
	return &output{text: strings.Join(lines, "\n")}, nil
}

// readMore shows only this task's own calls, whose results have already tainted its run.
func (r *run) readMore(_ context.Context, c *toolCall, _ bool) (*output, error) {
	var args struct {
		Call   string
		Offset int
	}
	if json.Unmarshal(c.Args, &args) != nil || args.Offset < 0 {
		return misused("give the call's id as text, and the offset as a whole number.")
	}
	d := r.latest(args.Call)
	if outcome := outcomeOf(d); outcome != client.Succeeded && outcome != client.Failed {
		return misused("no call of yours with a result has the id %q. The id starts with dec_.", call.Shorten(args.Call, 60))
	}
	out := outputOf(d)
	if args.Offset > len(out.text) {
		return misused("that result has only %d bytes.", len(out.text))
	}
	if out.offset, out.failed = args.Offset, ""; args.Offset > 0 {
		out.images = nil
	}
	return out, nil
}

func (r *run) updateState(_ context.Context, c *toolCall, live bool) (*output, error) {
	var given notes
	if err := json.Unmarshal(c.Args, &given); err != nil {
		return misused("done, remaining, verified and unverified are lists of text, and next is text.")
	}
	if len(c.Args) > maxNotes {
		return misused("keep the state under %d bytes.", maxNotes)
	}
	if live {
		for saved, list := range map[*[]string][]string{&r.Done: given.Done, &r.Remaining: given.Remaining, &r.Verified: given.Verified, &r.Unverified: given.Unverified} {
			if list != nil {
				*saved = list
			}
		}
		r.Next = cmp.Or(given.Next, r.Next)
	}
	return &output{text: "Saved."}, nil
}
