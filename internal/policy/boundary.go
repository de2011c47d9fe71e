package policy

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/expr"
)

// For returns the maximum in a currency. It is false for one that is not listed,
// and for a nil Maximum.
func (m *Maximum) For(currency string) (call.Decimal, bool) {
	if m == nil {
		return call.Decimal{}, false
	}
	if m.ByCurrency == nil {
		return m.Plain, true
	}
	d, ok := m.ByCurrency[currency]
	return d, ok
}

// ParseBoundary reads a boundary from JSON in the policy file's shape. It
// refuses unknown keys, and null for any value.
func ParseBoundary(data []byte) (Boundary, error) {
	value, err := call.Parse(data)
	if err != nil {
		return Boundary{}, fmt.Errorf("boundary: %w", err)
	}
	if _, ok := value.(map[string]any); !ok {
		return Boundary{}, errors.New(`a boundary must be a JSON object, such as {"action": ["read"]}`)
	}
	n := document.FromJSON(value)
	b := readBoundary(n, time.UTC)
	b.Pos = document.Position{}
	var messages []string
	for _, p := range n.Problems() {
		messages = append(messages, p.Message)
	}
	if messages != nil {
		return Boundary{}, errors.New("boundary: " + strings.Join(messages[:min(len(messages), 5)], ". "))
	}
	return b, nil
}

// UnmarshalJSON implements json.Unmarshaler with ParseBoundary.
func (b *Boundary) UnmarshalJSON(data []byte) (err error) {
	*b, err = ParseBoundary(data)
	return err
}

// MarshalJSON writes the policy file's shape. An empty list stays an empty list,
// since it allows nothing, where an omitted one may allow all.
func (b Boundary) MarshalJSON() ([]byte, error) {
	type amountLimit struct {
		Max any `json:"max"`
	}
	type expiration struct {
		TTL string    `json:"ttl,omitzero"`
		At  time.Time `json:"at,omitzero"`
	}
	out := struct {
		Action      Selector     `json:"action,omitzero"`
		Prohibited  Selector     `json:"prohibited,omitzero"`
		Scope       Globs        `json:"scope,omitzero"`
		Target      Globs        `json:"target,omitzero"`
		AmountLimit *amountLimit `json:"amount_limit,omitzero"`
		Expiration  expiration   `json:"expiration,omitzero"`
		DelegateTo  Globs        `json:"delegate_to,omitzero"`
	}{Action: b.Action, Prohibited: b.Prohibited, Scope: b.Scope, Target: b.Target, DelegateTo: b.DelegateTo}
	if b.AmountLimit != nil {
		out.AmountLimit = &amountLimit{b.AmountLimit.value()}
	}
	if b.TTL != 0 {
		out.Expiration.TTL = document.FormatDuration(b.TTL)
	}
	out.Expiration.At = b.Ends.UTC()
	return call.Marshal(out)
}

func (m *Maximum) value() any {
	if m.ByCurrency == nil {
		return m.Plain.Number()
	}
	each := map[string]any{}
	for currency, d := range m.ByCurrency {
		each[currency] = d.Number()
	}
	return each
}

func readBoundary(n *document.Node, loc *time.Location) Boundary {
	n.Keys(keys["boundary"]...)
	expiration := settings(n.Get("expiration"), "expiration")
	return Boundary{
		Action:      n.Get("action").Texts(),
		Prohibited:  n.Get("prohibited").Texts(),
		Scope:       n.Get("scope").Texts(),
		Target:      n.Get("target").Texts(),
		AmountLimit: readAmountLimit(n.Get("amount_limit")),
		TTL:         positiveDuration(expiration.Get("ttl"), 0),
		Ends:        readEnd(expiration.Get("at"), loc),
		DelegateTo:  n.Get("delegate_to").Texts(),
		Pos:         n.Key().Pos(),
	}
}

// readEnd refuses the zero time, which would mean never.
func readEnd(n *document.Node, loc *time.Location) time.Time {
	t := n.Time(loc).UTC()
	if !n.Failed() && (t.Year() < 1970 || t.Year() > 9999) {
		n.Errorf("the year must be from 1970 to 9999")
	}
	return t
}

func readAmountLimit(n *document.Node) *Maximum {
	if n == nil {
		return nil
	}
	if n.Kind() == document.Scalar {
		n.Errorf("write this as amount_limit: {max: %s}", call.Shorten(n.Text(), 40))
		return nil
	}
	m := readMaximum(n.Keys(keys["amount_limit"]...).Require("max"))
	return &m
}

func readMaximum(n *document.Node) Maximum {
	number := func(n *document.Node) call.Decimal {
		d := n.Decimal()
		if d.Sign() < 0 {
			n.Errorf("a maximum cannot be negative; write 0 to allow nothing")
		} else if !n.Failed() && strings.HasSuffix(n.Text(), ".000") {
			n.Errorf("%s could be %s or %[2]s000; write one of those", n.Text(), d)
		} else if err := expr.CheckThousands(n.Text()); err != nil && !n.Failed() {
			n.Errorf("%v", err)
		}
		return d
	}
	if n.Kind() != document.Map {
		return Maximum{Plain: number(n)}
	}
	m := Maximum{ByCurrency: map[string]call.Decimal{}}
	for _, e := range n.Entries() {
		m.ByCurrency[e.Name] = number(e.Value)
	}
	if len(m.ByCurrency) == 0 {
		n.Errorf("no currency is listed; write a number, or one for each currency, as in {EUR: 500, USD: 550}")
	}
	return m
}
