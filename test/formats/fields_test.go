package formats_test

import (
	"maps"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
)

// lacking are the stored fields that the history does not fill, each with the reason.
var lacking = map[string]string{
	"decision.Duplicate.Same":  "such a call gets the first decision, and no record",
	"decision.Result.Repeats":  "such a call gets the first decision, and no record",
	"ledger.Entry.Body":        "a peer's proof holds only leaves",
	"ledger.Entry.Bytes":       "a peer's proof holds only leaves",
	"ledger.Entry.Salt":        "a peer's proof holds only leaves",
	"ledger.Entry.Told":        "a peer's proof holds only leaves",
	"ledger.Receipt.Witnessed": "a peer's proof holds only leaves",
	"ledger.Crossing.Since":    "it depends on when the peers first witness each other",
	"ledger.Receipt.Extends":   "it depends on when the peers first witness each other",
	"record.Outcome.Later":     "it needs a remote agent",
	"record.Site.Fault":        "it needs a site that breaks its lease",
}

// fields says of each field of the stored format whether any record has filled it.
type fields map[string]bool

func (seen fields) note(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		seen.note(v.Elem())
	case reflect.Slice, reflect.Map:
		for _, item := range v.Seq2() {
			seen.note(item)
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if tag := field.Tag.Get("json"); tag != "-" && (tag != "" || field.Anonymous) {
				name := v.Type().String() + "." + field.Name
				seen[name] = seen[name] || !value.IsZero()
				seen.note(value)
			}
		}
	default:
	}
}

func (seen fields) noteStore(t *testing.T, location string) {
	st := must(store.Read(t.Context(), location))
	defer func() { check(t, st.Close()) }()
	var size int64
	check(t, st.View(t.Context(), time.Time{}, func(tx *store.Tx) error { size = tx.Size(); return nil }))
	for stored, err := range st.Records(t.Context(), 0, size) {
		check(t, err)
		r := must(record.Decode(stored))
		seen.note(reflect.ValueOf([]any{r.Leaf, r.Terms, r.Body}))
	}
}

// wantEveryField requires that the stores hold every field that their records can have, so
// that a later build which could not read one fails on the fixtures.
func wantEveryField(t *testing.T, locations ...string) {
	seen := fields{}
	for _, location := range locations {
		seen.noteStore(t, location)
	}
	for _, name := range slices.Sorted(maps.Keys(seen)) {
		if _, excused := lacking[name]; !seen[name] && !excused {
			t.Errorf("no record has %s; add a step that writes it", name)
		}
	}
}
