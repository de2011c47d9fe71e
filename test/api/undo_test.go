package api_test

import (
	"testing"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
)

func TestUndoingARuleAtTheEndOfThePolicyIsNotTakenForACut(t *testing.T) {
	const open = "actions:\n  look: {effect: read}\nagents:\n  clerk: {boundary: {action: look}}\n"
	rt := runtimetest.Start(t, runtimetest.Options{Policy: open})
	clerk := rt.Agent("clerk")
	for _, step := range [][2]string{{open + "rules:\n  - {id: frozen, then: stop}\n", "stop"}, {open, "act"}} {
		rt.SetPolicy(step[0])
		if d := clerk.Propose("look", "{}"); d.Decision != step[1] {
			t.Fatalf("got %s, want %s", d.Decision, step[1])
		}
	}
}
