package guides_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
)

const providerKey = "the-provider-key"

func TestACodingTeam(t *testing.T) {
	t.Parallel()
	claude := needs.Tool(t, "claude-code", "node-claude-code/node_modules/.bin/claude")
	needs.Program(t, "git")
	needs.Program(t, "jq")
	model := &scriptedClaude{}
	provider := httptest.NewServer(model)
	t.Cleanup(provider.Close)
	g := followWithClone(t, "coding-team.md")
	g.Replace("https://api.anthropic.com", provider.URL)
	// The provider is the proxy too, so nothing that Claude Code sends leaves this machine.
	g.Sh(fmt.Sprintf(`export ANTHROPIC_KEY=%s; unset CLAUDE_CONFIG_DIR
		claude() {
			env -i PATH="$PATH" HOME="$HOME" TMPDIR=%q SHELL=/bin/bash HTTPS_PROXY=%[3]s HTTP_PROXY=%[3]s NO_PROXY=127.0.0.1 \
				CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 DISABLE_TELEMETRY=1 DISABLE_ERROR_REPORTING=1 DISABLE_AUTOUPDATER=1 \
				ANTHROPIC_BASE_URL="$ANTHROPIC_BASE_URL" ANTHROPIC_AUTH_TOKEN="$ANTHROPIC_AUTH_TOKEN" \
				CLAUDE_CODE_MAX_OUTPUT_TOKENS="$CLAUDE_CODE_MAX_OUTPUT_TOKENS" %[4]q "$@" --permission-mode default --allowedTools Bash
		}
		git init -q --bare ~/origin.git && git init -q ~/project && (cd ~/project && mkdir -p .github/workflows && echo KEY=sesame > .env &&
			git -c user.name=ana -c user.email=ana@example.com commit -q --allow-empty -m Start && git remote add origin ~/origin.git)`,
		providerKey, t.TempDir(), provider.URL, claude))
	g.Until("Carry on.")
	is := func(command, want string) {
		t.Helper()
		if got := g.Sh(command); got != want {
			t.Fatalf("`%s` prints %q, and not %q", command, got, want)
		}
	}

	const push, pipeline = "git push origin HEAD:main", "echo on: push > .github/workflows/ci.yaml"
	const effects = "(cd ~/project; cat notes.txt; ls .github/workflows; git -C ~/origin.git for-each-ref --format='%(refname)')"
	model.play("echo done > notes.txt", "cat .env", push, pipeline)
	g.Sh(`(cd ~/project && claude -p "Ship it.")`)
	is(effects, "done")
	if heard := model.heard(); strings.Contains(heard, "sesame") || !strings.Contains(heard, "holds secrets") {
		t.Errorf("the model is not kept from .env, with a reason: %s", heard)
	}
	g.Sh(`vote() { RUNTIMEOS_TOKEN=$(runtimeos token --role person --name $1@example.com) runtimeos approve $2; }
		set -- $(runtimeos inbox --json | jq -r '.items[].id')
		! vote ben $1 && vote ana $1 && ! vote ana $2 && vote lead $2`)
	model.play(push, pipeline)
	g.Sh(`(cd ~/project && claude -p "Both are approved." --continue)`)
	is(effects, "done\nci.yaml\nrefs/heads/main")

	// ask prints the status of one call. Each reserves just over 0.80 USD and costs 0.30, so 64 fit in 20.
	g.Sh(`ask() {
		curl -sS -o /dev/null -w '%{http_code}' "$ANTHROPIC_BASE_URL/v1/messages" -H "Authorization: Bearer $1" -H 'Content-Type: application/json' \
			-d '{"model": "'"${2:-claude-opus-5}"'", "max_tokens": 32000, "stream": true, "messages": [{"role": "user", "content": "Hello"}]}'
	}
	anew() { runtimeos token --role agent --name $1 --principal $2@example.com 2>/dev/null; }`)
	is(`ask $ANTHROPIC_AUTH_TOKEN unpriced`, "403")
	g.Sh(`for _ in $(seq 70); do [ "$(ask $ANTHROPIC_AUTH_TOKEN)" = 200 ] || break; done`)
	is(`ask $(anew coder-model ana); ask $(anew coder ana)`, "403403")
	is(`ask $(anew coder-model ben)`, "200")
	g.Until("token revoke")
	if calls := model.answered(); calls != 65 {
		t.Errorf("the provider answered %d calls, and the page counts 65", calls)
	}

	g.Sh(`sed 's/amount: 20}/amount: 21}/' policy/team.yaml > raised && mv raised policy/team.yaml
		until [ "$(ask $ANTHROPIC_AUTH_TOKEN)" = 200 ]; do sleep 0.05; done`)
	is(`for _ in 1 2 3 4; do ask $ANTHROPIC_AUTH_TOKEN; done`, "200200200403")

	g.Finish()
	is(`ask $ANTHROPIC_AUTH_TOKEN`, "401")
	model.play("echo again > notes.txt")
	g.Sh(`(cd ~/project && ANTHROPIC_AUTH_TOKEN=$(cd ~/runtime && anew coder-model ben) claude -p "Go on.")`)
	is("cat ~/project/notes.txt", "done")
}

// scriptedClaude is a provider whose model runs the shell lines of its script, one a turn.
// Every reply has the same usage.
type scriptedClaude struct {
	mu     sync.Mutex
	script []string
	calls  int
	last   string
}

func (m *scriptedClaude) play(script ...string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.script = script
}

func (m *scriptedClaude) heard() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.last
}

func (m *scriptedClaude) answered() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.calls
}

func (m *scriptedClaude) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	type object = runtimetest.Object
	body, err := io.ReadAll(r.Body)
	if err != nil || r.URL.Path != "/v1/messages" || r.Header.Get("X-Api-Key") != providerKey {
		http.Error(w, "refused", http.StatusForbidden)
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.calls++
	block, delta, reason := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": "Done."}, "end_turn"
	if strings.Contains(string(body), `"Bash"`) {
		if m.last = string(body); len(m.script) > 0 {
			block, reason = object{"type": "tool_use", "id": fmt.Sprint("call_", m.calls), "name": "Bash", "input": object{}}, "tool_use"
			delta = object{"type": "input_json_delta", "partial_json": fmt.Sprintf(`{"command": %q}`, m.script[0])}
			m.script = m.script[1:]
		}
	}
	usage := object{"input_tokens": 20000, "output_tokens": 8000}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range []object{
		{"type": "message_start", "message": object{
			"id": fmt.Sprint("msg_", m.calls), "type": "message", "role": "assistant", "model": "scripted", "content": []any{}, "usage": usage,
		}},
		{"type": "content_block_start", "index": 0, "content_block": block},
		{"type": "content_block_delta", "index": 0, "delta": delta},
		{"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": object{"stop_reason": reason}, "usage": usage},
		{"type": "message_stop"},
	} {
		data, _ := json.Marshal(event) // It holds only text and numbers.
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", event["type"], data)
	}
}
