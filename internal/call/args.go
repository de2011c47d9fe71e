package call

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"unicode/utf16"

	"github.com/go-json-experiment/json/jsontext"
)

// Args are a call's arguments, parsed once. Rules read Fields and the upstream
// is sent Raw, and strict parsing makes sure that the two agree.
// The zero value is the empty object.
type Args struct {
	raw    []byte
	fields map[string]any
	sha256 string
}

var noArgs = newArgs([]byte("{}"), map[string]any{})

// ParseArgs reads a JSON object with Parse. Empty input and null mean no arguments.
func ParseArgs(data []byte) (Args, error) { return parseArgs(data, MaxRequest) }

// ParseLargeArgs is ParseArgs for a request to a model, which may carry images and files.
func ParseLargeArgs(data []byte) (Args, error) { return parseArgs(data, MaxModelRequest) }

func parseArgs(data []byte, most int) (Args, error) {
	if len(data) > most {
		return Args{}, fmt.Errorf("the arguments are larger than %d MiB", most>>20)
	}
	data = bytes.TrimSpace(data)
	if len(data) == 0 || string(data) == "null" {
		return Args{}, nil
	}
	v, err := Parse(data)
	if err != nil {
		return Args{}, err
	}
	fields, ok := v.(map[string]any)
	if !ok {
		return Args{}, errors.New(`the arguments must be a JSON object, such as {"name": "value"}`)
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, data); err != nil {
		return Args{}, err
	}
	return newArgs(compact.Bytes(), fields), nil
}

// ArgsOf makes arguments from JSON values.
func ArgsOf(fields map[string]any) (Args, error) {
	data, err := Marshal(fields)
	if err != nil {
		return Args{}, err
	}
	return ParseArgs(data)
}

// With returns the arguments with some of them replaced or added, whatever their size.
// The others keep their order and their spelling.
func (a Args) With(changes map[string]any) (Args, error) {
	out, left := []byte{'{'}, maps.Clone(changes)
	put := func(name string, value []byte) {
		if len(out) > 1 {
			out = append(out, ',')
		}
		out, _ = jsontext.AppendQuote(out, name) // Invalid UTF-8 is replaced.
		out = append(append(out, ':'), value...)
	}
	change := func(name string) error {
		value, err := Marshal(left[name])
		put(name, value)
		delete(left, name)
		return err
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(a.Raw()))
	_, err := dec.ReadToken()
	for err == nil && dec.PeekKind() == '"' {
		tok, _ := dec.ReadToken() // An error sticks, and so comes with the value.
		name := tok.String()
		var value jsontext.Value
		if value, err = dec.ReadValue(); err != nil {
			break
		}
		if _, changed := left[name]; changed {
			err = change(name)
		} else {
			put(name, value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(left)) {
		err = errors.Join(err, change(name))
	}
	if err != nil {
		return Args{}, fmt.Errorf("changing the arguments: %w", err)
	}
	return parseArgs(append(out, '}'), math.MaxInt)
}

func newArgs(raw []byte, fields map[string]any) Args {
	sum := sha256.Sum256(appendCanonical(make([]byte, 0, len(raw)), fields))
	return Args{raw: raw, fields: fields, sha256: hex.EncodeToString(sum[:])}
}

func (a Args) orEmpty() Args {
	if a.raw == nil {
		return noArgs
	}
	return a
}

// Raw returns the arguments as they were sent, less white space. It is read-only.
func (a Args) Raw() json.RawMessage { return a.orEmpty().raw }

// Fields returns the arguments as JSON values. It is read-only.
func (a Args) Fields() map[string]any { return a.orEmpty().fields }

// SHA256 returns the hex hash of the canonical form.
func (a Args) SHA256() string { return a.orEmpty().sha256 }

// Equal reports whether a and b have the same canonical form.
func (a Args) Equal(b Args) bool { return a.SHA256() == b.SHA256() }

// MarshalJSON implements json.Marshaler.
func (a Args) MarshalJSON() ([]byte, error) { return a.Raw(), nil }

// UnmarshalJSON implements json.Unmarshaler. It is as strict as ParseArgs but takes
// any size, so that what was once recorded can always be read again.
func (a *Args) UnmarshalJSON(data []byte) (err error) {
	*a, err = parseArgs(data, math.MaxInt)
	return err
}

// Canonical returns a JSON value in RFC 8785 form, except that a number is its
// exact value in plain decimal. It panics on what is not a JSON value.
func Canonical(v any) []byte { return appendCanonical(nil, v) }

func appendCanonical(out []byte, v any) []byte {
	switch v := v.(type) {
	case nil:
		return append(out, "null"...)
	case bool:
		return strconv.AppendBool(out, v)
	case string:
		out, _ = jsontext.AppendQuote(out, v) // Invalid UTF-8 is replaced; Parse lets none in.
		return out
	case json.Number:
		if d, err := ParseDecimal(string(v)); err == nil {
			return append(out, d.String()...)
		}
		return append(out, v...)
	case []any:
		out = append(out, '[')
		for i, item := range v {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendCanonical(out, item)
		}
		return append(out, ']')
	case map[string]any:
		out = append(out, '{')
		for i, name := range slices.SortedFunc(maps.Keys(v), compareUTF16) {
			if i > 0 {
				out = append(out, ',')
			}
			out = append(appendCanonical(out, name), ':')
			out = appendCanonical(out, v[name])
		}
		return append(out, '}')
	default:
		panic(fmt.Sprintf("call: %T is not a JSON value", v))
	}
}

// compareUTF16 orders keys by UTF-16 code units, as RFC 8785 asks. That is byte
// order, unless the first difference lies in a character beyond ASCII.
func compareUTF16(a, b string) int {
	for i := range min(len(a), len(b)) {
		switch {
		case a[i] == b[i]:
		case a[i] < 0x80 || b[i] < 0x80:
			return int(a[i]) - int(b[i])
		default:
			return slices.Compare(utf16.Encode([]rune(a)), utf16.Encode([]rune(b)))
		}
	}
	return len(a) - len(b)
}
