package api_test

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
)

// document is the served OpenAPI document, which real replies are held to.
type document struct {
	Paths map[string]map[string]struct {
		Security  []any
		Responses map[string]struct{ Content map[string]any }
	}
	compiler *jsonschema.Compiler
}

const documentURL = "urn:runtimeos:openapi"

func loadDocument(t *testing.T, rt *runtimetest.Runtime) document {
	t.Helper()
	reply := rt.As("").Do("GET", "/openapi.json", nil)
	doc := runtimetest.Decode[document](reply)
	doc.compiler = jsonschema.NewCompiler()
	doc.compiler.AssertFormat()
	if err := doc.compiler.AddResource(documentURL, runtimetest.Decode[any](reply)); err != nil {
		t.Fatal(err)
	}
	return doc
}

func (doc document) check(t *testing.T, route string, reply runtimetest.Reply) {
	t.Helper()
	method, path, _ := strings.Cut(route, " ")
	method, media := strings.ToLower(method), reply.Header.Get("Content-Type")
	response, ok := doc.Paths[path][method].Responses[strconv.Itoa(reply.Status)]
	if !ok || len(reply.Body) > 0 && response.Content[media] == nil {
		t.Errorf("the document has no such status or type (%s) as %s", media, reply)
		return
	}
	if !strings.HasSuffix(media, "json") {
		return
	}
	escape := strings.NewReplacer("/", "~1", "{", "%7B", "}", "%7D").Replace
	schema, err := doc.compiler.Compile(fmt.Sprintf("%s#/paths/%s/%s/responses/%d/content/%s/schema", documentURL, escape(path), method, reply.Status, escape(media)))
	if err != nil {
		t.Fatal(err)
	}
	body, err := jsonschema.UnmarshalJSON(bytes.NewReader(reply.Body))
	if err == nil {
		err = schema.Validate(body)
	}
	if err != nil {
		t.Errorf("%v\nin %s", err, reply)
	}
}
