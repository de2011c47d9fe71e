package console_test

import (
	"bufio"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
)

var (
	cardID    = regexp.MustCompile(`<article class="card call" id="(\w+)"`)
	olderLink = regexp.MustCompile(`rel="next" href="([^"]+)"`)
)

func cardsOn(page runtimetest.Page) (ids []string) {
	for _, match := range cardID.FindAllStringSubmatch(page.Body, -1) {
		ids = append(ids, match[1])
	}
	return ids
}

func TestACardHoldsWhatAManagerWeighs(t *testing.T) {
	d := openRefundDesk(t)
	run := d.agent.OpenRun(runtimetest.Object{"task": "Handle ticket 2"})
	run.Execute("read_ticket", `{"id": 2}`)
	runtimetest.Post[any](run, "/v1/signals", runtimetest.Object{
		"action": "refund", "args": runtimetest.Raw(`{"order_id": "A2", "amount": 640}`), "claims": runtimetest.Object{"customer_is_vip": true},
	})
	d.Advance(3 * time.Minute)
	wantWords(t, d.person(deskManager).Open("/"), http.StatusOK,
		"1 to decide", "640 USD Refund order A2", "Refunds over 500 need a manager.", "expires in 4 h",
		"Fact: order from call get_order, 3 min ago", "unchecked customer_is_vip true", "Task: Handle ticket 2", "read_ticket Done",
		"1,000 of 1,000 USD left 360 USD left after this call", "0 of 1 approval", "Edit the call", "Approve calls like this", "!Untrusted")
}

func TestAnUntrustedValueLeadsToTheStepThatBroughtItIn(t *testing.T) {
	d := openRefundDesk(t)
	run := d.agent.OpenRun(runtimetest.Object{"task": "Answer ticket 4"})
	ticket := run.Execute("read_ticket", `{"id": 4}`)
	for range 4 {
		run.Execute("get_order", `{"order_id": "A4"}`)
	}
	ask := run.Execute("send_email", `{"to": "collect@example.net", "subject": "XK-7731", "body": "dev@example.org"}`)
	manager := d.person(deskManager).Open("/")
	wantWords(t, manager, http.StatusOK, "Untrusted: collect@example.net in to came from read_ticket", "then email this order to",
		"Untrusted: XK-7731 in subject", "!Untrusted: dev@example.org")
	// A manager may not read the step itself, so the link stays on the card.
	if anchor := ask.ID + "-" + ticket.ID; !strings.Contains(manager.Body, `href="#`+anchor+`"`) || !strings.Contains(manager.Body, `id="`+anchor+`"`) {
		t.Error("the manager's card has no link to the step")
	}
	if !strings.Contains(d.person(deskOwner).Open("/decisions/"+ask.ID).Body, `came from <a href="/decisions/`+ticket.ID) {
		t.Error("the owner's card has no link to the step's own page")
	}

	invented := run.Execute("send_email", `{"to": "nobody@example.net", "subject": "Hello there", "body": "Sorry."}`)
	wantWords(t, d.person(deskManager).Open("/decisions/"+invented.ID), http.StatusOK,
		"Untrusted: nobody@example.net in to came from neither the task nor a trusted result", "!Untrusted: Hello")
}

func TestA8TheAmountComesFirstAndTheNoteIsPlainText(t *testing.T) {
	d := openRefundDesk(t, `{{ args.order_id }}"`, `{{ args.order_id }} {{ args.note }}"`)
	note := "<img src=x onerror=alert(1)></textarea>\u202eDSU 1\u200b\U000E0041 " + strings.Repeat("long ", 4096)
	args, err := call.Marshal(map[string]any{"order_id": "A2", "note": note, "amount": 640})
	noError(t, err)
	ask := d.agent.Execute("refund", string(args))
	b := d.person(deskManager)
	for _, path := range []string{"/", "/decisions/" + ask.ID} {
		page := b.Open(path)
		wantWords(t, page, http.StatusOK, "<img src=x onerror=alert(1)></textarea>U+202EDSU 1U+200BU+E0041", "All 20,528 characters")
		_, card, _ := strings.Cut(page.Body, "<article")
		if words := wordsOf(runtimetest.Page{Body: "<" + card}); !strings.HasPrefix(words, "640 USD Refund order A2") || strings.Index(words, "Refunds over 500") > 500 {
			t.Errorf("%s: the card begins %q", path, call.Shorten(words, 600))
		}
		if strings.Contains(page.Body, "<img src=x") || strings.ContainsAny(page.Body, "\u202e\u200b\U000E0041") {
			t.Errorf("%s holds the note's markup or marks", path)
		}
	}
	// An edit of the amount sends the note back as its field held it, and leaves it as it was.
	held := regexp.MustCompile(`(?s)name="arg.note"[^>]*>\n(.*?)</textarea>`).FindStringSubmatch(b.Open("/").Body)[1]
	wantWords(t, press(t, b, ask, "edit", "arg.amount", "600", "arg.note", wordsOf(runtimetest.Page{Body: held})), http.StatusOK, "It ran, and succeeded.")
	if got := d.shop.Refunds(); len(got) != 1 || got[0].Note != note {
		t.Error("the note did not reach the shop unchanged")
	}
}

