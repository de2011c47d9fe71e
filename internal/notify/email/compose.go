package email

import (
	_ "embed"
	"errors"
	html "html/template"
	text "text/template"

	"github.com/wneessen/go-mail"

	"github.com/runtime-os/runtimeos/internal/notify"
)

var (
	//go:embed message.txt
	textSource string
	//go:embed message.html
	htmlSource string

	textBody = text.Must(text.New("text").Funcs(text.FuncMap{"clip": clip}).Parse(textSource))
	htmlBody = html.Must(html.New("html").Funcs(html.FuncMap{"clip": clip}).Parse(htmlSource))
)

// clip keeps one long value from pushing the rest out of sight.
func clip(value string) string { return notify.Clip(value, 300) }

// page is what the templates show: one notice, or a digest's list.
type page struct {
	notify.Message
	One  *notify.Notice
	List []notify.Notice
	More int
}

// compose writes a message. Of its headers only the subject holds an agent's text,
// which is one line already, and which go-mail encodes besides.
func (c *Channel) compose(m notify.Message, id string) (*mail.Msg, error) {
	message := mail.NewMsg(mail.WithNoDefaultUserAgent())
	message.Subject(m.Headline())
	message.SetMessageIDWithValue(id)
	message.SetGenHeader("Auto-Submitted", "auto-generated")
	message.SetGenHeader(mail.HeaderXAutoResponseSuppress, "All")
	p := page{Message: m}
	if m.Digest() {
		p.List = m.Notices[:min(len(m.Notices), notify.Listed)]
		p.More = len(m.Notices) - len(p.List)
	} else if p.One = &m.Notices[0]; p.One.Earlier != "" {
		message.SetGenHeader(mail.HeaderInReplyTo, "<"+p.One.Earlier+">")
		message.SetGenHeader(mail.HeaderReferences, "<"+p.One.Earlier+">")
	}
	return message, errors.Join(
		message.From(c.config.From.String()), message.To(m.To),
		message.SetBodyTextTemplate(textBody, p), message.AddAlternativeHTMLTemplate(htmlBody, p),
	)
}
