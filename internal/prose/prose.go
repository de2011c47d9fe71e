// Package prose writes counts, amounts and lists as people read them, so that the
// command line, the console and reports show one figure alike.
package prose

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Number returns a whole number with its thousands grouped.
func Number[N int | int64](n N) string { return Grouped(strconv.FormatInt(int64(n), 10)) }

// Count returns a number and its noun, such as "1 rule" or "1,200 records".
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Grouped groups the thousands of a plain decimal. Any other text stays as it is.
func Grouped(number string) string {
	whole, _, _ := strings.Cut(number, ".")
	digits := strings.TrimPrefix(whole, "-")
	if strings.Trim(digits, "0123456789") != "" {
		return number
	}
	for i := len(whole) - 3; i > len(whole)-len(digits); i -= 3 {
		number = number[:i] + "," + number[i:]
	}
	return number
}

// Money returns a plain decimal and its currency, such as "1,250.50 USD". It never rounds.
func Money(amount, currency string) string {
	return strings.TrimSpace(Figure(amount, currency) + " " + currency)
}

// Figure is Money without the currency's name. A lone decimal gains a zero, as on a bill.
func Figure(amount, currency string) string {
	if _, decimals, _ := strings.Cut(amount, "."); len(decimals) == 1 && currency != "" {
		amount += "0"
	}
	return Grouped(amount)
}

// List joins words as a sentence does: "a, b or c".
func List(words []string, conjunction string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	last := len(words) - 1
	return strings.Join(words[:last], ", ") + " " + conjunction + " " + words[last]
}

// Some lists up to eight names. A longer list ends with how many more there are.
func Some(names []string) string {
	const most = 8
	if len(names) > most {
		names = append(slices.Clone(names[:most-1]), fmt.Sprintf("%d more", len(names)-most+1))
	}
	return List(names, "and")
}

// OneLine joins a text's words with single spaces.
func OneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
