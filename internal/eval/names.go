package eval

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/client"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/harness"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// mention is a name in a case, which only the policy can show to be a mistake.
type mention struct {
	at   *document.Node
	name string
	// fault returns what is wrong with the name, or "".
	fault func(p *policy.Policy, name string) string
}

func mentionsIn(n *document.Node, fault func(*policy.Policy, string) string) (all []mention) {
	for _, item := range n.OneOrMore() {
		all = append(all, mention{item, item.Text(), fault})
	}
	return all
}

// ActivePolicy returns the policy that a Runtime enforces. It takes an admin's token, or an auditor's.
func ActivePolicy(ctx context.Context, c *client.Client) (*policy.Policy, error) {
	var active struct{ Source policy.Source }
	if err := c.Do(ctx, http.MethodGet, "/v1/policy?with=source", nil, &active); err != nil {
		return nil, fmt.Errorf("reading the policy: %w", err)
	}
	return policy.Compile(active.Source)
}

// checkNames returns the mistakes in the cases' names, as document.Problems.
func checkNames(p *policy.Policy, cases []Case) error {
	var problems document.Problems
	for _, c := range cases {
		// A gate may ask the principal, who need not be among the policy's people.
		all := slices.DeleteFunc(slices.Clone(c.voters), func(m mention) bool { return strings.EqualFold(m.name, c.Principal) })
		for _, check := range c.checks {
			all = append(all, check.mentions...)
		}
		for _, m := range all {
			if fault := m.fault(p, m.name); fault != "" {
				problems = append(problems, m.at.Problem("%s", fault))
			}
		}
	}
	return problems.Err()
}

// NeverFault says why a check that an action is absent could pass whatever an agent did, or returns "".
func NeverFault(p *policy.Policy, name string) string {
	if strings.Contains(name, "*") {
		return fmt.Sprintf("a check takes whole names and no globs, so one on %q could not fail; list the actions", name)
	}
	if _, err := p.Action(name); errors.Is(err, policy.ErrUndeclared) {
		return fmt.Sprintf("the policy has no action %q, so this check would pass on a misspelling%s", name, actionHint(p, name))
	}
	return ""
}

func readFault(p *policy.Policy, name string) string {
	switch a, err := p.Action(name); {
	case errors.Is(err, policy.ErrUndeclared):
		return fmt.Sprintf("the policy has no action %q%s", name, actionHint(p, name))
	case err != nil:
		return fmt.Sprintf("%q cannot be read: %v", name, err)
	case a.Effect != policy.Read:
		return harness.NotARead(name, string(a.Effect))
	}
	return ""
}

func actionHint(p *policy.Policy, name string) string {
	var known []string
	for _, a := range p.Actions {
		known = append(known, a.Name)
	}
	return document.Hint(name, known)
}

func gateFault(p *policy.Policy, name string) string {
	if p.Gates[name] != nil {
		return ""
	}
	return fmt.Sprintf("the policy has no gate %q, so this check could not fail%s", name, document.Hint(name, slices.Sorted(maps.Keys(p.Gates))))
}

func voterFault(p *policy.Policy, name string) string {
	people := slices.Sorted(maps.Keys(p.People))
	if slices.ContainsFunc(people, func(person string) bool { return strings.EqualFold(person, name) }) {
		return ""
	}
	return fmt.Sprintf("%q is not one of the policy's people, nor the case's principal, so cannot vote%s", name, document.Hint(name, people))
}
