package rest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/runtime-os/runtimeos/internal/call"
)

// pair is one name and value of a query or a form, not escaped.
type pair struct{ name, value string }

var delimiters = map[string]string{"spaceDelimited": " ", "pipeDelimited": "|"}

func (p *param) delimiter() string { return cmp.Or(delimiters[p.style], ",") }

// spreads reports whether the members of an object become parameters of their own.
func (p *param) spreads() bool {
	return !p.json && p.style == "form" && p.explode && p.shape.may("object")
}

// scalar returns the text of a string, a number or a boolean.
func (p *param) scalar(v any) (string, error) {
	switch v := v.(type) {
	case string:
		return v, nil
	case bool:
		return strconv.FormatBool(v), nil
	case json.Number:
		if strings.ContainsAny(string(v), "eE") {
			return string(call.Canonical(v)), nil // Many servers would read 1e3 as 1.
		}
		return string(v), nil
	}
	return "", fmt.Errorf("%q holds a list, an object or null where it takes one plain value", p.arg)
}

// flat returns a value as plain texts: itself, its items, or its names and values in turn.
// None may hold a separator, since most servers decode before they split.
func (p *param) flat(v any, separators string) ([]string, error) {
	var values []any
	switch v := v.(type) {
	case []any:
		if values = v; !p.shape.may("array") {
			return nil, fmt.Errorf("%q takes one value, not several", p.arg)
		}
	case object:
		if !p.shape.may("object") {
			return nil, fmt.Errorf("%q does not take an object", p.arg)
		}
		for _, name := range slices.Sorted(maps.Keys(v)) {
			values = append(values, name, v[name])
		}
	default:
		values, separators = []any{v}, ""
	}
	texts := make([]string, len(values))
	for i, value := range values {
		var err error
		if texts[i], err = p.scalar(value); err != nil {
			return nil, err
		}
		if at := strings.IndexAny(texts[i], separators); at >= 0 {
			return nil, fmt.Errorf("an item of %q holds %q, which would split it in two", p.arg, texts[i][at:at+1])
		}
	}
	return texts, nil
}

// affixes returns what starts a value in a path or a header, and what parts its items.
func (p *param) affixes(isObject bool) (start, between string) {
	switch {
	case p.style == "label" && p.explode:
		return ".", "."
	case p.style == "label":
		return ".", ","
	case p.style == "matrix" && p.explode && isObject:
		return ";", ";"
	case p.style == "matrix" && p.explode:
		return ";" + p.name + "=", ";" + p.name + "="
	case p.style == "matrix":
		return ";" + p.name + "=", ","
	}
	return "", ","
}

// text writes a value for a path or a header.
func (p *param) text(v any, escape func(string) string) (string, error) {
	if p.json {
		return escape(string(encode(v))), nil
	}
	_, isObject := v.(object)
	start, between := p.affixes(isObject)
	separators := between[:1]
	if isObject && p.explode {
		separators += "="
	}
	texts, err := p.flat(v, separators)
	for i, text := range texts {
		switch {
		case i == 0:
		case isObject && p.explode && i%2 == 1:
			start += "="
		default:
			start += between
		}
		start += escape(text)
	}
	return start, err
}

// pairs writes a value for a query or a form. An empty list would be judged as
// "none" and sent as nothing, which a server may take for "all".
func (p *param) pairs(v any) ([]pair, error) {
	pairs, err := p.styledPairs(v)
	if err == nil && len(pairs) == 0 {
		err = fmt.Errorf("%q is empty, which a query or a form cannot say; leave it out", p.arg)
	}
	return pairs, err
}

func (p *param) styledPairs(v any) ([]pair, error) {
	switch {
	case p.json:
		return []pair{{p.name, string(encode(v))}}, nil
	case p.style == "deepObject":
		return p.nested(p.name, v)
	case !p.explode:
		texts, err := p.flat(v, p.delimiter())
		if len(texts) == 0 {
			return nil, err
		}
		return []pair{{p.name, strings.Join(texts, p.delimiter())}}, nil
	}
	var pairs []pair
	if members, ok := v.(object); ok && p.spreads() {
		for _, name := range slices.Sorted(maps.Keys(members)) {
			if members[name] == nil {
				continue
			}
			member := param{arg: p.arg, name: name, explode: true, shape: p.shape.member(name)}
			more, err := member.pairs(members[name])
			if err != nil {
				return nil, err
			}
			pairs = append(pairs, more...)
		}
		return pairs, nil
	} else if ok {
		return nil, fmt.Errorf("%q does not take an object there", p.arg)
	}
	texts, err := p.flat(v, "")
	for _, text := range texts {
		pairs = append(pairs, pair{p.name, text})
	}
	return pairs, err
}

// nested writes a value as name[key][0]=text, to any depth.
func (p *param) nested(name string, v any) (pairs []pair, err error) {
	add := func(key string, member any) {
		if err == nil && (key == "" || strings.ContainsAny(key, "[]")) {
			err = fmt.Errorf("a key in %q is empty or holds a bracket, so it would be read as another", p.arg)
		}
		if err == nil {
			var more []pair
			more, err = p.nested(name+"["+key+"]", member)
			pairs = append(pairs, more...)
		}
	}
	switch v := v.(type) {
	case nil:
	case object:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			add(key, v[key])
		}
	case []any:
		for i, item := range v {
			add(strconv.Itoa(i), item)
		}
	default:
		text, err := p.scalar(v)
		return []pair{{name, text}}, err
	}
	return pairs, err
}

func joinPairs(pairs []pair) string {
	texts := make([]string, len(pairs))
	for i, p := range pairs {
		texts[i] = escape(p.name) + "=" + escape(p.value)
	}
	return strings.Join(texts, "&")
}
