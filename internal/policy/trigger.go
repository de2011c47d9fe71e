package policy

import (
	"fmt"
	"slices"

	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/expr"
)

// Trigger is one entry under triggers. It has either an Event or a Schedule, and
// either an Action or a Task.
type Trigger struct {
	ID        string
	Event     Globs // event types
	Schedule  *Schedule
	When      *expr.Program // nil always fires
	Agent     string
	Principal *expr.Template // nil acts for nobody
	Action    string
	Args      map[string]*expr.Program
	Task      *expr.Template
	Pos       document.Position
}

// Trigger returns the trigger with an id, or nil.
func (p *Policy) Trigger(id string) *Trigger {
	if i := slices.IndexFunc(p.Triggers, func(t *Trigger) bool { return t.ID == id }); i >= 0 {
		return p.Triggers[i]
	}
	return nil
}

func (c *compiler) readTrigger(id string, n *document.Node) {
	t := &Trigger{ID: id, Event: n.Get("event").Texts(), Agent: n.Require("agent").Text(), Pos: n.Pos()}
	t.When = c.program(t, n.Get("when"))
	t.Principal = c.template(t, n.Get("principal"))
	switch event, schedule := n.Get("event"), n.Get("schedule"); {
	case event != nil && schedule != nil:
		schedule.Key().Errorf(`it has both "event" and "schedule"; write two triggers`)
	case schedule != nil:
		var err error
		if t.Schedule, err = ParseSchedule(schedule.Text(), c.Location); err != nil && !schedule.Failed() {
			schedule.Errorf("%v", err)
		}
	case len(t.Event) == 0 && !n.Failed():
		n.Errorf(`nothing starts it; add "event" with a type, or "schedule", as in "0 9 * * MON-FRI"`)
	}
	switch propose, run := n.Get("propose"), n.Get("run"); {
	case propose != nil && run != nil:
		run.Key().Errorf(`it has both "propose" and "run"; write two triggers`)
	case propose != nil:
		t.Action, t.Args = propose.Keys(keys["propose"]...).Require("action").Text(), map[string]*expr.Program{}
		for _, e := range propose.Get("args").Entries() {
			t.Args[e.Name] = c.argument(t, e.Value)
		}
	case run != nil:
		t.Task = c.template(t, run.Keys(keys["run"]...).Require("task"))
	case !n.Failed():
		n.Errorf(`it does nothing; add propose: {action: NAME, args: {...}} or run: {task: TEXT}`)
	}
	c.Triggers, c.nodes[t] = append(c.Triggers, t), n
}

// unknownToTrigger suggests only what a trigger can read.
func unknownToTrigger(name string) string {
	if near := document.Suggest(name, []string{"event", "data", "true", "false", "null"}); near != "" {
		return fmt.Sprintf("unknown name %q; did you mean %q?", name, near)
	}
	return fmt.Sprintf(`unknown name %q; write "'%[1]s'" for text, with both pairs of quotes, or event.data.%[1]s for a field of the event`, name)
}

func (c *compiler) checkTrigger(t *Trigger) {
	n := c.nodes[t]
	if at := n.Get("agent"); isGlob(t.Agent) {
		at.Errorf("a trigger acts as one agent, not a glob; name it")
	} else {
		c.checkAgentNames(at)
	}
	for _, e := range c.expressions[t] {
		for _, ref := range e.refs {
			if root := ref.Path[0]; root != "event" && root != "now" && root != "data" {
				e.node.ErrorAt(ref.Offset, "a trigger comes before any call, so it cannot read %s; it reads event, now and data", root)
			}
		}
	}
	c.checkReads(t, nil)
	at := n.Get("propose").Get("action")
	if at == nil || at.Failed() {
		return
	}
	a, err := c.Action(t.Action)
	switch agent := c.Agents[t.Agent]; {
	case isGlob(t.Action):
		at.Errorf("a trigger proposes one action, not a glob; name it")
	case err != nil:
		at.Errorf("%s", c.unknownAction(t.Action))
	case agent != nil && !slices.Contains(c.granted[agent], a):
		at.Errorf("the boundary of %s does not grant %s, so every firing would be stopped; add it there, or name another agent", t.Agent, t.Action)
	default:
		checkGiven(n, at, n.Get("propose").Get("args"), a)
	}
}
