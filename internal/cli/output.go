package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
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

// command returns a call of this program that works when pasted, with the same --config.
func (a *app) command(args ...string) string {
	if a.config != defaultConfig {
		args = append(args, "--config", a.config)
	}
	words := []string{quote(program())}
	for _, arg := range args {
		words = append(words, quote(arg))
	}
	return strings.Join(words, " ")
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

// quote makes a word safe to paste into a shell.
func quote(word string) string {
	plain := "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:@+="
	escapedQuote := `'\''`
	if runtime.GOOS == "windows" {
		plain, escapedQuote = plain+`\`, `''`
	}
	if word != "" && strings.Trim(word, plain) == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", escapedQuote) + "'"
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

// writeFile gives path all that write writes, or leaves it as it was. Only its
// owner can read a new file. A device or a pipe is written in place.
func writeFile(path string, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		f, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(write(f), f.Close())
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	temp, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return badInputf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	buffered := bufio.NewWriterSize(temp, 1<<16)
	if err = write(buffered); err == nil {
		err = errors.Join(buffered.Flush(), temp.Sync())
	}
	if err = errors.Join(err, temp.Close()); err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		_ = os.Remove(temp.Name()) // The first error is the one to report.
	}
	return err
}
