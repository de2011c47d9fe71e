package hook

import (
	"encoding/json"
	"os"
	"slices"
)

// Agent is a coding agent, and the dialect of hooks that it speaks.
type Agent struct {
	// Name is what the command line calls it, and Title what its makers do.
	Name, Title string

	// events are those that the hook is installed for, in the order of a turn.
	events []namedStep
	// folder holds its settings, in a project or in the user's home, unless homeEnv moves it.
	folder, file, homeEnv string
	// seconds is a second in the unit of its timeout setting.
	seconds int
	// onFailure says that it can be told to block a call whose hook fails.
	onFailure bool
	// next is what the user must do before a newly installed hook runs.
	next string
}

// step is what an event means to the hook.
type step int

const (
	ignored step = iota
	sessionStart
	prompt
	beforeTool
	afterTool
	toolFailed
	turnEnd
	sessionEnd
)

type namedStep struct {
	name string
	step step
}

// The agents that have a hook.
var (
	ClaudeCode = &Agent{
		Name: "claude-code", Title: "Claude Code", folder: ".claude", file: "settings.json", homeEnv: "CLAUDE_CONFIG_DIR", seconds: 1, onFailure: true,
		events: []namedStep{
			{"SessionStart", sessionStart}, {"UserPromptSubmit", prompt}, {"PreToolUse", beforeTool}, {"PostToolUse", afterTool},
			{"PostToolUseFailure", toolFailed}, {"Stop", turnEnd}, {"SubagentStop", turnEnd}, {"SessionEnd", sessionEnd},
		},
		next: "Start a new Claude Code session. /hooks lists the hook.",
	}
	Codex = &Agent{
		Name: "codex", Title: "Codex", folder: ".codex", file: "hooks.json", homeEnv: "CODEX_HOME", seconds: 1, onFailure: true,
		events: []namedStep{
			{"SessionStart", sessionStart}, {"UserPromptSubmit", prompt}, {"PreToolUse", beforeTool}, {"PostToolUse", afterTool},
			{"Stop", turnEnd}, {"SubagentStop", turnEnd},
		},
		next: "Start Codex, and trust the hook under /hooks. Until you do, Codex skips it and nothing is governed.",
	}
	Gemini = &Agent{
		Name: "gemini", Title: "Gemini CLI", folder: ".gemini", file: "settings.json", homeEnv: "GEMINI_CLI_HOME", seconds: 1000,
		events: []namedStep{
			{"SessionStart", sessionStart}, {"BeforeAgent", prompt}, {"BeforeTool", beforeTool}, {"AfterTool", afterTool}, {"AfterAgent", turnEnd},
		},
		next: "Start a new Gemini CLI session in a folder that you have trusted. /hooks lists the hook.",
	}
	Agents = []*Agent{ClaudeCode, Codex, Gemini}
)

func (a *Agent) step(event string) step {
	for _, e := range a.events {
		if e.name == event {
			return e.step
		}
	}
	return ignored
}

// canPrompt reports whether an "ask" is sure to be put to a person. Codex has no such
// answer, and Gemini CLI does not say whether anyone is there.
func (a *Agent) canPrompt(e *event) bool {
	return a == ClaudeCode && e.ToolUseID != "" &&
		slices.Contains([]string{"default", "acceptEdits", "plan"}, e.PermissionMode) &&
		slices.Contains([]string{"cli", "claude-vscode", "claude-desktop"}, os.Getenv("CLAUDE_CODE_ENTRYPOINT"))
}

// answer is what the hook tells the agent. The zero value objects to nothing.
type answer struct {
	verdict string // allow, ask or deny, before a tool
	text    string // the reason, or with no verdict a warning for the user
}

func deny(text string) answer { return answer{"deny", text} }

func (a *Agent) encode(r answer) []byte {
	out := map[string]any{}
	switch {
	case r.verdict == "" && r.text != "":
		out["systemMessage"] = r.text
	case r.verdict == "":
	case a == Gemini:
		out["decision"], out["reason"] = r.verdict, r.text
	default:
		out["hookSpecificOutput"] = map[string]string{"hookEventName": "PreToolUse", "permissionDecision": r.verdict, "permissionDecisionReason": r.text}
	}
	data, _ := json.Marshal(out) // Strings always marshal.
	return append(data, '\n')
}
