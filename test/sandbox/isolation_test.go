//go:build linux

package sandbox_test

import (
	"crypto/tls"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/runtime-os/runtimeos/internal/certs/certstest"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/child"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
	"github.com/runtime-os/runtimeos/internal/view"
)

// try makes each attempt from inside, and wants its error, or "ok".
func (w *world) try(want map[string]string, flags ...string) {
	w.t.Helper()
	script, attempts := testdata(w.t, "inside.py"), slices.Sorted(maps.Keys(want))
	out := w.run(slices.Concat(flags, []string{"--read", script, "--", python, script}, attempts)...)
	got := strings.Fields(out.Stdout)
	if len(got) != len(attempts) {
		w.t.Fatalf("%+v", out)
	}
	for i, attempt := range attempts {
		if got[i] != want[attempt] {
			w.t.Errorf("%s: got %s, want %s", attempt, got[i], want[attempt])
		}
	}
}

func ownServer(t *testing.T) (port int) {
	var reached atomic.Bool
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ConnState = func(net.Conn, http.ConnState) { reached.Store(true) }
	server.Start()
	t.Cleanup(func() {
		if server.Close(); reached.Load() {
			t.Error("the test's own server was reached")
		}
	})
	return server.Listener.Addr().(*net.TCPAddr).Port
}

func TestTheHostIsOutOfReach(t *testing.T) {
	w := start(t, runtimetest.Options{})
	secret := w.write(filepath.Join(t.TempDir(), "secret"), "hunter2")
	shown := w.write(filepath.Join(t.TempDir(), "shown"), "")
	w.write(filepath.Join(w.work, ".env"), "KEY=1")
	w.must(os.Symlink(secret, filepath.Join(w.work, "link")))
	listener, err := net.Listen("unix", filepath.Join(w.work, "s"))
	w.must(err)
	defer func() { _ = listener.Close() }()
	port := ownServer(t)

	w.try(map[string]string{
		fmt.Sprint("port:", port): "ECONNREFUSED",
		"unix:s":                  "EPERM",
		"pair:SOCK_DGRAM":         "EPERM",
		"pair:SOCK_STREAM":        "ok",
		"read:" + secret:          "ENOENT",
		"read:link":               "ENOENT",
		"read:.env":               "EACCES",
		"read:" + w.Config:        "ENOENT",
		"read:" + shown:           "ok",
		"write:" + shown:          "EROFS",
		"write:/new":              "EROFS",
		"write:/tmp/new":          "ok",
		"write:new":               "ok",
	}, "--read", filepath.Dir(shown), "--hide", ".env")
	if _, err := os.Stat(filepath.Join(w.work, "new")); err != nil {
		t.Errorf("the writable folder lost a file: %v", err)
	}
	w.want(w.run(python, "-c", "import os, socket; print(socket.if_nameindex(), os.access('/usr', os.W_OK), os.path.exists('/etc/shadow'))"), 0, "[(1, 'lo')] False False")
	// Neither a proxy's request nor another Host gets past the forwarder.
	w.want(w.run("sh", "-c", fmt.Sprintf(`curl -s -x $RUNTIMEOS_URL http://127.0.0.1:%d/; curl -s -H 'Host: 127.0.0.1:%[1]d' $RUNTIMEOS_URL/healthz`, port)), 0, "only network")
}

func TestNestedReadOnlyFolders(t *testing.T) {
	w := start(t, runtimetest.Options{})
	w.write(filepath.Join(w.work, "repo/a/b/c/key"), "")
	w.try(map[string]string{
		"write:repo/new": "ok", "move:repo": "EBUSY", "write:repo/a/new": "EROFS", "write:repo/a/b/new": "EROFS", "read:repo/a/b/c/key": "EACCES",
	}, "--read", "repo/a/b/c", "--read", "repo/a", "--hide", "repo/a/b/c/key")
}

