package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/runtime-os/runtimeos/internal/call"
)

// result is what an execution returned. The effect has happened by then, so it
// is read as leniently as an upstream's: see call.ParseResult.
type result json.RawMessage

var byteOrderMark = []byte("\xef\xbb\xbf")

// readBody reads a body whatever its Content-Type, so that `curl -d` works.
func readBody(r *http.Request, limit int64) ([]byte, error) {
	if r.ContentLength > limit {
		return nil, tooLarge(limit)
	}
	var body []byte
	var err error
	if 0 <= r.ContentLength && r.ContentLength <= smallBody {
		body = make([]byte, r.ContentLength)
		_, err = io.ReadFull(r.Body, body)
	} else {
		// Memory follows the bytes that arrive, and not the length that was announced.
		body, err = io.ReadAll(io.LimitReader(r.Body, limit+1))
	}
	switch {
	case err != nil:
		return nil, invalid("The body did not arrive whole. Send the request again.")
	case int64(len(body)) > limit:
		return nil, tooLarge(limit)
	}
	return bytes.TrimPrefix(body, byteOrderMark), nil
}

func tooLarge(limit int64) error {
	return refuse("too_large", "The body is larger than %d MiB, the most that this route takes. Send less, or a reference to the data.", limit>>20)
}

// readJSON fills in from a body. An empty body is an empty object, and null is
// the same as leaving a field out.
func (f form) readJSON(body []byte, in reflect.Value) error {
	if len(bytes.TrimSpace(body)) > 0 {
		if err := f.readMembers(body, in); errors.Is(err, errMalformed) {
			return malformed(body)
		} else if err != nil {
			return err
		}
	}
	for _, field := range f {
		if field.required && in.FieldByIndex(field.index).IsZero() {
			return field.missing()
		}
	}
	return nil
}

func (f field) missing() error {
	example := f.example
	if !strings.HasPrefix(example, "{") {
		example = strconv.Quote(example)
	}
	return invalid("The field %q is missing or empty. Add it, as in {%[1]q: %s}.", f.name, example)
}

func (f form) readMembers(body []byte, in reflect.Value) error {
	return members(body, func(name string, s *scanner) error {
		i := f.find(name)
		if i < 0 {
			return f.unknown("field", name)
		}
		v, next := in.FieldByIndex(f[i].index), s.value
		if v.Type() == reflect.TypeFor[result]() {
			next = s.unlimited
		}
		raw, err := next()
		if err != nil {
			return err
		}
		if err := f[i].setJSON(v, raw); err != nil {
			return invalid("The field %q is wrong: %s", name, sentence(err.Error()))
		}
		return nil
	})
}

func malformed(body []byte) error {
	if _, err := call.Parse(body); err != nil {
		return invalid("The body is not strict JSON: %s", sentence(err.Error()))
	}
	return invalid(`The body must be a JSON object, such as {"name": "value"}, not %s.`, kindOf(bytes.TrimSpace(body)))
}

func (f field) setJSON(v reflect.Value, raw []byte) error {
	kind := jsontext.Value(raw).Kind()
	if kind == 'n' {
		return nil
	}
	switch to := v.Addr().Interface().(type) {
	case *bool:
		if kind != 't' && kind != 'f' {
			return mistyped("true or false", raw)
		}
		*to = kind == 't'
		return nil
	case *call.Args:
		return readArgs(to, raw)
	case **call.Args:
		*to = new(call.Args)
		return readArgs(*to, raw)
	case *json.RawMessage:
		*to = raw
		return nil
	case *result:
		*to = raw
		_, err := call.ParseResult(raw)
		return err
	case *map[string]json.RawMessage:
		return readMap(to, raw)
	case *[]string:
		return readStrings(to, raw)
	case *int:
		if kind != '0' {
			return mistyped("a whole number", raw)
		}
		return f.setText(v, string(raw))
	case **standingRequest:
		if kind != '{' {
			return mistyped(`an object such as {"count": 5, "within": "8h"}`, raw)
		}
		*to = new(standingRequest)
		return formOf(v.Type().Elem()).readMembers(raw, v.Elem())
	}
	if kind != '"' {
		if f.example != "" {
			return mistyped(fmt.Sprintf("a string such as %q", f.example), raw)
		}
		return mistyped("a string", raw)
	}
	text, err := jsontext.AppendUnquote(make([]byte, 0, 128), raw)
	if err != nil {
		return err
	}
	return f.setText(v, string(text))
}

func readArgs(to *call.Args, raw []byte) (err error) {
	if raw[0] != '{' {
		return mistyped(`an object such as {"name": "value"}`, raw)
	}
	*to, err = call.ParseArgs(raw)
	return err
}

func readMap(to *map[string]json.RawMessage, raw []byte) error {
	if raw[0] != '{' {
		return mistyped("an object", raw)
	}
	*to = map[string]json.RawMessage{}
	return members(raw, func(name string, s *scanner) (err error) {
		(*to)[name], err = s.value()
		return err
	})
}

func readStrings(to *[]string, raw []byte) error {
	var items []json.RawMessage
	if json.Unmarshal(raw, &items) != nil {
		return mistyped("an array of strings", raw)
	}
	for i, item := range items {
		if item[0] != '"' {
			return fmt.Errorf("item %d must be a string, not %s", i, kindOf(item))
		}
	}
	return json.Unmarshal(raw, to)
}

func mistyped(want string, raw []byte) error {
	return fmt.Errorf("it must be %s, not %s", want, kindOf(raw))
}

func kindOf(raw []byte) string {
	switch jsontext.Value(raw).Kind() {
	case '{':
		return "an object"
	case '[':
		return "an array"
	case '"':
		return "a string"
	case '0':
		return "a number"
	default:
		return string(raw)
	}
}
