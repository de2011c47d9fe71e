package policy

import (
	"cmp"
	"time"

	"github.com/runtime-os/runtimeos/internal/document"
)

const (
	defaultGateTimeout = 24 * time.Hour
	principal          = "principal"
)

func (c *compiler) readAgent(name string, n *document.Node) {
	n.Keys(keys["agent"]...)
	a := &Agent{
		Name:     name,
		Owner:    n.Get("owner").Text(),
		Purposes: n.Get("purposes").Texts(),
		Boundary: readBoundary(n.Get("boundary"), c.Location),
		Observe:  n.Get("mode").Choice("enforce", "observe") == "observe",
		Autonomy: cmp.Or(Autonomy(n.Get("autonomy").Choice("bounded", "supervised", "unattended")), Bounded),
		Pos:      n.Key().Pos(),
	}
	if isGlob(name) {
		n.Key().Errorf("an agent's name cannot be a glob; declare each agent, and share a boundary with a YAML anchor")
	}
	c.Agents[name], c.agents, c.nodes[a] = a, append(c.agents, a), n
}

func (c *compiler) readGate(name string, n *document.Node) {
	n.Keys(keys["gate"]...)
	g := &Gate{
		Name:         name,
		Risk:         readAskRisk(n.Get("risk")),
		Approvers:    n.Require("approvers").Texts(),
		Quorum:       positiveInt(n.Get("quorum")),
		Timeout:      positiveDuration(n.Get("timeout"), defaultGateTimeout),
		Escalate:     n.Get("escalate").Text(),
		SelfApproval: n.Get("self_approval").Bool(),
		Auth:         cmp.Or(n.Get("auth").Choice("any", "oidc", "passkey", "prompt"), "any"),
		Pos:          n.Key().Pos(),
	}
	if at := n.Get("standing"); at != nil {
		if g.Standing = readStanding(at); g.Auth == "passkey" {
			at.Key().Errorf("a gate with auth: passkey needs a signature for each call; remove standing, or use another auth")
		}
	}
	if at := n.Get("approvers"); len(g.Approvers) == 0 && !at.Failed() {
		at.Errorf("nobody can approve; list roles, people or principal")
	}
	if other := c.index.gates[g.Risk]; other != nil {
		n.Get("risk").Errorf("gate %q at %s already has the risk %s; remove it from one, and name that gate in its rules", other.Name, other.Pos, g.Risk)
	} else if g.Risk != "" {
		c.index.gates[g.Risk] = g
	}
	c.Gates[name], c.gates, c.nodes[g] = g, append(c.gates, g), n
}

func readStanding(n *document.Node) *Standing {
	n.Keys(keys["standing"]...)
	s := &Standing{Within: positiveDuration(n.Require("within"), 0)}
	if s.Within > MaxStanding {
		n.Get("within").Errorf("a standing approval lasts at most 30d; for longer, change the rule")
	}
	if count := n.Get("count"); count != nil {
		s.Count = positiveInt(count)
	}
	if amount := n.Get("amount"); amount != nil {
		s.Amount = new(readMaximum(amount))
	}
	return s
}

func readAskRisk(n *document.Node) Risk {
	r := readRisk(n)
	if r == Low {
		n.Errorf("nobody is asked at low risk; use medium, high or critical")
		return ""
	}
	return r
}

func (c *compiler) readPerson(id string, n *document.Node) {
	n.Keys(keys["person"]...)
	p := &Person{ID: id, Roles: n.Get("roles").Texts(), AmountLimit: readAmountLimit(n.Get("amount_limit")), Pos: n.Key().Pos()}
	c.People[id], c.people, c.nodes[p] = p, append(c.people, p), n
}
