package view

// Tool is an action that an upstream offers.
type Tool struct {
	Action   string `json:"action"`
	Upstream string `json:"upstream"`
	Status   string `json:"status" enum:"offered,held" doc:"A tool that has changed is held until an admin accepts the change."`
	Digest   string `json:"digest" doc:"Names its present description and schema."`
	// Difference is set only where the tool is held.
	Difference string `json:"difference,omitempty" doc:"A unified diff from the last accepted definition."`
	// Accepted and Offered are the two sides of Difference.
	Accepted, Offered string `json:"-"`
}

// The statuses of a tool.
const (
	ToolOffered = "offered"
	ToolHeld    = "held"
)
