package screen

import (
	"runtime"
	"strings"
)

// Quote makes a word safe to paste into a shell.
func Quote(word string) string {
	plain := "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:@+="
	escapedQuote := `'\''`
	if runtime.GOOS == "windows" {
		plain, escapedQuote = plain+`\`, `''`
	}
	if word != "" && strings.Trim(word, plain) == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", escapedQuote) + "'"
}
