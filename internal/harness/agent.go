// Package harness is the loop around a model: what it sees, when it stops and how
// it resumes. It is one more client of the Runtime, with no authority of its own.
package harness

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/lazy"
)

// Agent is an AGENT.yaml, read and checked. Runs may share one, and never change it.
type Agent struct {
	// File is the path that it was read from. Its folder is where verify commands run.
	File string
	// Name is the agent's id in the policy.
	Name         string
	Model        Model
	Instructions string
	// Task is the goal of a run that is given none.
	Task      string
	Documents []Body
	MaxSteps  int
	// Timeout bounds the time spent working, over all resumptions. Waiting for a person is not counted.
	Timeout time.Duration
	// MaxCost is in USD, and nil for no cap.
	MaxCost *call.Decimal
	Verify  []Check

	// root is the file as it was read, which places the mistakes that only the Runtime can show.
	root *document.Node
}

// Model is a model behind the gateway.
type Model struct {
	Upstream, Name string
	// API is openai or anthropic. If it is empty, the gateway is asked.
	API string
	// Window is the size of its context, in tokens.
	Window          int
	MaxOutputTokens int
	// ToolChoice is auto, required, or the name of a tool. It applies until a tool has been called.
	ToolChoice string
	// Options are more members of each request, such as temperature.
	Options map[string]any
}

// Body is a body of documents: files under Path, or whatever the gateway's Tool searches.
type Body struct {
	Name, Owner, Description string
	Path, Tool               string
}

// Check is one thing that must hold before a run is done: a Command that exits
// with 0, or a governed read of Action whose result holds Expect.
type Check struct {
	Command []string
	Action  string
	Args    map[string]any
	Expect  any
}

