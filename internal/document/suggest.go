package document

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// Suggest returns the known word that word is most likely a slip for, or "".
// The order of known plays no part.
func Suggest(word string, known []string) string {
	folded := separators.Replace(strings.ToLower(word))
	length := utf8.RuneCountInString(folded)
	if length > 200 {
		return ""
	}
	best, least := "", min(max(length/3, 1), 3)+1
	for _, candidate := range known {
		d := distance(folded, separators.Replace(strings.ToLower(candidate)))
		if d > 0 && d >= length {
			continue
		}
		if d < least || d == least && candidate < best {
			best, least = candidate, d
		}
	}
	return best
}

// distance is the edit distance, with two swapped letters counted as one slip.
func distance(a, b string) int {
	d := levenshtein.ComputeDistance(a, b)
	if d == 2 && slices.Equal(slices.Sorted(slices.Values([]rune(a))), slices.Sorted(slices.Values([]rune(b)))) {
		return 1
	}
	return d
}

// Hint returns the end of a message about an unknown word: `; did you mean "x"?`,
// else the choices if they are few, else "".
func Hint(word string, known []string) string {
	if near := Suggest(word, known); near != "" {
		return fmt.Sprintf("; did you mean %q?", near)
	}
	if len(known) == 0 || len(known) > 20 {
		return ""
	}
	if len(known) == 1 {
		return "; use " + known[0]
	}
	last := len(known) - 1
	return "; use " + strings.Join(known[:last], ", ") + " or " + known[last]
}

// keyHint also knows {action: read, create}, which leaves a key with no value.
func keyHint(e Entry, known []string) string {
	afterComma := strings.HasSuffix(strings.TrimRight(e.Key.file.text[:e.Key.offset], " "), ",")
	if afterComma && e.Value.kind == Null && Suggest(e.Name, known) == "" {
		return "; inside { } a comma ends a value, so put a list in [ ] and text with commas in quotes"
	}
	return Hint(e.Name, known)
}
