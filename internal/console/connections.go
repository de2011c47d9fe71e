package console

import (
	"net/http"
	"slices"

	"github.com/runtime-os/runtimeos/internal/grant"
	"github.com/runtime-os/runtimeos/internal/identity"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
)

// OfferConnection lets people connect their own accounts at an upstream. Call it before serving.
func (c *Console) OfferConnection(u *grant.Upstream) { c.connections = append(c.connections, u) }

func (c *Console) connectionRoutes() []route {
	return []route{
		{pattern: "POST /account/connections/{id}/connect", needs: person, handle: c.atUpstream(c.connect)},
		// This GET does change something. The state that connect gave out is its guard.
		{pattern: "GET /account/connections/{id}/callback", needs: person, handle: c.atUpstream(c.connected)},
		{pattern: "POST /account/connections/{id}/disconnect", needs: person, handle: c.atUpstream(c.disconnect)},
	}
}

// connection is a row of the account page.
type connection struct {
	*grant.Upstream
	grant.Status
}

func (c *Console) connectionsOf(r *request) (rows []connection, err error) {
	for _, u := range c.connections {
		status, err := u.Status(r.Context(), r.session.Person.Name)
		if err != nil {
			return nil, err
		}
		rows = append(rows, connection{u, status})
	}
	return rows, nil
}

func (c *Console) atUpstream(handle func(*request, *grant.Upstream) error) func(*request) error {
	return func(r *request) error {
		i := slices.IndexFunc(c.connections, func(u *grant.Upstream) bool { return u.Name == r.PathValue("id") })
		if i < 0 {
			return &lifecycle.Refusal{Code: lifecycle.CodeNotFound, Message: "No upstream of this name takes people's own accounts."}
		}
		return handle(r, c.connections[i])
	}
}

func (c *Console) connect(r *request, u *grant.Upstream) error {
	// Each upstream has its own way back, so that one server's code is never sent to another.
	target, err := u.Begin(r.Context(), r.session.Person.Name, c.identity.Site(r.Request)+"/account/connections/"+u.Name+"/callback")
	if err != nil {
		return err
	}
	// A redirect would not do: the content security policy lets a form lead only to this site.
	r.w.Header().Set("Refresh", "0; url="+target)
	SignInPage(r.w, r.Request, http.StatusOK, identity.Page{Title: "Connect " + u.Name, Text: "Sign in there, and you will come back here.", Provider: target})
	return nil
}

func (c *Console) connected(r *request, u *grant.Upstream) error {
	if err := u.Finish(r.Context(), r.session.Person.Name, r.URL.Query()); err != nil {
		return c.changedAccount(r, err)
	}
	return r.redirect("/account#connections")
}

func (c *Console) disconnect(r *request, u *grant.Upstream) error {
	if err := u.Disconnect(r.Context(), r.session.Person.Name); err != nil {
		return err
	}
	return r.redirect("/account?ended=connection")
}
