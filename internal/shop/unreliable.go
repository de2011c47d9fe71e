package shop

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
)

// LoseNextReply has Handler pay the next refund, and then cut the connection
// without an answer, so that its caller cannot know the outcome.
func (s *Shop) LoseNextReply() { s.loseReply.Store(true) }

func (s *Shop) unreliable(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.loseReply.Load() && isRefund(r) && s.loseReply.Swap(false) {
			next.ServeHTTP(unheard{}, r)
			panic(http.ErrAbortHandler)
		}
		next.ServeHTTP(w, r)
	})
}

// isRefund leaves the body to be read again.
func isRefund(r *http.Request) bool {
	var seen bytes.Buffer
	var message struct{ Params struct{ Name string } }
	err := json.NewDecoder(io.TeeReader(r.Body, &seen)).Decode(&message)
	r.Body = io.NopCloser(io.MultiReader(&seen, r.Body))
	return err == nil && message.Params.Name == "refund"
}

// unheard is a reply that goes nowhere.
type unheard struct{}

func (unheard) Header() http.Header         { return http.Header{} }
func (unheard) Write(p []byte) (int, error) { return len(p), nil }
func (unheard) WriteHeader(int)             {}
