package slack

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/slack-go/slack"

	"github.com/runtime-os/runtimeos/internal/notify"
)

// Lengths, within Block Kit's. They keep a whole message under about 12,000
// characters too, past which Slack refuses it.
const (
	maxHeader  = 150
	maxSection = 2000
	maxField   = 300
)

// The buttons' action ids.
const (
	approveAction = "approve"
	rejectAction  = "reject"
	openAction    = "open"
)

// content lays a message out. Every block is plain_text, in which Slack reads no
// mention, link or markup.
func content(m notify.Message) []slack.MsgOption {
	blocks := digest(m)
	if !m.Digest() {
		blocks = card(m.Notices[0])
	}
	return append(inert(m.Headline()), slack.MsgOptionBlocks(blocks...))
}

// live matches what Slack would make a mention or a link of by itself.
var live = regexp.MustCompile(`([@#.:])([\pL/])`)

// inert returns a message's top-level text, which has no plain_text form. It is
// escaped, and a word joiner breaks up names and addresses.
func inert(text string) []slack.MsgOption {
	return []slack.MsgOption{
		slack.MsgOptionText(live.ReplaceAllString(text, "$1\u2060$2"), true),
		slack.MsgOptionDisableMarkdown(), slack.MsgOptionParse(false), slack.MsgOptionLinkNames(false),
		slack.MsgOptionDisableLinkUnfurl(), slack.MsgOptionDisableMediaUnfurl(),
	}
}

// layout notes whether any text had to be shortened.
type layout struct{ cut bool }

func (l *layout) text(text string, limit int) *slack.TextBlockObject {
	clipped := notify.Clip(text, limit)
	l.cut = l.cut || clipped != text
	return slack.NewTextBlockObject(slack.PlainTextType, clipped, false, false)
}

func (l *layout) section(text string) *slack.SectionBlock {
	return slack.NewSectionBlock(l.text(text, maxSection), nil, nil, slack.SectionBlockOptionExpand(true))
}

func button(action, label, value string) *slack.ButtonBlockElement {
	return slack.NewButtonBlockElement(action, value, slack.NewTextBlockObject(slack.PlainTextType, label, false, false))
}

func card(n notify.Notice) []slack.Block {
	var l layout
	title := n.Title
	if !n.Event.Asks() && n.Event != notify.Voted {
		title = n.Label() + ": " + title
	}
	blocks := []slack.Block{slack.NewHeaderBlock(l.text(title, maxHeader))}
	var lead []string
	if money := n.Money(); money != "" {
		lead = append(lead, money)
	}
	for _, reason := range n.Reasons {
		lead = append(lead, "• "+reason)
	}
	if len(lead) > 0 {
		blocks = append(blocks, l.section(strings.Join(lead, "\n")))
	}
	var fields []*slack.TextBlockObject
	for _, d := range n.Details() {
		fields = append(fields, l.text(d.Name+": "+d.Value, maxField))
	}
	if len(fields) > 0 {
		blocks = append(blocks, slack.NewSectionBlock(nil, fields, nil))
	}
	if n.Ballot != nil && len(n.Ballot.Args) > 0 {
		blocks = append(blocks, l.section("The agent's arguments:\n"+strings.Join(n.Ballot.Args, "\n")))
	}
	buttons, why := actions(n, l.cut)
	return append(blocks, slack.NewContextBlock("", l.text(n.Summary+why, maxSection)), slack.NewActionBlock("", buttons...))
}

// actions returns a notice's buttons, and why Approve is not among them. Nobody is
// offered an approval of what they were not shown.
func actions(n notify.Notice, cut bool) (buttons []slack.BlockElement, why string) {
	if n.Ballot == nil {
		return []slack.BlockElement{button(openAction, "Open the console", "").WithURL(n.URL)}, ""
	}
	value := n.Decision + " " + n.Ballot.Shown
	review := button(openAction, "Review in the console", "").WithURL(n.URL)
	reject := button(rejectAction, "Reject", value).WithStyle(slack.StyleDanger)
	switch {
	case n.Ballot.SignIn:
		return []slack.BlockElement{review.WithStyle(slack.StylePrimary)}, " Its gate takes votes only in the console."
	case n.Ballot.Partial || cut:
		return []slack.BlockElement{review.WithStyle(slack.StylePrimary), reject}, " Part of it is not shown here, so approve it in the console."
	}
	return []slack.BlockElement{button(approveAction, "Approve", value).WithStyle(slack.StylePrimary), reject, review}, ""
}

func digest(m notify.Message) []slack.Block {
	var l layout
	blocks := []slack.Block{slack.NewHeaderBlock(l.text(m.Headline(), maxHeader))}
	listed := m.Notices[:min(len(m.Notices), notify.Listed)]
	for _, n := range listed {
		why := n.Summary
		if n.Event.Asks() {
			why = strings.Join(n.Reasons, " ")
		}
		open := slack.NewAccessory(button(openAction, "Open", "").WithURL(n.URL))
		blocks = append(blocks, slack.NewSectionBlock(l.text(n.Headline()+"\n"+why, 240), nil, open))
	}
	if more := len(m.Notices) - len(listed); more > 0 {
		blocks = append(blocks, slack.NewContextBlock("", l.text(fmt.Sprintf("And %d more.", more), maxField)))
	}
	return append(blocks, slack.NewActionBlock("", button(openAction, "Open the inbox", "").WithURL(m.Inbox)))
}
