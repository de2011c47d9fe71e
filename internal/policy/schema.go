package policy

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lazy"
)

const schemaURL = "runtimeos:///args.json"

// Schema is a compiled JSON Schema for an action's arguments. It is safe for
// concurrent use. A nil *Schema accepts any arguments.
type Schema struct {
	raw      json.RawMessage
	compiled *jsonschema.Schema
	shapes   shapes
}

// CompileSchema compiles an upstream's schema, as draft 2020-12 unless it names
// another. It never follows a $ref out of the schema. A pattern that needs
// lookaround or backreferences is left for the upstream to check.
func CompileSchema(raw json.RawMessage) (*Schema, error) {
	value, err := call.Parse(raw)
	if err != nil {
		return nil, fmt.Errorf("reading the schema: %w", err)
	}
	s, err := compileSchema(value, raw, upstreamPattern)
	if err != nil {
		first := schemaMistakes(err)[0]
		return nil, fmt.Errorf("invalid schema: %s", first.sentence("the schema", "key"))
	}
	return s, nil
}

func compileSchema(value any, raw json.RawMessage, patterns jsonschema.RegexpEngine) (s *Schema, err error) {
	defer func() {
		// The schema may be an upstream's, and must not be able to end the server.
		if r := recover(); r != nil {
			s, err = nil, fmt.Errorf("it cannot be compiled: %v", r)
		}
	}()
	c := jsonschema.NewCompiler()
	c.DefaultDraft(jsonschema.Draft2020)
	c.UseLoader(jsonschema.SchemeURLLoader{})
	c.UseRegexpEngine(patterns)
	if err := c.AddResource(schemaURL, value); err != nil {
		return nil, err
	}
	compiled, err := c.Compile(schemaURL)
	if err != nil {
		return nil, err
	}
	s = &Schema{raw: bytes.Clone(raw), compiled: compiled, shapes: shapes{}}
	s.shapes.of(compiled)
	return s, nil
}

var unicodeEscape = lazy.Regexp(`\\\\|\\u[0-9A-Fa-f]{4}`)

// strictPattern reads RE2, and JavaScript's \uXXXX too.
func strictPattern(pattern string) (jsonschema.Regexp, error) {
	return regexp.Compile(unicodeEscape().ReplaceAllStringFunc(pattern, func(escape string) string {
		if escape == `\\` {
			return escape
		}
		return `\x{` + escape[2:] + `}`
	}))
}

func upstreamPattern(pattern string) (jsonschema.Regexp, error) {
	re, err := strictPattern(pattern)
	if bad, ok := errors.AsType[*syntax.Error](err); ok {
		switch bad.Code {
		case syntax.ErrInvalidPerlOp, syntax.ErrInvalidNamedCapture, syntax.ErrInvalidEscape, syntax.ErrInvalidRepeatSize:
			return regexp.Compile("")
		}
	}
	return re, err
}

// JSON returns the schema's text. It is read-only.
func (s *Schema) JSON() json.RawMessage {
	if s == nil {
		return nil
	}
	return s.raw
}

// Validate says in one line what is wrong with the arguments, and how to mend it,
// without repeating any value. It also refuses a key that differs from a declared
// one only in letter case, since some upstreams would read the two as one.
func (s *Schema) Validate(args call.Args) error {
	if s == nil {
		return nil
	}
	found := miscased([]*shape{s.shapes[s.compiled]}, args.Fields(), nil)
	if found == nil {
		invalid, ok := errors.AsType[*jsonschema.ValidationError](s.compiled.Validate(args.Fields()))
		if !ok {
			return nil
		}
		found = mistakes(invalid)
	}
	return errors.New(summarize(found))
}
