package console

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/prose"
	"github.com/runtime-os/runtimeos/internal/view"
)

const (
	accountPageSize = 100
	// fieldTime is how a datetime-local field spells a time.
	fieldTime = "2006-01-02T15:04"
)

func (c *Console) accountRoutes() []route {
	return []route{
		{pattern: "GET /account", handle: c.account, nav: "Account"},
		{pattern: "POST /account/deputies", needs: person, handle: c.nameDeputy},
		{pattern: "POST /account/deputies/{id}/end", handle: c.ending((*lifecycle.Runtime).EndDeputy, "deputy")},
		{pattern: "POST /account/standings/{id}/revoke", handle: c.ending((*lifecycle.Runtime).RevokeStanding, "standing")},
		{pattern: "POST /account/passkeys/{id}/remove", handle: c.ending((*lifecycle.Runtime).RemovePasskey, "passkey")},
	}
}

// endedWords says what was done, by the kind of thing that was ended.
var endedWords = map[string]string{
	"deputy":     "The deputy was removed.",
	"standing":   "The standing approval was revoked.",
	"passkey":    "The passkey was removed.",
	"client":     "The client was revoked, and its waiting calls were stopped.",
	"connection": "The account was disconnected.",
}

type accountPage struct {
	Person, Overseer *call.Caller
	Me               string // the person's id, if there is one
	Admin            bool
	Roles            []string
	AmountLimits     []string
	Colleagues       []string
	Connections      []connection
	Clients          []lifecycle.Client
	Passkeys         []view.Passkey
	Deputies         view.Page[view.Deputy]
	Standings        view.Page[view.Standing]
	Refusal, Done    string
	Typed            url.Values
}

// MayEnd reports whether to offer to end what concerns these people.
func (p accountPage) MayEnd(people ...string) bool { return p.Admin || slices.Contains(people, p.Me) }

// Left returns what remains of a standing approval.
func (accountPage) Left(s view.Standing) string {
	words := prose.Number(s.Count-s.Calls) + " of " + plural(s.Count, "call")
	total, err := call.ParseDecimal(s.Total)
	spent, spentErr := call.ParseDecimal(s.Spent)
	if err != nil || spentErr != nil {
		return words
	}
	return words + ", " + figure(total.Sub(spent), s.Currency) + " of " + money(total, s.Currency)
}

func (c *Console) account(r *request) error { return c.drawAccount(r, http.StatusOK, "") }

func (c *Console) drawAccount(r *request, status int, refusal string) (err error) {
	p := accountPage{Person: r.session.Person, Overseer: r.session.Overseer, Admin: admin.metBy(r.session), Refusal: refusal, Typed: r.PostForm}
	ctx, who, query := r.Context(), r.reader(), r.URL.Query()
	p.Done = endedWords[query.Get("ended")]
	if p.Passkeys, err = c.rt.Passkeys(ctx, who); err != nil {
		return err
	}
	if p.Deputies, err = c.rt.Deputies(ctx, who, lifecycle.Paging{Cursor: query.Get("deputies"), Limit: accountPageSize}); err != nil {
		return err
	}
	if p.Standings, err = c.rt.Standings(ctx, who, lifecycle.Paging{Cursor: query.Get("standings"), Limit: accountPageSize}); err != nil {
		return err
	}
	if p.Person != nil {
		if p.Connections, err = c.connectionsOf(r); err != nil {
			return err
		}
		if p.Clients, err = c.rt.Clients(ctx, *p.Person); err != nil {
			return err
		}
		profile := c.rt.Profile(*p.Person)
		p.Me, p.Roles, p.Colleagues = p.Person.Name, profile.Roles, profile.Colleagues
		for _, currency := range slices.Sorted(maps.Keys(profile.AmountLimit)) {
			p.AmountLimits = append(p.AmountLimits, money(profile.AmountLimit[currency], currency))
		}
	}
	return r.renderStatus(status, "account", "Account", p)
}

// changedAccount returns to the page, with the refusal in place if there was one.
func (c *Console) changedAccount(r *request, err error) error {
	if err == nil {
		return r.redirect("/account")
	}
	if words, status, ok := refused(err); ok {
		return c.drawAccount(r, status, words)
	}
	return err
}

func (c *Console) ending(end func(*lifecycle.Runtime, context.Context, call.Caller, string) error, kind string) func(*request) error {
	return func(r *request) error {
		if err := end(c.rt, r.Context(), r.actor(), r.PathValue("id")); err != nil {
			return c.changedAccount(r, err)
		}
		return r.redirect("/account?ended=" + kind)
	}
}

func (c *Console) nameDeputy(r *request) (err error) {
	zone := c.insight.Now().Location()
	named := lifecycle.DeputyRequest{Deputy: strings.TrimSpace(r.PostFormValue("deputy"))}
	if from := r.PostFormValue("from"); from != "" {
		if named.From, err = time.ParseInLocation(fieldTime, from, zone); err != nil {
			return c.changedAccount(r, invalid("Give the start as a date and a time, such as 2027-01-04T09:00, or leave it empty."))
		}
	}
	if named.Until, err = time.ParseInLocation(fieldTime, r.PostFormValue("until"), zone); err != nil {
		return c.changedAccount(r, invalid("Give the end as a date and a time, such as 2027-01-08T18:00."))
	}
	_, err = c.rt.NameDeputy(r.Context(), r.voter(), named)
	return c.changedAccount(r, err)
}
