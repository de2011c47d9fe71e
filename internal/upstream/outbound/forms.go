package outbound

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"
)

// minPart is the shortest piece of a secret that is hidden by itself.
const minPart = 8

var percentEscape = regexp.MustCompile(`%[0-9A-F]{2}`)

// formsOf returns a secret as written, and in the encodings that servers echo it in.
func formsOf(secret string) []string {
	query := url.QueryEscape(secret)
	forms := []string{
		secret, html.EscapeString(secret), hex.EncodeToString([]byte(secret)),
		query, percentEscape.ReplaceAllStringFunc(query, strings.ToLower), url.QueryEscape(query),
		strings.ReplaceAll(query, "+", "%20"), strings.ReplaceAll(query, "%2F", "/"), url.PathEscape(secret),
	}
	// JSON writers differ in what else they escape: nothing, Go's, Gson's and .NET's.
	for _, also := range []string{"", "<>&", "<>&='", "<>&+'`\""} {
		for _, format := range []string{`\u%04x`, `\u%04X`} {
			for _, ascii := range []bool{false, true} {
				escaped := escapeJSON(secret, also, format, ascii)
				forms = append(forms, escaped, strings.ReplaceAll(escaped, "/", `\/`))
			}
		}
	}
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		forms = append(forms, encoding.EncodeToString([]byte(secret)))
		// Inside a longer text it starts at any of three offsets, and shares its end characters with its neighbours.
		for offset := range 3 {
			encoded := encoding.EncodeToString(append(make([]byte, offset), secret...))
			if from, to := (offset*8+5)/6, (offset+len(secret))*8/6; to-from >= minPart {
				forms = append(forms, encoded[from:to])
			}
		}
	}
	// Logs are read a line at a time, and a key file has many.
	for line := range strings.Lines(secret) {
		if line = strings.TrimSpace(line); len(line) >= minPart {
			forms = append(forms, line)
		}
	}
	slices.Sort(forms)
	return slices.Compact(forms)
}

var shortEscapes = map[rune]string{'"': `\"`, '\\': `\\`, '\n': `\n`, '\r': `\r`, '\t': `\t`}

func escapeJSON(text, also, format string, ascii bool) string {
	var out strings.Builder
	for _, r := range text {
		switch short, ok := shortEscapes[r]; {
		case ok && !strings.ContainsRune(also, r):
			out.WriteString(short)
		case r < ' ' || r > '~' && ascii || strings.ContainsRune(also, r):
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&out, format, unit)
			}
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}
