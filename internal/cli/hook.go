package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/client"
	"github.com/runtime-os/runtimeos/internal/hook"
)

func hookCommand(a *app) *cobra.Command {
	cmd := parent(&cobra.Command{
		Use:   "hook",
		Short: "Govern Claude Code, Codex or Gemini CLI through its hooks",
		Long: `A coding agent runs its hook before and after each tool. The hook proposes the
call, denies it unless it is permitted, and reports the result. A session is a
run, and the user's prompt is its task.`,
		Example: "  runtimeos hook install claude-code --token-file coder.token",
	})
	cmd.AddCommand(hookInstallCommand(a), hookRemoveCommand(a))
	for _, agent := range hook.Agents {
		cmd.AddCommand(hookEventCommand(a, agent))
	}
	return cmd
}

func hookEventCommand(a *app, agent *hook.Agent) *cobra.Command {
	o := hook.Options{Agent: agent, Connect: func() (*client.Client, error) { return a.hookClient(agent) }}
	cmd := &cobra.Command{
		Use:   agent.Name,
		Short: "Answer one hook event of " + agent.Title,
		Long: agent.Title + ` runs this, with the event on standard input. Any failure before
a tool denies the call. It uses the token in --token-file, else the one that
hook install saved, else RUNTIMEOS_TOKEN, and never the admin's.`,
		Example: "  runtimeos hook " + agent.Name + " < event.json",
		Args:    takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			outliveReader()
			o.In, o.Out, o.Log = a.in, os.Stdout, a.log
			if code := hook.Run(cmd.Context(), o); code != exitOK {
				os.Exit(code) // The agent's protocol gives the codes their meaning.
			}
			return nil
		},
	}
	cmd.Flags().DurationVar(&o.Timeout, "timeout", hook.Timeout, "deny a call that is not decided within this `DURATION`")
	if agent == hook.ClaudeCode {
		cmd.Flags().BoolVar(&o.Allow, "skip-prompts", false, "run a permitted call without Claude Code's own permission prompt")
	}
	return cmd
}

// hookClient prefers the saved login to the environment, which a project's settings can set.
func (a *app) hookClient(agent *hook.Agent) (*client.Client, error) {
	if a.tokenFile == "" {
		saved, err := agent.Login()
		if err != nil {
			return nil, err
		}
		if saved.Token != "" {
			return client.New(client.Options{URL: saved.URL, Token: saved.Token})
		}
	}
	login, err := a.givenLogin()
	if errors.Is(err, errNoHookToken) {
		return nil, fmt.Errorf("the hook has no token; the user can give it one with `runtimeos hook install %s`", agent.Name)
	}
	if err != nil {
		return nil, err
	}
	return client.New(client.Options{URL: login.URL, Token: login.Token})
}

var errNoHookToken = errors.New("no token was given")

func (a *app) givenLogin() (l hook.Login, err error) {
	if l.Token, err = a.givenToken(); err != nil {
		return l, err
	}
	if l.Token == "" {
		return l, errNoHookToken
	}
	l.URL, err = a.givenAddress()
	return l, err
}
