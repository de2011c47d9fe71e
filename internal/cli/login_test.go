package cli

import (
	"bufio"
	"io"
	"net/url"
	"os"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/identity"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

func startForLogin(t *testing.T, auth string, oidc *config.OIDC) *runtimetest.Runtime {
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "AppData"} {
		t.Setenv(name, t.TempDir())
	}
	for _, name := range []string{envURL, envToken, envAdminToken} {
		t.Setenv(name, "")
	}
	return runtimetest.Start(t, runtimetest.Options{OIDC: oidc, Policy: `
version: "1"
actions: {pay: {effect: update, risk: high}}
agents: {clerk: {owner: ana@example.com, boundary: {action: [pay]}}}
people: {ana@example.com: {roles: [manager]}}
gates: {managers: {risk: high, approvers: [manager], auth: ` + auth + `}}
`})
}

// launch starts a command in this process, and returns what it prints to either stream.
func launch(t *testing.T, rt *runtimetest.Runtime, args ...string) (out *bufio.Reader, done <-chan error) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = r.Close() })
	root := (&app{in: strings.NewReader(""), out: screen.New(w), log: screen.New(w)}).root()
	root.SetArgs(append(args, "--config", rt.Config))
	ended := make(chan error, 1)
	go func() {
		ended <- root.ExecuteContext(t.Context())
		_ = w.Close()
	}()
	return bufio.NewReader(r), ended
}

func printedURL(t *testing.T, out *bufio.Reader) string {
	for {
		line, err := out.ReadString('\n')
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "http://localhost:") {
			return strings.Replace(line, "localhost", "127.0.0.1", 1)
		}
		if err != nil {
			t.Fatal("the command printed no address")
		}
	}
}

func TestLoginLinkIsForTheAdminAndTheOnlyPerson(t *testing.T) {
	rt := startForLogin(t, "any", nil)
	out, _ := launch(t, rt, "login")
	if s := rt.Browser().Use(printedURL(t, out)).Session(); s.Name != "ana@example.com" || s.Overseer == nil {
		t.Errorf("the session is %+v", s)
	}
	out, _ = launch(t, rt, "login", "--name", "ana@example.com")
	if s := rt.Browser().Use(printedURL(t, out)).Session(); s.Person == nil || s.Overseer != nil {
		t.Errorf("the session is %+v", s)
	}
}

func TestLoginThroughTheBrowserThenApprove(t *testing.T) {
	rt := startForLogin(t, "oidc", &config.OIDC{})
	rt.QueueUser("ana@example.com")
	out, done := launch(t, rt, "login")
	b := rt.Browser()
	page := b.Open(b.Authorize(printedURL(t, out)))
	ticket := regexp.MustCompile(`name="ticket" value="(\w+)"`).FindStringSubmatch(page.Body)
	if ticket == nil {
		t.Fatalf("no form in %s", page.Body)
	}
	back := strings.TrimPrefix(b.Submit(identity.CLIPath, url.Values{"ticket": ticket[1:]}).Header.Get("Refresh"), "0; url=")
	if page := b.Open(back + "x"); page.Status != 400 {
		t.Errorf("another state gave %d", page.Status)
	}
	b.Open(back)
	if rest, _ := io.ReadAll(out); <-done != nil || strings.Contains(string(rest), "rto_") {
		t.Fatalf("login failed, or printed the token: %s", rest)
	}
	path, _ := loginFile(rt.URL)
	if info, err := os.Stat(path); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the token's file: %v, %v", info, err)
	}

	d := rt.Agent("clerk").Propose("pay", `{}`)
	_, done = launch(t, rt, "approve", d.ID)
	if err := <-done; err != nil || rt.Admin.Decision(d.ID).Status != view.Permitted {
		t.Errorf("the call was not approved: %v", err)
	}
}
