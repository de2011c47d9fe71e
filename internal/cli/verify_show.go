package cli

import (
	"fmt"

	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/prose"
)

const verifiedTime = "2 Jan 2006 15:04:05 MST"

func showVerification(out *screen.Screen, v verification, live bool) {
	showReport(out, *v.Report)
	if p := v.Passkeys; p.Unread > 0 {
		out.Field("Passkeys", fmt.Sprintf("%s signed; of %d more nobody can tell whether a passkey signed them, for redaction or erasure", prose.Count(p.Signed, "vote"), p.Unread))
	} else if p.Signed > 0 {
		out.Field("Passkeys", prose.Count(p.Signed, "vote")+" signed")
	}
	showAnchors(out, v.Anchors)
	switch {
	case !live:
	case v.State == nil:
		out.Field("State", "not compared, since the store is out of this command's reach")
	case v.OK:
		out.Field("State", "is what the records yield")
	default:
		out.Hang("✗ ", screen.Red, screen.Bold, "The store's state is not what its records yield. Stop the server, and run `runtimeos ledger rebuild`.")
		for _, difference := range v.State.Differences {
			out.Text(2, screen.Plain, difference)
		}
	}
}

func showReport(out *screen.Screen, r ledger.Report) {
	out.Hang("✓ ", screen.Green, screen.Bold, "The ledger verifies: "+prose.Count(r.Size, "record")+".")
	if r.Size > 0 {
		out.Field("Period", r.First.UTC().Format(verifiedTime)+" to "+r.Last.UTC().Format(verifiedTime))
	}
	out.Field("Decisions", fmt.Sprintf("%d Act, %d Ask, %d Stop", r.Verdicts["act"], r.Verdicts["ask"], r.Verdicts["stop"]))
	if r.Redacted > 0 {
		out.Field("Redacted", prose.Count(r.Redacted, "record"))
	}
	if r.Erased > 0 {
		out.Field("Erased", prose.Count(r.Erased, "record"))
	}
	out.Field("Origin", r.Origin)
	out.Field("Root", r.Root.String())
}

func showAnchors(out *screen.Screen, r ledger.Anchors) {
	switch rotations := prose.Count(len(r.Earlier), "hand-over"); {
	case r.KeyChecked && len(r.Earlier) > 0:
		out.Field("Key", "the expected key is among the ledger's; after "+rotations+", it signs with "+r.Key)
	case r.KeyChecked:
		out.Field("Key", "signed by the expected key")
	}
	for _, w := range r.Witnesses {
		out.Field("Witness", fmt.Sprintf("%s cosigned the first %s at %s", w.Witness, prose.Count(w.Size, "record"), w.Time.Format(verifiedTime)))
	}
	switch {
	case r.Extends != nil:
		out.Field("Checkpoint", "extends the kept checkpoint of "+prose.Count(r.Extends.Size, "record"))
	case r.KeyChecked && len(r.Witnesses) > 0:
	case r.KeyChecked:
		out.Field("Checkpoint", "none given, so an older or a rewritten ledger under this key would pass too")
	default:
		out.Hang("! ", screen.Yellow, screen.Plain, "This shows only that the file agrees with itself. Give --key or --checkpoint to show whose ledger it is.")
	}
}
