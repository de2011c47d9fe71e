package decision_test

import (
	"testing"

	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/policy"
)

func TestAnArgumentThatNamesAReadingIsRead(t *testing.T) {
	p, err := policy.Compile(policy.Source{Documents: map[string]string{"policy.yaml": `
actions:
  chat:
    effect: send
    facts:
      flag: {event: user.flagged, subject: args.user, max_age: 1h}
agents:
  clerk: {owner: olga, boundary: {action: chat}}
`}})
	if err != nil {
		t.Fatal(err)
	}
	if reads := decision.Reads(p, decision.Signal{Agent: "clerk", Action: "chat"}); !reads("user") || reads("messages") {
		t.Errorf("user is read: %v, messages: %v; want only user", reads("user"), reads("messages"))
	}
}
