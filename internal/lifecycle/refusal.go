package lifecycle

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/document"
)

// Refusal is the error for a request that the Runtime will not carry out.
type Refusal struct {
	Code    string
	Message string
}

func (r *Refusal) Error() string { return r.Message }

// The codes of refusals. They are part of the API.
const (
	CodeInvalid             = "invalid"
	CodeUnauthorized        = "unauthorized"
	CodeForbidden           = "forbidden"
	CodeNotFound            = "not_found"
	CodeConflict            = "conflict"
	CodeStale               = "stale"
	CodeIdempotencyMismatch = "idempotency_mismatch"
	CodeUnavailable         = "unavailable"
	CodeTooMany             = "too_many_requests"
	CodePermitUsed          = "permit_used"
	CodePermitInvalid       = "permit_invalid"
	CodePermitMismatch      = "permit_mismatch"
	CodePermitExpired       = "permit_expired"
	CodePermitRevoked       = "permit_revoked"
)

func refuse(code, format string, args ...any) *Refusal {
	return &Refusal{Code: code, Message: fmt.Sprintf(format, args...)}
}

func notFound(what, id string) error {
	return refuse(CodeNotFound, "There is no %s %q that this token may see.", what, call.Shorten(id, 60))
}

// allow refuses a caller whose role is not among those given.
func allow(who call.Caller, doing string, roles ...call.Role) error {
	if slices.Contains(roles, who.Role) {
		return nil
	}
	return refuse(CodeForbidden, "A token with the role %s cannot %s; use one with the role %s.", who.Role, doing, either(roles))
}

func either[T ~string](words []T) string {
	var text strings.Builder
	for i, word := range words {
		switch {
		case i == 0:
		case i == len(words)-1:
			text.WriteString(" or ")
		default:
			text.WriteString(", ")
		}
		text.WriteString(string(word))
	}
	return text.String()
}

// The longest name, and the longest comment or reason, in bytes.
const (
	maxName = 256
	maxText = 4096
)

// checkNames takes pairs of a field and its value. Names end up in keys, logs and
// terminals, so they are short and hold no control characters.
func checkNames(pairs ...string) error {
	for pair := range slices.Chunk(pairs, 2) {
		switch field, name := pair[0], pair[1]; {
		case len(name) > maxName:
			return refuse(CodeInvalid, "%s is longer than %d bytes.", field, maxName)
		case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
			return refuse(CodeInvalid, "%s holds a control character; send plain text on one line.", field)
		}
	}
	return nil
}

func checkText(field, text string) error {
	if len(text) > maxText {
		return refuse(CodeInvalid, "%s is longer than %d bytes.", field, maxText)
	}
	return nil
}

// unknownName refuses a name that nothing has, and suggests the nearest.
func unknownName(field, name string, known []string) error {
	if near := document.Suggest(name, known); near != "" {
		return refuse(CodeInvalid, "There is no %s %q; did you mean %q?", field, name, near)
	}
	slices.Sort(known)
	if len(known) == 0 || len(known) > 8 {
		return refuse(CodeInvalid, "There is no %s %q.", field, name)
	}
	return refuse(CodeInvalid, "There is no %s %q; use %s.", field, name, either(known))
}
