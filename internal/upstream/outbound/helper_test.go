//go:build unix

package outbound_test

import (
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/upstream/outbound"
)

// withHelper returns a client whose helper is a script, and how often that has run.
func withHelper(t *testing.T, script string, timeout time.Duration) (*outbound.Client, func() int) {
	dir := t.TempDir()
	helper := &config.Helper{Command: "sh", Args: []string{"-c", "echo >>runs; " + script}, Dir: dir, Timeout: timeout, Env: map[string]string{"OWN": "own"}}
	return newClient(t, config.Upstream{Credentials: config.Credentials{Helper: helper}}), func() int {
		runs, _ := os.ReadFile(filepath.Join(dir, "runs"))
		return len(runs)
	}
}

func echoKey(t *testing.T) string {
	return serve(t, func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Header.Get("X-Key")) })
}

func TestAHelperGivesEachPrincipalTheirOwnHeaders(t *testing.T) {
	t.Setenv("ANOTHERS_TOKEN", "leaked")
	url := echoKey(t)
	c, runs := withHelper(t, `printf '{"headers": {"X-Key": "%s"}, "expires": "2099-01-01 00:00:00+0100"}' \
		"$RUNTIMEOS_UPSTREAM/$RUNTIMEOS_FOR/$RUNTIMEOS_PRINCIPAL/$OWN$ANOTHERS_TOKEN"`, time.Minute)
	var all sync.WaitGroup
	for range 10 {
		for _, person := range []string{"ana", "-o $(echo ben); `echo ben`"} {
			all.Go(func() { wantReply(t, c, url, outbound.Options{Principal: person}, "crm/call/"+person+"/own") })
		}
	}
	all.Wait()
	wantReply(t, c, url, outbound.Options{Principal: "ana", Own: true}, "crm/runtime//own")
	if runs() != 3 {
		t.Errorf("the helper ran %d times, want 3", runs())
	}
	if got := c.Scrub("bad key crm/call/ana/own"); got != "bad key [hidden]" {
		t.Errorf("got %q", got)
	}
}

func TestAHelperThatKnowsOnlyPeople(t *testing.T) {
	url := echoKey(t)
	c, runs := withHelper(t, `[ "$RUNTIMEOS_PRINCIPAL" = ana ] && echo '{"headers": {"X-Key": "anas-key"}}'`, time.Minute)
	wantReply(t, c, url, outbound.Options{Principal: "ana"}, "anas-key")
	wantReply(t, c, url, outbound.Options{Principal: "ana"}, "anas-key")
	if runs() != 2 {
		t.Errorf("headers with no expiry were kept: %d runs", runs())
	}
	wantReply(t, c, url, outbound.Options{Principal: "ana", Own: true}, "anas-key")
	if err := wantUnsent(t, c, url, outbound.Options{Principal: "ben"}, "gave nothing for ben"); !errors.Is(err, outbound.ErrNoCredential) || c.Health().Troubled {
		t.Errorf("one person's lack of access counts against the upstream: %v", err)
	}
}

func TestG5AHelpersMistakeIsNamedAndNotShown(t *testing.T) {
	url := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") })
	for script, want := range map[string]string{
		`echo SECRET; echo SECRET >&2; exit 3`:                          "exit status 3",
		`true`:                                                          "printed nothing",
		`echo SECRET`:                                                   "not one JSON value",
		`echo '{"token": "SECRET"}'`:                                    `no "headers"`,
		`echo '{"headers": {"SECRET": 1}}'`:                             `no "headers"`,
		`echo '{"headers": {"SECRET ": "a"}}'`:                          "name is invalid",
		`echo '{"headers": {"host": "SECRET"}}'`:                        "Host, which it may not set",
		`printf %s '{"headers": {"A": "SECRET\r\nB: c"}}'`:              "line break",
		`echo '{"headers": {"A": "SECRET"}, "expires": 3600}'`:          "not a duration",
		`echo '{"headers": {"A": "SECRET"}, "expires": "SECRET"}'`:      "RFC 3339",
		`echo '{"headers": {"A": "SECRET"}, "expires": 4000000000000}'`: "Unix seconds",
		`yes SECRET`: "more than 64 KB",
	} {
		c, _ := withHelper(t, script, time.Minute)
		if err := wantUnsent(t, c, url, outbound.Options{}, want); strings.Contains(strings.ToUpper(err.Error()), "SECRET") {
			t.Errorf("%s: %v", script, err)
		}
	}
	slow, _ := withHelper(t, "sleep 60 & wait", 50*time.Millisecond)
	_ = wantUnsent(t, slow, url, outbound.Options{}, "did not finish within")
}