var bodyName = lazy.Regexp(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`)

// Load reads an AGENT.yaml. Its mistakes are returned together, as [document.Problems].
func Load(path string) (*Agent, error) {
	data, err := document.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading the agent's file: %w", err)
	}
	n, err := document.Parse(path, data)
	if err != nil {
		return nil, err
	}
	n.Keys("agent", "model", "instructions", "task", "documents", "max_steps", "timeout", "max_cost", "verify")
	a := &Agent{
		File: path, root: n, Name: filled(n.Require("agent")), Model: readModel(n.Require("model")),
		Task: strings.TrimSpace(n.Get("task").Text()), MaxSteps: positive(n.Get("max_steps"), 30), Timeout: 10 * time.Minute,
	}
	a.Instructions = a.readInstructions(n.Require("instructions"))
	if timeout := n.Get("timeout"); timeout != nil {
		if a.Timeout = timeout.Duration(); a.Timeout <= 0 && !timeout.Failed() {
			timeout.Errorf(`"timeout" must be more than zero, as in 10m`)
		}
	}
	if cost := n.Get("max_cost"); cost != nil {
		if a.MaxCost = new(cost.Decimal()); a.MaxCost.Sign() <= 0 && !cost.Failed() {
			cost.Errorf(`"max_cost" must be more than zero; remove it for no cap`)
		}
	}
	for _, item := range n.Get("documents").OneOrMore() {
		a.Documents = append(a.Documents, a.readBody(item))
	}
	a.Verify = readVerify(n.Get("verify"))
	if err := n.Err(); err != nil {
		return nil, err
	}
	return a, nil
}

func filled(n *document.Node) string { return strings.TrimSpace(n.Filled()) }

func positive(n *document.Node, otherwise int) int {
	if n == nil {
		return otherwise
	}
	v := n.Int()
	if v <= 0 && !n.Failed() {
		n.Errorf("%q must be more than zero", n.Key().Text())
	}
	return v
}

func (a *Agent) beside(path string) string {
	if path = filepath.FromSlash(path); filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(a.File), path)
}

func (a *Agent) readInstructions(n *document.Node) string {
	if n.Kind() != document.Map {
		return filled(n)
	}
	file := n.Keys("file").Require("file")
	name := filled(file)
	if name == "" {
		return ""
	}
	data, err := os.ReadFile(a.beside(name))
	var text string
	if err == nil {
		text, err = document.Text(data)
	}
	if err != nil {
		file.Errorf("%v; give the path from this file's folder", err)
	}
	return strings.TrimSpace(text)
}

// ownMembers are the members of a request that the harness writes.
var ownMembers = []string{"model", "messages", "system", "tools", "tool_choice", "stream", "max_tokens", "max_completion_tokens", "n"}

func readModel(n *document.Node) Model {
	m := Model{Window: 100_000, MaxOutputTokens: 4096}
	if n.Kind() != document.Map {
		text := filled(n)
		if m.Upstream, m.Name, _ = strings.Cut(text, "/"); (m.Upstream == "" || m.Name == "") && !n.Failed() {
			n.Errorf(`write the model as UPSTREAM/MODEL, as in "llm/%s", where llm is an upstream in runtimeos.yaml`, call.Shorten(strings.Trim(text, "/"), 40))
		}
		return m
	}
	n.Keys("upstream", "name", "api", "window", "max_output_tokens", "tool_choice", "options")
	m.Upstream, m.Name, m.API = filled(n.Require("upstream")), filled(n.Require("name")), n.Get("api").Choice("openai", "anthropic")
	m.Window, m.ToolChoice = positive(n.Get("window"), m.Window), filled(n.Get("tool_choice"))
	m.MaxOutputTokens = positive(n.Get("max_output_tokens"), min(m.MaxOutputTokens, max(m.Window/4, 1)))
	if m.MaxOutputTokens >= m.Window && !n.Failed() {
		cmp.Or(n.Get("max_output_tokens"), n.Get("window")).Errorf(`"max_output_tokens" must be less than "window", which is %d`, m.Window)
	}
	for _, e := range n.Get("options").Entries() {
		if slices.Contains(ownMembers, e.Name) {
			e.Key.Errorf("the harness sets %q itself; remove it from options", e.Name)
		}
		if m.Options == nil {
			m.Options = map[string]any{}
		}
		m.Options[e.Name] = e.Value.JSON()
	}
	return m
}

func (a *Agent) readBody(n *document.Node) Body {
	if n.Kind() == document.Scalar {
		n.Errorf("a body of documents names its owner; write {path: %s, owner: WHO}", call.Shorten(n.Text(), 60))
		return Body{}
	}
	n.Keys("name", "path", "tool", "owner", "description")
	b := Body{
		Name: filled(n.Get("name")), Owner: filled(n.Require("owner")), Description: strings.TrimSpace(n.Get("description").Text()),
		Path: filled(n.Get("path")), Tool: filled(n.Get("tool")),
	}
	switch {
	case n.Failed():
		return b
	case (b.Path == "") == (b.Tool == ""):
		n.Errorf(`give either the "path" of its files or the "tool" that searches it`)
		return b
	case b.Tool != "":
		b.Name = cmp.Or(b.Name, b.Tool)
		return b
	}
	b.Path = a.beside(b.Path)
	if _, err := os.Stat(b.Path); err != nil {
		n.Get("path").Errorf("%v; give the path from this file's folder", err)
	}
	b.Name = cmp.Or(b.Name, strings.TrimSuffix(filepath.Base(b.Path), filepath.Ext(b.Path)))
	switch at := cmp.Or(n.Get("name"), n); {
	case n.Failed():
	case !bodyName().MatchString(b.Name):
		at.Errorf(`give it a "name" of letters, digits, "_", "." and "-", since the policy knows it as documents/NAME`)
	case slices.ContainsFunc(a.Documents, func(other Body) bool { return other.Name == b.Name }):
		at.Errorf(`another body is called %q; give this one another "name"`, b.Name)
	}
	return b
}

// readVerify refuses a list such as [pytest, -q], which could be one command or several.
func readVerify(n *document.Node) (checks []Check) {
	items := n.OneOrMore()
	if len(items) > 1 && items[0].Kind() == document.Scalar && items[1].Kind() == document.Scalar && len(strings.Fields(items[0].Text())) == 1 {
		n.Errorf("this could be one command or several; for one, write {command: [%s, ...]}, and for several, a {command: ...} for each", call.Shorten(items[0].Text(), 40))
		return nil
	}
	for _, item := range items {
		checks = append(checks, readCheck(item))
	}
	return checks
}

func readCheck(n *document.Node) Check {
	if n.Kind() != document.Map {
		return Check{Command: readCommand(n)}
	}
	n.Keys("command", "action", "args", "expect")
	if command := n.Get("command"); command != nil {
		for _, key := range []string{"action", "args", "expect"} {
			n.Get(key).Key().Errorf(`%q does not go with "command"; make it a check of its own`, key)
		}
		return Check{Command: readCommand(command)}
	}
	c := Check{Action: filled(n.Require("action")), Args: map[string]any{}, Expect: n.Require("expect").JSON()}
	for _, e := range n.Get("args").Entries() {
		c.Args[e.Name] = e.Value.JSON()
	}
	return c
}

// readCommand takes a list as a program and its arguments, and a text as a line for the shell.
func readCommand(n *document.Node) []string {
	if n.Kind() != document.List {
		return append(shell(), filled(n))
	}
	words := n.Texts()
	if len(words) == 0 {
		n.Errorf("the command is empty; name a program")
	}
	return words
}
