package cli

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/cli/remote"
	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/view"
)

// completePatience is how long a shell may be kept waiting for the server.
const completePatience = 2 * time.Second

// offers says what a shell may offer for a value. The key is the value's name in the help,
// such as FILE. Where that says too little, it is "COMMAND NAME", "COMMAND --FLAG" or "--FLAG".
func (a *app) offers() map[string]cobra.CompletionFunc {
	yaml, json, jsonl := files("yaml", "yml"), files("json"), files("jsonl", "gz")
	yamlOrJSON, evidence := files("yaml", "yml", "json"), files("jsonl", "json")
	agents := a.fromPolicy(func(p *policy.Policy) []string { return slices.Collect(maps.Keys(p.Agents)) })
	people := a.fromPolicy(func(p *policy.Policy) []string { return slices.Collect(maps.Keys(p.People)) })
	actions := a.fromPolicy(func(p *policy.Policy) (names []string) {
		for _, action := range p.Actions {
			names = append(names, action.Name)
		}
		return names
	})
	decisions := func(connect func() (*remote.Client, error), query url.Values) cobra.CompletionFunc {
		return fromServer(connect, "/v1/decisions", query, func(d view.Decision) (string, string) { return d.ID, d.Title })
	}
	recent := decisions(a.client, nil)
	waiting := decisions(a.personClient, url.Values{"status": {string(view.Pending)}})

	all := map[string]cobra.CompletionFunc{
		"FILE": anyFile, "PATH": anyFile, "KEY": anyFile, "SOURCE": anyFile, "sandbox COMMAND": anyFile, "FOLDER": anyFolder,
		"POLICY": yamlOrJSON, "NEW_POLICY": yamlOrJSON, "CASES": yamlOrJSON, "DOCUMENT": yamlOrJSON,
		"SUITE": yaml, "AGENT.yaml": yaml, "--config": yaml, "eval --agent": yaml, "eval save FILE": yaml, "eval --baseline": yamlOrJSON,
		"init FILE": files("json", "jsonc"), "eval save --from": json, "eval --report": json, "eval --junit": files("xml"), "eval --html": files("html"),
		"ledger verify FILE": evidence, "replay --ledger": files("jsonl"), "replay --runs": jsonl,

		"help COMMAND": subcommands,
		"SHELL":        choices(shells...),
		"CODING_AGENT": choices(hookAgents...),
		"SCOPE":        choices("user", "project"),
		"FORMAT":       choices("text", "json"),
		"LEVEL":        choices("debug", "info", "warn", "error"),
		"OUTCOME":      choices(call.Succeeded, call.Failed),
		"ROLE":         choices(call.Roles...),
		"login --role": choices(consoleRoles...),
		"GROUPS":       choices(lifecycle.UsageGroups...),

		"AGENT": agents, "AGENTS": agents, "PERSON": people, "ACTION": actions, "ACTIONS": actions,
		"SITE":     a.fromPolicy(func(p *policy.Policy) []string { return slices.Collect(maps.Keys(p.Sites)) }),
		"UPSTREAM": a.upstreamNames,
		"token --name": func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			switch call.Role(cmd.Flag("role").Value.String()) {
			case call.RoleAgent, call.RolePeer:
				return agents(cmd, args, typed)
			case call.RolePerson:
				return people(cmd, args, typed)
			}
			return cobra.NoFileCompletions(cmd, args, typed)
		},

		"DECISION": recent, "DECISION|RUN": recent, "approve DECISION": waiting, "reject DECISION": waiting,
		"DECISION|EXECUTION": decisions(a.personClient, url.Values{"outcome": {string(call.Unknown)}}),

		"RUN":        fromServer(a.client, "/v1/runs", nil, func(r view.Run) (string, string) { return r.ID, r.Agent }),
		"HALT":       fromServer(a.client, "/v1/halts", nil, func(h view.Halt) (string, string) { return h.ID, covered(h) }),
		"HOLD":       fromServer(a.client, "/v1/holds", nil, func(h view.Hold) (string, string) { return h.ID, h.Reason }),
		"TOKEN_ID":   fromServer(a.client, "/v1/tokens", nil, func(t view.Token) (string, string) { return t.ID, string(t.Role) + " " + t.Name }),
		"DELEGATION": fromServer(a.client, "/v1/delegations", nil, func(d view.Delegation) (string, string) { return d.ID, d.From + " to " + d.To }),
		"TOOL":       fromServer(a.client, "/v1/tools", url.Values{"status": {view.ToolHeld}}, func(t view.Tool) (string, string) { return t.Action, t.Upstream }),
		"DEPUTYSHIP": fromServer(a.personClient, deputiesPath, nil, func(d view.Deputy) (string, string) { return d.ID, d.Deputy + " for " + d.Person }),
		"APPROVAL":   fromServer(a.personClient, standingPath, nil, func(s view.Standing) (string, string) { return s.ID, callsLike(s) }),
	}
	all["DELEGATION|RUN"] = either(all["DELEGATION"], all["RUN"])
	// Only the user knows these.
	for name := range strings.FieldsSeq(`ADDRESS AGE AMOUNT ARGS_JSON DIGEST DURATION ID INDEX JSON MODEL N NAME PASSED/RUNS
		PREFIX PURPOSE SCOPES SHARE SIZE TARGET TARGETS TASK TEXT TIME TYPES URL USD VALUE`) {
		all[name] = cobra.NoFileCompletions
	}
	return all
}

