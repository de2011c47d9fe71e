package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Object is a JSON object whose members keep their order and their bytes.
// Names match exactly, unlike encoding/json's. Nil is the empty object.
type Object []Member

// Member is one name and value of an Object.
type Member struct {
	Name  string
	Value json.RawMessage
}

// ParseObject splits a JSON object into members, which share data's memory.
// It refuses duplicate keys at any depth.
func ParseObject(data []byte) (Object, error) {
	if !utf8.Valid(data) {
		return nil, errors.New("it is not UTF-8")
	}
	// What is left to allow is an escaped half of a surrogate pair, which
	// JavaScript writes whenever it cuts a text in the middle of an emoji.
	dec := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowInvalidUTF8(true))
	if tok, err := dec.ReadToken(); err != nil || tok.Kind() != '{' {
		return nil, errors.New("it is not a JSON object")
	}
	var o Object
	for dec.PeekKind() != '}' {
		tok, err := dec.ReadToken()
		if err != nil {
			return nil, err
		}
		name := tok.String()
		value, err := dec.ReadValue()
		if err != nil {
			return nil, err
		}
		end := int(dec.InputOffset())
		o = append(o, Member{name, data[end-len(value) : end : end]})
	}
	if _, err := dec.ReadToken(); err != nil {
		return nil, err
	}
	if _, err := dec.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, errors.New("more follows the JSON object")
	}
	return o, nil
}

// AsObject returns data's members, or none if it is not an object.
func AsObject(data []byte) Object {
	o, _ := ParseObject(data)
	return o
}

// IsObject reports whether a valid JSON value is an object.
func IsObject(value json.RawMessage) bool { return len(value) > 0 && value[0] == '{' }

// Get returns a member's value, or nil if it is absent or null.
func (o Object) Get(name string) json.RawMessage {
	for _, m := range o {
		if m.Name == name && string(m.Value) != "null" {
			return m.Value
		}
	}
	return nil
}

// Object returns the members of a member, or none if it is not an object.
func (o Object) Object(name string) Object { return AsObject(o.Get(name)) }

// Text returns a member that is a string, or "".
func (o Object) Text(name string) string {
	var text string
	if json.Unmarshal(o.Get(name), &text) != nil {
		return ""
	}
	return text
}

// True reports whether a member is true.
func (o Object) True(name string) bool { return string(o.Get(name)) == "true" }

// With returns a copy in which name has this value, in its old place if it had one.
func (o Object) With(name string, value json.RawMessage) Object {
	out := slices.Clone(o)
	for i := range out {
		if out[i].Name == name {
			out[i].Value = value
			return out
		}
	}
	return append(out, Member{name, value})
}

// Without returns a copy that lacks these members.
func (o Object) Without(names ...string) Object {
	return slices.DeleteFunc(slices.Clone(o), func(m Member) bool { return slices.Contains(names, m.Name) })
}

// JSON joins the members again.
func (o Object) JSON() json.RawMessage {
	size := 2
	for _, m := range o {
		size += len(m.Name) + len(m.Value) + 4
	}
	out := append(make([]byte, 0, size), '{')
	for i, m := range o {
		if i > 0 {
			out = append(out, ',')
		}
		out, _ = jsontext.AppendQuote(out, m.Name) // It fails only on invalid UTF-8, which it replaces.
		out = append(append(out, ':'), m.Value...)
	}
	return append(out, '}')
}

// Items returns the values of a JSON array, or none if data is not one.
func Items(data []byte) []json.RawMessage {
	var items []json.RawMessage
	_ = json.Unmarshal(data, &items) // What is no array has no items.
	return items
}

// Array joins JSON values into an array.
func Array(items []json.RawMessage) json.RawMessage {
	out := []byte{'['}
	for i, item := range items {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, item...)
	}
	return append(out, ']')
}

// Quote returns text as a JSON string. Invalid UTF-8 is replaced.
func Quote(text string) json.RawMessage {
	out, _ := jsontext.AppendQuote(nil, text)
	return out
}
