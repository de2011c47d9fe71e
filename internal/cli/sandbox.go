package cli

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/cases"
	"github.com/runtime-os/runtimeos/internal/certs"
	"github.com/runtime-os/runtimeos/internal/cli/remote"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/sandbox"
)

type sandboxFlags struct {
	agent, write, timeout, memory string
	read, hide, env               []string
}

func sandboxCommand(a *app) *cobra.Command {
	var f sandboxFlags
	cmd := &cobra.Command{
		Use:   "sandbox [flags] -- COMMAND...",
		Short: "Run an agent with the Runtime as its only network (Linux)",
		Long: `Sandbox runs a command on bubblewrap, with a read-only system, one writable
folder, a clean environment, and caps on time and memory. It cannot see the
configuration, the store or the keys, and cannot change the policy. It needs
Linux on amd64 or arm64; elsewhere, run it in a virtual machine or in WSL 2.

Inside, RUNTIMEOS_URL and RUNTIMEOS_TOKEN are set. The token is the agent's one
that you give, or with --agent a new one, which ends with the command.

The exit code is the command's, or 124 past the cap on time, 137 past the cap on
memory, and 125 where it cannot isolate, and so runs nothing.`,
		Example: `  runtimeos sandbox --agent support -- python3 agent.py
  runtimeos sandbox --agent coder --write repo --read /opt/node --timeout 8h -- node agent.js`,
		Args: takes(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := refuseEmpty(cmd, "agent", "write"); err != nil {
				return err
			}
			o, err := f.options(args)
			if err == nil {
				err = a.guardSecrets(&o, cmd.Flag("config").Changed)
			}
			if err != nil {
				return err
			}
			code, err := a.runSandbox(cmd.Context(), o, f.agent)
			if code == 0 {
				return err
			}
			if err != nil {
				a.complain(err.Error())
			}
			os.Exit(code)
			return nil
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.StringVar(&f.agent, "agent", "", "issue a token for `AGENT`, which needs an admin's token")
	flags.StringVar(&f.write, "write", ".", "the one writable `FOLDER`, where the command starts")
	flags.StringArrayVar(&f.read, "read", nil, "also show `PATH`, read-only; may be repeated")
	flags.StringArrayVar(&f.hide, "hide", nil, "also hide `PATH`; may be repeated")
	flags.StringArrayVar(&f.env, "env", nil, "pass the variable `NAME`, or set NAME=VALUE; may be repeated")
	flags.StringVar(&f.timeout, "timeout", "1h", "end the command after a `DURATION`, or never with 0")
	flags.StringVar(&f.memory, "memory", "2GiB", "the `SIZE` that its processes and /tmp may hold together")
	return cmd
}

func (f sandboxFlags) options(command []string) (o sandbox.Options, err error) {
	o = sandbox.Options{Command: command, Env: map[string]string{}}
	if f.timeout != "0" {
		if o.Timeout, err = document.ParseDuration(f.timeout); err != nil {
			return o, badInputf("--timeout: %w", err)
		}
	}
	var ok bool
	if o.Memory, ok = config.ParseSize(f.memory); !ok {
		return o, badInputf("--memory must be a size, such as 512MiB or 4GiB")
	}
	for _, entry := range f.env {
		name, value, given := strings.Cut(entry, "=")
		if !given {
			value, given = os.LookupEnv(name)
		}
		switch {
		case name == "":
			return o, badInputf("--env needs NAME or NAME=VALUE")
		case slices.Contains([]string{envURL, envToken, envAdminToken}, name):
			return o, badInputf("--env cannot pass %s; the sandbox sets the address, and an agent's token, itself", name)
		case !given:
			return o, badInputf("--env: the environment has no %s; set it, or write %s=VALUE", name, name)
		}
		o.Env[name] = value
	}
	paths := slices.Concat([]string{f.write}, f.read, f.hide)
	for i, path := range paths {
		if _, err := os.Stat(path); err != nil {
			return o, badInputf("%q cannot be used in --write, --read or --hide: %w", path, errors.Unwrap(err))
		}
		if paths[i], err = filepath.Abs(path); err != nil {
			return o, err
		}
	}
	o.Write, o.Read, o.Hide = paths[0], paths[1:1+len(f.read)], paths[1+len(f.read):]
	return o, nil
}

// guardSecrets hides the credentials that this command was given, and those of the configuration.
func (a *app) guardSecrets(o *sandbox.Options, named bool) error {
	own := []string{a.tokenFile, cmp.Or(os.Getenv(certs.EnvClientKey), os.Getenv(certs.EnvClientCert))}
	if login, err := loginFile(""); err == nil {
		own = append(own, filepath.Dir(login))
	}
	for _, path := range own {
		// A token may come through a pipe, which there is no need to hide.
		if info, err := os.Stat(path); err == nil && (info.IsDir() || info.Mode().IsRegular()) {
			if path, err = filepath.Abs(path); err != nil {
				return err
			}
			o.Hide = append(o.Hide, path)
		}
	}
	cfg, err := config.Load(a.config)
	if errors.Is(err, fs.ErrNotExist) && !named {
		return nil
	}
	if err != nil { // The upstreams may need variables that only the server has.
		if cfg, err = a.locate(); err != nil {
			return err
		}
	}
	return o.Guard(cfg)
}

// runSandbox returns a code of 0 with any error that came before the sandbox.
func (a *app) runSandbox(ctx context.Context, o sandbox.Options, agent string) (int, error) {
	if err := sandbox.Check(o); err != nil {
		return sandbox.ExitRefused, err
	}
	given, err := a.givenToken()
	if err != nil {
		return 0, err
	}
	if given == "" && agent == "" {
		return 0, badInputf("sandbox needs an agent: name one of the policy with --agent, or give its token in %s or --token-file", envToken)
	}
	c, err := a.client()
	if err != nil {
		return 0, err
	}
	var me call.Caller
	if err := c.Get(ctx, "/v1/me", &me); err != nil {
		return 0, err
	}
	switch {
	case me.Role == call.RoleAgent && cmp.Or(agent, me.Name) == me.Name:
		o.Env[envToken] = c.Token
	case me.Role == call.RoleAgent:
		return 0, badInputf("%s holds a token of the agent %s, and --agent names %s; leave one out", a.tokenSource(), me.Name, agent)
	case agent == "":
		return 0, badInputf("%s holds a token with the role %s, and only an agent's goes into the sandbox; add --agent NAME to issue one", a.tokenSource(), me.Role)
	default:
		if slices.ContainsFunc(append(slices.Collect(maps.Values(o.Env)), o.Command...), func(s string) bool { return strings.Contains(s, c.Token) }) {
			return 0, badInputf("--env or the command holds the admin's token, which never goes into the sandbox")
		}
		p, err := activePolicy(ctx, c)
		if err != nil {
			return 0, err
		}
		if _, err := cases.Agent(p, agent); err != nil {
			return 0, badInputf("--agent: %w", err)
		}
		// The token ends by itself if this process is killed before it can revoke it.
		life := cmp.Or(o.Timeout, 30*24*time.Hour) + time.Minute
		token, err := c.Issue(ctx, remote.TokenRequest{Role: call.RoleAgent, Name: agent, TTL: strconv.Itoa(int(life.Seconds())) + "s"})
		if err != nil {
			return 0, err
		}
		defer a.revokeSandboxToken(ctx, c, token.ID)
		o.Env[envToken] = token.Token
	}
	address, err := url.Parse(c.URL)
	if err != nil {
		return 0, err
	}
	// On the Runtime's own port, the links that it gives out work inside too.
	if o.Port, _ = strconv.Atoi(address.Port()); o.Port < 1024 {
		o.Port = 7400
	}
	o.Runtime = sandbox.Forward(address, remote.TLS(c.URL))
	return sandbox.Run(ctx, o)
}

func (a *app) revokeSandboxToken(ctx context.Context, admin *remote.Client, id string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	if err := admin.Delete(ctx, remote.Path("v1", "tokens", id)); err != nil {
		printLines(a.log, "The sandbox's token was not revoked: "+err.Error()+"\nTo revoke it before it expires:\n  "+a.command("token", "revoke", id))
	}
}
