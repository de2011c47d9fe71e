package touch

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/runtime-os/runtimeos/internal/expr/shell"
)

// maxForms bounds what one word expands into.
const maxForms = 256

// line finds the files of a shell line.
func (f *finder) line(text string) {
	commands, err := shell.Commands(text, func(int) {})
	if err != nil { // Another shell may still run it, so any word may be a file.
		f.code(text)
		for _, word := range strings.Fields(text) {
			f.word(word)
		}
		return
	}
	f.dotglob = strings.Contains(text, "dotglob") || strings.Contains(text, "GLOBIGNORE")
	documents := f.scan(text)
	// What is printed names no file, unless the line may use it as an argument.
	reused := strings.Contains(text, "$(") || strings.Contains(text, "`") || slices.ContainsFunc(commands, func(c shell.Command) bool {
		return len(c.Argv) > 0 && (among(path.Base(c.Argv[0]), "xargs read parallel") || len(c.Argv) == 1 && among(path.Base(c.Argv[0]), shells))
	})
	for _, c := range commands {
		for _, target := range c.Redirects {
			for _, name := range f.forms(target) {
				f.add(name)
				f.glob(name)
			}
		}
		if len(c.Argv) > 0 {
			f.command(c.Argv, documents, reused)
		}
	}
	f.patch(text)
}

const (
	shells       = "sh bash zsh dash ksh eval"
	interpreters = "python node deno bun ruby perl php awk gawk sqlite"
)

func among(word, list string) bool { return slices.Contains(strings.Fields(list), word) }

func (f *finder) command(argv, documents []string, reused bool) {
	name, args := path.Base(argv[0]), argv[1:]
	if strings.HasPrefix(argv[0], ".") && argv[0] != "." {
		f.add(argv[0])
	}
	switch {
	case among(name, "echo printf") && !reused:
		return
	case among(name, "cd pushd"):
		target := "~"
		if len(args) > 0 {
			target = args[len(args)-1]
		}
		forms := f.forms(target)
		for _, form := range forms {
			forms = append(forms, f.matches(form)...)
		}
		for _, form := range forms {
			f.add(form)
		}
		f.enter(forms)
		return
	case among(name, shells):
		for _, script := range args {
			documents = append(documents, f.scan(script)...)
		}
	case among(strings.TrimRight(name, "0123456789."), interpreters):
		for _, code := range slices.Concat(args, documents) {
			f.code(code)
		}
	}
	pattern := among(name, "grep egrep fgrep rg ag jq") && !slices.ContainsFunc(args, func(arg string) bool {
		return arg == "--files" || strings.HasPrefix(arg, "--regexp") || strings.HasPrefix(arg, "--f") && strings.Contains(arg, "file") ||
			len(arg) > 1 && arg[0] == '-' && arg[1] != '-' && strings.ContainsAny(arg, "ef")
	})
	for i, arg := range args {
		before := argv[i]
		switch {
		case among(before, "-C --chdir --directory --prefix --cwd") && among(name, "git make env tar go npm pnpm yarn uv"):
			f.word(arg)
			f.enter(f.forms(arg))
		case strings.HasPrefix(arg, "--chdir="):
			f.enter(f.forms(strings.TrimPrefix(arg, "--chdir=")))
		case strings.HasPrefix(arg, "--exclude=") || before == "--exclude":
		case among(name, "git gh") && among(before, "-m -am --message --grep --title --body") && !strings.HasPrefix(arg, "-") && strings.Contains(arg, " "):
		case name == "sed" && strings.HasPrefix(arg, "/") && !exists(filepath.Dir(arg)) && !strings.Contains(path.Base(arg), "."): // An address, such as /x/d.
		case pattern && !strings.HasPrefix(arg, "-") && !among(before, "-g --glob --include"):
			pattern = false
		default:
			f.word(arg)
		}
	}
}

