package notify

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/sleep"
	"github.com/runtime-os/runtimeos/internal/store"
)

const (
	// largestDigest bounds the notices that are read, and so grouped, at once.
	largestDigest = 2000
	sendTimeout   = 30 * time.Second
	longestWait   = time.Hour // that a receiver may ask for
	// patience is how long a notice is retried, unless it is of an Ask that still waits.
	patience = 72 * time.Hour
)

var errGaveUp = errors.New("they could not be delivered for three days")

// receiver delivers the notices of one endpoint, room or person, one message at a time.
type receiver struct {
	*Notifier
	id      string
	channel Channel // nil if it is no longer configured
	woken   chan struct{}
	trouble complaint

	failures int
	// opened is when the present window began, and spent counts its messages.
	opened time.Time
	spent  int
}

func (r *receiver) run(ctx context.Context) {
	for ctx.Err() == nil {
		held, more, err := r.deliver(ctx)
		if err != nil {
			r.trouble.report(ctx, "notices are not getting through, and will be retried", err)
			sleep.For(ctx, r.backoff(err))
			continue
		}
		if more {
			continue
		}
		var due <-chan time.Time
		if held {
			due = time.After(time.Until(r.opened.Add(r.Timing.Window)))
			sleep.For(ctx, r.Timing.Retry) // In a flood, looking at every commit would cost more than it tells.
		}
		select {
		case <-r.woken:
		case <-due:
		case <-ctx.Done():
		}
	}
}

// backoff returns the wait after one more failure: never less than the receiver asked for.
func (r *receiver) backoff(err error) time.Duration {
	wait := min(r.Timing.Retry<<min(r.failures, 20), r.Timing.MaxRetry)
	r.failures++
	wait = wait/2 + rand.N(wait/2+1) //nolint:gosec // Jitter needs no secrecy.
	if throttled, ok := errors.AsType[Throttled](err); ok {
		wait = max(wait, min(throttled.Wait, longestWait))
	}
	return wait
}

// delivery is the next step for a receiver.
type delivery struct {
	dropped []store.Notice // no longer worth sending
	gaveUp  bool
	rows    []store.Notice // what message tells
	message Message
	counts  bool // against the window
	held    bool // others wait for the window's end
	full    bool // the outbox may hold more than was read
}

// deliver sends at most one message. It is rendered just before, so that it is never
// out of date, and struck off just after: a crash between the two sends it twice.
func (r *receiver) deliver(ctx context.Context) (held, more bool, err error) {
	if time.Since(r.opened) >= r.Timing.Window {
		r.spent = 0
	}
	var d delivery
	if err := r.view(ctx, func(tx *store.Tx) { d = r.plan(tx) }); err != nil {
		return false, false, err
	}
	if d.gaveUp {
		r.trouble.report(ctx, "notices were dropped", errGaveUp)
	}
	change := store.OutboxChange{Done: d.dropped}
	if len(d.rows) > 0 {
		err = r.send(ctx, d, &change)
	} else if len(d.dropped) == 0 {
		return d.held, false, nil
	}
	// What was sent is struck off even during a shutdown.
	return false, true, errors.Join(err, r.Runtime.ChangeOutbox(context.WithoutCancel(ctx), change))
}

func (r *receiver) send(ctx context.Context, d delivery, change *store.OutboxChange) error {
	sending, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	if to := d.message.To; to != "" {
		r.trouble.log = r.Log.With("channel", r.channel.Name(), "mailbox", mailbox(to))
	}
	id, err := r.channel.Send(sending, d.message)
	switch {
	case errors.Is(err, ErrPermanent):
		r.trouble.report(ctx, "a notice was refused, and will not be retried", err)
	case err != nil:
		change.Failed = d.rows
		return err
	default:
		r.trouble.clear("notices are getting through again")
	}
	r.failures = 0
	change.Done = append(change.Done, d.rows...)
	if first := d.message.Notices[0]; id != "" && !d.message.Digest() && first.Event.Asks() {
		change.Marks = []store.Mark{{Key: r.toldMark(first.Decision), Value: id, Expires: first.Expires.Add(remembered)}}
	}
	if d.counts {
		if r.spent == 0 {
			r.opened = time.Now()
		}
		if r.spent++; d.message.Digest() {
			r.opened, r.spent = time.Now(), r.Timing.Burst
		}
	}
	return nil
}

// toldMark holds the id of the message that told this receiver of an Ask.
func (r *receiver) toldMark(decision string) string { return "told/" + decision + "/" + r.id }

// plan chooses what to send. A halt, and a change to a message already posted,
// never wait for a digest.
func (r *receiver) plan(tx *store.Tx) delivery {
	var d delivery
	var news []store.Notice
	rows := tx.Notices(r.id, string(Halted), largestDigest)
	d.full = len(rows) == largestDigest
	for _, row := range rows {
		event := Event(row.Event)
		followsUp := event == Voted || event == Decided
		switch {
		case r.channel == nil || !stands(tx, row) || followsUp && r.channel.Kind() != Program && tx.Mark(r.toldMark(row.Subject)) == "":
			d.dropped = append(d.dropped, row)
		case event != Waiting && r.failures > 0 && tx.Now().Sub(row.At) > patience:
			d.dropped, d.gaveUp = append(d.dropped, row), true
		case (event == Halted || followsUp && r.channel.Kind() == Room) && (len(news) == 0 || r.failures == 0):
			r.compose(tx, &d, []store.Notice{row})
			return d
		default:
			news = append(news, row)
		}
	}
	switch left := r.Timing.Burst - r.spent; {
	case len(news) == 0:
		return d
	case len(news) <= left:
		news = news[:1]
	case r.spent > 0 && !d.full && !slices.ContainsFunc(news, func(row store.Notice) bool { return Event(row.Event) == Halted }):
		d.held = true
		return d
	}
	d.counts = true
	r.compose(tx, &d, news)
	return d
}

// compose renders rows as one message. Those that no longer concern the receiver are dropped.
func (r *receiver) compose(tx *store.Tx, d *delivery, rows []store.Notice) {
	m := Message{Inbox: r.URL + "/"}
	var ids []string
	for _, row := range rows {
		notice := r.outline(row)
		if len(m.Notices) < Listed {
			to, concerned := r.recipient(tx, row)
			if !concerned || !render(tx, row, &notice, r.channel.Kind()) {
				d.dropped = append(d.dropped, row)
				continue
			}
			if notice.ReplacedBy != "" && r.channel.Kind() != Program {
				notice.URL = r.decisionURL(notice.ReplacedBy)
			}
			m.To, notice.Earlier = to, tx.Mark(r.toldMark(row.Subject))
		}
		d.rows, m.Notices, ids = append(d.rows, row), append(m.Notices, notice), append(ids, notice.ID)
	}
	if slices.Sort(ids); len(ids) == 1 {
		m.ID = ids[0]
	} else {
		m.ID = "msg_" + r.Keys.Hash("digest", ids...)
	}
	d.message = m
}

// recipient returns the address that the receiver's id stands for, if the notice still concerns it.
func (r *receiver) recipient(tx *store.Tx, row store.Notice) (string, bool) {
	_, person, personal := strings.Cut(r.id, "/")
	if !personal {
		return "", true
	}
	for _, address := range r.audience(tx, row) {
		if r.personID(address) == person {
			return address, true
		}
	}
	return "", false
}
