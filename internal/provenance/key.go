package provenance

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lazy"
)

const (
	maxKey     = 256 // bytes; longer values are hashed
	hashPrefix = "sha256:"
)

// plainNumber leaves out leading zeros and exponents, which mark an id.
var plainNumber = lazy.Regexp(`^-?(0|[1-9]\d*)\.\d+$`)

// Key returns the key under which a JSON scalar is trusted. It returns "" for
// what never is: null, the empty string, a list or an object. Nothing is
// stripped from v, since the upstream will be sent all of it.
func Key(v any) string {
	if text, ok := v.(string); ok {
		return shorten(normal(text))
	}
	key := ""
	scalar(v, func(k string) { key = k })
	return key
}

func shorten(key string) string {
	if len(key) <= maxKey && !strings.HasPrefix(key, hashPrefix) {
		return key
	}
	sum := sha256.Sum256([]byte(key))
	return hashPrefix + hex.EncodeToString(sum[:])
}

func scalar(v any, emit func(key string)) {
	switch v := v.(type) {
	case string:
		wholeText(v, emit)
	case bool:
		emit(strconv.FormatBool(v))
	case json.Number:
		if d, err := call.ParseDecimal(string(v)); err == nil {
			emit(d.String())
		}
	}
}

// wholeText emits the keys of text as it stands: its own, that of the number
// that it spells, and that of the URL less its scheme.
func wholeText(text string, emit func(key string)) {
	if text == "" {
		return
	}
	emit(normal(text))
	if !strings.ContainsAny(text, ".:") {
		return
	}
	if plainNumber().MatchString(text) {
		scalar(json.Number(text), emit)
	}
	if scheme, rest := cutScheme(text); scheme != "" {
		emit(normal(rest))
	}
}

// stretch emits the keys of text between white space. A mark such as # or %
// may be part of the value or not, so both readings count.
func stretch(text string, emit func(key string)) {
	bare := trim(text)
	wholeText(bare, emit)
	if barer := strings.TrimFunc(bare, isMark); barer != bare {
		wholeText(barer, emit)
	}
}

// isMark leaves out what changes a path or a number when it is dropped.
func isMark(r rune) bool { return unicode.IsPunct(r) && !strings.ContainsRune(`/\.-()`, r) }

// trim drops the quotes, brackets and sentence punctuation around text. It keeps
// the dots of ".env" and "../a", and a bracket that closes one inside.
func trim(text string) string {
	for {
		rest := strings.TrimLeftFunc(strings.TrimPrefix(text, "..."), isWrapping)
		if rest == text {
			break
		}
		text = rest
	}
	bare := strings.TrimRightFunc(text, func(r rune) bool { return r == '.' || isWrapping(r) })
	if strings.HasPrefix(text[len(bare):], ")") && strings.Count(bare, "(") > strings.Count(bare, ")") {
		return text[:len(bare)+1]
	}
	return bare
}

func isWrapping(r rune) bool {
	if r < utf8.RuneSelf {
		return strings.ContainsRune(" \"'`()[]{}<>,;:!?*", r)
	}
	return unicode.IsPunct(r)
}
