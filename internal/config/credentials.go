package config

import (
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/document"
)

// DefaultHelperTimeout is how long a credential helper may take.
const DefaultHelperTimeout = 10 * time.Second

// Credentials are how the gateway proves itself to an upstream, beyond fixed
// headers. It has OAuth or a Helper, never both.
type Credentials struct {
	OAuth  *OAuth
	Helper *Helper
	TLS    ClientTLS
}

// OAuth is a client at an upstream's authorisation server.
type OAuth struct {
	TokenURL, ClientID, ClientSecret string
	// Post sends the client's secret in the form, and not as Basic authentication.
	Post   bool
	Scopes []string
	// Params are further parameters, such as an audience.
	Params map[string]string
	// AuthorizeURL is set where each person connects their own account.
	AuthorizeURL, RevokeURL string
	// ListAs is the person whose grant lists an upstream's tools, and does nothing else.
	ListAs string
}

// Personal reports whether each person connects their own account.
func (c Credentials) Personal() bool { return c.OAuth != nil && c.OAuth.AuthorizeURL != "" }

// Helper is a program that prints a principal's headers.
type Helper struct {
	Command string
	Args    []string
	Env     map[string]string
	Dir     string
	Timeout time.Duration
}

// ClientTLS holds the paths of PEM files. Any may be empty, but Cert and Key go together.
type ClientTLS struct{ Cert, Key, CA string }

var (
	credentialKeys = []string{"oauth", "credential", "tls"}
	oauthKeys      = []string{"token_url", "client_id", "client_secret", "client_auth", "scopes", "params", "authorize_url", "revoke_url", "list_as"}
	// ownParams are set by the flows themselves.
	ownParams = []string{
		"client_id", "client_secret", "scope", "grant_type", "response_type", "redirect_uri", "state",
		"code", "code_challenge", "code_challenge_method", "code_verifier", "refresh_token",
	}
)

func (f folder) readCredentials(u *Upstream, n *document.Node) {
	oauth, helper := n.Get("oauth"), n.Get("credential")
	if oauth != nil && helper != nil {
		helper.Key().Errorf(`it has both "oauth" and "credential"; keep the one that gives its token`)
	}
	if oauth != nil {
		u.Credentials.OAuth = readOAuth(u, oauth)
	}
	if helper != nil {
		u.Credentials.Helper = f.readHelper(u, helper)
	}
	if secure := n.Get("tls"); secure != nil {
		u.Credentials.TLS = f.readClientTLS(secure)
		if address, _ := expand(n.Get("url"), nil); strings.HasPrefix(strings.ToLower(address), "http://") {
			secure.Key().Errorf(`"tls" does nothing for an http:// address; make the "url" https://, or remove "tls"`)
		}
	}
}

func readOAuth(u *Upstream, n *document.Node) *OAuth {
	n.Keys(oauthKeys...)
	o := &OAuth{TokenURL: oauthURL(n.Require("token_url")), AuthorizeURL: oauthURL(n.Get("authorize_url")), RevokeURL: oauthURL(n.Get("revoke_url"))}
	o.ClientID, _ = filled(n.Require("client_id"), nil)
	o.ClientSecret, _ = filled(n.Get("client_secret"), nil)
	u.Secrets = append(append(u.Secrets, o.ClientSecret), urlSecrets(o.TokenURL)...)
	if how := n.Get("client_auth"); how != nil {
		o.Post = how.Choice("basic", "post") == "post"
	}
	o.Scopes = strings.Fields(strings.Join(filledList(n.Get("scopes")), " "))
	for _, e := range n.Get("params").Entries() {
		if slices.Contains(ownParams, e.Name) {
			e.Key.Errorf("the Runtime sets %q itself; remove it from \"params\"", e.Name)
		}
		if o.Params == nil {
			o.Params = map[string]string{}
		}
		o.Params[e.Name], _ = expand(e.Value, nil)
	}
	o.ListAs, _ = filled(n.Get("list_as"), nil)
	if n.Get("authorize_url") == nil {
		for _, key := range []string{"revoke_url", "list_as"} {
			n.Get(key).Key().Errorf(`%q is for people's own accounts; add the "authorize_url" where they sign in, or remove it`, key)
		}
	}
	return o
}

func oauthURL(n *document.Node) string {
	text, ok := filled(n, nil)
	if !ok {
		return ""
	}
	u, err := url.Parse(text)
	if err == nil && u.Hostname() != "" && u.User == nil && u.Fragment == "" {
		if u.Scheme == "https" || u.Scheme == "http" && Loopback(u.Hostname()) {
			return text
		}
	}
	n.Errorf("%q must be a whole https:// address, with no user or fragment; http:// is only for this machine", n.Key().Text())
	return ""
}

func (f folder) readHelper(u *Upstream, n *document.Node) *Helper {
	n.Keys("command", "args", "env", "cwd", "timeout")
	if n.Require("command") == nil {
		return nil
	}
	var program Upstream
	f.command(&program, n)
	u.Secrets = append(u.Secrets, secretsOf(program)...)
	h := &Helper{Command: program.Command, Args: program.Args, Env: program.Env, Dir: program.Dir, Timeout: DefaultHelperTimeout}
	if timeout := n.Get("timeout"); timeout != nil {
		if h.Timeout = duration(timeout); h.Timeout == 0 && !timeout.Failed() {
			timeout.Errorf(`"timeout" must be more than 0, such as 10s`)
		}
	}
	return h
}

func (f folder) readClientTLS(n *document.Node) (c ClientTLS) {
	n.Keys("cert", "key", "ca")
	for key, path := range map[string]*string{"cert": &c.Cert, "key": &c.Key, "ca": &c.CA} {
		if file := n.Get(key); file != nil {
			*path = f.path(file, ".")
		}
	}
	if (c.Cert == "") != (c.Key == "") {
		n.Key().Errorf(`a client certificate needs both "cert" and "key"; they may name the same file`)
	}
	return c
}
