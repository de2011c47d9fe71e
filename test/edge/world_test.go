// Package edge_test runs a centre with its sites.
package edge_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

type object = runtimetest.Object

const lead = "lead@example.com"

const shops = `
actions:
  pay: {effect: update, amount: args.amount, currency: USD}
  refund: {effect: update, target: args.customer, amount: args.amount, currency: USD, once: {key: args.order}}
  lock_up: {effect: update}
  discount: {effect: update}
  reprice: {effect: update}
agents:
  till: {owner: lead@example.com, boundary: {action: [pay, refund, lock_up, discount, reprice]}}
  kiosk: {owner: lead@example.com, boundary: {action: [pay, lock_up]}}
  office: {owner: lead@example.com, boundary: {action: [pay]}}
rules:
  - {id: stale-prices, action: reprice, when: 'site.offline > duration("1m")', then: stop, reason: Prices may be stale.}
  - {id: discounts, action: discount, when: "true", then: ask, gate: lead, reason: A lead approves discounts.}
limits:
  - {id: daily, action: [pay, refund], amount: 1000, window: day}
gates:
  lead: {approvers: [lead]}
people:
  lead@example.com: {roles: [lead]}
sites:
  north: {agents: [till], lease: 1h, limits: {daily: 300}, safe: [lock_up]}
  south: {agents: [kiosk], lease: 1h, limits: {daily: 200}, safe: [lock_up]}
`

var morning = time.Date(2027, 3, 1, 8, 0, 0, 0, time.UTC)

// world is a centre and its sites, in this process, whose clocks move together.
type world struct {
	t      *testing.T
	centre *runtimetest.Runtime
	sites  []*site
}

func newWorld(t *testing.T, policy string) *world {
	t.Parallel()
	return &world{t: t, centre: runtimetest.Start(t, runtimetest.Options{Policy: policy, Now: morning})}
}

// site is a site, and the line between it and the centre.
type site struct {
	*runtimetest.Runtime
	name  string
	world *world

	line    sync.RWMutex
	down    bool
	reports atomic.Int64
	// meddle, if set, handles each report in the centre's place.
	meddle func(w http.ResponseWriter, r *http.Request, centre http.Handler)
}

func (w *world) open(name string) *site {
	w.t.Helper()
	s := &site{name: name, world: w}
	address, _ := url.Parse(w.centre.URL)
	centre := httputil.NewSingleHostReverseProxy(address)
	centre.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	line := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.line.RLock()
		defer s.line.RUnlock()
		defer s.reports.Add(1)
		switch {
		case s.down:
			panic(http.ErrAbortHandler)
		case s.meddle != nil:
			s.meddle(w, r, centre)
		default:
			centre.ServeHTTP(w, r)
		}
	}))
	w.t.Cleanup(line.Close)
	s.Runtime = runtimetest.Start(w.t, runtimetest.Options{Config: w.centre.Edge(name, line.URL)})
	w.sites = append(w.sites, s)
	s.settle()
	return s
}

func (s *site) rewire(change func()) {
	s.line.Lock()
	defer s.line.Unlock()
	change()
}

// cut returns once the site has tried the dead line, so that no answer is still on its way.
func (s *site) cut() {
	s.rewire(func() { s.down = true })
	s.awaitReports(1)
}

func (s *site) heal() { s.rewire(func() { s.down, s.meddle = false, nil }) }

func (s *site) awaitReports(n int64) {
	until := s.reports.Load() + n
	runtimetest.Eventually(s.world.t, "the site reports", func() bool { return s.reports.Load() >= until })
}

func sitesAt(admin *runtimetest.Client) []view.Site {
	return runtimetest.Get[view.Page[view.Site]](admin, "/v1/sites").Items
}

func (s *site) own() view.Site { return sitesAt(s.Admin)[0] }

// seen returns the centre's view of the site.
func (s *site) seen() view.Site {
	all, own := sitesAt(s.world.centre.Admin), s.own()
	return all[slices.IndexFunc(all, func(v view.Site) bool { return v.Ledger == own.Ledger })]
}

