package console

import (
	"net/http"

	"github.com/runtime-os/runtimeos/internal/identity"
)

// SignInPage draws a step of signing in. It is an identity.Options.Page.
func SignInPage(w http.ResponseWriter, _ *http.Request, status int, p identity.Page) {
	// Identity's own policy stays, since it may have to let a form lead elsewhere.
	if err := draw(w, status, "signin", "layout", page{Title: p.Title, Data: p}); err != nil {
		http.Error(w, p.Text, status)
	}
}
