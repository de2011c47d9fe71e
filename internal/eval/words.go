package eval

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Percent writes a share to one decimal place, or to more where that would pass for 0% or 100%.
func Percent(share float64) string {
	for places := 1; places <= 4; places++ {
		scale := math.Pow10(places)
		if rounded := math.Round(100*share*scale) / scale; share == 0 || share == 1 || rounded != 0 && rounded != 100 {
			return strconv.FormatFloat(rounded, 'f', -1, 64) + "%"
		}
	}
	if share < 0.5 {
		return "under 0.0001%"
	}
	return "over 99.9999%"
}

// PValue writes a p-value as it is quoted.
func PValue(p float64) string {
	if p < 0.0001 {
		return "p < 0.0001"
	}
	return fmt.Sprintf("p = %.2g", p)
}

func sentence(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + strings.TrimSuffix(text[size:], ".") + "."
}

// some names the first few.
func some(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s, and %d more", strings.Join(names[:most], "; "), len(names)-most)
	}
	return strings.Join(names, "; ")
}
