package trace

import (
	"fmt"

	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/view"
)

func viewPeer(c *record.Citation) *view.Peer {
	if c == nil {
		return nil
	}
	return &view.Peer{Origin: c.Origin, Decision: c.Decision, Verdict: c.Verdict, Status: view.Status(c.Status)}
}

// tellCaller says what a peer had decided before it sent a call here.
func tellCaller(c *record.Citation) []string {
	switch {
	case c == nil:
		return nil
	case c.Decision == "":
		return []string{"peer: fetched as a fact by " + c.Origin}
	case c.Verdict == "ask":
		return []string{fmt.Sprintf("peer: approved there as %s, record %d of %s", c.Decision, c.Index, c.Origin)}
	}
	return []string{fmt.Sprintf("peer: permitted there as %s, record %d of %s", c.Decision, c.Index, c.Origin)}
}

// tellCallee says what a peer made of a call that was sent to it.
func tellCallee(c *record.Citation) []string {
	switch {
	case c == nil:
		return nil
	case c.Decision == "":
		return []string{"peer: " + c.Origin + " signed that the call never reached it"}
	}
	fate := c.Status
	switch status := view.Status(c.Status); {
	case status == view.Pending:
		fate = "waiting"
	case status == view.Used && c.Verdict == "ask":
		fate = "approved"
	case status == view.Used:
		fate = "permitted"
	}
	return []string{fmt.Sprintf("peer: %s there as %s, record %d of %s", fate, c.Decision, c.Index, c.Origin)}
}
