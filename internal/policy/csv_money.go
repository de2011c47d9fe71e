package policy

import (
	"strings"

	"golang.org/x/text/currency"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lazy"
)

const currencyMark = `([A-Z]{0,2}\p{Sc}|[A-Z]{3}|kr\.?|Fr\.|zł|Kč|円|元)`

var (
	markFirst = lazy.Regexp(`^(-?)` + currencyMark + `( *)([-\d].*)$`)
	markLast  = lazy.Regexp(`^(.*\d|-) *` + currencyMark + `$`)
	threeCaps = lazy.Regexp(`^[A-Z]{3}$`)
)

// splitMoney parts a cell such as $900.00, 1.250,50 € or (CHF 20) into its number
// and its currency. Any other cell comes back whole, with no currency.
func splitMoney(cell string) (number, mark string) {
	text, sign := plainMarks(cell), ""
	if strings.HasPrefix(text, "(") && strings.HasSuffix(text, ")") {
		text, sign = text[1:len(text)-1], "-"
	}
	if m := markFirst().FindStringSubmatch(text); m != nil {
		if number, mark = sign+m[1]+m[4], m[2]; threeCaps().MatchString(mark) && m[3] == "" && !strings.ContainsAny(number, ".,") {
			return cell, "" // TOP10 and PEN-4 are likelier ids than money.
		}
	} else if m := markLast().FindStringSubmatch(text); m != nil {
		number, mark = sign+m[1], m[2]
	}
	if threeCaps().MatchString(mark) {
		if _, err := currency.ParseISO(mark); err != nil {
			return cell, ""
		}
	}
	if mark == "" || number != "-" && notations(number) == 0 {
		return cell, ""
	}
	return number, mark
}

// dropCurrency leaves only the numbers in a column whose cells all have the same
// currency. It warns of one that is mostly amounts and must stay text.
func (s *sheet) dropCurrency(col *column, rows []row) {
	numbers, marks := make([]string, len(col.cells)), make([]string, len(col.cells))
	first := -1
	for i, cell := range col.cells {
		if numbers[i], marks[i] = splitMoney(cell); marks[i] != "" && first < 0 {
			first = i
		}
	}
	if first < 0 {
		return
	}
	odd, lead := -1, 0 // lead is by how many the amounts outnumber the words
	for i, cell := range col.cells {
		switch {
		case missing[strings.ToLower(cell)]:
			continue
		case textFormula().MatchString(cell):
			return
		case notations(numbers[i]) != 0:
			lead++
		case marks[i] == "":
			lead--
		}
		if marks[i] != marks[first] && odd < 0 {
			odd = i
		}
	}
	if odd < 0 {
		col.cells, col.money = numbers, true
	} else if lead >= 0 {
		s.warnings = append(s.warnings, s.problem(rows[odd].line,
			`column %q is read as text, since it has %q here and %q on line %d; give every cell the same currency, or put the currency in a column of its own`,
			col.name, call.Shorten(col.cells[odd], 60), col.cells[first], rows[first].line))
	}
}
