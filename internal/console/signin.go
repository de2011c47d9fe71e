package console

import (
	"net/http"

	"github.com/runtime-os/runtimeos/internal/identity"
)

// SignInPage draws a step of signing in. It is an identity.Options.Page.
func SignInPage(w http.ResponseWriter, _ *http.Request, status int, p identity.Page) {
	secure(w.Header())
	if err := draw(w, status, "signin", "layout", page{Title: p.Title, Data: p}); err != nil {
		http.Error(w, p.Text, status)
	}
}
