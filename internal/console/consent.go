package console

import (
	"html/template"
	"net/http"
	"net/url"
	"time"

	"github.com/runtime-os/runtimeos/internal/identity"
)

func (c *Console) consentRoutes() []route {
	return []route{
		{pattern: "GET " + identity.AuthorizePath, needs: person, handle: c.askConsent},
		{pattern: "POST " + identity.AuthorizePath, needs: person, handle: c.answerConsent},
		{pattern: "POST /account/clients/{id}/revoke", needs: person, handle: c.revokeClient},
	}
}

type consentPage struct {
	identity.Consent
	Request string       // the client's query, which is checked again when it comes back
	Onward  template.URL // the way back to the client, once the person has answered
}

// Lasts words how long a client would act as an agent.
func (consentPage) Lasts(choice identity.AgentChoice) string {
	switch day := 24 * time.Hour; {
	case choice.Life%day == 0:
		return plural(int(choice.Life/day), "day")
	case choice.Life%time.Hour == 0:
		return plural(int(choice.Life/time.Hour), "hour")
	default:
		return plural(int(choice.Life/time.Minute), "minute")
	}
}

func (c *Console) askConsent(r *request) error {
	consent, err := c.identity.Consent(*r.session.Person, r.URL.Query())
	if err != nil {
		return err
	}
	return drawConsent(r, "Allow a client?", consentPage{Consent: consent, Request: r.URL.RawQuery})
}

func drawConsent(r *request, title string, data consentPage) error {
	p := r.page(title, data)
	p.Nav = nil
	return draw(r.w, http.StatusOK, "consent", "layout", p)
}

func (c *Console) answerConsent(r *request) error {
	query, _ := url.ParseQuery(r.PostFormValue("request")) // As when it was asked, what cannot be read is left out.
	consent, err := c.identity.Consent(*r.session.Person, query)
	if err != nil {
		return err
	}
	title, target := "Denied", consent.Denied()
	if r.PostFormValue("answer") == "allow" {
		title = "Allowed"
		if target, err = c.identity.Allow(r.Context(), consent, r.PostFormValue("agent")); err != nil {
			return err
		}
	}
	// A redirect would not do: the content security policy lets a form lead only to this site.
	r.w.Header().Set("Refresh", "0; url="+target)
	return drawConsent(r, title, consentPage{Consent: consent, Onward: template.URL(target)}) //nolint:gosec // Registration checked its scheme.
}

func (c *Console) revokeClient(r *request) error {
	if err := c.rt.RevokeClient(r.Context(), *r.session.Person, r.PathValue("id")); err != nil {
		return c.changedAccount(r, err)
	}
	return r.redirect("/account?ended=client")
}
