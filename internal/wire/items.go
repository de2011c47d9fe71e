package wire

import "encoding/json"

// Items returns the values of a JSON array, or none if data is not one.
func Items(data []byte) []json.RawMessage {
	var items []json.RawMessage
	_ = json.Unmarshal(data, &items) // What is no array has no items.
	return items
}
