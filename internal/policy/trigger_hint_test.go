package policy

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestATriggersHintsNameOnlyWhatItCanRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "policy.yaml")
	for value, want := range map[string]string{
		"open": `write "'open'" for text`, "fast": "event.data.fast", "evnt.subject": `did you mean "event"?`, `"'open'"`: "",
	} {
		text := `
actions: {vent: {effect: update}}
agents: {cell: {boundary: {action: [vent]}}}
triggers: [{id: hot, event: oven.temp, agent: cell, propose: {action: vent, args: {mode: ` + value + "}}}]"
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Load(path); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", value, err, want)
		}
	}
}
