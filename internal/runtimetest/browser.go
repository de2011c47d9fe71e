package runtimetest

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/identity"
	"github.com/runtime-os/runtimeos/internal/view"
)

// Link returns a one-time sign-in link at URL, for a person, an auditor or an
// admin. For passkeys, open identity.BrowserURL of it.
func (in *Instance) Link(role call.Role, name string) string {
	in.t.Helper()
	return identity.Link(in.URL, Post[view.Token](in.Admin, "/v1/links", Object{"role": role, "name": name}).Token)
}

// Browser is an HTTP client with cookies. It follows no redirect.
type Browser struct {
	*http.Client
	rt *Runtime
}

// Page is what a Browser was sent.
type Page struct {
	Status int
	Header http.Header
	Body   string
}

// Browser returns one that is signed out.
func (rt *Runtime) Browser() *Browser {
	rt.t.Helper()
	jar, err := cookiejar.New(nil)
	rt.must(err)
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Browser{rt: rt, Client: &http.Client{Jar: jar, Timeout: patience, Transport: rt.http.Transport, CheckRedirect: stay}}
}

// SignIn returns a Browser that has used a link for a person, an auditor or an admin.
func (rt *Runtime) SignIn(role call.Role, name string) *Browser {
	rt.t.Helper()
	return rt.Browser().Use(rt.Link(role, name))
}

// Use spends a link, and returns b.
func (b *Browser) Use(link string) *Browser {
	b.rt.t.Helper()
	address, key, _ := strings.Cut(link, "?key=")
	if page := b.Submit(address, url.Values{"key": {key}}); page.Status != http.StatusSeeOther {
		b.rt.t.Fatalf("the link gave %d: %s", page.Status, page.Body)
	}
	return b
}

// Session returns who is signed in, or nil.
func (b *Browser) Session() *identity.Session {
	b.rt.t.Helper()
	r, err := http.NewRequest(http.MethodGet, b.rt.URL, nil)
	b.rt.must(err)
	for _, cookie := range b.Jar.Cookies(r.URL) {
		r.AddCookie(cookie)
	}
	s, err := b.rt.server.Identity().Session(r)
	b.rt.must(err)
	return s
}

// Open gets a path of the Runtime's, or a whole URL.
func (b *Browser) Open(path string) Page {
	b.rt.t.Helper()
	return b.Send(http.MethodGet, path, "")
}

// Submit posts a form. Unless it has a csrf field, it gains the session's.
func (b *Browser) Submit(path string, form url.Values) Page {
	b.rt.t.Helper()
	body := form.Encode()
	if s := b.Session(); s != nil && !form.Has("csrf") {
		body += "&csrf=" + s.CSRF
	}
	return b.Send(http.MethodPost, path, body, "Content-Type", "application/x-www-form-urlencoded")
}

// Send makes a request just as it is given, with headers as pairs of a name and a value.
func (b *Browser) Send(method, path, body string, headers ...string) Page {
	b.rt.t.Helper()
	if strings.HasPrefix(path, "/") {
		path = b.rt.URL + path
	}
	r, err := http.NewRequest(method, path, strings.NewReader(body))
	b.rt.must(err)
	for i := 0; i+1 < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	response, err := b.Do(r)
	b.rt.must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	b.rt.must(err)
	return Page{response.StatusCode, response.Header, string(text)}
}
