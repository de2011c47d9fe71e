package rest

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/internal/call"
)

// The bounds of one operation's schema. Past them it says less, and never refuses more.
const (
	maxSchema  = 16 << 10 // bytes, but for an operation whose parameters alone need more
	maxLevels  = 8
	maxChoices = 12   // anyOf inside anyOf, along one path
	maxKeyword = 4096 // bytes of an enum or a pattern
	maxNote    = 240  // characters of an argument's description
	noteLevels = 3
)

// keywords are those that are kept, each with a test of its value. Documents hold
// many that are wrong, and a single one would make a whole schema unusable.
var keywords = map[string]func(any) bool{
	"description": isText, "format": isText, "contentMediaType": isText, "contentEncoding": isText,
	"nullable": isFlag, "readOnly": isFlag, "deprecated": isFlag, "uniqueItems": isFlag,
	"minimum": isDecimal, "maximum": isDecimal, "exclusiveMinimum": isBound, "exclusiveMaximum": isBound,
	"minLength": isCount, "maxLength": isCount, "minItems": isCount, "maxItems": isCount,
	"const": isPlain, "default": isPlain,
	"enum": func(v any) bool {
		return len(asList(v)) > 0 && !slices.ContainsFunc(asList(v), func(v any) bool { return !isPlain(v) }) && len(encode(v)) <= maxKeyword
	},
	"pattern": func(v any) bool {
		_, err := regexp.Compile(asText(v))
		return isText(v) && err == nil && len(asText(v)) <= maxKeyword
	},
}

func isText(v any) bool  { _, ok := v.(string); return ok }
func isFlag(v any) bool  { return v == true }
func isBound(v any) bool { return isFlag(v) || isDecimal(v) }

func isDecimal(v any) bool {
	n, _ := v.(json.Number)
	_, err := call.ParseDecimal(string(n))
	return err == nil
}

func isCount(v any) bool {
	n, _ := v.(json.Number)
	return n != "" && len(n) < 10 && strings.Trim(string(n), "0123456789") == ""
}

func isPlain(v any) bool {
	_, flag := v.(bool)
	return v == nil || flag || isDecimal(v) || isText(v) && len(asText(v)) <= maxNote
}

func encode(v any) []byte {
	data, _ := call.Marshal(v) // JSON values always marshal.
	return data
}

// Schema returns the JSON Schema of the operation's arguments. It has no $ref, and
// goes as deep as fits in its bounds.
func (op *Operation) Schema() json.RawMessage {
	var best []byte
	for levels, notes := 1, true; levels <= maxLevels; levels++ {
		w := &writer{levels: levels, notes: notes}
		schema := w.arguments(op)
		var data []byte
		if w.size <= maxSchema {
			data = encode(schema)
		}
		switch fits := data != nil && len(data) <= maxSchema; {
		case fits && !w.cut:
			return data
		case fits:
			best = data
		case notes && levels <= 2: // The fields of a body matter more than words about them.
			levels, notes = levels-1, false
		case best == nil:
			return encode(new(writer).arguments(op))
		default:
			return best
		}
	}
	return best
}

// writer writes shapes as JSON Schema 2020-12, down to a level.
type writer struct {
	levels int
	notes  bool
	files  bool // raw bytes are files of a multipart body

	open []*shape
	size int  // no more than the bytes written so far
	cut  bool // more levels would say more
}

func (w *writer) arguments(op *Operation) object {
	properties, required := object{}, []any{}
	for _, p := range op.params {
		schema := w.schema(p.shape, 1)
		if p.note != "" && w.notes {
			schema["description"] = brief(p.note, maxNote)
		}
		if properties[p.arg] = schema; p.required {
			required = append(required, p.arg)
		}
	}
	if len(op.bodies) > 0 {
		if properties[argBody] = w.body(op.bodies); op.needsBody {
			required = append(required, argBody)
		}
	}
	if op.choosesType() {
		names := make([]string, len(op.bodies))
		for i, b := range op.bodies {
			names[i] = b.mediaType
		}
		properties[argType] = object{"type": "string", "default": op.bodies[0].sentAs(), "description": "How the body is sent: " + strings.Join(names, ", ")}
	}
	schema := object{"type": "object", "properties": properties, "additionalProperties": false}
	if len(required) > 0 {
		schema["required"] = required
	}
	return schema
}

