package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/cli/remote"
	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/document"
)

// The exit codes.
const (
	exitOK       = 0
	exitFailed   = 1 // a failed check, a refusal, or a server that is down
	exitBadInput = 2 // a wrong call or a bad file
)

// errFailed exits 1 and prints nothing, for a command whose result has said what failed.
var errFailed = errors.New("failed")

type inputError struct{ error }

func (e inputError) Unwrap() error { return e.error }

// badInput marks err as a wrong call or a bad file, which exits 2. There is no
// need to mark document.Problems or an *fs.PathError. It returns nil for nil.
func badInput(err error) error {
	if err == nil {
		return nil
	}
	return inputError{err}
}

// badInputf is badInput for a new error.
func badInputf(format string, args ...any) error { return badInput(fmt.Errorf(format, args...)) }

// exit tells the user of err, and returns the exit code for it.
func (a *app) exit(cmd *cobra.Command, err error) int {
	var problems document.Problems
	var refusal *remote.Problem
	switch {
	case err == nil:
		return exitOK
	case errors.Is(err, errFailed):
		return exitFailed
	case !a.running:
		a.complain(fmt.Sprintf("%v\nSee: %s --help", err, cmd.CommandPath()))
		return exitBadInput
	case errors.Is(err, context.Canceled):
		a.complain("interrupted")
		return exitFailed
	case errors.As(err, &problems):
		printLines(a.log, err.Error())
		return exitBadInput
	case errors.As(err, &refusal) && refusal.Status == http.StatusUnauthorized:
		if address := a.otherRuntime(cmd.Context()); address != "" {
			a.complain("the Runtime at " + address + " has another ledger than the keys of " + a.config + ", and does not know the token." +
				"\nName its own configuration with --config, or give this one another port in `listen`.")
			return exitFailed
		}
	}
	a.complain(err.Error() + a.fix(err))
	if errors.As(err, new(inputError)) || errors.As(err, new(*fs.PathError)) ||
		errors.As(err, &refusal) && refusal.Status == http.StatusBadRequest {
		return exitBadInput
	}
	return exitFailed
}

// fix says what to do about the errors that any command with a server can meet.
func (a *app) fix(err error) string {
	var refusal *remote.Problem
	source := a.tokenSource()
	switch {
	case errors.As(err, new(*remote.Down)):
		return "\nStart it, or set RUNTIMEOS_URL to where it runs:\n  " + a.command("serve")
	case !errors.As(err, &refusal):
		return ""
	case refusal.Status == http.StatusUnauthorized && a.savedLogin != "":
		return "\nThe token came from " + a.savedLogin + ". Sign in again:\n  " + a.command("login")
	case refusal.Status == http.StatusUnauthorized && source == "":
		return "\nThe admin token of " + a.config + " is not this server's. Set RUNTIMEOS_TOKEN to one that is."
	case refusal.Status == http.StatusUnauthorized:
		return "\nThe token came from " + source + "."
	case refusal.Status == http.StatusForbidden && source != "":
		return "\nThe token came from " + source + ". With none given, the configuration's admin token is used."
	}
	return ""
}

func (a *app) complain(text string) {
	fmt.Fprint(a.log, a.log.Paint(screen.Red, "error:")+" ")
	printLines(a.log, text)
}

// printLines prints text that has line breaks of our own, and makes the rest safe.
func printLines(s *screen.Screen, text string) {
	for line := range strings.SplitSeq(text, "\n") {
		s.Line("%s", screen.Safe(line))
	}
}
