package policy

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/lazy"
)

const (
	maxTitleRows = 20
	maxCells     = 2_000_000
)

var (
	year          = lazy.Regexp(`^(19|20)\d\d$`)
	usualColumn   = lazy.Regexp(`(?i)^(\pL+[ _-])?(iban|bic|e-?mail|id|name|domain|host|url|ip|address|account|phone|number|code|sku)$`)
	separatorLine = lazy.Regexp(`(?i)^"?sep=([,;|\t])"?[,;|\t ]*(\n|$)`)
)

// sheet is a CSV file split by one separator, less its blank rows.
type sheet struct {
	name      string
	lines     []string
	separator rune
	rows      []row
	header    int // in rows
	problems  document.Problems
	warnings  document.Problems
}

type row struct {
	line   int
	fields int      // as written
	cells  []string // trimmed, less the empty ones at the end
	spaced bool     // a blank row comes before it
}

// readCSV finds a file's separator and header.
func readCSV(name, text string) *sheet {
	separators := []rune{'\t', ';', ',', '|'}
	lines := strings.Split(text, "\n")
	if m := separatorLine().FindStringSubmatch(text); m != nil {
		separators, text = []rune(m[1]), m[2]+text[len(m[0]):]
	}
	var best *sheet
	for _, separator := range separators {
		if s := split(name, text, lines, separator); s.fit() > 0 && (best == nil || s.fit() > best.fit()) {
			best = s
		}
	}
	if best == nil {
		best = oneColumn(name, text, lines)
	}
	return best
}

// oneColumn reads a file in which no separator gives a header. A comma there is
// part of a value, unless it only pads the line.
func oneColumn(name, text string, lines []string) *sheet {
	s := split(name, text, lines, ',')
	if slices.ContainsFunc(s.rows, func(r row) bool { return len(r.cells) > 1 }) || strings.Contains(text, ";\n") {
		s = split(name, text, lines, ';')
	}
	s.header = 0
	for i := 1; i < min(len(s.rows), 4); i++ {
		if s.rows[i].spaced && strings.Contains(s.rows[0].cells[0], " ") && s.rows[i].named() || s.namesWhatFollows(i) {
			s.header = i
			break
		}
	}
	return s
}

// namesWhatFollows reports whether row i, and not the first, has a usual name
// for a column, and all the rows below it look like ids or addresses.
func (s *sheet) namesWhatFollows(i int) bool {
	word := func(r row) bool { return !strings.ContainsAny(r.cells[0], "0123456789@.") }
	return usualColumn().MatchString(s.rows[i].cells[0]) && !usualColumn().MatchString(s.rows[0].cells[0]) &&
		i+1 < len(s.rows) && !slices.ContainsFunc(s.rows[i+1:], word)
}

func split(name, text string, lines []string, separator rune) *sheet {
	s := &sheet{name: name, lines: lines, separator: separator}
	if strings.Contains(text, `" `) {
		text = unpadQuotes(text, separator)
	}
	r := csv.NewReader(strings.NewReader(text))
	r.Comma, r.FieldsPerRecord, r.TrimLeadingSpace = separator, -1, separator != '\t'
	for last := 0; ; {
		cells, err := r.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		var line int
		if bad, ok := errors.AsType[*csv.ParseError](err); ok {
			line = bad.StartLine
			if cells = s.mend(bad); cells == nil {
				continue
			}
		} else {
			line, _ = r.FieldPos(0)
		}
		next := row{line: line, fields: len(cells), spaced: line > last+1}
		for i, cell := range cells {
			if cells[i] = strings.TrimSpace(cell); cells[i] != "" {
				next.cells = cells[:i+1]
			}
		}
		if next.cells != nil && !next.remark(len(s.rows) == 0) {
			s.rows, last = append(s.rows, next), line
		}
	}
	s.findHeader()
	return s
}

// unpadQuotes drops the spaces between a quoted cell's end and its separator.
func unpadQuotes(text string, separator rune) string {
	var out strings.Builder
	quoted, start := false, true
	for i := 0; i < len(text); i++ {
		b := text[i]
		out.WriteByte(b)
		switch {
		case quoted && strings.HasPrefix(text[i:], `""`):
			out.WriteByte(b)
			i++
		case quoted && b == '"':
			quoted = false
			i = len(text) - len(strings.TrimLeft(text[i+1:], " ")) - 1
		case !quoted:
			quoted = start && b == '"'
			start = rune(b) == separator || b == '\n' || start && b == ' '
		}
	}
	return out.String()
}

// mend reads a line with a quote inside an unquoted cell, as in 5" disk. Any
// other stray quote could swallow rows, and is a problem.
func (s *sheet) mend(bad *csv.ParseError) []string {
	if errors.Is(bad.Err, csv.ErrBareQuote) && bad.StartLine == bad.Line {
		line := unpadQuotes(s.lines[bad.Line-1], s.separator)
		r := csv.NewReader(strings.NewReader(line + string(s.separator)))
		r.Comma, r.LazyQuotes, r.TrimLeadingSpace = s.separator, true, s.separator != '\t'
		if cells, err := r.Read(); err == nil && cells[len(cells)-1] == "" {
			return cells[:len(cells)-1]
		}
	}
	s.errorf(bad.StartLine, `a quoted cell is not closed, or goes on after its closing quote; close it, and write a quote inside it as ""`)
	return nil
}

func (s *sheet) errorf(line int, format string, args ...any) {
	s.problems = append(s.problems, s.problem(line, format, args...))
}

