package guides_test

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/procgroup"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/child"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
)

const (
	defaultAddress = "127.0.0.1:7400"
	// pageHome is how a page shows the scratch folder, which is the shell's HOME.
	pageHome = "/home/you"
	// patience only ever ends a failing test.
	patience = 2 * time.Minute
)

var (
	loopback = regexp.MustCompile(`127\.0\.0\.1:\d+`)
	serves   = regexp.MustCompile(`^runtimeos serve\b[^\n]*$|[^&]&$`)
	listens  = regexp.MustCompile(`(?m)^listen:`)
)

// guide is a page that is being followed in one bash, so `cd`, `export` and `kill %1`
// work. Each 127.0.0.1:PORT of the page stands for a free port.
//
// `runtimeos serve`, and a command that ends with "&", is left running. The next step
// starts once it has printed what the page shows or, for `serve`, that it is ready.
type guide struct {
	Home string

	t        *testing.T
	page     string
	steps    []step
	names    map[string]string // from the page's words to this run's
	logs     string
	commands int
	stdin    io.Writer
	stdout   *bufio.Reader
}

// follow opens a page of docs/guides. The test fails unless it takes every step.
func follow(t *testing.T, page string) *guide {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("the guides are written for a POSIX shell")
	}
	g := &guide{t: t, page: page, logs: t.TempDir()}
	text, err := os.ReadFile(filepath.Join(needs.Root(t), "docs", "guides", page))
	g.must(err)
	g.Home, err = filepath.EvalSymlinks(t.TempDir())
	g.must(err)
	g.steps, g.names = parse(string(text)), map[string]string{pageHome: g.Home}
	for _, address := range append(loopback.FindAllString(string(text), -1), defaultAddress) {
		g.names[address], err = child.FreeAddress()
		g.must(err)
	}
	g.startShell()
	return g
}

func (g *guide) startShell() {
	shell := child.Command(g.Home, needs.Program(g.t, "bash"), "--norc")
	shell.Env = append(shell.Env, "HOME="+g.Home, "XDG_CONFIG_HOME=", "TZ=UTC", "NO_COLOR=1", "no_proxy=127.0.0.1",
		"PATH="+filepath.Dir(runtimetest.Binary(g.t))+string(os.PathListSeparator)+os.Getenv("PATH"))
	procgroup.EndWithChildren(shell)
	kill := shell.Cancel
	shell.Cancel = nil // Only a command with a context may have one.
	stdin, err := shell.StdinPipe()
	g.must(err)
	stdout, err := shell.StdoutPipe()
	g.must(err)
	g.must(shell.Start())
	g.stdin, g.stdout = stdin, bufio.NewReader(stdout)
	// The shell ends its jobs when its input closes, as it does if this process dies.
	_, err = io.WriteString(stdin, "set -o pipefail; trap 'kill $(jobs -p); wait' EXIT\n")
	g.must(err)
	stuck := time.AfterFunc(3*patience, func() { _ = kill() })
	g.t.Cleanup(func() {
		_ = stdin.Close()
		_ = shell.Wait() // Its status is that of the last command.
		stuck.Stop()
		if len(g.steps) > 0 && !g.t.Failed() && !g.t.Skipped() {
			g.t.Errorf("%s:%d: the test stops before this step", g.page, g.steps[0].line)
		}
	})
}

// Replace makes a word of the page stand for another, in commands, files and output.
func (g *guide) Replace(shown, actual string) { g.names[shown] = actual }

