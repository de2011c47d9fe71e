package telemetry

import (
	"cmp"
	"net/http"
	"strconv"
)

// Wrap counts the requests that next serves, and puts each within its caller's trace.
func (t *Telemetry) Wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if parent := r.Header["Traceparent"]; len(parent) == 1 {
			r = r.WithContext(join(r.Context(), parent[0]))
		}
		reply := &statusWriter{ResponseWriter: w}
		defer func() {
			// The label is the pattern that a mux matched, never the path. A mux's own
			// redirect may give the path as its pattern.
			route := cmp.Or(r.Pattern, other)
			if reply.status == http.StatusTemporaryRedirect || reply.status == http.StatusMovedPermanently {
				route = other
			}
			t.requests.WithLabelValues(route, strconv.Itoa(cmp.Or(reply.status, http.StatusOK))).Inc()
		}()
		next.ServeHTTP(reply, r)
	})
}

type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	if w.status == 0 && status >= http.StatusOK {
		w.status = status
	}
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap lets http.ResponseController reach the connection.
func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// FlushError is what http.ResponseController calls, so that a stream learns that its reader has gone.
func (w *statusWriter) FlushError() error {
	return http.NewResponseController(w.ResponseWriter).Flush()
}

func (w *statusWriter) Flush() { _ = w.FlushError() }
