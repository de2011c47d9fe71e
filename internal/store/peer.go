package store

import (
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/record"
)

// Crossed returns the decision that a peer's execution got here. An empty id that is
// known means that the peer gave the call up before it arrived.
func (tx *Tx) Crossed(c record.Citation) (id string, known bool) {
	if found := aliases.get(tx, join("peer", c.Origin, c.Execution)); found != nil {
		return *found, true
	}
	return "", false
}

// noteCrossing is for good, so that a call is decided once however late it is repeated.
func (tx *Tx) noteCrossing(c *record.Citation, id string) {
	if c != nil && c.Execution != "" {
		aliases.put(tx, join("peer", c.Origin, c.Execution), &id, time.Time{})
	}
}

// waitAbroad applies a peer's word that it has not finished with a call.
func (d *Decision) waitAbroad(e *Execution, r record.Record, terms *record.Outcome) {
	e.Outcome, e.Ended, e.Deadline, e.Waits = call.Running, time.Time{}, terms.Until, true
	e.Reports, d.Owed = append(e.Reports, r.Index), d.Terms.Execute
}

// Abroad reports whether a peer has the call, and has said that it is not finished.
func (e *Execution) Abroad() bool { return e.Waits && e.Outcome == call.Running }

// Abroad reports whether the decision's last execution is.
func (d *Decision) Abroad() bool {
	return len(d.Executions) > 0 && d.Executions[len(d.Executions)-1].Abroad()
}
