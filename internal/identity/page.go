package identity

import (
	"encoding/json"
	"errors"
	"html/template"
	"net/http"

	"github.com/runtime-os/runtimeos/internal/lifecycle"
)

// maxBody bounds a form or a JSON request.
const maxBody = 2 << 20

// Page is a step of signing in.
type Page struct {
	Title, Text    string
	Action, Button string            // a form to POST, if any
	Fields         map[string]string // its hidden fields
	Provider       string            // where signing in with the provider starts, if it is offered
}

var plain = template.Must(template.New("").Parse(`<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{{.Title}}</title><main><h1>{{.Title}}</h1><p>{{.Text}}</p>
{{- if .Action}}<form method="post" action="{{.Action}}">
{{- range $name, $value := .Fields}}<input type="hidden" name="{{$name}}" value="{{$value}}">{{end -}}
<button>{{.Button}}</button></form>{{end}}
{{- if .Provider}}<a href="{{.Provider}}">Sign in</a>{{end}}</main></html>`))

func plainPage(w http.ResponseWriter, _ *http.Request, status int, p Page) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_ = plain.Execute(w, p)
}

// guarded keeps a page out of frames, caches and other sites' logs.
func guarded(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'")
		h.Set("X-Frame-Options", "DENY")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		r.Body = http.MaxBytesReader(w, r.Body, maxBody)
		next.ServeHTTP(w, r)
	})
}

// redirect sends the target as it is. http.Redirect would clean the path, after it was checked.
func redirect(w http.ResponseWriter, target string) {
	w.Header().Set("Location", target)
	w.WriteHeader(http.StatusSeeOther)
}

func refuse(code, message string) error { return &lifecycle.Refusal{Code: code, Message: message} }

func isRefusal(err error, code string) bool {
	refusal, ok := errors.AsType[*lifecycle.Refusal](err)
	return ok && refusal.Code == code
}

var statuses = map[string]int{
	lifecycle.CodeInvalid:      http.StatusBadRequest,
	lifecycle.CodeUnauthorized: http.StatusUnauthorized,
	lifecycle.CodeForbidden:    http.StatusForbidden,
	lifecycle.CodeNotFound:     http.StatusNotFound,
	lifecycle.CodeConflict:     http.StatusConflict,
	lifecycle.CodeUnavailable:  http.StatusServiceUnavailable,
}

type problem struct {
	Status int    `json:"status"`
	Code   string `json:"code"`
	Detail string `json:"detail"`
}

// explain returns what a stranger may be told of an error, and logs the rest.
func (id *Identity) explain(r *http.Request, err error) problem {
	if refusal, ok := errors.AsType[*lifecycle.Refusal](err); ok && statuses[refusal.Code] != 0 {
		return problem{statuses[refusal.Code], refusal.Code, refusal.Message}
	}
	id.log.Error("a sign-in request failed", "route", r.Pattern, "error", err)
	return problem{http.StatusInternalServerError, "internal", "Something failed in the Runtime. Its log says what."}
}

func (id *Identity) fail(w http.ResponseWriter, r *http.Request, err error) {
	p := id.explain(r, err)
	page := Page{Title: "That did not work", Text: p.Detail}
	if id.provider != nil {
		page.Provider = startPath
	}
	id.draw(w, r, p.Status, page)
}

// answer writes a reply as JSON, or the error if there is one.
func (id *Identity) answer(w http.ResponseWriter, r *http.Request, reply any, err error) {
	status, media := http.StatusOK, "application/json"
	if err != nil {
		p := id.explain(r, err)
		reply, status, media = p, p.Status, "application/problem+json"
	}
	w.Header().Set("Content-Type", media)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(reply)
}

func readJSON(r *http.Request, into any) error {
	if err := json.NewDecoder(r.Body).Decode(into); err != nil {
		return refuse(lifecycle.CodeInvalid, "The request is not the JSON object that this route takes.")
	}
	return nil
}
