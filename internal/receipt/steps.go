package receipt

import (
	"cmp"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/gate"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/replay"
	"github.com/runtime-os/runtimeos/internal/view"
)

// progress is where a decision stands, part of the way through its records.
type progress struct {
	prior      int64
	ruling     *entry // the latest
	gates      []gate.Open
	votes      []*entry // those that still count
	executions []string
}

// step checks that a record may follow those before it.
func (c *checker) step(e *entry) error {
	switch first := c.ruling == nil; {
	case first != (e.Kind == ledger.KindDecision):
		return fail(e, "a story begins with its one decision record, and this one does not")
	case e.Prior != c.prior:
		return fail(e, "it follows record %d of the same decision, which the receipt leaves out", e.Prior)
	}
	status := view.Status(e.Status)
	var err error
	switch e.Kind {
	case ledger.KindDecision, ledger.KindRecheck:
		err = c.rule(e)
	case ledger.KindVote:
		err = cmp.Or(c.moves(e, view.Pending, view.Pending, view.Rejected), c.vote(e))
	case ledger.KindEscalation:
		err, c.gates = c.moves(e, view.Pending, view.Pending), record.As[record.Escalation](e.Terms).Gates
	case ledger.KindExecution:
		err = c.execute(e)
	default:
		if status == view.Permitted || status == view.Pending {
			err = fail(e, "a record of this kind cannot make a decision %s", status)
		} else if e.Kind == ledger.KindOutcome && !slices.Contains(c.executions, e.Execution) {
			err = fail(e, "it is the outcome of no execution of this decision")
		}
	}
	c.prior, c.Status = e.Index, cmp.Or(status, c.Status)
	return err
}

// moves requires that a record takes the decision from one status to one of some others.
func (c *checker) moves(e *entry, from view.Status, to ...view.Status) error {
	if c.Status != from || !slices.Contains(to, view.Status(e.Status)) {
		return fail(e, "it cannot take a decision from %s to %s", c.Status, e.Status)
	}
	return nil
}

func (c *checker) execute(e *entry) error {
	if err := c.moves(e, view.Permitted, view.Permitted, view.Used); err != nil {
		return err
	}
	c.executions = append(c.executions, e.Execution)
	if grant := record.As[record.Ruling](c.ruling.Terms).Permit; len(c.executions) > grant.MaxExecution || e.Time.After(grant.Expires) {
		return fail(e, "the permit had lapsed, or had been used as often as it allows")
	}
	return nil
}

// firstStatus is what each verdict makes of a new decision.
var firstStatus = map[string]view.Status{"act": view.Permitted, "ask": view.Pending, "stop": view.Stopped}

func (c *checker) rule(e *entry) error {
	terms, status := record.As[record.Ruling](e.Terms), view.Status(e.Status)
	body, read := e.Body.(*record.RulingBody)
	switch {
	case firstStatus[e.Verdict] == "", read && body.Result.Verdict == 0, status == view.Permitted && (terms.Permit == nil || e.Verdict == "stop"),
		c.ruling == nil && status != firstStatus[e.Verdict]:
		return fail(e, "its status and its permit do not follow from its verdict")
	case c.ruling != nil && c.Status != view.Pending && c.Status != view.Permitted:
		return fail(e, "it checks again a decision that was already %s", c.Status)
	}
	if err := c.derive(e); err != nil {
		return err
	}
	if c.ruling != nil && status == view.Permitted {
		if err := c.permits(e); err != nil {
			return err
		}
	}
	if c.ruling, c.gates = e, terms.Gates; terms.Restart {
		c.votes = nil
	}
	return nil
}

// permits checks a recheck that grants a permit, or lets one stand.
func (c *checker) permits(e *entry) error {
	voted := len(c.votes) > 0 || c.Status == view.Pending
	if !voted && e.Verdict != "act" {
		return fail(e, "it permits a call that asks, and nobody has voted")
	}
	if e.lack() == "" && c.ruling.lack() == "" {
		was, now := record.As[record.RulingBody](c.ruling.Body), record.As[record.RulingBody](e.Body)
		if !was.Input.Signal.Args.Equal(now.Input.Signal.Args) || voted && !decision.Covers(was.Result, now.Result) {
			return fail(e, "it permits another call than the one that was decided, or that voters were shown")
		}
	}
	if c.Status == view.Pending {
		return c.count(e)
	}
	return nil
}

// policy returns the policy that a ruling names, or else why the receipt cannot show it.
func (c *checker) policy(e *entry) (p *policy.Policy, lack string, err error) {
	published := c.byID[e.Policy]
	if lack := published.lack(); lack != "" {
		return nil, "its policy " + lack, nil
	}
	if c.compiled[e.Policy] == nil {
		if c.compiled[e.Policy], err = replay.Policy(published.Record); err != nil {
			return nil, "", fail(published, "%v", err)
		}
	}
	return c.compiled[e.Policy], "", nil
}

func (c *checker) derive(e *entry) error {
	c.Rulings.Of++
	p, lack, err := c.policy(e)
	if own := e.lack(); own != "" {
		lack = "it " + own
	}
	if err != nil {
		return err
	}
	if lack != "" {
		c.cannot(e, "derive again: %s", lack)
		return nil
	}
	switch change, err := replay.Ruling(p, e.Record); {
	case err != nil:
		return err
	case change == nil:
		c.Rulings.Checked++
	case change.CannotTell != "":
		c.cannot(e, "derive again: %s", change.CannotTell)
	default:
		return fail(e, "it says %s, and from what it recorded its policy gives %s: %s", change.Was, change.Now, strings.Join(change.Causes, ", "))
	}
	return nil
}
