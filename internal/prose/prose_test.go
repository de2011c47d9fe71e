package prose

import (
	"strings"
	"testing"
)

func TestProse(t *testing.T) {
	for _, c := range [][2]string{
		{Money("640", "USD"), "640 USD"},
		{Money("1234567.5", "EUR"), "1,234,567.50 EUR"},
		{Money("0.000125", "USD"), "0.000125 USD"},
		{Money("-100000", ""), "-100,000"},
		{Money("999.5", ""), "999.5"},
		{Grouped("unpriced"), "unpriced"},
		{Count(1, "rule"), "1 rule"},
		{Count(1200, "record"), "1,200 records"},
		{List(nil, "or"), ""},
		{List([]string{"a", "b", "c"}, "or"), "a, b or c"},
		{Some(strings.Fields("a b c d e f g h")), "a, b, c, d, e, f, g and h"},
		{Some(strings.Fields("a b c d e f g h i")), "a, b, c, d, e, f, g and 2 more"},
		{OneLine(" a\n\tb "), "a b"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
