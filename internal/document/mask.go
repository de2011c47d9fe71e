package document

import (
	"fmt"
	"strings"

	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"
)

// tokenize scans text, and works around three faults of the scanner: inside { }
// it splits a word such as finance:read at its colon, it drops a tab between two
// words, and it refuses a tab on a line with no content. Such characters are
// swapped for unused ones, byte for byte, and put back in the tokens.
func tokenize(text string) token.Tokens {
	spare := unusedBytes(text)
	colon, tab := spare[0], spare[1]
	masked := []byte(text)
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case ':':
			if i > 0 && i+1 < len(text) && !among(text[i-1], " \t\n\"'[]{},") && !among(text[i+1], " \t\n\"'[]{},") {
				masked[i] = colon
			}
		case ' ', '\t':
			end := len(text) - len(strings.TrimLeft(text[i:], " \t"))
			first, last := i == 0 || text[i-1] == '\n', end == len(text) || text[end] == '\n'
			with := byte('\t')
			switch {
			case first && (last || text[i] == '\t' && text[end] == '#'):
				with = ' '
			case !first && !last && !among(text[i-1], ":,-?[]{}\"'") && !among(text[end], "#:,[]{}"):
				with = tab
			}
			for ; i < end; i++ {
				if text[i] == '\t' {
					masked[i] = with
				}
			}
			i--
		}
	}
	tokens := lexer.Tokenize(string(masked))
	unmask := strings.NewReplacer(string(colon), ":", string(tab), "\t")
	for _, tk := range tokens {
		tk.Value = unmask.Replace(tk.Value)
	}
	return tokens
}

func among(b byte, set string) bool { return strings.IndexByte(set, b) >= 0 }

// unusedBytes returns control characters that text neither holds nor writes as an
// escape. Should there be none, it ends in a colon and a tab, which mask nothing.
func unusedBytes(text string) []byte {
	var spare []byte
	for b := byte(0x0e); b < 0x1b && len(spare) < 2; b++ {
		used := among(b, text)
		for _, escape := range []string{`\x%02x`, `\x%02X`, `\u%04x`, `\u%04X`, `\U%08x`, `\U%08X`} {
			used = used || strings.Contains(text, fmt.Sprintf(escape, b))
		}
		if !used {
			spare = append(spare, b)
		}
	}
	return append(spare, []byte{':', '\t'}[len(spare):]...)
}