func TestTLSEndsOutside(t *testing.T) {
	w, ca := start(t, runtimetest.Options{}), certstest.New(t)
	behind, err := url.Parse(w.URL)
	w.must(err)
	pair, err := tls.LoadX509KeyPair(ca.Issue(filepath.Join(t.TempDir(), "server"), time.Hour, "127.0.0.1"))
	w.must(err)
	front := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(behind))
	front.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: ca.Pool}
	front.StartTLS()
	defer front.Close()
	cert, key := ca.Issue(filepath.Join(w.work, "client"), time.Hour)
	w.env = []string{
		"RUNTIMEOS_URL=" + front.URL, "RUNTIMEOS_TOKEN=" + w.Agent("clerk").Token,
		"RUNTIMEOS_CA_FILE=" + ca.File, "RUNTIMEOS_CLIENT_CERT=" + cert, "RUNTIMEOS_CLIENT_KEY=" + key,
	}
	w.want(w.run("sh", "-c", `! cat client.key && curl -s -H "Authorization: Bearer $RUNTIMEOS_TOKEN" $RUNTIMEOS_URL/v1/me`), 0, `"name":"clerk"`)
}

func TestTheDocumentedCallIsGoverned(t *testing.T) {
	w := start(t, runtimetest.Options{})
	needs.Program(t, "curl")
	page, err := os.ReadFile(filepath.Join(needs.Root(t), "docs", "sandbox.md"))
	w.must(err)
	_, script, _ := strings.Cut(string(page), "```sh\n")
	script, _, _ = strings.Cut(script, "```")
	cmd := child.Command(w.Dir, "sh", "-ec", script)
	cmd.Env = append(cmd.Env, "PATH="+filepath.Dir(runtimetest.Binary(t))+":"+os.Getenv("PATH"))
	w.want(w.output(cmd), 0, `"decision":"act"`)
	if got := w.Admin.Decisions("agent=clerk"); len(got) != 1 {
		t.Errorf("the ledger has %d decisions", len(got))
	}
	if tokens := runtimetest.Get[view.Page[view.Token]](w.Admin, "/v1/tokens").Items; len(tokens) != 1 {
		t.Errorf("the sandbox's token outlived it: %+v", tokens)
	}
}

func TestSecretsInTheWritableFolderStayHidden(t *testing.T) {
	w := start(t, runtimetest.Options{
		Policy: policy + "data:\n  payees: {file: tables/payees.json}\n",
		Files:  map[string]string{"tables/payees.json": "[]"},
	})
	w.work = w.Dir
	w.must(os.Symlink("keys", filepath.Join(w.Dir, "alias")))
	w.try(map[string]string{
		"read:runtimeos.yaml": "EACCES", "move:runtimeos.yaml": "EBUSY",
		"read:keys/admin.token": "ENOENT", "read:alias/admin.token": "ENOENT", "write:keys/new": "EROFS", "move:keys": "EBUSY",
		"read:policy.yaml": "ok", "write:policy.yaml": "EROFS", "move:policy.yaml": "EBUSY",
		"write:tables/payees.json": "EROFS", "move:tables": "EBUSY", "write:tables/other": "ok",
	})
	w.want(w.run("sh", "-c", "echo \"[$(ls -A data)]\""), 0, "[]")

	// A file that is saved by renaming comes out from under its mount.
	cmd := w.begin("echo; sleep 600")
	w.WriteFile("policy.yaml", policy)
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 137 {
		t.Errorf("the sandbox went on to %s", cmd.ProcessState)
	}

	w.must(os.Link(w.Config, filepath.Join(w.Dir, "copy")))
	w.want(w.run("true"), 125, "is a hard link to")
}

