// Package policy reads, checks and compiles policy files. A Policy is immutable
// once compiled, and safe for concurrent use.
package policy

import (
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/expr"
)

// Source is every file of a policy, data files too, as UTF-8 text under its
// slash-separated path relative to the policy. It is what the ledger records,
// and all that Compile needs.
type Source struct {
	Documents map[string]string `json:"documents"`
	Data      map[string]string `json:"data,omitempty"`
}

// Policy is a compiled policy.
type Policy struct {
	Version  string // the user's label
	Digest   string // "sha256:" and the hex hash of Source
	Source   Source
	Location *time.Location
	Data     map[string]any // JSON values
	Actions  []*Action      // in the order written
	Agents   map[string]*Agent
	Rules    []*Rule
	Limits   []*Limit
	Gates    map[string]*Gate
	People   map[string]*Person
	Triggers []*Trigger
	Sites    map[string]*Site
	Warnings []document.Problem

	index index
}

// Effect is what an action does to the world.
type Effect string

// The effects.
const (
	Read    Effect = "read"
	Create  Effect = "create"
	Update  Effect = "update"
	Delete  Effect = "delete"
	Execute Effect = "execute"
	Send    Effect = "send"
)

// Risk selects a gate. Low needs none.
type Risk string

// The risks, in rising order.
const (
	Low      Risk = "low"
	Medium   Risk = "medium"
	High     Risk = "high"
	Critical Risk = "critical"
)

// Action is one entry under actions. An omitted expression or template is nil.
type Action struct {
	Name        string // a name or a glob
	Effect      Effect
	Risk        Risk
	Scope       string
	Title       *expr.Template
	Description string
	Args        *Schema // nil leaves it to the upstream's schema
	Facts       []*Fact // a fact comes after those that its expressions read
	Target      *expr.Program
	Amount      *expr.Program
	Currency    *expr.Template
	Trusted     Trust
	Once        *Once
	Permit      Permit
	Editable    []string
	Redact      []string
	Mask        []string
	// Metered says that the policy takes the action for a model's, whose upstream supplies
	// its target and amount. A model of which the policy reads neither is not marked.
	Metered bool
	Pos     document.Position
	// ReadsRun says that its facts, target, amount or currency read run.task or run.cwd.
	ReadsRun bool
}

// Trust says which parts of an action's result give trust.
type Trust struct {
	All    bool
	Fields []string // at any depth
}

// Once makes calls with the same key duplicates of each other.
type Once struct {
	Key    *expr.Program
	Within time.Duration // zero is for ever
}

// Permit shapes the permits of an action. Defaults are filled in.
type Permit struct {
	TTL          time.Duration
	MaxExecution int
}

// FactSource is where a fact comes from.
type FactSource string

// The sources of facts.
const (
	FromCall  FactSource = "call"
	FromLast  FactSource = "last"
	FromApp   FactSource = "app"
	FromEvent FactSource = "event"
)

// Fact is one entry under an action's facts.
type Fact struct {
	Name    string
	Source  FactSource
	Action  string                   // of call and last
	Args    map[string]*expr.Program // of call
	Target  *expr.Program            // of last; nil means any target
	Event   string                   // of event: the type
	Subject *expr.Program            // of event; nil means any subject
	MaxAge  time.Duration            // of event
	Pos     document.Position
}

// Autonomy is how much an agent may do with no person involved.
type Autonomy string

// The degrees of autonomy.
const (
	Bounded    Autonomy = "bounded"
	Supervised Autonomy = "supervised"
	Unattended Autonomy = "unattended"
)

// Agent is one entry under agents.
type Agent struct {
	Name     string
	Owner    string
	Purposes Globs
	Boundary Boundary
	Observe  bool
	Autonomy Autonomy
	Pos      document.Position
}

// Boundary is the only thing that grants.
type Boundary struct {
	Action      Selector
	Prohibited  Selector
	Scope       Globs
	Target      Globs
	AmountLimit *Maximum
	TTL         time.Duration // zero is none
	Ends        time.Time     // expiration.at; zero is never
	DelegateTo  Globs
	Pos         document.Position
}

// Selector selects actions: each entry is a name, a glob or an effect.
type Selector []string

// Globs are patterns. It is nil where the key was omitted.
type Globs []string

// Maximum is one number, or one for each currency.
type Maximum struct {
	Plain      call.Decimal
	ByCurrency map[string]call.Decimal // nil for a plain number
}

// Hold is what a rule that applies, or a limit that is passed, does to a call.
// An Ask has either a Risk or a Gate: the default risk is filled in.
type Hold struct {
	Stop bool
	Risk Risk
	Gate string
}

// Rule is one entry under rules.
type Rule struct {
	ID     string
	Action Selector      // nil is every action
	Agent  Globs         // nil is every agent
	When   *expr.Program // nil always applies
	Unless bool          // When was written as unless
	Hold   Hold
	Reason *expr.Template
	Source string
	Pos    document.Position
}

// Limit is one entry under limits.
type Limit struct {
	ID     string
	Action Selector      // nil is every action
	Agent  Globs         // nil is every agent
	Per    *expr.Program // nil is one total for all
	Window Window
	Counts bool    // it counts calls, and not their amounts
	Max    Maximum // the amount or the count
	Hold   Hold
	Pos    document.Position

	// Meter names what the limit adds up. Limits of any two policies have the same
	// Meter exactly when they total the same calls, in the same way, by the same
	// key. Their ids, maximums and holds play no part.
	Meter string
	// PerID names the per expression, by a short hash of its text. It is "" with no Per.
	PerID string
}

// Window is the period of a limit. Exactly one of its fields is set.
type Window struct {
	Run      bool
	Calendar string // hour, day, week or month
	Rolling  time.Duration
}

// Gate is one entry under gates. Defaults are filled in.
type Gate struct {
	Name         string
	Risk         Risk     // "" for a gate that only rules and limits name
	Approvers    []string // roles, people, or "principal"
	Quorum       int
	Timeout      time.Duration
	Escalate     string
	SelfApproval bool
	Auth         string    // any, oidc, passkey or prompt
	Standing     *Standing // nil allows no standing approval
	Pos          document.Position
}

// Standing caps the standing approvals that a gate accepts.
type Standing struct {
	Within time.Duration
	Count  int      // zero sets no cap
	Amount *Maximum // nil sets no cap
}

// MaxStanding is the longest that a gate may let a standing approval last.
const MaxStanding = 30 * 24 * time.Hour

// Person is one entry under people.
type Person struct {
	ID          string
	Roles       []string
	AmountLimit *Maximum
	Pos         document.Position
}
