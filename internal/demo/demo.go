// Package demo shows the Runtime at work on the refund desk. The agent and the
// desk's past are scripted: every verdict, reply and record is the real one.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/sleep"
)

const (
	width = 92
	beat  = 450 * time.Millisecond
)

// Options say how the demo meets its user.
type Options struct {
	In  io.Reader
	Out *screen.Screen
	// Yes approves the Ask without reading In, and leaves out the pauses.
	Yes bool
	// Open, if set, is given a link that signs in to the console. The Ask can then be
	// answered there too, and Run serves until its context ends, unless In ends first.
	Open func(link string)
	// Program is how the user's shell calls runtimeos.
	Program string
}

// Summary is what happened.
type Summary struct {
	Calls []Call `json:"calls"`
	// Refunds, Emails and Transfers are from the shop's own records, since the history ended.
	Refunds   []Refund      `json:"refunds"`
	Emails    int           `json:"emails"`
	Transfers int           `json:"transfers"`
	Ledger    ledger.Report `json:"ledger"`
}

// Refund is one that the shop paid.
type Refund struct {
	Order  string `json:"order"`
	Amount string `json:"amount"`
}

type demo struct {
	stage
	options Options
	out     *screen.Screen
	summary Summary
	asked   string                                   // the decision that the user answered
	serving bool                                     // the console is open, and its user has not left
	before  struct{ refunds, emails, transfers int } // what the history left in the shop's records
}

// Run plays the demo, and takes away all that it started.
func Run(ctx context.Context, o Options) (_ Summary, err error) {
	out := *o.Out
	if out.Width == 0 || out.Width > width {
		out.Width = width
	}
	d := &demo{options: o, out: &out, summary: Summary{Refunds: []Refund{}}}
	defer func() { err = errors.Join(err, d.close()) }()
	progress := d.out.Progress("Starting the shop, and playing two weeks of its history", 0)
	err = d.open(ctx)
	if progress.Done(); err != nil {
		return Summary{}, fmt.Errorf("starting the demo: %w", err)
	}
	d.before.refunds, d.before.emails, d.before.transfers = len(d.shop.Refunds()), len(d.shop.Emails()), len(d.shop.Transfers())
	d.introduce()
	if o.Open != nil {
		if err := d.openConsole(ctx); err != nil {
			return Summary{}, err
		}
	}
	if err := d.tell(ctx); err != nil {
		if !d.serving || ctx.Err() != nil {
			return Summary{}, err
		}
		// The console can change what the story counts on, as by halting the agent.
		d.remark("The story ends early: " + err.Error())
	}
	d.out.Blank()
	d.out.Text(0, screen.Bold, "Now put it in front of your own agent")
	d.out.Blank()
	if strings.Contains(o.Program, "go-build") { // go run deletes its binary when it ends.
		d.out.Command(3, "go install ./cmd/runtimeos")
		o.Program = "runtimeos"
	} else if path, err := os.Executable(); err == nil && strings.ContainsAny(o.Program, `/\`) {
		o.Program = screen.Quote(path) // A relative path would not outlast the cd.
	}
	d.out.Command(3, "mkdir ~/runtime && cd ~/runtime")
	d.out.Line("   %s   %s", d.out.Paint(screen.Cyan, o.Program+" init ~/project/.mcp.json"), d.out.Paint(screen.Dim, "# or any MCP client's configuration, or none"))
	if d.serving {
		d.serve(ctx)
	}
	return d.summary, nil
}

func (d *demo) tell(ctx context.Context) error {
	for i, scene := range []struct {
		title string
		play  func(context.Context) error
	}{
		{"A small refund runs at once", d.act},
		{"A large refund waits for you", d.ask},
		{"A refund outside the contract is stopped", d.stop},
		{"An instruction injected into a ticket gets nowhere", d.inject},
		{"What reached the shop", d.books},
		{"The trace of the large refund", d.trace},
		{"The ledger, as an auditor checks it", d.audit},
	} {
		d.pause(ctx)
		d.out.Blank()
		d.out.Hang(fmt.Sprintf("%d  ", i+1), screen.Dim, screen.Bold, scene.title)
		d.out.Blank()
		if err := scene.play(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (d *demo) introduce() {
	d.out.Text(0, screen.Bold, "Runtime OS: the refund desk")
	d.out.Blank()
	d.out.Line("   agent  ──MCP──▶  %s  ──MCP──▶  shop", d.out.Paint(screen.Bold, "Runtime"))
	d.out.Line("                %s · %s · %s", d.out.Paint(screen.Green, "Act"), d.out.Paint(screen.Yellow, "Ask"), d.out.Paint(screen.Red, "Stop"))
	d.out.Blank()
	d.out.Text(3, screen.Plain, "A support agent works four tickets, and you are its manager. The agent is scripted, "+
		"so no model is called. The desk's history of two weeks is scripted too, with its votes. "+
		"The Runtime and the shop's MCP server are real and run on this machine, and every reply below is theirs.")
}

// say prints one line of the dialogue.
func (d *demo) say(who string, style screen.Style, text string) {
	d.out.Hang(fmt.Sprintf("   %-9s", who), screen.Dim, style, text)
}

// remark explains what the user has just seen.
func (d *demo) remark(text string) {
	d.out.Blank()
	d.out.Text(3, screen.Dim, text)
}

// pause lets a person who is watching keep up.
func (d *demo) pause(ctx context.Context) {
	if d.options.Yes || !d.out.Terminal() {
		return
	}
	sleep.For(ctx, beat)
}