// Actual returns text from the page with this run's ids, ports and folder.
func (g *guide) Actual(text string) string {
	var pairs []string
	for shown, actual := range g.names {
		pairs = append(pairs, shown, actual)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// Until takes the steps before the next one whose command or file name contains text.
func (g *guide) Until(text string) {
	g.t.Helper()
	for len(g.steps) > 0 {
		if strings.Contains(g.steps[0].command+g.steps[0].file, text) {
			return
		}
		g.next()
	}
	g.t.Fatalf("%s has no further step with %q", g.page, text)
}

// Through is Until, and takes that step too. It returns the step's output.
func (g *guide) Through(text string) string {
	g.t.Helper()
	g.Until(text)
	return g.next()
}

// Finish takes the steps that are left.
func (g *guide) Finish() {
	g.t.Helper()
	for len(g.steps) > 0 {
		g.next()
	}
}

// Sh runs a command of the test's own in the page's shell, and returns its output.
func (g *guide) Sh(command string) string {
	g.t.Helper()
	return strings.TrimSpace(g.run(step{command: command}))
}

func (g *guide) next() string {
	g.t.Helper()
	s := g.steps[0]
	g.steps = g.steps[1:]
	if s.file != "" {
		g.write(s)
		return ""
	}
	return g.run(s)
}

func (g *guide) write(s step) {
	g.t.Helper()
	path, text := filepath.Join(g.Sh("pwd"), s.file), g.Actual(s.text)
	if rest, ok := strings.CutPrefix(s.file, "~/"); ok {
		path = filepath.Join(g.Home, rest)
	}
	if s.append {
		text = g.read(path) + text
	} else if s.diff {
		before, after := sides(text)
		if text = g.read(path); strings.Count(text, before) != 1 {
			g.t.Fatalf("%s:%d: the change fits no one place in:\n%s", g.page, s.line, text)
		}
		text = strings.Replace(text, before, after, 1)
	}
	g.must(os.MkdirAll(filepath.Dir(path), 0o750))
	g.must(os.WriteFile(path, []byte(text), 0o600))
}

func (g *guide) run(s step) string {
	g.t.Helper()
	g.commands++
	log, command := filepath.Join(g.logs, strconv.Itoa(g.commands)), g.Actual(s.command)
	g.must(os.WriteFile(log, nil, 0o600))
	g.moveOffTheDefaultPort()
	if serves.MatchString(command) {
		return g.start(s, strings.TrimSuffix(command, "&"), log)
	}
	// The page's `echo $?` sees the status of the page's last command.
	status := g.ask(fmt.Sprintf("(exit ${status:-0}); { %s\n} >%q 2>&1 </dev/null; status=$?; echo $status", command, log))
	out := g.read(log)
	if status != "0" && !s.mayFail {
		g.t.Fatalf("%s:%d: `%s` exits %s:\n%s", g.page, s.line, command, status, out)
	}
	if s.checked && !g.shows(s.output, out) {
		g.t.Errorf("%s:%d: `%s` prints:\n%s\nThe page shows:\n%s", g.page, s.line, command, out, s.output)
	}
	return out
}

func (g *guide) start(s step, command, log string) string {
	g.t.Helper()
	id := g.ask(fmt.Sprintf("{ %s &\n} >%q 2>&1 </dev/null; echo $!", command, log))
	awaited := s.output + "…"
	if strings.Contains(command, "runtimeos serve") {
		awaited = cmp.Or(s.output, "… Ready.") + "…"
	}
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		alive, out := g.ask("kill -0 "+id+" 2>/dev/null; echo $?") == "0", g.read(log)
		if g.shows(awaited, out) {
			return out
		}
		if !alive || time.Now().After(deadline) || strings.Contains(out, "Ready. Ctrl-C") {
			g.t.Fatalf("%s:%d: `%s` prints:\n%s\nThe page shows:\n%s", g.page, s.line, command, out, awaited)
		}
	}
}

func (g *guide) shows(shown, out string) bool {
	out = strings.ReplaceAll(out, defaultAddress, g.names[defaultAddress])
	for word, actual := range g.names {
		if anyVarying.FindString(word) != word { // match itself holds ids and hashes to their values.
			shown = strings.ReplaceAll(shown, word, actual)
		}
	}
	return match(shown, out, g.names)
}

// moveOffTheDefaultPort edits the files that `init` wrote, or that leave `listen` out.
func (g *guide) moveOffTheDefaultPort() {
	g.must(filepath.WalkDir(g.Home, func(path string, entry fs.DirEntry, err error) error {
		if ext := filepath.Ext(path); err != nil || !entry.Type().IsRegular() || ext != ".yaml" && ext != ".json" && ext != ".toml" {
			return nil //nolint:nilerr // A server's temporary file may have gone.
		}
		was := g.read(path)
		text := strings.ReplaceAll(was, defaultAddress, g.names[defaultAddress])
		if entry.Name() == "runtimeos.yaml" && !listens.MatchString(text) {
			text = "listen: " + g.names[defaultAddress] + "\n" + text
		}
		if text == was {
			return nil
		}
		return os.WriteFile(path, []byte(text), 0o600)
	}))
}

// ask sends the shell a script that prints one line, and returns the line.
func (g *guide) ask(script string) string {
	g.t.Helper()
	_, err := fmt.Fprintln(g.stdin, script)
	g.must(err)
	line, err := g.stdout.ReadString('\n')
	if err != nil {
		g.t.Fatalf("the shell ended at: %s", script)
	}
	return strings.TrimSpace(line)
}

func (g *guide) read(path string) string {
	g.t.Helper()
	data, err := os.ReadFile(path)
	g.must(err)
	return string(data)
}

func (g *guide) must(err error) {
	g.t.Helper()
	if err != nil {
		g.t.Fatal(err)
	}
}
