package replay

import (
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/record"
)

func TestAGlimpseIsShortAndShowsNothingOfARedactedCall(t *testing.T) {
	args, err := call.ArgsOf(map[string]any{"content": strings.Repeat("x", 5000), "path": "a\nb"})
	if err != nil {
		t.Fatal(err)
	}
	body := &record.RulingBody{}
	body.Input.Signal.Args = args
	want := `content: "` + strings.Repeat("x", longestValue-1) + `…, path: "a\nb"`
	if got := glimpse(record.Record{Body: body}); got != want {
		t.Errorf("got %s", got)
	}
	body.Redact = []string{"content"}
	if got := glimpse(record.Record{Body: body}) + glimpse(record.Record{}); got != "" {
		t.Errorf("got %s", got)
	}
}
