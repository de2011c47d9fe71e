package config_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/config"
)

func TestTheNoticesPagesExampleLoads(t *testing.T) {
	for _, name := range []string{"SLACK_BOT_TOKEN", "SLACK_SIGNING_SECRET", "SMTP_PASSWORD", "WEBHOOK_SECRET"} {
		t.Setenv(name, "whsec_"+strings.Repeat("abcd", 8))
	}
	example := regexp.MustCompile("(?s)```yaml(.*?)```").FindSubmatch(must(os.ReadFile("../../docs/notices.md")))[1]
	name, _ := write(t, string(example))
	n := must(config.Load(name)).Notify
	if n.Slack.API != config.DefaultSlackAPI || n.Email.Port != 587 || n.Email.Loopback() || n.Email.From.Address != "approvals@example.com" || len(n.Webhooks[0].Key) != 24 {
		t.Errorf("got %+v, %+v and %+v", n.Slack, n.Email, n.Webhooks)
	}
}

func TestMistakesInNotify(t *testing.T) {
	for section, want := range map[string]string{
		`slak: {}`: `did you mean "slack"`,
		`slack: {token: xoxb-secret, channel: C1}`:                                                    "signing_secret",
		`slack: {token: xoxb-secret, signing_secret: a-secret, channel: C1, url: "http://x.example"}`: "must start with https://",
		`email: {smtp: smtp.example.com, from: a@example.com}`:                                        "a host and a port",
		`email: {smtp: "x:25", from: approvals}`:                                                      "one e-mail address",
		`email: {smtp: "x:25", from: a@example.com, password: smtp-secret}`:                           "username",
		`webhooks: [{url: "https://x.example", secret: short-secret}]`:                                "openssl rand",
	} {
		name, _ := write(t, "notify: {"+section+"}")
		if _, err := config.Load(name); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "-secret") {
			t.Errorf("%s\ngot %v\nwant %q, and no secret", section, err, want)
		}
	}
}