func (s *sheet) problem(line int, format string, args ...any) document.Problem {
	return document.Problem{Pos: document.Position{File: s.name, Line: line}, Message: fmt.Sprintf(format, args...), Source: s.lines[line-1]}
}

// remark reports a Markdown fence, or a comment above the table. A column may be named "#".
func (r row) remark(above bool) bool {
	return strings.HasPrefix(r.cells[0], "```") || above && strings.HasPrefix(r.cells[0], "# ") && (len(r.cells) == 1 || strings.Contains(r.cells[0], ":"))
}

func (r row) filled() (n int) {
	for _, cell := range r.cells {
		if cell != "" {
			n++
		}
	}
	return n
}

func startsWithDigit(cell string) bool { return strings.IndexFunc(cell, unicode.IsDigit) == 0 }

// named reports whether every cell could be the name of a column.
func (r row) named() bool {
	return !slices.ContainsFunc(r.cells, func(cell string) bool { return startsWithDigit(cell) || strings.HasSuffix(cell, ":") })
}

// findHeader passes over titles, which have one cell, and over notes such as
// "Exported:,2026-01-31", which a row of names follows that fits the table better.
func (s *sheet) findHeader() {
	s.header = -1
	for i, r := range s.rows[:min(len(s.rows), maxTitleRows)] {
		if r.filled() < 2 {
			continue
		}
		if s.header < 0 {
			s.header = i
			continue
		}
		header, rest := s.rows[s.header], s.rows[i+1:]
		overflows := !slices.ContainsFunc(rest, func(r row) bool { return r.fields <= len(header.cells) })
		note := strings.HasSuffix(header.cells[0], ":") || !header.named() && r.spaced
		// A row of headings that span columns has gaps, and the names come next.
		spans := i == s.header+1 && r.filled() == len(r.cells) && header.cells[0] != "" && header.filled() < len(header.cells) && r.filled() >= header.filled()+2
		if len(rest) > 0 && r.named() && (note || spans || overflows && len(r.cells) > len(header.cells) && (r.spaced || !header.named())) {
			s.header = i
		}
	}
}

// fit counts the rows that have as many fields as the header. It is 0 if the
// separator gives no header.
func (s *sheet) fit() (n int) {
	if s.header < 0 {
		return 0
	}
	header := s.rows[s.header]
	for _, r := range s.rows[s.header:] {
		if r.fields == header.fields || len(r.cells) == len(header.cells) {
			n++
		}
	}
	// Below the first line, a separator in a few values or in numbers is no header.
	if s.header > 0 && (2*n <= len(s.rows)-s.header || n == 1 || !slices.ContainsFunc(header.cells, hasLetter)) {
		return 0
	}
	return n
}

func hasLetter(cell string) bool { return strings.ContainsFunc(cell, unicode.IsLetter) }

func (s *sheet) heading() *heading {
	header := s.rows[s.header]
	columns := slices.DeleteFunc(slices.Clone(header.cells), func(name string) bool { return name == "" })
	return &heading{columns, document.Position{File: s.name, Line: header.line}}
}

// table returns a list with one map for each row, keyed by the header.
func (s *sheet) table() (any, document.Problems) {
	if s.problems != nil {
		return nil, s.problems
	}
	if len(s.rows) == 0 {
		return nil, document.Problems{{Pos: document.Position{File: s.name}, Message: "the file is empty; give it at least a row of column names"}}
	}
	header := s.rows[s.header]
	rows := slices.DeleteFunc(s.rows[s.header+1:], func(r row) bool { return slices.Equal(r.cells, header.cells) })
	if s.checkLayout(header, rows); s.problems != nil {
		return nil, s.problems
	}
	columns := s.columns(header, rows)
	if s.problems == nil && endsInTotal(columns, rows) {
		rows = rows[:len(rows)-1]
		columns = s.columns(header, rows)
	}
	if s.problems != nil {
		return nil, s.problems
	}
	if len(rows) == 0 {
		s.warnings = append(s.warnings, s.problem(header.line, "the table has no rows, so nothing is ever found in it: this line was taken as its header; if it is a value, add a row of names above it"))
	}
	table := make([]any, len(rows))
	for i := range rows {
		fields := make(map[string]any, len(columns))
		for _, col := range columns {
			fields[col.name] = col.values[i]
		}
		table[i] = fields
	}
	return table, nil
}

func (s *sheet) checkLayout(header row, rows []row) {
	if len(header.cells)*(len(rows)+1) > maxCells {
		s.errorf(header.line, "the table has more than %d cells; fetch what a call needs as a fact", maxCells)
		return
	}
	seen := map[string]bool{}
	for _, name := range header.cells {
		switch {
		case name == "":
		case seen[name]:
			s.errorf(header.line, "two columns are named %q; rename one", call.Shorten(name, 60))
		case strings.Contains(name, "@") && !strings.Contains(name, " "), !hasLetter(name) && (!slices.ContainsFunc(header.cells, hasLetter) || startsWithDigit(name) && !year().MatchString(name)):
			s.errorf(header.line, "%q looks like a value, and the first row must name the columns; add a row of names above it", call.Shorten(name, 60))
			return
		}
		seen[name] = true
	}
	for _, r := range rows {
		if len(r.cells) > len(header.cells) {
			s.errorf(r.line, "this row has %d cells, and line %d names only %d columns; put a cell that holds %q in double quotes, or name the column",
				len(r.cells), header.line, len(header.cells), string(s.separator))
		}
	}
}
