package ledger_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/child"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
	"github.com/runtime-os/runtimeos/internal/view"
)

func (o *office) fill(records int) {
	var group errgroup.Group
	group.SetLimit(8)
	for n := range records {
		group.Go(func() error {
			_, err := o.clerk.Try(http.MethodPost, "/v1/signals", object{"action": "look", "args": object{"n": n}})
			return err
		})
	}
	check(o.t, group.Wait())
}

func TestTesseraAcceptsTheTiles(t *testing.T) {
	program := needs.Tool(t, "tlog", "bin/fsck")
	o := start(t, runtimetest.Options{})
	token := o.Client(call.RoleAuditor, "audit").Token
	// fsck exits 0 whatever it finds, so its words are the result. A worker that finds a
	// fault quits, and with no other it would hang.
	fsck := func(address string) string {
		o.WriteFile("fsck.pub", o.key())
		return string(must(child.Command(o.Dir, program, "--storage_url", address+"/ledger/", "--public_key", "fsck.pub", "--bearer_token", token, "--ui=false", "--N=8").CombinedOutput()))
	}
	accepts := func() {
		t.Helper()
		said := fsck(o.URL)
		holds(t, said, fmt.Sprintf("Successfully fsck'd log with size %d", o.size()))
		lacks(t, said, "fsck failed")
	}
	accepts()
	erased := o.run("pay", `{"to":"a","amount":1}`, nil)
	runtimetest.Post[view.Erasure](o.Admin, "/v1/erasures", object{"decisions": []string{erased.ID}, "reason": "Asked for."})
	o.fill(512 - int(o.size()))
	accepts()
	o.fill(40)
	o.command(0, "ledger", "key", "rotate", "--prepare")
	o.rotate()
	accepts()

	shifted := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(must(url.Parse(o.URL)))
		r.Out.URL.Path = strings.Replace(r.Out.URL.Path, "tile/0/001", "tile/0/000", 1)
	}})
	defer shifted.Close()
	holds(t, fsck(shifted.URL), "fsck failed")
}

func TestWhoReadsTilesAndHowTheyAreCached(t *testing.T) {
	o := start(t, runtimetest.Options{})
	nobody := o.As("")
	hashes := nobody.Do(http.MethodGet, "/ledger/tile/0/000.p/2", nil).Want(http.StatusOK)
	entries := o.Admin.Do(http.MethodGet, "/ledger/tile/entries/000.p/2", nil).Want(http.StatusOK)
	if len(hashes.Body) != 64 || hashes.Header.Get("Cache-Control") != "public, no-cache" || entries.Header.Get("Cache-Control") != "private, no-cache" {
		t.Errorf("got %v and %v", hashes.Header, entries.Header)
	}
	again := must(http.NewRequestWithContext(t.Context(), http.MethodGet, o.URL+"/ledger/tile/0/000.p/2", nil))
	again.Close = true
	again.Header.Set("If-None-Match", hashes.Header.Get("ETag"))
	resp, err := http.DefaultClient.Do(again)
	if check(t, err); resp.Body.Close() != nil || resp.StatusCode != http.StatusNotModified {
		t.Errorf("a tile that a cache has: got %s", resp.Status)
	}
	nobody.Do(http.MethodGet, "/ledger/tile/entries/000.p/2", nil).WantProblem(http.StatusUnauthorized, "unauthorized")
	for _, c := range []*runtimetest.Client{o.clerk, o.Person(ana)} {
		c.Do(http.MethodGet, "/ledger/tile/entries/000.p/2", nil).WantProblem(http.StatusForbidden, "forbidden")
	}
	for _, path := range []string{
		"0/000", "0/000.p/200", "1/000.p/1", "0/000.p/0", "0/000.p/256", "0/0.p/1", "00/000.p/1", "-1/000.p/1", "63/000.p/1", "data/000.p/1",
		"0/x000/000.p/1", "0/x072/x057/x594/x037/x927/936.p/1", "0/x018/x446/x744/x073/x709/x551/616.p/1", "",
	} {
		o.Admin.Do(http.MethodGet, "/ledger/tile/"+path, nil).WantProblem(http.StatusNotFound, "not_found")
	}
}

func TestNoLeafOutgrowsATilesEntry(t *testing.T) {
	o := start(t, runtimetest.Options{})
	if d := o.clerk.Propose("convert", `{"amount":1,"currency":"`+strings.Repeat("X", 70_000)+`"}`); d.Status != view.Stopped {
		t.Errorf("a currency of 70,000 letters: got %s", d.Status)
	}
	// Only a policy can still ask for one, and the call is then refused whole.
	o.SetPolicy(strings.Replace(policy, "  board: {", "  ? "+strings.Repeat("b", 70_000)+"\n  : {", 1))
	size := o.size()
	o.clerk.Do(http.MethodPost, "/v1/signals", object{"action": "wire", "args": object{"to": "x"}}).WantProblem(http.StatusServiceUnavailable, "unavailable")
	if holds(t, o.Log(), "a tile's entry holds at most 65535"); o.size() != size {
		t.Error("the refused call left a record")
	}
}
