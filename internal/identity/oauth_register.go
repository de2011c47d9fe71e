package identity

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/runtime-os/runtimeos/internal/call"
)

const (
	maxRedirects  = 10
	maxRedirect   = 500
	maxClientName = 60
)

// browserSchemes are those that a browser handles itself, and so lead to no application.
var browserSchemes = []string{"javascript", "vbscript", "data", "blob", "file", "filesystem", "about", "view-source", "ftp", "ws", "wss", "mailto", "intent"}

// registration is a client. Its id is this, stamped, so a stranger who registers
// makes the Runtime store nothing.
type registration struct {
	Name      string   `json:"n"`
	Issuer    string   `json:"i"` // the name that it knows the Runtime by
	Redirects []string `json:"r"` // as redirectKey gives them
}

func (id *Identity) register(r *http.Request) (any, error) {
	var in struct {
		Name      string   `json:"client_name"`
		Redirects []string `json:"redirect_uris"`
		Grants    []string `json:"grant_types"`
	}
	if readJSON(r, &in) != nil {
		return nil, &oauthError{"invalid_client_metadata", "Send the client's metadata as one JSON object of at most 32 KB."}
	}
	if len(in.Grants) > 0 && !slices.Contains(in.Grants, grantTypes[0]) {
		return nil, &oauthError{"invalid_client_metadata", "grant_types must hold authorization_code. A program with no person needs an agent's token."}
	}
	if len(in.Redirects) == 0 || len(in.Redirects) > maxRedirects {
		return nil, &oauthError{"invalid_redirect_uri", fmt.Sprintf("Give from 1 to %d redirect_uris.", maxRedirects)}
	}
	words := strings.FieldsFunc(in.Name, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) })
	c := registration{Name: cmp.Or(call.Shorten(strings.Join(words, " "), maxClientName), "An unnamed client"), Issuer: id.Site(r)}
	for i, redirect := range in.Redirects {
		key, ok := redirectKey(redirect)
		if !ok {
			return nil, &oauthError{"invalid_redirect_uri", fmt.Sprintf(
				"redirect_uris[%d] must be https, http on loopback, or an application's own scheme, in at most %d characters with no user or fragment.", i, maxRedirect)}
		}
		c.Redirects = append(c.Redirects, key)
	}
	data, err := call.Marshal(c)
	payload := base64.RawURLEncoding.EncodeToString(data)
	return map[string]any{
		"client_id": payload + "." + id.rt.Stamp("client", payload), "client_name": c.Name, "redirect_uris": in.Redirects,
		"grant_types": grantTypes, "response_types": []string{"code"}, "token_endpoint_auth_method": "none",
	}, err
}

func (id *Identity) registered(clientID string) (c registration, ok bool) {
	payload, stamp, _ := strings.Cut(clientID, ".")
	data, err := base64.RawURLEncoding.DecodeString(payload)
	ok = err == nil && same(stamp, id.rt.Stamp("client", payload)) && json.Unmarshal(data, &c) == nil && id.isOurs([]string{c.Issuer})
	return c, ok
}

// redirectKey returns what two redirect addresses share exactly when they match:
// all their text, but for the port of one on loopback, which the system picks anew.
func redirectKey(text string) (key string, ok bool) {
	u, err := url.Parse(text)
	odd := strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' || r == '\\' || r == '#' })
	switch {
	case err != nil || odd || len(text) > maxRedirect || u.User != nil || u.Opaque != "" || u.Scheme == "" || slices.Contains(browserSchemes, u.Scheme):
		return "", false
	case u.Scheme == "http" && isLoopback(u):
		text = strings.Replace(text, u.Host, strings.TrimSuffix(u.Host, ":"+u.Port()), 1)
	case u.Scheme == "http", u.Scheme == "https" && u.Hostname() == "":
		return "", false
	}
	return digest(text)[:22], true
}
