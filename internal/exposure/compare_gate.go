package exposure

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// principal is the approver that stands for the person whom an agent acts for.
const principal = "principal"

// heirsOf matches old gates to new ones: by name, then by risk, then by their
// settings. No two have the same heir, since each gate needs votes of its own.
func heirsOf(old, next *policy.Policy) map[string]*policy.Gate {
	heirs, taken := map[string]*policy.Gate{}, map[*policy.Gate]bool{}
	for _, matches := range []func(was, is *policy.Gate) bool{
		func(was, is *policy.Gate) bool { return was.Name == is.Name },
		func(was, is *policy.Gate) bool { return was.Risk != "" && was.Risk == is.Risk },
		func(was, is *policy.Gate) bool {
			return was.Quorum == is.Quorum && slices.Equal(voters(old, was), voters(next, is))
		},
	} {
		for _, name := range slices.Sorted(maps.Keys(old.Gates)) {
			for _, other := range slices.Sorted(maps.Keys(next.Gates)) {
				if is := next.Gates[other]; heirs[name] == nil && !taken[is] && matches(old.Gates[name], is) {
					heirs[name], taken[is] = is, true
				}
			}
		}
	}
	return heirs
}

// voters returns the ids of the people whom a gate names, sorted.
func voters(p *policy.Policy, g *policy.Gate) (ids []string) {
	for _, id := range slices.Sorted(maps.Keys(p.People)) {
		if slices.ContainsFunc(g.Approvers, func(who string) bool {
			return who != principal && (who == id || slices.Contains(p.Roles(id), who))
		}) {
			ids = append(ids, id)
		}
	}
	return ids
}

func (c *comparer) compareGates() {
	for _, name := range slices.Sorted(maps.Keys(c.old.p.Gates)) {
		old, next := c.old.p.Gates[name], c.heirs[name]
		if other := c.next.p.GateFor(old.Risk); other != nil && other != next {
			c.note(may("%s risk goes to the gate %q, and went to %q", old.Risk, other.Name, name).at(old.Pos, other.Pos))
		}
		if next != nil {
			c.compareGate(old, next)
		}
	}
}

func (c *comparer) compareGate(old, next *policy.Gate) {
	note := func(as func(string, ...any) Change, format string, args ...any) {
		c.note(as("gate %q "+format, append([]any{next.Name}, args...)...).at(old.Pos, next.Pos))
	}
	if next.Quorum < old.Quorum {
		note(widens, "has a lower quorum: %d, from %d", next.Quorum, old.Quorum)
	}
	had := voters(c.old.p, old)
	added := slices.DeleteFunc(voters(c.next.p, next), func(id string) bool { return has(had, id) })
	if !slices.Contains(old.Approvers, principal) {
		if slices.Contains(next.Approvers, principal) {
			added = append(added, "the principal")
		} else if next.SelfApproval && !old.SelfApproval {
			note(widens, "allows self_approval")
		}
	}
	if len(added) > 0 {
		note(widens, "has more approvers: %s", strings.Join(added, ", "))
	} else if roles := c.newRoles(old, next); len(roles) > 0 {
		note(may, "names more roles, which an identity provider may give to anyone: %s", strings.Join(roles, ", "))
	}
	if next.Auth != old.Auth && (old.Auth == "oidc" || old.Auth == "passkey" || next.Auth == "prompt") {
		note(may, "takes votes another way: auth is %s, and was %s", next.Auth, old.Auth)
	}
	if next.Standing != nil && !reflect.DeepEqual(next.Standing, old.Standing) {
		note(may, "allows standing approvals that it did not")
	}
	if next.Timeout > old.Timeout {
		note(widens, "keeps an Ask open longer: %s, from %s", duration(next.Timeout), duration(old.Timeout))
	}
	if heir := c.heirs[old.Escalate]; next.Escalate != "" && (heir == nil || heir.Name != next.Escalate) {
		note(may, "now escalates to %q", next.Escalate)
	}
}

// newRoles returns the roles that only next names, less those that were renamed: the
// same people hold them as held one that it no longer names.
func (c *comparer) newRoles(old, next *policy.Gate) []string {
	holders := func(p *policy.Policy, role string) []string {
		return voters(p, &policy.Gate{Approvers: []string{role}})
	}
	return slices.DeleteFunc(slices.Clone(next.Approvers), func(role string) bool {
		now := holders(c.next.p, role)
		return role == principal || c.next.p.People[role] != nil || slices.ContainsFunc(old.Approvers, func(was string) bool {
			return was == role || c.old.p.People[was] == nil && !slices.Contains(next.Approvers, was) && now != nil && slices.Equal(now, holders(c.old.p, was))
		})
	})
}

// comparePeople compares what each person may approve. Someone who is not listed
// can still be a principal, and then has no amount_limit.
func (c *comparer) comparePeople() {
	asksPrincipal := slices.ContainsFunc(slices.Collect(maps.Values(c.next.p.Gates)), func(g *policy.Gate) bool {
		return slices.Contains(g.Approvers, principal)
	})
	for _, id := range slices.Sorted(maps.Keys(c.old.p.People)) {
		switch old, next := c.old.p.People[id], c.next.p.People[id]; {
		case next != nil && higher(next.AmountLimit, old.AmountLimit, OtherCurrency):
			c.note(widens("%q has a higher amount_limit: %s, from %s", id, maximum(next.AmountLimit), maximum(old.AmountLimit)).at(old.Pos, next.Pos))
		case next == nil && old.AmountLimit != nil && asksPrincipal:
			c.note(widens("%q is no longer listed, and so has no amount_limit as a principal", id).at(old.Pos, document.Position{}))
		}
	}
}
