package policy

import (
	"slices"
	"strconv"
	"strings"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/document"
)

// The keywords of JSON Schema, by what their values are.
var (
	holdSchemas = strings.Fields(`items additionalItems prefixItems unevaluatedItems contains additionalProperties
		unevaluatedProperties propertyNames allOf anyOf oneOf not if then else contentSchema`)
	nameSchemas = strings.Fields(`properties patternProperties dependentSchemas dependencies $defs definitions`)
	keywords    = slices.Concat(holdSchemas, nameSchemas, strings.Fields(`$schema $id $ref $anchor $comment $dynamicRef
		$dynamicAnchor $recursiveRef $recursiveAnchor $vocabulary type enum const required dependentRequired minimum maximum
		exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength pattern format minItems maxItems uniqueItems
		minContains maxContains minProperties maxProperties contentEncoding contentMediaType title description default
		examples deprecated readOnly writeOnly example nullable discriminator`))
)

// readSchema compiles an action's args. It returns nil if they are omitted or wrong.
func readSchema(n *document.Node) *Schema {
	if n == nil {
		return nil
	}
	if n.Kind() != document.Map {
		n.Errorf(`"args" must be a JSON Schema, as in {type: object, properties: {amount: {type: number}}}`)
		return nil
	}
	checkKeywords(n)
	raw, err := call.Marshal(n.JSON())
	var value any
	if err == nil {
		value, err = call.Parse(raw)
	}
	if err != nil {
		n.Key().Errorf("%v", err)
	}
	if n.Failed() || err != nil {
		return nil
	}
	s, err := compileSchema(value, raw, strictPattern)
	if err != nil {
		for _, m := range schemaMistakes(err) {
			descend(n, m.path).Errorf("%s", m.sentence("the schema", "the schema's"))
		}
	}
	return s
}

// checkKeywords refuses what JSON Schema would ignore: a misspelt maximum checks nothing.
func checkKeywords(n *document.Node) {
	if n.Kind() == document.List {
		for _, item := range n.Items() {
			checkKeywords(item)
		}
	}
	if n.Kind() != document.Map {
		return
	}
	for _, e := range n.Entries() {
		switch {
		case slices.Contains(holdSchemas, e.Name):
			checkKeywords(e.Value)
		case slices.Contains(nameSchemas, e.Name):
			for _, named := range e.Value.Entries() {
				checkKeywords(named.Value)
			}
		case !slices.Contains(keywords, e.Name) && !strings.HasPrefix(e.Name, "x-"):
			e.Key.Errorf("JSON Schema has no keyword %q%s", e.Name, hint(e.Name, keywords, `list arguments under "properties", and put text with commas in quotes`))
		}
	}
}

// descend follows path as far as it exists.
func descend(n *document.Node, path []string) *document.Node {
	if len(path) == 0 {
		return n.Key()
	}
	for _, step := range path {
		if i, err := strconv.Atoi(step); err == nil && n.Kind() == document.List && i < len(n.Items()) {
			n = n.Items()[i]
		} else if next := n.Get(step); next != nil {
			n = next
		}
	}
	return n
}
