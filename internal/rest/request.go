package rest

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"

	"github.com/runtime-os/runtimeos/internal/call"
)

// Mount is where the Runtime serves each API, under its upstream's name.
const Mount = "/http/"

// Request is an HTTP request below an API's base address. Path and Query are escaped.
type Request struct {
	Method, Path, Query string
	Header              http.Header
	Body                []byte
}

// Request builds the request that args stand for, from them alone. Its error says
// why they cannot be sent as they would be judged, and repeats none of their values.
func (op *Operation) Request(args call.Args) (r Request, err error) {
	fields := args.Fields()
	if err := op.checkNames(fields); err != nil {
		return r, err
	}
	r = Request{Method: op.Method, Header: http.Header{"Accept": {op.accept}}}
	if r.Path, err = op.path(fields); err != nil {
		return r, err
	}
	var query []pair
	for _, p := range op.params {
		switch v := fields[p.arg]; {
		case v == nil:
		case p.in == inQuery:
			pairs, err := p.pairs(v)
			if err != nil {
				return r, err
			}
			if p.spreads() && asObject(v) != nil && slices.ContainsFunc(pairs, func(member pair) bool { return op.spreader(member.name) != p }) {
				return r, fmt.Errorf("%q has a key that it does not declare, or that is another parameter's name", p.arg)
			}
			query = append(query, pairs...)
		case p.in == inHeader:
			text, err := p.text(v, func(text string) string { return text })
			if err != nil {
				return r, err
			}
			if !httpguts.ValidHeaderFieldValue(text) || text != strings.Trim(text, " \t") {
				return r, fmt.Errorf("%q goes into a header, so it cannot hold a line break or a control character, or start or end with a space", p.arg)
			}
			r.Header.Set(p.name, text)
		}
	}
	r.Query = joinPairs(query)
	if fields[argBody] != nil {
		var contentType string
		r.Body, contentType, err = op.writeBody(args)
		r.Header.Set("Content-Type", contentType)
	}
	return r, err
}

// checkNames holds whatever schema a policy puts in place of the document's.
func (op *Operation) checkNames(fields object) error {
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		known := name == argBody && len(op.bodies) > 0 || name == argType && op.choosesType() ||
			slices.ContainsFunc(op.params, func(p *param) bool { return p.arg == name })
		if !known {
			return fmt.Errorf("%s %s has no argument %q", op.Method, op.Path, call.Shorten(name, 60))
		}
	}
	return nil
}

// Read returns the operation that a request matches, or nil, and its arguments.
// Headers that the operation does not declare are dropped.
func (api *API) Read(r Request) (*Operation, call.Args, error) {
	op, values := api.match(r.Method, r.Path)
	if op == nil {
		return nil, call.Args{}, nil
	}
	args := object{}
	for i, name := range op.route.names {
		p := op.param(inPath, name)
		if first := slices.Index(op.route.names, name); values[first] != values[i] {
			return nil, call.Args{}, nil
		}
		args[p.arg] = p.fromText(values[i])
	}
	query, err := splitPairs(r.Query)
	if err != nil {
		return op, call.Args{}, fmt.Errorf("the query cannot be read: %w", err)
	}
	op.readQuery(query, args)
	for _, p := range op.params {
		switch texts := r.Header.Values(p.name); {
		case p.in != inHeader || len(texts) == 0:
		case len(texts) > 1 && !p.shape.may("array"):
			args[p.arg] = typedItems(texts, p.shape)
		default:
			args[p.arg] = p.fromText(strings.Join(texts, ","))
		}
	}
	if len(r.Body) > 0 {
		if err := op.readBody(r.Header.Get("Content-Type"), r.Body, args); err != nil {
			return op, call.Args{}, fmt.Errorf("the body cannot be read: %w", err)
		}
	} else if op.needsBody && op.bodies[0].kind == formBody {
		args[argBody] = object{}
	}
	if !validText(args) {
		return op, call.Args{}, errors.New("the request holds text that is not UTF-8; send it in UTF-8")
	}
	parsed, err := call.ArgsOf(args)
	return op, parsed, err
}

// validText reports whether a value can be written as JSON with no byte replaced.
func validText(v any) bool {
	switch v := v.(type) {
	case string:
		return utf8.ValidString(v)
	case []any:
		return !slices.ContainsFunc(v, func(item any) bool { return !validText(item) })
	case object:
		for name, member := range v {
			if !utf8.ValidString(name) || !validText(member) {
				return false
			}
		}
	}
	return true
}
