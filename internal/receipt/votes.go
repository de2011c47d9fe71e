package receipt

import (
	"cmp"
	"slices"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/gate"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/passkey"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/trace"
	"github.com/runtime-os/runtimeos/internal/view"
)

// vote checks that a vote is its voter's, and on what the ruling showed.
func (c *checker) vote(e *entry) error {
	terms := record.As[record.Vote](e.Terms)
	if terms.Approve != (view.Status(e.Status) == view.Pending) {
		return fail(e, "its status does not follow from the vote")
	}
	c.votes = append(c.votes, e)
	if err := c.standing(e); err != nil {
		return err
	}
	body, ok := e.Body.(*record.VoteBody)
	if !ok {
		c.cannot(e, "check who voted, or any passkey: it %s", e.lack())
		return nil
	}
	if e.lack() == "" && c.ruling.lack() == "" && body.Shown != (&trace.File{Body: record.As[record.RulingBody](c.ruling.Body)}).Shown() {
		return fail(e, "it is a vote on something other than what record %d showed", c.ruling.Index)
	}
	if body.As.Standing != terms.Standing {
		return c.doubt(e, "its leaf and its body name different standing approvals")
	}
	return cmp.Or(c.voter(e, body), c.deputy(e, body), c.signature(e, body))
}

// doubt is a failure, unless redaction may have changed what was compared.
func (c *checker) doubt(e *entry, reason string) error {
	if lack := e.lack(); lack != "" {
		c.cannot(e, "rule out that %s: it %s", reason, lack)
		return nil
	}
	return fail(e, "%s", reason)
}

func (c *checker) voter(e *entry, vote *record.VoteBody) error {
	if vote.As.Standing != "" {
		return nil // No token of theirs was used.
	}
	token := c.find(ledger.KindToken, e.By, e)
	if token == nil {
		return fail(e, "the receipt lacks the token that cast it")
	}
	terms := record.As[record.Token](token.Terms)
	holder, ok := token.Body.(*record.TokenBody)
	switch {
	case vote.As.Auth == gate.Prompt:
		return c.attested(e, vote, terms, holder)
	case terms.Role != call.RolePerson || !terms.Expires.IsZero() && e.Time.After(terms.Expires):
		return fail(e, "the token that cast it was not a person's, or had expired")
	case !ok:
		c.cannot(e, "check whose token cast it: record %d %s", token.Index, token.lack())
	case holder.Name != vote.Voter || terms.Auth != vote.As.Auth || vote.As.For == "" && !slices.Equal(holder.Roles, vote.As.Roles):
		return c.doubt(e, "its voter, their roles or their sign-in are not those of the token that cast it")
	}
	return nil
}

// attested holds a vote from an agent's prompt to the hook's token. The holder may be nil.
func (c *checker) attested(e *entry, vote *record.VoteBody, token *record.Token, holder *record.TokenBody) error {
	if token.Role != call.RoleAgent || !token.OwnRuns || !token.Expires.IsZero() && e.Time.After(token.Expires) {
		return fail(e, "the token that attested it was not a hook's, or had expired")
	}
	if holder != nil && (holder.Principal != vote.Voter || holder.Name != c.ruling.Agent || vote.As.For != "" || len(vote.As.Roles) > 0) {
		return c.doubt(e, "its voter is not the principal of the hook that attested it")
	}
	c.cannot(e, "check that its voter saw a prompt: that is the word of the agent's hook, given after the call had run")
	return nil
}

// deputyship returns the record that let a vote's voter stand in for a person, or nil.
// One whose names are erased will do if there is no other.
func (c *checker) deputyship(e *entry, person string) (found *entry) {
	for _, m := range c.byID {
		terms := record.As[record.Mandate](m.Terms)
		if m.Kind != ledger.KindDeputy || m.Index > e.Index || terms.Holder != record.As[record.Vote](e.Terms).Voter ||
			e.Time.Before(terms.From) || !e.Time.Before(terms.Until) {
			continue
		}
		if m.Body == nil {
			found = m
		} else if record.As[record.DeputyBody](m.Body).Person == person {
			return m
		}
	}
	return found
}

func (c *checker) deputy(e *entry, vote *record.VoteBody) error {
	if vote.As.For == "" {
		return nil
	}
	switch m := c.deputyship(e, vote.As.For); {
	case m == nil:
		return c.doubt(e, "its voter was not that person's deputy at the time")
	case m.Body == nil:
		c.cannot(e, "check whose deputy its voter was: record %d %s", m.Index, m.lack())
	}
	return nil
}

