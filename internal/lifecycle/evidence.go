package lifecycle

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
)

// maxResultBytes and store.MaxResults bound what run.results reads under the lock. Past either, or
// past an erased call, the answer is null, so a rule that reads it cannot be evaluated, and applies.
const maxResultBytes = 8 << 20

// state answers a decision's questions from the store.
type state struct {
	*txn
	p         *proposal
	run, home *store.Run
	self      *store.Decision
	locked    bool // it may write, to fire the timers of an earlier decision
}

func (t *txn) state(p *proposal, self *store.Decision, locked bool) *state {
	s := &state{txn: t, p: p, self: self, locked: locked}
	s.run, s.home = t.runOf(p, p.run, locked), t.runOf(p, p.home, locked)
	if p.draft != nil {
		t.place(p)
	}
	return s
}

// runOf returns one of a proposal's runs. A standing run that does not exist yet is
// opened if the lock is held, and is otherwise an empty one.
func (t *txn) runOf(p *proposal, id string, locked bool) *store.Run {
	if id != standing {
		return t.Run(id)
	}
	if run := t.StandingRun(p.by, p.signal.Agent); run != nil {
		return run
	}
	if !locked {
		return &store.Run{}
	}
	return t.openRun(p.signal.Agent, &record.Run{Standing: true}, &record.RunBody{Principal: t.who.Principal})
}

func runID(r *store.Run) string {
	if r == nil {
		return ""
	}
	return r.ID
}

func (s *state) Halts() ([]decision.Halt, error) {
	if len(s.Snapshot().Halts) == 0 {
		return nil, s.Err()
	}
	return s.halts(decision.Agents(s.p.signal), s.p.signal.Action, s.p.signal.Upstream, s.run.ID, runID(s.home)), s.Err()
}

func (s *state) Void() (string, error) {
	if s.self == nil && !s.run.Ended && !s.run.Live(s.Now()) && s.p.delegation == "" {
		return "This run has expired.", s.Err()
	}
	return cmp.Or(s.void(s.p.by, s.p.delegation, s.run, s.home), s.lapsed(s.p.signal.Action)), s.Err()
}

// void says why the authority behind a call is gone, or "".
func (t *txn) void(token, delegation string, runs ...*store.Run) string {
	for _, run := range runs {
		if run != nil && run.Ended {
			return "The call's run was ended."
		}
		if run != nil && run.Erased {
			return "The call's run was erased."
		}
	}
	if t.revoked(token) {
		return "The token that proposed the call was revoked."
	}
	for d := t.Delegation(delegation); d != nil; d = t.Delegation(d.Parent) {
		if d.Revoked || d.Erased || t.revoked(d.By) {
			return fmt.Sprintf("The delegation %s was revoked.", d.ID)
		}
	}
	return ""
}

func (t *txn) voided(d *store.Decision) string {
	return cmp.Or(t.void(d.By, d.Terms.Delegation, t.Run(d.Run), t.Run(d.Terms.Home)), t.lapsed(d.Action))
}

func (s *state) Duplicate(onceKey *string) (*decision.Duplicate, error) {
	signal := s.p.signal
	hash, home := s.callHash(signal), runID(s.home)
	if signal.Execute {
		if d := s.earlier(func() *store.Decision { return s.UnknownHolder(hash) }); d != nil {
			return &decision.Duplicate{Decision: d.ID, Unknown: true}, s.Err()
		}
		if d := s.joined(hash, home); d != nil && s.self == nil && s.p.peer == nil { // Each of a peer's calls is its own.
			unknown := d.Has(call.Unknown) && !d.Terms.Read
			return &decision.Duplicate{Decision: d.ID, Same: !unknown, Unknown: unknown}, s.Err()
		}
	}
	if onceKey == nil {
		return nil, s.Err()
	}
	once := s.onceHash(signal.Action, *onceKey)
	d := s.earlier(func() *store.Decision { return s.OnceHolder(once) })
	if d == nil {
		if held := s.SiteOnceHolder(once); held != nil {
			return &decision.Duplicate{Decision: held.Decision}, s.Err()
		}
		return nil, s.Err()
	}
	unknown := d.Has(call.Unknown)
	same := d.Terms.Call == hash && d.Run == s.run.ID && d.Terms.Home == home && d.Terms.Execute == signal.Execute
	return &decision.Duplicate{Decision: d.ID, Same: same && !unknown && s.self == nil && s.p.peer == nil, Unknown: unknown}, s.Err()
}

