package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/runtime-os/runtimeos/internal/call"
)

// OpenAPI returns the document that /openapi.json serves.
func OpenAPI() ([]byte, error) { return newAPI(Options{}).document() }

func newDocument() *huma.OpenAPI {
	schemas := huma.NewMapRegistry("#/components/schemas/", huma.DefaultSchemaNamer)
	schemas.RegisterTypeAlias(reflect.TypeFor[call.Args](), reflect.TypeFor[map[string]any]())
	schemas.RegisterTypeAlias(reflect.TypeFor[result](), reflect.TypeFor[json.RawMessage]())
	schemas.RegisterTypeAlias(reflect.TypeFor[duration](), reflect.TypeFor[string]())
	return &huma.OpenAPI{
		OpenAPI: "3.1.0",
		Info: &huma.Info{
			Title:   "Runtime OS",
			Version: "1",
			Description: "Agents propose calls, the Runtime decides Act, Ask or Stop, and nothing runs without a redeemed permit. " +
				"Bodies are strict JSON, and numbers in arguments and results keep their digits. Errors are RFC 9457 problems with a stable code.",
			License: &huma.License{Name: "Apache-2.0", Identifier: "Apache-2.0"},
		},
		Tags: []*huma.Tag{
			{Name: "decisions", Description: "Propose calls, follow them and vote on them."},
			{Name: "executions", Description: "Redeem permits and report what came of them."},
			{Name: "access", Description: "Tokens, runs and delegations."},
			{Name: "operations", Description: "Halts, limits, the policy and health."},
			{Name: "ledger", Description: "What an auditor verifies offline."},
		},
		Components: &huma.Components{
			Schemas: schemas,
			SecuritySchemes: map[string]*huma.SecurityScheme{
				"bearer": {Type: "http", Scheme: "bearer", Description: "A token from POST /v1/tokens or POST /v1/runs, or the admin token in the keys folder."},
			},
		},
	}
}

// describe adds op to the document. out is nil for a reply that is not JSON.
func (a *api) describe(op operation, in, out reflect.Type) *huma.Operation {
	method, path, _ := strings.Cut(op.route, " ")
	described := &huma.Operation{
		OperationID: op.id, Method: method, Path: path,
		Tags: []string{op.tag}, Summary: op.summary, Description: op.doc,
		Responses: map[string]*huma.Response{},
	}
	failures := append([]int{500}, op.errors...)
	if !op.public {
		described.Security = []map[string][]string{{"bearer": {}}}
		failures = append(failures, 400, 401, 403, 503)
	}
	if _, rest, ok := strings.Cut(path, "{"); ok {
		name, _, _ := strings.Cut(rest, "}")
		described.Parameters = []*huma.Param{{Name: name, In: "path", Required: true, Schema: &huma.Schema{Type: huma.TypeString, MinLength: new(1)}}}
		failures = append(failures, 404)
	}
	if method == http.MethodPost || method == http.MethodPut {
		a.describeBody(described, in)
		failures = append(failures, 413, 422, 429)
	} else {
		a.describeQuery(described, in)
	}

	status := cmp.Or(op.status, http.StatusOK)
	success := &huma.Response{Description: http.StatusText(status)}
	if op.media != "" {
		success.Content = map[string]*huma.MediaType{op.media: {Schema: &huma.Schema{Type: huma.TypeString}}}
	} else if status != http.StatusNoContent {
		success.Content = a.content(mediaJSON, out)
	}
	described.Responses[strconv.Itoa(status)] = success
	for _, status := range failures {
		described.Responses[strconv.Itoa(status)] = &huma.Response{
			Description: meanings(op, status),
			Content:     a.content(mediaProblem, reflect.TypeFor[problem]()),
		}
	}
	if op.amend != nil {
		op.amend(described)
	}
	a.huma.OpenAPI().AddOperation(described)
	return described
}

func (a *api) content(media string, t reflect.Type) map[string]*huma.MediaType {
	return map[string]*huma.MediaType{media: {Schema: a.huma.OpenAPI().Components.Schemas.Schema(t, true, "")}}
}

func (a *api) describeBody(op *huma.Operation, in reflect.Type) {
	if op.Method == http.MethodPost {
		op.Parameters = append(op.Parameters, &huma.Param{
			Name: "Idempotency-Key", In: "header",
			Description: "Makes the request safe to repeat for a day. It is scoped to the token and the path.",
			Schema:      &huma.Schema{Type: huma.TypeString, MinLength: new(1), MaxLength: new(maxIdempotencyKey)},
		})
	}
	if in.NumField() > 0 {
		required := slices.ContainsFunc(formOf(in), func(f field) bool { return f.required })
		op.RequestBody = &huma.RequestBody{Required: required, Content: a.content(mediaJSON, in)}
		a.constrainBody(op.RequestBody.Content[mediaJSON].Schema.Ref, in)
	}
}

// unkeyed describes a POST whose own ids make it safe to repeat, and which has no use for an Idempotency-Key.
func unkeyed(op *huma.Operation) {
	op.Parameters = slices.DeleteFunc(op.Parameters, func(p *huma.Param) bool { return p.Name == "Idempotency-Key" })
	delete(op.Responses, "422")
}

func (a *api) describeQuery(op *huma.Operation, in reflect.Type) {
	for _, f := range formOf(in) {
		schema := huma.SchemaFromField(a.huma.OpenAPI().Components.Schemas, in.FieldByIndex(f.index), "")
		constrain(schema, in.FieldByIndex(f.index))
		op.Parameters = append(op.Parameters, &huma.Param{Name: f.name, In: "query", Description: schema.Description, Schema: schema})
		schema.Description = ""
	}
}

// meanings lists the codes that op may send with a status.
func meanings(op operation, status int) string {
	var lines []string
	for _, code := range slices.Sorted(maps.Keys(codes)) {
		foreign := strings.HasPrefix(code, "permit_") && op.id != "redeem" || code == "stale" && op.id != "vote"
		if codes[code].status == status && !foreign {
			lines = append(lines, fmt.Sprintf("`%s`: %s.", code, codes[code].meaning))
		}
	}
	return strings.Join(lines, " ")
}

func (a *api) marshalDocument() ([]byte, error) {
	doc := a.huma.OpenAPI()
	for name, schema := range doc.Components.Schemas.Map() {
		if !strings.HasSuffix(name, "Request") {
			schema.AdditionalProperties = nil // A reply may gain fields, and an event may have extensions.
		}
		if !a.bodies[schema] {
			for _, property := range schema.Properties {
				property.Nullable = false // An empty list is [], never null.
			}
		}
		if strings.HasPrefix(name, "Page") {
			schema.Properties["next"].Nullable = true
		}
	}
	text, err := json.MarshalIndent(doc, "", "  ")
	return append(text, '\n'), err
}
