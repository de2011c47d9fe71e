package compat_test

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/runtimetest/released"
)

// exported lists what a program can use of a package, a promise a line. An
// interface is one line, since a new method breaks those who implement it.
func exported(pkg *types.Package) []byte {
	var lines []string
	say := func(t types.Type) string { return types.TypeString(nameless(t), types.RelativeTo(pkg)) }
	for _, name := range pkg.Scope().Names() {
		switch o := pkg.Scope().Lookup(name).(type) {
		case *types.Const:
			if o.Exported() {
				lines = append(lines, fmt.Sprintf("const %s %s = %s", name, say(o.Type()), o.Val().ExactString()))
			}
		case *types.TypeName:
			if o.Exported() {
				lines = append(lines, members(o, say)...)
			}
		default:
			if o.Exported() {
				lines = append(lines, name+" "+say(o.Type()))
			}
		}
	}
	return released.Listing(lines)
}

func members(o *types.TypeName, say func(types.Type) string) (lines []string) {
	if s, ok := o.Type().Underlying().(*types.Struct); ok {
		lines = append(lines, "type "+o.Name()+" struct")
		for f := range s.Fields() {
			if f.Exported() {
				lines = append(lines, fmt.Sprintf("field %s.%s %s", o.Name(), f.Name(), say(f.Type())))
			}
		}
	} else {
		lines = append(lines, "type "+o.Name()+" "+say(o.Type().Underlying()))
	}
	for receiver, t := range map[string]types.Type{o.Name(): o.Type(), "*" + o.Name(): types.NewPointer(o.Type())} {
		for m := range types.NewMethodSet(t).Methods() {
			if m.Obj().Exported() {
				lines = append(lines, fmt.Sprintf("method (%s) %s %s", receiver, m.Obj().Name(), say(m.Type())))
			}
		}
	}
	return lines
}

// nameless drops the names of a function's parameters, on which no caller depends.
func nameless(t types.Type) types.Type {
	f, ok := t.(*types.Signature)
	if !ok {
		return t
	}
	bare := func(tuple *types.Tuple) *types.Tuple {
		var vars []*types.Var
		for v := range tuple.Variables() {
			vars = append(vars, types.NewParam(token.NoPos, nil, "", nameless(v.Type())))
		}
		return types.NewTuple(vars...)
	}
	return types.NewSignatureType(nil, nil, nil, bare(f.Params()), bare(f.Results()), f.Variadic())
}

func TestReleasedGoClientStillCompiles(t *testing.T) {
	compiled := func(path string) (io.ReadCloser, error) {
		file, err := exec.Command("go", "list", "-export", "-f", "{{.Export}}", path).Output()
		if err != nil {
			return nil, err
		}
		return os.Open(strings.TrimSpace(string(file)))
	}
	pkg, err := importer.ForCompiler(token.NewFileSet(), "gc", compiled).Import("github.com/runtime-os/runtimeos/client")
	if err != nil {
		t.Fatal(err)
	}
	released.Check(t, "client.txt", exported(pkg), released.Lost)
}

func TestABrokenGoNameIsNoticed(t *testing.T) {
	const source = `package p
const Act = "act"
type Doer interface{ Do() }
type Call struct{ Name string; inner int }
func (c Call) Run(tries int) error { return nil }
func New(url string) *Call { return nil }`
	listing := func(source string) []byte {
		files := token.NewFileSet()
		file, err := parser.ParseFile(files, "p.go", source, 0)
		if err != nil {
			t.Fatal(err)
		}
		pkg, err := new(types.Config).Check("p", files, []*ast.File{file}, nil)
		if err != nil {
			t.Fatal(err)
		}
		return exported(pkg)
	}
	for _, c := range []struct {
		from, to string
		breaks   bool
	}{
		{"inner int", "More bool", false},
		{"tries int", "times int", false},
		{"tries int", "tries int64", true},
		{"Name string", "Title string", true},
		{"(c Call)", "(c *Call)", true},
		{"Do()", "Do(); Undo()", true},
		{`"act"`, `"ACT"`, true},
		{"func New", "func Make", true},
	} {
		if lost := released.Lost(listing(source), listing(strings.Replace(source, c.from, c.to, 1))); (len(lost) > 0) != c.breaks {
			t.Errorf("%s to %s: lost %q", c.from, c.to, lost)
		}
	}
}
