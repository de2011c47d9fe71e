package document

import (
	"fmt"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lazy"
)

const (
	// aliasBudget is about the bytes of memory that aliases may expand to.
	aliasBudget = 32 << 20
	nodeCost    = 128

	starMessage   = `YAML reads a value that starts with * as an alias; put a glob in quotes, as in "*"`
	bracesMessage = "YAML reads a value that starts with {{ as a map; put the whole value in quotes"
)

var (
	splitNumber = lazy.Regexp(`^[-+]?\d[\d.]*(,\d[\d.]*)+`)
	groupStart  = lazy.Regexp(`^-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?\s*(,\s|\])`)
)

// builder turns the parser's tree into nodes.
type builder struct {
	*file
	offsets map[*token.Token]int
	anchors map[string]*Node
	budget  int
	broken  bool
}

// refuse records the mistake that ends the reading.
func (b *builder) refuse(offset int, message string) {
	if !b.broken {
		b.problems, b.broken = append(b.problems, b.problem(offset, message)), true
	}
}

func (b *builder) offset(tk *token.Token) int {
	if at, ok := b.offsets[tk]; ok || tk == nil {
		return at
	}
	return b.scannedOffset(tk)
}

func (b *builder) node(from ast.Node, parent *Node, depth int) *Node {
	n := &Node{file: b.file, parent: parent, kind: Null}
	if from == nil || b.broken {
		return n
	}
	tk := from.GetToken()
	n.offset = b.offset(tk)
	if depth > call.MaxDepth {
		b.refuse(n.offset, tooDeep)
		return n
	}
	switch from := from.(type) {
	case *ast.NullNode:
		if _, written := b.offsets[tk]; written {
			n.text = tk.Value
		}
	case *ast.MappingNode:
		b.mapping(n, from.Values, from.IsFlowStyle, depth)
	case *ast.MappingValueNode:
		b.mapping(n, []*ast.MappingValueNode{from}, false, depth)
	case *ast.SequenceNode:
		b.sequence(n, from, depth)
	case *ast.MappingKeyNode:
		return b.node(from.Value, parent, depth+1)
	case *ast.AnchorNode:
		n = b.node(from.Value, parent, depth)
		b.anchors[from.Name.GetToken().Value] = n
	case *ast.AliasNode:
		name := from.Value.GetToken().Value
		if b.anchors[name] == nil {
			b.refuse(n.offset, fmt.Sprintf("no anchor &%s comes before this; %s", call.Shorten(name, 40), starMessage))
			return n
		}
		return b.copy(b.anchors[name], parent, depth, n.offset)
	case *ast.TagNode:
		if n = b.node(from.Value, parent, depth+1); n.kind <= Scalar && n.style == plain {
			n.kind, n.style = Scalar, tagged
		}
	case *ast.LiteralNode:
		n.kind, n.style, n.text = Scalar, block, from.Value.Value
	default:
		n.kind, n.text = Scalar, tk.Value
		switch tk.Type {
		case token.SingleQuoteType:
			n.style = singleQuoted
		case token.DoubleQuoteType:
			n.style = doubleQuoted
		}
	}
	return n
}

// copy expands an alias. Each use gets nodes of its own, so that a message can
// name the entry that it is about.
func (b *builder) copy(from, parent *Node, depth, alias int) *Node {
	n := &Node{file: b.file, parent: parent, kind: from.kind, style: from.style, offset: from.offset, text: from.text}
	if b.budget -= nodeCost + len(n.text); b.budget < 0 {
		b.refuse(alias, fmt.Sprintf("aliases expand to more than %d MiB; use fewer aliases inside one another", aliasBudget>>20))
	}
	if depth > call.MaxDepth {
		b.refuse(alias, tooDeep)
	}
	if b.broken {
		return n
	}
	for _, item := range from.items {
		n.items = append(n.items, b.copy(item, n, depth+1, alias))
	}
	for _, e := range from.entries {
		n.add(b.copy(e.Key, n, depth+1, alias), b.copy(e.Value, n, depth+1, alias))
	}
	return n
}

