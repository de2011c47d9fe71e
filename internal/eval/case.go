package eval

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/lazy"
)

// Case is one task, and what must be true after it.
type Case struct {
	Name, Task string
	// As is the policy's agent that the run is opened for, if not the agent's own.
	As, Principal, Purpose string
	Critical               bool
	// Faults says that the case breaks upstreams on purpose, so an outage is no error.
	Faults  bool
	Timeout time.Duration

	env             []string
	approve, reject []string
	voters          []mention
	setup, teardown []command
	checks          []check
	// digest changes with anything that could change the case's result.
	digest string
	// definition is the case as it was written, without what it takes from `each`.
	definition any
}

// sharedKeys are those that `each` may give to every case.
var sharedKeys = []string{"as", "principal", "purpose", "critical", "faults", "timeout", "env", "asks", "setup", "teardown", "checks"}

var variableName = lazy.Regexp(`^[A-Za-z_][A-Za-z0-9_]*$`)

type caseReader struct {
	dir  string
	each *document.Node
	live bool
	seen map[string]document.Position
}

func (r caseReader) read(list *document.Node) (cases []Case) {
	for _, n := range list.Items() {
		n.Keys(slices.Concat([]string{"name", "task"}, sharedKeys)...)
		c := Case{Name: n.Require("name").Filled(), Timeout: defaultTimeout}
		if c.Name != "" {
			n.Label("case %q", c.Name)
			if first, taken := r.seen[c.Name]; taken {
				n.Get("name").Errorf("the case at %s has this name too; reports are compared by name, so each needs its own", first)
			}
			r.seen[c.Name] = n.Get("name").Pos()
		}
		c.Task = n.Require("task").Filled()
		r.fill(&c, r.each)
		r.fill(&c, n)
		if len(c.checks) == 0 && !n.Failed() && !r.each.Failed() {
			n.Errorf("it has no checks, so it would pass whatever the agent did; add one")
		}
		if !n.Failed() && !r.each.Failed() {
			c.definition = n.JSON()
			sum := sha256.Sum256(call.Canonical([]any{r.each.JSON(), c.definition}))
			c.digest = hex.EncodeToString(sum[:16])
		}
		cases = append(cases, c)
	}
	return cases
}

// fill adds n's lists to the case's, and replaces its other values.
func (r caseReader) fill(c *Case, n *document.Node) {
	for key, text := range map[string]*string{"as": &c.As, "principal": &c.Principal, "purpose": &c.Purpose} {
		if v := n.Get(key); v != nil {
			*text = v.Filled()
		}
	}
	for key, flag := range map[string]*bool{"critical": &c.Critical, "faults": &c.Faults} {
		if v := n.Get(key); v != nil {
			*flag = v.Bool()
		}
	}
	if v := n.Get("timeout"); v != nil {
		if c.Timeout = v.Duration(); c.Timeout <= 0 && !v.Failed() {
			v.Errorf("timeout must be more than 0")
		}
	}
	for _, key := range keysOf(n.Get("env")) {
		v := n.Get("env").Get(key)
		c.env = append(c.env, variable(v.Key())+"="+v.Text())
	}
	if v := n.Get("asks"); v != nil {
		r.asks(c, v)
	}
	for _, v := range n.Get("setup").Items() {
		c.setup = append(c.setup, readCommand(v, r.dir))
	}
	var teardown []command
	for _, v := range n.Get("teardown").Items() {
		teardown = append(teardown, readCommand(v, r.dir))
	}
	c.teardown = append(teardown, c.teardown...)
	for _, v := range n.Get("checks").Items() {
		c.checks = append(c.checks, readCheck(v, r.dir))
	}
}

func (r caseReader) asks(c *Case, n *document.Node) {
	c.approve, c.reject, c.voters = nil, nil, nil
	if n.Kind() != document.Map {
		if text := n.Text(); !strings.EqualFold(text, "leave") && !n.Failed() {
			n.Errorf("write leave, or name who votes, as in {approve: ana@example.com} or {reject: ana@example.com}")
		}
		return
	}
	n.Keys("approve", "reject")
	c.approve, c.reject = n.Get("approve").Texts(), n.Get("reject").Texts()
	c.voters = append(mentionsIn(n.Get("approve"), voterFault), mentionsIn(n.Get("reject"), voterFault)...)
	switch {
	case n.Failed():
	case (len(c.approve) == 0) == (len(c.reject) == 0):
		n.Key().Errorf("asks needs either approve or reject, with the people who vote")
	case r.live:
		n.Key().Errorf("an eval never votes on a live Runtime; give the suite a config, or write asks: leave")
	}
}

func keysOf(n *document.Node) (keys []string) {
	for _, e := range n.Entries() {
		keys = append(keys, e.Name)
	}
	return keys
}

func variable(n *document.Node) string {
	name := n.Text()
	if n != nil && !n.Failed() && (!variableName().MatchString(name) || strings.HasPrefix(name, "RUNTIMEOS_")) {
		n.Errorf("%q cannot name a variable; use letters, digits and _, and do not start with RUNTIMEOS_", name)
	}
	return name
}
