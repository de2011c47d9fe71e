package lifecycle

import (
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/expr"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/store"
)

const (
	maxWaitingFirings = 10_000
	maxTask           = 64 << 10
	// These end a loop of triggers. Hops are known only where events name their cause.
	maxHops    = 8
	maxInARow  = 100
	rowEndsIn  = time.Minute
	maxPerHour = 10_000
)

var (
	waitingFirings = store.EventKey{Kind: rowCounter, Name: "waiting"}
	lastFiring     = store.EventKey{Kind: rowCounter, Name: "last"}

	errBacklog = refuse(CodeTooMany, "%d firings of triggers are waiting, so no event of this request was taken. Send it again shortly.", maxWaitingFirings)
)

// firing is what a trigger is to do about one event.
type firing struct {
	Event     decision.Event `json:"event"`
	Agent     string         `json:"agent"`
	Principal string         `json:"principal,omitempty"`
	Action    string         `json:"action,omitempty"`
	Args      call.Args      `json:"args"`
	Task      string         `json:"task,omitempty"`

	key store.EventKey
}

// misfires counts the triggers that should have fired and did not.
type misfires struct {
	count  atomic.Int64
	logged sync.Map // by trigger, the second in which it was last logged
}

// misfired logs at most a line a second for each trigger, since a fast sensor repeats its mistake.
func (rt *Runtime) misfired(trigger, why string) {
	rt.misfires.count.Add(1)
	now := rt.now().Unix()
	if last, _ := rt.misfires.logged.Swap(trigger, now); last != now {
		rt.log.Warn("a trigger did not fire", "trigger", trigger, "why", why)
	}
}

func newEventID() string { return strings.ToLower(rand.Text()) }

// newFiring evaluates a trigger. It returns nil if its condition does not hold.
func newFiring(p *policy.Policy, trigger *policy.Trigger, event decision.Event, now time.Time) (f *firing, err error) {
	event.Trigger = trigger.ID
	vars := &expr.Vars{Event: event.Fields(), Now: now, Data: p.Data}
	if trigger.When != nil {
		if holds, err := trigger.When.Bool(vars); err != nil {
			return nil, fmt.Errorf("its condition could not be evaluated: %w", err)
		} else if !holds {
			return nil, nil //nolint:nilnil // No firing is an answer.
		}
	}
	f = &firing{Event: event, Agent: trigger.Agent, Action: trigger.Action}
	if trigger.Principal != nil {
		if f.Principal, err = trigger.Principal.Strict(vars); err == nil {
			err = checkNames("principal", f.Principal)
		}
		if err != nil {
			return nil, fmt.Errorf("its principal could not be worked out: %w", err)
		}
	}
	if trigger.Task != nil {
		if f.Task, _ = trigger.Task.Render(vars); len(f.Task) > maxTask || strings.TrimSpace(f.Task) == "" {
			return nil, fmt.Errorf("its task is empty, or over %d KiB", maxTask>>10)
		}
	}
	fields := map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(trigger.Args)) {
		if fields[name], err = trigger.Args[name].JSON(vars); err != nil {
			return nil, fmt.Errorf("its argument %q could not be worked out: %w", name, err)
		}
	}
	f.Args, err = call.ArgsOf(fields)
	return f, err
}

func (t *txn) counted(key store.EventKey) int64 {
	if row := t.EventRow(key); row != nil {
		return row.Count
	}
	return 0
}

func (t *txn) addTo(key store.EventKey, n int64, expires time.Time) int64 {
	n += t.counted(key)
	t.PutEventRow(key, &store.EventRow{Count: n}, expires)
	return n
}

// breakLoop counts a firing, and says why it must not go ahead, or returns "".
func (t *txn) breakLoop(f *firing) string {
	e := f.Event
	if e.Hops >= maxHops {
		return fmt.Sprintf("%d firings have led to this event, each through the one before, so it looks like a loop", e.Hops)
	}
	about := e.Subject
	if about == "" {
		about = string(e.Data)
	}
	if t.addTo(store.EventKey{Kind: rowCounter, Name: t.keys.Hash("in a row", e.Trigger, about)}, 1, t.Now().Add(rowEndsIn)) > maxInARow {
		return fmt.Sprintf("it has fired %d times in a row on this subject, so it looks like a loop; it fires again after a quiet minute", maxInARow)
	}
	hour := store.EventKey{Kind: rowCounter, Name: t.keys.Hash("per hour", e.Trigger)}
	if t.addTo(hour, 1, t.Now().Truncate(time.Hour).Add(time.Hour)) > maxPerHour {
		return fmt.Sprintf("it has fired %d times in this hour, so it looks like a loop", maxPerHour)
	}
	return ""
}

func (t *txn) queueFiring(f *firing) {
	key := store.EventKey{Kind: rowFiring, Name: fmt.Sprintf("%016x", t.addTo(lastFiring, 1, time.Time{}))}
	t.addTo(waitingFirings, 1, time.Time{})
	t.PutEventRow(key, &store.EventRow{Sealed: t.sealEvent(key, f)}, time.Time{})
}

func (t *txn) dropEventRow(key store.EventKey) {
	if key.Kind == rowFiring && t.EventRow(key) != nil {
		t.addTo(waitingFirings, -1, time.Time{})
	}
	t.PutEventRow(key, nil, time.Time{})
}
