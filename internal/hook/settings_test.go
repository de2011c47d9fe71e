package hook

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/tailscale/hujson"

	"github.com/runtime-os/runtimeos/client"
)

func TestInstallAndRemoveKeepTheRest(t *testing.T) {
	for name, own := range map[string]string{
		"empty":    "{}\n",
		"comments": "// mine\n{\n  \"a\": 1.50, // first\n  /* b */ \"b\": \"<é>\" // last\n}\n",
		"one line": `{"a": 1, "hooks": {"SessionStart":[{"hooks":[{"type":"command","command":"true"}]}] }}`,
		"windows":  "{\r\n\t\"a\": 1\r\n}\r\n",
		"hooks":    "{\n    \"hooks\": {\n        \"SessionStart\": [\n            {\"hooks\": [{\"type\": \"command\", \"command\": \"echo runtimeos hook gemini\"}]} // mine\n        ]\n    }\n}",
	} {
		for _, a := range Agents {
			first, _, err := a.Install(name, []byte(own), "'/old place/runtimeos' hook "+a.Name)
			if err != nil {
				t.Fatal(err)
			}
			moved, _, _ := a.Install(name, first, "/new/runtimeos hook "+a.Name)
			again, _, _ := a.Install(name, moved, "/new/runtimeos hook "+a.Name)
			plain, err := hujson.Standardize(bytes.Clone(moved))
			if err != nil || !json.Valid(plain) || json.Valid([]byte(own)) && !json.Valid(moved) || !bytes.Equal(again, moved) ||
				bytes.Contains(moved, []byte("old place")) || bytes.Count(moved, []byte("/new/")) != len(a.events) {
				t.Errorf("%s, %s: installed %s", name, a.Name, again)
			}
			if left, found, err := a.Remove(name, moved); err != nil || !found || string(left) != own {
				t.Errorf("%s, %s: removing left %q, %v", name, a.Name, left, err)
			}
		}
	}
}

func TestC4TheAgentWaitsLongerThanTheHook(t *testing.T) {
	for _, a := range Agents {
		unit := time.Second
		if a.Name == Gemini.Name {
			unit = time.Millisecond
		}
		text, _, err := a.Install("f", []byte("{}"), "runtimeos hook "+a.Name)
		var settings struct {
			Hooks map[string][]struct{ Hooks []struct{ Timeout int64 } }
		}
		if err != nil || json.Unmarshal(text, &settings) != nil {
			t.Fatalf("%s: installed %s, %v", a.Name, text, err)
		}
		groups := append(settings.Hooks["PreToolUse"], settings.Hooks["BeforeTool"]...)
		if len(groups) != 1 || time.Duration(groups[0].Hooks[0].Timeout)*unit <= Timeout {
			t.Errorf("%s may give up within the hook's %s: %s", a.Name, Timeout, text)
		}
	}
}

func TestRemoveKeepsAHandlerThatSharesOurGroup(t *testing.T) {
	left, _, err := Codex.Remove("f", []byte(`{"hooks":{"Stop":[{"hooks":[{"command":"runtimeos hook codex"},{"command":"lint"}]}]}}`))
	if want := `{"hooks":{"Stop":[{"hooks":[{"command":"lint"}]}]}}`; err != nil || string(left) != want {
		t.Errorf("got %s, %v", left, err)
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	for text, want := range map[string]string{"{\n  \"a\" 1}": "line 2", "[]": "JSON object", `{"hooks": []}`: `"hooks" must start with {`} {
		if _, _, err := Gemini.Install("f", []byte(text), "runtimeos hook gemini"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestSettingsThatTurnHooksOffAreWarnedOf(t *testing.T) {
	if _, warnings, _ := ClaudeCode.Install("f", []byte(`{"disableAllHooks": true}`), "runtimeos hook claude-code"); len(warnings) != 1 {
		t.Errorf("got %q", warnings)
	}
}

func TestAPanicOrAnEndlessInputDenies(t *testing.T) {
	endless, w := io.Pipe()
	defer func() { _ = w.Close() }()
	event, _ := json.Marshal(map[string]any{"hook_event_name": "PreToolUse", "session_id": "s", "cwd": t.TempDir(), "tool_name": "Bash", "tool_input": map[string]any{}})
	for want, o := range map[string]Options{
		"the hook failed: broken": {In: bytes.NewReader(event), Timeout: time.Minute},
		"no answer within":        {In: endless, Timeout: time.Millisecond},
		"an event of Gemini CLI":  {In: strings.NewReader(`{"hook_event_name": "BeforeTool"}`), Timeout: time.Minute},
	} {
		var out bytes.Buffer
		o.Agent, o.Out, o.Log, o.Connect = Codex, &out, io.Discard, func() (*client.Client, error) { panic("broken") }
		if Run(context.Background(), o); !strings.Contains(out.String(), `"deny"`) || !strings.Contains(out.String(), want) {
			t.Errorf("got %s, want %q", &out, want)
		}
	}
}
