package doctor

import (
	"fmt"
	"slices"
	"time"

	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/prose"
)

// checkWitnesses reads what the server last heard. Asking a witness would change it.
func (e *exam) checkWitnesses() {
	if len(e.config.Witnesses) == 0 {
		e.add("witness", Skip, "There are none, so only the checkpoints that you keep elsewhere would reveal a rewritten ledger.", "")
		return
	}
	heard, err := keys.ReadWitnesses(e.config.Keys)
	if err != nil {
		e.add("witness", Warn, sentence(err), "A running server writes that file again at its next checkpoint.")
		return
	}
	for _, c := range e.config.Witnesses {
		var w keys.Witnessed
		if i := slices.IndexFunc(heard, func(w keys.Witnessed) bool { return w.Key == c.Key }); i >= 0 {
			w = heard[i]
		}
		switch {
		case w.Forked:
			e.add("witness", Fail, fmt.Sprintf("%s has seen another history: %s", c.Name, w.Problem),
				"Find out whether the store was restored or rewritten. Keep the witness's last checkpoint, which is the evidence.")
		case w.Problem != "":
			e.add("witness", Warn, fmt.Sprintf("%s has not cosigned since %s: %s", c.Name, screen.When(w.Since, time.Now()), w.Problem),
				"Check its url and key, and that it knows this ledger's key. No decision waits for it.")
		case w.Time.IsZero():
			e.add("witness", Warn, c.Name+" has not been asked yet.", "Start or restart the server.")
		default:
			e.ok("witness", "%s cosigned %s at %s.", c.Name, prose.Count(w.Size, "record"), screen.When(w.Time, time.Now()))
		}
	}
}
