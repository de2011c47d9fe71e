package provenance

import (
	"strings"

	"github.com/runtime-os/runtimeos/internal/lazy"
)

// link matches a URL with a scheme, an e-mail address, or what may be a host.
// Browsers forgive missing and backward slashes after http:, so it does too.
var link = lazy.Regexp(
	`((?:` + schemePattern + `://|(?i:https?):).+)` +
		`|(` + mailboxPattern + `)` +
		`|(` + hostPattern + `(?::\d+)?)([/?#].*)?`)

// Links returns the URLs, hosts and e-mail addresses in text, as written, once
// each and in order. A file name that could be a host, such as notes.md, counts.
func Links(text string) []string {
	var links []string
	seen := map[string]bool{}
	// Markup ends a link where white space does not.
	text = strings.NewReplacer("](", " ", "<", " ", ">", " ", `"`, " ").Replace(text)
	for word := range strings.FieldsSeq(text) {
		if !strings.ContainsAny(word, ".:") {
			continue
		}
		linksIn(word, func(found string) {
			if found = trim(found); !seen[found] {
				seen[found] = true
				links = append(links, found)
			}
		})
	}
	return links
}

func linksIn(word string, emit func(string)) {
	for _, m := range link().FindAllStringSubmatch(word, -1) {
		whole, host, path := m[0], m[3], m[4]
		if host != "" && path == "" { // Emphasis or a dash around it is not part of it.
			host = strings.Trim(host, "_-")
			whole = host
		}
		// Anything dotted with a path may hide a link, unless it is a sum such as 1.5/2.
		mayHide := len(trim(path)) > 1 && strings.Trim(trim(whole), "0123456789./") != ""
		if m[3] == "" || isHost(host) || mayHide {
			emit(whole)
		}
	}
}
