package mcp

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"html"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/wire"
)

const hidden = "[hidden]"

// secrets hides an upstream's credentials in what it says, as written and in
// the encodings that servers commonly echo them in.
type secrets struct {
	forms    []string
	replacer *strings.Replacer
}

func newSecrets(values []string) *secrets {
	var forms []string
	for _, value := range values {
		if strings.TrimSpace(value) == "" {
			continue
		}
		quoted := string(wire.Quote(value))
		quoted = quoted[1 : len(quoted)-1]
		forms = append(forms, value, quoted, strings.ReplaceAll(quoted, "/", `\/`),
			url.QueryEscape(value), url.PathEscape(value), html.EscapeString(value),
			base64.RawStdEncoding.EncodeToString([]byte(value)), base64.RawURLEncoding.EncodeToString([]byte(value)))
		// Logs are read a line at a time, and a key file has many.
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); len(line) >= 8 {
				forms = append(forms, line)
			}
		}
	}
	// Where one form starts another, the longer must win.
	slices.SortFunc(forms, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	forms = slices.Compact(forms)
	var pairs []string
	for _, form := range forms {
		pairs = append(pairs, form, hidden)
	}
	return &secrets{forms, strings.NewReplacer(pairs...)}
}

func (s *secrets) text(text string) string {
	if !slices.ContainsFunc(s.forms, func(form string) bool { return strings.Contains(text, form) }) {
		return text
	}
	return s.replacer.Replace(text)
}

// brief makes one short, printable line of a server's words. Hiding comes
// first, since a secret that is cut in two would no longer be found.
func (s *secrets) brief(text string) string {
	words := strings.FieldsFunc(s.text(text), func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) })
	return call.Shorten(strings.Join(words, " "), 500)
}

// json hides secrets in the strings and numbers of valid JSON, however they are
// escaped there. All else keeps its bytes.
func (s *secrets) json(raw json.RawMessage) json.RawMessage {
	if len(s.forms) == 0 {
		return raw
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(raw), jsontext.AllowInvalidUTF8(true))
	var out []byte
	copied := 0
	for {
		start := int(dec.InputOffset())
		tok, err := dec.ReadToken()
		if err != nil {
			break
		}
		if kind := tok.Kind(); kind != '"' && kind != '0' {
			continue
		}
		text := tok.String()
		if clean := s.text(text); clean != text {
			start = len(raw) - len(bytes.TrimLeft(raw[start:], ",: \t\r\n"))
			out = append(append(out, raw[copied:start]...), wire.Quote(clean)...)
			copied = int(dec.InputOffset())
		}
	}
	if out == nil {
		return raw
	}
	return append(out, raw[copied:]...)
}
