package document

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/goccy/go-yaml/token"
)

// style is how a scalar is written.
type style uint8

const (
	plain  style = iota
	tagged       // plain, after !!str
	singleQuoted
	doubleQuoted
	block
)

// file is the text that nodes point into, and the mistakes found in it.
type file struct {
	name     string
	text     string
	starts   []int // the offset of each line
	problems Problems
}

func newFile(name, text string) *file {
	f := &file{name: name, text: text, starts: []int{0}}
	for i := range len(text) {
		if text[i] == '\n' {
			f.starts = append(f.starts, i+1)
		}
	}
	return f
}

// ProblemAt describes a mistake at an offset in bytes into any file's text.
func ProblemAt(name, text string, offset int, message string) Problem {
	return newFile(name, text).problem(min(max(offset, 0), len(text)), message)
}

func (f *file) line(offset int) int {
	line, _ := slices.BinarySearch(f.starts, offset+1)
	return line
}

// before returns what precedes offset on its line.
func (f *file) before(offset int) string { return f.text[f.starts[f.line(offset)-1]:offset] }

func (f *file) lineEnd(offset int) int {
	if line := f.line(offset); line < len(f.starts) {
		return f.starts[line] - 1
	}
	return len(f.text)
}

func (f *file) position(offset int) Position {
	return Position{File: f.name, Line: f.line(offset), Column: 1 + utf8.RuneCountInString(f.before(offset))}
}

func (f *file) problem(offset int, message string) Problem {
	pos := f.position(offset)
	return Problem{Pos: pos, Message: message, Source: f.text[f.starts[pos.Line-1]:f.lineEnd(offset)]}
}

func (f *file) skipSpace(offset int) int {
	return len(f.text) - len(strings.TrimLeft(f.text[offset:], " \t\n"))
}

// locate finds where each token starts. The scanner's own columns drift after
// tabs, tags and trailing spaces, so they serve only if the text is lost track of.
func (f *file) locate(tokens token.Tokens) map[*token.Token]int {
	offsets := make(map[*token.Token]int, len(tokens))
	at := 0
	for _, tk := range tokens {
		start := f.skipSpace(at)
		end, ok := f.skipToken(start, tk)
		if !ok {
			start = f.scannedOffset(tk)
			end, _ = f.skipToken(start, tk)
		}
		offsets[tk], at = start, end
	}
	return offsets
}

func (f *file) scannedOffset(tk *token.Token) int {
	at := f.starts[min(max(tk.Position.Line, 1), len(f.starts))-1]
	for end, column := f.lineEnd(at), 1; column < tk.Position.Column && at < end; column++ {
		_, size := utf8.DecodeRuneInString(f.text[at:])
		at += size
	}
	return at
}

func (f *file) skipToken(at int, tk *token.Token) (end int, ok bool) {
	switch tk.Type {
	case token.CommentType:
		return f.lineEnd(at), strings.HasPrefix(f.text[at:], "#")
	case token.SingleQuoteType:
		return f.skipQuoted(at, '\'')
	case token.DoubleQuoteType:
		return f.skipQuoted(at, '"')
	}
	for word := range strings.FieldsFuncSeq(tk.Value, func(r rune) bool { return r == ' ' || r == '\t' || r == '\n' }) {
		if at = f.skipSpace(at); !strings.HasPrefix(f.text[at:], word) {
			return at, false
		}
		at += len(word)
	}
	return at, true
}

func (f *file) skipQuoted(start int, mark byte) (end int, ok bool) {
	if start == len(f.text) || f.text[start] != mark {
		return start, false
	}
	for at := start + 1; at < len(f.text); at++ {
		switch {
		case mark == '"' && f.text[at] == '\\', mark == '\'' && strings.HasPrefix(f.text[at:], "''"):
			at++
		case f.text[at] == mark:
			return at + 1, true
		}
	}
	return start, false
}

// offsetOf maps an offset in runes into a scalar's value to one in the file.
// Folding and indentation change only white space, so the nth visible character
// of the value is the nth of the source, once escapes are read.
func (n *Node) offsetOf(runes int) int {
	if n.kind != Scalar {
		return n.offset
	}
	visible, total := 0, 0
	for i, r := range []rune(n.text) {
		if !unicode.IsSpace(r) {
			total++
			if i < runes {
				visible++
			}
		}
	}
	if total == 0 {
		return n.offset
	}
	at := n.offset
	switch n.style {
	case singleQuoted, doubleQuoted:
		at++
	case block:
		at = n.file.lineEnd(at)
	}
	for seen := 0; at < len(n.file.text) && seen < total; {
		r, size := n.style.decode(n.file.text[at:])
		if !unicode.IsSpace(r) {
			if seen == visible {
				break
			}
			seen++
		}
		at += size
	}
	return at
}

// decode reads one character of a scalar's source. For an escape it tells only
// whether that is white space.
func (s style) decode(source string) (r rune, size int) {
	if s == singleQuoted && strings.HasPrefix(source, "''") {
		return '\'', 2
	}
	if s != doubleQuoted || len(source) < 2 || source[0] != '\\' {
		return utf8.DecodeRuneInString(source)
	}
	if strings.IndexByte("tnvfr \t\nN_LP", source[1]) >= 0 {
		return ' ', 2
	}
	size = min(2+map[byte]int{'x': 2, 'u': 4, 'U': 8}[source[1]], len(source))
	code, err := strconv.ParseInt(source[2:size], 16, 32)
	switch {
	case err != nil:
		return '\\', size
	case code >= 0xD800 && code < 0xDC00: // The first half of a surrogate pair.
		return '\\', min(2*size, len(source))
	default:
		return rune(code), size
	}
}
