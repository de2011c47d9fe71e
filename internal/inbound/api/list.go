package api

import (
	"context"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/view"
)

type paging struct {
	Cursor string `json:"cursor,omitempty" doc:"The next of the page before."`
	Limit  int    `json:"limit,omitempty" minimum:"1" doc:"The most items to return, up to 1000. A page may hold fewer, and still have a next."`
}

// check refuses a cursor that is not an id of this kind, since the empty page
// that it would yield reads as the end of the list.
func (p paging) check(kind record.Prefix) error {
	if _, ok := kind.Index(p.Cursor); !ok && p.Cursor != "" {
		return p.foreign()
	}
	return nil
}

func (p paging) foreign() error {
	return invalid(`The cursor %s is not from this list. Send the "next" of the page before, or no cursor.`, quote(p.Cursor))
}

// list serves a list whose cursors are ids of one kind.
func list[T any](kind record.Prefix, read func(context.Context, call.Caller, lifecycle.Paging) (view.Page[T], error),
) func(context.Context, *request[paging]) (view.Page[T], error) {
	return func(ctx context.Context, r *request[paging]) (view.Page[T], error) {
		if err := r.in.check(kind); err != nil {
			return view.Page[T]{}, err
		}
		return read(ctx, r.who, lifecycle.Paging(r.in))
	}
}
