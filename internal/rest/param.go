package rest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// Where a parameter goes.
const (
	inPath   = "path"
	inQuery  = "query"
	inHeader = "header"
)

// The arguments that are not parameters.
const (
	argBody = "body"
	argType = "Content-Type"
)

// param is a parameter, or a field of a form.
type param struct {
	arg, name, in string
	style         string
	explode       bool
	// json is set where the value is sent as JSON text, in place of a style.
	json     bool
	required bool
	note     string
	shape    *shape
}

// ownHeaders are never arguments: they carry authority, frame the message, or
// make a server treat it as another request.
var (
	ownHeaders = []string{
		"accept", "accept-encoding", "authorization", "connection", "content-encoding", "content-length", "content-type", "cookie",
		"expect", "forwarded", "host", "idempotency-key", "keep-alive", "te", "traceparent", "tracestate", "trailer",
		"transfer-encoding", "upgrade", "via", "x-host", "x-real-ip", "x-rewrite-url",
	}
	ownPrefixes = []string{"proxy-", "runtimeos-", "x-forwarded-", "x-http-method", "x-method-override", "x-original-"}
	// methodFields name another method in a query or a form.
	methodFields = []string{"_method", "_httpmethod", "$httpmethod", "x-http-method-override", "x-method-override"}
)

func place(in, name string) string {
	if name = strings.ToLower(name); in == inHeader {
		name = strings.ReplaceAll(name, "_", "-") // Many servers read the two as one.
	}
	return in + " " + name
}

// withholds reports whether a name is the gateway's own, and no agent's to set.
func (op *Operation) withholds(in, name string) bool {
	key := place(in, name)
	switch _, name, _ = strings.Cut(key, " "); in {
	case inPath:
		return false
	case inQuery:
		return op.withheld[key] || slices.Contains(methodFields, name)
	case inHeader:
		return op.withheld[key] || !httpguts.ValidHeaderFieldName(name) || slices.Contains(ownHeaders, name) ||
			slices.ContainsFunc(ownPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	}
	return true
}

func (op *Operation) param(in, name string) *param {
	for _, p := range op.params {
		if p.in == in && (p.name == name || in == inHeader && strings.EqualFold(p.name, name)) {
			return p
		}
	}
	return nil
}

// params reads an operation's parameters. A later one replaces an earlier one.
func (l *loader) params(op *Operation, list []any) error {
	for _, v := range slices.Backward(list) {
		o, err := l.files.follow(v)
		if err != nil {
			return err
		}
		if o["name"] == nil || o["in"] == nil {
			return errors.New(`a parameter lacks its "name" or "in"`)
		}
		name, in := fmt.Sprint(o["name"]), asText(o["in"])
		if in == "body" || in == "formData" {
			return fmt.Errorf(`"in: %s" is Swagger 2.0; write a requestBody`, in)
		}
		if op.withholds(in, name) || op.param(in, name) != nil || in == inPath && !slices.Contains(op.route.names, name) {
			continue
		}
		p := styled(in, name, o)
		p.required, p.note = in == inPath || o["required"] == true, asText(o["description"])
		schema := o["schema"]
		if content := asObject(o["content"]); len(content) > 0 {
			first := slices.Min(slices.Collect(maps.Keys(content)))
			p.json, schema = isJSON(mediaType(first)), asObject(content[first])["schema"]
		}
		if p.shape = l.shapes.of(schema); in == inPath && o["x-multi-segment"] == true {
			op.route.spans[name] = true
		}
		op.params = append(op.params, p)
	}
	slices.Reverse(op.params)
	for _, name := range op.route.names {
		op.imply(inPath, name)
	}
	if op.Method == http.MethodPut || op.Method == http.MethodPatch || op.Method == http.MethodDelete {
		// Few documents declare these, and to drop one would make a careful write a blind one.
		op.imply(inHeader, "If-Match")
		op.imply(inHeader, "If-None-Match")
	}
	op.nameArgs()
	return nil
}

var anyText = &shape{keywords: object{}, types: []string{"string"}}

func (op *Operation) imply(in, name string) {
	if op.param(in, name) == nil && !op.withholds(in, name) {
		p := styled(in, name, nil)
		p.required, p.shape = in == inPath, anyText
		op.params = append(op.params, p)
	}
}

// styled returns a parameter with the style that o gives, or its place's default.
func styled(in, name string, o object) *param {
	p := &param{arg: name, name: name, in: in, style: "simple"}
	if in == inQuery {
		p.style = "form"
	}
	p.style = cmp.Or(asText(o["style"]), p.style)
	p.explode = o["explode"] == true || o["explode"] == nil && p.style == "form"
	return p
}

// nameArgs lets the path, then the query, then headers take their names. One whose
// name is taken, in any letter case, has its place put in front.
func (op *Operation) nameArgs() {
	taken := map[string]bool{argBody: true, strings.ToLower(argType): op.choosesType()}
	var late []*param
	for _, in := range []string{inPath, inQuery, inHeader} {
		for _, p := range op.params {
			if folded := strings.ToLower(p.arg); p.in == in && taken[folded] {
				late = append(late, p)
			} else if p.in == in {
				taken[folded] = true
			}
		}
	}
	for _, p := range late {
		for taken[strings.ToLower(p.arg)] {
			p.arg = p.in + "_" + p.arg
		}
		taken[strings.ToLower(p.arg)] = true
	}
}
