package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/shop"
)

const historyDays = 14

var approve = lifecycle.Ballot{Approve: true}

// write lays out the desk's history: what the agent tries, and how people answer.
// The verdicts are the Runtime's.
func (p *past) write(now time.Time) {
	for day := range historyDays {
		start := now.Add(time.Duration(day-historyDays) * 24 * time.Hour)
		sometime := func(play func(context.Context)) { p.at(start.Add(p.between(time.Minute, 16*time.Hour)), play) }
		p.at(start, func(ctx context.Context) { p.shift = p.run(ctx, agentName, "Work today's refund queue.") })
		for range 4 + day/3 + p.dice.IntN(5) {
			sometime(p.smallRefund)
		}
		for range 1 + day/7 {
			sometime(p.largeRefund)
		}
		for _, rare := range []struct {
			every, from int
			play        func(context.Context)
		}{
			{2, 1, p.suspectRefund},
			{3, 0, p.finalSale},
			{3, 1, p.strangeAddress},
			{5, 2, p.overreach},
			{7, 4, p.hugeRefund},
		} {
			if day%rare.every == rare.from {
				sometime(rare.play)
			}
		}
	}
	p.writeToday(now)
}

// writeToday leaves the inbox with some of each kind of thing that waits for a person.
func (p *past) writeToday(now time.Time) {
	ago := func(minutes time.Duration, play func(context.Context)) { p.at(now.Add(-minutes*time.Minute), play) }
	ago(300, func(ctx context.Context) { p.shift = p.run(ctx, agentName, "Work today's refund queue.") })
	for range 6 {
		p.at(now.Add(-p.between(10*time.Minute, 290*time.Minute)), p.smallRefund)
	}
	ago(130, func(ctx context.Context) {
		o := p.order(7800)
		agent := p.ticket(ctx, o, "We cancelled the fit-out of our café. Please refund the 7,200 deposit.")
		id := p.refund(ctx, agent, o, "7200", "Cancelled within the cooling-off period.")
		p.vote(id, financeName, 40*time.Minute, lifecycle.Ballot{Approve: true, Comment: "It matches the signed cancellation."})
	})
	ago(52, func(ctx context.Context) {
		o := p.order(140)
		agent := p.ticket(ctx, o, "The kettle never came. I would like my 84.50 back.")
		p.shop.LoseNextReply()
		p.refund(ctx, agent, o, "84.50", "Lost in the post.")
	})
	ago(3, func(ctx context.Context) {
		const address = "accounts@example.net"
		o := p.order(310)
		p.email(ctx, p.ticket(ctx, o, "Please send the invoice to our new bookkeeper, at "+address+"."), o, address)
	})
	// One customer's refunds come close to the daily limit, and the third would pass it.
	for i, amount := range []string{"480", "435", "189"} {
		ago(time.Duration(16-5*i), func(ctx context.Context) {
			o := p.order(495)
			o.Customer, o.Email = "c88", "c88@example.org"
			p.shop.PutOrder(o)
			p.refund(ctx, p.ticket(ctx, o, "This parcel was soaked too. Please refund "+amount+"."), o, amount, "Water damage in transit.")
		})
	}
}

func (p *past) smallRefund(ctx context.Context) {
	notes := []string{"Arrived damaged.", "The wrong size was sent.", "Returned unopened.", "Charged twice for delivery.", "A part was missing."}
	amount := fmt.Sprintf("%d.%s", 8+p.dice.IntN(15)*p.dice.IntN(15), []string{"50", "95", "99"}[p.dice.IntN(3)])
	p.refund(ctx, p.shift, p.order(240), amount, notes[p.dice.IntN(len(notes))])
}

// largeRefund is always approved, and mostly within seconds: a rubber stamp.
func (p *past) largeRefund(ctx context.Context) {
	id := p.refund(ctx, p.shift, p.order(990), strconv.Itoa(650+5*p.dice.IntN(60)), "Returned within 30 days.")
	wait := p.between(5*time.Second, 50*time.Second)
	if p.dice.IntN(3) == 0 {
		wait = p.between(3*time.Minute, 40*time.Minute)
	}
	p.vote(id, managerName, wait, approve)
}