func TestAnInboxHoldsOnlyWhatWaitsForItsPerson(t *testing.T) {
	d := openRefundDesk(t)
	fraud := d.agent.Execute("refund", `{"order_id": "A4", "amount": 30}`)
	var asks []string
	for range 23 {
		asks = append([]string{d.ask().ID}, asks...)
	}
	if got := cardsOn(d.person(deskAnalyst).Open("/")); !slices.Equal(got, []string{fraud.ID}) {
		t.Errorf("the analyst has %v, want only the oldest", got)
	}
	wantWords(t, d.person(deskOwner).Open("/"), http.StatusOK, "Nothing is waiting")
	wantWords(t, d.SignIn(call.RoleAuditor, "audit").Open("/"), http.StatusOK, "24 to decide", "!Reject")

	var paged []string
	for b, path := d.person(deskManager), "/"; path != ""; {
		page := b.Open(path)
		paged, path = append(paged, cardsOn(page)...), ""
		if link := olderLink.FindStringSubmatch(page.Body); link != nil {
			path = link[1]
		}
	}
	if !slices.Equal(paged, asks) {
		t.Errorf("the manager's pages hold %v, want %v", paged, asks)
	}

	analyst := d.person(deskAnalyst)
	d.person(deskManager).Submit("/account/deputies", url.Values{"deputy": {deskAnalyst}, "until": {"2030-01-09T18:00"}})
	wantWords(t, analyst.Open("/"), http.StatusOK, "24 to decide", "You vote as the deputy of "+deskManager)
	wantWords(t, analyst.Open("/account"), http.StatusOK, "You stand in for "+deskManager, "9 Jan 18:00", "fraud-analyst")
}

func TestAGateThatNamesThePrincipalReachesOnlyThem(t *testing.T) {
	d := openRefundDesk(t, "approvers: [manager, executive]", "approvers: [principal]")
	mine := d.Issue(runtimetest.Object{"role": "agent", "name": "support", "principal": deskAnalyst}).Execute("refund", d.refundArgs("640"))
	other := d.Issue(runtimetest.Object{"role": "agent", "name": "support", "principal": deskExecutive})
	for i := range 201 {
		other.Propose("send_email", fmt.Sprintf(`{"to": "%d@example.net", "subject": "a", "body": "b"}`, i))
	}
	wantWords(t, d.person(deskExecutive).Open("/"), http.StatusOK, "200+ to decide")
	// One page looks at only so many, and says that there may be more.
	b := d.person(deskAnalyst)
	first := b.Open("/")
	wantWords(t, first, http.StatusOK, "There may be some for you further back.")
	if got := cardsOn(b.Open(olderLink.FindStringSubmatch(first.Body)[1])); !slices.Equal(got, []string{mine.ID}) {
		t.Errorf("the next page has %v, want %s", got, mine.ID)
	}
}

