// Package document reads YAML as people save it, into nodes that know their
// place. A reader asks a node for the type that it wants, and every mistake is
// collected, so that one run reports all of a file's mistakes.
package document

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

const (
	maxShown   = 50  // problems in one error's text
	maxExcerpt = 160 // characters of a source line
)

// Position is a place in a file. Lines and columns count characters from 1, and
// are 0 where unknown.
type Position struct {
	File         string
	Line, Column int
}

// String returns the place as "policy.yaml:31:11".
func (p Position) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	default:
		return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
	}
}

// Problem is one mistake: its place, then its cause and its fix.
type Problem struct {
	Pos     Position
	Message string
	Source  string // the line at Pos; empty if there is none to show
}

// String returns the place and the message, then the source line and a caret.
// It is safe to print to a terminal.
func (p Problem) String() string {
	head := p.Message
	if place := p.Pos.String(); place != "" {
		head = place + ": " + head
	}
	head = strings.Map(printable, head)
	if strings.TrimSpace(p.Source) == "" {
		return head
	}
	line, indent := excerpt(p.Source, p.Pos.Column)
	number := fmt.Sprintf("%5d", p.Pos.Line)
	out := head + "\n" + number + " | " + line
	if p.Pos.Column > 0 {
		out += "\n" + strings.Repeat(" ", len(number)) + " | " + strings.Repeat(" ", indent) + "^"
	}
	return out
}

// excerpt cuts a long line down to what surrounds column, and counts the
// terminal cells that come before that column.
func excerpt(source string, column int) (line string, indent int) {
	runes := []rune(strings.Map(printable, source))
	at := min(max(column-1, 0), len(runes))
	if len(runes) > maxExcerpt && at > maxExcerpt/2 {
		runes = runes[at-maxExcerpt/2:]
		runes[0], at = '…', maxExcerpt/2
	}
	if len(runes) > maxExcerpt {
		runes = append(runes[:maxExcerpt], '…')
	}
	for _, r := range runes[:at] {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.Is(unicode.Mn, r):
		case kind == width.EastAsianWide, kind == width.EastAsianFullwidth:
			indent += 2
		default:
			indent++
		}
	}
	return strings.TrimRight(string(runes), " "), indent
}

func printable(r rune) rune {
	switch {
	case r == '\t', r == '\n':
		return ' '
	case unicode.IsGraphic(r):
		return r
	default:
		return unicode.ReplacementChar
	}
}

// Problems are all the mistakes found in a file, or in several.
type Problems []Problem

// Error lists the problems, and only counts those past the first fifty.
func (ps Problems) Error() string {
	var parts []string
	for _, p := range ps[:min(len(ps), maxShown)] {
		parts = append(parts, p.String())
	}
	if len(ps) > maxShown {
		parts = append(parts, "and "+strconv.Itoa(len(ps)-maxShown)+" more")
	}
	return strings.Join(parts, "\n")
}

// Sorted returns the problems in the order of their places, without repeats.
func (ps Problems) Sorted() Problems {
	return slices.Compact(slices.SortedFunc(slices.Values(ps), func(a, b Problem) int {
		return cmp.Or(
			cmp.Compare(a.Pos.File, b.Pos.File),
			cmp.Compare(a.Pos.Line, b.Pos.Line),
			cmp.Compare(a.Pos.Column, b.Pos.Column),
			cmp.Compare(a.Message, b.Message),
		)
	}))
}

// Err returns the sorted problems as an error, or nil if there are none.
func (ps Problems) Err() error {
	if len(ps) == 0 {
		return nil
	}
	return ps.Sorted()
}
