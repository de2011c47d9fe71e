package view

import (
	"encoding/json"
	"time"
)

// Event is what fired a trigger.
type Event struct {
	Trigger string          `json:"trigger"`
	ID      string          `json:"id"`
	Source  string          `json:"source"`
	Type    string          `json:"type"`
	Subject string          `json:"subject,omitempty"`
	Time    time.Time       `json:"time"`
	Data    json.RawMessage `json:"data,omitempty" doc:"Never shown to an agent."`
}

// Received says what became of the events of one request.
type Received struct {
	Events []Reception `json:"events"`
}

// Reception says what became of one event.
type Reception struct {
	ID        string   `json:"id"`
	Duplicate bool     `json:"duplicate,omitempty" doc:"An event with this source, type and id came before, so this one changed nothing."`
	Fired     []string `json:"fired,omitempty" doc:"The triggers that it fired."`
	Problems  []string `json:"problems,omitempty" doc:"Why a trigger that it matches did not fire."`
}
