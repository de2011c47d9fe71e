package decision

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// Event is something that happened outside, or a schedule that came due.
type Event struct {
	ID      string          `json:"id"`
	Source  string          `json:"source"`
	Type    string          `json:"type"`
	Subject string          `json:"subject,omitempty"`
	Time    time.Time       `json:"time"`
	Data    json.RawMessage `json:"data,omitempty"`
	// Via is who delivered it: a token's id, or the name of a webhook or an upstream.
	Via string `json:"via,omitempty"`
	// Trigger is the one that it fired, and Hops counts the firings that led to it.
	Trigger string `json:"trigger,omitempty"`
	Hops    int    `json:"hops,omitempty"`
}

// Fields returns what expressions read as event. With no event there are none.
func (e *Event) Fields() map[string]any {
	if e == nil {
		return nil
	}
	fields := map[string]any{"id": e.ID, "source": e.Source, "type": e.Type, "subject": e.Subject, "time": e.Time, "trigger": e.Trigger}
	if data, err := call.ParseResult(e.Data); err == nil {
		fields["data"] = data
	}
	return fields
}

// SetOffline says for how long this site has been cut off. It belongs before Finish.
func (d *Draft) SetOffline(offline time.Duration) { d.offline = offline }

// dropStale makes absent each reading that is too old at now, which may be well
// after it was looked up. It returns the Draft to judge, and leaves d as it was.
func (d *Draft) dropStale(now time.Time) *Draft {
	if d.action == nil {
		return d
	}
	for _, def := range d.action.Facts {
		if def.Source != policy.FromEvent {
			continue
		}
		f := d.facts[def.Name]
		if age := now.Sub(f.At); f.Error == "" && !f.At.IsZero() && age > def.MaxAge {
			fresh := *d
			fresh.facts, fresh.values = copyOf(d.facts), copyOf(d.values)
			f.Error = fmt.Sprintf("the latest reading is %s old, and max_age is %s", age.Round(time.Millisecond), def.MaxAge)
			fresh.setFact(def, f)
			d = &fresh
		}
	}
	return d
}
