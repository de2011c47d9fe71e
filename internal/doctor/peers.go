package doctor

import (
	"fmt"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/federation"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/prose"
	"github.com/runtime-os/runtimeos/internal/store"
)

// checkPeers reads what the server and its peers last witnessed of each other.
func (e *exam) checkPeers(tx *store.Tx, k *keys.Keys) {
	remedy := strings.ToUpper(federation.Remedy[:1]) + federation.Remedy[1:] + "."
	for _, p := range lifecycle.Peers(tx, k) {
		switch w := p.Witness; {
		case p.Fork != "":
			e.findings = append(e.findings, Finding{
				Check: "witness", Status: Fail, Fix: remedy + " Keep these two checkpoints, which are the evidence.", Detail: p.Seen + "\n" + p.Fork,
				Message: fmt.Sprintf("The peer %s has shown a ledger that does not extend the one that we cosigned, so new calls are refused.", p.Name),
			})
		case w.Forked:
			e.add("witness", Fail, fmt.Sprintf("The peer %s has seen another history of this ledger, and refuses new calls.", p.Name), remedy)
		case w.Problem != "":
			e.add("witness", Warn, fmt.Sprintf("The peer %s has not cosigned since %s: %s.", p.Name, screen.When(w.Since, time.Now()), w.Problem),
				"Check its url, its token and the keys that were exchanged.")
		default:
			e.ok("witness", "The peer %s has cosigned %s of ours, and we %d of its own.", p.Name, prose.Count(w.Size, "record"), federation.Greet(p).Seen)
		}
	}
}
