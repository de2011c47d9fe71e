// Package screen writes text for people. Text that came from an agent, a server
// or a file cannot move the cursor, change direction or begin a line of its own.
package screen

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// maxWidth keeps lines readable on a wide terminal.
const maxWidth = 100

// Style is a way of showing text on a terminal.
type Style string

// The styles. Colour never carries a meaning that the words do not.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "1;31"
	Green  Style = "1;32"
	Yellow Style = "1;33"
	Cyan   Style = "36"
)

// Screen is an output stream that knows whether a person is watching it.
type Screen struct {
	io.Writer
	// Width is the column at which text wraps. It is 0, for never, off a terminal.
	Width int

	terminal, colour bool
	margin           string
}

// New returns a Screen on w. It uses colour only on a terminal, and never with NO_COLOR.
func New(w io.Writer) *Screen {
	s := &Screen{Writer: w}
	f, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(f.Fd())) {
		return s
	}
	s.terminal = os.Getenv("TERM") != "dumb" && enableEscapes(f)
	s.colour = s.terminal && os.Getenv("NO_COLOR") == ""
	s.Width = 79
	if columns, _, err := term.GetSize(int(f.Fd())); err == nil && columns > 0 {
		s.Width = min(columns-1, maxWidth)
	}
	return s
}

// Terminal reports whether a person is watching, on a screen that can redraw a line.
func (s *Screen) Terminal() bool { return s.terminal }

// File returns the regular file that the stream goes to, or nil.
func (s *Screen) File() *os.File {
	if f, ok := s.Writer.(*os.File); ok {
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
			return f
		}
	}
	return nil
}

// Indented returns the same screen with a wider left margin.
func (s *Screen) Indented(columns int) *Screen {
	inner := *s
	inner.margin += strings.Repeat(" ", columns)
	return &inner
}

// Paint returns text made Safe, in a style.
func (s *Screen) Paint(style Style, text string) string {
	text = Safe(text)
	if !s.colour || style == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

// Line prints one line as it is. Pass foreign text through Safe or Paint first.
func (s *Screen) Line(format string, args ...any) {
	fmt.Fprintln(s, s.margin+fmt.Sprintf(format, args...))
}

// Blank prints an empty line.
func (s *Screen) Blank() { fmt.Fprintln(s) }

// Text prints a paragraph, made Safe and wrapped.
func (s *Screen) Text(indent int, style Style, text string) {
	s.Hang(strings.Repeat(" ", indent), Plain, style, text)
}

// Hang prints text after a label, both made Safe. The text wraps under itself,
// so that padding cannot push part of it to the start of a line.
func (s *Screen) Hang(label string, labelStyle, style Style, text string) {
	indent := columns(Safe(label))
	room := 0
	if s.Width > 0 {
		room = max(s.Width-len(s.margin)-indent, 10)
	}
	lead := s.Paint(labelStyle, label)
	for _, line := range wrap(Safe(text), room) {
		s.Line("%s%s", lead, s.Paint(style, line))
		lead = strings.Repeat(" ", indent)
	}
}

// Field prints an indented label and its value.
func (s *Screen) Field(label, value string) {
	s.Hang(fmt.Sprintf("  %-10s ", label), Dim, Plain, value)
}

// Command prints a command to paste. It is never wrapped.
func (s *Screen) Command(indent int, command string) {
	s.Line("%s%s", strings.Repeat(" ", indent), s.Paint(Cyan, command))
}

// Table prints rows in columns, made Safe. The first row is the heading.
func (s *Screen) Table(rows [][]string) {
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], columns(Safe(cell)))
		}
	}
	style := Dim
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			cell = Safe(cell)
			line.WriteString(cell + strings.Repeat(" ", widths[i]-columns(cell)+2))
		}
		s.Line("%s", s.Paint(style, strings.TrimRight(line.String(), " ")))
		style = Plain
	}
}
