package lifecycle

import (
	"slices"
	"strconv"
	"time"

	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

// subject is what an erasure must know of a record that is no part of a decision.
type subject struct {
	people           []string // keyed hashes of those whom it names
	target, decision string
	run              *store.Run
	// inForce says what must happen before it can go, if anything must.
	inForce string
	// ended says that an end record tells its age. Otherwise last does.
	ended bool
	last  time.Time
}

func (t *txn) subject(r record.Record) subject {
	s := subject{last: r.Time}
	var names []string
	var expires time.Time
	need := func(inForce bool, what string) {
		if inForce {
			s.inForce = what
		}
	}
	switch body := r.Body.(type) {
	case *record.TokenBody:
		token := t.Token(r.ID)
		names, s.run, s.ended, expires = []string{body.Name, body.Principal}, t.Run(token.Run), token.Revoked, token.Expires
		need(t.inForce(token) && s.run == nil, "The token is in force; revoke it first.")
		need(t.inForce(token) && s.run != nil, "Its run is open; end it first.")
	case *record.RunBody:
		s.run = t.Run(r.ID)
		names, s.ended, expires = []string{body.Principal}, s.run.Ended && r.Kind == ledger.KindRun, s.run.Expires
		need(t.usable(s.run), "The run is open; end it first.")
	case *record.DelegationBody:
		d := t.Delegation(r.ID)
		names, s.run, s.ended, expires = []string{body.Link.From}, t.Run(d.Run), d.Revoked, d.Expires
		need(t.void("", r.ID, s.run) == "" && (expires.IsZero() || expires.After(t.Now())), "The delegation is in force; revoke it first.")
	case *record.PasskeyBody, *record.DeputyBody, *record.StandingBody:
		m := t.Mandate(r.ID)
		s.people, s.target, s.decision = []string{m.Person, m.Holder}, m.Target, record.As[record.StandingBody](body).Decision
		s.ended, expires = m.Ended, m.Until
		need(m.Live(t.Now()), "It is in force; end it first.")
	case *record.HoldBody:
		terms := record.As[record.Hold](r.Terms)
		s.people, s.target, s.ended = []string{terms.Principal}, terms.Target, t.Hold(r.ID) == nil
		need(!s.ended, "The hold is in force; release it first.")
	case *record.Note:
		if names = []string{body.By}; r.Kind == ledger.KindHalt {
			s.ended = !slices.ContainsFunc(t.Snapshot().Halts, func(h *store.Halt) bool { return h.ID == r.ID })
			need(!s.ended, "The halt is in force; resume first.")
		}
	default:
		s.inForce = "Policies and tools are never erased, since the state is rebuilt from them."
	}
	for _, name := range names {
		if name != "" {
			s.people = append(s.people, t.personHash(name))
		}
	}
	if !expires.IsZero() && !expires.After(t.Now()) {
		s.ended, s.last = false, expires
	}
	if s.run != nil {
		s.last = latest(s.last, s.run.Active)
	}
	return s
}

// usable reports whether a call can still be made in a run by its own token.
func (t *txn) usable(run *store.Run) bool {
	if !run.Live(t.Now()) || t.revoked(run.By) {
		return false
	}
	return !run.Standing || t.inForce(t.Token(run.By))
}

func (s *selection) visitOther(t *txn, stored ledger.Record, leaf ledger.Leaf) error {
	if stored.Body.JSON == nil {
		return nil
	}
	r, err := record.Decode(stored)
	if err != nil {
		return err
	}
	switch about := t.subject(r); {
	case s.byAge():
		if about.inForce == "" && !about.ended {
			s.takeOther(t, r, "It is old enough.")
		}
		if index, ok := indexOf(r.ID); r.Kind == ledger.KindEnd && ok {
			if ended := t.Record(index); ended.Body != nil && t.subject(ended).ended {
				s.takeOther(t, ended, "It ended long enough ago.")
			}
		}
	case s.Run != "" && about.run != nil && about.run.ID == s.Run:
		s.takeOther(t, r, "It belongs to the run.")
	case s.principal != "" && slices.Contains(about.people, s.principal):
		s.takeOther(t, r, "It names the principal.")
	case s.target != "" && about.target == s.target:
		s.takeOther(t, r, "It has the target.")
	case s.seen[about.decision]:
		s.takeOther(t, r, "It was given on a call that is erased.")
	case s.asked.InJSON(stored.Body.JSON):
		s.takeOther(t, r, "It mentions the value.")
	case s.named.InJSON(stored.Body.JSON):
		item := describeOther(r, "It mentions the value.")
		if _, seen := s.seen[item.ID]; !seen {
			s.mentions[keyOf(item)] = item
		}
	}
	return nil
}

func keyOf(item view.Erasable) string {
	if item.ID != "" {
		return item.ID
	}
	return strconv.FormatInt(item.LedgerIndex, 10)
}

// indexOf returns the index of the record that made an id of any kind.
func indexOf(id string) (int64, bool) {
	return record.Prefix(id[:min(len(id), len(record.RunID))]).Index(id)
}

func describeOther(r record.Record, why string) view.Erasable {
	item := view.Erasable{ID: r.ID, Kind: string(r.Kind), Action: r.Action, LedgerIndex: r.Index, Time: r.Time, Why: why}
	if r.Kind == ledger.KindEnd || r.Kind == ledger.KindMessage {
		item.ID = "" // That is the id of what it ended, or of its run.
	}
	return item
}

// takeOther selects a record that is no part of a decision. A run brings the
// decisions that copied its task.
func (s *selection) takeOther(t *txn, r record.Record, why string) {
	item, about := describeOther(r, why), t.subject(r)
	if _, seen := s.seen[item.ID]; seen || s.young(about.last) {
		return
	}
	obstacle := s.keepsOther(t, r, about)
	if obstacle == "" && !s.byAge() && r.Kind == ledger.KindRun && record.As[record.RunBody](r.Body).Task != "" {
		for d := t.Decision(about.run.Last); d != nil; d = t.Decision(d.Previous) {
			if slices.ContainsFunc([]int64{d.Index, d.Ruling}, func(index int64) bool {
				return store.Body[record.RulingBody](t.Tx, index).Input.Evidence.Task != nil
			}) {
				s.takeDecision(t, d, "It holds a copy of its run's task.")
			}
		}
	}
	s.take(item, []int64{r.Index}, obstacle)
}

// keepsOther says why a record cannot be erased yet, or "".
func (s *selection) keepsOther(t *txn, r record.Record, about subject) string {
	if hold := s.held([]string{about.decision}, about.target, about.people); hold != "" {
		return hold
	}
	if about.inForce != "" {
		return about.inForce
	}
	if r.Kind == ledger.KindPasskey && len(s.holds) > 0 {
		return "The legal hold " + s.holds[0].ID + " may cover a vote that it signed."
	}
	if about.run != nil {
		for d := t.Decision(about.run.Last); d != nil; d = t.Decision(d.Previous) {
			if hold := s.holdOn(d); hold != "" {
				return hold
			}
			if d.Open() {
				return "Its run has a call that is still open: " + d.ID + "."
			}
		}
	}
	return s.underAge(about.last)
}
