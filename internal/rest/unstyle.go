package rest

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/runtime-os/runtimeos/internal/call"
)

// What does not fit its parameter is read as it stands, and not refused here, so
// that the call is stopped on the record.

// maxPairs bounds the fields of a query or a form.
const maxPairs = 10_000

func splitPairs(encoded string) ([]pair, error) {
	var pairs []pair
	for text := range strings.SplitSeq(encoded, "&") {
		if text == "" {
			continue
		}
		name, value, _ := strings.Cut(text, "=")
		name, badName := url.QueryUnescape(name)
		value, badValue := url.QueryUnescape(value)
		if badName != nil || badValue != nil {
			return nil, fmt.Errorf(`field %d has a "%%" that starts no escape; write %%25`, len(pairs)+1)
		}
		if pairs = append(pairs, pair{name, value}); len(pairs) > maxPairs {
			return nil, fmt.Errorf("it has more than %d fields", maxPairs)
		}
	}
	return pairs, nil
}

// typed reads text as the number or boolean that its shape asks for.
func typed(text string, s *shape) any {
	switch folded := strings.ToLower(text); {
	case isNumber(text) && (s.may("integer") || s.may("number")):
		return json.Number(text)
	case !s.may("boolean"):
	case text == "true", !s.may("string") && (folded == "true" || text == "1"):
		return true
	case text == "false", !s.may("string") && (folded == "false" || text == "0"):
		return false
	}
	return text
}

func typedItems(texts []string, s *shape) []any {
	items := make([]any, len(texts))
	for i, text := range texts {
		items[i] = typed(text, s)
	}
	return items
}

// value reads the texts that were sent under a parameter's own name.
func (p *param) value(texts []string) any {
	switch {
	case p.json && len(texts) == 1:
		if v, err := call.Parse([]byte(texts[0])); err == nil {
			return v
		}
		return texts[0]
	case p.style == "deepObject" && len(texts) == 1:
		return typed(texts[0], p.shape)
	case p.shape.may("array") && (p.explode || p.style == "deepObject"):
		return typedItems(texts, p.shape.item())
	case p.shape.may("array"):
		return p.split(strings.Join(texts, p.delimiter()), p.delimiter())
	case len(texts) > 1:
		return typedItems(texts, p.shape)
	case p.explode:
		return typed(texts[0], p.shape)
	}
	return p.split(texts[0], p.delimiter())
}

// fromText is the reverse of text.
func (p *param) fromText(text string) any {
	if p.json {
		return p.value([]string{text})
	}
	start, between := p.affixes(p.shape.may("object"))
	if p.in == inHeader && p.shape.may("array") {
		text = strings.ReplaceAll(text, ", ", ",")
	}
	return p.split(strings.TrimPrefix(text, start), between)
}

func (p *param) split(text, between string) any {
	texts := strings.Split(text, between)
	if p.shape.may("array") {
		return typedItems(texts, p.shape.item())
	}
	if !p.shape.may("object") {
		return typed(text, p.shape)
	}
	if p.explode {
		texts = strings.Split(strings.ReplaceAll(text, between, "="), "=")
	}
	members := object{}
	for two := range slices.Chunk(texts, 2) {
		if len(two) < 2 || members[two[0]] != nil {
			return typed(text, p.shape)
		}
		members[two[0]] = typed(two[1], p.shape.member(two[0]))
	}
	return members
}

// tree gathers fields that are named as a[b][0].
type tree struct {
	texts    []string
	branches map[string]*tree
}

func (t *tree) branch(key string) *tree {
	if t.branches == nil {
		t.branches = map[string]*tree{}
	}
	if t.branches[key] == nil {
		t.branches[key] = &tree{}
	}
	return t.branches[key]
}

// gather groups pairs by name. Brackets nest only where nests says so of the part before them.
func gather(pairs []pair, nests func(name, root string) bool) map[string]*tree {
	var top tree
	for _, p := range pairs {
		keys := []string{p.name}
		if root, rest, ok := strings.Cut(p.name, "["); ok && strings.HasSuffix(rest, "]") && strings.Count(rest, "[") < call.MaxDepth/2 && nests(p.name, root) {
			keys = append([]string{root}, strings.Split(strings.TrimSuffix(rest, "]"), "][")...)
		}
		t := &top
		for _, key := range keys {
			if key == "" && t != &top {
				key = strconv.Itoa(len(t.branches))
			}
			t = t.branch(key)
		}
		t.texts = append(t.texts, p.value)
	}
	return top.branches
}

func (t *tree) value(s *shape) any {
	switch {
	case t.branches == nil && len(t.texts) == 1:
		return typed(t.texts[0], s)
	case t.branches == nil:
		return typedItems(t.texts, s)
	}
	if s.may("array") && len(t.texts) == 0 {
		var items []any
		for i := 0; t.branches[strconv.Itoa(i)] != nil; i++ {
			items = append(items, t.branches[strconv.Itoa(i)].value(s.item()))
		}
		if len(items) == len(t.branches) {
			return items
		}
	}
	members := object{}
	for key, branch := range t.branches {
		members[key] = branch.value(s.member(key))
	}
	if len(t.texts) > 0 {
		members[""] = t.texts[0] // It was sent both whole and in parts, and no request can have this key.
	}
	return members
}

func (p *param) fromTree(t *tree) any {
	if t.branches != nil {
		return t.value(p.shape)
	}
	return p.value(t.texts)
}

// readQuery adds a query's parameters to args.
func (op *Operation) readQuery(pairs []pair, args object) {
	fields := gather(pairs, func(name, root string) bool {
		p := op.param(inQuery, root)
		return op.param(inQuery, name) == nil && p != nil && p.style == "deepObject"
	})
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if p := op.param(inQuery, name); p != nil && !p.spreads() {
			args[p.arg] = p.fromTree(fields[name])
		} else if p := op.spreader(name); p != nil {
			if args[p.arg] == nil {
				args[p.arg] = object{}
			}
			member := param{explode: true, shape: p.shape.member(name)}
			asObject(args[p.arg])[name] = member.fromTree(fields[name])
		} else {
			args["?"+name] = fields[name].value(nil) // No operation has such an argument.
		}
	}
}

// spreader returns the object in the query that a name is a member of, or nil. An
// object takes names that it does not declare only if it says so, or declares none.
func (op *Operation) spreader(name string) *param {
	root, _, _ := strings.Cut(name, "[")
	if op.withholds(inQuery, root) {
		return nil
	}
	var open *param
	for _, p := range op.params {
		switch {
		case p.in != inQuery:
		case !p.spreads():
			if strings.EqualFold(p.name, root) || strings.EqualFold(p.name, name) {
				return nil
			}
		case p.shape.declared(name) != nil:
			return p
		case open == nil && root == name && (p.shape.others != nil || len(p.shape.properties) == 0 && !p.shape.closed):
			open = p
		}
	}
	return open
}
