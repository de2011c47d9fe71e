package demo

import (
	"context"
	"errors"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/cli/remote"
	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/identity"
	"github.com/runtime-os/runtimeos/internal/view"
)

const question = "Approve this refund?"

// openConsole signs the user in as both the manager, who votes, and the admin, who sees all.
func (d *demo) openConsole(ctx context.Context) error {
	var secrets []string
	for _, request := range []remote.TokenRequest{
		{Role: call.RolePerson, Name: managerName, TTL: "24h"},
		{Role: call.RoleAdmin, Name: "admin", TTL: "24h"},
	} {
		var link view.Token
		if err := d.admin.Post(ctx, "/v1/links", request, &link); err != nil {
			return err
		}
		secrets = append(secrets, link.Token)
	}
	link := identity.Link(identity.BrowserURL(d.admin.URL), secrets...)
	d.out.Blank()
	d.out.Text(3, screen.Plain, "This link opens the console. It signs you in once, as the manager and the admin:")
	d.out.Blank()
	d.out.Line("   %s", d.out.Paint(screen.Cyan, link))
	d.options.Open(link)
	d.serving = true
	return nil
}

func (d *demo) serve(ctx context.Context) {
	d.out.Blank()
	d.out.Text(0, screen.Bold, "The console is still open, at "+identity.BrowserURL(d.admin.URL))
	d.remark("More waits in its inbox. If you have not signed in, use the link at the top. Ctrl-C ends the demo, and deletes all of it.")
	<-ctx.Done()
	d.out.Blank()
}

// vote has the user answer the Ask, and waits for whatever then runs.
func (d *demo) vote(ctx context.Context, ask view.Decision) error {
	answer, err := d.answer(ctx, ask.ID)
	if err != nil {
		return err
	}
	var refused error
	switch answer {
	case screen.Yes:
		_, refused = d.manager.Vote(ctx, ask.ID, remote.Ballot{Vote: "approve", Shown: ask.Shown})
	case screen.No:
		_, refused = d.manager.Vote(ctx, ask.ID, remote.Ballot{Vote: "reject"})
	case screen.Unanswered:
	}
	ask, err = d.admin.Decision(ctx, ask.ID)
	if err == nil && ask.ReplacedBy != "" {
		ask, err = d.admin.Decision(ctx, ask.ReplacedBy)
	}
	// A refused vote is no fault if the console's came first.
	if err != nil || ask.Status == view.Pending {
		return errors.Join(refused, err)
	}
	d.asked = ask.ID
	_, err = d.admin.Follow(ctx, ask, time.Minute)
	return err
}

// answer puts the question, and withdraws it if the Ask is decided in the console.
func (d *demo) answer(ctx context.Context, id string) (screen.Answer, error) {
	if d.options.Yes {
		d.out.Line("   %s yes %s", d.out.Paint(screen.Bold, question), d.out.Paint(screen.Dim, "(--yes answered for you)"))
		return screen.Yes, nil
	}
	asking, withdraw := context.WithCancel(ctx)
	defer withdraw()
	if d.serving {
		d.out.Text(3, screen.Dim, "Answer here, or in the console.")
		go func() {
			if d.awaitAnswer(asking, id) == nil {
				withdraw()
			}
		}()
	}
	answer, err := d.out.Ask(asking, d.options.In, "   "+question)
	if err != nil && ctx.Err() == nil {
		d.out.Text(3, screen.Dim, "You answered in the console.")
		return screen.Unanswered, nil
	}
	d.serving = d.serving && answer != screen.Unanswered
	return answer, err
}

func (d *demo) awaitAnswer(ctx context.Context, id string) error {
	manager, err := d.runtime.Authenticate(ctx, d.manager.Token)
	for status := view.Pending; err == nil && status == view.Pending; {
		var ask view.Decision
		ask, err = d.runtime.Decision(ctx, manager, id, time.Minute)
		status, err = ask.Status, errors.Join(err, ctx.Err())
	}
	return err
}
