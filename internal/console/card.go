package console

import (
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/view"
)

const (
	valuePreview = 200 // characters
	// maxBriefRows is the most rows of one kind that a card has in the inbox.
	maxBriefRows = 8
)

// card is a view.Card, ready to draw.
type card struct {
	view.Card
	Now  time.Time
	CSRF string
	// Brief is set in the inbox, where what is long is left to the decision's page.
	Brief bool
	// Voted is set on the page that a vote leads to.
	Voted bool
	// Refusal and Typed are why the card's form was refused, and what it held.
	Refusal string
	Typed   url.Values

	types map[string]string // of the arguments, by the schema
}

func (r *request) card(v view.Card, brief bool) *card {
	c := &card{Card: v, Now: r.console.insight.Now(), CSRF: r.session.CSRF, Brief: brief}
	if len(v.Options.Editable) > 0 {
		c.types = r.console.insight.ArgumentTypes(v.Signal.Action)
	}
	return c
}

func (c *card) Path() string  { return "/decisions/" + c.ID }
func (c *card) Label() Label  { return Status(c.Decision) }
func (c *card) Fate() string  { return fate(c.Decision) }
func (c *card) Tally() string { return tally(c.Decision) }
func (c *card) State() string { return stateOf(c.Decision) }
func (c *card) Waits() bool   { return c.Status == view.Pending }
func (c *card) Votable() bool { return c.Options.Approve || c.Options.Reject }

// Expires returns when the first of the card's gates times out.
func (c *card) Expires() (first time.Time) {
	for _, g := range c.Gates {
		if first.IsZero() || g.Expires.Before(first) {
			first = g.Expires
		}
	}
	return first
}

// ToSettle returns the executions that wait for someone's word.
func (c *card) ToSettle() []view.Execution {
	return slices.DeleteFunc(slices.Clone(c.Executions), func(e view.Execution) bool { return !slices.Contains(c.Unsettled, e.ID) })
}

// rows are the members of a JSON object, by name.
type rows struct {
	Rows   []row
	Hidden int // how many more the decision's page has
	Path   string
}

type row struct {
	Name, Preview string
	Literal       bool // it is JSON, and not a text
	Untrusted     bool
	// Length is set if Preview was cut, and Whole too if the page has room for it.
	Length int
	Whole  string
}

// Arguments puts the untrusted first, so that no number of others can hide them.
func (c *card) Arguments() rows { return c.rows(c.Signal.Args, c.Untrusted) }

// Members returns the rows of a fact or of the agent's claims.
func (c *card) Members(raw json.RawMessage) rows { return c.rows(raw, nil) }

func (c *card) rows(raw json.RawMessage, untrusted []view.Untrusted) rows {
	value, err := call.ParseResult(raw)
	if err != nil {
		value = string(raw)
	}
	members, isObject := value.(map[string]any)
	if !isObject {
		members = map[string]any{"value": value}
	}
	var marked, others []row
	for _, name := range slices.Sorted(maps.Keys(members)) {
		r := c.row(name, members[name])
		if r.Untrusted = slices.ContainsFunc(untrusted, func(u view.Untrusted) bool { return u.Argument == name }); r.Untrusted {
			marked = append(marked, r)
		} else {
			others = append(others, r)
		}
	}
	all := rows{Rows: append(marked, others...), Path: c.Path()}
	if c.Brief && len(all.Rows) > maxBriefRows+1 {
		all.Rows, all.Hidden = all.Rows[:maxBriefRows], len(all.Rows)-maxBriefRows
	}
	return all
}

func (c *card) row(name string, value any) row {
	text, isText := value.(string)
	r := row{Name: name, Literal: !isText || text == ""}
	if r.Literal {
		text = jsonText(value)
	}
	if r.Preview = call.Shorten(text, valuePreview); r.Preview != text {
		r.Length = utf8.RuneCountInString(text)
		if !c.Brief {
			r.Whole = text
		}
	}
	return r
}

func jsonText(value any) string {
	data, _ := call.Marshal(value) // JSON values always marshal.
	return string(data)
}

// gauge is a limit's headroom in words.
type gauge struct {
	view.Headroom
	Left, Of, After string
	Over            bool
}

// Gauges says what is left of each limit, and what this call would make of that.
func (c *card) Gauges() []gauge {
	var gauges []gauge
	for _, h := range c.Limits {
		say := func(n call.Decimal) string {
			if h.Counts {
				return plural(n, "call")
			}
			return money(n, c.Context.Currency)
		}
		left := h.Max.Sub(h.Used)
		g := gauge{Headroom: h, Left: figure(left, c.Context.Currency), Of: say(h.Max), Over: h.Charge.Cmp(left) > 0}
		if left.Sign() < 0 {
			g.Left = "0"
		}
		if g.After = say(left.Sub(h.Charge)) + " left after this call"; g.Over {
			g.After = "This call goes over by " + say(h.Charge.Sub(left))
		}
		gauges = append(gauges, g)
	}
	return gauges
}
