package store

import (
	"strconv"
	"time"

	"github.com/runtime-os/runtimeos/internal/view"
)

// Waiting returns the number of an agent's Asks that wait.
func (tx *Tx) Waiting(agent string) int {
	text := aliases.get(tx, join("waiting", agent))
	if text == nil {
		return 0
	}
	n, err := strconv.Atoi(*text)
	tx.fail(err)
	return n
}

func (tx *Tx) recountWaiting(d *Decision, waited bool) {
	waits := d.Status == view.Pending
	if waits == waited {
		return
	}
	n := tx.Waiting(d.Agent) + 1
	if waited {
		n -= 2
	}
	aliases.put(tx, join("waiting", d.Agent), new(strconv.Itoa(n)), time.Time{})
}
