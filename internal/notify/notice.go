package notify

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
)

// Event is what a notice tells of.
type Event string

// The events.
const (
	Waiting   Event = "ask.waiting"
	Escalated Event = "ask.escalated"
	Reopened  Event = "ask.reopened" // a recheck found that it must ask again
	Voted     Event = "ask.voted"    // approved by someone, and still waiting
	Decided   Event = "ask.decided"
	Expired   Event = "ask.expired"
	Unknown   Event = "outcome.unknown"
	Halted    Event = "halt.started"
	NearLimit Event = "limit.near"
)

// Asks reports whether the event calls for a vote.
func (e Event) Asks() bool { return e == Waiting || e == Escalated || e == Reopened }

// Ends reports whether the event ends an Ask.
func (e Event) Ends() bool { return e == Decided || e == Expired }

// Notice is an event as things stand when it is sent, with all that the policy
// redacts already hidden. Its text may come from an agent: show it only as text.
type Notice struct {
	// ID is the same on every attempt, and differs between receivers.
	ID    string    `json:"id"`
	Event Event     `json:"type"`
	At    time.Time `json:"timestamp"`
	// URL is a page of the console. Fetching it changes nothing.
	URL string `json:"url"`

	Title    string   `json:"title,omitempty"`
	Amount   string   `json:"amount,omitempty"`
	Currency string   `json:"currency,omitempty"`
	Reasons  []string `json:"reasons,omitempty"`
	// Summary says what happened, in a sentence or two.
	Summary string `json:"summary,omitempty"`

	Decision  string `json:"decision,omitempty"`
	Execution string `json:"execution,omitempty"`
	Halt      string `json:"halt,omitempty"`
	Agent     string `json:"agent,omitempty"`
	Action    string `json:"action,omitempty"`
	Target    string `json:"target,omitempty"`
	Principal string `json:"principal,omitempty"`
	// Status is an Ask's: pending, approved, rejected, stopped, cancelled or expired.
	Status  string    `json:"status,omitempty"`
	Gates   []string  `json:"gates,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
	Limit   *Limit    `json:"limit,omitempty"`
	// ReplacedBy is the decision of the edited call, if an edit cancelled this one.
	ReplacedBy string `json:"replaced_by,omitempty"`

	// Ballot is set while an Ask waits.
	Ballot *Ballot `json:"-"`
	// Earlier is what Send returned when this receiver was last told of this Ask.
	Earlier string `json:"-"`
}

// Limit is a total that has passed 80% of its maximum.
type Limit struct {
	ID   string `json:"id"`
	Used string `json:"used"`
	Max  string `json:"max"`
}

// Ballot is what a channel needs to take a vote itself.
type Ballot struct {
	Shown string
	// Args has a line for each argument.
	Args []string
	// Partial says that the notice hides or shortens something that a voter must see.
	Partial bool
	// SignIn says that a gate takes votes only through OIDC or a passkey.
	SignIn bool
}

// Money returns the amount with its currency, or "".
func (n Notice) Money() string {
	if n.Amount == "" {
		return ""
	}
	return strings.TrimSpace(n.Amount + " " + n.Currency)
}

// Label names the event in a word or two.
func (n Notice) Label() string {
	if n.ReplacedBy != "" {
		return "Edited"
	}
	if n.Event == Decided && n.Status != "" {
		return strings.ToUpper(n.Status[:1]) + n.Status[1:]
	}
	return labels[n.Event]
}

var labels = map[Event]string{
	Waiting: "Approval needed", Voted: "Approval needed", Escalated: "Escalated", Reopened: "Approval needed again",
	Decided: "Decided", Expired: "Expired", Unknown: "Outcome unknown", Halted: "Halted", NearLimit: "Near a limit",
}

// Headline is the notice in one short line. No title can push the amount out of it.
func (n Notice) Headline() string {
	line := n.Label() + ": " + Clip(n.Title, 90)
	if money := n.Money(); money != "" {
		line += " (" + Clip(money, 32) + ")"
	}
	return line
}

// Detail is a named value that a person is shown below the reasons.
type Detail struct{ Name, Value string }

// Details returns those that the notice has.
func (n Notice) Details() []Detail {
	var expires string
	if !n.Expires.IsZero() {
		expires = n.Expires.Format(timeLayout)
	}
	var details []Detail
	for _, d := range []Detail{{"Agent", n.Agent}, {"Action", n.Action}, {"Target", n.Target}, {"On behalf of", n.Principal}, {"Times out", expires}} {
		if d.Value != "" {
			details = append(details, d)
		}
	}
	return details
}

const timeLayout = "Mon 2 Jan 15:04 MST"

// Message is one delivery: a notice, or a digest of several.
type Message struct {
	ID string // the same whenever the same notices are sent again
	To string // the address, on a personal channel
	// Notices is not empty. Past the first Listed, they hold only ids and a URL.
	Notices []Notice
	Inbox   string // the console's URL
}

// Listed is how many of a digest's notices are given in full.
const Listed = 20

// Digest reports whether the message groups several notices.
func (m Message) Digest() bool { return len(m.Notices) > 1 }

// Headline is the message in one short line.
func (m Message) Headline() string {
	if !m.Digest() {
		return m.Notices[0].Headline()
	}
	asks := 0
	for _, n := range m.Notices {
		if n.Event.Asks() {
			asks++
		}
	}
	switch asks {
	case 0:
		return fmt.Sprintf("%d notices", len(m.Notices))
	case len(m.Notices):
		return fmt.Sprintf("%d calls wait for approval", asks)
	}
	return fmt.Sprintf("%d notices, with %d waiting for approval", len(m.Notices), asks)
}

// Kind says whom a channel reaches, and so what it is sent.
type Kind int

// The kinds of channel.
const (
	// Program is an endpoint. It gets no fact, not even in a title or a reason.
	Program Kind = iota
	// Room is shared by people. An Ask's message there is kept up to date.
	Room
	// Personal reaches each person whom a notice concerns, as a receiver of their own.
	Personal
)

// Channel is a way to deliver messages. It is used by several goroutines at once.
type Channel interface {
	Kind() Kind
	// Name is for logs, and holds no secret.
	Name() string
	// Destination tells the channel from every other, across restarts. Only its keyed hash is kept.
	Destination() string
	// Send delivers a message, and may return an id to have back as Notice.Earlier.
	// Its error is logged, and is retried unless it wraps ErrPermanent.
	Send(ctx context.Context, m Message) (string, error)
}

// ErrPermanent marks a failure that sending the message again cannot mend.
var ErrPermanent = errors.New("refused for good")

// Throttled is a failure for which the receiver named a time to wait.
type Throttled struct{ Wait time.Duration }

func (Throttled) Error() string { return "the receiver asked to be tried later" }

// Clip shortens text to at most limit UTF-16 units, the strictest way to count it.
func Clip(text string, limit int) string {
	units, cut := 0, 0
	for i, r := range text {
		if units < limit {
			cut = i
		}
		if units++; r > 0xFFFF {
			units++
		}
		if units > limit {
			return text[:cut] + "…"
		}
	}
	return text
}

// visible spells out the characters that would break a line, reorder it or not be seen.
func visible(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case r == '\n':
			out.WriteString(`\n`)
		case !unicode.IsGraphic(r):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}
