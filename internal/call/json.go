// Package call holds what every layer must read the same way: strict JSON,
// exact decimals, the canonical hash of arguments, results, and the caller.
//
// A JSON value is nil, bool, string, json.Number, []any or map[string]any.
// Numbers keep the digits that they were written with.
package call

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// Size limits. Every refusal names the one that was passed.
const (
	MaxRequest      = 8 << 20  // bytes in a request
	MaxResult       = 32 << 20 // bytes in a tool's result
	MaxModelRequest = 32 << 20 // bytes in a request to a model
	MaxDepth        = 64       // arrays and objects inside one another
	MaxDigits       = 100      // digits in a number, written out in full
)

// Parse reads one JSON value. It refuses whatever two parsers could read
// differently: duplicate keys, invalid Unicode, trailing data, and nesting or
// numbers past the limits.
func Parse(data []byte) (any, error) {
	return parser{maxDepth: MaxDepth, checkNumbers: true}.parse(data)
}

// ParseResult is Parse for what an upstream returned. A number past the limit
// is kept, and fails only the expression that reads it.
func ParseResult(data []byte) (any, error) {
	return parser{maxDepth: 8 * MaxDepth}.parse(data)
}

type parser struct {
	dec          *jsontext.Decoder
	maxDepth     int
	checkNumbers bool
}

// pooledSize bounds the input that an idle decoder may keep alive.
const pooledSize = 64 << 10

var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

func (p parser) parse(data []byte) (any, error) {
	p.dec = decoders.Get().(*jsontext.Decoder)
	p.dec.Reset(bytes.NewBuffer(data))
	defer func() {
		if len(data) <= pooledSize {
			decoders.Put(p.dec)
		}
	}()
	v, err := p.value()
	if err != nil {
		return nil, explain(err)
	}
	end := p.dec.InputOffset()
	if _, err := p.dec.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("more follows the JSON value that ends at byte %d; send one value", end)
	}
	return v, nil
}

func (p parser) value() (any, error) {
	tok, err := p.dec.ReadToken()
	if err != nil {
		return nil, err
	}
	if p.dec.StackDepth() > p.maxDepth {
		return nil, fmt.Errorf("the JSON is nested more than %d deep at byte %d", p.maxDepth, p.dec.InputOffset())
	}
	switch tok.Kind() {
	case '{':
		return p.object()
	case '[':
		return p.array()
	case '"':
		return tok.String(), nil
	case '0':
		return p.number(tok.String())
	case 't', 'f':
		return tok.Bool(), nil
	default:
		return nil, nil
	}
}

func (p parser) object() (any, error) {
	fields := map[string]any{}
	for p.dec.PeekKind() != '}' {
		tok, err := p.dec.ReadToken()
		if err != nil {
			return nil, err
		}
		name := tok.String()
		if fields[name], err = p.value(); err != nil {
			return nil, err
		}
	}
	_, err := p.dec.ReadToken()
	return fields, err
}

func (p parser) array() (any, error) {
	items := []any{}
	for p.dec.PeekKind() != ']' {
		item, err := p.value()
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	_, err := p.dec.ReadToken()
	return items, err
}

func (p parser) number(text string) (any, error) {
	short := len(text) <= MaxDigits && !hasExponent(text)
	if p.checkNumbers && !short {
		if _, err := ParseDecimal(text); err != nil {
			return nil, fmt.Errorf("%s: %w", place(p.dec.StackPointer()), err)
		}
	}
	return json.Number(text), nil
}

func explain(err error) error {
	var syntax *jsontext.SyntacticError
	switch {
	case errors.Is(err, io.EOF):
		return errors.New("the JSON is empty")
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the JSON ends too early")
	case !errors.As(err, &syntax):
		return err
	case errors.Is(err, jsontext.ErrDuplicateName):
		return fmt.Errorf("%s: this key appears twice; send each key once", place(syntax.JSONPointer))
	default:
		return fmt.Errorf("invalid JSON at byte %d: %w", syntax.ByteOffset, syntax.Err)
	}
}

func place(p jsontext.Pointer) string {
	if p == "" {
		return "at the top level"
	}
	return fmt.Sprintf("at %q", Shorten(string(p), 120))
}

// Marshal is json.Marshal without its escaping of HTML, so that text and raw
// JSON pass through as they were written.
func Marshal(v any) ([]byte, error) {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		return nil, err
	}
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n")), nil
}

// onePass are the rules of encoding/json, less its first pass over the whole input.
var onePass = jsonv2.JoinOptions(jsonv1.DefaultOptionsV1(), jsonv1.ReportErrorsWithLegacySemantics(false))

// Unmarshal is a faster json.Unmarshal, for what the Runtime itself has stored.
func Unmarshal(data []byte, v any) error {
	if jsonv2.Unmarshal(data, v, onePass) == nil {
		return nil
	}
	return json.Unmarshal(data, v) // It has the last word on what is an error.
}

// Shorten cuts text to at most limit characters and marks the cut.
func Shorten(text string, limit int) string {
	count := 0
	for i := range text {
		if count == limit {
			return text[:i] + "…"
		}
		count++
	}
	return text
}
