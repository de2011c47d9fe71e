package provenance

import (
	"net/netip"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/publicsuffix"

	"github.com/runtime-os/runtimeos/internal/lazy"
)

const (
	labelPattern   = `[\pL\pN_][\pL\pN\pM_-]*`
	hostPattern    = labelPattern + `(?:\.` + labelPattern + `)+`
	mailboxPattern = `[\pL\pN_][\pL\pN\pM_.%+'=-]*@` + hostPattern
	schemePattern  = `[a-zA-Z][a-zA-Z0-9+-]*`
)

var (
	hostName   = lazy.Regexp(`^` + hostPattern + `$`)
	mailbox    = lazy.Regexp(`^` + mailboxPattern + `$`)
	schemeName = lazy.Regexp(`^` + schemePattern + `$`)

	// privateEndings end host names, although no registry lists them.
	privateEndings = []string{"corp", "example", "home", "internal", "invalid", "lan", "local", "localhost", "test"}
)

// normal gives equal addresses equal text, and returns anything else as it is.
func normal(text string) string {
	if !strings.ContainsAny(text, ".:") || strings.ContainsFunc(text, unicode.IsSpace) {
		return text
	}
	if strings.Contains(text, "@") {
		if address := strings.TrimPrefix(lower(text), "mailto:"); mailbox().MatchString(address) {
			return address
		}
	}
	scheme, rest := cutScheme(text)
	authority, path := cutAuthority(rest)
	if path == "/" {
		path = ""
	}
	web := scheme == "http" || scheme == "https"
	switch {
	case strings.Contains(authority, "@"):
		return text // A user name or a password has letter case.
	case (web || scheme == "") && isHost(authority):
		return lower(authority) + path
	case web:
		// With no scheme at all, the word "alice" would vouch for http://alice.
		return "http://" + lower(authority) + path
	case scheme != "":
		return scheme + "://" + lower(authority) + path
	default:
		return text
	}
}

// cutScheme returns the scheme of a URL in lower case, or "", and what follows.
func cutScheme(text string) (scheme, rest string) {
	if scheme, rest, ok := strings.Cut(text, "://"); ok && schemeName().MatchString(scheme) {
		return lower(scheme), rest
	}
	return "", text
}

func cutAuthority(text string) (authority, path string) {
	if i := strings.IndexAny(text, `/?#\`); i >= 0 {
		return text[:i], text[i:]
	}
	return text, ""
}

// isHost tells example.com:8080 and 192.0.2.1 from report.pdf and 3.14.
func isHost(authority string) bool {
	name, port, _ := strings.Cut(lower(authority), ":")
	if strings.Trim(port, "0123456789") != "" || !hostName().MatchString(name) {
		return false
	}
	if _, err := netip.ParseAddr(name); err == nil {
		return true
	}
	ending := name[strings.LastIndexByte(name, '.')+1:]
	_, listed := publicsuffix.PublicSuffix("a." + ending)
	if !listed { // Some countries list only second levels, such as co.za.
		_, listed = publicsuffix.PublicSuffix(name)
	}
	foreign := strings.ContainsFunc(ending, func(r rune) bool { return r > unicode.MaxASCII })
	return listed || foreign || strings.HasPrefix(name, "www.") || slices.Contains(privateEndings, ending)
}

// lower leaves alone look-alikes such as the Kelvin sign, whose lower case is a
// plain k, as a mail server may read them as another letter.
func lower(text string) string {
	return strings.Map(func(r rune) rune {
		if small := unicode.ToLower(r); unicode.ToUpper(small) == r {
			return small
		}
		return r
	}, text)
}
