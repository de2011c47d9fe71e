package console

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html/template"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/insight"
	"github.com/runtime-os/runtimeos/internal/prose"
)

// functions are what every template may call.
var functions = template.FuncMap{
	"text":     isolated,
	"exact":    exact,
	"lines":    lines,
	"plain":    insight.Spell,
	"short":    func(n int, s string) string { return call.Shorten(s, n) },
	"money":    money,
	"figure":   figure,
	"sentence": sentence,
	"number":   func(n any) string { return prose.Grouped(fmt.Sprint(n)) },
	"plural":   plural,
	"duration": spoken,
	"ago":      ago,
	"when":     when,
	"status":   Status,
	"join":     strings.Join,
}

// isolated returns anyone's text as HTML in which it is only text: its direction
// cannot reach its neighbours, and each unseen character is spelt out.
func isolated(text string) template.HTML { return exact(strings.ReplaceAll(text, "\r\n", "\n")) }

// exact is isolated for what would be sent, where every carriage return is spelt out too.
func exact(text string) template.HTML {
	var out strings.Builder
	out.WriteString(`<bdi>`)
	from := 0
	for i, r := range text {
		if insight.Unseen(r) {
			fmt.Fprintf(&out, `%s<span class="unseen">U+%04X</span>`, template.HTMLEscapeString(text[from:i]), r)
			from = i + len(string(r))
		}
	}
	out.WriteString(template.HTMLEscapeString(text[from:]) + `</bdi>`)
	return template.HTML(out.String()) //nolint:gosec // Every part of the text was escaped.
}

// shownLines is the most lines that a value's breaks may make, so that they push nothing out of sight.
const shownLines = 8

// lines is exact for a value in a row, with a mark at each line break.
func lines(text string) template.HTML {
	const mark = `<span class="unseen" role="img" aria-label="line break">↵</span>`
	marked := strings.ReplaceAll(string(exact(text)), "\n", mark)
	return template.HTML(strings.Replace(marked, mark, mark+"\n", shownLines-1)) //nolint:gosec // The text was escaped by exact.
}

// indented lays JSON out, keeping its digits and its order.
func indented(raw json.RawMessage) string {
	var out bytes.Buffer
	if json.Indent(&out, raw, "", "  ") != nil {
		return string(raw)
	}
	return out.String()
}

// money, figure and plural are prose's, for the many types that a template holds a number in.
func money(amount any, currency string) string { return prose.Money(fmt.Sprint(amount), currency) }

func figure(amount any, currency string) string { return prose.Figure(fmt.Sprint(amount), currency) }

func plural(n any, noun string) string {
	if count := fmt.Sprint(n); count != "1" {
		return prose.Grouped(count) + " " + noun + "s"
	}
	return "1 " + noun
}

// sentence gives an error's words a capital and a full stop.
func sentence(words string) string {
	if words != "" && 'a' <= words[0] && words[0] <= 'z' {
		words = strings.ToUpper(words[:1]) + words[1:]
	}
	return strings.TrimSuffix(words, ".") + "."
}

// spoken gives a length of time in its largest unit that says enough.
func spoken(d time.Duration) string {
	switch d = d.Abs(); {
	case d < time.Minute:
		return fmt.Sprintf("%d s", d/time.Second)
	case d.Round(time.Minute) < time.Hour || d > time.Hour+time.Minute && d < 100*time.Minute:
		return fmt.Sprintf("%d min", d.Round(time.Minute)/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%d h", d.Round(time.Hour)/time.Hour)
	default:
		return fmt.Sprintf("%d days", d.Round(24*time.Hour)/(24*time.Hour))
	}
}

// ago tells a time by its distance from now, before or after.
func ago(now, t time.Time) template.HTML {
	d := now.Sub(t)
	words := spoken(d) + " ago"
	if d < 0 {
		words = "in " + spoken(d)
	} else if d < 5*time.Second {
		words = "just now"
	}
	return timeElement(now, t, "relative", words)
}

// when tells a time by the clock, in now's zone.
func when(now, t time.Time) template.HTML {
	layout := "2 Jan 15:04:05"
	if t.In(now.Location()).Year() != now.Year() {
		layout = "2 Jan 2006 15:04"
	}
	return timeElement(now, t, "clock", t.In(now.Location()).Format(layout))
}

func timeElement(now, t time.Time, class, words string) template.HTML {
	if t.IsZero() {
		return "never"
	}
	full := template.HTMLEscapeString(t.In(now.Location()).Format("Mon 2 Jan 2006 15:04:05 MST"))
	//nolint:gosec // Only formatted times.
	return template.HTML(fmt.Sprintf(`<time class="%s" datetime="%s" title="%s">%s</time>`, class, t.UTC().Format(time.RFC3339), full, words))
}
