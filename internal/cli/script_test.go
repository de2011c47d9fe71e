package cli

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/runtime-os/runtimeos/examples"
	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/cli/remote"
	"github.com/runtime-os/runtimeos/internal/runtimetest/child"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
	"github.com/runtime-os/runtimeos/internal/shop"
	"github.com/runtime-os/runtimeos/internal/view"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"runtimeos":  func() { os.Exit(Main()) },
		"shop-stdio": func() { _ = shop.New().Server().Run(context.Background(), &mcp.StdioTransport{}) },
	})
}

// TestScripts runs testdata/script. Each script has a free address in $ADDRESS.
func TestScripts(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the scripts stop servers with signals")
	}
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			address, err := child.FreeAddress()
			env.Setenv("ADDRESS", address)
			env.Setenv("USER", "sam")
			env.Setenv("TZ", "UTC")
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Values[worldKey{}] = &world{t: env.T().(testing.TB)}
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"capture": command((*world).capture),
			"desk":    command((*world).desk),
			"exits":   command((*world).exits),
			"mcpcall": command((*world).mcpcall),
			"needs":   command((*world).needs),
			"order":   command((*world).order),
			"paste":   command((*world).paste),
			"propose": command((*world).propose),
			"refunds": command((*world).refunds),
			"replace": command((*world).replace),
			"serve":   command((*world).serve),
			"signal":  command((*world).signal),
		},
	})
}

type worldKey struct{}

// world is what one script has started.
type world struct {
	t      testing.TB
	shop   *shop.Shop
	server *exec.Cmd
}

func command(run func(*world, *testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated {
			ts.Fatalf("this command cannot be negated")
		}
		run(ts.Value(worldKey{}).(*world), ts, args)
	}
}

func process(ts *testscript.TestScript, args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = ts.MkAbs(".")
	for _, name := range []string{"PATH", "HOME", "TMPDIR", "TZ", "GORACE", envURL, envToken, envAdminToken} {
		cmd.Env = append(cmd.Env, name+"="+ts.Getenv(name))
	}
	return cmd
}

// capture NAME FILE PATTERN sets NAME to the pattern's last group in FILE, which may be stdout.
func (*world) capture(ts *testscript.TestScript, args []string) {
	match := regexp.MustCompile("(?m)" + args[2]).FindStringSubmatch(ts.ReadFile(args[1]))
	if match == nil {
		ts.Fatalf("no %s in %s", args[2], args[1])
	}
	ts.Setenv(args[0], match[len(match)-1])
}

// desk [lossy] starts the shop, and writes the refund desk's files for it. A
// lossy shop pays each refund and then answers 504.
func (w *world) desk(ts *testscript.TestScript, args []string) {
	w.shop = shop.New()
	handler := w.shop.Handler()
	web := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if len(args) > 0 && bytes.Contains(body, []byte(`"refund"`)) {
			handler.ServeHTTP(httptest.NewRecorder(), r)
			out.WriteHeader(http.StatusGatewayTimeout)
			return
		}
		handler.ServeHTTP(out, r)
	}))
	ts.Defer(web.Close)
	text := fmt.Sprintf("listen: %s\nhold: 0s\nupstreams:\n  shop: {url: %q}\n", ts.Getenv("ADDRESS"), web.URL)
	ts.Check(os.WriteFile(ts.MkAbs("runtimeos.yaml"), []byte(text), 0o644))
	ts.Check(os.WriteFile(ts.MkAbs("policy.yaml"), []byte(examples.RefundDesk), 0o644))
}

// order ID FRAUD_SCORE puts a refundable order of 1,000 in the shop.
func (w *world) order(ts *testscript.TestScript, args []string) {
	score, err := call.ParseDecimal(args[1])
	ts.Check(err)
	w.shop.PutOrder(shop.Order{ID: args[0], Customer: args[0], Total: call.DecimalOf(1000), Refundable: true, FraudScore: score})
}

// refunds prints what the shop has paid.
func (w *world) refunds(ts *testscript.TestScript, _ []string) {
	fmt.Fprint(ts.Stdout(), "paid:")
	for _, r := range w.shop.Refunds() {
		fmt.Fprintf(ts.Stdout(), " %s=%s", r.OrderID, r.Amount)
	}
	fmt.Fprintln(ts.Stdout())
}

