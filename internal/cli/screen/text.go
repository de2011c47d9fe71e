package screen

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/runtime-os/runtimeos/internal/prose"
)

// Safe returns text as one visible line. Control characters, direction marks
// and whatever else a terminal would obey or hide are written as escapes.
func Safe(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, `\x%02x`, text[0])
		case hidden(r):
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

// SafeJSON escapes the same characters in encoded JSON, and keeps its value.
func SafeJSON(data []byte) []byte {
	out := make([]byte, 0, len(data))
	for _, r := range string(data) {
		if r < ' ' || !hidden(r) { // Below a space there is only JSON's own white space.
			out = utf8.AppendRune(out, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return out
}

func hidden(r rune) bool {
	return !unicode.IsGraphic(r) || r >= utf8.RuneSelf &&
		unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}

func runeColumns(r rune) int {
	switch kind := width.LookupRune(r).Kind(); {
	case unicode.In(r, unicode.Mn, unicode.Me):
		return 0
	case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
		return 2
	}
	return 1
}

func columns(text string) (n int) {
	for _, r := range text {
		n += runeColumns(r)
	}
	return n
}

// wrap breaks text at spaces. A word longer than a line breaks after a comma, or anywhere.
func wrap(text string, room int) []string {
	var lines []string
	for room > 0 {
		end, space, used := 0, 0, 0
		for i, r := range text {
			if r == ' ' {
				space = i
			}
			if used += runeColumns(r); used > room {
				end = i
				break
			}
		}
		if end == 0 {
			break
		}
		if space > 0 {
			lines, text = append(lines, text[:space]), text[space+1:]
			continue
		}
		if comma := strings.LastIndexByte(text[:end], ','); comma > 0 {
			end = comma + 1
		}
		lines, text = append(lines, text[:end]), text[end:]
	}
	return append(lines, text)
}

// When returns a time as seen from now, and on the local clock.
func When(t, now time.Time) string {
	clock := t.Local().Format("2 Jan 15:04 MST")
	if t.After(now) {
		return fmt.Sprintf("in %s (%s)", span(t.Sub(now)), clock)
	}
	return fmt.Sprintf("%s ago (%s)", span(now.Sub(t)), clock)
}

func span(d time.Duration) string {
	minutes := int(d.Round(time.Minute) / time.Minute)
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	case minutes < 60:
		return fmt.Sprintf("%dm", minutes)
	case minutes >= 48*60:
		return prose.Count(minutes/(24*60), "day")
	case minutes%60 == 0:
		return fmt.Sprintf("%dh", minutes/60)
	}
	return fmt.Sprintf("%dh %dm", minutes/60, minutes%60)
}
