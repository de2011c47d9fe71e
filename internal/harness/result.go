package harness

import "github.com/runtime-os/runtimeos/client"

// Options say how to run an agent.
type Options struct {
	// Client holds an app's token, an agent's, or a run's. The first, and an agent's
	// with own_runs, open a run; the others work in the run that they are in.
	Client *client.Client
	// Task is the goal. The default is the agent's.
	Task string
	// Principal and Purpose go to the run that is opened.
	Principal, Purpose string
	// Resume is the id of a run to go on with.
	Resume string
	// Wait waits for people. Otherwise an Ask or an unknown outcome ends Run as Waiting.
	Wait bool
	// Env is added to the environment of verify commands.
	Env []string
	// Progress, if set, is told of each step, by one goroutine at a time.
	Progress func(Event)
}

// Status is how far a run has come.
type Status string

// The statuses. Only a saved state is ever Working.
const (
	Working Status = "working"
	Done    Status = "done"
	Waiting Status = "waiting"
	Failed  Status = "failed"
)

// Layer is where a run failed.
type Layer string

// The layers.
const (
	LayerModel        Layer = "model"
	LayerTool         Layer = "tool"
	LayerPolicy       Layer = "policy"
	LayerBudget       Layer = "budget"
	LayerVerification Layer = "verification"
)

// Result is what came of a run.
type Result struct {
	Run    string `json:"run"`
	Status Status `json:"status"`
	Answer string `json:"answer,omitempty"`
	// Verified says that the agent has checks, and that they passed.
	Verified bool `json:"verified"`
	// Layer is set if it failed. Reason says why it failed, or what it waits for.
	Layer  Layer  `json:"layer,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Outage says that it failed because the provider was down or overloaded, and not through the agent.
	Outage bool `json:"outage,omitempty"`
	// Steps counts the model's turns.
	Steps int `json:"steps"`
	// Cost is a decimal, in USD.
	Cost string `json:"cost"`
	// Unpriced counts the model calls that have no price, which Cost lacks.
	Unpriced int `json:"unpriced_calls,omitempty"`
	// Waits are the calls that need a person, if it is Waiting.
	Waits []client.Decision `json:"-"`
	// Decisions are those on the model's tool calls and searches, in order, as they
	// stand at the end. Model calls and verify's reads are left out.
	Decisions []client.Decision `json:"decisions"`
}

// Event is one line of progress.
type Event struct {
	Run  string
	Step int
	// Kind is start, documents, model, tool, wait, reset or verify.
	Kind string
	// Text may hold what a model or a tool wrote.
	Text     string
	Decision string
	// Waits are the calls that need a person, in a wait.
	Waits []client.Decision
}
