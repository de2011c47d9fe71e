package insight

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

const (
	// reach is the most decisions that one search looks through.
	reach       = 5000
	searchBatch = 250
	defaultPage = 50
)

// Query selects decisions.
type Query struct {
	lifecycle.Filter
	// Text is the id of a decision, an execution or a run, or else text to find in
	// the title, the target or the arguments, in any letter case.
	Text string
}

// Found is a page of decisions, newest first.
type Found struct {
	view.Page[view.Decision]
	// Reached is set where the search stopped before its page was full. Nothing
	// earlier has been looked at yet, and Next goes on from there.
	Reached time.Time
}

// Search lists the decisions that match, among those that the caller may see.
func (in *Insight) Search(ctx context.Context, who call.Caller, q Query) (found Found, err error) {
	if who.Role != call.RolePerson && !oversees(who) {
		return found, refuse(lifecycle.CodeForbidden, "Only a person, an admin or an auditor can search decisions.")
	}
	q.Text = strings.TrimSpace(q.Text)
	if _, ok := record.RunID.Index(q.Text); ok && q.Run == "" {
		q.Run, q.Text = q.Text, ""
	}
	id, floor, err := in.aim(ctx, who, q)
	if err != nil {
		return found, err
	}
	if id != "" {
		return in.byID(ctx, who, id)
	}
	filter, size, text := q.Filter, cmp.Or(q.Limit, defaultPage), strings.ToLower(q.Text)
	if filter.Limit = size; text != "" {
		filter.Limit = searchBatch
	}
	if floor.After(q.Since) {
		filter.Since = floor
	}
	for {
		page, err := in.rt.Decisions(ctx, who, filter)
		if err != nil {
			return found, err
		}
		for i, d := range page.Items {
			if text != "" && !mentions(d, text) {
				continue
			}
			// A result can be large, and no list shows it.
			for j := range d.Executions {
				d.Executions[j].Result = nil
			}
			if found.Items = append(found.Items, d); len(found.Items) == size && (page.Next != "" || i < len(page.Items)-1) {
				found.Next = d.ID
				return found, nil
			}
		}
		if filter.Cursor = page.Next; page.Next == "" {
			break
		}
	}
	if floor.After(q.Since) {
		found.Next, found.Reached = record.DecisionID.Floor(floor), floor
	}
	return found, nil
}

// aim returns the one decision that a query names, or else how far back to look.
// That has no bound where the store's own filter does all of the choosing.
func (in *Insight) aim(ctx context.Context, who call.Caller, q Query) (id string, floor time.Time, err error) {
	if _, ok := record.DecisionID.Index(q.Text); ok {
		return q.Text, floor, nil
	}
	if q.Text == "" && (oversees(who) || q.Run != "" || view.Status(q.Status) == view.Pending) {
		return "", floor, nil
	}
	before := q.Cursor
	if !q.Until.IsZero() {
		until := record.DecisionID.Floor(q.Until.Add(time.Millisecond))
		before = min(cmp.Or(before, until), until)
	}
	err = in.read(ctx, func(tx *store.Tx) error {
		if d, _ := tx.Execution(q.Text); d != nil {
			id = d.ID
		} else {
			floor = tx.Reach(before, reach)
		}
		return nil
	})
	return id, floor, err
}

func (in *Insight) byID(ctx context.Context, who call.Caller, id string) (found Found, err error) {
	d, err := in.rt.Decision(ctx, who, id, 0)
	if refusal, ok := errors.AsType[*lifecycle.Refusal](err); ok && refusal.Code == lifecycle.CodeNotFound {
		return found, nil
	}
	if err == nil {
		found.Items = []view.Decision{d}
	}
	return found, err
}

func mentions(d view.Decision, text string) bool {
	if holds(d.Title, text) || holds(d.Context.Target, text) {
		return true
	}
	args, err := call.ParseResult(d.Signal.Args)
	return err == nil && holds(args, text)
}

// holds reports whether a string or a number in a JSON value contains lower-case text.
func holds(v any, text string) bool {
	switch v := v.(type) {
	case string:
		return strings.Contains(strings.ToLower(v), text)
	case json.Number:
		return strings.Contains(string(v), text)
	case []any:
		return slices.ContainsFunc(v, func(item any) bool { return holds(item, text) })
	case map[string]any:
		for _, item := range v {
			if holds(item, text) {
				return true
			}
		}
	}
	return false
}
