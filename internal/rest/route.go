package rest

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// route is a path template: literals, with one parameter between each two.
type route struct {
	literals []string
	names    []string
	// spans names the parameters that may hold several segments.
	spans map[string]bool

	folded       []string
	exact, loose func() *regexp.Regexp
}

var (
	placeholder = regexp.MustCompile(`\{([^{}/]+)\}`)
	// decoration is what some servers drop from a segment before they route it.
	decoration = regexp.MustCompile(`(?i)(\.json|\.xml|[. ]+)?(;[^/]*)?(/|$)`)
	// disguised is a dot or a separator for a server that decodes a path twice.
	disguised = regexp.MustCompile(`(?i)%(25)*(2e|2f|5c|00)`)
)

func parseRoute(template string) (*route, error) {
	if !strings.HasPrefix(template, "/") {
		template = "/" + template
	}
	r := &route{literals: placeholder.Split(template, -1), spans: map[string]bool{}}
	for _, m := range placeholder.FindAllStringSubmatch(template, -1) {
		r.names = append(r.names, m[1])
	}
	for i, literal := range r.literals {
		if strings.ContainsAny(literal, "?#{}\\") || strings.Contains(literal, "//") || strings.Contains(literal+"/", "/../") {
			return nil, errors.New(`a path cannot hold "?", "#", "..", an empty segment or a stray brace; declare parameters instead`)
		}
		r.literals[i] = unescaped(literal)
		r.folded = append(r.folded, strings.ToLower(r.literals[i]))
	}
	r.exact = sync.OnceValue(func() *regexp.Regexp { return r.compile("(?s)") })
	r.loose = sync.OnceValue(func() *regexp.Regexp { return r.compile("(?is)") })
	return r, nil
}

func (r *route) compile(flags string) *regexp.Regexp {
	pattern := flags + "^"
	for i, literal := range r.literals {
		switch pattern += regexp.QuoteMeta(strings.ToValidUTF8(literal, "\uFFFD")); {
		case i == len(r.names):
		case r.spans[r.names[i]]:
			pattern += "(.+)"
		default:
			pattern += "([^/]+)"
		}
	}
	return regexp.MustCompile(pattern + "$")
}

// mayMatch rules out most routes before their patterns are compiled or run.
func (r *route) mayMatch(folded string) bool {
	return strings.HasPrefix(folded, r.folded[0]) && strings.HasSuffix(folded, r.folded[len(r.folded)-1])
}

// beats reports whether any server would prefer r to other, for a path that both match.
func (r *route) beats(other *route) bool {
	mine, theirs := strings.Join(r.literals, "\x00"), strings.Join(other.literals, "\x00")
	a, b := strings.Split(mine, "/"), strings.Split(theirs, "/")
	if len(a) != len(b) {
		return len(a) > len(b)
	}
	fixed := func(segment string) int {
		if n := strings.Count(segment, "\x00"); n > 0 {
			return len(segment) - n
		}
		return maxFile
	}
	better := false
	for i := range a {
		if fixed(a[i]) < fixed(b[i]) {
			return false
		}
		better = better || fixed(a[i]) > fixed(b[i])
	}
	return better
}

// innerSlash stands for a slash that was escaped, and so separates nothing.
const innerSlash = "\x00"

// match returns the operation that an escaped path belongs to, and its parameters' text.
func (api *API) match(method, escaped string) (best *Operation, values []string) {
	segments := strings.Split(escaped, "/")
	for i, segment := range segments {
		plain, err := url.PathUnescape(segment)
		if err != nil || strings.Contains(plain, innerSlash) {
			return nil, nil
		}
		segments[i] = strings.ReplaceAll(plain, "/", innerSlash)
	}
	path := strings.Join(segments, "/")
	folded := strings.ToLower(path)
	for _, op := range api.byMethod[method] {
		if op.route.mayMatch(folded) && (best == nil || op.route.beats(best.route)) {
			if m := op.route.exact().FindStringSubmatch(path); m != nil {
				best, values = op, m[1:]
			}
		}
	}
	for i, value := range values {
		values[i] = strings.ReplaceAll(value, innerSlash, "/")
	}
	return best, values
}

// path fills the template, and refuses values that a server might route elsewhere.
func (op *Operation) path(args object) (string, error) {
	r := op.route
	var plain, escaped strings.Builder
	var values []string
	for i, literal := range r.literals {
		plain.WriteString(literal)
		escaped.WriteString((&url.URL{Path: literal}).EscapedPath())
		if i == len(r.names) {
			break
		}
		p := op.param(inPath, r.names[i])
		if args[p.arg] == nil {
			return "", fmt.Errorf("%q is missing", p.arg)
		}
		text, err := p.text(args[p.arg], escape)
		if err != nil {
			return "", err
		}
		value := unescaped(text)
		if err := checkSegments(value, r.spans[p.name]); err != nil {
			return "", fmt.Errorf("%q goes into the path, so it cannot %w", p.arg, err)
		}
		values = append(values, value)
		plain.WriteString(value)
		escaped.WriteString(strings.ReplaceAll(text, "%2F", "/"))
	}
	if m := r.exact().FindStringSubmatch(plain.String()); m == nil || !slices.Equal(m[1:], values) {
		return "", fmt.Errorf("an argument holds text that separates the parameters of %s", op.Path)
	}
	if len(values) > 0 {
		if other := op.rival(plain.String()); other != nil {
			return "", fmt.Errorf("they make the path that of another operation, %s %s", other.Method, other.Path)
		}
	}
	return escaped.String(), nil
}

// rival returns another operation that a server might take a path for, or nil.
func (op *Operation) rival(path string) *Operation {
	for _, spelling := range slices.Compact([]string{path, decoration.ReplaceAllString(path, "$3")}) {
		folded := strings.ToLower(spelling)
		for _, other := range op.api.byMethod[op.Method] {
			if other != op && other.route.mayMatch(folded) && other.route.loose().MatchString(spelling) && !op.route.beats(other.route) {
				return other
			}
		}
	}
	return nil
}

func checkSegments(value string, spans bool) error {
	switch {
	case strings.Contains(value, `\`), !spans && strings.Contains(value, "/"):
		return errors.New("hold a slash or a backslash")
	case disguised.MatchString(value):
		return errors.New("hold an escaped dot or slash")
	case strings.ContainsFunc(value, unicode.IsControl):
		return errors.New("hold a control character")
	}
	for segment := range strings.SplitSeq(value, "/") {
		// A matrix parameter starts with its semicolon.
		if name, _, _ := strings.Cut(strings.TrimPrefix(segment, ";"), ";"); strings.Trim(name, ". ") == "" {
			return errors.New("be empty or only dots")
		}
	}
	return nil
}

// escape leaves only the characters that mean nothing in any part of a URL.
func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }
