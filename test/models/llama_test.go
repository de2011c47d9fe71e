//go:build long

package models_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/runtimetest/llamatest"
	"github.com/runtime-os/runtimeos/internal/view"
)

func TestARealLlamaServer(t *testing.T) {
	g := startGateway(t, llamatest.Start(t, "--api-key", providerKey), policyHead+capOfOne, prices+"\n    max_output_tokens: 24")
	var steps []string
	for _, step := range replySteps {
		steps = append(steps, step+":small")
	}
	for step, text := range g.drive(steps...) {
		if !strings.Contains(text, "Paris") {
			t.Errorf("%s: got %q", step, text)
		}
	}
	// It would go on for ever, and each of these characters is several tokens.
	endless := `{"model":"small-endless","ignore_eos":true,"stream":true,"messages":[{"role":"user","content":"` + strings.Repeat("𒀱ﷺ", 20) + `"}]}`
	g.post(chatPath, endless).Want(http.StatusOK)
	equal(t, "the output of a call with no cap", usage(g.Admin, "model=small-endless")[0].OutputTokens, 24)

	for _, d := range g.Admin.Decisions("") {
		if cost := must(call.ParseDecimal(d.Executions[0].Cost)); cost.Sign() <= 0 || cost.Cmp(must(call.ParseDecimal(d.Context.Amount))) > 0 {
			t.Errorf("%s cost %s, and reserved %s", d.Signal.Args, cost, d.Context.Amount)
		}
	}
	total := view.TotalUsage(usage(g.Admin, ""))
	if total.Calls != 8 || total.Estimated > 0 || total.CacheReadTokens == 0 || total.Cost != g.spent() {
		t.Errorf("usage is %+v, and the limit's total is %s", total, g.spent())
	}
}