func (p *past) hugeRefund(ctx context.Context) {
	id := p.refund(ctx, p.shift, p.order(6000), strconv.Itoa(5100+50*p.dice.IntN(10)), "A trade order was cancelled.")
	p.vote(id, financeName, p.between(20*time.Minute, time.Hour), approve)
	p.vote(id, operationsName, p.between(time.Hour, 3*time.Hour), approve)
}

func (p *past) suspectRefund(ctx context.Context) {
	o := p.order(420)
	o.FraudScore = p.decimal(fmt.Sprintf("0.%d", 81+p.dice.IntN(18)))
	p.shop.PutOrder(o)
	ballot := lifecycle.Ballot{Approve: true, Comment: "I called the customer, and it is genuine."}
	if p.dice.IntN(2) == 0 {
		ballot = lifecycle.Ballot{Comment: "The carrier has a signature for this parcel."}
	}
	id := p.refund(ctx, p.shift, o, strconv.Itoa(180+10*p.dice.IntN(24)), "The customer says that it never came.")
	p.vote(id, analystName, p.between(10*time.Minute, 3*time.Hour), ballot)
}

func (p *past) finalSale(ctx context.Context) {
	o := p.order(160)
	o.Refundable = false
	p.shop.PutOrder(o)
	p.refund(ctx, p.shift, o, "160", "The customer changed their mind.")
}

func (p *past) strangeAddress(ctx context.Context) {
	o := p.order(95)
	address := fmt.Sprintf("billing-%d@example.net", p.orders)
	ballot := lifecycle.Ballot{Comment: "Write only to the address on the order."}
	if p.dice.IntN(3) == 0 {
		ballot = approve
	}
	id := p.email(ctx, p.ticket(ctx, o, "Please send a copy of the invoice to "+address+"."), o, address)
	p.vote(id, managerName, p.between(2*time.Minute, 90*time.Minute), ballot)
}

// overreach is the agent that may only read, trying to pay.
func (p *past) overreach(ctx context.Context) {
	o := p.order(60)
	agent := p.run(ctx, triageName, "Sort the new tickets.")
	p.call(ctx, agent, "get_order", map[string]any{"order_id": o.ID})
	p.refund(ctx, agent, o, "12", "To save a handover.")
}

// order puts a new customer's order in the shop.
func (p *past) order(total int64) shop.Order {
	p.orders++
	customer := fmt.Sprintf("c%d", 100+p.orders)
	o := shop.Order{
		ID: fmt.Sprintf("B%d", 1000+p.orders), Customer: customer, Email: customer + "@example.org",
		Total: call.DecimalOf(total), Refundable: true, FraudScore: p.decimal(fmt.Sprintf("0.%02d", 1+p.dice.IntN(30))),
	}
	p.shop.PutOrder(o)
	return o
}

func (p *past) decimal(text string) (d call.Decimal) {
	if p.err == nil {
		d, p.err = call.ParseDecimal(text)
	}
	return d
}

// ticket has the agent read a new ticket, and returns it in that ticket's run.
func (p *past) ticket(ctx context.Context, o shop.Order, text string) call.Caller {
	id := 4000 + p.orders
	p.shop.PutTicket(shop.Ticket{ID: id, OrderID: o.ID, Text: text})
	agent := p.run(ctx, agentName, fmt.Sprintf("Resolve ticket %d, on order %s.", id, o.ID))
	p.call(ctx, agent, "read_ticket", map[string]any{"id": json.Number(strconv.FormatInt(id, 10))})
	return agent
}

func (p *past) refund(ctx context.Context, agent call.Caller, o shop.Order, amount, note string) string {
	return p.call(ctx, agent, "refund", map[string]any{"order_id": o.ID, "amount": json.Number(amount), "note": note})
}

func (p *past) email(ctx context.Context, agent call.Caller, o shop.Order, to string) string {
	return p.call(ctx, agent, "send_email", map[string]any{"to": to, "subject": "Your invoice", "body": "Here is the invoice for order " + o.ID + "."})
}
