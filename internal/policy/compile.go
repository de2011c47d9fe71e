package policy

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // A policy must load on a machine with no zone files.

	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/expr"
)

// keys lists what each part of a policy file may hold.
var keys = map[string][]string{
	"policy":       {"version", "timezone", "data", "actions", "agents", "rules", "limits", "gates", "people", "triggers", "sites"},
	"action":       {"effect", "risk", "scope", "title", "description", "args", "facts", "target", "amount", "currency", "trusted", "once", "permit", "editable", "redact", "mask"},
	"once":         {"key", "within"},
	"permit":       {"ttl", "max_execution"},
	"call_fact":    {"call", "args"},
	"last_fact":    {"last", "target"},
	"event_fact":   {"event", "subject", "max_age"},
	"trigger":      {"id", "event", "schedule", "when", "agent", "principal", "propose", "run"},
	"propose":      {"action", "args"},
	"run":          {"task"},
	"site":         {"agents", "lease", "limits", "safe"},
	"app_fact":     {"from"},
	"agent":        {"owner", "purposes", "boundary", "mode", "autonomy"},
	"boundary":     {"action", "prohibited", "scope", "target", "amount_limit", "expiration", "delegate_to"},
	"amount_limit": {"max"},
	"expiration":   {"ttl", "at"},
	"rule":         {"id", "action", "agent", "when", "unless", "then", "risk", "gate", "reason", "source"},
	"limit":        {"id", "action", "agent", "per", "window", "amount", "count", "over", "risk", "gate"},
	"gate":         {"risk", "approvers", "quorum", "timeout", "escalate", "self_approval", "auth", "standing"},
	"standing":     {"within", "count", "amount"},
	"person":       {"roles", "amount_limit"},
}

// compiler holds what is needed only while a policy is read and checked.
type compiler struct {
	*Policy
	env      *expr.Env
	roots    []*document.Node
	problems document.Problems // those outside the documents

	nodes       map[any]*document.Node // where each action, fact, agent, rule, limit, gate and person is written
	expressions map[any][]expression   // of each action, rule and limit
	programs    map[string]*expr.Program
	tables      map[string]*heading // the data that was read from CSV
	declared    map[string]*document.Node
	spellings   []string // what a selector's name may be a slip for

	agents   []*Agent // in the order written, as are gates and people
	gates    []*Gate
	people   []*Person
	sites    []*Site
	granted  map[*Agent][]*Action
	grantees map[*Action][]*Agent
	asked    map[*Gate]map[*Action]bool
}

// expression is a program or a template, with the place where it is written.
type expression struct {
	node   *document.Node
	refs   []expr.Ref
	source string // of a program
}

// Compile checks a policy and prepares it for deciding. It reads no file.
// Mistakes in the policy are returned together, as document.Problems.
func Compile(source Source) (*Policy, error) {
	c := &compiler{
		Policy: &Policy{
			Digest: source.Digest(), Source: source, Location: time.UTC, Data: map[string]any{},
			Agents: map[string]*Agent{}, Gates: map[string]*Gate{}, People: map[string]*Person{}, Sites: map[string]*Site{},
			index: index{gates: map[Risk]*Gate{}},
		},
		nodes: map[any]*document.Node{}, expressions: map[any][]expression{},
		programs: map[string]*expr.Program{}, declared: map[string]*document.Node{}, tables: map[string]*heading{},
	}
	if err := c.parse(); err != nil {
		return nil, err
	}
	c.Version = c.setting("version").Text()
	c.readTimezone(c.setting("timezone"))
	var err error
	if c.env, err = expr.NewEnv(c.Location); err != nil {
		return nil, fmt.Errorf("preparing expressions: %w", err)
	}
	for _, root := range c.roots {
		c.readSections(root)
	}
	c.buildIndex()
	c.check()
	for _, root := range c.roots {
		c.problems = append(c.problems, root.Problems()...)
	}
	if err := c.problems.Err(); err != nil {
		return nil, err
	}
	for _, l := range c.Limits {
		c.nameMeter(l)
	}
	c.warn()
	c.Warnings = document.Problems(c.Warnings).Sorted()
	return c.Policy, nil
}

func (c *compiler) parse() error {
	if len(c.Source.Documents) == 0 {
		return document.Problems{{Message: "the policy has no files"}}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Source.Documents)) {
		root, err := document.Parse(name, []byte(c.Source.Documents[name]))
		if problems, ok := errors.AsType[document.Problems](err); ok {
			c.problems = append(c.problems, problems...)
			continue
		}
		// An editor empties a file before it writes it. In a folder, the rest would load without its rules.
		if strings.TrimSpace(c.Source.Documents[name]) == "" || root.Kind() == document.Null && len(c.Source.Documents) == 1 {
			c.problems = append(c.problems, document.Problem{
				Pos:     document.Position{File: name},
				Message: `the file is empty; a policy needs "actions" and "agents", and a file with nothing to add should be removed`,
			})
		}
		c.roots = append(c.roots, root)
	}
	return c.problems.Err()
}

