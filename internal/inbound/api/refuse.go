package api

import (
	"net/http"
)

// Refuse answers with one of the API's problems, for a handler outside the API.
func Refuse(w http.ResponseWriter, r *http.Request, code, detail string) {
	new(api).fail(w, r, refuse(code, "%s", detail))
}
