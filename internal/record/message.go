package record

// Message is the terms of text that reached a run's agent from outside its calls. Its
// leaf has the run's id, and its body is a RunBody whose Task is what the user said.
type Message struct {
	Taints   bool  `json:"taints,omitempty"`
	Previous int64 `json:"previous,omitempty"` // the index of the run's message before it
}
