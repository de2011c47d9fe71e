package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/client"
	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/hook"
)

// hookChange is the result of hook install and hook remove.
type hookChange struct {
	Agent    string   `json:"agent"`
	Settings string   `json:"settings"`
	Changed  bool     `json:"changed"`
	Token    string   `json:"token_file,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

var hookAgents = []string{"claude-code", "codex", "gemini"}

func hookInstallCommand(a *app) *cobra.Command {
	var scope string
	var skipPrompts bool
	cmd := &cobra.Command{
		Use:   "install CODING_AGENT",
		Short: "Put the hook in a coding agent's settings",
		Long: `CODING_AGENT is claude-code, codex or gemini. Its other settings stay as they are.

The hook needs an agent's token with own_runs, from --token-file or
RUNTIMEOS_TOKEN. That is checked, and saved with the Runtime's address in a
private file, never in the settings. With none given, the saved one stays.`,
		Example: `  RUNTIMEOS_TOKEN=$(runtimeos token --role agent --name coder --own-runs --principal me@example.com) runtimeos hook install claude-code
  runtimeos hook install gemini --scope project --token-file coder.token`,
		Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			agent, path, old, err := hookSettings(args[0], scope)
			if err != nil {
				return err
			}
			command, err := hookLine(agent, scope, skipPrompts)
			if err != nil {
				return err
			}
			settings, warnings, err := agent.Install(path, old, command)
			if err != nil {
				return badInput(err)
			}
			change := hookChange{Agent: agent.Name, Settings: path, Changed: !bytes.Equal(old, settings), Warnings: warnings}
			if other := otherHook(agent, scope, path); other != "" {
				change.Warnings = append(change.Warnings, "The hook is in "+other+" too. Remove one, or a call may be judged twice and use up its approval.")
			}
			if err := a.saveHookLogin(cmd.Context(), agent, &change); err != nil {
				return err
			}
			if change.Changed {
				if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
					return err
				}
				if err := replaceFile(path, settings); err != nil {
					return err
				}
			}
			return a.result(change, func(out *screen.Screen) {
				if change.Changed {
					out.Line("Installed the hook in %s.", screen.Safe(nearby(path)))
				} else {
					out.Line("The hook is already in %s.", screen.Safe(nearby(path)))
				}
				out.Line("Its token is in %s, which only you can read.", screen.Safe(change.Token))
				for _, warning := range change.Warnings {
					out.Line("Warning: %s", screen.Safe(warning))
				}
				out.Line("%s", agent.Next())
				if scope == "project" {
					out.Line("Whoever shares this file must run the same command, or their tool calls are denied.")
				}
			})
		},
	}
	scopeFlag(cmd, &scope)
	cmd.Flags().BoolVar(&skipPrompts, "skip-prompts", false, "run a permitted call without Claude Code's own permission prompt")
	return cmd
}

func hookRemoveCommand(a *app) *cobra.Command {
	var scope string
	cmd := &cobra.Command{
		Use:     "remove CODING_AGENT",
		Short:   "Take the hook out of a coding agent's settings",
		Long:    "Its other settings stay as they are. So does the saved token, which other projects may use.",
		Example: "  runtimeos hook remove claude-code",
		Args:    takes(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			agent, path, old, err := hookSettings(args[0], scope)
			if err != nil {
				return err
			}
			settings, found, err := agent.Remove(path, old)
			if err != nil {
				return badInput(err)
			}
			if found {
				if err := replaceFile(path, settings); err != nil {
					return err
				}
			}
			change := hookChange{Agent: agent.Name, Settings: path, Changed: found}
			if saved, _ := agent.Login(); saved.Token != "" { // One that cannot be read is not worth naming.
				change.Token, _ = agent.LoginFile()
			}
			return a.result(change, func(out *screen.Screen) {
				if !found {
					out.Line("The hook is not in %s. --scope chooses between the user's settings and the project's.", screen.Safe(nearby(path)))
					return
				}
				out.Line("Removed the hook from %s. Restart %s.", screen.Safe(nearby(path)), agent.Title)
				if change.Token != "" {
					out.Line("If no other project uses its token, revoke that and delete %s.", screen.Safe(change.Token))
				}
			})
		},
	}
	scopeFlag(cmd, &scope)
	return cmd
}

func scopeFlag(cmd *cobra.Command, scope *string) {
	cmd.Flags().StringVar(scope, "scope", "user", "change the settings of this `SCOPE`: user, or project for this folder")
}

// hookSettings returns an agent's settings file, with what it holds if it exists.
func hookSettings(name, scope string) (agent *hook.Agent, path string, data []byte, err error) {
	i := slices.IndexFunc(hook.Agents, func(a *hook.Agent) bool { return a.Name == name })
	if i < 0 {
		return nil, "", nil, badInputf("there is no hook for %q; the agents are %s", name, strings.Join(hookAgents, ", "))
	}
	agent, project := hook.Agents[i], ""
	switch scope {
	case "user":
	case "project":
		project, err = os.Getwd()
	default:
		err = badInputf("--scope must be user or project")
	}
	if err == nil {
		path, err = agent.Settings(project)
	}
	if err == nil {
		if data, err = os.ReadFile(path); errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
	}
	return agent, path, data, err
}

// otherHook returns the settings of the other scope, if they hold the hook.
func otherHook(agent *hook.Agent, scope, own string) string {
	_, path, data, err := hookSettings(agent.Name, map[string]string{"user": "project", "project": "user"}[scope])
	if err != nil || path == own {
		return ""
	}
	if _, found, _ := agent.Remove(path, data); !found { // Settings that cannot be read run no hook.
		return ""
	}
	return path
}

// hookLine is the command that the agent runs. A project's settings are shared between
// machines, so they name the program without its folder where that finds it.
func hookLine(agent *hook.Agent, scope string, skipPrompts bool) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if !strings.Contains(filepath.Base(self), "runtimeos") {
		return "", badInputf("this program's name must contain runtimeos, since that is how its hook is found again")
	}
	if scope == "project" && program() == "runtimeos" {
		self = "runtimeos"
	}
	line := screen.Quote(filepath.ToSlash(self)) + " hook " + agent.Name
	if runtime.GOOS == "windows" && agent != hook.ClaudeCode {
		line = "& " + line // PowerShell runs it.
	}
	if skipPrompts && agent != hook.ClaudeCode {
		return "", badInputf("--skip-prompts is only for claude-code, since a hook of %s cannot skip them", agent.Title)
	}
	if skipPrompts {
		line += " --skip-prompts"
	}
	return line, nil
}

// saveHookLogin checks that the token is fit for a hook, and keeps it.
func (a *app) saveHookLogin(ctx context.Context, agent *hook.Agent, change *hookChange) error {
	issue := a.command("token", "--role", "agent", "--name", "coder", "--own-runs", "--principal", "YOU")
	login, err := a.givenLogin()
	if errors.Is(err, errNoHookToken) {
		if login, err = agent.Login(); err == nil && login.Token == "" {
			return badInputf("the hook needs an agent's token with own_runs, in %s or --token-file. This prints one:\n  %s", envToken, issue)
		}
	}
	if err != nil {
		return err
	}
	c, err := client.New(client.Options{URL: login.URL, Token: login.Token})
	if err != nil {
		return badInput(err)
	}
	ctx, cancel := context.WithTimeout(ctx, hook.Timeout)
	defer cancel()
	var me call.Caller
	switch err := c.Do(ctx, http.MethodGet, "/v1/me", nil, &me); {
	case errors.Is(err, client.ErrUnreachable), errors.Is(err, context.DeadlineExceeded):
		change.Warnings = append(change.Warnings, login.URL+" does not answer, so the token was not checked. Every tool call is denied until it does.")
	case err != nil:
		return err
	case me.Role != call.RoleAgent || !me.OwnRuns:
		return badInputf("that is not an agent's token with own_runs. This prints one:\n  %s", issue)
	case me.Principal == "":
		change.Warnings = append(change.Warnings, "The token names no principal, so nobody can answer a gate whose approver is the principal. Issue one with --principal.")
	}
	if change.Token, err = agent.LoginFile(); err != nil {
		return err
	}
	data, err := json.Marshal(login)
	if err != nil {
		return err
	}
	return writeSecret(change.Token, data)
}
