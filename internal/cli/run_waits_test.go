package cli

import (
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/client"
	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/harness"
)

func TestAWaitSaysWhatAPersonDoes(t *testing.T) {
	var log strings.Builder
	a := &app{log: screen.New(&log), config: defaultConfig}
	a.showProgress(harness.Event{Kind: "wait", Waits: []client.Decision{{ID: "dec_1", Status: client.Pending}, {ID: "dec_2", Status: client.Used}}})
	for _, want := range []string{" approve dec_1", " settle dec_2 --outcome succeeded", " settle dec_2 --outcome failed"} {
		if !strings.Contains(log.String(), want) {
			t.Errorf("no %q in:\n%s", want, log.String())
		}
	}
}