func (n *Node) add(key, value *Node) {
	key.parent, value.parent, value.key = n, n, key
	n.entries = append(n.entries, Entry{Name: key.text, Key: key, Value: value})
}

func (b *builder) sequence(n *Node, from *ast.SequenceNode, depth int) {
	n.kind = List
	for i, value := range from.Values {
		item := b.node(value, n, depth+1)
		n.items = append(n.items, item)
		// After an empty item, the parser takes the list's next sibling for that item.
		if !from.IsFlowStyle && value.Type() == ast.MappingType && i < len(from.Entries) {
			if dash := b.offset(from.Entries[i].Start); len(b.before(item.offset)) <= len(b.before(dash)) {
				b.refuse(dash, "this item is empty; remove the dash, or indent what belongs to it")
			}
		}
	}
	if !from.IsFlowStyle {
		return
	}
	// [100,200] is two numbers. Only a group such as 000, or spaces after the
	// list's other commas, show that a comma was meant as a separator of thousands.
	spaced := false
	for _, item := range n.items[min(1, len(n.items)):] {
		spaced = spaced || !strings.HasSuffix(b.text[:item.offset], ",")
	}
	for _, item := range n.items {
		if item.style != plain || strings.HasSuffix(b.text[:item.offset], ",") {
			continue
		}
		found := groupStart().FindString(b.text[item.offset:min(item.offset+64, len(b.text))])
		if number := splitNumber().FindString(found); number != "" && (spaced || strings.Contains(number, ",0")) {
			item.Errorf("%s (between items, put a space after the comma)", separatorMessage(number))
		}
	}
}

func (b *builder) mapping(n *Node, pairs []*ast.MappingValueNode, flow bool, depth int) {
	n.kind = Map
	seen := make(map[string]*Node, len(pairs))
	var merged []*Node
	for i, pair := range pairs {
		key, value := b.node(pair.Key, n, depth+1), b.node(pair.Value, n, depth+1)
		if i == 0 && !flow {
			n.offset = key.offset
		}
		if value.kind == Null && value.text == "" {
			value.offset = key.offset
		}
		switch {
		case b.broken:
			return
		case key.kind > Scalar:
			b.refuse(n.offset, bracesMessage)
		case pair.Key.IsMergeKey() && value.kind == List:
			merged = append(merged, value.items...)
		case pair.Key.IsMergeKey():
			merged = append(merged, value)
		case flow && b.splitsNumber(n, key, value):
		case flow && key.style == plain && value.kind == Null && value.text == "" && strings.Contains(key.text, ":"):
			key.Errorf("%s is read as one word; put a space after the colon", quote(key.text))
		case seen[key.text] != nil:
			key.Errorf("%s is already set on line %d; keep one, or join the two", quote(key.text), seen[key.text].Pos().Line)
		default:
			key.kind, seen[key.text] = Scalar, key
			n.add(key, value)
		}
	}
	for _, from := range merged {
		if from.kind != Map {
			b.refuse(from.offset, "<< merges keys and values, and this has none; give it an alias of a map")
		}
		for _, e := range from.entries {
			if seen[e.Name] == nil {
				seen[e.Name] = e.Key
				n.add(e.Key, e.Value)
			}
		}
	}
}

// splitsNumber reports {max: 1,000}, which YAML reads as max: 1 and a key 000.
func (b *builder) splitsNumber(n, key, value *Node) bool {
	if len(n.entries) == 0 || value.kind != Null || value.text != "" || key.style != plain {
		return false
	}
	last := n.entries[len(n.entries)-1].Value
	number := splitNumber().FindString(b.text[last.offset:])
	if number == "" || key.offset < last.offset || key.offset >= last.offset+len(number) {
		return false
	}
	if !last.failed {
		last.Errorf("%s", separatorMessage(number))
	}
	return true
}
