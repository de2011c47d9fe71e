package lifecycle_test

import (
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/view"
)

func TestAnAgentIsToldWhichReasonsDidNotStopIt(t *testing.T) {
	w := newWorld(t, remembering+`
  - {id: never, action: send, when: has(args.secret), then: stop, reason: No secrets.}
limits:
  - {id: few, action: send, window: day, count: 1, over: ask}`)
	clerk := w.as(call.RoleAgent, "clerk")
	w.propose(clerk, "send", `{}`)
	d := w.want(w.propose(clerk, "send", `{"secret":1}`), view.Stopped, "never", "few")
	if cause, other := d.Reasons[0], d.Reasons[1]; cause.Message != "No secrets." || !strings.HasPrefix(other.Message, "This did not stop it") || !other.RetryAt.IsZero() {
		t.Errorf("the agent is told %+v", d.Reasons)
	}
	if other := w.get(w.admin, d.ID).Reasons[1]; !strings.HasPrefix(other.Message, "This call would go over") || other.RetryAt.IsZero() {
		t.Errorf("a person is told %+v", other)
	}
}
