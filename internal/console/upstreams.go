package console

import (
	"strings"

	"github.com/runtime-os/runtimeos/internal/insight"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/view"
)

// clientSetup is how to connect one MCP client. $URL stands for the Runtime's.
type clientSetup struct{ Client, Where, Text string }

var clientSetups = []clientSetup{
	{"Claude Code", "Run this in the project's folder.", `claude mcp add --transport http runtimeos $URL/mcp --header "Authorization: Bearer TOKEN"`},
	{"Claude Desktop", "Put this in claude_desktop_config.json. It starts the bridge, so runtimeos must be on that machine's PATH.", `{"mcpServers": {"runtimeos": {
  "command": "runtimeos",
  "args": ["mcp"],
  "env": {"RUNTIMEOS_URL": "$URL", "RUNTIMEOS_TOKEN": "TOKEN"}
}}}`},
	{"Cursor", "Put this in ~/.cursor/mcp.json.", `{"mcpServers": {"runtimeos": {
  "url": "$URL/mcp",
  "headers": {"Authorization": "Bearer TOKEN"}
}}}`},
	{"VS Code", "Put this in .vscode/mcp.json. VS Code asks for the token, and keeps it out of the file.", `{
  "inputs": [{"type": "promptString", "id": "runtimeos", "description": "Agent token", "password": true}],
  "servers": {"runtimeos": {
    "type": "http",
    "url": "$URL/mcp",
    "headers": {"Authorization": "Bearer ${input:runtimeos}"}
  }}
}`},
	{"Plain HTTP", "Propose a call. With execute, the gateway runs it once it is permitted.", `curl $URL/v1/signals \
  -H "Authorization: Bearer TOKEN" -H "Content-Type: application/json" \
  -d '{"action": "ACTION", "args": {}, "execute": true}'`},
}

type upstreamsPage struct {
	Upstreams []insight.Upstream
	Changed   []changedTool
	More      bool // there are more changed tools than are shown
	Admin     bool
	Setups    []clientSetup
}

type changedTool struct {
	view.Tool
	Diff []insight.FileDiff
}

// changesShown bounds the differences on one page.
const changesShown = 20

func (c *Console) acceptTool(r *request) error {
	if _, err := c.rt.AcceptTool(r.Context(), r.actor(), r.PostFormValue("action"), r.PostFormValue("digest")); err != nil {
		return err
	}
	return r.redirect("/upstreams")
}

func (c *Console) showUpstreams(r *request) (err error) {
	var p upstreamsPage
	if p.Upstreams, err = c.insight.Upstreams(r.reader()); err != nil {
		return err
	}
	held, err := c.rt.Catalog(r.Context(), r.reader(), lifecycle.ToolFilter{Status: view.ToolHeld, Paging: lifecycle.Paging{Limit: changesShown}})
	if err != nil {
		return err
	}
	p.More, p.Admin = held.Next != "", admin.metBy(r.session)
	for _, tool := range held.Items {
		as := func(text string) policy.Source { return policy.Source{Documents: map[string]string{tool.Action: text}} }
		diff, err := insight.Diff(as(tool.Accepted), as(tool.Offered))
		if err != nil {
			return err
		}
		p.Changed = append(p.Changed, changedTool{tool, diff})
	}
	for _, s := range clientSetups {
		s.Text = strings.ReplaceAll(s.Text, "$URL", strings.TrimRight(c.url, "/"))
		p.Setups = append(p.Setups, s)
	}
	return r.render("upstreams", "Upstreams", p)
}
