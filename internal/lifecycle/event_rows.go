package lifecycle

import (
	"context"
	"encoding/json"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/store"
)

func (t *txn) readingKey(eventType string, subject *string) store.EventKey {
	if subject == nil {
		return store.EventKey{Kind: rowReading, Name: t.keys.Hash("any reading", eventType)}
	}
	return store.EventKey{Kind: rowReading, Name: t.keys.Hash("reading", eventType, *subject)}
}

// sealEvent encrypts a value so that it opens only in its own row.
func (t *txn) sealEvent(key store.EventKey, value any) []byte {
	plain, _ := call.Marshal(value)                                      // It holds only text, times and JSON that was parsed.
	return Vault{t}.cipher().Seal(nil, nil, plain, []byte(key.String())) //nolint:gosec // The cipher draws its own nonce.
}

// openEvent returns what a row has sealed, or nil.
func (t *txn) openEvent(key store.EventKey, row *store.EventRow) []byte {
	if row == nil {
		return nil
	}
	plain, _ := Vault{t}.cipher().Open(nil, nil, row.Sealed, []byte(key.String())) // One that does not open counts as none.
	return plain
}

// latestReading looks up an event fact. The decision judges its age, under the lock.
func (rt *Runtime) latestReading(ctx context.Context, c decision.FactCall) (fact decision.Fact, failure factFailure) {
	if err := rt.read(ctx, call.Caller{}, func(t *txn) error { fact = t.reading(c); return nil }); err != nil {
		return decision.Fact{Error: "the store could not be read"}, unreachable
	}
	return fact, 0
}

func (t *txn) reading(c decision.FactCall) decision.Fact {
	key, event := t.readingKey(c.Event, c.Subject), &decision.Event{}
	if json.Unmarshal(t.openEvent(key, t.EventRow(key)), event) != nil {
		return decision.Fact{Error: "there is no recent reading"}
	}
	fact := decision.Fact{Value: event.Data, At: event.Time, Event: event}
	event.Data = nil
	return fact
}
