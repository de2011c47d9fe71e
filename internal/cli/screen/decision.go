package screen

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/prose"
	"github.com/runtime-os/runtimeos/internal/view"
)

// What a brief card shows of an agent's text.
const (
	briefCharacters = 240
	briefMembers    = 12
)

// Card prints a decision as a voter needs it: the amount first, then what the
// Runtime found, then what the agent wrote. Unless full is set, long text is
// cut, and Card reports whether any was.
func (s *Screen) Card(d view.Decision, now time.Time, full bool) (cut bool) {
	c := card{Screen: s, full: full}
	s.Hang("● ", Yellow, Bold, c.fit(d.Title))
	if d.Context.Amount != "" {
		s.Hang("  Amount     ", Dim, Bold, prose.Money(d.Context.Amount, d.Context.Currency))
	}
	if d.Context.Target != "" {
		s.Field("Target", c.fit(d.Context.Target))
	}
	for i, reason := range d.Reasons {
		s.Field(first(i, "Why"), c.fit(reason.Message))
	}
	agent := d.Signal.Agent
	if d.Context.Principal != "" {
		agent += ", for " + d.Context.Principal
	}
	s.Field("Agent", agent)
	s.Field("Action", c.fit(d.Signal.Action))
	if d.Signal.Purpose != "" {
		s.Field("Purpose", c.fit(d.Signal.Purpose))
	}
	var args map[string]json.RawMessage
	if json.Unmarshal(d.Signal.Args, &args) == nil {
		c.members("Arguments", args)
	}
	c.members("Facts", d.Context.Facts)
	if len(d.Signal.Claims) > 0 {
		s.Field("Claims", "(the agent's word, unchecked) "+c.fit(Inline(d.Signal.Claims)))
	}
	c.gates(d, now)
	s.Field("Decision", d.ID)
	return c.cut
}

type card struct {
	*Screen
	full, cut bool
}

func (c *card) fit(text string) string {
	extra := utf8.RuneCountInString(text) - briefCharacters
	if c.full || extra <= 0 {
		return text
	}
	c.cut = true
	return fmt.Sprintf("%s (%s cut)", call.Shorten(text, briefCharacters), prose.Count(extra, "character"))
}

func (c *card) members(label string, members map[string]json.RawMessage) {
	for i, name := range slices.Sorted(maps.Keys(members)) {
		if i == briefMembers && !c.full {
			c.cut = true
			c.Field("", fmt.Sprintf("(%d more cut)", len(members)-i))
			return
		}
		c.Field(first(i, label), c.fit(memberName(name)+": "+Inline(members[name])))
	}
}

// memberName quotes a name that could pass for a name and a value.
func memberName(name string) string {
	if name == "" || strings.ContainsAny(name, `:" `) {
		return fmt.Sprintf("%q", name)
	}
	return name
}

func (c *card) gates(d view.Decision, now time.Time) {
	var votes []string
	var expires time.Time
	for i, gate := range d.Gates {
		text := fmt.Sprintf("%s: %d of %s, from %s", gate.Name, approvals(gate), prose.Count(gate.Quorum, "approval"), prose.List(gate.Approvers, "or"))
		if gate.Quorum == 0 {
			text = gate.Name + ": no longer in the policy"
		}
		if gate.EscalatedFrom != "" {
			text += " (escalated from " + gate.EscalatedFrom + ")"
		}
		c.Field(first(i, "Gate"), text)
		for _, vote := range gate.Votes {
			text := vote.Voter + " " + strings.TrimSuffix(vote.Vote, "e") + "ed"
			if vote.Comment != "" {
				text += fmt.Sprintf(": %q", c.fit(vote.Comment))
			}
			if !slices.Contains(votes, text) {
				votes = append(votes, text)
			}
		}
		if expires.IsZero() || gate.Expires.Before(expires) {
			expires = gate.Expires
		}
	}
	for i, vote := range votes {
		c.Field(first(i, "Votes"), vote)
	}
	if d.Status == view.Pending && !expires.IsZero() {
		c.Field("Expires", When(expires, now))
	}
}

func approvals(gate view.Gate) (n int) {
	for _, vote := range gate.Votes {
		if vote.Vote == "approve" {
			n++
		}
	}
	return n
}

// Awaited says whose approval a pending decision still needs.
func Awaited(d view.Decision) string {
	var needs []string
	for _, gate := range d.Gates {
		if missing := gate.Quorum - approvals(gate); missing > 0 {
			needs = append(needs, prose.Count(missing, "approval")+" from "+prose.List(gate.Approvers, "or"))
		}
	}
	return strings.Join(needs, ", and ")
}

func first(i int, label string) string {
	if i > 0 {
		return ""
	}
	return label
}

// Inline returns JSON on one line, spaced to be read, with its digits as they are.
func Inline(raw json.RawMessage) string {
	value, err := call.ParseResult(raw)
	if err != nil {
		return string(raw)
	}
	return InlineValue(value)
}

// InlineValue is Inline for a parsed JSON value.
func InlineValue(value any) string {
	var parts []string
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			parts = append(parts, InlineValue(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			parts = append(parts, memberName(name)+": "+InlineValue(value[name]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case json.Number:
		return string(value)
	}
	return string(call.Canonical(value))
}

// Steps prints a trace's steps with their ledger indexes, in local time.
func (s *Screen) Steps(steps []view.Step) {
	digits, day := 1, ""
	for _, step := range steps {
		digits = max(digits, len(fmt.Sprint(step.LedgerIndex)))
	}
	for _, step := range steps {
		at := step.Time.Local()
		if today := at.Format("Monday 2 January 2006, MST"); today != day {
			day = today
			s.Text(2, Dim, day)
		}
		label := fmt.Sprintf("  %s  #%-*d  ", at.Format(time.TimeOnly), digits, step.LedgerIndex)
		s.Hang(label, Dim, Plain, step.Summary)
		for _, detail := range step.Details {
			s.Text(len(label)+2, Dim, detail)
		}
	}
}
