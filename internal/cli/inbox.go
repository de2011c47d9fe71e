package cli

import (
	"context"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/cli/remote"
	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/gate"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/prose"
	"github.com/runtime-os/runtimeos/internal/starter"
	"github.com/runtime-os/runtimeos/internal/view"
)

// shownDigits is how much of a shown digest the inbox prints, and --shown needs.
const shownDigits = 16

type inbox struct {
	Items   []view.Decision `json:"items"`
	Unknown []view.Decision `json:"unknown"`
}

func inboxCommand(a *app) *cobra.Command {
	var full bool
	cmd := &cobra.Command{
		Use:   "inbox",
		Short: "Show what waits for a person",
		Long: `Inbox shows the Asks that wait for a vote, oldest first, and then the calls
whose outcome is unknown and must be settled. A person sees those that their
roles cover, and an admin or an auditor sees all.

With --json, the Asks are under "items" and the others under "unknown".`,
		Example: `  runtimeos inbox
  runtimeos inbox --json | jq -r '.items[].id'`,
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := a.personClient()
			if err != nil {
				return err
			}
			var box inbox
			if box.Items, err = oldestFirst(cmd.Context(), c, "status", string(view.Pending)); err != nil {
				return err
			}
			if box.Unknown, err = oldestFirst(cmd.Context(), c, "outcome", string(call.Unknown)); err != nil {
				return err
			}
			return a.result(box, func(out *screen.Screen) { a.showInbox(out, box, a.voter(cmd.Context(), c), full) })
		},
	}
	cmd.Flags().BoolVar(&full, "full", false, "show long text whole")
	return cmd
}

func oldestFirst(ctx context.Context, c *remote.Client, filter, value string) ([]view.Decision, error) {
	decisions, err := remote.List[view.Decision](ctx, c, "/v1/decisions", url.Values{filter: {value}})
	slices.Reverse(decisions)
	return decisions, err
}

func (a *app) showInbox(out *screen.Screen, box inbox, reader voter, full bool) {
	now, cut := time.Now(), false
	if len(box.Items) == 0 {
		out.Line("Nothing is waiting for a vote.")
	} else {
		out.Text(0, screen.Bold, "Waiting for a vote: "+prose.Count(len(box.Items), "Ask"))
	}
	for _, d := range box.Items {
		out.Blank()
		cut = out.Card(d, now, full) || cut
		offer := func(vote ...string) {
			if reader.tokenFile != "" {
				vote = append(vote, "--token-file", reader.tokenFile)
			}
			out.Command(2, a.command(vote...))
		}
		if len(d.Gates) > 0 && !slices.ContainsFunc(d.Gates, func(g view.Gate) bool { return g.Quorum > 0 }) {
			out.Text(2, screen.Dim, "Nobody can vote on it. It expires, unless its gate is put back in the policy.")
			continue
		}
		if others, barred := reader.barred(d); barred {
			a.showOtherVoters(out, d, reader, others)
			continue
		}
		if madeFor(d, reader.name) {
			out.Text(2, screen.Dim, "It was made for you. You can reject it, and approve it only if its gate has self_approval.")
			offer("reject", d.ID)
		}
		offer("approve", d.ID, "--shown", shortShown(d.Shown))
	}
	if len(box.Unknown) > 0 {
		out.Blank()
		out.Text(0, screen.Bold, "Outcome unknown: "+prose.Count(len(box.Unknown), "call"))
		out.Text(0, screen.Plain, "Each may have taken effect. Look in the system that it went to, then settle it as succeeded or failed.")
	}
	for _, d := range box.Unknown {
		out.Blank()
		cut = out.Card(d, now, full) || cut
		for _, e := range unknownExecutions(d) {
			out.Field("Sent", screen.When(e.Started, now))
			if e.Error != "" {
				out.Field("Error", e.Error)
			}
			out.Command(2, a.commandAs("settle", e.ID, "--outcome", "OUTCOME"))
		}
	}
	if cut {
		out.Blank()
		out.Text(0, screen.Dim, "Some text was cut. Add --full to see all of it.")
	}
}

// voter is who would vote on what the inbox shows, and the --token-file that they need. Either may be "".
type voter struct {
	name, tokenFile string
	// holder is the person whose token init issued. It is known only with the policy.
	holder string
	policy *policy.Policy
}

// voter returns the reader if they are a person, and otherwise the token that init issued.
func (a *app) voter(ctx context.Context, c *remote.Client) voter {
	var me call.Caller
	if err := c.Get(ctx, "/v1/me", &me); err != nil || me.Role == call.RolePerson {
		return voter{name: me.Name, tokenFile: a.tokenFile}
	}
	v := voter{tokenFile: approverFile(a.ownConfig(c.URL))}
	token, err := os.ReadFile(v.tokenFile)
	if err != nil {
		return v
	}
	approver := remote.Client{URL: c.URL, Token: strings.TrimSpace(string(token))}
	if v.policy, err = activePolicy(ctx, c); err == nil && approver.Get(ctx, "/v1/me", &me) == nil {
		v.holder = me.Name
	}
	return v
}

// barred reports whether no gate names the holder of init's token, and whom they name instead.
func (v voter) barred(d view.Decision) (others []string, barred bool) {
	if v.holder == "" || len(d.Gates) == 0 {
		return nil, false
	}
	ask := gate.Call{Principal: d.Context.Principal}
	for _, g := range d.Gates {
		ask.Gates = append(ask.Gates, gate.Open{Name: g.Name})
	}
	others = gate.Approvers(v.policy, ask)
	return others, !slices.Contains(others, v.holder)
}

func (a *app) showOtherVoters(out *screen.Screen, d view.Decision, reader voter, others []string) {
	text := reader.tokenFile + " is for " + reader.holder + ", whom no gate here names."
	if len(others) == 0 {
		out.Text(2, screen.Dim, text+" Nor does one name anyone else under people in the policy.")
		return
	}
	out.Text(2, screen.Dim, "Who can vote: "+prose.Some(others)+". "+text)
	out.Command(2, envToken+"=$("+a.command("token", "--role", "person", "--name", others[0])+") "+a.command("approve", d.ID, "--shown", shortShown(d.Shown)))
}

// madeFor reports whether a person is the call's principal, and no gate asks them as that.
func madeFor(d view.Decision, person string) bool {
	return person != "" && person == d.Context.Principal &&
		!slices.ContainsFunc(d.Gates, func(g view.Gate) bool { return slices.Contains(g.Approvers, "principal") })
}

// approverFile returns the file of the person's token that init issued, or "".
func approverFile(cfg *config.Config) string {
	if cfg == nil {
		return ""
	}
	file := filepath.Join(cfg.Keys, starter.ApproverTokenFile)
	if _, err := os.Stat(file); err != nil {
		return ""
	}
	return nearby(file)
}

func shortShown(digest string) string {
	digits := strings.TrimPrefix(digest, "sha256:")
	return digits[:min(len(digits), shownDigits)]
}

func unknownExecutions(d view.Decision) []view.Execution {
	return slices.DeleteFunc(slices.Clone(d.Executions), func(e view.Execution) bool { return e.Outcome != call.Unknown })
}
