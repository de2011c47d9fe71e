//go:build linux

// Package limits_test holds the real binary to docs/limits.md, under a cap on memory.
package limits_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/child"
)

const (
	kib, mib, gib = 1 << 10, 1 << 20, 1 << 30

	memoryCap = 2 * gib
	// patience only ever ends a failing test.
	patience = 3 * time.Minute
	// endless, as a size, is input that never ends.
	endless = -1
)

// limit is one way to meet a row of the table in docs/limits.md.
type limit struct {
	row, way string
	most     int
	names    string // the limit, as the table and the refusal both write it
	// far is well past the limit. Zero is a thousand times the limit.
	far int
	// heavy leaves input of the limit's size to the long tests.
	heavy bool
	try   func(w *world, size int) (worked bool, said string)
}

func (l limit) check(w *world) {
	sizes := []int{l.most + 1, l.far, l.most}
	if l.far == 0 {
		sizes[1] = 1000 * l.most
	}
	if l.heavy && !long {
		sizes = sizes[1:2]
	}
	for _, size := range sizes {
		began := time.Now()
		worked, said := l.try(w, size)
		w.t.Logf("size %d took %s: %.80s", size, time.Since(began).Round(time.Millisecond), said)
		if size == l.most && !worked {
			w.t.Errorf("input at the limit of %d failed: %s", size, call.Shorten(said, 600))
		} else if size != l.most && (worked || !strings.Contains(strings.ReplaceAll(said, ",", ""), strings.ReplaceAll(l.names, ",", ""))) {
			w.t.Errorf("input of size %d should be refused with %q. It worked: %t, and said: %s", size, l.names, worked, call.Shorten(said, 600))
		}
	}
}

func TestTheServersLimits(t *testing.T) {
	t.Parallel()
	w := serve(t)
	for _, l := range slices.Concat(requests, replies, hooks) {
		t.Run(l.row+" "+l.way, func(t *testing.T) {
			w.t = t
			l.check(w)
		})
		if d := w.agent.Propose("look", `{}`); d.Decision != "act" {
			t.Fatalf("after %s, a small call gets %+v", l.row, d)
		}
	}
}

func TestTheLimitsOfFiles(t *testing.T) {
	t.Parallel()
	for _, l := range files {
		t.Run(l.row+" "+l.way, func(t *testing.T) { l.check(&world{t: t, dir: t.TempDir()}) })
	}
}

func TestEveryRowOfTheTableIsTried(t *testing.T) {
	page, err := os.ReadFile("../../docs/limits.md")
	if err != nil {
		t.Fatal(err)
	}
	all := slices.Concat(requests, replies, hooks, files)
	stated := map[string]string{}
	table, _, _ := strings.Cut(string(page), "## What is cut")
	for _, cells := range regexp.MustCompile(`(?m)^\| (.+?) \| (\d.*?) \|`).FindAllStringSubmatch(table, -1) {
		row := regexp.MustCompile("\\]\\(.*?\\)|[\\[`]").ReplaceAllString(cells[1], "")
		if stated[row] = cells[2]; !slices.ContainsFunc(all, func(l limit) bool { return l.row == row }) {
			t.Errorf("nothing tries the row %q", row)
		}
	}
	for _, l := range all {
		if !strings.Contains(stated[l.row], l.names) {
			t.Errorf("the row %q says %q, and not %q", l.row, stated[l.row], l.names)
		}
	}
}

// capped prepares the real binary to run with no more than memoryCap. The cap is on
// writable memory, since Go reserves far more addresses than it uses. Its collector cannot
// see the cap, so it is told to aim at half.
func capped(t *testing.T, dir string, args ...string) *exec.Cmd {
	script := fmt.Sprintf(`ulimit -d %d && GOMEMLIMIT=%d exec "$0" "$@"`, memoryCap/kib, memoryCap/2)
	return child.Command(dir, "sh", append([]string{"-c", script, runtimetest.Binary(t)}, args...)...)
}

// run runs a command in the world's folder, and returns whether it exited with 0, and all that it printed.
func (w *world) run(stdin io.Reader, args ...string) (bool, string) {
	w.t.Helper()
	cmd := capped(w.t, w.dir, args...)
	cmd.Env = append(cmd.Env, "HOME="+w.dir, "XDG_CONFIG_HOME="+w.dir, "XDG_STATE_HOME="+w.dir, "XDG_CACHE_HOME="+w.dir)
	cmd.Env = append(cmd.Env, w.env...)
	var out strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, &out, &out
	w.must(cmd.Start())
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Kill() })()
	err := cmd.Wait()
	if !errors.As(err, new(*exec.ExitError)) {
		w.must(err)
	}
	return err == nil, out.String()
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// write saves a file in the world's folder, and returns its name.
func (w *world) write(name string, text io.Reader) string {
	w.t.Helper()
	f, err := os.Create(filepath.Join(w.dir, name))
	w.must(err)
	_, err = io.Copy(f, text)
	w.must(errors.Join(err, f.Close()))
	return name
}

// sized saves a file as padded makes it. An endless one is 64 GiB, nearly all of it a hole.
func (w *world) sized(name, shape, unit string, size int) string {
	w.t.Helper()
	if size != endless {
		return w.write(name, padded(shape, unit, size))
	}
	w.write(name, io.LimitReader(padded(shape, unit, size), mib))
	w.must(os.Truncate(filepath.Join(w.dir, name), 64*gib))
	return name
}

// padded yields size bytes: shape, with its last * replaced by units and then by spaces.
func padded(shape, unit string, size int) io.Reader {
	star := strings.LastIndex(shape, "*")
	head, tail := shape[:star], shape[star+1:]
	units := &cycle{text: strings.Repeat(unit, 1+32*kib/len(unit))}
	if size == endless {
		return io.MultiReader(strings.NewReader(head), units)
	}
	room := size - len(head) - len(tail)
	rest := strings.Repeat(" ", room%len(unit)) + tail
	return io.MultiReader(strings.NewReader(head), io.LimitReader(units, int64(room-room%len(unit))), strings.NewReader(rest))
}

// filled is shape, with its last * replaced by n units.
func filled(shape, unit string, n int) io.Reader {
	return padded(shape, unit, len(shape)-1+n*len(unit))
}

type cycle struct {
	text string
	at   int
}

func (c *cycle) Read(p []byte) (int, error) {
	n := copy(p, c.text[c.at:])
	c.at = (c.at + n) % len(c.text)
	return n, nil
}

func text(format string, args ...any) io.Reader {
	return strings.NewReader(fmt.Sprintf(format, args...))
}

func nested(depth int) string { return strings.Repeat("[", depth) + "0" + strings.Repeat("]", depth) }