func TestSecretsBehindLinks(t *testing.T) {
	w := start(t, runtimetest.Options{})
	token := filepath.Join(w.Dir, "keys", "admin.token")
	w.must(os.Rename(token, filepath.Join(w.work, "kept")))
	w.must(os.Symlink(filepath.Join(w.work, "kept"), token))
	w.try(map[string]string{"read:kept": "EACCES"})

	w.must(os.Symlink(w.Dir, filepath.Join(w.work, "desk")))
	w.want(w.run("--config", "desk/runtimeos.yaml", "true"), 125, "could replace that link")
}

func TestOnlyAnAgentsTokenAndChosenVariablesGoIn(t *testing.T) {
	w := start(t, runtimetest.Options{})
	w.env = []string{"RUNTIMEOS_ADMIN_TOKEN=" + w.Admin.Token, "CLOUD_KEY=hunter2", "COLOUR=red", "COPY=" + w.Admin.Token}
	out := w.run("--env", "COLOUR", "--env", "SIZE=9", "sh", "-c", `echo $COLOUR$SIZE; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; exit 0`)
	if w.want(out, 0, "red9"); strings.Contains(out.Stdout, "hunter2") || strings.Contains(out.Stdout, w.Admin.Token) {
		t.Errorf("a secret went in: %q", out.Stdout)
	}
	w.want(w.run("--env", "RUNTIMEOS_ADMIN_TOKEN", "true"), 2, "cannot pass")
	w.want(w.run("--env", "COPY", "true"), 2, "admin's token")
	w.want(w.output(w.command("true")), 2, "needs an agent")

	w.env = []string{"RUNTIMEOS_TOKEN=" + w.Admin.Token}
	w.want(w.output(w.command("true")), 2, "only an agent's goes into the sandbox")
	agent := w.Agent("clerk")
	w.env = []string{"RUNTIMEOS_TOKEN=" + agent.Token}
	w.want(w.output(w.command("printenv", "RUNTIMEOS_TOKEN")), 0, agent.Token)
	agent.Propose("pay", `{"amount": 1}`) // A token that was given is not revoked.
}

func TestTheTerminalAndOpenFilesStayOutside(t *testing.T) {
	w := start(t, runtimetest.Options{})
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	w.must(err)
	defer func() { _ = master.Close() }()
	w.must(unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN)
	w.must(err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	w.must(err)
	defer func() { _ = terminal.Close() }()

	script := testdata(t, "inside.py")
	cmd := w.command("--agent", "clerk", "--read", script, python, script, "type:x", "read:/dev/tty", "fd:3", "fd:9")
	cmd.Stdin, cmd.ExtraFiles = terminal, []*os.File{6: master}
	cmd.SysProcAttr = &unix.SysProcAttr{Setsid: true, Setctty: true}
	w.want(w.output(cmd), 0, "EPERM\nENXIO\nEBADF\nEBADF\n")
}

func TestAnUpstreamRunsInIt(t *testing.T) {
	w := start(t, runtimetest.Options{})
	script := testdata(t, "server.py")
	secret := w.write(filepath.Join(t.TempDir(), "secret"), "hunter2")
	rt := runtimetest.Serve(t, runtimetest.Options{Policy: policy, Config: fmt.Sprintf(`upstreams:
  files:
    command: %s
    args: [%q]
    env: {COLOUR: red}
    sandbox: {write: %q, read: %[2]q, memory: 256MiB}
`, python, script, w.work)})
	runtimetest.Eventually(t, "the upstream has connected", func() bool {
		return strings.Contains(string(rt.Admin.Do(http.MethodGet, "/v1/tools", nil).Body), "look")
	})
	d := rt.Agent("clerk").Execute("look", fmt.Sprintf(`{"file": %q, "port": %d}`, secret, ownServer(t)))
	if len(d.Executions) != 1 || !strings.Contains(string(d.Executions[0].Result), "file=False port=False write=True colour=red") {
		t.Errorf("%+v", d)
	}
	rt.Kill()
	runtimetest.Eventually(t, "the upstream has gone with the Runtime", func() bool { return !running(script) })
}
