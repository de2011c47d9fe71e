package exposure

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// compareAgent compares what one agent of a chain takes away from the pair's calls.
func (c *comparer) compareAgent(p pair, old, next *policy.Agent) {
	was, is := &old.Boundary, &next.Boundary
	agent := func(format string, args ...any) {
		c.note(widens("agent %q "+format, append([]any{next.Name}, args...)...).at(old.Pos, next.Pos), p.next)
	}
	boundary := func(format string, args ...any) {
		c.note(widens("agent %q "+format, append([]any{next.Name}, args...)...).at(was.Pos, is.Pos), p.next)
	}
	if next.Observe && !old.Observe {
		agent("is now in observe mode, where risk, rules and limits hold nothing")
	}
	if old.Autonomy == policy.Supervised && next.Autonomy != policy.Supervised && p.old.action.Effect != policy.Read {
		agent("is no longer supervised")
	}
	if entry, found := outside(next.Purposes, old.Purposes); found {
		agent("may act for more purposes: %q", entry)
	}
	// A boundary binds a model's calls even where nothing else shows the action to be one.
	a, currency := p.old.action, p.next.currency()
	model := a.Metered || a.MayBeModel() && (a.Effect == policy.Send || a.Effect == policy.Execute)
	if model && p.next.action.Amount == nil {
		currency = policy.ModelCurrency
	}
	if a.Target != nil || model {
		if entry, found := outside(is.Target, was.Target); found {
			boundary("may reach more targets: %q", entry)
		}
	}
	if (a.Amount != nil || model) && higher(is.AmountLimit, was.AmountLimit, currency) {
		boundary("has a higher amount_limit: %s, from %s", maximum(is.AmountLimit), maximum(was.AmountLimit))
	}
	if longer(is.TTL, was.TTL) {
		boundary("has a longer expiration.ttl: %s, from %s", duration(is.TTL), duration(was.TTL))
	}
	if !was.Ends.IsZero() && (is.Ends.IsZero() || is.Ends.After(was.Ends)) {
		boundary("keeps its boundary past %s", was.Ends.Format(time.RFC3339))
	}
}

// higher reports whether next allows more than old in a currency, or with
// OtherCurrency, in any. Nil allows everything.
func higher(next, old *policy.Maximum, currency string) bool {
	if old == nil || next == nil {
		return old != nil
	}
	codes := []string{currency}
	if currency == OtherCurrency && next.ByCurrency != nil {
		codes = slices.Collect(maps.Keys(next.ByCurrency))
	} else if currency == OtherCurrency && old.ByCurrency != nil {
		return true
	}
	return slices.ContainsFunc(codes, func(code string) bool {
		is, listed := next.For(code)
		was, wasListed := old.For(code)
		return listed && (!wasListed || is.Cmp(was) > 0)
	})
}

func maximum(m *policy.Maximum) string {
	switch {
	case m == nil:
		return "none"
	case m.ByCurrency == nil:
		return m.Plain.String()
	}
	var parts []string
	for _, code := range slices.Sorted(maps.Keys(m.ByCurrency)) {
		parts = append(parts, code+": "+m.ByCurrency[code].String())
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

// longer compares durations of which zero is for ever.
func longer(a, b time.Duration) bool { return b != 0 && (a == 0 || a > b) }

func duration(d time.Duration) string {
	if d == 0 {
		return "for ever"
	}
	return document.FormatDuration(d)
}

// compareAction compares the entries that govern the pair's calls. A target, an
// amount or a key that fails stops the call, so each matters even if no rule reads it.
func (c *comparer) compareAction(p pair) {
	old, next := p.old.action, p.next.action
	note := func(as func(string, ...any) Change, format string, args ...any) {
		c.note(as("action %q "+format, append([]any{next.Name}, args...)...).at(old.Pos, next.Pos), p.next)
	}
	changed := func(path ...string) bool { return c.old.definition(old, path, "") != c.next.definition(next, path, "") }
	if old.Effect != next.Effect {
		note(may, "has the effect %s, and had %s", next.Effect, old.Effect)
	}
	if next.Risk.Rank() < old.Risk.Rank() {
		note(widens, "has a lower risk: %s, from %s", next.Risk, old.Risk)
	}
	if old.Target != nil && changed("target") {
		note(may, "works out its target differently")
	}
	if old.Amount != nil && changed("amount") {
		note(may, "works out its amount differently")
	}
	if (old.Amount != nil || old.Currency != nil) && changed("currency") {
		note(may, "has another currency")
	}
	if !schemaWithin(schemaOf(next), schemaOf(old)) {
		note(may, "has an args schema that may accept more")
	}
	switch {
	case old.Once == nil:
	case next.Once == nil:
		note(widens, "is no longer held to once")
	case p.old.key(old.Once.Key, "") != p.next.key(next.Once.Key, ""):
		note(may, "works out its once key differently")
	case longer(old.Once.Within, next.Once.Within):
		note(widens, "can be repeated sooner: once within %s, from %s", duration(next.Once.Within), duration(old.Once.Within))
	}
	switch was, is := old.Permit.MaxExecution, next.Permit.MaxExecution; {
	case is > was:
		note(widens, "has a higher max_execution: %d, from %d", is, was)
	case is < was && len(p.old.limits()) > 0:
		note(may, "has a lower max_execution, so calls fit its limits that did not: %d, from %d", is, was)
	}
	if next.Permit.TTL > old.Permit.TTL {
		note(widens, "has permits that last longer: %s, from %s", duration(next.Permit.TTL), duration(old.Permit.TTL))
	}
	for _, field := range old.Mask {
		if !slices.Contains(next.Mask, field) {
			note(widens, "no longer masks %q", field)
		}
	}
}
