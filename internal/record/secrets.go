package record

import (
	"encoding/json"

	"github.com/runtime-os/runtimeos/internal/call"
)

// Secrets returns the values of the redacted fields, wherever the ruling read them: in its
// arguments, its event, its facts or its run's results, or in more arguments. A title or a
// reason may print any of them.
func (b *RulingBody) Secrets(more ...call.Args) []string {
	if len(b.Redact) == 0 {
		return nil
	}
	all := []any{b.Input.Signal.Args.Fields()}
	add := func(raw json.RawMessage) {
		v, _ := call.ParseResult(raw) // What cannot be read holds no value that was printed.
		all = append(all, v)
	}
	if event := b.Input.Signal.Event; event != nil {
		add(event.Data)
	}
	for _, fact := range b.Input.Facts {
		add(fact.Value)
	}
	for _, results := range b.Input.Evidence.Results {
		add(results)
	}
	for _, args := range more {
		all = append(all, args.Fields())
	}
	return call.Secrets(all, b.Redact)
}
