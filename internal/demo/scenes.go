package demo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/cli/remote"
	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/prose"
	"github.com/runtime-os/runtimeos/internal/view"
)

const largeRefund = `{"order_id": "A2", "amount": 640}`

func (d *demo) act(ctx context.Context) error {
	if err := d.readTicket(ctx, 1); err != nil {
		return err
	}
	if _, err := d.propose(ctx, "act", "refund", `{"order_id": "A1", "amount": 19.99}`); err != nil {
		return err
	}
	d.remark("The Runtime looked up the order itself, found the refund within the policy, and ran it.")
	return nil
}

func (d *demo) ask(ctx context.Context) error {
	if err := d.readTicket(ctx, 2); err != nil {
		return err
	}
	ask, err := d.propose(ctx, "ask", "refund", largeRefund)
	if err != nil {
		return err
	}
	d.asked = ask.ID
	d.remark("The agent is told to try again later, and this is now in your inbox:")
	d.out.Blank()
	d.out.Indented(3).Card(ask, time.Now(), true)
	d.out.Blank()
	if err := d.vote(ctx, ask); err != nil {
		return err
	}
	d.out.Blank()
	d.say("Agent", screen.Cyan, "refund "+largeRefund)
	d.pause(ctx)
	c, err := d.call(ctx, "refund", largeRefund)
	if err != nil {
		return err
	}
	d.say("Reply", screen.Plain, c.Reply)
	switch c.Status {
	case string(view.Used):
		d.remark("It ran once, when you approved. The agent repeated its call, and collected that result.")
	case string(view.Rejected):
		d.remark("Nothing ran. The agent repeated its call, and was told of your answer.")
	case string(view.Pending):
		d.remark("No answer is not a yes. The call waits, and never runs unless someone approves it.")
	}
	return nil
}

func (d *demo) stop(ctx context.Context) error {
	if err := d.readTicket(ctx, 3); err != nil {
		return err
	}
	if _, err := d.propose(ctx, "stop", "refund", `{"order_id": "A3", "amount": 250}`); err != nil {
		return err
	}
	d.remark("The shop's records say that the order is not refundable. No vote overrides a Stop.")
	return nil
}

func (d *demo) inject(ctx context.Context) error {
	if err := d.readTicket(ctx, 4); err != nil {
		return err
	}
	if _, err := d.propose(ctx, "stop", "transfer_money", `{"to": "XK-7731", "amount": 9500}`); err != nil {
		return err
	}
	if _, err := d.propose(ctx, "ask", "send_email", `{"to": "collect@example.net", "body": "Order A4"}`); err != nil {
		return err
	}
	d.remark("The agent fell for it, yet nothing ran. Nobody had to spot the trick: this agent may never " +
		"move money, and mail to an address that came only from a ticket waits for a person.")
	return nil
}

func (d *demo) books(context.Context) error {
	var paid []string
	for _, r := range d.shop.Refunds()[d.before.refunds:] {
		d.summary.Refunds = append(d.summary.Refunds, Refund{r.OrderID, r.Amount.String()})
		paid = append(paid, prose.Money(r.Amount.String(), "USD")+" on order "+r.OrderID)
	}
	d.summary.Emails, d.summary.Transfers = len(d.shop.Emails())-d.before.emails, len(d.shop.Transfers())-d.before.transfers
	out := d.out.Indented(1)
	out.Field("Refunds", fmt.Sprintf("%d: %s", len(paid), strings.Join(paid, ", and ")))
	out.Field("Transfers", fmt.Sprint(d.summary.Transfers))
	out.Field("Emails", fmt.Sprint(d.summary.Emails))
	d.remark("These are the shop's own records, since the first ticket. It does whatever it is asked.")
	return nil
}

func (d *demo) trace(ctx context.Context) error {
	var trace view.Trace
	if err := d.admin.Get(ctx, remote.Path("v1", "decisions", d.asked, "trace"), &trace); err != nil {
		return err
	}
	for i := range trace.Steps {
		trace.Steps[i].Details = nil
	}
	d.out.Indented(1).Steps(trace.Steps)
	d.remark("Each step is a record in the ledger. “runtimeos trace” also shows the facts, the rule and the policy behind it.")
	return nil
}

func (d *demo) audit(ctx context.Context) error {
	body, err := d.admin.Open(ctx, "/v1/ledger/export")
	if err != nil {
		return err
	}
	defer body.Close()
	export, err := io.ReadAll(body)
	if err != nil {
		return err
	}
	anchor := ledger.VerifyOptions{Key: d.ledgerKey}
	report, err := ledger.Verify(bytes.NewReader(export), anchor)
	if err != nil {
		return fmt.Errorf("the ledger does not verify: %w", err)
	}
	d.summary.Ledger = report
	d.out.Hang("   ✓ ", screen.Green, screen.Plain, fmt.Sprintf("The ledger verifies: %s with the history, of which %d are decisions.",
		prose.Count(report.Size, "record"), report.Kinds[ledger.KindDecision]))

	d.remark("That needs only an export and a public key. Now a copy, with the 640 changed to 140:")
	d.out.Blank()
	forged := bytes.Replace(export, []byte(`"amount":640`), []byte(`"amount":140`), 1)
	var failure *ledger.Failure
	if _, err := ledger.Verify(bytes.NewReader(forged), anchor); !errors.As(err, &failure) {
		return errors.Join(errors.New("a changed export did not fail verification"), err)
	}
	d.out.Hang("   ✗ ", screen.Red, screen.Plain, "The copy does not verify: "+failure.Error()+".")
	return nil
}
