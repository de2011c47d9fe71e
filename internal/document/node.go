package document

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/runtime-os/runtimeos/internal/call"
)

// Kind is the shape of a node.
type Kind uint8

// The kinds of node. Absent is the kind of a nil node.
const (
	Absent Kind = iota
	Null
	Scalar
	List
	Map
)

// Node is a value in a document. A nil *Node is an omitted key: every method
// accepts it, returns a zero value and reports nothing. A getter that finds the
// wrong type records a problem and returns a zero value. Read them with Err.
// Nodes are not safe for concurrent use.
type Node struct {
	file    *file
	parent  *Node
	key     *Node // what it stands under, in a map
	kind    Kind
	style   style
	offset  int // bytes into the file
	text    string
	items   []*Node
	entries []Entry
	label   string
	failed  bool
}

// Entry is a key of a map, with its value.
type Entry struct {
	Name       string
	Key, Value *Node
}

// Kind returns the node's shape.
func (n *Node) Kind() Kind {
	if n == nil {
		return Absent
	}
	return n.kind
}

// Pos returns where the node starts.
func (n *Node) Pos() Position {
	if n == nil {
		return Position{}
	}
	return n.file.position(n.offset)
}

// Key returns the key that the node stands under, or else the node itself. It
// is the place for a problem with the value as a whole.
func (n *Node) Key() *Node {
	if n == nil || n.key == nil {
		return n
	}
	return n.key
}

// Label names the node, as in `rule "large"`. Messages about it and about all
// within it start with the nearest label. It returns n.
func (n *Node) Label(format string, args ...any) *Node {
	if n != nil {
		n.label = fmt.Sprintf(format, args...)
		n.Key().label = n.label
	}
	return n
}

// Problem describes a mistake at the node without recording it, as for a warning.
func (n *Node) Problem(format string, args ...any) Problem {
	if n == nil {
		return Problem{Message: fmt.Sprintf(format, args...)}
	}
	return n.problem(n.offset, fmt.Sprintf(format, args...))
}

func (n *Node) problem(offset int, message string) Problem {
	for at := n; at != nil; at = at.parent {
		if at.label != "" {
			return n.file.problem(offset, at.label+": "+message)
		}
	}
	return n.file.problem(offset, message)
}

// Errorf records a mistake at the node.
func (n *Node) Errorf(format string, args ...any) {
	if n != nil {
		n.record(n.Problem(format, args...))
	}
}

// ErrorAt records a mistake inside a scalar, at an offset in runes into its Text.
func (n *Node) ErrorAt(offset int, format string, args ...any) {
	if n != nil {
		n.record(n.problem(n.offsetOf(offset), fmt.Sprintf(format, args...)))
	}
}

func (n *Node) record(p Problem) {
	n.file.problems = append(n.file.problems, p)
	for at := n; at != nil; at = at.parent {
		at.failed = true
	}
}

// Failed reports whether a mistake has been recorded at the node or within it.
func (n *Node) Failed() bool { return n != nil && n.failed }

// Problems returns every mistake recorded so far in the node's whole file.
func (n *Node) Problems() Problems {
	if n == nil {
		return nil
	}
	return n.file.problems.Sorted()
}

// Err returns Problems as an error, or nil if there are none.
func (n *Node) Err() error { return n.Problems().Err() }

// Entries returns a map's entries in the order written. Null is an empty map.
func (n *Node) Entries() []Entry {
	switch n.Kind() {
	case Map:
		return n.entries
	case Scalar, List:
		n.mismatch(`keys and values, as in "key: value"`)
	}
	return nil
}

// Keys requires a map with no keys but the known ones, and returns n.
func (n *Node) Keys(known ...string) *Node {
	for _, e := range n.Entries() {
		if !slices.Contains(known, e.Name) {
			e.Key.Errorf("unknown key %s%s", quote(e.Name), keyHint(e, known))
		}
	}
	return n
}

// Get returns the value of a map's key, or nil.
func (n *Node) Get(key string) *Node {
	if n != nil {
		for _, e := range n.entries {
			if e.Name == key {
				return e.Value
			}
		}
	}
	return nil
}

// Require is Get for a key that must be there. It stays silent about a key that
// Keys has already reported as misspelt.
func (n *Node) Require(key string) *Node {
	value := n.Get(key)
	if value != nil || n.Kind() != Map && n.Kind() != Null {
		return value
	}
	if !slices.ContainsFunc(n.entries, func(e Entry) bool { return e.Key.failed && Suggest(e.Name, []string{key}) != "" }) {
		n.record(n.problem(n.Key().offset, fmt.Sprintf("%q is missing; add it", key)))
	}
	return nil
}

// Items returns a list's items. Null is an empty list.
func (n *Node) Items() []*Node {
	switch n.Kind() {
	case List:
		return n.items
	case Scalar, Map:
		n.mismatch(`a list, with "- " before each item`)
	}
	return nil
}

// OneOrMore is Items where one item may stand without a list. Null is a
// mistake, since it could mean either none or no restriction.
func (n *Node) OneOrMore() []*Node {
	switch n.Kind() {
	case Absent:
		return nil
	case Null:
		n.Errorf("%s has no value; give it one, write [] for none, or remove it", n.name())
		return nil
	case List:
		return n.items
	default:
		return []*Node{n}
	}
}

func (n *Node) name() string {
	switch {
	case n.key != nil:
		return quote(n.key.text)
	case n.parent == nil:
		return "the file"
	case n.parent.kind == List && n.parent.key != nil:
		return "an item of " + quote(n.parent.key.text)
	default:
		return "this item"
	}
}

func (n *Node) mismatch(want string) {
	switch {
	case n.failed:
	case n.kind == Null:
		n.Errorf("%s has no value; it must be %s", n.name(), want)
	case n.kind == List:
		n.Errorf("%s must be %s, not a list", n.name(), want)
	case n.kind == Map:
		n.Errorf("%s must be %s, not keys and values", n.name(), want)
	default:
		n.Errorf("%s must be %s, not %s", n.name(), want, quote(n.text))
	}
}

func quote(text string) string { return strconv.Quote(call.Shorten(text, 60)) }
