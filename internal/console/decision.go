package console

import (
	"fmt"
	"math"
	"net/http"
)

type decisionPage struct {
	Card     *card
	Timeline []stage
	Events   string
}

func (c *Console) decision(r *request) error { return c.drawDecision(r, http.StatusOK, "") }

// refuseInPlace draws the decision as it now stands, with a refusal and with all that was typed.
func (c *Console) refuseInPlace(r *request, err error) error {
	words, status, ok := refused(err)
	if !ok {
		return err
	}
	return c.drawDecision(r, status, words)
}

func (c *Console) drawDecision(r *request, status int, refusal string) error {
	found, steps, err := c.rt.Card(r.Context(), r.callers(), r.PathValue("id"))
	if err != nil {
		return err
	}
	card := r.card(found, false)
	card.Refusal, card.Typed, card.Voted = refusal, r.PostForm, r.URL.Query().Has("done")
	return r.renderStatus(status, "decision", found.Title, decisionPage{
		Card: card, Timeline: timeline(found, steps), Events: fmt.Sprintf("/events?since=%d&id=%s", int64(math.MaxInt64), found.ID),
	})
}
