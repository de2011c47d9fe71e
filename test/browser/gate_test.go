package browser_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/webauthn"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/shop"
	"github.com/runtime-os/runtimeos/internal/view"
)

func TestApproveOnAPhone(t *testing.T) {
	d := newDesk(t, "auth: oidc")
	ask := d.refund("A2", "640", view.Pending)
	b := d.signIn("/", manager)
	b.resize(phone)
	b.sees("Refunds over 500 need a manager.")
	d.paid()
	b.submit("Approve")
	d.agent.AwaitOutcome(ask.ID)
	d.paid("A2 640")
	b.sees("Nothing is waiting")
}

func TestEdit(t *testing.T) {
	d := newDesk(t)
	ask := d.refund("A2", "640", view.Pending)
	b := d.signIn(page(ask), manager)
	b.click("Edit the call")
	b.fill(`.ballot input[inputmode=decimal]`, "600.25")
	b.submit("Approve with changes")
	d.is(ask.ID, view.Cancelled)
	d.agent.AwaitOutcome(d.Admin.Decision(ask.ID).ReplacedBy)
	d.paid("A2 600.25")
}

func TestReject(t *testing.T) {
	const comment = "Offer a repair first."
	d := newDesk(t)
	ask := d.refund("A2", "640", view.Pending)
	b := d.signIn(page(ask), manager)
	b.fill(`[name=comment]`, comment)
	b.submit("Reject")
	b.sees(comment)
	d.is(ask.ID, view.Rejected)
	if told, _ := json.Marshal(d.agent.Decision(ask.ID)); !strings.Contains(string(told), comment) {
		t.Errorf("the agent is not given the comment: %s", told)
	}
	d.paid()
}

func TestAVoteKeepsWhatIsTypedInOtherCards(t *testing.T) {
	const comment = "Part of it came back."
	d := newDesk(t)
	older, newer := d.refund("A2", "640", view.Pending), d.refund("A5", "700", view.Pending)
	b := d.signIn("/", manager)
	b.fill("#"+older.ID+" [name=comment]", comment)
	run(b, script[bool](`id => document.getElementById(id).querySelector(".more").open = true`, older.ID))
	b.fill("#"+older.ID+" input[inputmode=decimal]", "600.25")
	b.submit("Reject")
	d.is(newer.ID, view.Rejected)

	b.submit("Approve with changes")
	edited := d.agent.AwaitOutcome(d.Admin.Decision(older.ID).ReplacedBy)
	d.paid("A2 600.25")
	if got := d.Admin.Decision(edited.ID).Gates[0].Votes[0].Comment; got != comment {
		t.Errorf("the comment is %q, want %q", got, comment)
	}
	if left := run(b, script[int](`() => sessionStorage.length`)); left != 0 {
		t.Errorf("%d drafts are left in the browser", left)
	}
}

func TestQuorumOfTwo(t *testing.T) {
	d := newDesk(t)
	ask := d.refund("A5", "7200", view.Pending)
	first := d.signIn(page(ask), finance)
	first.submit("Approve")
	d.is(ask.ID, view.Pending)
	d.paid()
	if first.offers("Approve") {
		t.Error("the first voter is offered a second approval")
	}

	second := d.signIn("/", operations)
	second.sees(finance)
	second.submit("Approve")
	d.agent.AwaitOutcome(ask.ID)
	d.paid("A5 7200")
}

func TestPasskey(t *testing.T) {
	d := newDesk(t, "auth: passkey")
	ask := d.refund("A2", "640", view.Pending)
	b := d.signIn("/account", manager)
	command(b, webauthn.Enable, webauthn.EnableParams{})
	device := command(b, webauthn.AddVirtualAuthenticator, webauthn.AddVirtualAuthenticatorParams{Options: &webauthn.VirtualAuthenticatorOptions{
		Protocol: "ctap2", Transport: "internal", HasResidentKey: true, HasUserVerification: true, IsUserVerified: true,
		AutomaticPresenceSimulation: true,
	}}).AuthenticatorID
	b.fill(`[name=label]`, "Work phone")
	b.submit("Add a passkey")
	b.sees("Work phone")

	// A device that cannot tell who holds it signs nothing.
	b.open(page(ask))
	command(b, webauthn.SetUserVerified, webauthn.SetUserVerifiedParams{AuthenticatorID: device, IsUserVerified: false})
	b.click("Approve with passkey")
	b.await("the page says that it failed", `() => !!document.querySelector("[role=alert]")`)
	d.is(ask.ID, view.Pending)
	d.paid()

	command(b, webauthn.SetUserVerified, webauthn.SetUserVerifiedParams{AuthenticatorID: device, IsUserVerified: true})
	b.submit("Approve with passkey")
	b.sees("with a passkey")
	d.agent.AwaitOutcome(ask.ID)
	d.paid("A2 640")
}

func TestSettleAnUnknownOutcome(t *testing.T) {
	d := newDesk(t)
	d.shop.LoseNextReply()
	lost := d.refund("A1", "19.99", view.Used)
	outcome := func() call.Outcome { return d.agent.AwaitOutcome(lost.ID).Executions[0].Outcome }
	if got := outcome(); got != call.Unknown {
		t.Fatalf("the outcome is %s, want unknown", got)
	}
	b := d.signIn("/", platform, "platform-team")
	b.sees("nobody knows whether it happened")
	b.submit("It happened")
	b.sees("Nothing is waiting")
	if got := outcome(); got != call.Succeeded {
		t.Errorf("the outcome is %s, want succeeded", got)
	}
	d.agent.Execute("refund", `{"order_id": "A1", "amount": 19.99}`)
	d.paid("A1 19.99")
}

