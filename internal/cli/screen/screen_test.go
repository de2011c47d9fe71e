package screen

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"time"
	"unicode"
)

func TestSafe(t *testing.T) {
	for text, want := range map[string]string{
		"Refund 返金 «é» 🙂":     "Refund 返金 «é» 🙂",
		"a\nb\r\tc":           `a\nb\r\tc`,
		"\x1b[2J\x7f\u009b":   `\x1b[2J\x7f\u009b`,
		"\u202egnp.exe\u2066": `\u202egnp.exe\u2066`,
		"pay\u200bpal\u3164":  `pay\u200bpal\u3164`,
		"\U000e0041\u2028":    `\U000e0041\u2028`,
		"cut \xe2\x80":        `cut \xe2\x80`,
	} {
		if got := Safe(text); got != want {
			t.Errorf("Safe(%q) = %s, want %s", text, got, want)
		}
	}
}

// FuzzHang checks that no text reaches the left edge or the right, and that JSON keeps its value.
func FuzzHang(f *testing.F) {
	f.Add("x" + strings.Repeat(" ", 60) + "● Forged")
	f.Add(strings.Repeat("返", 50) + "\n\x1b[A\u202e\U000e0041")
	f.Fuzz(func(t *testing.T, text string) {
		var out bytes.Buffer
		(&Screen{Writer: &out, Width: 40}).Field("Note", text)
		for i, line := range strings.Split(strings.TrimSuffix(out.String(), "\n"), "\n") {
			if i > 0 && !strings.HasPrefix(line, strings.Repeat(" ", 13)) || columns(line) > 40 || strings.ContainsFunc(line, unicode.IsControl) {
				t.Errorf("line %d is %q", i, line)
			}
		}
		var before, after string
		encoded, _ := json.Marshal(text)
		if err := errors.Join(json.Unmarshal(encoded, &before), json.Unmarshal(SafeJSON(encoded), &after)); err != nil || before != after {
			t.Errorf("SafeJSON(%s) reads as %q: %v", encoded, after, err)
		}
	})
}

func TestWhen(t *testing.T) {
	now := time.Now()
	for d, want := range map[time.Duration]string{
		30 * time.Second:          "in 30s (",
		4*time.Hour - time.Second: "in 4h (",
		-90 * time.Minute:         "1h 30m ago (",
		72 * time.Hour:            "in 3 days (",
	} {
		if got := When(now.Add(d), now); !strings.HasPrefix(got, want) {
			t.Errorf("When(%v) = %s, want %s…", d, got, want)
		}
	}
}

func TestAskEndsWithItsContext(t *testing.T) {
	silent, w := io.Pipe()
	defer func() { _ = w.Close() }()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if answer, err := New(io.Discard).Ask(ctx, silent, "Go?"); answer != Unanswered || !errors.Is(err, context.Canceled) {
		t.Errorf("Ask = %v, %v", answer, err)
	}
}
