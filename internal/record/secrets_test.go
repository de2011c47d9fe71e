package record_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/record"
)

func TestSecretsComeFromAllThatARulingRead(t *testing.T) {
	body := record.RulingBody{Redact: []string{"card"}, Input: decision.Input{
		Signal:   decision.Signal{Event: &decision.Event{Data: json.RawMessage(`{"card":"in the event","till":"north"}`)}},
		Facts:    map[string]decision.Fact{"payer": {Value: json.RawMessage(`{"card":"in a fact"}`)}},
		Evidence: decision.Evidence{Results: map[string]json.RawMessage{"charge": json.RawMessage(`[{"args":{"card":"in a result"}}]`)}},
	}}
	if got := slices.Sorted(slices.Values(body.Secrets())); !slices.Equal(got, []string{"in a fact", "in a result", "in the event"}) {
		t.Errorf("got %q", got)
	}
}
