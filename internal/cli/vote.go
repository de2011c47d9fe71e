package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/cli/remote"
	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/prose"
	"github.com/runtime-os/runtimeos/internal/view"
)

// voting is one run of approve or reject.
type voting struct {
	*app
	vote     string
	comment  string
	shown    string
	edit     string
	wait     time.Duration
	standing remote.Standing
}

func approveCommand(a *app) *cobra.Command {
	v := &voting{app: a, vote: "approve", wait: time.Minute}
	cmd := &cobra.Command{
		Use:   "approve [DECISION]",
		Short: "Approve an Ask",
		Long: `Approve shows an Ask, votes for it as shown, and says what became of it: it still
waits for someone, it is permitted, or it ran. With no DECISION it shows the Ask
that has waited longest, and asks you first. It needs a person's token.

--shown holds the vote to what you read in the inbox: if the call has changed
since, no vote is cast. --args edits the call where the policy allows, and the
edited call is judged afresh. --standing-count and --standing-within also approve
calls like this one, where its gates allow that.

It exits 1 if the vote is refused, or the call is then stopped, fails or has an
unknown outcome.`,
		Example: `  export RUNTIMEOS_TOKEN=$(runtimeos token --role person --name ana@example.com)
  runtimeos approve dec_01KD9W3V5T8Q2M7XH4B6N0CZRE --comment "The return arrived."
  runtimeos approve dec_01KD9W3V5T8Q2M7XH4B6N0CZRE --args '{"order_id": "A2", "amount": 400}'`,
		Args: takes(0, 1),
		RunE: v.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&v.comment, "comment", "", "record `TEXT` with the vote")
	flags.StringVar(&v.shown, "shown", "", "vote only if the Ask still has this `DIGEST`, as the inbox prints it")
	flags.StringVar(&v.edit, "args", "", "approve these arguments instead: all of them, as `JSON`")
	flags.Var((*duration)(&v.wait), "wait", "wait this `DURATION` for the call's outcome")
	addStandingFlags(cmd, &v.standing)
	return cmd
}

func rejectCommand(a *app) *cobra.Command {
	v := &voting{app: a, vote: "reject"}
	cmd := &cobra.Command{
		Use:   "reject [DECISION]",
		Short: "Reject an Ask",
		Long: `Reject ends an Ask, and nothing runs. The agent is given your comment. With no
DECISION it shows the Ask that has waited longest, and asks you first. It needs
a person's token.`,
		Example: `  runtimeos reject dec_01KD9W3V5T8Q2M7XH4B6N0CZRE --comment "The return has not arrived."`,
		Args:    takes(0, 1),
		RunE:    v.run,
	}
	cmd.Flags().StringVar(&v.comment, "comment", "", "record `TEXT` with the vote, and tell it to the agent")
	return cmd
}

func (v *voting) run(cmd *cobra.Command, args []string) error {
	ctx := cmd.Context()
	ballot, err := v.ballot(cmd)
	if err != nil {
		return err
	}
	c, err := v.personClient()
	if err != nil {
		return err
	}
	var me call.Caller
	if err := c.Get(ctx, "/v1/me", &me); err != nil {
		return err
	}
	d, err := v.find(ctx, c, me, args)
	if me.Role != call.RolePerson {
		return v.needPerson(cmd, c, me, d)
	}
	if err != nil {
		return err
	}
	if err := v.present(ctx, d, ballot, len(args) == 0); err != nil {
		return err
	}
	if v.vote == "approve" {
		ballot.Shown = d.Shown
	}
	after, err := c.Vote(ctx, d.ID, ballot)
	if refusal := new(remote.Problem); errors.As(err, &refusal) && refusal.Status == http.StatusForbidden {
		return errors.New(refusal.Error()) // The token is a person's, so a hint about tokens would mislead.
	}
	if err != nil {
		return err
	}
	progress := v.log.Progress("The call is running", 0)
	after, err = c.Follow(ctx, after, v.wait)
	if progress.Done(); err != nil {
		v.log.Text(0, screen.Yellow, "The vote is recorded, but the call could not be followed to its end: "+err.Error())
	}
	f := fateOf(d, after, me.Name, v.vote)
	if ballot.Standing != nil && !f.failed {
		f.details = append(f.details, "Your standing approval is recorded. To see or revoke it: "+v.commandAs("standing", "list"))
	}
	if err := v.result(after, f.show); err != nil || !f.failed {
		return err
	}
	return errFailed
}

// ballot checks the flags. One that is given but empty is a mistake, as when a
// script's variable is unset, and must not widen the vote.
func (v *voting) ballot(cmd *cobra.Command) (remote.Ballot, error) {
	ballot := remote.Ballot{Vote: v.vote, Comment: v.comment}
	if v.shown = strings.TrimPrefix(v.shown, "sha256:"); cmd.Flags().Changed("shown") && len(v.shown) < shownDigits {
		return ballot, badInputf("--shown needs at least the first %d digits of the digest, as the inbox prints them", shownDigits)
	}
	if cmd.Flags().Changed("args") {
		if !strings.HasPrefix(strings.TrimSpace(v.edit), "{") {
			return ballot, badInputf(`--args must be all of the call's arguments as a JSON object, such as '{"amount": 400}'`)
		}
		edited, err := call.ParseArgs([]byte(v.edit))
		if err != nil {
			return ballot, badInputf("--args: %w", err)
		}
		ballot.Args = edited.Raw()
	}
	var err error
	ballot.Standing, err = givenStanding(cmd, v.standing)
	return ballot, err
}

