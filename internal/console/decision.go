package console

import (
	"fmt"
	"math"
	"net/http"

	"github.com/runtime-os/runtimeos/internal/view"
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
	card.Refusal, card.Typed = refusal, r.PostForm
	return r.renderStatus(status, "decision", found.Title, decisionPage{
		Card: card, Timeline: timeline(found, steps), Events: fmt.Sprintf("/events?since=%d&id=%s", int64(math.MaxInt64), found.ID),
	})
}

// chapter is the steps of a run that follow each other, and are about one decision or none.
type chapter struct {
	Decision string
	Steps    []view.Step
}

func (c *Console) run(r *request) error {
	story, err := c.rt.RunTrace(r.Context(), r.reader(), r.PathValue("id"))
	if err != nil {
		return err
	}
	var chapters []chapter
	for _, step := range story.Steps {
		if n := len(chapters); n == 0 || chapters[n-1].Decision != step.Decision {
			chapters = append(chapters, chapter{Decision: step.Decision})
		}
		last := &chapters[len(chapters)-1]
		last.Steps = append(last.Steps, step)
	}
	return r.render("run", story.Title, map[string]any{"ID": story.ID, "Chapters": chapters})
}
