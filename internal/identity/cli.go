package identity

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/view"
)

// The routes that the command line uses.
const (
	MethodsPath  = "/sign-in/methods"
	CLIPath      = "/sign-in/cli"
	CLITokenPath = "/sign-in/cli/token" //nolint:gosec // A path.
)

// Methods says how people sign in.
type Methods struct {
	Provider bool   `json:"provider"`
	URL      string `json:"url"` // where browsers go
}

// CLIRequest is a command's request for a token.
type CLIRequest struct {
	Port      int    // on 127.0.0.1, where the browser delivers the code
	State     string // comes back with the code
	Challenge string // the S256 digest of the verifier that collects the token
	Agent     string // empty for the person's own token
}

// CLIClaim trades a code for its token.
type CLIClaim struct {
	Code     string `json:"code"`
	Verifier string `json:"verifier"`
}

// URL returns what the person opens.
func (c CLIRequest) URL(base string) string {
	query := url.Values{"port": {strconv.Itoa(c.Port)}, "state": {c.State}, "challenge": {c.Challenge}}
	if c.Agent != "" {
		query.Set("agent", c.Agent)
	}
	return base + CLIPath + "?" + query.Encode()
}

var randomText = regexp.MustCompile(`^[\w-]{16,64}$`)

func (c CLIRequest) check() error {
	if c.Port < 1024 || c.Port > 65535 || !randomText.MatchString(c.State) || !randomText.MatchString(c.Challenge) || len(c.Agent) > 256 {
		return refuse(lifecycle.CodeInvalid, "This address is incomplete. Run runtimeos login again, and open all that it prints.")
	}
	return nil
}

// grant is a token that a command may get for an account.
type grant struct {
	CLIRequest
	Person string
	Roles  []string
}

func (g grant) account() account { return account{g.Person, g.Roles} }

func (id *Identity) methods(w http.ResponseWriter, r *http.Request) {
	id.answer(w, r, Methods{Provider: id.provider != nil, URL: BrowserURL(id.base.String())}, nil)
}

// startCLI asks the provider even if the browser is signed in, so that one
// session can never be traded for a later one.
func (id *Identity) startCLI(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	c := CLIRequest{State: query.Get("state"), Challenge: query.Get("challenge"), Agent: query.Get("agent")}
	c.Port, _ = strconv.Atoi(query.Get("port")) // check refuses zero.
	if err := c.check(); err != nil {
		id.fail(w, r, err)
		return
	}
	id.begin(w, r, flow{CLI: &c})
}

// offer asks the person whether the command may have the token.
func (id *Identity) offer(w http.ResponseWriter, r *http.Request, g grant) error {
	if err := g.check(); err != nil {
		return err
	}
	what := fmt.Sprintf("read, approve and reject as %s", g.Person)
	if g.Agent != "" {
		if !g.account().among(id.provider.Agents[g.Agent]) {
			deliver(w, g, url.Values{"error": {"forbidden"}})
			return refuse(lifecycle.CodeForbidden, "You may not take a token of this agent. An admin can list you, or a role of yours, under oidc.agents in the configuration.")
		}
		what = fmt.Sprintf("act as the agent %s, on behalf of %s", g.Agent, g.Person)
	}
	ticket := rand.Text()
	if err := id.offers.put(r.Context(), ticket, g); err != nil {
		return err
	}
	id.draw(w, r, http.StatusOK, Page{
		Title:  "Sign in the command line?",
		Text:   fmt.Sprintf("A program on this computer asks to %s, for %s. Allow it only if you have just run runtimeos login. If not, close this page.", what, document.FormatDuration(id.lifetime)),
		Action: CLIPath, Button: "Allow", Fields: map[string]string{"ticket": ticket},
	})
	return nil
}

func (id *Identity) confirmCLI(w http.ResponseWriter, r *http.Request) {
	g, err := id.offers.take(r.Context(), r.PostFormValue("ticket"), refuse(lifecycle.CodeInvalid, "This request has been answered or has expired. Run runtimeos login again."))
	if err != nil {
		id.fail(w, r, err)
		return
	}
	code := rand.Text()
	if err := id.codes.put(r.Context(), code, g); err != nil {
		id.fail(w, r, err)
		return
	}
	deliver(w, g, url.Values{"code": {code}})
	id.draw(w, r, http.StatusOK, Page{Title: "Allowed", Text: "Go back to your terminal."})
}

// deliver sends the browser on to the command. A redirect would not do: the
// content security policy lets a form lead only to this site.
func deliver(w http.ResponseWriter, g grant, answer url.Values) {
	answer.Set("state", g.State)
	w.Header().Set("Refresh", fmt.Sprintf("0; url=http://127.0.0.1:%d/?%s", g.Port, answer.Encode()))
}

func (id *Identity) collect(w http.ResponseWriter, r *http.Request) {
	token, err := id.tokenFor(r)
	id.answer(w, r, token, err)
}

func (id *Identity) tokenFor(r *http.Request) (view.Token, error) {
	var c CLIClaim
	if err := readJSON(r, &c); err != nil {
		return view.Token{}, err
	}
	wrong := refuse(lifecycle.CodeUnauthorized, "The code is used, expired or another command's. Run runtimeos login again.")
	g, err := id.codes.take(r.Context(), c.Code, wrong)
	if err != nil {
		return view.Token{}, err
	}
	if !same(digest(c.Verifier), g.Challenge) {
		return view.Token{}, wrong
	}
	who := id.as(call.RolePerson, g.account())
	if g.Agent != "" {
		who.Role, who.Name, who.Principal, who.Roles = call.RoleAgent, g.Agent, g.Person, nil
	}
	return id.rt.SignIn(r.Context(), who)
}
