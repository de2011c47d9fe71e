package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/cli/remote"
	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/identity"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/prose"
	"github.com/runtime-os/runtimeos/internal/view"
)

// consoleRoles are those that a link can sign in.
var consoleRoles = []call.Role{call.RolePerson, call.RoleAuditor, call.RoleAdmin}

type loginOptions struct{ name, role, ttl, agent string }

func loginCommand(a *app) *cobra.Command {
	var o loginOptions
	cmd := &cobra.Command{
		Use:   "login",
		Short: "Sign in, or make a sign-in link",
		Long: `With a provider under oidc in the configuration, login signs the command line in
through your browser. Inbox, approve, reject and settle then act as you. With
--agent it prints a token of that agent, which acts for you, and keeps nothing.

With no provider, or with --name or --role, it prints a link that signs one
browser in to the console, once. That needs an admin's token. With no flags the
link is for the admin and, if the policy has only one person, for that person too.`,
		Example: `  runtimeos login
  runtimeos login --name ana@example.com
  export RUNTIMEOS_TOKEN=$(runtimeos login --agent support)`,
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := refuseEmpty(cmd, "name", "role", "ttl", "agent"); err != nil {
				return err
			}
			return a.login(cmd.Context(), o)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.name, "name", "", "make a link for a `PERSON` in the policy; with another role, a label")
	flags.StringVar(&o.role, "role", "", "make a link for a `ROLE`: person, auditor or admin")
	flags.StringVar(&o.ttl, "ttl", "", "let the link be used for a `DURATION`, in place of 15m")
	flags.StringVar(&o.agent, "agent", "", "print a token of `AGENT`, which acts for you")
	return cmd
}

func (a *app) login(ctx context.Context, o loginOptions) error {
	link := o.name != "" || o.role != ""
	switch {
	case o.agent != "" && (link || o.ttl != ""):
		return badInputf("--name, --role and --ttl are for a link, so they cannot go with --agent")
	case o.role != "" && !slices.Contains(consoleRoles, call.Role(o.role)):
		return badInputf("--role must be person, auditor or admin")
	}
	address, err := a.address()
	if err != nil {
		return err
	}
	var methods identity.Methods
	if err := (&remote.Client{URL: address}).Get(ctx, identity.MethodsPath, &methods); err != nil {
		return err
	}
	switch {
	case methods.Provider && !link && o.ttl != "":
		return badInputf("--ttl is for a link; add --name or --role")
	case methods.Provider && !link:
		return a.loginByBrowser(ctx, address, methods.URL, o.agent)
	case o.agent != "":
		return badInputf("--agent needs a provider, under oidc in the server's configuration. Without one, an admin runs:\n  %s",
			a.command("token", "--role", "agent", "--name", o.agent, "--principal", "PERSON"))
	case link:
		role := cmp.Or(call.Role(o.role), call.RolePerson)
		if people := a.people(address); role == call.RolePerson && o.name != "" && len(people) > 0 && !slices.Contains(people, o.name) {
			a.log.Hang("! ", screen.Yellow, screen.Plain, o.name+" is not under people in the policy, and so has no roles. Check the spelling.")
		}
		return a.printLink(ctx, methods.URL, remote.TokenRequest{Role: role, Name: o.name, TTL: o.ttl})
	}
	wanted := []remote.TokenRequest{{Role: call.RoleAdmin, Name: "admin", TTL: o.ttl}}
	if people := a.people(address); len(people) == 1 {
		wanted = append(wanted, remote.TokenRequest{Role: call.RolePerson, Name: people[0], TTL: o.ttl})
	}
	return a.printLink(ctx, methods.URL, wanted...)
}

// people returns those in the server's policy, if this machine has it.
func (a *app) people(address string) []string {
	cfg := a.ownConfig(address)
	if cfg == nil {
		return nil
	}
	p, err := policy.Load(cfg.Policy)
	if err != nil {
		return nil
	}
	return slices.Collect(maps.Keys(p.People))
}

func (a *app) printLink(ctx context.Context, site string, wanted ...remote.TokenRequest) error {
	c, err := a.client()
	if err != nil {
		return err
	}
	var link struct {
		URL     string    `json:"url"`
		Names   []string  `json:"names"`
		Expires time.Time `json:"expires"`
	}
	var secrets []string
	for _, request := range wanted {
		var token view.Token
		if err := c.Post(ctx, "/v1/links", request, &token); err != nil {
			return err
		}
		secrets, link.Names, link.Expires = append(secrets, token.Token), append(link.Names, token.Name), token.Expires
	}
	link.URL = identity.Link(site, secrets...)
	return a.result(link, func(out *screen.Screen) {
		a.log.Text(0, screen.Dim, fmt.Sprintf("This link opens the console as %s. It works once, until %s.",
			prose.List(link.Names, "and"), link.Expires.Local().Format("2 Jan 15:04")))
		if len(wanted) == 1 && wanted[0].Role != call.RolePerson {
			a.log.Text(0, screen.Dim, "Only a person can vote. To add one to the same browser, use --name PERSON.")
		}
		out.Line("%s", screen.Safe(link.URL))
	})
}