// joined returns the decision that an equal gateway call gets, following edits.
func (s *state) joined(hash, home string) *store.Decision {
	d := s.earlier(func() *store.Decision { return s.CallHolder(s.run.ID, home, hash) })
	for d != nil && d.ReplacedBy != "" {
		id := d.ReplacedBy
		d = s.earlier(func() *store.Decision { return s.Decision(id) })
	}
	if d == nil || !d.Joinable(s.Now()) {
		return nil
	}
	return d
}

// earlier returns what find does once that decision's timers have fired, unless it
// is the one being judged.
func (s *state) earlier(find func() *store.Decision) *store.Decision {
	d := find()
	if d != nil && s.locked && s.catchUp(d) {
		d = find()
	}
	if d != nil && s.self != nil && d.ID == s.self.ID {
		return nil
	}
	return d
}

func (s *state) Usage(limit *policy.Limit, key, currency string, charge, maximum call.Decimal) (decision.Usage, error) {
	aside := s.aside(limit, currency)
	demand := store.Demand{Limit: limit, Run: s.run, Currency: currency, Charge: charge, Maximum: maximum.Sub(aside), Except: s.self}
	if limit.Per != nil {
		demand.Key = s.perHash(key)
	}
	usage := s.Tx.Usage(demand)
	if aside.Sign() > 0 {
		usage.Aside = &aside
	}
	return usage, s.Err()
}

func (s *state) Last(action string, target *string) (json.RawMessage, error) {
	hash := ""
	if target != nil {
		hash = s.targetHash(*target)
	}
	d, e := s.Tx.Last(action, hash)
	if d == nil {
		return nil, s.Err()
	}
	last := map[string]any{"at": e.Started, "outcome": e.Outcome}
	// A text has no fields, so a rule that reads any argument of an erased call cannot
	// be evaluated, even with ?. Its time and outcome are permanent, and still hold.
	last["args"] = "erased"
	if body, ok := s.Record(d.Ruling).Body.(*record.RulingBody); ok {
		last["args"] = body.Input.Signal.Args
	}
	return call.Marshal(last)
}

func (s *state) runBody() *record.RunBody {
	if s.run.ID == "" {
		return &record.RunBody{}
	}
	return store.Body[record.RunBody](s.Tx, s.run.Index)
}

func (s *state) Task() (string, error) { return s.runBody().Task, s.Err() }

func (s *state) Cwd() (string, error) { return s.runBody().Cwd, s.Err() }

func (s *state) Tainted() (bool, error) {
	tainted := func(r *store.Run) bool { return r != nil && (r.Tainted || s.LostTaint(r)) }
	return tainted(s.run) || tainted(s.home), s.Err()
}

func (s *state) Trusted(key string) (bool, error) {
	return s.Trusts(s.run, trustHash(s.keys, key)), s.Err()
}

func (s *state) Did(action string) (bool, error) { return s.Tx.Did(s.run, action), s.Err() }

func (s *state) Results(action string) (json.RawMessage, error) {
	type success struct {
		Args   call.Args `json:"args"`
		Result any       `json:"result"`
		At     time.Time `json:"at"`
	}
	if s.SuccessCount(s.run, action) > store.MaxResults {
		return json.RawMessage("null"), s.Err()
	}
	results, size := []success{}, 0
	for found := range s.Successes(s.run, action) {
		r, ruling := s.Record(found.Outcome), s.Record(found.Ruling)
		if r.Erased() || ruling.Erased() {
			return json.RawMessage("null"), s.Err()
		}
		body := record.As[record.OutcomeBody](r.Body)
		item := success{Args: record.As[record.RulingBody](ruling.Body).Input.Signal.Args, At: r.Time}
		size += len(item.Args.Raw())
		if body.Result != nil {
			size += len(body.Result.Raw)
			item.Result, _ = valueSeen(body.Result, body.Mask) // One that cannot be read is null.
		}
		if results = append(results, item); size > maxResultBytes {
			return json.RawMessage("null"), s.Err()
		}
	}
	return call.Marshal(results)
}
