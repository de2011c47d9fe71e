package rest

import (
	"fmt"
	"slices"
	"strings"
)

// shape is a schema of the document with its $refs followed and its allOf merged.
// Shapes may form cycles, and never change once a document is loaded.
type shape struct {
	// keywords are those that hold no schema.
	keywords   object
	types      []string // none means any
	properties map[string]*shape
	required   []string
	items      *shape
	others     *shape // additionalProperties
	closed     bool
	choices    []*shape // anyOf or oneOf
}

var jsonTypes = []string{"array", "boolean", "integer", "null", "number", "object", "string"}

// shapes reads schemas, each once.
type shapes struct {
	files files
	known map[string]*shape // by the addresses of the schemas that were merged
	warn  func(error)
}

// of merges schemas. Where two disagree the outer one stands, so a shape never
// refuses what all of them accept.
func (r *shapes) of(schemas ...any) *shape {
	var parts []object
	var key strings.Builder
	seen := map[string]bool{}
	var add func(schema any)
	add = func(schema any) {
		o := asObject(schema)
		address := fmt.Sprintf("%p", o)
		if o == nil || seen[address] {
			return
		}
		seen[address] = true
		if len(o) > 1 || o["$ref"] == nil && o["allOf"] == nil {
			parts = append(parts, o)
			key.WriteString(address)
		}
		if to, ok := o["$ref"].(ref); ok {
			target, err := r.files.target(to)
			if err != nil {
				r.warn(err)
			}
			add(target)
		}
		for _, member := range asList(o["allOf"]) {
			add(member)
		}
	}
	for _, schema := range schemas {
		add(schema)
	}
	s := r.known[key.String()]
	if s == nil {
		s = &shape{keywords: object{}}
		r.known[key.String()] = s
		r.fill(s, parts)
	}
	return s
}

func (r *shapes) fill(s *shape, parts []object) {
	properties := map[string][]any{}
	for _, part := range parts {
		s.describe(part)
		for name, schema := range asObject(part["properties"]) {
			properties[name] = append(properties[name], schema)
		}
		if s.items == nil && asObject(part["items"]) != nil && part["prefixItems"] == nil {
			s.items = r.of(part["items"])
		}
		if others := part["additionalProperties"]; part["patternProperties"] == nil {
			s.closed = s.closed || others == false
			if s.others == nil && (asObject(others) != nil || others == true) {
				s.others = r.of(others)
			}
		}
		for _, name := range []string{"oneOf", "anyOf"} {
			if s.choices == nil {
				for _, choice := range asList(part[name]) {
					s.choices = append(s.choices, r.of(choice))
				}
			}
		}
	}
	s.properties = make(map[string]*shape, len(properties))
	for name, schemas := range properties {
		s.properties[name] = r.of(schemas...)
	}
}

// describe takes from one part what holds no schema.
func (s *shape) describe(part object) {
	for name, v := range part {
		if _, has := s.keywords[name]; !has && keywords[name] != nil && keywords[name](v) {
			s.keywords[name] = v
		}
	}
	if s.types == nil {
		for _, name := range append(slices.Clone(asList(part["type"])), part["type"]) {
			if slices.Contains(jsonTypes, asText(name)) && !slices.Contains(s.types, asText(name)) {
				s.types = append(s.types, asText(name))
			}
		}
	}
	for _, name := range asList(part["required"]) {
		if name, ok := name.(string); ok && !slices.Contains(s.required, name) {
			s.required = append(s.required, name)
		}
	}
}

// find returns the first of s and its choices that ok accepts, or nil. s may be nil.
func (s *shape) find(ok func(*shape) bool) *shape {
	for queue, i := []*shape{s}, 0; s != nil && i < len(queue); i++ {
		if ok(queue[i]) {
			return queue[i]
		}
		for _, choice := range queue[i].choices {
			if !slices.Contains(queue, choice) {
				queue = append(queue, choice)
			}
		}
	}
	return nil
}

// may reports whether the shape names a type, or implies it.
func (s *shape) may(kind string) bool {
	return s.find(func(s *shape) bool {
		return slices.Contains(s.types, kind) || s.types == nil && (kind == "object" && len(s.properties) > 0 || kind == "array" && s.items != nil)
	}) != nil
}

// declared returns the shape of a named property, or nil.
func (s *shape) declared(name string) *shape {
	if s = s.find(func(s *shape) bool { return s.properties[name] != nil }); s == nil {
		return nil
	}
	return s.properties[name]
}

// member returns the shape of any property, or nil.
func (s *shape) member(name string) *shape {
	if declared := s.declared(name); declared != nil {
		return declared
	}
	if s = s.find(func(s *shape) bool { return s.others != nil }); s == nil {
		return nil
	}
	return s.others
}

// item returns the shape of a list's items, or nil.
func (s *shape) item() *shape {
	if s = s.find(func(s *shape) bool { return s.items != nil }); s == nil {
		return nil
	}
	return s.items
}

// isFile reports whether the shape stands for raw bytes.
func (s *shape) isFile() bool {
	return s.keywords["format"] == "binary" || s.keywords["contentMediaType"] != nil && s.keywords["contentEncoding"] == nil
}
