package notify

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/record"
)

// censor makes a call's text fit to leave the Runtime.
type censor struct {
	record.Redaction
	facts bool // whether text may print facts
	// partial says that something was hidden or cut short.
	partial bool
}

func newCensor(body *record.RulingBody, facts bool) *censor {
	c := &censor{facts: facts}
	if len(body.Redact) == 0 {
		return c
	}
	args := body.Input.Signal.Args.Fields()
	c.Fields, c.Secrets = body.Redact, body.Secrets()
	// A number that came as 640.50 or 6.405e2 is printed as 640.5.
	for _, secret := range c.Secrets {
		if number, err := call.ParseDecimal(secret); err == nil {
			c.Secrets = append(c.Secrets, number.String())
		}
	}
	slices.SortFunc(c.Secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	c.partial = string(call.Canonical(call.Hide(args, c.Fields, c.Secrets))) != string(call.Canonical(args))
	return c
}

var word = regexp.MustCompile(`[\pL\pN]+(?:\.\pN+)?`)

// text hides the secrets in text, and returns it as one line.
func (c *censor) text(text string) string {
	if len(c.Secrets) > 0 {
		hidden, _ := call.Hide(text, nil, c.Secrets).(string)
		// Hide passes over a short secret inside other text, but as a whole word it is no chance.
		hidden = word.ReplaceAllStringFunc(hidden, func(w string) string {
			if slices.Contains(c.Secrets, w) {
				return call.Hidden
			}
			return w
		})
		c.partial, text = c.partial || hidden != text, hidden
	}
	return visible(text)
}

// message is text for a title or a reason.
func (c *censor) message(t decision.Text) string {
	if t.Digest != "" {
		c.partial = true
		if len(c.Secrets) > 0 {
			return call.Hidden // The cut may have left part of a secret, which cannot be found.
		}
	}
	if c.facts {
		return c.text(t.Full)
	}
	return c.text(t.ForAgent())
}
