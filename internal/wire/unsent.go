package wire

import "errors"

// UnsentError is a failure that came before any byte of the message left.
type UnsentError struct{ Err error }

func (e *UnsentError) Error() string { return e.Err.Error() }
func (e *UnsentError) Unwrap() error { return e.Err }

// Unsent reports whether err proves that the other side never saw the message.
func Unsent(err error) bool {
	var unsent *UnsentError
	return errors.As(err, &unsent)
}
