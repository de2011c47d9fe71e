package insight

import (
	"fmt"
	"strings"
	"unicode"
)

// Unseen reports whether a character draws nothing, or changes how its neighbours are drawn.
func Unseen(r rune) bool {
	if r == '\n' || r == '\t' || r == ' ' {
		return false
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector) || r == '\u2800'
}

// Spell spells out unseen characters where there can be no markup: in cells, titles and attributes.
func Spell(text string) string {
	var out strings.Builder
	for _, r := range text {
		if Unseen(r) {
			fmt.Fprintf(&out, "[U+%04X]", r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