// setting returns a top-level value, on which the files of a folder must agree.
func (c *compiler) setting(key string) (first *document.Node) {
	for _, root := range c.roots {
		switch n := root.Get(key); {
		case n == nil:
		case first == nil:
			first = n
		case n.Text() != first.Text():
			n.Errorf("%s is already set to %q at %s; keep one", key, first.Text(), first.Pos())
		}
	}
	return first
}

func (c *compiler) readTimezone(n *document.Node) {
	name := n.Text()
	if n == nil || n.Failed() {
		return
	}
	loc, err := time.LoadLocation(name)
	if err != nil || name == "" || strings.EqualFold(name, "local") || name == "localtime" {
		n.Errorf("unknown time zone %q; use an IANA name such as Europe/Berlin, America/New_York or UTC", name)
		return
	}
	c.Location = loc
}

func (c *compiler) readSections(root *document.Node) {
	for _, e := range root.Entries() {
		switch e.Name {
		case "version", "timezone":
		case "data":
			c.eachNamed(e.Value, "data", c.readData)
		case "actions":
			c.eachNamed(e.Value, "action", c.readAction)
		case "agents":
			c.eachNamed(e.Value, "agent", c.readAgent)
		case "gates":
			c.eachNamed(e.Value, "gate", c.readGate)
		case "people":
			c.eachNamed(e.Value, "person", c.readPerson)
		case "rules":
			c.eachListed(e.Value, "rule", c.readRule)
		case "limits":
			c.eachListed(e.Value, "limit", c.readLimit)
		case "triggers":
			c.eachListed(e.Value, "trigger", c.readTrigger)
		case "sites":
			c.eachNamed(e.Value, "site", c.readSite)
		default:
			if !strings.HasPrefix(e.Name, "x-") { // A home for anchors.
				e.Key.Errorf("unknown key %q%s", e.Name, document.Hint(e.Name, keys["policy"]))
			}
		}
	}
}

func (c *compiler) eachNamed(section *document.Node, kind string, read func(string, *document.Node)) {
	for _, e := range section.Entries() {
		if c.declare(kind, e.Name, e.Key) {
			read(e.Name, e.Value.Label("%s %q", kind, e.Name))
		}
	}
}

// eachListed reads rules, limits or triggers. They share their ids, since a trace names any.
func (c *compiler) eachListed(section *document.Node, kind string, read func(string, *document.Node)) {
	for i, n := range section.Items() {
		if n.Label("%s %d", kind, i+1).Keys(keys[kind]...).Kind() != document.Map && n.Failed() {
			continue
		}
		id := n.Require("id")
		if id.Kind() == document.Scalar && c.declare("the id", id.Text(), id) {
			n.Label("%s %q", kind, id.Text())
		}
		read(id.Text(), n)
	}
}

func (c *compiler) declare(kind, name string, at *document.Node) bool {
	first := c.declared[kind+" "+name]
	switch {
	case name == "" || name != strings.TrimSpace(name):
		at.Errorf("%s %q is empty, or has a space at one end; correct it", kind, name)
	case first != nil:
		at.Errorf("%s %q is already declared at %s; rename or remove one", kind, name, first.Pos())
	default:
		c.declared[kind+" "+name] = at
		return true
	}
	return false
}

// program compiles the expression at n, for the action, rule or limit that owns it.
func (c *compiler) program(owner any, n *document.Node) *expr.Program {
	source := n.Text()
	if n == nil || n.Failed() {
		return nil
	}
	p := c.programs[source]
	if p == nil {
		var err error
		if p, err = c.env.Compile(source); err != nil {
			reportExpression(owner, n, err)
			return nil
		}
		c.programs[source] = p
	}
	c.expressions[owner] = append(c.expressions[owner], expression{node: n, refs: slices.Concat(p.Refs(), itemReads(source)), source: source})
	return p
}

func (c *compiler) template(owner any, n *document.Node) *expr.Template {
	text := n.Text()
	if n == nil || n.Failed() {
		return nil
	}
	t, err := c.env.CompileTemplate(strings.TrimRight(text, "\n"))
	if err != nil {
		reportExpression(owner, n, err)
		return nil
	}
	c.expressions[owner] = append(c.expressions[owner], expression{node: n, refs: t.Refs()})
	return t
}

func reportExpression(owner any, n *document.Node, err error) {
	mistakes, _ := errors.AsType[expr.Errors](err)
	if len(mistakes) == 0 {
		n.Errorf("%v", err)
	}
	for _, e := range mistakes {
		if _, ok := owner.(*Trigger); ok && e.Name != "" {
			e.Message = unknownToTrigger(e.Name)
		}
		n.ErrorAt(e.Offset, "%s", e.Message)
	}
}

func (c *compiler) refsOf(owner any) (refs []expr.Ref) {
	for _, e := range c.expressions[owner] {
		refs = append(refs, e.refs...)
	}
	return refs
}
