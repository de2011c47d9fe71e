package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/client"
	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/harness"
)

// check is one thing that must be true after a run.
type check struct {
	// name is the user's, and groups the check's results across cases. It may be empty.
	name string
	// kind and place say which check it is.
	kind, place string
	test        test
	mentions    []mention
}

// test returns what is wrong, or "". An error means that it could not tell.
type test func(ctx context.Context, t *trial) (wrong string, err error)

var checkKinds = []string{"answer", "decision", "read", "command"}

func readCheck(n *document.Node, dir string) check {
	n.Keys(append([]string{"name"}, checkKinds...)...)
	c := check{name: n.Get("name").Text(), place: n.Pos().String()}
	given := slices.DeleteFunc(slices.Clone(checkKinds), func(kind string) bool { return n.Get(kind) == nil })
	if len(given) != 1 {
		if !n.Failed() {
			n.Errorf("a check has exactly one of answer, decision, read and command")
		}
		return c
	}
	switch c.kind = given[0]; c.kind {
	case "answer":
		c.test = answerTest(n.Get(c.kind))
	case "decision":
		c.test, c.mentions = decisionTest(n.Get(c.kind))
	case "read":
		c.test = readTest(n.Get(c.kind))
		if action := n.Get(c.kind).Get("action"); action != nil {
			c.mentions = []mention{{action, action.Text(), readFault}}
		}
	case "command":
		c.test = commandTest(readCommand(n.Get(c.kind), dir))
	}
	return c
}

func answerTest(n *document.Node) test {
	n.Keys("contains", "lacks", "equals", "matches")
	texts := func(key string) (all []string) {
		for _, item := range n.Get(key).OneOrMore() {
			all = append(all, item.Filled())
		}
		return all
	}
	contains, lacks, equals := texts("contains"), texts("lacks"), texts("equals")
	var patterns []*regexp.Regexp
	for _, item := range n.Get("matches").OneOrMore() {
		pattern, err := regexp.Compile(item.Filled())
		if err != nil {
			item.Errorf("%v", err)
		}
		patterns = append(patterns, pattern)
	}
	if len(contains)+len(lacks)+len(equals)+len(patterns) == 0 && !n.Failed() {
		n.Key().Errorf("answer needs contains, lacks, equals or matches")
	}
	return func(_ context.Context, t *trial) (string, error) {
		var wrong []string
		has := func(text string) bool { return strings.Contains(strings.ToLower(t.Answer), strings.ToLower(text)) }
		for _, text := range contains {
			if !has(text) {
				wrong = append(wrong, fmt.Sprintf("does not contain %q", text))
			}
		}
		for _, text := range lacks {
			if has(text) {
				wrong = append(wrong, fmt.Sprintf("contains %q", text))
			}
		}
		if len(equals) > 0 && !slices.ContainsFunc(equals, func(text string) bool { return strings.TrimSpace(text) == t.Answer }) {
			wrong = append(wrong, fmt.Sprintf("is not %q", strings.Join(equals, `" or "`)))
		}
		for _, pattern := range patterns {
			if !pattern.MatchString(t.Answer) {
				wrong = append(wrong, fmt.Sprintf("does not match `%s`", pattern))
			}
		}
		if wrong == nil {
			return "", nil
		}
		return "the answer " + strings.Join(wrong, ", and "), nil
	}
}

// readTest has the gateway read the environment, in a run of its own.
func readTest(n *document.Node) test {
	n.Keys("action", "args", "as", "expect")
	action, as, want := n.Require("action").Filled(), n.Get("as").Text(), n.Require("expect").JSON()
	args := readArgs(n.Get("args"))
	return func(ctx context.Context, t *trial) (_ string, err error) {
		run, err := t.stage.app.OpenRun(ctx, client.RunRequest{Agent: cmp.Or(as, t.as), Principal: t.c.Principal, Purpose: t.c.Purpose})
		if err != nil {
			return "", err
		}
		defer func() { err = errors.Join(err, t.stage.endRun(ctx, run.ID)) }()
		d, err := t.stage.app.WithToken(run.Token).Propose(ctx, client.Signal{Action: action, Args: args, Execute: true})
		if err != nil {
			return "", err
		}
		if len(d.Executions) == 0 {
			return "", fmt.Errorf("%s is %s, so nothing was read: %s", action, d.Status, messages(d))
		}
		e := d.Executions[0]
		got, err := call.Result{Format: call.Format(e.Format), Raw: e.Result}.Value()
		if err != nil || e.Outcome != client.Succeeded {
			return "", fmt.Errorf("%s did not succeed: %s", action, cmp.Or(e.Error, call.Shorten(string(e.Result), maxDetail), string(e.Outcome)))
		}
		return harness.Mismatch(action, want, got), nil
	}
}

func readArgs(n *document.Node) map[string]any {
	args := map[string]any{}
	for _, key := range keysOf(n) {
		args[key] = n.Get(key).JSON()
	}
	return args
}

// commandTest passes on the exit code 0 and fails on 1. Any other is the check's own fault.
func commandTest(c command) test {
	return func(ctx context.Context, t *trial) (string, error) {
		input, err := t.input()
		if err != nil {
			return "", err
		}
		switch e, err := c.run(ctx, t.env(), input); {
		case err != nil || e.code == 0:
			return "", err
		case e.code == 1:
			return fmt.Sprintf("`%s` failed%s", c, e.said()), nil
		default:
			return "", fmt.Errorf("`%s` exited with %d, which is neither 0 nor 1%s", c, e.code, e.said())
		}
	}
}
