// Package memory is an upstream inside the Runtime: an agent's long-term notes. They are
// the ledger's own records of the calls that wrote them, so each keeps its writer's taint.
package memory

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/view"
)

const (
	maxNote = 4000 // bytes
	// searched is how many of the latest notes a recall looks through.
	searched = 1000
	returned = 10
)

// Notes is [lifecycle.Runtime.Notes].
type Notes func(ctx context.Context, job lifecycle.Job, most int) ([]lifecycle.Note, error)

// Upstream offers remember and recall.
type Upstream struct {
	name, remember, recall string
	timeout                time.Duration
	notes                  Notes
}

// New returns the memory that a config names.
func New(c config.Upstream, notes Notes) *Upstream {
	return &Upstream{name: c.Name, remember: c.Prefix + "remember", recall: c.Prefix + "recall", timeout: c.Timeout, notes: notes}
}

// Start offers the two tools.
func (u *Upstream) Start(offer func(context.Context, []lifecycle.Tool) error) <-chan error {
	tool := func(action, description, argument string) lifecycle.Tool {
		schema := json.RawMessage(`{"type":"object","properties":{"` + argument + `":{"type":"string"}},"required":["` + argument + `"],"additionalProperties":false}`)
		definition, _ := call.Marshal(map[string]any{ // All of it is JSON.
			"name": action, "description": description, "inputSchema": schema, "annotations": map[string]bool{"readOnlyHint": action == u.recall},
		})
		return lifecycle.Tool{Action: action, Upstream: u.name, Schema: schema, Definition: definition}
	}
	ended := make(chan error, 1)
	ended <- offer(context.Background(), []lifecycle.Tool{
		tool(u.remember, "Keep a short note for your later tasks.", "text"),
		tool(u.recall, "Find notes from your earlier tasks by keywords. An empty query gives the latest.", "query"),
	})
	return ended
}

// Timeout bounds a recall.
func (u *Upstream) Timeout() time.Duration { return u.timeout }

// Health is always good, since there is nothing to connect to.
func (u *Upstream) Health() view.Health {
	return view.Health{Transport: config.TypeMemory, Connected: true}
}

// Close has nothing to end.
func (u *Upstream) Close() error { return nil }

// Check refuses a note that is empty or long.
func (u *Upstream) Check(action string, args call.Args) error {
	if text := textOf(args, "text"); action == u.remember && (strings.TrimSpace(text) == "" || len(text) > maxNote) {
		return errors.New("text must be a note of 1 to 4,000 bytes")
	}
	return nil
}

func textOf(args call.Args, name string) string {
	text, _ := args.Fields()[name].(string)
	return text
}

// Perform keeps a note, or returns notes. A recall taints its run if any of them was written in a tainted one.
func (u *Upstream) Perform(ctx context.Context, job lifecycle.Job) lifecycle.Reply {
	switch {
	case job.Decision == "":
		return lifecycle.Reply{Outcome: call.Failed, NoEffect: true, Error: "A note is an agent's own word, so it cannot be a fact."}
	case job.Action == u.remember:
		return lifecycle.Reply{Outcome: call.Succeeded, Result: &call.Result{Raw: json.RawMessage(`{"kept":true}`)}, Keep: true, Taints: new(false)}
	}
	notes, err := u.notes(ctx, job, searched)
	if err != nil {
		return lifecycle.Reply{Outcome: call.Failed, NoEffect: true, Error: "The notes could not be read."}
	}
	found, tainted := []any{}, false
	for _, note := range best(notes, textOf(job.Args, "query")) {
		found = append(found, map[string]any{"text": textOf(note.Args, "text"), "at": note.At.UTC().Format(time.RFC3339), "decision": note.Decision, "tainted": note.Tainted})
		tainted = tainted || note.Tainted
	}
	return lifecycle.Reply{Outcome: call.Succeeded, Result: &call.Result{Raw: call.Canonical(map[string]any{"notes": found})}, Taints: &tainted}
}

// best returns the notes that hold the most of the query's words, the newer first among equals.
func best(notes []lifecycle.Note, query string) []lifecycle.Note {
	words, score := strings.Fields(strings.ToLower(call.Shorten(query, 1000))), map[string]int{}
	notes = slices.DeleteFunc(notes, func(note lifecycle.Note) bool {
		text := strings.ToLower(textOf(note.Args, "text"))
		for _, word := range words {
			if word = strings.Trim(word, `.,;:!?"'()`); word != "" && strings.Contains(text, word) {
				score[note.Decision]++
			}
		}
		return len(words) > 0 && score[note.Decision] == 0
	})
	slices.SortStableFunc(notes, func(a, b lifecycle.Note) int { return cmp.Compare(score[b.Decision], score[a.Decision]) })
	return notes[:min(len(notes), returned)]
}