// word lists an argument that may be a file, or may hold one as "--file=x", "@x" and "HEAD:x" do.
func (f *finder) word(text string) {
	for _, form := range f.forms(text) {
		if _, local, ok := strings.Cut(form, "file://"); ok {
			form = strings.TrimPrefix(local, "localhost")
		} else if strings.Contains(form, "://") && !slices.ContainsFunc(f.under(form), exists) {
			continue
		}
		names := []string{form}
		if len(form) > 2 && form[0] == '-' {
			if at := strings.IndexAny(form, "./~"); at > 0 && !strings.Contains(form[:at], "=") {
				names = append(names, form[at:])
			}
			names = names[1:]
		}
		if at := strings.LastIndexAny(form, "=@:<"); at >= 0 {
			names = append(names, form[at+1:])
		}
		for _, name := range names {
			f.candidate(name)
		}
	}
}

// candidate lists a name if it exists, or looks like a file's.
func (f *finder) candidate(name string) {
	if name == "" {
		return
	}
	f.glob(name)
	if strings.ContainsAny(name, "./~") && !strings.ContainsAny(name, " \n") {
		f.add(name)
		return
	}
	for _, full := range f.under(name) {
		if exists(full) || strings.Contains(name, "/") && exists(filepath.Dir(full)) && !strings.Contains(name, "\n") {
			f.keep(full)
		}
	}
}

// code lists the quoted strings of a program that are the names of files that exist.
func (f *finder) code(text string) {
	for _, piece := range strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("'\"`\n", r) }) {
		if strings.ContainsAny(piece, "./") && strings.Trim(piece, "./") != "" && slices.ContainsFunc(f.under(piece), exists) {
			f.add(piece)
		}
	}
}

// scan notes every value that a script gives a variable, and returns its here-documents.
func (f *finder) scan(script string) (documents []string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil
	}
	written := func(w *syntax.Word) string {
		end := min(w.End().Offset(), uint(len(script)))
		return script[min(w.Pos().Offset(), end):end]
	}
	set := func(name *syntax.Lit, value *syntax.Word) {
		if name != nil && value != nil && len(f.vars[name.Value]) < maxForms {
			text := strings.NewReplacer(`"`, "", `'`, "", `\`, "").Replace(written(value))
			f.vars[name.Value] = append(f.vars[name.Value], f.forms(text)...)
		}
	}
	syntax.Walk(file, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Assign:
			set(n.Name, n.Value)
			if n.Array != nil {
				for _, item := range n.Array.Elems {
					set(n.Name, item.Value)
				}
			}
		case *syntax.WordIter:
			for _, item := range n.Items {
				set(n.Name, item)
			}
		case *syntax.Redirect:
			if n.Hdoc != nil {
				documents = append(documents, written(n.Hdoc))
			}
		}
		return true
	})
	return documents
}

// forms returns what a word may become once its variables and braces are expanded.
func (f *finder) forms(text string) (all []string) {
	texts := []string{strings.NewReplacer("$(pwd)", ".", "`pwd`", ".", "$PWD", ".", "${PWD}", ".").Replace(text)}
	var names []string
	os.Expand(texts[0], func(name string) string { names = append(names, name); return "" })
	for _, name := range names[:min(len(names), 8)] {
		plain, fallback, _ := strings.Cut(strings.TrimSuffix(name, "[@]"), ":-")
		values := slices.Clone(f.vars[plain])
		// Any other value of the environment may be a secret, and paths go in the ledger.
		if value := os.Getenv(plain); filepath.IsAbs(value) && exists(value) {
			values = append(values, value)
		}
		if fallback != "" {
			values = append(values, fallback)
		}
		var next []string
		for _, t := range texts {
			for _, value := range values {
				next = append(next, strings.NewReplacer("${"+name+"}", value, "$"+name, value).Replace(t))
			}
		}
		if f.over = f.over || len(next) > maxPaths; len(next) > 0 && !f.over {
			texts = next
		}
	}
	for _, t := range texts {
		if all = append(all, braces(t)...); len(all) > maxPaths {
			f.over = true
			return nil
		}
	}
	return all
}

// braces expands "a.{x,y}". A range that is too long is cut short.
func braces(text string) (all []string) {
	word := &syntax.Word{Parts: []syntax.WordPart{&syntax.Lit{Value: text}}}
	if len(text) > 4096 || !syntax.SplitBraces(word) {
		return []string{text}
	}
	for w, err := range expand.BracesSeq(nil, word) {
		if err != nil || len(all) == maxForms {
			break
		}
		all = append(all, w.Lit())
	}
	return all
}
