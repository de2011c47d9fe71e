package insight

import (
	"encoding/json"
	"slices"
)

// ArgumentTypes returns the JSON Schema type of each of an action's arguments that
// has one, by the policy's schema or else the upstream's. Null is passed over, and
// several types, or a reference, give "mixed".
func (in *Insight) ArgumentTypes(action string) map[string]string {
	snapshot := in.store.Snapshot()
	var raw json.RawMessage
	if a, err := snapshot.Policy.Action(action); err == nil {
		raw = a.Args.JSON()
	}
	if tool := snapshot.Tools[action]; raw == nil && tool != nil {
		raw = tool.Body.Schema
	}
	var schema struct{ Properties map[string]any }
	if json.Unmarshal(raw, &schema) != nil {
		return nil
	}
	found := map[string]string{}
	for name, property := range schema.Properties {
		types := slices.DeleteFunc(typesOf(property), func(t string) bool { return t == "null" })
		slices.Sort(types)
		if types = slices.Compact(types); len(types) == 1 {
			found[name] = types[0]
		} else if len(types) > 1 {
			found[name] = mixedType
		}
	}
	return found
}

const mixedType = "mixed"

func typesOf(schema any) (types []string) {
	switch s := schema.(type) {
	case string:
		return []string{s}
	case []any:
		for _, choice := range s {
			types = append(types, typesOf(choice)...)
		}
	case map[string]any:
		if types = typesOf([]any{s["type"], s["anyOf"], s["oneOf"]}); types == nil && s["$ref"] != nil {
			return []string{mixedType}
		}
	}
	return types
}
