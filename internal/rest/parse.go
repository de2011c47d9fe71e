package rest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"

	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v3"
)

// maxAliased is how many values a document's aliases may stand for.
const maxAliased = 2_000_000

var errNotYAML = errors.New("this is not valid YAML")

// parseJSON reads JSON, with comments and trailing commas if it must.
func parseJSON(data []byte) (root any, err error) {
	if !json.Valid(data) {
		standard, lenient := hujson.Standardize(append(bytes.Clone(data), '\n'))
		if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, &root)); ok && lenient != nil {
			return nil, fmt.Errorf("line %d: this is not valid JSON: %w", lineOf(data, syntax.Offset), syntax)
		}
		data = standard
	}
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	err = dec.Decode(&root)
	return root, err
}

// parseYAML reads YAML as JSON values. Published documents run to many megabytes, and
// need no positions, so they do not go through package document.
func parseYAML(text string) (any, error) {
	var root any
	for dec := yaml.NewDecoder(strings.NewReader(text)); ; {
		var n yaml.Node
		if err := dec.Decode(&n); errors.Is(err, io.EOF) {
			return root, nil
		} else if err != nil {
			return nil, fmt.Errorf("%w: %s", errNotYAML, strings.TrimPrefix(err.Error(), "yaml: "))
		}
		r := yamlReader{open: map[*yaml.Node]bool{}}
		switch v := r.value(n.Content[0]); {
		case r.err != nil:
			return nil, r.err
		case v != nil && root != nil:
			return nil, fmt.Errorf("line %d: a second document starts here; keep one in a file", n.Line)
		case v != nil:
			root = v
		}
	}
}

type yamlReader struct {
	open    map[*yaml.Node]bool // aliases that are being read
	aliased int
	err     error
}

func (r *yamlReader) value(n *yaml.Node) any {
	if len(r.open) > 0 {
		if r.aliased++; r.err == nil && (r.aliased > maxAliased || r.open[n]) {
			r.err = fmt.Errorf("line %d: aliases here repeat too much, or without end; use $ref", n.Line)
		}
	}
	switch {
	case r.err != nil:
		return nil
	case n.Kind == yaml.AliasNode:
		r.open[n] = true
		defer delete(r.open, n)
		return r.value(n.Alias)
	case n.Kind == yaml.SequenceNode:
		items := make([]any, len(n.Content))
		for i, item := range n.Content {
			items[i] = r.value(item)
		}
		return items
	case n.Kind == yaml.MappingNode:
		return r.mapping(n)
	}
	switch n.ShortTag() {
	case "!!null":
		return nil
	case "!!bool":
		return strings.EqualFold(n.Value, "true")
	case "!!int", "!!float":
		if digits := strings.TrimPrefix(n.Value, "+"); isNumber(digits) {
			return json.Number(digits)
		}
	}
	return n.Value
}

func (r *yamlReader) mapping(n *yaml.Node) object {
	o := make(object, len(n.Content)/2)
	var merges []any
	for i := 0; i+1 < len(n.Content); i += 2 {
		key, v := n.Content[i], r.value(n.Content[i+1])
		if earlier, twice := o[key.Value]; twice && r.err == nil && !reflect.DeepEqual(earlier, v) {
			r.err = fmt.Errorf("line %d: the key %.60q appears twice; merge the two", key.Line, key.Value)
		}
		if key.ShortTag() == "!!merge" {
			merges = append(append(merges, asList(v)...), v)
		} else {
			o[key.Value] = v
		}
	}
	for _, merged := range merges {
		for name, item := range asObject(merged) {
			if _, own := o[name]; !own {
				o[name] = item
			}
		}
	}
	return o
}

// isNumber reports whether text is a number as JSON writes one.
func isNumber(text string) bool {
	digit := func(c byte) bool { return '0' <= c && c <= '9' }
	return text != "" && (text[0] == '-' || digit(text[0])) && digit(text[len(text)-1]) && json.Valid([]byte(text))
}
