package console

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/runtime-os/runtimeos/internal/insight"
	"github.com/runtime-os/runtimeos/internal/view"
)

const (
	// eventGap is the least time between two looks, however fast the ledger grows.
	eventGap = 400 * time.Millisecond
	// heartbeat keeps proxies from closing a quiet stream.
	heartbeat = 25 * time.Second
	// writeWithin ends a stream whose reader has stalled.
	writeWithin = 30 * time.Second
)

// news is an event: what has happened since a page was drawn.
type news struct {
	Arrived int                 `json:"arrived"`
	Cards   map[string]cardNews `json:"cards"`
}

type cardNews struct {
	// State differs from the page's when a vote from there would no longer be right.
	State string `json:"state"`
	Label Label  `json:"label"`
	Fate  string `json:"fate"`
	Votes string `json:"votes"`
}

// stateOf is a digest of what a card's buttons were offered for.
func stateOf(d view.Decision) string {
	digest := sha256.New()
	fmt.Fprintln(digest, d.Status, d.Shown)
	for _, g := range d.Gates {
		fmt.Fprintln(digest, g.Name)
	}
	for _, e := range d.Executions {
		fmt.Fprintln(digest, e.Outcome, e.SettledBy != "")
	}
	return fmt.Sprintf("%.8x", digest.Sum(nil))
}

// events streams news until the browser leaves, its session ends or the server stops.
func (c *Console) events(r *request) error {
	ids := r.URL.Query()["id"]
	since, err := strconv.ParseInt(r.URL.Query().Get("since"), 10, 64)
	if err != nil || len(ids) > 2*inboxPageSize {
		return invalid("This is a stream for the console's own pages.")
	}
	r.w.Header().Set("Content-Type", "text/event-stream")
	r.w.Header().Set("X-Accel-Buffering", "no")
	if r.Method == http.MethodHead {
		return nil
	}
	stream := http.NewResponseController(r.w)
	_ = stream.SetReadDeadline(time.Time{}) // Where that cannot be done, the browser connects again.
	var last []byte
	for {
		committed := c.rt.Committed()
		event, err := c.look(r, since, ids)
		if err != nil {
			// The browser connects again, and is then told if its session has ended.
			return nil
		}
		_ = stream.SetWriteDeadline(time.Now().Add(writeWithin))
		if bytes.Equal(event, last) {
			fmt.Fprint(r.w, ":\n\n")
		} else {
			fmt.Fprintf(r.w, "data: %s\n\n", event)
		}
		if last = event; stream.Flush() != nil || !c.pause(r, nil, eventGap) || !c.pause(r, committed, heartbeat) {
			return nil
		}
	}
}

// look checks the session again, since a stream outlives the check that began it.
func (c *Console) look(r *request, since int64, ids []string) (event []byte, err error) {
	if r.session, err = c.identity.Session(r.Request); err != nil {
		return nil, err
	}
	found, err := c.rt.News(r.Context(), r.callers(), since, ids)
	if err != nil {
		return nil, err
	}
	n := news{Arrived: found.Arrived, Cards: map[string]cardNews{}}
	for _, d := range found.Shown {
		n.Cards[d.ID] = cardNews{State: stateOf(d), Label: Status(d), Fate: insight.Spell(fate(d)), Votes: tally(d)}
	}
	return json.Marshal(n)
}

// pause waits for a signal or a time, and reports whether the stream should go on.
func (c *Console) pause(r *request, signal <-chan struct{}, longest time.Duration) bool {
	select {
	case <-signal:
	case <-time.After(longest):
	case <-r.Context().Done():
		return false
	case <-c.closing.Done():
		return false
	}
	return true
}
