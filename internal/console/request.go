package console

import (
	"errors"
	"net/http"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/identity"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
)

// need is the session that a route requires.
type need uint8

const (
	signedIn need = iota // any session
	person               // a person's token
	overseer             // an admin's or an auditor's
	admin                // an admin's
	public               // none
)

func (n need) metBy(s *identity.Session) bool {
	switch {
	case n == public:
		return true
	case s == nil:
		return false
	case n == person:
		return s.Person != nil
	case n == overseer:
		return s.Overseer != nil
	case n == admin:
		return s.Overseer != nil && s.Overseer.Role == call.RoleAdmin
	default:
		return true
	}
}

var needWords = map[need]string{
	person:   "Only a person can do this, and you are signed in as an admin or an auditor. Open a person's sign-in link too.",
	overseer: "Only an admin or an auditor can open this.",
	admin:    "Only an admin can do this.",
}

// request is a request whose session meets its route's need.
type request struct {
	*http.Request
	w       http.ResponseWriter
	console *Console
	session *identity.Session // nil only on a public route
}

// reader returns the session's token that sees the most.
func (r *request) reader() call.Caller {
	if r.session.Overseer != nil {
		return *r.session.Overseer
	}
	return *r.session.Person
}

// actor returns the session's token that may change the most, votes apart: an
// admin's, or else the person's.
func (r *request) actor() call.Caller {
	if admin.metBy(r.session) {
		return *r.session.Overseer
	}
	return r.voter()
}

// voter returns the person's token, or else the overseer's, which lifecycle refuses a vote.
func (r *request) voter() call.Caller {
	if r.session.Person != nil {
		return *r.session.Person
	}
	return *r.session.Overseer
}

// callers returns the session's tokens, the person's first.
func (r *request) callers() (callers []call.Caller) {
	if r.session != nil && r.session.Person != nil {
		callers = append(callers, *r.session.Person)
	}
	if r.session != nil && r.session.Overseer != nil {
		callers = append(callers, *r.session.Overseer)
	}
	return callers
}

// redirect ends a POST by sending the browser to one of the console's paths.
func (r *request) redirect(path string) error {
	http.Redirect(r.w, r.Request, path, http.StatusSeeOther) //nolint:gosec // Callers pass a fixed path, or one that identity checked.
	return nil
}

// refused returns the words and the HTTP status of a refusal, for a page that shows
// it in place. For any other error ok is false.
func refused(err error) (words string, status int, ok bool) {
	refusal, ok := errors.AsType[*lifecycle.Refusal](err)
	if !ok {
		return "", http.StatusInternalServerError, false
	}
	switch refusal.Code {
	case lifecycle.CodeInvalid:
		status = http.StatusBadRequest
	case lifecycle.CodeUnauthorized:
		status = http.StatusUnauthorized
	case lifecycle.CodeNotFound:
		status = http.StatusNotFound
	case lifecycle.CodeConflict, lifecycle.CodeStale:
		status = http.StatusConflict
	case lifecycle.CodeUnavailable:
		status = http.StatusServiceUnavailable
	default:
		status = http.StatusForbidden
	}
	return refusal.Message, status, true
}

// invalid is a refusal of what was typed into a form.
func invalid(words string) error {
	return &lifecycle.Refusal{Code: lifecycle.CodeInvalid, Message: words}
}

var errorTitles = map[int]string{
	http.StatusBadRequest:          "That cannot be done as asked",
	http.StatusUnauthorized:        "Your session has ended",
	http.StatusForbidden:           "You may not do this",
	http.StatusNotFound:            "Nothing is here",
	http.StatusConflict:            "Things have moved on",
	http.StatusServiceUnavailable:  "Not available now",
	http.StatusInternalServerError: "Something went wrong",
}

// fail draws an error page.
func (r *request) fail(err error) {
	if r.Context().Err() != nil {
		return
	}
	words, status, ok := refused(err)
	if !ok {
		r.console.log.Error("a console page failed", "route", r.Pattern, "error", err)
		words = "The Runtime could not answer, and its log says why. If you were changing something, look at where it stands before you try again."
	}
	if err := r.renderStatus(status, "error", errorTitles[status], words); err != nil {
		http.Error(r.w, words, status)
	}
}