// find returns the named decision, or the oldest that waits for this vote.
func (v *voting) find(ctx context.Context, c *remote.Client, me call.Caller, args []string) (view.Decision, error) {
	if len(args) > 0 {
		d, err := c.Decision(ctx, args[0])
		if refusal, ok := errors.AsType[*remote.Problem](err); ok && refusal.Status == http.StatusNotFound {
			err = v.seeInbox(err)
		}
		return d, err
	}
	waiting, err := oldestFirst(ctx, c, "status", string(view.Pending))
	if err != nil {
		return view.Decision{}, err
	}
	waiting = slices.DeleteFunc(waiting, func(d view.Decision) bool { return approvedBy(d, me.Name) })
	if len(waiting) == 0 {
		return view.Decision{}, v.seeInbox(errors.New("nothing is waiting for your vote"))
	}
	// An approval of the voter's own call is usually refused, and must not keep them from the rest.
	if i := slices.IndexFunc(waiting, func(d view.Decision) bool { return !madeFor(d, me.Name) }); i >= 0 && v.vote == "approve" {
		return waiting[i], nil
	}
	return waiting[0], nil
}

// seeInbox adds where to look for an Ask that is someone else's to answer.
func (v *voting) seeInbox(err error) error {
	return fmt.Errorf("%w\nWith an admin's token, the inbox shows every Ask and who can vote on it:\n  %s", err, v.command("inbox"))
}

// present shows what the vote is on. It returns an error if none is to be cast.
func (v *voting) present(ctx context.Context, d view.Decision, ballot remote.Ballot, confirm bool) error {
	if d.Status != view.Pending {
		return nil // The server refuses the vote, records that, and says why.
	}
	out := v.story()
	out.Card(d, time.Now(), true)
	if ballot.Args != nil {
		out.Field("Your edit", screen.Inline(ballot.Args))
	}
	if s := ballot.Standing; s != nil {
		out.Field("Standing", fmt.Sprintf("also the next %s like this one, within %s", prose.Count(s.Count, "call"), s.Within))
	}
	out.Blank()
	if !strings.HasPrefix(strings.TrimPrefix(d.Shown, "sha256:"), v.shown) {
		return fmt.Errorf("the Ask has changed since it was shown to you, so no vote was cast. To approve it as it is now:\n  %s",
			v.commandAs("approve", d.ID, "--shown", shortShown(d.Shown)))
	}
	if !confirm {
		return nil
	}
	answer, err := v.log.Ask(ctx, v.in, strings.ToUpper(v.vote[:1])+v.vote[1:]+" this call?")
	if err == nil && answer != screen.Yes {
		err = errors.New("no vote was cast")
	}
	return err
}

// needPerson says how to vote, with the name of someone who may if the policy is here.
func (v *voting) needPerson(cmd *cobra.Command, c *remote.Client, me call.Caller, d view.Decision) error {
	again := []string{v.vote}
	if d.ID != "" {
		again = append(again, d.ID)
		// The server refuses this too. Sending it puts the attempt on record, but
		// falling back on the admin's token is not something that the user tried.
		if v.tokenSource() != "" {
			_, _ = c.Vote(cmd.Context(), d.ID, remote.Ballot{Vote: v.vote})
		}
	}
	// What the user asked for must survive being pasted.
	for _, name := range []string{"shown", "args", "comment", "standing-count", "standing-within", "standing-amount"} {
		if cmd.Flags().Changed(name) {
			again = append(again, "--"+name, cmd.Flag(name).Value.String())
		}
	}
	text := fmt.Sprintf("only a person can vote, and this is the %s's token.", me.Role)
	name := "PERSON"
	if cfg := v.ownConfig(c.URL); cfg != nil {
		if cfg.OIDC != nil {
			return fmt.Errorf("%s\nSign in, and vote again:\n  %s\n  %s", text, v.command("login"), v.command(again...))
		}
		name = someVoter(cfg.Policy, d, name)
		reader := v.voter(cmd.Context(), c)
		if others, barred := reader.barred(d); barred && len(others) > 0 {
			name = others[0]
		} else if file := reader.tokenFile; file != "" && !barred {
			text += "\nUse the one that init issued:\n  " + v.command(append(again, "--token-file", file)...)
		}
	}
	return fmt.Errorf("%s\nAn admin issues a token to a person in the policy, who then votes with it:\n  %s=$(%s) %s",
		text, envToken, v.command("token", "--role", "person", "--name", name), v.command(again...))
}
