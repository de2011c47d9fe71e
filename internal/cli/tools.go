package cli

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/cli/remote"
	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/prose"
	"github.com/runtime-os/runtimeos/internal/view"
)

func toolsCommand(a *app) *cobra.Command {
	var upstream string
	var held bool
	cmd := &cobra.Command{
		Use:   "tools",
		Short: "List the upstreams' tools, and those that have changed",
		Long: `A model follows what a tool says of itself. So a tool whose description or schema
changes is held: agents cannot see or call it until an admin accepts the difference.`,
		Example: "  runtimeos tools --held",
		Args:    takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := refuseEmpty(cmd, "upstream"); err != nil {
				return err
			}
			_, tools, err := a.listTools(cmd.Context(), upstream, held)
			if err != nil {
				return err
			}
			return a.result(view.Page[view.Tool]{Items: tools}, func(out *screen.Screen) { a.showTools(out, tools, held) })
		},
	}
	cmd.Flags().StringVar(&upstream, "upstream", "", "list only the tools of `UPSTREAM`")
	cmd.Flags().BoolVar(&held, "held", false, "list only those that are held")
	cmd.AddCommand(acceptToolsCommand(a))
	return cmd
}

func (a *app) listTools(ctx context.Context, upstream string, held bool) (*remote.Client, []view.Tool, error) {
	c, err := a.client()
	if err != nil {
		return nil, nil, err
	}
	query := url.Values{}
	if upstream != "" {
		query.Set("upstream", upstream)
	}
	if held {
		query.Set("status", view.ToolHeld)
	}
	tools, err := remote.List[view.Tool](ctx, c, "/v1/tools", query)
	return c, tools, err
}

func (a *app) showTools(out *screen.Screen, tools []view.Tool, onlyHeld bool) {
	switch {
	case len(tools) == 0 && onlyHeld:
		out.Line("No tool is held.")
	case len(tools) == 0:
		out.Line("No tool is offered.")
	default:
		rows := [][]string{{"TOOL", "UPSTREAM", "STATUS"}}
		for _, t := range tools {
			rows = append(rows, []string{t.Action, t.Upstream, t.Status})
		}
		out.Table(rows)
	}
	for _, t := range tools {
		if t.Status == view.ToolHeld {
			showDifference(out, t)
			out.Command(2, a.commandAs("tools", "accept", t.Action))
		}
	}
}

func showDifference(out *screen.Screen, t view.Tool) {
	out.Blank()
	out.Text(0, screen.Bold, t.Action+", from "+t.Upstream+", has changed:")
	for line := range strings.Lines(t.Difference) {
		style := map[byte]screen.Style{'+': screen.Green, '-': screen.Red, '@': screen.Dim}[line[0]]
		out.Line("%s", out.Paint(style, screen.Safe(strings.TrimSuffix(line, "\n"))))
	}
}

func acceptToolsCommand(a *app) *cobra.Command {
	var upstream string
	var yes bool
	cmd := &cobra.Command{
		Use:   "accept [TOOL...]",
		Short: "Accept the changes to held tools",
		Long: `It shows the differences and asks. Exactly what was shown is accepted: a tool
that changes again meanwhile stays held.`,
		Example: `  runtimeos tools accept refund
  runtimeos tools accept --upstream shop --yes`,
		RunE: func(cmd *cobra.Command, names []string) error {
			if len(names) == 0 && upstream == "" {
				return badInputf("name the tools to accept, or give --upstream for all of one upstream's")
			}
			return a.acceptTools(cmd.Context(), upstream, names, yes)
		},
	}
	cmd.Flags().StringVar(&upstream, "upstream", "", "accept the held tools of `UPSTREAM`")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return cmd
}

func (a *app) acceptTools(ctx context.Context, upstream string, names []string, yes bool) error {
	c, tools, err := a.listTools(ctx, upstream, true)
	if err != nil {
		return err
	}
	tools = slices.DeleteFunc(tools, func(t view.Tool) bool { return len(names) > 0 && !slices.Contains(names, t.Action) })
	for _, name := range names {
		if !slices.ContainsFunc(tools, func(t view.Tool) bool { return t.Action == name }) {
			return badInputf("no tool %q is held; see those that are with:\n  %s", name, a.commandAs("tools", "--held"))
		}
	}
	for _, t := range tools {
		showDifference(a.log, t)
	}
	if len(tools) > 0 && !yes {
		if err := a.confirm(ctx, "Accept the change to "+prose.Count(len(tools), "tool")+"?", "nothing was accepted"); err != nil {
			return err
		}
	}
	for i, t := range tools {
		if err := c.Post(ctx, "/v1/tools/accept", map[string]string{"action": t.Action, "digest": t.Digest}, &tools[i]); err != nil {
			return err
		}
		tools[i].Difference = ""
	}
	return a.result(view.Page[view.Tool]{Items: tools}, func(out *screen.Screen) {
		out.Hang("✓ ", screen.Green, screen.Plain, "Accepted the change to "+prose.Count(len(tools), "tool")+".")
	})
}
