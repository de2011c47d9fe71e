package outbound

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/runtime-os/runtimeos/internal/call"
)

const (
	hidden = "[hidden]"
	// remembered is how long a credential stays hidden after it has expired.
	remembered = 24 * time.Hour
	// maxExpired bounds how many of those there are, since a helper may make one for each call.
	maxExpired = 1024
)

// Scrubber hides credentials in what an upstream says. It is safe for concurrent use.
type Scrubber struct {
	index atomic.Pointer[index]

	mu      sync.Mutex
	expires map[string]time.Time // by secret
	swept   time.Time
	kept    int // by the last sweep
}

// NewScrubber returns a Scrubber that hides these secrets.
func NewScrubber(secrets []string) *Scrubber {
	s := &Scrubber{expires: map[string]time.Time{}, swept: time.Now()}
	s.index.Store(&index{})
	s.Add(time.Time{}, secrets...)
	return s
}

// Add hides more secrets, until a day after they expire, or for ever if that is zero.
func (s *Scrubber) Add(expires time.Time, secrets ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var added []string
	for _, secret := range secrets {
		if secret = strings.TrimSpace(secret); len(secret) < 2 {
			continue
		}
		old, known := s.expires[secret]
		if !known {
			added = append(added, formsOf(secret)...)
		}
		if !known || expires.IsZero() || !old.IsZero() && expires.After(old) {
			s.expires[secret] = expires
		}
	}
	if len(added) == 0 {
		return
	}
	if now := time.Now(); now.Sub(s.swept) > time.Hour || len(s.expires) > s.kept+maxExpired {
		s.sweep(now)
		return
	}
	s.index.Store(newIndex(s.index.Load().forms, added))
}

// sweep forgets the secrets that expired longest ago, and makes the index anew.
func (s *Scrubber) sweep(now time.Time) {
	expired := slices.DeleteFunc(slices.Collect(maps.Values(s.expires)), func(at time.Time) bool { return at.IsZero() || at.After(now) })
	slices.SortFunc(expired, time.Time.Compare)
	oldest := now.Add(-remembered)
	if over := len(expired) - maxExpired; over > 0 && expired[over].After(oldest) {
		oldest = expired[over]
	}
	maps.DeleteFunc(s.expires, func(_ string, at time.Time) bool { return !at.IsZero() && at.Before(oldest) })
	var forms []string
	for secret := range s.expires {
		forms = append(forms, formsOf(secret)...)
	}
	s.swept, s.kept = now, len(s.expires)
	s.index.Store(newIndex(nil, forms))
}

// Scrub hides the secrets in text.
func (s *Scrubber) Scrub(text string) string {
	clean, _ := s.index.Load().hide(text, false)
	return clean
}

// Brief makes one short, printable line of a server's words. Hiding comes
// first, since a secret that is cut in two would no longer be found.
func (s *Scrubber) Brief(text string) string {
	words := strings.FieldsFunc(s.Scrub(text), func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) })
	return call.Shorten(strings.Join(words, " "), 500)
}

// ScrubJSON hides secrets in the strings and numbers of JSON, however they are
// escaped there. All else keeps its bytes, and what is not JSON is scrubbed as text.
func (s *Scrubber) ScrubJSON(raw []byte) []byte {
	if len(s.index.Load().forms) == 0 {
		return raw
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(raw), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	var out []byte
	copied := 0
	for {
		start := int(dec.InputOffset())
		tok, err := dec.ReadToken()
		switch {
		case errors.Is(err, io.EOF) && out == nil:
			return raw
		case errors.Is(err, io.EOF):
			return append(out, raw[copied:]...)
		case err != nil:
			return []byte(s.Scrub(string(append(out, raw[copied:]...))))
		case tok.Kind() != '"' && tok.Kind() != '0':
			continue
		}
		text := tok.String()
		if clean := s.Scrub(text); clean != text {
			start = len(raw) - len(bytes.TrimLeft(raw[start:], ",: \t\r\n"))
			out, _ = jsontext.AppendQuote(append(out, raw[copied:start]...), clean) // Invalid UTF-8 is replaced.
			copied = int(dec.InputOffset())
		}
	}
}

// ScrubStream hides secrets in a stream, wherever its chunks are cut. It holds
// back only an ending that may be the start of one, so whole events pass at once.
func (s *Scrubber) ScrubStream(r io.Reader) io.Reader { return &stream{scrubber: s, from: r} }

type stream struct {
	scrubber    *Scrubber
	from        io.Reader
	ready, held string
	err         error
}

func (s *stream) Read(p []byte) (int, error) {
	for s.ready == "" && s.err == nil && len(p) > 0 {
		var n int
		n, s.err = s.from.Read(p)
		// What a broken stream still holds is dropped, since it may be most of a secret.
		s.ready, s.held = s.scrubber.index.Load().hide(s.held+string(p[:n]), !errors.Is(s.err, io.EOF))
	}
	if s.ready == "" {
		return 0, s.err
	}
	n := copy(p, s.ready)
	s.ready = s.ready[n:]
	return n, nil
}

// index finds any of many forms in one pass. It never changes once it is made.
type index struct {
	forms  []string             // sorted, each of two bytes or more
	starts [1 << 16 / 64]uint64 // a bit for the first two bytes of each
}

func newIndex(sorted, more []string) *index {
	slices.Sort(more)
	x := &index{forms: make([]string, 0, len(sorted)+len(more))}
	for _, form := range slices.Compact(more) {
		i, known := slices.BinarySearch(sorted, form)
		if x.forms, sorted = append(x.forms, sorted[:i]...), sorted[i:]; !known {
			x.forms = append(x.forms, form)
		}
	}
	x.forms = append(x.forms, sorted...)
	for _, form := range x.forms {
		pair := uint(form[0])<<8 | uint(form[1])
		x.starts[pair/64] |= 1 << (pair % 64)
	}
	return x
}

// hide replaces the forms in text. If more may follow, held is the ending that it could complete.
func (x *index) hide(text string, more bool) (clean, held string) {
	if len(x.forms) == 0 {
		return text, ""
	}
	var out []byte
	copied, i := 0, 0
	for i < len(text) {
		if i+1 < len(text) {
			if pair := uint(text[i])<<8 | uint(text[i+1]); x.starts[pair/64]&(1<<(pair%64)) == 0 {
				i++
				continue
			}
		}
		if more && x.continues(text[i:]) {
			break
		}
		if n := x.longest(text[i:]); n > 0 {
			out = append(append(out, text[copied:i]...), hidden...)
			i += n
			copied = i
		} else {
			i++
		}
	}
	if out == nil {
		return text[:i], text[i:]
	}
	return string(append(out, text[copied:i]...)), text[i:]
}

// continues reports whether a longer form starts with text.
func (x *index) continues(text string) bool {
	i, found := slices.BinarySearch(x.forms, text)
	if found {
		i++
	}
	return i < len(x.forms) && strings.HasPrefix(x.forms[i], text)
}

// longest returns the length of the longest form that starts text, or 0.
func (x *index) longest(text string) int {
	for text != "" {
		i, found := slices.BinarySearch(x.forms, text)
		if found {
			return len(text)
		}
		if i == 0 {
			break
		}
		// Any form that starts text also starts the one that sorts just before it.
		before, n := x.forms[i-1], 0
		for n < len(before) && before[n] == text[n] {
			n++
		}
		text = text[:n]
	}
	return 0
}
