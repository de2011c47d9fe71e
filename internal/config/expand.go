package config

import (
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/lazy"
)

var (
	reference    = lazy.Regexp(`\$\$\{|\$\{([^}]*)(\}?)`)
	variableName = lazy.Regexp(`^[A-Za-z_]\w*$`)
)

// expand returns a scalar with each ${NAME} replaced, once, and whether it could
// be read. If found is not nil, it gains the environment's values that may be secret.
func expand(n *document.Node, found *[]string) (string, bool) {
	text := n.Text()
	var out strings.Builder
	end := 0
	for _, m := range reference().FindAllStringSubmatchIndex(text, -1) {
		out.WriteString(text[end:m[0]])
		end = m[1]
		if m[2] < 0 {
			out.WriteString("${")
			continue
		}
		name, closed := text[m[2]:m[3]], m[4] < m[5]
		value, set := os.LookupEnv(name)
		switch {
		case !closed || !variableName().MatchString(name):
			n.ErrorAt(utf8.RuneCountInString(text[:m[0]]), "write ${NAME}, with only letters, digits and _ in the name, to read the environment, or $${ for a plain ${")
		case !set:
			n.ErrorAt(utf8.RuneCountInString(text[:m[0]]), "the environment has no %s; set it, or write $${ for a plain ${", name)
		case found != nil && !ordinary(name, value):
			*found = append(*found, value)
		}
		out.WriteString(value)
	}
	out.WriteString(text[end:])
	if strings.ContainsRune(out.String(), 0) {
		n.Errorf("this value holds a NUL character; remove it")
	}
	return out.String(), n != nil && !n.Failed()
}

// filled is expand for a value that is trimmed, and must not be empty.
func filled(n *document.Node, found *[]string) (string, bool) {
	text, ok := expand(n, found)
	if text = strings.TrimSpace(text); ok && text == "" {
		n.Errorf("%q is empty; give it a value, or remove it", n.Key().Text())
		return "", false
	}
	return text, ok
}

func duration(n *document.Node) time.Duration {
	if n.Kind() != document.Scalar {
		return n.Duration()
	}
	text, ok := filled(n, nil)
	if !ok {
		return 0
	}
	d, err := document.ParseDuration(text)
	if err != nil {
		n.Errorf("%v", err)
	}
	return d
}
