package hook

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/client"
	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/hook/touch"
)

const (
	maxEvent = 64 << 20
	// maxResult is the largest result that is recorded whole. A larger one is recorded as its hash.
	maxResult = 256 << 10
)

// event is what an agent writes to the hook. The three share most of their fields.
type event struct {
	Name           string `json:"hook_event_name"`
	Session        string `json:"session_id"`
	Transcript     string `json:"transcript_path"`
	Subagent       string `json:"agent_id"`
	Cwd            string `json:"cwd"`
	PermissionMode string `json:"permission_mode"`
	Source         string `json:"source"`
	Prompt         string `json:"prompt"`
	Attachments    []any  `json:"attachments"`

	Tool       string          `json:"tool_name"`
	ToolUseID  string          `json:"tool_use_id"`
	Input      json.RawMessage `json:"tool_input"`
	Response   json.RawMessage `json:"tool_response"`
	Error      json.RawMessage `json:"error"`
	ReviewOnly bool            `json:"review_only"`
	// Claude Code names the server of an MCP tool in one, and Gemini CLI in the other.
	MCPServer  struct{ Name, Source string } `json:"mcp_server"`
	MCPContext mcpServer                     `json:"mcp_context"`
}

func readEvent(in io.Reader) (*event, error) {
	data, err := io.ReadAll(io.LimitReader(in, maxEvent+1))
	if err != nil {
		return nil, fmt.Errorf("reading the event: %w", err)
	}
	if len(data) > maxEvent {
		return nil, errors.New("the event is over 64 MiB")
	}
	var e event
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &e); err != nil {
		return nil, fmt.Errorf("standard input must hold one hook event as JSON: %w", err)
	}
	if e.Name == "" {
		return nil, errors.New("the event has no hook_event_name")
	}
	return &e, nil
}

func (e *event) check(s step) error {
	switch {
	case e.Session == "":
		return errors.New("the event has no session_id")
	case !filepath.IsAbs(e.Cwd):
		return errors.New("the event's cwd is not an absolute path")
	case s == beforeTool && (e.Tool == "" || len(e.Input) == 0):
		return errors.New("the event has no tool_name or no tool_input")
	}
	return nil
}

// project is the folder that the session was started in.
func (e *event) project(a *Agent) string {
	if dir := os.Getenv("CLAUDE_PROJECT_DIR"); a == ClaudeCode && filepath.IsAbs(dir) {
		return touch.Real(dir)
	}
	return touch.Real(e.Cwd)
}

// message sorts a prompt into what the user wrote and what came from elsewhere: other
// agents, timers, notices, and files that the agent attaches without a tool.
func (e *event) message() client.Message {
	byUser := e.Source == "user" || e.Source == "sdk" || e.Source == "" && !strings.HasPrefix(strings.TrimSpace(e.Prompt), "<")
	if !byUser || e.Subagent != "" {
		return client.Message{Taints: true}
	}
	text, _, attached := strings.Cut(e.Prompt, "--- Content from referenced files ---")
	mentions := strings.HasPrefix(text, "@") || strings.Contains(text, " @") || strings.Contains(text, "\n@")
	return client.Message{Text: text, Taints: attached || mentions || len(e.Attachments) > 0}
}

// toolCall is a tool's input as it is proposed.
type toolCall struct {
	action, cwd string
	args        call.Args
}

func newCall(action, cwd string, input json.RawMessage) (toolCall, error) {
	if !bytes.HasPrefix(input, []byte("{")) { // A free-form tool takes text.
		input = slices.Concat([]byte(`{"input":`), input, []byte("}"))
	}
	args, err := call.ParseArgs(input)
	if err != nil {
		return toolCall{}, fmt.Errorf("reading tool_input: %w", err)
	}
	return toolCall{action, cwd, args}, nil
}

func (c toolCall) shell() bool {
	return slices.Contains([]string{"Bash", "PowerShell", "Monitor", "run_shell_command"}, c.action)
}

func (c toolCall) paths() ([]string, error) {
	return touch.Paths(touch.Call{Shell: c.shell(), Args: c.args.Fields(), Cwd: c.cwd})
}

// key is equal for calls that do the same. A model rewords a command's description when it repeats it.
func (c toolCall) key(paths []string) string {
	fields := maps.Clone(c.args.Fields())
	if c.shell() {
		delete(fields, "description")
	}
	return digest(call.Canonical(fields), fmt.Appendf(nil, "%q %q %q", c.action, c.cwd, paths))
}

func digest(parts ...[]byte) string {
	sum := sha256.Sum256(bytes.Join(parts, []byte{0}))
	return hex.EncodeToString(sum[:])
}

// outcome returns how a tool ended, and what the agent was given.
func (e *event) outcome(a *Agent) (client.Outcome, any) {
	outcome, result := client.Succeeded, e.Response
	var told struct {
		Content json.RawMessage `json:"llmContent"`
		Error   any             `json:"error"`
		IsError bool            `json:"isError"`
	}
	_ = json.Unmarshal(e.Response, &told) // A result of any other shape is taken whole.
	switch {
	case a.step(e.Name) == toolFailed:
		outcome, result = client.Failed, e.Error
	case told.IsError, a == Gemini && told.Error != nil:
		outcome = client.Failed
	case a == Gemini:
		result = told.Content
	}
	// There is always a result, so that it taints unless the policy trusts the tool.
	result = json.RawMessage(cmp.Or(string(result), `""`))
	if len(result) <= maxResult {
		if v, err := call.ParseResult(result); err == nil && v != nil {
			return outcome, result
		}
	}
	return outcome, map[string]any{"sha256": digest(result), "bytes": len(result)}
}
