package policy

import (
	"cmp"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/expr"
)

const defaultPermitTTL = 5 * time.Minute

func (c *compiler) readAction(name string, n *document.Node) {
	n.Keys(keys["action"]...)
	permit := settings(n.Get("permit"), "permit")
	a := &Action{
		Name:        name,
		Effect:      readEffect(n.Require("effect")),
		Risk:        cmp.Or(readRisk(n.Get("risk")), Low),
		Scope:       n.Get("scope").Text(),
		Description: n.Get("description").Text(),
		Args:        readSchema(n.Get("args")),
		Trusted:     readTrust(n.Get("trusted")),
		Permit: Permit{
			TTL:          positiveDuration(permit.Get("ttl"), defaultPermitTTL),
			MaxExecution: positiveInt(permit.Get("max_execution")),
		},
		Editable: n.Get("editable").Texts(),
		Redact:   n.Get("redact").Texts(),
		Mask:     n.Get("mask").Texts(),
		Pos:      n.Key().Pos(),
	}
	a.Title = c.template(a, n.Get("title"))
	a.Target = c.program(a, n.Get("target"))
	a.Amount = c.program(a, n.Get("amount"))
	a.Currency = c.template(a, n.Get("currency"))
	if once := n.Get("once").Keys(keys["once"]...); once != nil {
		a.Once = &Once{Key: c.program(a, once.Require("key")), Within: positiveDuration(once.Get("within"), 0)}
	}
	for _, e := range n.Get("facts").Entries() {
		f := c.readFact(a, e.Name, e.Value.Label("action %q, fact %q", name, e.Name))
		a.Facts, c.nodes[f] = append(a.Facts, f), e.Value
	}
	c.Actions, c.nodes[a] = append(c.Actions, a), n
}

func (c *compiler) readFact(a *Action, name string, n *document.Node) *Fact {
	f := &Fact{Name: name, Pos: n.Key().Pos()}
	switch {
	case n.Get("event") != nil:
		c.readEventFact(a, f, n)
	case n.Get("call") != nil:
		n.Keys(keys["call_fact"]...)
		f.Source, f.Action, f.Args = FromCall, n.Get("call").Text(), map[string]*expr.Program{}
		for _, e := range n.Get("args").Entries() {
			f.Args[e.Name] = c.argument(a, e.Value)
		}
	case n.Get("last") != nil:
		n.Keys(keys["last_fact"]...)
		f.Source, f.Action, f.Target = FromLast, n.Get("last").Text(), c.program(a, n.Get("target"))
	case n.Get("from") != nil:
		f.Source = FactSource(n.Keys(keys["app_fact"]...).Get("from").Choice("app"))
	case !n.Keys("call", "args", "last", "target", "event", "subject", "max_age", "from").Failed():
		n.Key().Errorf("it has no source; write {call: ACTION, args: {...}}, {last: ACTION}, {event: TYPE, max_age: 30s} or {from: app}")
	}
	return f
}

func (c *compiler) readEventFact(a *Action, f *Fact, n *document.Node) {
	n.Keys(keys["event_fact"]...)
	f.Source, f.Event, f.Subject = FromEvent, n.Get("event").Text(), c.program(a, n.Get("subject"))
	if at := n.Get("event"); !at.Failed() && (strings.TrimSpace(f.Event) == "" || isGlob(f.Event)) {
		at.Errorf("a fact needs one event type, not a glob; name it")
	}
	if f.MaxAge = positiveDuration(n.Get("max_age"), 0); n.Get("max_age") == nil && !n.Failed() {
		n.Key().Errorf(`it does not say when a reading is too old; add "max_age", as in 30s`)
	}
}

func readEffect(n *document.Node) Effect {
	if strings.EqualFold(n.Text(), "write") {
		n.Errorf("write selects several effects, and an action has one; use create, update or delete")
		return ""
	}
	return Effect(n.Choice("read", "create", "update", "delete", "execute", "send"))
}

func readRisk(n *document.Node) Risk { return Risk(n.Choice("low", "medium", "high", "critical")) }

func readTrust(n *document.Node) Trust {
	if n.Kind() == document.Scalar {
		switch strings.ToLower(n.Text()) {
		case "true", "false", "yes", "no", "on", "off":
			return Trust{All: n.Bool()}
		}
	}
	return Trust{Fields: n.Texts()}
}

// settings reads a map of optional keys. One with no value is a line left unfinished.
func settings(n *document.Node, part string) *document.Node {
	if n.Kind() == document.Null {
		n.Errorf("%q has no value; give it %s, or remove it", part, strings.Join(keys[part], " or "))
	}
	return n.Keys(keys[part]...)
}

func positiveDuration(n *document.Node, omitted time.Duration) time.Duration {
	if n == nil {
		return omitted
	}
	d := n.Duration()
	if d <= 0 && !n.Failed() {
		n.Errorf("this duration must be more than zero; write one such as 5m or 24h")
	}
	return d
}

// positiveInt returns 1 for an omitted key.
func positiveInt(n *document.Node) int {
	i := n.Int()
	if i < 1 && !n.Failed() {
		n.Errorf("%s must be 1 or more", n.Key().Text())
	}
	return max(i, 1)
}
