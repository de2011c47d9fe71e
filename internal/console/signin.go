package console

import (
	"net/http"
	"net/url"

	"github.com/runtime-os/runtimeos/internal/identity"
)

const votePattern = "POST /decisions/{id}/vote"

// SignInPage draws a step of signing in. It is an identity.Options.Page.
func SignInPage(w http.ResponseWriter, r *http.Request, status int, p identity.Page) {
	secure(w.Header())
	// The form of another site is refused unread, so its text is never shown.
	if r.Pattern == votePattern && status == http.StatusForbidden && r.PostForm != nil {
		voteAfterSession(w, r)
		return
	}
	if err := draw(w, status, "signin", "layout", page{Title: p.Title, Data: p}); err != nil {
		http.Error(w, p.Text, status)
	}
}

// voteAfterSession answers a vote whose session has ended or changed, with its comment and the way back.
func voteAfterSession(w http.ResponseWriter, r *http.Request) {
	decision := "/decisions/" + url.PathEscape(r.PathValue("id"))
	p := page{Title: errorTitles[http.StatusUnauthorized], Data: struct{ Comment, SignIn, Decision string }{
		typedText(r.PostForm, "comment"), identity.SignInURL(decision), decision,
	}}
	if err := draw(w, http.StatusForbidden, "session_ended", "layout", p); err != nil {
		http.Error(w, "Your session has ended, so your vote was not recorded.", http.StatusForbidden)
	}
}
