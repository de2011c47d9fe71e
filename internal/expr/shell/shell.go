// Package shell lists the simple commands of a shell line without running it.
package shell

import (
	"errors"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Command is a simple command.
type Command struct {
	// Argv is unquoted. A part that only a running shell knows stays as it was written.
	Argv []string
	// Redirects are the files that its input and output are redirected to.
	Redirects []string
	// Unresolved means that what runs may differ from what Argv and Redirects say.
	Unresolved bool
}

// ErrSyntax means that the line, or a script inside it, is not valid Bash.
var ErrSyntax = errors.New("not valid shell syntax")

// maxDepth is how many wrappers and scripts are followed inside one another.
const maxDepth = 16

// Commands returns every simple command of a line, each before those nested in
// it. It tells spend of the bytes that it is about to parse or copy.
func Commands(line string, spend func(bytes int)) ([]Command, error) {
	l := &lister{spend: spend}
	l.script(word{text: line}, scope{})
	if l.invalid {
		return nil, ErrSyntax
	}
	return l.commands, nil
}

type lister struct {
	spend    func(bytes int)
	commands []Command
	invalid  bool
}

// scope is what a command inherits from those around it.
type scope struct {
	source     string
	redirects  []string
	stdin      *word // a here-document or a here-string
	unresolved bool
	depth      int
}

func (l *lister) script(text word, in scope) {
	l.spend(len(text.text) + 64)
	in.source, in.stdin = text.text, nil
	// The parser skips NUL and reads a carriage return as a space, which Bash does not.
	in.unresolved = in.unresolved || text.unresolved || strings.ContainsAny(text.text, "\x00\r")
	file, err := syntax.NewParser().Parse(strings.NewReader(text.text), "")
	if err != nil {
		// What is only partly known may be valid once it is expanded.
		l.invalid = l.invalid || !text.unresolved
		return
	}
	l.within(file, in)
}

// within lists the statements under a node.
func (l *lister) within(node syntax.Node, in scope) {
	syntax.Walk(node, func(n syntax.Node) bool {
		stmt, ok := n.(*syntax.Stmt)
		if ok {
			l.statement(stmt, in)
		}
		return !ok
	})
}

func (l *lister) statement(stmt *syntax.Stmt, outer scope) {
	in, before := redirected(stmt, outer), len(l.commands)
	l.spend(len(in.redirects) + 4)
	nested := outer // A substitution runs before the command's own redirections.
	switch cmd := stmt.Cmd.(type) {
	case *syntax.CallExpr:
		in.unresolved = in.unresolved || slices.ContainsFunc(cmd.Assigns, in.unsettles)
		argv := make([]word, len(cmd.Args))
		for i, w := range cmd.Args {
			argv[i] = in.word(w)
		}
		if len(argv) > 0 || in.unresolved {
			l.run(argv, in)
		}
	case *syntax.DeclClause:
		in.unresolved = in.unresolved || slices.ContainsFunc(slices.Concat(cmd.Assigns, cmd.Args), in.unsettles)
		argv := []word{{text: cmd.Variant.Value}}
		for _, a := range cmd.Args {
			argv = append(argv, in.assignment(a))
		}
		l.add(argv, in)
	case *syntax.TestClause:
		l.add(append([]word{{text: "[["}}, in.wordsUnder(cmd)...), in)
	case *syntax.ArithmCmd, *syntax.LetClause:
		l.add([]word{{text: "let", unresolved: true}}, in) // It evaluates what variables hold.
	case *syntax.ForClause:
		if loop, ok := cmd.Loop.(*syntax.WordIter); !ok || steers(loop.Name.Value) {
			in.unresolved = true
		}
		nested = in
	default:
		nested = in
	}
	if stmt.Cmd != nil {
		l.within(stmt.Cmd, nested)
	}
	if len(in.redirects) > len(outer.redirects) && len(l.commands) == before {
		l.add(nil, in) // "> file" alone still empties the file.
	}
	for _, r := range stmt.Redirs {
		l.within(r, outer)
	}
}

func redirected(stmt *syntax.Stmt, in scope) scope {
	in.redirects, in.stdin = slices.Clip(in.redirects), nil // A pipe may stand between it and an outer here-document.
	for _, r := range stmt.Redirs {
		target := in.word(r.Word)
		switch r.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			target = in.hereDocument(r)
			in.stdin = &target
		case syntax.WordHdoc:
			in.stdin = &target
		case syntax.DplIn, syntax.DplOut:
			if strings.Trim(target.text, "0123456789-") != "" {
				in.redirects = append(in.redirects, target.text)
			}
		default:
			in.redirects = append(in.redirects, target.text)
		}
		// Which input wins depends on descriptors, so only the plain case is followed.
		if reads := strings.HasPrefix(r.Op.String(), "<"); reads && (r.N != nil || in.stdin != &target) {
			in.stdin = nil
		}
		in.unresolved = in.unresolved || target.unresolved
	}
	return in
}

// add lists one command and returns its index.
func (l *lister) add(argv []word, in scope) int {
	c := Command{Argv: make([]string, len(argv)), Redirects: in.redirects, Unresolved: in.unresolved}
	for i, w := range argv {
		l.spend(1 + len(w.text)/8)
		c.Argv[i] = w.text
		c.Unresolved = c.Unresolved || w.unresolved
	}
	l.commands = append(l.commands, c)
	return len(l.commands) - 1
}

// run lists a command, and then whatever it runs in turn.
func (l *lister) run(argv []word, in scope) {
	i := l.add(argv, in)
	if len(argv) == 0 {
		return
	}
	in.depth++
	if in.depth > maxDepth || !l.unwrap(argv, in) {
		l.commands[i].Unresolved = true
	}
}
