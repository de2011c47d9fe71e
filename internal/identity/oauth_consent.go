package identity

import (
	"context"
	"crypto/rand"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
)

// clientLife is how long a client acts for a person who is named as one who may.
const clientLife = 30 * 24 * time.Hour

var s256Challenge = regexp.MustCompile(`^[\w-]{43}$`)

// Consent is a client's request to act as an agent for a person.
type Consent struct {
	Client string // what it calls itself, which nothing vouches for
	// Place is the site or the application that gets the code. It is empty for this computer.
	Place  string
	Agents []AgentChoice

	who                                          call.Caller
	clientID, issuer, redirect, state, challenge string
}

// AgentChoice is an agent that a person may act through.
type AgentChoice struct {
	Name  string
	Owned bool
	Life  time.Duration
}

// allowance is a consent that waits for its client to collect it.
type allowance struct {
	Who                 call.Caller
	Client              lifecycle.Client
	Life                time.Duration
	Redirect, Challenge string
	Spent               string // the token that it was traded for
}

// Consent checks an authorisation request. A bad one is refused to the person and
// never sent back, since anyone can register any site to be sent to.
func (id *Identity) Consent(who call.Caller, query url.Values) (Consent, error) {
	c := Consent{
		who: who, clientID: query.Get("client_id"), redirect: query.Get("redirect_uri"), state: query.Get("state"), challenge: query.Get("code_challenge"),
	}
	client, known := id.registered(c.clientID)
	key, _ := redirectKey(c.redirect)
	name, twice := repeated(query)
	mistake := ""
	switch {
	case twice:
		mistake = "The client gave " + name + " twice."
	case !known:
		mistake = "This client is not registered with this Runtime. Clear its sign-in for this server, and connect again."
	case !slices.Contains(client.Redirects, key):
		mistake = "The client's redirect_uri is not one that it registered."
	case query.Get("response_type") != "code":
		mistake = "The client must ask for response_type=code."
	case query.Get("code_challenge_method") != "S256" || !s256Challenge.MatchString(c.challenge):
		mistake = "The client must use PKCE, with code_challenge_method=S256."
	case !id.isOurs(query["resource"]):
		mistake = "The client asks for a resource that is not this Runtime. Give it the address " + client.Issuer + "/mcp."
	}
	if mistake != "" {
		return Consent{}, refuse(lifecycle.CodeInvalid, mistake+" Nothing was allowed.")
	}
	c.Client, c.Place, c.issuer, c.Agents = client.Name, placeOf(c.redirect), client.Issuer, id.agentsFor(who.Name, who.Roles)
	return c, nil
}

func placeOf(redirect string) string {
	switch u, _ := url.Parse(redirect); { // It has been checked.
	case u.Scheme != "http" && u.Scheme != "https":
		return "the application that opens " + u.Scheme + ": links"
	case isLoopback(u):
		return ""
	default:
		return u.Host
	}
}

// agentsFor returns the agents that a person owns, or is listed for under oidc.agents.
// A name is checked again at every refresh. A role cannot be, so it lasts one session.
func (id *Identity) agentsFor(person string, roles []string) (choices []AgentChoice) {
	owners := id.rt.AgentOwners()
	for _, agent := range slices.Sorted(maps.Keys(owners)) {
		var listed []string
		if id.provider != nil {
			listed = id.provider.Agents[agent]
		}
		switch owned := owners[agent] == person; {
		case owned || slices.Contains(listed, person):
			choices = append(choices, AgentChoice{agent, owned, clientLife})
		case account{person, roles}.among(listed):
			choices = append(choices, AgentChoice{agent, false, id.lifetime})
		}
	}
	return choices
}

func choiceOf(choices []AgentChoice, agent string) (AgentChoice, bool) {
	if i := slices.IndexFunc(choices, func(c AgentChoice) bool { return c.Name == agent }); i >= 0 {
		return choices[i], true
	}
	return AgentChoice{}, false
}

// Allow lets the client act as an agent, and returns where to send the browser.
func (id *Identity) Allow(ctx context.Context, c Consent, agent string) (string, error) {
	choice, ok := choiceOf(c.Agents, agent)
	if !ok {
		return "", refuse(lifecycle.CodeForbidden, "Choose an agent that you own, or are listed for under oidc.agents. Nothing was allowed.")
	}
	code := rand.Text()
	return c.answer("code", code), id.allowances.put(ctx, code, allowance{
		Who: c.who, Life: choice.Life, Redirect: c.redirect, Challenge: c.challenge,
		Client: lifecycle.Client{ID: c.clientID, Name: c.Client, Place: c.Place, Agent: agent},
	})
}

// Denied returns where to send the browser of a person who said no.
func (c Consent) Denied() string { return c.answer("error", "access_denied") }

func (c Consent) answer(name, value string) string {
	query := url.Values{name: {value}, "iss": {c.issuer}}
	if c.state != "" {
		query.Set("state", c.state)
	}
	if strings.Contains(c.redirect, "?") {
		return c.redirect + "&" + query.Encode()
	}
	return c.redirect + "?" + query.Encode()
}