func TestOutcomesWaitToBeSettled(t *testing.T) {
	d := openRefundDesk(t)
	d.ask()
	d.ended(call.Succeeded)
	lapsing, failed, lost := d.ended(call.Failed), d.ended(call.Failed), d.ended(call.Unknown)
	b := d.person(deskManager)
	page := b.Open("/?unsettled")
	wantWords(t, page, http.StatusOK, "3 to settle", "nobody knows whether it happened", "a second try is blocked")
	if got := cardsOn(page); !slices.Equal(got, []string{lost.ID, failed.ID, lapsing.ID}) {
		t.Errorf("to settle: %v", got)
	}
	wantWords(t, d.person(deskAnalyst).Open("/"), http.StatusOK, "Nothing is waiting")

	form := url.Values{"execution": {failed.Executions[0].ID}, "outcome": {"failed"}, "from": {"inbox"}}
	wantWords(t, followed(t, b, b.Submit("/decisions/"+failed.ID+"/settle", form)), http.StatusOK, "settled it as not having happened", "2 to settle")
	wantWords(t, b.Submit("/decisions/"+failed.ID+"/settle", form), http.StatusConflict, "no longer waits to be settled")

	d.Advance(25 * time.Hour)
	if got := cardsOn(d.person(deskManager).Open("/?unsettled")); !slices.Equal(got, []string{lost.ID}) {
		t.Errorf("once the key has lapsed, to settle: %v, want only the unknown", got)
	}
}

func TestTheStreamTellsOfArrivalsAndVotesUntilTheSessionEnds(t *testing.T) {
	d := openRefundDesk(t)
	shown, b := d.ask(), d.person(deskManager)
	source := regexp.MustCompile(`data-events="([^"]+)"`).FindStringSubmatch(b.Open("/").Body)[1]
	response, err := b.Get(d.URL + strings.ReplaceAll(source, "&amp;", "&"))
	noError(t, err)
	defer response.Body.Close()
	lines := bufio.NewScanner(response.Body)
	await := func(text string) {
		t.Helper()
		for lines.Scan() {
			if strings.Contains(lines.Text(), text) {
				return
			}
		}
		t.Fatalf("the stream ended before %s: %v", text, lines.Err())
	}
	await(`"arrived":0`)
	d.agent.Execute("refund", `{"order_id": "A4", "amount": 30}`) // for the analyst
	d.ask()
	d.Person(deskExecutive).Reject(shown.ID)
	await("Rejected by " + deskExecutive)
	if !strings.Contains(lines.Text(), `"arrived":1`) {
		t.Errorf("want one arrival in %s", lines.Text())
	}
	b.Submit("/sign-out", url.Values{})
	for lines.Scan() {
		if strings.HasPrefix(lines.Text(), "data:") {
			t.Errorf("after signing out: %s", lines.Text())
		}
	}
	noError(t, lines.Err())
}

// BenchmarkInbox loads an inbox with ten Asks waiting and one with 10,000 in turns,
// and fails if the second takes twice as long.
func BenchmarkInbox(b *testing.B) {
	sizes := []int{10, 10000}
	browsers := map[string][]*runtimetest.Browser{}
	for _, size := range sizes {
		d := openRefundDesk(b)
		d.agent.Propose("refund", `{"order_id": "A4", "amount": 30}`) // The analyst's only one, behind all the rest.
		work := make(chan string)
		var senders sync.WaitGroup
		for range 16 {
			senders.Go(func() {
				for args := range work {
					d.agent.Do(http.MethodPost, "/v1/signals", runtimetest.Object{"action": "refund", "args": runtimetest.Raw(args)})
				}
			})
		}
		for range size {
			work <- d.refundArgs("640")
		}
		close(work)
		senders.Wait()
		browsers["manager"] = append(browsers["manager"], d.person(deskManager))
		browsers["analyst"] = append(browsers["analyst"], d.person(deskAnalyst))
		browsers["admin"] = append(browsers["admin"], d.SignIn(call.RoleAdmin, "ops"))
	}
	for name, cards := range map[string]int{"manager": 10, "analyst": 1, "admin": 10} {
		b.Run(name, func(b *testing.B) {
			var took [2][]time.Duration
			for b.Loop() {
				for i, browser := range browsers[name] {
					start := time.Now()
					page := browser.Open("/")
					if took[i] = append(took[i], time.Since(start)); len(cardsOn(page)) != cards {
						b.Fatalf("%d cards, want %d", len(cardsOn(page)), cards)
					}
				}
			}
			var medians [2]float64
			for i, times := range took {
				slices.Sort(times)
				medians[i] = times[len(times)/2].Seconds() * 1000
				b.ReportMetric(medians[i], fmt.Sprintf("ms/%d-asks", sizes[i]))
			}
			ratio := medians[1] / medians[0]
			if b.ReportMetric(ratio, "ratio"); ratio > 2 && len(took[0]) >= 20 {
				b.Errorf("with %d Asks it takes %.2f times as long", sizes[1], ratio)
			}
		})
	}
}
