package mcp

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	ossignal "os/signal"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/wire"
)

// program is the config of this test binary, started in a role that play knows.
func program(role string) config.Upstream {
	path, err := os.Executable()
	if err != nil {
		panic(err)
	}
	return config.Upstream{Command: path, Env: map[string]string{"TEST_ROLE": role, "GORACE": "atexit_sleep_ms=0"}}
}

func play(role string) {
	switch role {
	case "script":
		playScript()
	case "crash":
		fmt.Fprintln(os.Stderr, "\x1b[31mcannot sign in with", os.Getenv("KEY"))
		os.Exit(3)
	case "sleep":
		time.Sleep(2 * patience)
	case "runtime":
		reply := New(program("script"), nil, nil).Perform(context.Background(), lifecycle.Job{Action: "linger"})
		fmt.Println(string(reply.Result.Raw))
		time.Sleep(2 * patience)
	default:
		_ = sdkServer(role).Run(context.Background(), &sdk.StdioTransport{})
	}
}

// playScript is a stdio server whose tools misbehave as their names say.
func playScript() {
	fmt.Println("Server running on stdio")
	cancelled := 0
	for lines := wire.NewLines(os.Stdin, wire.MaxReply); ; {
		line, err := lines.Next()
		if err != nil {
			return
		}
		m, _ := wire.Decode(line)
		answer := func(format string, args ...any) {
			fmt.Printf(`{"result":%s,"jsonrpc":"2.0","id":%s}`+"\r\n", fmt.Sprintf(format, args...), m.ID)
		}
		switch cmp.Or(wire.AsObject(m.Params).Text("name"), m.Method) {
		case wire.Initialize:
			answer(`{"protocolVersion":"2025-06-18","capabilities":{"tools":{}}}`)
		case wire.ListTools:
			answer("%s", cmp.Or(os.Getenv("TOOLS"), `{"tools":[]}`))
			if os.Getenv("BRIEF") != "" {
				return
			}
		case wire.Cancelled:
			cancelled++
		case "status":
			answer(`{"cancelled":%d,"env":%s}`, cancelled, wire.Quote(strings.Join(os.Environ(), " ")))
		case "echo":
			answer("%s", m.Params)
		case "huge":
			answer(`{"text":"%s"}`, strings.Repeat("x", call.MaxResult+1<<20))
		case "garble":
			answer(`{"text":NaN}`)
		case "die":
			os.Exit(7)
		case "last":
			answer(`{}`)
			return
		case "choke":
			answer(`{}`)
			_, _ = os.Stdin.Read(make([]byte, 1))
			fmt.Fprintln(os.Stderr, "choked on the next message")
			time.Sleep(2 * patience)
		case "linger":
			ossignal.Ignore(syscall.SIGTERM)
			helper := exec.Command(os.Args[0])
			helper.Env, helper.Stdout = []string{"TEST_ROLE=sleep"}, os.Stdout
			if err := helper.Start(); err != nil {
				panic(err)
			}
			answer(`{"server":%d,"helper":%d}`, os.Getpid(), helper.Process.Pid)
			time.Sleep(2 * patience)
		}
	}
}

func TestAChildsFaultsEndOnlyTheirOwnCall(t *testing.T) {
	u := start(t, program("script"))
	want(t, u.call("huge", `{}`), "unknown", "32 MiB")
	want(t, u.call("garble", `{}`), "unknown", "cannot be read")
	want(t, u.call("die", `{}`), "unknown", "exit status 7")
	want(t, u.call("last", `{}`), "succeeded mcp", "")
}

func TestADeadChildIsRestartedForTheNextCall(t *testing.T) {
	u := start(t, program("script"))
	for range 3 {
		want(t, u.call("die", `{}`), "unknown", "its process ended")
		want(t, u.call("echo", `{"a":1}`), "succeeded mcp", `{"a":1}`)
	}
}

