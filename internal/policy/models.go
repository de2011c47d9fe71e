package policy

import (
	"slices"

	"github.com/runtime-os/runtimeos/internal/expr"
)

// Only the config says which actions are models, and a policy must load without it.
// This file finds them by how the policy treats them.

// ModelCurrency is the currency of every call to a model.
const ModelCurrency = "USD"

// HasAmount reports whether the action's calls have an amount.
func (a *Action) HasAmount() bool { return a.Amount != nil || a.Metered }

// HasTarget reports whether the action's calls have a target.
func (a *Action) HasTarget() bool { return a.Target != nil || a.Metered }

// MayBeModel reports whether the action is declared as a model's could be: it changes
// nothing that exists, and leaves its target, amount and currency to its upstream.
func (a *Action) MayBeModel() bool {
	return a.Effect != Update && a.Effect != Delete && a.Amount == nil && a.Currency == nil &&
		(a.Target == nil || a.Target.Form() == "args.model") && (a.Args == nil || a.Args.mentions("model"))
}

// findModels marks as Metered the actions without which the policy would not load.
func (c *compiler) findModels() {
	for _, a := range c.Actions {
		c.findModelsRead(a, nil, []*Action{a})
		for _, f := range a.Facts {
			if source, err := c.Action(f.Action); err == nil && f.Source == FromLast && c.nodes[f].Get("target") != nil {
				c.markModels("target", nil, []*Action{source})
			}
		}
	}
	for _, r := range c.Rules {
		c.findModelsRead(r, r.Action, c.selectedBy(r.Action))
	}
	for _, l := range c.Limits {
		actions := c.selectedBy(l.Action)
		c.findModelsRead(l, l.Action, actions)
		if c.nodes[l].Get("amount") == nil {
			continue
		}
		c.markModels("amount", l.Action, actions)
		for _, a := range actions {
			if slices.Contains(l.Action, a.Name) && c.needsLimit(a) {
				c.markModels("amount", nil, []*Action{a})
			}
		}
	}
}

// needsLimit reports whether an unattended agent may do a with no limit that stops it.
func (c *compiler) needsLimit(a *Action) bool {
	return a.Effect != Read && slices.ContainsFunc(c.grantees[a], func(agent *Agent) bool {
		return agent.Autonomy == Unattended && !c.stoppedByLimit(agent, a)
	})
}

func (c *compiler) findModelsRead(owner any, named Selector, actions []*Action) {
	for _, key := range []string{"amount", "target"} {
		if slices.ContainsFunc(c.refsOf(owner), func(ref expr.Ref) bool { return ref.Path[0] == key }) {
			c.markModels(key, named, actions)
		}
	}
}

// markModels handles actions of which some must have an amount or a target. If none
// declares it, the models are those that are named, or else the only one that could be.
func (c *compiler) markModels(key string, named Selector, actions []*Action) {
	if slices.ContainsFunc(actions, func(a *Action) bool { return c.declares(a, key) }) {
		return
	}
	possible := slices.DeleteFunc(slices.Clone(actions), func(a *Action) bool { return !c.mayBeModel(a) })
	for _, a := range possible {
		if !isGlob(a.Name) && (len(possible) == 1 || slices.Contains(named, a.Name)) {
			a.Metered, a.Permit.MaxExecution = true, 1 // A call to a model runs once.
		}
	}
}

// mayBeModel is false also of an action whose amount, target or schema is a mistake.
func (c *compiler) mayBeModel(a *Action) bool {
	return a.MayBeModel() && !c.declares(a, "amount") && c.declares(a, "target") == (a.Target != nil) && c.declares(a, "args") == (a.Args != nil)
}

// has reports whether an action's calls surely have an amount or a target.
func (c *compiler) has(a *Action, key string) bool { return a.Metered || c.declares(a, key) }

// supplied reports whether any of the actions can have an amount or a target. Where only
// a model that the policy does not single out could, it also returns a warning.
func (c *compiler) supplied(key string, actions []*Action) (ok bool, doubt string) {
	if slices.ContainsFunc(actions, func(a *Action) bool { return c.has(a, key) }) {
		return true, ""
	}
	if !slices.ContainsFunc(actions, c.mayBeModel) {
		return false, ""
	}
	return true, noneOf(actions, "declares") + " " + key + `, so only a call to a model has one; declare the model's action by its name and select it so, or add "` + key + `" to the action`
}
