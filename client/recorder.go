package client

import (
	"encoding/json"
	"fmt"
	"net/http"
	"unicode/utf8"
)

// recorder passes a response on, and keeps its status and its start.
type recorder struct {
	http.ResponseWriter
	status int
	body   []byte
	size   int
}

func (r *recorder) WriteHeader(status int) {
	if r.status == 0 && status >= http.StatusOK {
		r.status = status
	}
	r.ResponseWriter.WriteHeader(status)
}

func (r *recorder) Write(p []byte) (int, error) {
	if r.status == 0 {
		r.status = http.StatusOK
	}
	if r.size += len(p); r.size <= maxKept {
		r.body = append(r.body, p...)
	}
	return r.ResponseWriter.Write(p)
}

func (r *recorder) Flush() {
	if r.status == 0 {
		r.status = http.StatusOK
	}
	_ = http.NewResponseController(r.ResponseWriter).Flush() // http.Flusher has no error.
}

// Unwrap is for http.ResponseController.
func (r *recorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }

// outcome is failed only for an outright refusal, since an executor's "failed" releases the charge.
func (r *recorder) outcome() Outcome {
	switch s := r.status; {
	case s == 0, s/100 == 2, s == http.StatusSeeOther, s == http.StatusNotModified:
		return Succeeded
	case s/100 == 4 && s != http.StatusRequestTimeout && s != http.StatusConflict && s != 499:
		return Failed
	default:
		return Unknown
	}
}

func (r *recorder) result() any {
	switch {
	case r.size == 0:
		return nil
	case r.size > maxKept || !utf8.Valid(r.body):
		return fmt.Sprintf("[a response of %d bytes]", r.size)
	case json.Valid(r.body):
		return json.RawMessage(r.body)
	default:
		return string(r.body)
	}
}
