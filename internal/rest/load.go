// Package rest reads an OpenAPI document as operations, and turns an operation's
// arguments into an HTTP request and back. It reads files, and never the network.
package rest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// API is the operations of one document. It is safe for concurrent use.
type API struct {
	// Operations are in the order of their paths.
	Operations []*Operation
	// Warnings say what was left out or is not checked, and why.
	Warnings []string

	byName   map[string]*Operation
	byMethod map[string][]*Operation
}

// Operation is one method on one path.
type Operation struct {
	Name         string // its action, less any prefix
	Method, Path string
	Summary      string
	Description  string
	Deprecated   bool

	api       *API
	route     *route
	params    []*param
	bodies    []*body // the first is the default
	needsBody bool
	accept    string
	withheld  map[string]bool // by place
}

// Fixed names the headers and query parameters that the gateway sets itself.
type Fixed struct{ Headers, Query []string }

// TRACE is left out, since its answer is the request with its credentials.
var methods = []string{http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}

type loader struct {
	files    files
	shapes   *shapes
	api      *API
	withheld map[string]bool
}

// Load reads an OpenAPI 3 document, in JSON or YAML. An operation that cannot be
// read is left out with a warning, so requests for it are stopped.
func Load(path string, fixed Fixed) (*API, error) {
	l := &loader{files: files{}, withheld: map[string]bool{}, api: &API{byName: map[string]*Operation{}, byMethod: map[string][]*Operation{}}}
	l.shapes = &shapes{files: l.files, known: map[string]*shape{}, warn: func(err error) { l.warn("%v; what it describes is not checked", err) }}
	root, err := l.files.read(path)
	if err != nil {
		return nil, err
	}
	if err := checkVersion(asObject(root)); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	l.withhold(fixed, asObject(asObject(asObject(root)["components"])["securitySchemes"]))
	paths, err := l.files.follow(asObject(root)["paths"])
	if err != nil {
		return nil, err
	}
	for _, template := range slices.Sorted(maps.Keys(paths)) {
		if !strings.HasPrefix(template, "x-") {
			l.pathItem(template, paths[template])
		}
	}
	l.dropTwins()
	slices.Sort(l.api.Warnings)
	l.api.Warnings = slices.Compact(l.api.Warnings)
	if len(l.api.Operations) == 0 {
		why := `list them under "paths"`
		if len(l.api.Warnings) > 0 {
			why = l.api.Warnings[0]
		}
		return nil, fmt.Errorf("%s has no operation that can be offered: %s", path, why)
	}
	name(l.api.Operations)
	for _, op := range l.api.Operations {
		l.api.byName[op.Name] = op
		l.api.byMethod[op.Method] = append(l.api.byMethod[op.Method], op)
	}
	return l.api, nil
}

// Operation returns the operation of that name, or nil.
func (api *API) Operation(name string) *Operation { return api.byName[name] }

func checkVersion(root object) error {
	switch version := fmt.Sprint(root["openapi"]); {
	case root["swagger"] != nil:
		return errors.New(`this is a Swagger 2.0 document; convert it to OpenAPI 3, as "npx swagger2openapi FILE -o openapi.json" does`)
	case root["openapi"] == nil:
		return errors.New(`this is not an OpenAPI document, which has a key such as "openapi: 3.1.0"`)
	case version != "3" && !strings.HasPrefix(version, "3."):
		return fmt.Errorf("this is OpenAPI %.20s; give a document in 3.0 or 3.1", version)
	}
	return nil
}

func (l *loader) warn(format string, args ...any) {
	l.api.Warnings = append(l.api.Warnings, fmt.Sprintf(format, args...))
}

func (l *loader) withhold(fixed Fixed, schemes object) {
	for _, name := range fixed.Headers {
		l.withheld[place(inHeader, name)] = true
	}
	for _, name := range fixed.Query {
		l.withheld[place(inQuery, name)] = true
	}
	for _, v := range schemes {
		if scheme, _ := l.files.follow(v); scheme["type"] == "apiKey" {
			l.withheld[place(asText(scheme["in"]), asText(scheme["name"]))] = true
		}
	}
}

func (l *loader) pathItem(template string, v any) {
	item, err := l.files.follow(v)
	if err != nil {
		l.warn("%s is left out: %v", template, err)
	}
	for _, method := range methods {
		if v, ok := item[strings.ToLower(method)]; ok {
			op := &Operation{Method: method, Path: template, api: l.api, withheld: l.withheld}
			if err := l.operation(op, v, asList(item["parameters"])); err != nil {
				l.warn("%s %s is left out: %v", method, template, err)
			} else {
				l.api.Operations = append(l.api.Operations, op)
			}
		}
	}
}

func (l *loader) operation(op *Operation, v any, shared []any) error {
	o, err := l.files.follow(v)
	if err != nil {
		return err
	}
	if id := o["operationId"]; id != nil {
		op.Name = fmt.Sprint(id)
	}
	op.Summary, op.Description, op.Deprecated = brief(asText(o["summary"]), maxNote), brief(asText(o["description"]), 4*maxNote), o["deprecated"] == true
	if op.route, err = parseRoute(op.Path); err != nil {
		return err
	}
	if err := l.bodies(op, o["requestBody"]); err != nil {
		return err
	}
	op.accept = l.accept(asObject(o["responses"]))
	return l.params(op, slices.Concat(shared, asList(o["parameters"])))
}

// accept asks for JSON wherever a success can be JSON, since rules and masks read only that.
func (l *loader) accept(responses object) string {
	var all, readable []string
	for status, v := range responses {
		if response, _ := l.files.follow(v); strings.HasPrefix(status, "2") {
			for name := range asObject(response["content"]) {
				if name = mediaType(name); name != "" {
					all = append(all, name)
				}
				if isJSON(name) && !strings.Contains(name, "*") {
					readable = append(readable, name)
				}
			}
		}
	}
	switch {
	case slices.Contains(readable, typeJSON):
		return typeJSON
	case len(readable) > 0:
		return slices.Min(readable)
	}
	slices.Sort(all)
	return cmp.Or(strings.Join(slices.Compact(all), ", "), typeJSON+", */*;q=0.5")
}

// dropTwins leaves out operations that no server could tell apart by method and path.
// A call that was judged as one might run as the other.
func (l *loader) dropTwins() {
	key := func(op *Operation) string {
		return op.Method + " " + strings.ToLower(strings.Join(op.route.literals, "{}"))
	}
	paths := map[string][]string{}
	for _, op := range l.api.Operations {
		paths[key(op)] = append(paths[key(op)], op.Path)
	}
	l.api.Operations = slices.DeleteFunc(l.api.Operations, func(op *Operation) bool {
		twins := paths[key(op)]
		if len(twins) > 1 {
			l.warn("%s %s are left out, since they match the same requests; keep one in the document", op.Method, strings.Join(twins, " and "))
		}
		return len(twins) > 1
	})
}
