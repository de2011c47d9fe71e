package call

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestLargeArgsCanBeReadBack(t *testing.T) {
	text := []byte(`{"image":"` + strings.Repeat("A", MaxRequest) + `"}`)
	if _, err := ParseArgs(text); err == nil {
		t.Error("ParseArgs took more than a request may hold")
	}
	args, err := ParseLargeArgs(text)
	if err != nil {
		t.Fatal(err)
	}
	var again Args
	if err := json.Unmarshal(args.Raw(), &again); err != nil || !again.Equal(args) {
		t.Errorf("reading them back: %v", err)
	}
}

func TestWithKeepsTheOtherArguments(t *testing.T) {
	args, err := ParseArgs([]byte(`{"z": 1.50, "cap": null, "a": "\u00e9<"}`))
	if err == nil {
		args, err = args.With(map[string]any{"cap": 7, "new": true})
	}
	if want := `{"z":1.50,"cap":7,"a":"\u00e9<","new":true}`; err != nil || string(args.Raw()) != want {
		t.Errorf("got %s, %v; want %s", args.Raw(), err, want)
	}
}
