package edge_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/child"
	"github.com/runtime-os/runtimeos/internal/view"
)

const chainPolicy = `version: "%d"
actions:
  pay: {effect: update, target: args.customer, amount: args.amount, currency: USD}
  refund: {effect: update, once: {key: args.order}}
  lock_up: {effect: update}
  reprice: {effect: update}
agents:
  till: {owner: lead@example.com, boundary: {action: [pay, refund, lock_up, reprice]}}
  kiosk: {owner: lead@example.com, boundary: {action: [pay, lock_up, reprice]}}
limits:
  - {id: each, action: pay, per: target, amount: %d, window: 24h}
sites:
  north: {agents: [till], lease: %s, limits: {each: %d}, safe: [lock_up]}
  south: {agents: [kiosk], lease: %[3]s, limits: {each: %[5]d}, safe: [lock_up]}
`

// chain is a centre and two sites. Each round raises the limit and deals its shares anew,
// so there is always something to spend, and always a share on the move.
type chain struct {
	t      *testing.T
	dice   *rand.Rand
	centre *host
	sites  []*host
	rounds int

	mu       sync.Mutex
	limit    int
	paid     map[string]int // by customer, on redeemed permits
	refunded map[string]int // by order
	ran      map[*host][]string
}

func TestPartitionsAndKillsNeverPassALimit(t *testing.T) {
	t.Parallel()
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			c := newChain(t, seed)
			c.cutOffSitesDecide()
			for range rounds {
				c.round()
			}
			c.onlySafeActionsOutliveTheLease()
			c.audit()
			c.aRewrittenLedgerIsRefused()
		})
	}
}

func newChain(t *testing.T, seed uint64) *chain {
	c := &chain{t: t, dice: rand.New(rand.NewPCG(seed, 9)), paid: map[string]int{}, refunded: map[string]int{}, ran: map[*host][]string{}}
	issue := func(h *host, role, name string) string {
		return ask[view.Token](h, h.admin, "POST", "/v1/tokens", object{"role": role, "name": name}).Token
	}
	c.centre = newHost(t, "centre")
	c.centre.write("runtimeos.yaml", "listen: 0.0.0.0:7400\n")
	c.deal("1h")
	c.centre.start()
	c.centre.agent = issue(c.centre, "agent", "till")
	for i, name := range []string{"north", "south"} {
		s := newHost(t, name)
		s.write("runtimeos.yaml", fmt.Sprintf("edge: {centre: %q, key: %q, token: %s, every: 100ms}\n", c.centre.wire(s, i), c.centre.key(), issue(c.centre, "site", name)))
		s.start()
		s.agent = issue(s, "agent", []string{"till", "kiosk"}[i])
		c.sites = append(c.sites, s)
	}
	return c
}

func (h *host) key() string {
	key, err := keys.ReadVerifierKey(filepath.Join(h.dir, "keys"))
	must(h.t, err)
	return key
}

func (h *host) sites() []view.Site {
	return ask[view.Page[view.Site]](h, h.admin, "GET", "/v1/sites", nil).Items
}

func (h *host) propose(action string) view.Decision {
	return ask[view.Decision](h, h.agent, "POST", "/v1/signals", object{"action": action})
}

func (c *chain) all() []*host { return append([]*host{c.centre}, c.sites...) }

func (c *chain) seen(site *host) view.Site { return c.centre.sites()[slices.Index(c.sites, site)] }

// deal publishes the next policy, and returns its digest.
func (c *chain) deal(lease string) string {
	c.mu.Lock()
	c.rounds++
	c.limit += 60
	c.mu.Unlock()
	share := func() int { return c.limit * (20 + c.dice.IntN(25)) / 100 }
	c.centre.write("policy.yaml", fmt.Sprintf(chainPolicy, c.rounds, c.limit, lease, share(), share()))
	p, err := policy.Load(filepath.Join(c.centre.dir, "policy.yaml"))
	must(c.t, err)
	runtimetest.Eventually(c.t, "the policy is active", func() bool {
		return c.centre.server == nil || ask[view.Policy](c.centre, c.centre.admin, "GET", "/v1/policy", nil).Digest == p.Digest
	})
	return p.Digest
}

