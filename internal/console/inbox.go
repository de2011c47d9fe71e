package console

import (
	"net/url"
	"strconv"

	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/view"
)

// inboxPageSize is as many cards as someone decides in a sitting.
const inboxPageSize = 10

func (c *Console) inboxRoutes() []route {
	return []route{
		{pattern: "GET /{$}", handle: c.inbox, nav: "Inbox"},
		{pattern: "GET /events", handle: c.events},
		{pattern: "GET /decisions/{id}", handle: c.decision},
		{pattern: "GET /decisions/{id}/receipt", handle: c.downloadReceipt},
		{pattern: votePattern, needs: person, handle: c.vote},
		{pattern: "POST /decisions/{id}/challenge", needs: person, handle: c.challenge},
		{pattern: "POST /decisions/{id}/settle", handle: c.settle},
		{pattern: "GET /runs/{id}", handle: c.run},
	}
}

type inboxPage struct {
	view.Inbox
	Cards         []*card
	Done          *card // what the last vote or settlement was about
	OnlyUnsettled bool
	Everyones     bool
	// Newest and Older are the paths of other pages, if there are any.
	Newest, Older string
	Events        string
}

func (c *Console) inbox(r *request) error {
	query := r.URL.Query()
	filter := lifecycle.InboxFilter{Unsettled: query.Has("unsettled"), Paging: lifecycle.Paging{Cursor: query.Get("before"), Limit: inboxPageSize}}
	inbox, err := c.rt.Inbox(r.Context(), r.callers(), filter)
	if err != nil {
		return err
	}
	p := inboxPage{Inbox: inbox, OnlyUnsettled: filter.Unsettled, Everyones: r.session.Overseer != nil}
	watched := url.Values{"since": {strconv.FormatInt(inbox.Size, 10)}}
	for _, item := range inbox.Items {
		p.Cards = append(p.Cards, r.card(item, true))
		watched.Add("id", item.ID)
	}
	if id := query.Get("done"); id != "" {
		done, _, err := c.rt.Card(r.Context(), r.callers(), id)
		if _, _, isRefusal := refused(err); err == nil {
			p.Done = r.card(done, true)
			watched.Add("id", id)
		} else if !isRefusal {
			return err
		}
	}
	p.Events = "/events?" + watched.Encode()
	first, older := "/", "/?before="
	if filter.Unsettled {
		first, older = "/?unsettled", "/?unsettled&before="
	}
	if filter.Cursor != "" {
		p.Newest = first
	}
	if inbox.Next != "" {
		p.Older = older + inbox.Next
	}
	return r.render("inbox", "Inbox", p)
}
