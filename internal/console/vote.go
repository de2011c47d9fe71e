package console

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
)

func (c *Console) vote(r *request) error {
	id := r.PathValue("id")
	ballot, err := c.ballot(r)
	if err != nil {
		return c.refuseInPlace(r, err)
	}
	ballot.Careful = true
	d, err := c.rt.Vote(r.Context(), r.voter(), id, ballot)
	if err != nil {
		return c.refuseInPlace(r, err)
	}
	return r.leave(d.ID)
}

// challenge answers with what a passkey must sign for the same form to be a vote.
func (c *Console) challenge(r *request) error {
	ballot, err := c.ballot(r)
	reply := map[string]string{}
	words, status, isRefusal := refused(err)
	switch {
	case err == nil:
		status = http.StatusOK
		reply["challenge"] = base64.RawURLEncoding.EncodeToString(lifecycle.Challenge(r.PathValue("id"), ballot.Shown, ballot))
	case isRefusal:
		reply["detail"] = words
	default:
		return err
	}
	r.w.Header().Set("Content-Type", "application/json")
	r.w.WriteHeader(status)
	return json.NewEncoder(r.w).Encode(reply)
}

// ballot reads a card's form. Its button says approve, reject, edit or standing.
func (c *Console) ballot(r *request) (b lifecycle.Ballot, err error) {
	d, err := c.rt.Decision(r.Context(), r.reader(), r.PathValue("id"), 0)
	if err != nil {
		return b, err
	}
	form := r.PostForm
	button := form.Get("vote")
	b = lifecycle.Ballot{Approve: button != "reject", Comment: strings.TrimSpace(typedText(form, "comment")), Shown: form.Get("shown")}
	if signed := form.Get("passkey"); signed != "" {
		b.Passkey = json.RawMessage(signed)
	}
	switch {
	case !slices.Contains([]string{"approve", "reject", "edit", "standing"}, button) || b.Shown == "":
		return b, invalid("The form did not say how you vote, or on what. Look at the call, and vote again.")
	case b.Passkey != nil && !json.Valid(b.Passkey):
		return b, invalid("The passkey's answer was damaged. Vote again.")
	case !b.Approve:
		return b, nil
	}
	b.Args, err = edited(d.Signal.Args, c.insight.ArgumentTypes(d.Signal.Action), form)
	switch {
	case err != nil:
	case button == "edit" && b.Args == nil:
		err = invalid("You changed nothing. Change an argument, or choose Approve.")
	case button != "edit" && b.Args != nil:
		err = invalid("You changed an argument, so nothing was approved. Choose “Approve with changes”, or undo the change.")
	case button == "standing":
		b.Standing, err = standingRequest(form)
	}
	return b, err
}

func standingRequest(form url.Values) (s *lifecycle.StandingRequest, err error) {
	s = &lifecycle.StandingRequest{}
	if s.Count, err = strconv.Atoi(strings.TrimSpace(form.Get("count"))); err != nil || s.Count < 1 {
		return nil, invalid("The number of calls must be a whole number, 1 or more.")
	}
	if text := strings.TrimSpace(form.Get("total")); text != "" {
		total, err := call.ParseDecimal(text)
		if err != nil {
			return nil, invalid("The total must be a number, such as 1250.50, with no commas or currency.")
		}
		s.Total = &total
	}
	if s.Within, err = document.ParseDuration(strings.TrimSpace(form.Get("within"))); err != nil {
		return nil, invalid("Say for how long, such as 30m, 8h or 2d.")
	}
	return s, nil
}

// Suggested returns a modest standing approval for the form to begin with.
func (c *card) Suggested() lifecycle.StandingRequest {
	caps, s := c.Options.Standing, lifecycle.StandingRequest{Count: 3}
	if caps.Count > 0 {
		s.Count = min(s.Count, caps.Count)
	}
	if amount, err := call.ParseDecimal(c.Context.Amount); err == nil {
		s.Total = new(amount.Mul(call.DecimalOf(int64(s.Count))))
		if most, err := call.ParseDecimal(caps.Amount); err == nil && most.Cmp(*s.Total) < 0 {
			s.Total = &most
		}
	}
	return s
}

// Periods returns the lengths of time that a standing approval may be given for, shortest first.
func (c *card) Periods() (periods []period) {
	longest := c.Options.Standing.Within
	for _, d := range []time.Duration{15 * time.Minute, time.Hour, 4 * time.Hour, 24 * time.Hour, 7 * 24 * time.Hour} {
		if d < longest {
			periods = append(periods, period(d))
		}
	}
	return append(periods, period(longest))
}

type period time.Duration

func (p period) Value() string { return strconv.Itoa(int(time.Duration(p).Seconds())) + "s" }
func (p period) Words() string { return spoken(time.Duration(p)) }

func (c *Console) settle(r *request) error {
	card, _, err := c.rt.Card(r.Context(), r.callers(), r.PathValue("id"))
	if err != nil {
		return err
	}
	execution, outcome := r.PostFormValue("execution"), call.Outcome(r.PostFormValue("outcome"))
	switch {
	case outcome != call.Succeeded && outcome != call.Failed:
		return c.refuseInPlace(r, invalid("Say whether it happened or not."))
	case !slices.Contains(card.Unsettled, execution):
		return c.refuseInPlace(r, &lifecycle.Refusal{Code: lifecycle.CodeConflict, Message: "This no longer waits to be settled, so your word was not recorded."})
	}
	// The person's name is the better record, where they may settle it.
	_, err = c.rt.Report(r.Context(), r.voter(), execution, lifecycle.Report{Outcome: outcome})
	if _, status, _ := refused(err); status == http.StatusForbidden && r.actor().Token != r.voter().Token {
		_, err = c.rt.Report(r.Context(), r.actor(), execution, lifecycle.Report{Outcome: outcome})
	}
	if err != nil {
		return c.refuseInPlace(r, err)
	}
	return r.leave(card.ID)
}

// leave returns to where a card's form was, which then says what became of the decision.
func (r *request) leave(id string) error {
	if r.PostFormValue("from") == "inbox" {
		return r.redirect("/?done=" + id)
	}
	return r.redirect("/decisions/" + id + "?done")
}