// run proposes a call and redeems its permit, and reports whether the call may then be made.
func (c *chain) run(h *host, action string, args object) bool {
	var d view.Decision
	var e view.Execution
	if h.call(h.agent, "POST", "/v1/signals", object{"action": action, "args": args}, &d) != 200 || d.Permit == "" ||
		h.call(h.agent, "POST", "/v1/executions", object{"permit": d.Permit, "action": action, "args": args}, &e) != 201 {
		return false
	}
	h.call(h.agent, "POST", "/v1/executions/"+e.ID+"/outcome", object{"outcome": "succeeded"}, nil)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ran[h] = append(c.ran[h], e.ID)
	return true
}

// spend has every host ask for more than it has, and sends each the same refunds. It
// closes begun once calls are under way.
func (c *chain) spend(begun chan<- struct{}) (wait func()) {
	var clients sync.WaitGroup
	var once sync.Once
	for _, h := range c.all() {
		dice, round, after := rand.New(rand.NewPCG(c.dice.Uint64(), 0)), c.rounds, c.dice.IntN(6)
		clients.Go(func() {
			for i := range 16 {
				if i == after {
					once.Do(func() { close(begun) })
				}
				customer, amount, order := fmt.Sprint("c", i%2), 1+dice.IntN(12), fmt.Sprint(round, "-", i)
				if c.run(h, "pay", object{"customer": customer, "amount": amount}) {
					c.mu.Lock()
					if c.paid[customer] += amount; c.paid[customer] > c.limit {
						c.t.Errorf("%s was paid %d, and the limit is %d", customer, c.paid[customer], c.limit)
					}
					c.mu.Unlock()
				}
				if i%4 == 0 && c.run(h, "refund", object{"order": order, "at": h.name}) {
					c.mu.Lock()
					if c.refunded[order]++; c.refunded[order] > 1 {
						c.t.Errorf("the order %s was refunded twice", order)
					}
					c.mu.Unlock()
				}
			}
		})
	}
	return clients.Wait
}

func (c *chain) cutOffSitesDecide() {
	for i, s := range c.sites {
		defer c.centre.cut(s, i == 1)()
	}
	for _, s := range c.sites {
		runtimetest.Eventually(c.t, s.name+" is cut off", func() bool { return s.sites()[0].Status == view.SiteCutOff && c.seen(s).Status == view.SiteCutOff })
	}
	c.spend(make(chan struct{}))()
	for _, h := range c.all() {
		if len(c.ran[h]) == 0 {
			c.t.Errorf("%s ran nothing while the sites were cut off", h.name)
		}
	}
}

func (c *chain) round() {
	var apart []*host
	for _, s := range c.sites {
		if way := c.dice.IntN(4); way < 2 {
			defer c.centre.cut(s, way == 1)()
			apart = append(apart, s)
		}
	}
	c.deal([]string{"1h", "1h", "1h", "1s"}[c.dice.IntN(4)])
	begun := make(chan struct{})
	wait := c.spend(begun)
	<-begun
	victim := c.all()[c.dice.IntN(3)]
	victim.kill()
	victim.start()
	wait()
	c.spend(make(chan struct{}))()
	for _, s := range apart {
		before, d, after := s.sites()[0], s.propose("reprice"), s.sites()[0]
		switch {
		case before.Lease != after.Lease: // An answer was already on its way.
		case before.Status == view.SiteExpired:
			want(c.t, d, "stop expired")
		case after.Status != view.SiteExpired:
			want(c.t, d, "act")
		}
		want(c.t, s.propose("lock_up"), "act")
	}
}

func (c *chain) onlySafeActionsOutliveTheLease() {
	digest := c.deal("1s")
	for _, s := range c.sites {
		// Until the centre holds the site's record of it, it counts on the longer lease before.
		runtimetest.Eventually(c.t, s.name+" is known to have the short lease", func() bool { return c.seen(s).Policy == digest })
		defer c.centre.cut(s, false)()
	}
	for _, s := range c.sites {
		runtimetest.Eventually(c.t, s.name+"'s lease has expired", func() bool { return s.sites()[0].Status == view.SiteExpired && c.seen(s).Status == view.SiteExpired })
		want(c.t, s.propose("reprice"), "stop expired")
		if c.run(s, "pay", object{"customer": "new", "amount": 1}) || !c.run(s, "lock_up", object{}) {
			c.t.Errorf("%s should run its safe action, and no other", s.name)
		}
	}
}

