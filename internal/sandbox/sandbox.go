// Package sandbox runs a command on bubblewrap, with a read-only system, one writable
// folder, and the Runtime as its only network. A program that imports it can be started
// again as the sandbox's first process, or as an upstream's keeper; init sees to both.
package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"
)

// DefaultMemory is the cap on memory where none is given.
const DefaultMemory = 2 << 30

// The exit codes that are the sandbox's own, as timeout(1) and shells have them.
const (
	ExitTimeout  = 124
	ExitRefused  = 125
	exitNotRun   = 126
	exitNotFound = 127
	ExitKilled   = 137
)

const (
	minMemory     = 128 << 20
	keeperArg     = "--keep-sandbox"
	keeperOptions = "RUNTIMEOS_SANDBOX"
)

// Options describe a sandbox. All paths are absolute.
type Options struct {
	Command []string
	// Env is added to a clean environment.
	Env map[string]string
	// Write is the writable folder, if there is one.
	Write string
	// Read are files and folders that are shown read-only, besides the system.
	Read []string
	// Dir is where the command starts, if that is shown. Otherwise it starts in Write, or at home.
	Dir string
	// Hide are never shown, and Protect are never writable, wherever they lie.
	Hide, Protect []string
	// Timeout is zero for none.
	Timeout time.Duration
	// Memory is in bytes, and zero for DefaultMemory.
	Memory int64

	// Runtime serves RUNTIMEOS_URL, which is Port on the sandbox's loopback. With nil there is no network.
	Runtime http.Handler `json:"-"`
	Port    int
}

// wrap returns a command, with its arguments and environment, that runs o on its own
// standard streams. It fails if the sandbox could not be laid out now.
func wrap(o Options) (command string, args []string, env map[string]string, err error) {
	if err := Check(o); err != nil {
		return "", nil, nil, err
	}
	options, err := json.Marshal(o)
	if err != nil {
		return "", nil, nil, err
	}
	command, err = os.Executable()
	return command, []string{keeperArg}, map[string]string{keeperOptions: string(options)}, err
}

func init() {
	if len(os.Args) != 2 || os.Args[1] != keeperArg {
		return
	}
	var o Options
	code, err := ExitRefused, json.Unmarshal([]byte(os.Getenv(keeperOptions)), &o)
	if err == nil {
		code, err = Run(context.Background(), o)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "sandbox:", err)
	}
	os.Exit(code)
}

func (o Options) validate() error {
	switch {
	case len(o.Command) == 0 || o.Command[0] == "":
		return errors.New("there is no command to run")
	case o.Memory != 0 && o.Memory < minMemory:
		return errors.New("the cap on memory must be 128MiB or more")
	}
	return nil
}