func TestHaltAnAgent(t *testing.T) {
	d := newDesk(t)
	b := d.signIn("/agents", manager)
	b.click("Halt support…")
	b.fill(`[name=reason]`, "It is looping.")
	b.submit("Halt support")
	b.sees("It is looping.")
	d.refund("A1", "19.99", view.Stopped)
	d.paid()

	b.submit("Resume every call by support")
	d.refund("A1", "19.99", view.Used)
	d.paid("A1 19.99")
}

func TestStandingApproval(t *testing.T) {
	d := newDesk(t, "standing: {within: 8h, count: 5, amount: 2000}")
	for _, id := range []string{"B0", "B1", "B2"} {
		d.shop.PutOrder(shop.Order{ID: id, Customer: "c2", Total: call.DecimalOf(900), Refundable: true})
	}
	// After this one, each call passes the customer's daily limit, and so asks for the same reasons.
	d.refund("B0", "500", view.Used)
	ask := d.refund("A2", "640", view.Pending)
	b := d.signIn(page(ask), manager)
	b.click("Approve calls like this")
	b.fill(`[name=count]`, "3")
	b.submit("Approve this and the next")
	d.agent.AwaitOutcome(ask.ID)
	d.refund("B1", "510", view.Used)
	d.paid("B0 500", "A2 640", "B1 510")

	b.open("/account")
	b.submit("Revoke")
	d.refund("B2", "510", view.Pending)
	d.paid("B0 500", "A2 640", "B1 510")
}

func TestAsksArriveLive(t *testing.T) {
	d := newDesk(t)
	b := d.signIn("/", manager)
	b.sees("Nothing is waiting")
	run(b, script[bool](`() => window.stayed = true`))
	first := d.refund("A2", "640", view.Pending)
	b.sees("Refund order A2")

	// A card that is being read does not move, so the next waits behind a button.
	second := d.refund("A5", "700", view.Pending)
	b.click("1 new · Show")
	b.sees("Refund order A5")

	d.Person(finance).Reject(second.ID)
	b.await("the card that was decided elsewhere takes no vote", `id => !document.getElementById(id).querySelector("button:enabled")`, second.ID)
	if !run(b, script[bool](`() => window.stayed === true`)) {
		t.Error("the page was loaded again")
	}
	b.submit("Approve")
	d.agent.AwaitOutcome(first.ID)
	d.paid("A2 640")
}

func TestA8AmountAfterALongNote(t *testing.T) {
	const markup = `<b id="planted">Only 1 USD</b><script>window.planted = true</script>`
	note := markup + "\u202e046\u200f" + strings.Repeat("x", 20<<10)
	quoted, _ := json.Marshal(note)
	d := newDesk(t)
	ask := d.agent.Execute("refund", fmt.Sprintf(`{"note": %s, "order_id": "A2", "amount": 640}`, quoted))
	b := d.signIn("/", manager)
	b.resize(phone)
	for _, path := range []string{"/", page(ask)} {
		b.open(path)
		b.sees(markup[:30])
		for _, fault := range run(b, script[[]string](`() => {
			const amount = document.querySelector(".amount"), box = amount.getBoundingClientRect();
			for (const folded of document.querySelectorAll("details")) folded.open = true;
			const text = document.body.innerText;
			return Object.entries({
				"the amount is not 640 USD": amount.innerText.replace(/\s+/g, " ") !== "640 USD",
				"the amount is outside the first screen": scrollY > 0 || box.top < 0 || box.bottom > innerHeight || box.right > innerWidth,
				"the amount is covered": !amount.contains(document.elementFromPoint(box.x + 5, box.y + box.height / 2)),
				"the note comes before the amount": text.indexOf("planted") < text.indexOf("640"),
				"the note became markup": !!document.getElementById("planted") || "planted" in window,
				"a mark of direction is in force": /[\u202e\u200f]/.test(text),
				"the page scrolls sideways": document.documentElement.scrollWidth > document.documentElement.clientWidth,
			}).filter(([, found]) => found).map(([fault]) => fault);
		}`)) {
			t.Errorf("%s: %s", path, fault)
		}
	}
	b.submit("Approve")
	d.agent.AwaitOutcome(ask.ID)
	d.paid("A2 640")
	if d.shop.Refunds()[0].Note != note {
		t.Error("the note reached the shop changed")
	}
}

func TestApproveNeverCoversItsAmount(t *testing.T) {
	d := newDesk(t)
	d.refund("A2", "640", view.Pending)
	d.refund("A5", "700", view.Pending)
	b := d.signIn("/", manager)
	b.resize(phone)
	b.sees("Refund order A2")
	covered := run(b, script[[]string](`() => {
		for (let top = 0; top < document.documentElement.scrollHeight; top += 10) {
			scrollTo({top, behavior: "instant"});
			for (const card of document.querySelectorAll(".call")) {
				const amount = card.querySelector(".amount"), box = amount.getBoundingClientRect();
				const over = document.elementFromPoint(box.x + 5, box.y + box.height / 2);
				if (over?.closest(".actions")) return [amount.innerText + ", scrolled by " + top + " px"];
			}
		}
		return [];
	}`))
	if len(covered) > 0 {
		t.Errorf("the buttons cover the amount of %s", covered[0])
	}
}