// audit adds up the ledgers as the centre holds them. They also have the calls whose answers were lost.
func (c *chain) audit() {
	digest := c.deal("1h")
	exports := map[*host][]byte{c.centre: ask[[]byte](c.centre, c.centre.admin, "GET", "/v1/ledger/export", nil)}
	for _, s := range c.sites {
		runtimetest.Eventually(c.t, "the centre has all that "+s.name+" has", func() bool {
			if seen := c.seen(s); seen.Policy != digest || seen.Records != s.sites()[0].Records {
				return false
			}
			exports[s] = ask[[]byte](c.centre, c.centre.admin, "GET", "/v1/sites/"+s.name+"/ledger", nil)
			return bytes.Equal(exports[s], ask[[]byte](s, s.admin, "GET", "/v1/ledger/export", nil))
		})
		if faults := c.seen(s).Faults; len(faults) > 0 {
			c.t.Errorf("%s has faults: %q", s.name, faults)
		}
	}
	executed, calls := map[string]int{}, 0
	for h, export := range exports {
		if _, err := ledger.Verify(bytes.NewReader(export), ledger.VerifyOptions{Key: h.key()}); err != nil {
			c.t.Errorf("%s's ledger does not verify: %v", h.name, err)
		}
		recorded := addUp(c.t, export, executed)
		for _, id := range c.ran[h] {
			if calls++; !recorded[id] {
				c.t.Errorf("%s ran %s, which the centre does not hold", h.name, id)
			}
		}
		// With no file, this also derives the state again and compares it.
		verify := child.Command(h.dir, runtimetest.Binary(c.t), "ledger", "verify")
		var out []byte
		if err := h.inside(func() (err error) { out, err = verify.CombinedOutput(); return err }); err != nil {
			c.t.Errorf("ledger verify at %s: %v: %s", h.name, err, out)
		}
	}
	for customer, paid := range c.paid {
		if total := executed[customer]; total > c.limit || total < paid || total < c.limit/2 {
			c.t.Errorf("%s: the ledgers have %d, the clients paid %d, and the limit is %d", customer, total, paid, c.limit)
		}
	}
	c.t.Logf("%d kills; %d calls ran, %d of them refunds; the ledgers have %v paid, of %d each", rounds, calls, len(c.refunded), executed, c.limit)
}

// addUp adds an export's executed payments to totals, and returns all its executions.
func addUp(t *testing.T, export []byte, totals map[string]int) map[string]bool {
	type payment struct {
		Customer string
		Amount   json.Number
	}
	payments, executions := map[string]payment{}, map[string]bool{}
	for text := range bytes.Lines(export) {
		var line struct {
			Leaf struct{ Kind, ID, Action, Execution string }
			Body struct {
				Input struct{ Signal struct{ Args payment } }
			}
		}
		must(t, json.Unmarshal(text, &line))
		switch leaf := line.Leaf; {
		case leaf.Kind == "decision" && leaf.Action == "pay":
			payments[leaf.ID] = line.Body.Input.Signal.Args
		case leaf.Kind == "execution":
			executions[leaf.Execution] = true
			if p, ok := payments[leaf.ID]; ok {
				amount, _ := strconv.Atoi(p.Amount.String())
				totals[p.Customer] += amount
			}
		}
	}
	return executions
}

func (c *chain) aRewrittenLedgerIsRefused() {
	s, saved := c.sites[0], filepath.Join(c.t.TempDir(), "copy")
	s.kill()
	must(c.t, os.CopyFS(saved, os.DirFS(s.dir)))
	s.start()
	hidden := s.propose("reprice")
	runtimetest.Eventually(c.t, "the call is uploaded", func() bool { return c.seen(s).Records > hidden.LedgerIndex })
	s.kill()
	must(c.t, os.RemoveAll(s.dir))
	must(c.t, os.CopyFS(s.dir, os.DirFS(saved)))
	s.start()
	runtimetest.Eventually(c.t, "the ledger is refused", func() bool {
		return strings.Contains(strings.Join(s.sites()[0].Notes, ""), "The centre refuses this site's ledger")
	})
	want(c.t, s.propose("reprice"), "stop expired")
	copied := ask[[]byte](c.centre, c.centre.admin, "GET", "/v1/sites/"+s.name+"/ledger", nil)
	if len(c.seen(s).Faults) != 1 || !bytes.Contains(copied, []byte(hidden.ID)) {
		c.t.Errorf("the centre should record a fault, and keep %s: %+v", hidden.ID, c.seen(s))
	}
}
