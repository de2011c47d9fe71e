package console

import (
	"fmt"
	"time"

	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/view"
)

// maxChapters is as many decisions as a run's story tells.
const maxChapters = 1000

type runPage struct {
	ID       string
	Chapters []*chapter
	Account  *view.Account
}

// Took spells a time that is given in milliseconds.
func (runPage) Took(ms int64) string {
	switch d := time.Duration(ms) * time.Millisecond; {
	case d < time.Second:
		return fmt.Sprintf("%d ms", ms)
	case d < time.Minute:
		return fmt.Sprintf("%.1f s", d.Seconds())
	default:
		return spoken(d)
	}
}

// chapter is the steps of one decision, or a step of the run itself.
type chapter struct {
	Decision *view.Decision // nil too if the session may not read it
	Steps    []view.Step
	Entry    *view.RunCall // set where the run has an account
}

func (c *Console) run(r *request) error {
	story, err := c.rt.RunTrace(r.Context(), r.reader(), r.PathValue("id"))
	if err != nil {
		return err
	}
	decisions, err := c.rt.Decisions(r.Context(), r.reader(), lifecycle.Filter{Run: story.ID, Paging: lifecycle.Paging{Limit: maxChapters}})
	if err != nil {
		return err
	}
	chapters := map[string]*chapter{}
	for _, d := range decisions.Items {
		chapters[d.ID] = &chapter{Decision: &d}
	}
	p := runPage{ID: story.ID, Account: story.Account}
	if p.Account != nil {
		for _, e := range p.Account.Calls {
			if ch := chapters[e.Decision]; ch != nil {
				ch.Entry = &e
			}
		}
	}
	for _, step := range story.Steps {
		if chapters[step.Decision] == nil {
			chapters[step.Decision] = &chapter{}
		}
		ch := chapters[step.Decision]
		if ch.Steps = append(ch.Steps, step); len(ch.Steps) == 1 {
			p.Chapters = append(p.Chapters, ch)
		}
	}
	return r.render("run", story.Title, p)
}