// exits CODE COMMAND... runs a command, and requires its exit code.
func (*world) exits(ts *testscript.TestScript, args []string) {
	code := 0
	var exit *exec.ExitError
	if err := ts.Exec(args[1], args[2:]...); errors.As(err, &exit) {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// serve [LINE] runs a shell line that starts the server, and waits until it says that it is ready.
func (w *world) serve(ts *testscript.TestScript, args []string) {
	cmd := process(ts, "runtimeos", "serve")
	if len(args) > 0 {
		cmd = process(ts, "sh", "-c", "exec "+args[0])
	}
	var log bytes.Buffer
	cmd.Stderr = &log
	stdout, err := cmd.StdoutPipe()
	ts.Check(err)
	ts.Check(cmd.Start())
	w.server = cmd
	ts.Defer(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
	})
	defer time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		fmt.Fprintln(ts.Stdout(), lines.Text())
		if strings.Contains(lines.Text(), "Ready.") || strings.Contains(lines.Text(), `"event":"ready"`) {
			return
		}
	}
	ts.Fatalf("the server ended before it was ready: %v\n%s", cmd.Wait(), &log)
}

// signal INT|TERM signals the server, and requires it to exit 0.
func (w *world) signal(ts *testscript.TestScript, args []string) {
	ts.Check(w.server.Process.Signal(map[string]os.Signal{"INT": syscall.SIGINT, "TERM": syscall.SIGTERM}[args[0]]))
	ts.Check(w.server.Wait())
}

// paste LINE runs a line in a shell.
func (*world) paste(ts *testscript.TestScript, args []string) {
	ts.Check(ts.Exec("sh", "-c", args[0]))
}

// needs PROGRAM skips the script if an outside program is missing.
func (w *world) needs(_ *testscript.TestScript, args []string) { needs.Program(w.t, args[0]) }

// propose JSON sends a signal with the token in $AGENT. It prints the decision, and sets $ID.
func (*world) propose(ts *testscript.TestScript, args []string) {
	c := remote.Client{URL: "http://" + ts.Getenv("ADDRESS"), Token: ts.Getenv("AGENT")}
	var d view.Decision
	ts.Check(c.Post(context.Background(), "/v1/signals", json.RawMessage(args[0]), &d))
	ts.Setenv("ID", d.ID)
	fmt.Fprintln(ts.Stdout(), d.Decision, d.Status, reasons(d))
}

// replace FILE PATTERN NEW replaces a pattern's first match, and fails if there is none.
func (*world) replace(ts *testscript.TestScript, args []string) {
	text, pattern := ts.ReadFile(args[0]), regexp.MustCompile("(?m)"+args[1])
	at := pattern.FindStringSubmatchIndex(text)
	if at == nil {
		ts.Fatalf("no %s in %s", args[1], args[0])
	}
	text = text[:at[0]] + string(pattern.ExpandString(nil, args[2], text, at)) + text[at[1]:]
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(text), 0o644))
}

// mcpcall FILE TOOL ARGS calls a tool as an MCP client would, from another
// folder, through the entry that init printed into FILE.
func (*world) mcpcall(ts *testscript.TestScript, args []string) {
	printed := regexp.MustCompile(`(?ms)^ {5}\{$.*^ {5}\}$`).FindString(ts.ReadFile(args[0]))
	var sections map[string]map[string]clientEntry
	ts.Check(json.Unmarshal([]byte(printed), &sections))
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	for _, servers := range sections {
		entry := servers["runtimeos"]
		cmd := exec.Command(entry.Command, entry.Args...)
		cmd.Dir, cmd.Env = ts.Getenv("TMPDIR"), []string{}
		session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(ctx, &mcp.CommandTransport{Command: cmd}, nil)
		ts.Check(err)
		result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: args[1], Arguments: json.RawMessage(args[2])})
		ts.Check(errors.Join(err, session.Close()))
		ts.Check(json.NewEncoder(ts.Stdout()).Encode(result))
	}
}
