package config

import (
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/document"
)

// DefaultSession is how long a sign-in lasts.
const DefaultSession = 8 * time.Hour

var oidcKeys = []string{"issuer", "client_id", "client_secret", "scopes", "id_claim", "roles_claim", "admins", "auditors", "agents", "session"}

// OIDC is the provider that people sign in with.
type OIDC struct {
	Issuer       string
	ClientID     string
	ClientSecret string   // empty for a public client
	Scopes       []string // the first is openid
	IDClaim      string
	RolesClaim   string
	// Admins and Auditors hold ids and roles.
	Admins, Auditors []string
	// Agents holds, by agent, the ids and roles that may take a token of it.
	Agents  map[string][]string
	Session time.Duration
}

// readOIDC reads the section, if there is one. Without whole, it only notes that there is.
func readOIDC(n *document.Node, whole bool) *OIDC {
	if n == nil {
		return nil
	}
	o := &OIDC{Scopes: []string{"openid", "email", "profile"}, IDClaim: "email", Session: DefaultSession}
	if !whole {
		return o
	}
	n.Keys(oidcKeys...)
	var ok bool
	if o.Issuer, ok = filled(n.Require("issuer"), nil); ok && !isIssuer(o.Issuer) {
		n.Get("issuer").Errorf(`"issuer" must be the provider's https:// address, with no query; http:// is only for this machine`)
	}
	o.ClientID, _ = filled(n.Require("client_id"), nil)
	o.ClientSecret, _ = filled(n.Get("client_secret"), nil)
	if scopes := n.Get("scopes"); scopes != nil {
		given := strings.Fields(strings.Join(filledList(scopes), " "))
		o.Scopes = append(o.Scopes[:1], slices.DeleteFunc(given, func(s string) bool { return s == "openid" })...)
	}
	if claim, ok := filled(n.Get("id_claim"), nil); ok {
		o.IDClaim = claim
	}
	o.RolesClaim, _ = filled(n.Get("roles_claim"), nil)
	o.Admins, o.Auditors = filledList(n.Get("admins")), filledList(n.Get("auditors"))
	for _, e := range n.Get("agents").Entries() {
		if o.Agents == nil {
			o.Agents = map[string][]string{}
		}
		o.Agents[e.Name] = filledList(e.Value)
	}
	if session := n.Get("session"); session != nil {
		if o.Session = duration(session); o.Session == 0 && !session.Failed() {
			session.Errorf(`"session" must be more than 0, such as 8h`)
		}
	}
	return o
}

func isIssuer(text string) bool {
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.User != nil || strings.ContainsAny(text, "?#") {
		return false
	}
	return u.Scheme == "https" || u.Scheme == "http" && Loopback(u.Hostname())
}

func filledList(n *document.Node) (texts []string) {
	for _, item := range n.OneOrMore() {
		if text, ok := filled(item, nil); ok {
			texts = append(texts, text)
		}
	}
	return texts
}
