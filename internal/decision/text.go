package decision

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/expr"
)

// The most characters in a title, in a message, and in a name within a message.
const (
	maxTitle   = 300
	maxMessage = 1000
	maxName    = 80
)

// say makes a message that anyone may read: give it no value from facts or data.
func say(format string, args ...any) Text {
	text := fmt.Sprintf(format, args...)
	return twoForms(text, text)
}

func twoForms(full, forAgent string) Text { return capped(full, forAgent, maxMessage) }

// failed tells of an expression that failed, after a lead that says what for.
func failed(lead string, err error) Text {
	if errors.Is(err, errNegative) || errors.Is(err, errNoCurrency) {
		return say("%s: %s.", lead, err)
	}
	return twoForms(lead+": "+period(err.Error()), lead+": "+period(expr.ForAgent(err)))
}

// rendered makes a Text of a template's two forms, with a fallback for a blank one.
func rendered(full, forAgent string, limit int, fallback func() string) Text {
	if strings.TrimSpace(full) == "" {
		full = fallback()
	}
	if strings.TrimSpace(forAgent) == "" {
		forAgent = full // With nothing hidden in it, the full form was blank too.
	}
	return capped(full, forAgent, limit)
}

func capped(full, forAgent string, limit int) Text {
	t := Text{Full: call.Shorten(full, limit)}
	if t.Full != full {
		sum := sha256.Sum256([]byte(full))
		t.Digest = hex.EncodeToString(sum[:])
	}
	if forAgent = call.Shorten(forAgent, limit); forAgent != t.Full {
		t.Agent = forAgent
	}
	return t
}

func quote(name string) string { return strconv.Quote(call.Shorten(name, maxName)) }

// period ends text as a sentence.
func period(text string) string {
	text = strings.TrimSpace(text)
	if last, _ := utf8.DecodeLastRuneInString(text); strings.ContainsRune(".?!…。", last) {
		return text
	}
	return text + "."
}

func capital(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return text
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

// readable turns an action's name into a title: send_email and sendEmail both
// give "Send email".
func readable(name string) string {
	runes := []rune(call.Shorten(name, maxTitle))
	var b strings.Builder
	for i, r := range runes {
		startsWord := i > 0 && unicode.IsUpper(r) && unicode.IsLower(runes[i-1])
		if startsWord {
			b.WriteByte(' ')
			if i+1 < len(runes) && unicode.IsLower(runes[i+1]) {
				r = unicode.ToLower(r)
			}
		}
		if strings.ContainsRune("_-./:", r) || !unicode.IsPrint(r) {
			r = ' '
		}
		b.WriteRune(r)
	}
	if title := strings.Join(strings.Fields(b.String()), " "); title != "" {
		return capital(title)
	}
	return "Unnamed action"
}
