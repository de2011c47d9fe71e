package record

import "encoding/json"

// State is the terms of a run's resume point. Its leaf names the run.
type State struct {
	Version int64 `json:"version,omitempty"`
	// Previous is the index of the run's state record before this one.
	Previous int64 `json:"previous,omitempty"`
	// Resumed marks a record with no state, which says that the run's token was handed out again.
	Resumed bool `json:"resumed,omitempty"`
	Taints  bool `json:"taints,omitempty"`
	// Principal is a keyed hash of the person that the run acts for.
	Principal string `json:"principal,omitempty"`
}

// StateBody is what the agent claims.
type StateBody struct {
	State json.RawMessage `json:"state"`
}

// Memory is the part of an outcome's terms which says that its call's arguments are a note to keep.
type Memory struct {
	// Tainted is the taint of the run that wrote it.
	Tainted bool `json:"tainted"`
}