// offerCompletions gives every flag and argument its offer. It runs only when a shell asks.
func (a *app) offerCompletions(root *cobra.Command) {
	all := a.offers()
	for _, cmd := range append(allCommands(root), root) {
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			if offer := all[offerKey(all, cmd, f, "")]; offer != nil {
				_ = cmd.RegisterFlagCompletionFunc(f.Name, offer) // The flag exists, and has none yet.
			}
		})
		cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			names, repeats := argumentNames(cmd)
			if len(args) < len(names) || repeats {
				if offer := all[offerKey(all, cmd, nil, names[min(len(args), len(names)-1)])]; offer != nil {
					return offer(cmd, args, typed)
				}
			}
			return cobra.NoFileCompletions(cmd, args, typed)
		}
	}
}

// offerKey returns the closest key in all for a flag or, if f is nil, for an argument. It is "" for none.
func offerKey(all map[string]cobra.CompletionFunc, cmd *cobra.Command, f *pflag.Flag, name string) string {
	path := strings.TrimPrefix(cmd.CommandPath(), cmd.Root().Name()+" ")
	keys := []string{path + " " + name, name}
	if f != nil {
		name, _ = pflag.UnquoteUsage(f)
		keys = []string{path + " --" + f.Name, "--" + f.Name, name}
	}
	for _, key := range keys {
		if all[key] != nil {
			return key
		}
	}
	return ""
}

// argumentNames reads a command's form, and reports whether its last argument may be repeated.
func argumentNames(cmd *cobra.Command) (names []string, repeats bool) {
	words := strings.Fields(cmd.Use)
	for i, word := range words[1:] {
		if isValue := len(words[i]) > 2 && strings.HasPrefix(words[i], "--"); !isValue && word != "[flags]" && !strings.HasPrefix(word, "--") {
			word, repeats = strings.CutSuffix(strings.Trim(word, "[]"), "...")
			names = append(names, word)
		}
	}
	return names, repeats
}

func allCommands(parent *cobra.Command) (all []*cobra.Command) {
	for _, cmd := range parent.Commands() {
		all = append(append(all, cmd), allCommands(cmd)...)
	}
	return all
}

func either(first, second cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		some, _ := first(cmd, args, typed)
		more, directive := second(cmd, args, typed)
		return append(some, more...), directive
	}
}

func anyFile(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveDefault
}

func anyFolder(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveFilterDirs
}

func files(extensions ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(extensions, cobra.ShellCompDirectiveFilterFileExt)
}

func choices[T ~string](values ...T) cobra.CompletionFunc {
	return cobra.FixedCompletions(texts(values), cobra.ShellCompDirectiveNoFileComp)
}

func texts[T ~string](values []T) (all []string) {
	for _, value := range values {
		all = append(all, string(value))
	}
	return all
}

func subcommands(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if topic, rest, err := cmd.Root().Find(args); err == nil && len(rest) == 0 {
		for _, sub := range topic.Commands() {
			if sub.IsAvailableCommand() {
				names = append(names, cobra.CompletionWithDesc(sub.Name(), sub.Short))
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// fromPolicy offers names in the policy of --policy, or else of the configuration.
func (a *app) fromPolicy(names func(*policy.Policy) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, _ string) (offered []string, _ cobra.ShellCompDirective) {
		path, _ := cmd.Flags().GetString("policy") // Most commands have no such flag.
		if p, err := a.policyAt(path); err == nil {
			offered = slices.DeleteFunc(slices.Sorted(slices.Values(names(p))), needsQuotes)
		}
		return offered, cobra.ShellCompDirectiveNoFileComp
	}
}

func (a *app) upstreamNames(*cobra.Command, []string, string) (offered []string, _ cobra.ShellCompDirective) {
	if cfg, err := config.Load(a.config); err == nil {
		for _, u := range cfg.Upstreams {
			offered = append(offered, u.Name)
		}
	}
	return offered, cobra.ShellCompDirectiveNoFileComp
}

// fromServer offers the first page of a list, in the server's order, and nothing if it cannot be read.
func fromServer[T any](connect func() (*remote.Client, error), path string, query url.Values, describe func(T) (value, about string)) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, _ string) (offered []string, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completePatience)
		defer cancel()
		var page view.Page[T]
		if c, err := connect(); err == nil {
			_ = c.Get(ctx, path+"?"+query.Encode(), &page) // The command itself will say what is wrong.
		}
		for _, item := range page.Items {
			// Both may be an agent's or an upstream's text, and a shell's script handles them.
			if value, about := describe(item); !needsQuotes(value) {
				about = strings.NewReplacer("$", "", "`", "", `\`, "").Replace(screen.Safe(about))
				offered = append(offered, cobra.CompletionWithDesc(value, call.Shorten(about, 60)))
			}
		}
		return offered, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

func needsQuotes(word string) bool { return screen.Quote(word) != word }