// standing holds a vote to the leaf of the standing approval that cast it.
func (c *checker) standing(e *entry) error {
	vote, ruling := record.As[record.Vote](e.Terms), record.As[record.Ruling](c.ruling.Terms)
	if vote.Standing == "" {
		return nil
	}
	m := c.find(ledger.KindStanding, vote.Standing, e)
	if m == nil && e.Body == nil {
		return nil // A receipt of leaves has no grounds, and the vote is reported as unchecked.
	}
	if m == nil {
		return fail(e, "the receipt lacks the standing approval that cast it")
	}
	terms := record.As[record.Mandate](m.Terms)
	if terms.Person != vote.Voter || m.Agent != c.ruling.Agent || m.Action != c.ruling.Action || terms.Target != ruling.Target || !e.Time.Before(terms.Until) ||
		ruling.Amount != nil && (terms.Total == nil || ruling.Amount.Cmp(*terms.Total) > 0) {
		return fail(e, "the standing approval of record %d does not cover this call", m.Index)
	}
	c.cannot(e, "check how much of its standing approval was left, or for which reasons it was given: that rests on other decisions")
	return nil
}

func (c *checker) signature(e *entry, vote *record.VoteBody) error {
	if !vote.As.Passkey && vote.Key == "" && vote.Assertion == nil {
		return nil
	}
	c.Passkeys.Of++
	key := c.find(ledger.KindPasskey, vote.Key, e)
	if key != nil && key.Body == nil {
		c.cannot(e, "check its passkey: the enrolment, record %d, %s", key.Index, key.lack())
		return nil
	}
	ballot := lifecycle.Ballot{Approve: record.As[record.Vote](e.Terms).Approve, Args: vote.Args}
	if !signed(key, vote.Voter, vote.Assertion, lifecycle.Challenge(e.ID, vote.Shown, ballot)) {
		return c.doubt(e, "it is not signed by its voter's passkey")
	}
	if err := c.enrolment(key); err != nil {
		return err
	}
	if lack := c.ruling.lack(); lack != "" {
		c.cannot(e, "check what its passkey was shown, though the signature holds for this decision: record %d %s", c.ruling.Index, lack)
		return nil
	}
	c.Passkeys.Checked++
	return nil
}

// enrolment checks that each earlier key of a person did vouch for the next.
func (c *checker) enrolment(key *entry) error {
	for {
		body := record.As[record.PasskeyBody](key.Body)
		if body.ProvedBy == "" {
			return nil
		}
		earlier := c.find(ledger.KindPasskey, body.ProvedBy, key)
		if earlier != nil && earlier.Body == nil {
			c.cannot(key, "check the earlier passkey's word for it: record %d %s", earlier.Index, earlier.lack())
			return nil
		}
		if !signed(earlier, body.Person, body.Proof, lifecycle.EnrolmentChallenge(body.Credential)) {
			return fail(key, "the earlier passkey that it names did not vouch for it")
		}
		key = earlier
	}
}

func signed(key *entry, person string, assertion, challenge []byte) bool {
	if key == nil {
		return false
	}
	enrolled := record.As[record.PasskeyBody](key.Body)
	return enrolled.Person == person && passkey.Verifier{}.Verify(enrolled.Credential, assertion, challenge) == nil
}

// count requires that the votes pass every gate, under the policy of the recheck that permits.
func (c *checker) count(e *entry) error {
	c.Quorums.Of++
	p, lack, err := c.policy(e)
	if err != nil {
		return err
	}
	ask, approvers, doubted := c.ballots()
	if doubted != nil && doubted.Body == nil {
		lack = cmp.Or(lack, "a vote "+doubted.lack())
	}
	switch {
	case lack != "":
		c.cannot(e, "count the votes again: %s", lack)
	case gate.Count(p, ask, approvers).Passed:
		c.Quorums.Checked++
	case doubted != nil:
		c.cannot(e, "count the votes again: a vote %s", doubted.lack())
	default:
		return fail(e, "it permits the call, but the votes do not pass its gates")
	}
	return nil
}

// ballots returns what the gates judge, and a vote that is not all there if one is not.
func (c *checker) ballots() (ask gate.Call, approvers []string, doubted *entry) {
	terms := record.As[record.Ruling](c.ruling.Terms)
	ask = gate.Call{Amount: terms.Amount, Currency: terms.Currency, Gates: c.gates}
	for _, e := range c.votes {
		if e.lack() != "" && (doubted == nil || e.Body == nil) {
			doubted = e
		}
		vote := record.As[record.VoteBody](e.Body)
		ask, approvers = ask.With(vote.Voter, vote.As), append(approvers, vote.Voter)
		// Where the ruling is withheld, keyed hashes still show who is its principal.
		if record.As[record.Vote](e.Terms).Voter == terms.Principal {
			ask.Principal = vote.Voter
		} else if m := c.deputyship(e, vote.As.For); m != nil && record.As[record.Mandate](m.Terms).Person == terms.Principal {
			ask.Principal = vote.As.For
		}
	}
	if c.ruling.lack() == "" {
		ask.Principal = record.As[record.RulingBody](c.ruling.Body).Input.Signal.Principal
	}
	return ask, approvers, doubted
}
