package policy

import (
	"encoding/json"
	"slices"
	"strings"

	"golang.org/x/text/width"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lazy"
)

// notation is a way to write numbers. As a set, it is the ways that fit a cell.
type notation uint8

const (
	decimalPoint notation = 1 << iota // 1,234.5
	decimalComma                      // 1.234,5
	either       = decimalPoint | decimalComma
)

var (
	pointNumber = lazy.Regexp(`^-?(0|[1-9]\d*|[1-9]\d{0,2}((,\d{3})+|(,\d\d)+,\d{3}|( \d{3})+))(\.\d+)?([eE][-+]\d\d?)?$`)
	commaNumber = lazy.Regexp(`^-?(0|[1-9]\d*|[1-9]\d{0,2}((\.\d{3})+|( \d{3})+))(,\d+)?([eE][-+]\d\d?)?$`)
	address     = lazy.Regexp(`^[12]?\d?\d(\.[12]\d\d){3}$`)
	textFormula = lazy.Regexp(`^="([^"]*)"$`)
	totalLabel  = lazy.Regexp(`(?i)^((grand )?totals?|sum|summe|gesamt|totale|totaal|合計):?$`)
	numberMarks = strings.NewReplacer("\u00a0", " ", "\u202f", " ", "\u2009", " ", "'", " ", "’", " ", "−", "-")
	fromPoint   = strings.NewReplacer(",", "", " ", "")
	fromComma   = strings.NewReplacer(".", "", " ", "", ",", ".")

	// missing holds what stands for no value in a column of numbers.
	missing = map[string]bool{"": true, "-": true, "–": true, "n/a": true, "#n/a": true, "na": true, "nan": true, "null": true}

	// truth holds what spreadsheets write for a boolean.
	truth = map[string]bool{
		"true": true, "wahr": true, "vrai": true, "verdadero": true,
		"false": false, "falsch": false, "faux": false, "falso": false,
	}
)

// column has one type for all its cells, so that 10 beside 007 is text too.
type column struct {
	name    string
	cells   []string
	numeric bool
	money   bool     // its cells were written with a currency
	fits    notation // the notations that fit every cell
	values  []any
}

func plainMarks(cell string) string { return numberMarks.Replace(width.Narrow.String(cell)) }

// notations returns the ways in which a cell is a number.
func notations(cell string) (fits notation) {
	cell = plainMarks(cell)
	if len(cell) > call.MaxDigits || address().MatchString(cell) {
		return 0
	}
	if pointNumber().MatchString(cell) {
		fits |= decimalPoint
	}
	if commaNumber().MatchString(cell) {
		fits |= decimalComma
	}
	return fits
}

func (n notation) read(cell string) json.Number {
	if n == decimalComma {
		return json.Number(fromComma.Replace(plainMarks(cell)))
	}
	return json.Number(fromPoint.Replace(plainMarks(cell)))
}

func (s *sheet) columns(header row, rows []row) (columns []*column) {
	var shown notation // by the columns that fit only one
	s.warnings = nil   // Any are from a reading that still had the total row.
	for i, name := range header.cells {
		col := &column{name: name, fits: either}
		for _, r := range rows {
			cell := ""
			if i < len(r.cells) {
				cell = r.cells[i]
			}
			col.cells = append(col.cells, cell)
		}
		s.dropCurrency(col, rows)
		if stray := col.classify(); stray >= 0 {
			s.errorf(rows[stray].line, `column %q holds numbers, and %q is not one; correct it or leave it empty (or, if the column is text, write it as ="%[2]s")`, name, call.Shorten(col.cells[stray], 60))
		}
		if name == "" {
			// A first column with no name is a margin, or a data frame's row numbers.
			if at := slices.IndexFunc(col.cells, func(cell string) bool { return cell != "" }); at >= 0 && (i > 0 || !col.numeric) {
				s.errorf(header.line, "column %d has values and no name; name it", i+1)
			}
			continue
		}
		if columns = append(columns, col); col.numeric && col.fits != either {
			shown |= col.fits
		}
	}
	for _, col := range columns {
		// Commas between cells suggest decimal points, but 1.250 € is hardly 1.25.
		doubtful := col.money && slices.ContainsFunc(col.cells, func(cell string) bool { return strings.Contains(cell, ".") })
		switch {
		case !col.numeric:
			col.readWords()
		case shown == 0 && s.separator == ',' && !doubtful:
			s.readNumbers(col, rows, decimalPoint)
		default:
			s.readNumbers(col, rows, shown)
		}
	}
	return columns
}

// classify tells numbers from text. It returns the row of a cell that spoils a
// column of what are plainly quantities, or -1.
func (col *column) classify() (stray int) {
	var numbers, words int
	var fractions, text bool
	stray = -1
	for i, cell := range col.cells {
		switch fits := notations(cell); {
		case fits != 0:
			numbers, col.fits = numbers+1, col.fits&fits
			fractions = fractions || strings.ContainsAny(cell, ".,")
		case !missing[strings.ToLower(cell)]:
			text = text || textFormula().MatchString(cell)
			if words++; stray < 0 {
				stray = i
			}
		}
	}
	col.numeric = numbers > 0 && words == 0
	if text || !fractions || words >= numbers {
		return -1
	}
	return stray
}

// endsInTotal reports whether the last row is labelled as a total, and adds up a column.
func endsInTotal(columns []*column, rows []row) bool {
	last := len(rows) - 1
	if last < 2 || !slices.ContainsFunc(rows[last].cells, totalLabel().MatchString) {
		return false
	}
	return slices.ContainsFunc(columns, func(col *column) bool {
		var sum, value call.Decimal
		for _, v := range col.values {
			number, _ := v.(json.Number)
			sum = sum.Add(value)
			value, _ = call.ParseDecimal(string(number)) // What is not a number adds nothing.
		}
		return sum.Sign() != 0 && sum.Equal(value)
	})
}

// readNumbers goes by the column's own cells, then by the rest of the file.
func (s *sheet) readNumbers(col *column, rows []row, shown notation) {
	use := col.fits
	if use == either && shown != 0 {
		use = shown
	}
	col.values = make([]any, len(col.cells))
	first := -1 // the first cell that fits only one notation
	for i, cell := range col.cells {
		switch {
		case missing[strings.ToLower(cell)]:
		case use == 0 && notations(cell) == either:
		case use == 0 && first < 0:
			first = i
		case use == 0 && notations(cell) != notations(col.cells[first]):
			s.errorf(rows[i].line, "column %q has %s here and %s on line %d; write all its numbers with the same decimal mark", col.name, cell, col.cells[first], rows[first].line)
			return
		case use == either && decimalPoint.read(cell) != decimalComma.read(cell):
			whole := strings.NewReplacer(".", "", ",", "").Replace(cell)
			s.errorf(rows[i].line, "column %q: %s could be %s or a number with three decimals, and nothing else in the file tells which; write %[3]s or %[2]s0", col.name, cell, whole)
		default:
			col.values[i] = use.read(cell)
		}
	}
}

func (col *column) readWords() {
	boolean := !slices.ContainsFunc(col.cells, func(cell string) bool {
		_, ok := truth[strings.ToLower(cell)]
		return !ok && cell != ""
	})
	col.values = make([]any, len(col.cells))
	for i, cell := range col.cells {
		switch {
		case !boolean:
			col.values[i] = textFormula().ReplaceAllString(cell, "$1")
		case cell != "":
			col.values[i] = truth[strings.ToLower(cell)]
		}
	}
}
