package a2a

import (
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/internal/wire"
)

// The version that the gateway speaks, and the protocol's headers.
const (
	Version          = "1.0"
	HeaderVersion    = "A2A-Version"
	HeaderExtensions = "A2A-Extensions"
)

// The methods that reach an upstream.
const (
	SendMessage          = "SendMessage"
	SendStreamingMessage = "SendStreamingMessage"
	GetTask              = "GetTask"
	CancelTask           = "CancelTask"
	SubscribeToTask      = "SubscribeToTask"
)

// The states of a task.
const (
	Working       = "TASK_STATE_WORKING"
	InputRequired = "TASK_STATE_INPUT_REQUIRED"
	AuthRequired  = "TASK_STATE_AUTH_REQUIRED"
	Completed     = "TASK_STATE_COMPLETED"
	Failed        = "TASK_STATE_FAILED"
	Canceled      = "TASK_STATE_CANCELED"
	Rejected      = "TASK_STATE_REJECTED"
)

// Speaks reports whether a version of the protocol is one that the gateway can relay.
func Speaks(version string) bool { return strings.HasPrefix(version+".", "1.") }

// State returns the state of a task or of a status update.
func State(o wire.Object) string { return o.Object("status").Text("state") }

// Ended reports whether a task in this state never changes again.
func Ended(state string) bool {
	return slices.Contains([]string{Completed, Failed, Canceled, Rejected}, state)
}

// Rests reports whether a task in this state has ended, or waits for its caller.
func Rests(state string) bool { return Ended(state) || state == InputRequired || state == AuthRequired }