func TestAChildThatDiesAfterEachStartIsNotRestartedInATightLoop(t *testing.T) {
	cfg, began := program("script"), time.Now()
	cfg.Env["BRIEF"] = "yes"
	u := start(t, cfg)
	eventually(t, "it has been started three times", func() bool { return strings.Count(u.logText(), "upstream connected") >= 3 })
	if took := time.Since(began); took < minBackoff+2*minBackoff {
		t.Errorf("it was restarted twice within %s", took)
	}
}

func TestParallelCallsGetTheirOwnAnswers(t *testing.T) {
	u := start(t, program("script"))
	var wg sync.WaitGroup
	for i := range 50 {
		args := fmt.Sprintf(`{"n":%d,"pad":%q}`, i, strings.Repeat("x", 100_000))
		wg.Go(func() { want(t, u.call("echo", args), "succeeded mcp", args) })
	}
	wg.Wait()
}

func TestAChildIsToldOfATimeout(t *testing.T) {
	u := start(t, program("script"))
	u.nextOffer()
	want(t, onceSent(t, func() lifecycle.Reply {
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		return u.Perform(ctx, job(t, "never answered", `{}`))
	}), "unknown", "in time")
	eventually(t, "the child hears of the cancellation", func() bool {
		return strings.Contains(string(u.call("status", `{}`).Result.Raw), `"cancelled":1`)
	})
}

func TestAChildThatStopsReadingIsReplaced(t *testing.T) {
	u := start(t, program("script"))
	want(t, u.call("choke", `{}`), "succeeded mcp", "")
	large := job(t, "echo", fmt.Sprintf(`{"pad":%q}`, strings.Repeat("x", 2<<20)))
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	reply := make(chan lifecycle.Reply, 1)
	go func() { reply <- u.Perform(ctx, large) }()
	eventually(t, "the child has begun to read the call", func() bool { return strings.Contains(u.logText(), "choked") })
	giveUp()
	want(t, receive(t, reply), "unknown", "stopped reading")
	want(t, u.call("echo", `{}`), "succeeded mcp", "")
}

func TestAChildGetsOnlyItsOwnEnvironment(t *testing.T) {
	t.Setenv("OTHER_TOKEN", "not yours")
	cfg := program("script")
	cfg.Env["MINE"] = "yes"
	env := string(start(t, cfg).call("status", `{}`).Result.Raw)
	if strings.Contains(env, "OTHER_TOKEN") || !strings.Contains(env, "MINE=yes") || !strings.Contains(strings.ToUpper(env), "PATH=") {
		t.Errorf("its environment is %s", env)
	}
}

func TestG5AFailedStartQuotesStderrLessItsSecrets(t *testing.T) {
	cfg := program("crash")
	cfg.Env["KEY"], cfg.Secrets = "sk-live-12345", []string{"sk-live-12345"}
	u := start(t, cfg)
	err := receive(t, u.first)
	if err == nil || !strings.Contains(err.Error(), "exit status 3") || !strings.Contains(err.Error(), "cannot sign in with [hidden]") || strings.Contains(err.Error(), "\x1b") {
		t.Errorf("got %q", err)
	}
	reply := u.call("echo", `{}`)
	want(t, reply, "failed no-effect", "exit status 3")
	if log := u.logText(); strings.Contains(log, "sk-live") || !strings.Contains(log, "cannot sign in") || strings.Contains(reply.Error, "sign in") {
		t.Errorf("the agent is told %q, and the log has:\n%s", reply.Error, log)
	}
}

func TestAMissingCommandSaysWhatToDo(t *testing.T) {
	_, err := Discover(t.Context(), config.Upstream{Name: "files", Command: "no-such-program"})
	if err == nil || !strings.Contains(err.Error(), `upstream "files"`) || !strings.Contains(err.Error(), "install it") {
		t.Errorf("got %v", err)
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// onceSent repeats a call with a short deadline until it is sent in time. On a busy
// machine the deadline may pass first, and the call then rightly has no effect.
func onceSent(t *testing.T, try func() lifecycle.Reply) (reply lifecycle.Reply) {
	t.Helper()
	eventually(t, "the call is sent before its deadline", func() bool {
		reply = try()
		return !reply.NoEffect
	})
	return reply
}