// settle waits until the site has acted on a fresh answer, and the centre has all its records.
func (s *site) settle() {
	s.world.t.Helper()
	s.awaitReports(1)
	runtimetest.Eventually(s.world.t, s.name+" has uploaded everything", func() bool {
		held := s.seen().Records
		s.awaitReports(3) // One may be under way, and the site acts on the next before it sends a third.
		return s.own().Records == held
	})
}

// advance needs the sites to be cut off, or an answer could bring them the same time twice.
func (w *world) advance(d time.Duration) {
	w.centre.Advance(d)
	for _, s := range w.sites {
		s.Advance(d)
	}
}

// copied verifies the centre's copy of the site's ledger with the site's key, and returns it.
func (s *site) copied() []byte {
	t := s.world.t
	t.Helper()
	export := s.world.centre.Admin.Do("GET", "/v1/sites/"+strings.TrimPrefix(s.own().Ledger, "runtimeos/")+"/ledger", nil).Want(200).Body
	if _, err := ledger.Verify(bytes.NewReader(export), ledger.VerifyOptions{Key: publicKey(t, s.Instance)}); err != nil {
		t.Fatalf("the centre's copy does not verify: %v", err)
	}
	return export
}

// whole heals the line, and requires the centre's copy to be the site's own export, with no fault.
func (s *site) whole() {
	s.world.t.Helper()
	s.heal()
	s.settle()
	if faults := s.seen().Faults; len(faults) > 0 {
		s.world.t.Errorf("%s has faults: %q", s.name, faults)
	}
	if !bytes.Equal(s.copied(), s.Export()) {
		s.world.t.Errorf("the centre's copy is not %s's export", s.name)
	}
}

// snapshot copies folders of a Runtime, and returns what puts them back.
func snapshot(t *testing.T, rt *runtimetest.Runtime, folders ...string) (restore func()) {
	saved := t.TempDir()
	move := func(from, to string) {
		rt.Stop()
		for _, name := range folders {
			must(t, os.RemoveAll(filepath.Join(to, name)))
			must(t, os.CopyFS(filepath.Join(to, name), os.DirFS(filepath.Join(from, name))))
		}
		rt.Restart()
	}
	move(rt.Dir, saved)
	return func() { move(saved, rt.Dir) }
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readAll(r io.Reader) []byte {
	data, _ := io.ReadAll(r)
	return data
}

// want requires a verdict, and for a Stop its first reason's code and some of its words.
func want(t *testing.T, d view.Decision, verdict string, words ...string) view.Decision {
	t.Helper()
	got := fmt.Sprint(d.Decision)
	if got == "stop" {
		got += " " + string(d.Reasons[0].Code)
	}
	if got != verdict || len(words) > 0 && !strings.Contains(d.Reasons[0].Message, words[0]) {
		t.Fatalf("%s: got %s, want %s %q; reasons: %+v", d.Signal.Action, got, verdict, words, d.Reasons)
	}
	return d
}

// do proposes a call, and if it may, runs it.
func do(c *runtimetest.Client, action, args string) view.Decision {
	d := c.Propose(action, args)
	if d.Status == view.Permitted {
		c.Report(runtimetest.Decode[view.Execution](c.Redeem(d)).ID, "succeeded").Want(200)
	}
	return d
}

func pay(c *runtimetest.Client, amount int) view.Decision {
	return do(c, "pay", fmt.Sprintf(`{"amount": %d}`, amount))
}

// left requires that exactly so much can still be paid, and spends none of it.
func left(t *testing.T, c *runtimetest.Client, amount int) {
	t.Helper()
	want(t, c.Propose("pay", fmt.Sprintf(`{"amount": %d}`, amount+1)), "stop limit")
	if amount > 0 {
		d := want(t, c.Propose("pay", fmt.Sprintf(`{"amount": %d}`, amount)), "act")
		c.Do("POST", "/v1/decisions/"+d.ID+"/cancel", nil).Want(200)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func publicKey(t *testing.T, in *runtimetest.Instance) string {
	t.Helper()
	key, err := keys.ReadVerifierKey(filepath.Join(in.Dir, "keys"))
	must(t, err)
	return key
}
