package api

import (
	"cmp"
	"reflect"
	"strconv"

	"github.com/danielgtaylor/huma/v2"
)

// What lifecycle takes as a name and as a text, and the usual ways to write a duration.
// The lengths are in bytes, which a schema cannot count, so there they bound characters.
const (
	maxName, maxText = 256, 4096

	namePattern     = `^[^\x00-\x1f\x7f-\x9f]*$`
	durationPattern = `^ *(0|([0-9]{1,20}(\.[0-9]{1,20})? *(ms|[smhdw]|(millisecond|sec|second|min|minute|hr|hour|day|week)s?) *)+) *$`
)

// constrainBody makes the schema of a request say what reading it does: an optional field
// may be null, and a required one may not be empty.
func (a *api) constrainBody(ref string, t reflect.Type) {
	schema := a.huma.OpenAPI().Components.Schemas.SchemaFromRef(ref)
	a.bodies[schema] = true
	for _, f := range formOf(t) {
		property, declared := schema.Properties[f.name], t.FieldByIndex(f.index)
		if property.Ref != "" {
			a.constrainBody(property.Ref, declared.Type.Elem())
			property.OneOf, property.Ref = []*huma.Schema{{Ref: property.Ref}, {Type: "null"}}, ""
			continue
		}
		constrain(property, declared)
		property.Nullable = !f.required && property.Type != ""
		if f.required && property.Type == huma.TypeString && property.Enum == nil && property.Format == "" {
			property.MinLength = new(1)
		}
	}
}

// constrain adds what a field's type and its tags "is" and "itemMinLength" imply.
func constrain(schema *huma.Schema, declared reflect.StructField) {
	if least, err := strconv.Atoi(declared.Tag.Get("itemMinLength")); err == nil {
		schema.Items.MinLength = &least
	}
	switch is, t := declared.Tag.Get("is"), declared.Type; {
	case is == "name":
		schema.MaxLength, schema.Pattern = cmp.Or(schema.MaxLength, new(maxName)), namePattern
	case is == "text":
		schema.MaxLength = new(maxText)
	case is == "time or empty":
		schema.Format, schema.AnyOf = "", []*huma.Schema{{Format: "date-time"}, {MaxLength: new(0)}}
	case is == "object":
		schema.Type = huma.TypeObject
	case t == reflect.TypeFor[duration](), t == reflect.TypeFor[*duration]():
		schema.Pattern = durationPattern
	}
}
