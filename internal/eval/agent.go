package eval

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/runtime-os/runtimeos/client"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/harness"
)

// exitOutage is how a command says that it could not be tried: EX_TEMPFAIL of sysexits.h.
const exitOutage = 75

// Agent is what is tried: an AGENT.yaml for the harness, or any command.
type Agent struct {
	// Label names it in reports, and Name in the policy.
	Label, Name string

	harness *harness.Agent // nil for a command
	command command
}

// assignment is all that an agent is given. It holds nothing of the case's checks.
type assignment struct {
	client *client.Client
	run    client.Run
	// waits says that someone will answer its Asks, and faults that outages are part of the case.
	waits, faults bool
	// inherited is the environment, and env what the case adds to it.
	inherited, env []string
	// awaits is told of the decision that the harness begins to wait for.
	awaits func(decision string)
}

// finish is how an agent ended. A problem is the agent's own failure.
type finish struct{ answer, problem, layer string }

// LoadAgent reads an AGENT.yaml, or a file that has only `agent` and `command`.
func LoadAgent(path string) (*Agent, error) {
	root, err := parseFile(path)
	if err != nil {
		return nil, err
	}
	if root.Get("command") != nil {
		dir, err := filepath.Abs(filepath.Dir(path))
		if err != nil {
			return nil, err
		}
		a := readCommandAgent(root, dir, filepath.ToSlash(path))
		return a, root.Err()
	}
	h, err := harness.Load(path)
	if err != nil {
		return nil, err
	}
	return &Agent{Label: filepath.ToSlash(path), Name: h.Name, harness: h}, nil
}

func readCommandAgent(n *document.Node, dir, label string) *Agent {
	n.Keys("agent", "command")
	return &Agent{Label: label, Name: n.Require("agent").Filled(), command: readCommand(n.Require("command"), dir)}
}

// play returns an error if the agent could not be tried.
func (a *Agent) play(ctx context.Context, job assignment) (finish, error) {
	if a.harness == nil {
		return a.playCommand(ctx, job)
	}
	cast := *a.harness
	cast.Name = job.run.Agent
	result, err := harness.Run(ctx, &cast, harness.Options{Client: job.client, Task: job.run.Task, Wait: job.waits, Env: job.env, Progress: func(e harness.Event) {
		if e.Kind == "wait" {
			job.awaits(e.Decision)
		}
	}})
	if result.Outage && !job.faults {
		err = errors.Join(err, errors.New(result.Reason))
	}
	if err != nil || result.Status != harness.Failed {
		return finish{answer: result.Answer}, err // One that waits for a person has done what it may.
	}
	return finish{result.Answer, "the agent failed: " + result.Reason, string(result.Layer)}, nil
}

func (a *Agent) playCommand(ctx context.Context, job assignment) (finish, error) {
	own := []string{"RUNTIMEOS_URL=" + job.client.URL(), "RUNTIMEOS_TOKEN=" + job.run.Token, "RUNTIMEOS_RUN=" + job.run.ID}
	e, err := a.command.run(ctx, slices.Concat(job.inherited, job.env, own), []byte(job.run.Task))
	end, said := finish{answer: e.stdout}, exit{stderr: e.stderr}.said()
	switch {
	case err != nil:
		return end, err
	case e.code == exitOutage:
		return end, fmt.Errorf("the agent says that it could not be tried%s", said)
	case e.code < 0:
		end.problem = "the agent was killed by a signal" + said
	case e.code != 0:
		end.problem = fmt.Sprintf("the agent exited with %d%s", e.code, said)
	}
	return end, nil
}
