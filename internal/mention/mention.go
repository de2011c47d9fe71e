// Package mention finds a value in JSON or text as a person would mean it: as a whole
// word or address, in any letter case, and however it was escaped.
package mention

import (
	"bytes"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/runtime-os/runtimeos/internal/lazy"
)

// MinLength is the length below which a value turns up in bodies by chance.
const MinLength = 3

var escapes = lazy.Regexp(`(%[0-9a-f]{2})+`)

// Matcher finds any of several values. The zero value finds none.
type Matcher struct {
	values []string
	// marks are a part of each value that JSON never escapes, so most bodies need no parsing.
	marks [][]byte
}

// Of returns a Matcher for those of the values that have MinLength characters.
func Of(values []string) (m Matcher) {
	for _, value := range values {
		if value = strings.ToLower(strings.TrimSpace(value)); utf8.RuneCountInString(value) < MinLength {
			continue
		}
		words := append(strings.FieldsFunc(value, func(r rune) bool { return !inWord(r) }), "")
		m.values = append(m.values, value)
		m.marks = append(m.marks, []byte(slices.MaxFunc(words, func(a, b string) int { return len(a) - len(b) })))
	}
	return m
}

// InJSON reports whether any text, number or uncommon key of a body mentions a value.
func (m Matcher) InJSON(body []byte) bool {
	if len(m.values) == 0 || body == nil {
		return false
	}
	lower := bytes.ToLower(body)
	if !slices.ContainsFunc(m.marks, func(mark []byte) bool { return bytes.Contains(lower, mark) }) {
		return false
	}
	tokens := json.NewDecoder(bytes.NewReader(body))
	tokens.UseNumber()
	for {
		token, err := tokens.Token()
		if err != nil {
			return false
		}
		if number, ok := token.(json.Number); ok && slices.Contains(m.values, string(number)) {
			return true
		}
		text, ok := token.(string)
		if !ok || isTime(text) {
			continue
		}
		// A name that could be one of a record's own fields says nothing of anyone.
		if bytes.HasPrefix(body[tokens.InputOffset():], []byte(":")) && strings.Trim(text, "abcdefghijklmnopqrstuvwxyz_") == "" {
			continue
		}
		// A tool's result is often JSON inside a text, with escapes of its own.
		if m.InText(text) || strings.Contains(text, `\`) && m.InJSON([]byte(text)) {
			return true
		}
	}
}

func isTime(text string) bool {
	_, err := time.Parse(time.RFC3339Nano, text)
	return err == nil
}

// InText reports whether text mentions a value.
func (m Matcher) InText(text string) bool {
	text = strings.ToLower(text)
	if strings.Contains(text, "%") { // A URL may hold it.
		text += " " + strings.ToLower(escapes().ReplaceAllStringFunc(text, func(escaped string) string {
			plain, _ := url.PathUnescape(escaped) // The pattern admits only what unescapes.
			return plain
		}))
	}
	return slices.ContainsFunc(m.values, func(value string) bool { return In(text, value) })
}

func inWord(c rune) bool { return 'a' <= c && c <= 'z' || '0' <= c && c <= '9' }

// In reports whether value stands in text, and not as part of a longer word
// or address. Both are in lower case.
func In(text, value string) bool {
	goesOn := func(at, step int) bool {
		if at >= 0 && at < len(text) && strings.Contains(value, "@") && strings.IndexByte(".-_+", text[at]) >= 0 {
			at += step
		}
		return at >= 0 && at < len(text) && inWord(rune(text[at]))
	}
	for from := 0; value != ""; from++ {
		at := strings.Index(text[from:], value)
		if at < 0 {
			break
		}
		if from += at; !goesOn(from-1, -1) && !goesOn(from+len(value), 1) {
			return true
		}
	}
	return false
}
