package models_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
	"github.com/runtime-os/runtimeos/internal/view"
)

// drive runs steps of testdata/drive.py, which has only a base URL and a key for each SDK.
func (g *gateway) drive(steps ...string) (results map[string]string) {
	g.t.Helper()
	cmd := exec.CommandContext(g.t.Context(), needs.Tool(g.t, "models", "python/models/bin/python"), append([]string{"testdata/drive.py"}, steps...)...)
	cmd.Env = []string{
		"OPENAI_BASE_URL=" + g.URL + "/models/llm", "OPENAI_API_KEY=" + g.agent.Token,
		"ANTHROPIC_BASE_URL=" + g.URL + "/models/claude", "ANTHROPIC_API_KEY=" + g.agent.Token,
	}
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(out, &results)
	}
	if err != nil {
		g.t.Fatalf("%v\n%s", err, &complaints)
	}
	return results
}

var replySteps = []string{"chat", "chat_stream", "response", "response_stream", "message", "message_stream", "beta_stream"}

func TestTheOfficialSDKs(t *testing.T) {
	t.Parallel()
	g := newGateway(t, `
limits: [{id: budget, action: [llm, claude], window: 24h, amount: 10}]
rules:
  - {id: banned, action: [llm, claude], when: target == "small-banned", then: stop}
  - {id: watched, action: [llm, claude], when: target == "small-watched", then: ask}`, "")
	g.provider.does(func(w http.ResponseWriter, r received) {
		switch {
		case r.fields["model"] != "small-cut":
			answer(w, r)
		case strings.HasSuffix(r.URL.Path, "/messages"):
			stream(w, messageEvents[:3]...)
		case strings.HasSuffix(r.URL.Path, "/responses"):
			stream(w, responseEvents[:2]...)
		default:
			stream(w, chatFirst)
		}
	})
	want := map[string]string{
		"embedding:embed": "[0.5, 0.25]", "count_tokens:small": "60", "openai_models:": "small", "anthropic_models:": "small",
		"chat_stream:small-cut": "APIError", "response_stream:small-cut": "APIError", "message_stream:small-cut": "APIStatusError 200",
	}
	for _, step := range replySteps {
		want[step+":small"], want[step+":small-banned"], want[step+":small-watched"] = "Hello", "PermissionDeniedError 403", "ConflictError 409"
	}
	var steps []string
	for step := range want {
		steps = append(steps, step)
	}
	if diff := cmp.Diff(want, g.drive(steps...)); diff != "" {
		t.Error(diff)
	}
	// Each attempt at a Stop is a decision of its own, so a retry would show.
	equal(t, "Stops", len(g.Admin.Decisions("status=stopped")), len(replySteps))
	equal(t, "calls that reached the provider", g.provider.calls(), len(replySteps)+7)
	small := view.TotalUsage(usage(g.Admin, "model=small"))
	equal(t, "usage", fmt.Sprint(small.Calls, " ", small.Cost), "7 0.004004")
	equal(t, "embeddings", usage(g.Admin, "model=embed")[0].Cost, "0.000004")
}
