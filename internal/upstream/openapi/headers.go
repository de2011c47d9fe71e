package openapi

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/internal/rest"
)

// maxHeaders is how many bytes of a response's headers are kept.
const maxHeaders = 32 << 10

// These headers concern the connection to the upstream, its sign-in or its origin,
// and would be false or harmful as the Runtime's.
var (
	dropped = []string{
		"accept-ranges", "age", "alt-svc", "authentication-info", "authorization", "cache-control", "clear-site-data", "connection",
		"content-digest", "content-encoding", "content-length", "content-md5", "cookie", "date", "digest", "expires", "keep-alive", "nel",
		"permissions-policy", "pragma", "referrer-policy", "refresh", "report-to", "reporting-endpoints", "repr-digest", "server",
		"service-worker-allowed", "strict-transport-security", "trailer", "transfer-encoding", "upgrade", "vary", "via", "www-authenticate",
		"x-content-type-options", "x-frame-options", "x-powered-by", "x-sendfile", "x-xss-protection",
	}
	droppedPrefixes = []string{"access-control-", "content-security-policy", "cross-origin-", "proxy-", "runtimeos-", "set-cookie", "x-accel-"}

	linkTarget = regexp.MustCompile(`<[^<>]*>`)
)

// headers returns those of a response that pass to the agent.
func (u *Upstream) headers(asked *url.URL, all http.Header) map[string]string {
	kept, size := map[string]string{}, 0
	for name, values := range all {
		name = strings.ToLower(name)
		value := strings.Join(values, ", ")
		switch {
		case slices.Contains(dropped, name), slices.ContainsFunc(droppedPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }):
			continue
		case name == "link":
			value = linkTarget.ReplaceAllStringFunc(value, func(target string) string {
				return "<" + u.throughGateway(asked, target[1:len(target)-1]) + ">"
			})
		case name == "location", name == "content-location", name == "operation-location":
			value = u.throughGateway(asked, values[0])
		}
		if size+len(name)+len(value) <= maxHeaders {
			size += len(name) + len(value)
			kept[u.client.Scrub(name)] = u.client.Scrub(value)
		}
	}
	return kept
}

// throughGateway returns the gateway's path for an address of this API, and any other as it is.
func (u *Upstream) throughGateway(asked *url.URL, address string) string {
	to, err := asked.Parse(address)
	if err != nil || !strings.EqualFold(to.Host, u.base.Host) {
		return address
	}
	below, ok := strings.CutPrefix(to.EscapedPath(), strings.TrimSuffix(u.base.EscapedPath(), "/")+"/")
	if !ok {
		return address
	}
	fixed := u.base.Query()
	query := slices.DeleteFunc(strings.Split(to.RawQuery, "&"), func(field string) bool {
		name, _, _ := strings.Cut(field, "=")
		return fixed.Has(name)
	})
	return strings.TrimSuffix(rest.Mount+u.cfg.Name+"/"+below+"?"+strings.Join(query, "&"), "?")
}
