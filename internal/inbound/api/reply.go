package api

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"
)

const (
	mediaJSON    = "application/json"
	mediaProblem = "application/problem+json"
	mediaText    = "text/plain; charset=utf-8"

	// smallBody is the size up to which a body fits a socket's buffer, and is cheap to hold.
	smallBody = 64 << 10
	// writeWithin is how long a client may take over one piece of a large reply.
	writeWithin = 2 * time.Minute
)

var (
	buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}
	// Replies hold permits and other people's text: none is to be cached or sniffed.
	noStore = []string{"no-store"}
	noSniff = []string{"nosniff"}
)

// writeJSON writes nothing if v cannot be encoded. Raw JSON in v keeps its digits.
func writeJSON(w http.ResponseWriter, status int, media string, v any) error {
	buf := buffers.Get().(*bytes.Buffer)
	defer func() {
		if buf.Cap() <= smallBody {
			buf.Reset()
			buffers.Put(buf)
		}
	}()
	enc := json.NewEncoder(buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		return fmt.Errorf("encoding the reply: %w", err)
	}
	write(w, status, media, buf.Bytes())
	return nil
}

func write(w http.ResponseWriter, status int, media string, body []byte) {
	setHeaders(w, media)
	w.Header()["Content-Length"] = []string{strconv.Itoa(len(body))}
	if len(body) > smallBody {
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeWithin))
	}
	w.WriteHeader(status)
	_, _ = w.Write(body) // It fails only when the client has gone.
}

func setHeaders(w http.ResponseWriter, media string) {
	h := w.Header()
	h["Content-Type"] = []string{media}
	h["Cache-Control"] = noStore
	h["X-Content-Type-Options"] = noSniff
}

// stream holds its headers back until the first byte, so that a refusal can
// still be a problem. A client that stops reading does not pin the store.
type stream struct {
	w     http.ResponseWriter
	media string
	begun bool
}

func (s *stream) Write(p []byte) (int, error) {
	if !s.begun {
		s.begun = true
		setHeaders(s.w, s.media)
	}
	_ = http.NewResponseController(s.w).SetWriteDeadline(time.Now().Add(writeWithin))
	return s.w.Write(p)
}
