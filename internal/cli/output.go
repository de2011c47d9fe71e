package cli

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/config"
)

// result prints value as one line of JSON with --json, and otherwise calls show.
func (a *app) result(value any, show func(out *screen.Screen)) error {
	if !a.json {
		show(a.out)
		return nil
	}
	data, err := call.Marshal(value)
	if err != nil {
		return fmt.Errorf("encoding the result: %w", err)
	}
	_, err = a.out.Write(append(screen.SafeJSON(data), '\n'))
	return err
}

// story is where a command tells what leads up to its result: standard output,
// unless that is kept for JSON.
func (a *app) story() *screen.Screen {
	if a.json {
		return a.log
	}
	return a.out
}

// confirm asks a question whose no leaves all as it was.
func (a *app) confirm(ctx context.Context, question, otherwise string) error {
	answer, err := a.log.Ask(ctx, a.in, question)
	if err == nil && answer != screen.Yes {
		return fmt.Errorf("%s; answer y, or give --yes", otherwise)
	}
	return err
}

// command returns a call of this program that works when pasted, with the same --config.
func (a *app) command(args ...string) string {
	if a.config != defaultConfig {
		args = append(args, "--config", a.config)
	}
	words := []string{screen.Quote(program())}
	for _, arg := range args {
		words = append(words, screen.Quote(arg))
	}
	return strings.Join(words, " ")
}

// commandAs is command with the same --token-file too.
func (a *app) commandAs(args ...string) string {
	if a.tokenFile != "" {
		args = append(args, "--token-file", a.tokenFile)
	}
	return a.command(args...)
}

// program returns how a shell in this folder finds this program.
func program() string {
	path, err := os.Executable()
	if err != nil {
		return "runtimeos"
	}
	self, err := os.Stat(path)
	if err != nil {
		return "runtimeos"
	}
	for _, name := range []string{"runtimeos", os.Args[0]} {
		if found, err := exec.LookPath(name); err == nil {
			if info, err := os.Stat(found); err == nil && os.SameFile(info, self) {
				return name
			}
		}
	}
	return path
}

// nearby returns path relative to this folder, if it lies within it.
func nearby(path string) string {
	if config.IsPostgres(path) {
		return config.StoreName(path)
	}
	if here, err := os.Getwd(); err == nil {
		if rel, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(rel) {
			return rel
		}
	}
	return path
}