func (w *writer) body(bodies []*body) object {
	var choices []any
	var written []string
	for _, b := range bodies {
		var schema object
		before := w.size
		switch {
		case b.kind == textBody:
			schema = object{"type": "string"}
		case b.kind == binaryBody:
			schema = object{"type": "string", "contentEncoding": "base64", "description": "The bytes, in base64."}
		case b.mediaType == "application/json-patch+json" && !b.shape.may("array"):
			schema = object{"type": "array", "items": object{"type": "object"}}
		default:
			w.files = b.kind == multipartBody
			schema = w.schema(b.shape, 1)
		}
		if len(bodies) == 1 {
			return schema
		}
		if text := string(encode(schema)); slices.Contains(written, text) {
			w.size = before
		} else {
			written, choices = append(written, text), append(choices, schema)
		}
	}
	if len(choices) == 1 {
		return asObject(choices[0])
	}
	return object{"anyOf": choices}
}

func (w *writer) schema(s *shape, level int) object {
	if s.keywords["readOnly"] != nil && level > 1 {
		return object{"readOnly": true}
	}
	if w.files && s.isFile() {
		text := object{"type": "string"}
		return object{"type": "object", "required": []any{fileData}, "additionalProperties": false, "properties": object{
			fileName: text, fileType: text, fileData: object{"type": "string", "contentEncoding": "base64"},
		}}
	}
	out := w.outline(s, level)
	if slices.Contains(w.open, s) || w.size > maxSchema {
		return out
	}
	w.open = append(w.open, s)
	defer func() { w.open = w.open[:len(w.open)-1] }()

	// oneOf becomes anyOf, since choices that were cut short may overlap.
	if len(s.choices) > 0 && w.levels > 0 && len(w.open)-level < maxChoices {
		var choices []any
		for _, choice := range s.choices {
			choices = append(choices, w.schema(choice, level))
		}
		if s.keywords["nullable"] != nil {
			choices = append(choices, object{"type": "null"})
		}
		out["anyOf"] = choices
	}
	if level < w.levels {
		w.members(s, out, level+1)
	} else if len(s.properties) > 0 || s.items != nil || s.others != nil || len(s.required) > 0 || s.closed {
		w.cut = true
	}
	if out["type"] == "array" && out["items"] == nil {
		out["items"] = object{} // Some providers of models refuse a list without it.
	}
	return out
}

func (w *writer) members(s *shape, out object, level int) {
	if len(s.properties) > 0 {
		properties := make(object, len(s.properties))
		for name, member := range s.properties {
			w.size += len(name) + len(`"":`)
			properties[name] = w.schema(member, level)
		}
		out["properties"] = properties
	}
	required := slices.DeleteFunc(slices.Clone(s.required), func(name string) bool {
		return s.properties[name] != nil && s.properties[name].keywords["readOnly"] != nil
	})
	if len(required) > 0 {
		out["required"] = required
	}
	if s.items != nil {
		out["items"] = w.schema(s.items, level)
	}
	switch {
	case len(s.choices) > 0: // They may declare more.
	case s.closed:
		out["additionalProperties"] = false
	case s.others != nil:
		out["additionalProperties"] = w.schema(s.others, level)
	}
}

// outline writes what a shape says of a value itself, and not of its members.
func (w *writer) outline(s *shape, level int) object {
	out := maps.Clone(s.keywords)
	types := s.types
	if out["nullable"] != nil {
		if types != nil && !slices.Contains(types, "null") {
			types = append(slices.Clone(types), "null")
		}
		if values := asList(out["enum"]); values != nil && !slices.Contains(values, nil) {
			out["enum"] = append(slices.Clone(values), nil)
		}
		delete(out, "nullable")
	}
	if len(types) == 1 {
		out["type"] = types[0]
	} else if len(types) > 1 {
		out["type"] = types
	}
	for flag, bound := range map[string]string{"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"} {
		if out[flag] == true {
			if out[flag] = out[bound]; out[flag] == nil {
				delete(out, flag)
			}
			delete(out, bound)
		}
	}
	delete(out, "description")
	if note := asText(s.keywords["description"]); note != "" && w.notes && level <= noteLevels {
		out["description"] = brief(note, maxNote)
	}
	w.size += len("{}") + 10*len(out)
	return out
}

// brief returns the start of a text, on one line.
func brief(text string, limit int) string {
	return call.Shorten(strings.Join(strings.Fields(call.Shorten(text, 2*limit)), " "), limit)
}
