package decision

import (
	"fmt"
	"slices"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// Verdict is ordered by strictness, so combining findings is max.
// The zero value is not a verdict, and nothing treats it as Act.
type Verdict uint8

// The verdicts.
const (
	Act Verdict = iota + 1
	Ask
	Stop
)

var verdictNames = []string{"", "act", "ask", "stop"}

func (v Verdict) String() string { return verdictNames[v] }

// MarshalText implements encoding.TextMarshaler.
func (v Verdict) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (v *Verdict) UnmarshalText(text []byte) error {
	i := slices.Index(verdictNames, string(text))
	if i <= 0 {
		return fmt.Errorf("%q is not a verdict; use act, ask or stop", text)
	}
	*v = Verdict(i) //nolint:gosec // An index into four names.
	return nil
}

// Code says what kind of finding a reason is.
type Code string

// The reason codes.
const (
	CodeHalted        Code = "halted"
	CodeUnknownAction Code = "unknown_action"
	CodeArgs          Code = "args"
	CodeProhibited    Code = "prohibited"
	CodeBoundary      Code = "boundary"
	CodeAmountLimit   Code = "amount_limit"
	CodeExpired       Code = "expired"
	CodePurpose       Code = "purpose"
	CodeRisk          Code = "risk"
	CodeRule          Code = "rule"
	CodeLimit         Code = "limit"
	CodeDuplicate     Code = "duplicate"
	CodeError         Code = "error"
)

// Text is a message in two forms, since an agent may not see facts or data.
type Text struct {
	Full  string `json:"full"`
	Agent string `json:"agent,omitempty"` // set only where it differs from Full
	// Digest is the hash of the whole message, set only where Full was cut short.
	Digest string `json:"digest,omitempty"`
}

// ForAgent returns the form that an agent may see.
func (t Text) ForAgent() string {
	if t.Agent != "" {
		return t.Agent
	}
	return t.Full
}

// Reason is one finding. Its message holds no running total or time, so that it
// changes only when what a voter weighs has changed.
type Reason struct {
	Code    Code      `json:"code"`
	ID      string    `json:"id,omitempty"`
	Verdict Verdict   `json:"verdict"`
	Message Text      `json:"message"`
	Source  string    `json:"source,omitempty"` // the law or document behind a rule
	RetryAt time.Time `json:"retry_at,omitzero"`
	// A reason that asks has either the Risk that it adds or the Gate that it names.
	Risk policy.Risk `json:"risk,omitempty"`
	Gate string      `json:"gate,omitempty"`
}

// Result is a decision. It is stored in the ledger, so its JSON form is part of
// the format.
type Result struct {
	Verdict Verdict `json:"verdict"`
	// Observed is the verdict that an agent in observe mode was let off.
	// The Verdict is then Act, or Ask if the agent is also supervised.
	Observed Verdict `json:"observed,omitempty"`
	// Reasons are sorted: strictest first, then by code and id.
	Reasons  []Reason      `json:"reasons,omitempty"`
	Risk     policy.Risk   `json:"risk,omitempty"`
	Gates    []string      `json:"gates,omitempty"` // sorted; only of an Ask
	Title    Text          `json:"title"`
	Target   string        `json:"target,omitempty"`
	Amount   *call.Decimal `json:"amount,omitempty"`
	Currency string        `json:"currency,omitempty"`
	// OnceKey is nil where the action has no once, or its key was not reached.
	OnceKey *string `json:"once_key,omitempty"`
	// Keys holds the per key of each limit over the call, by the limit's PerID.
	Keys map[string]string `json:"keys,omitempty"`
	// Until is when the first boundary or link behind the call ends, or its ttl
	// would pass. No Ask or permit outlives it. Zero is never.
	Until time.Time `json:"until,omitzero"`
	// Repeats names the earlier decision that this call gets in place of a new one.
	// The Verdict is then Stop, so a caller that overlooks it runs nothing.
	Repeats string `json:"repeats,omitempty"`
}
