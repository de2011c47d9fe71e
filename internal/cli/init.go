package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/prose"
	"github.com/runtime-os/runtimeos/internal/starter"
)

// clientEntry is the Runtime as an MCP client's one server.
type clientEntry struct {
	Type    string   `json:"type,omitempty"`
	Command string   `json:"command"`
	Args    []string `json:"args"`
}

type initResult struct {
	*starter.Project
	// Entry is a whole client configuration: a section, a name and an entry.
	Entry map[string]map[string]clientEntry `json:"entry"`
}

func initCommand(a *app) *cobra.Command {
	var o starter.Options
	cmd := &cobra.Command{
		Use:   "init [FILE]",
		Short: "Set up a Runtime in this folder",
		Long: `Init writes runtimeos.yaml and a cautious policy.yaml: reads run at once, and
everything else waits for one person. It issues that person and one agent a
token each, in the keys folder, and says what to run next. It overwrites nothing.

FILE is an MCP client's JSON configuration, with "mcpServers" or "servers". Init
starts each enabled server to list its tools, puts the servers behind the
gateway, and prints the one entry that replaces them. It does not change FILE.`,
		Example: `  mkdir ~/runtime && cd ~/runtime
  runtimeos init ~/project/.mcp.json --person ana@example.com`,
		Args: takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.initialise(cmd.Context(), o, args) },
	}
	cmd.Flags().StringVar(&o.Listen, "listen", config.DefaultListen, "serve on this `ADDRESS`")
	cmd.Flags().StringVar(&o.Person, "person", "", "the `ID` of the person who approves (default: git's user.email, or your login name)")
	return cmd
}

func (a *app) initialise(ctx context.Context, o starter.Options, files []string) (err error) {
	_, port, err := net.SplitHostPort(o.Listen)
	if n, _ := strconv.Atoi(port); err != nil || n < 1 || n > 65535 {
		return badInputf("--listen must be a host and a fixed port, such as %s", config.DefaultListen)
	}
	if o.Config, err = filepath.Abs(a.config); err != nil {
		return err
	}
	if err := starter.Check(o.Config); err != nil {
		return badInput(err)
	}
	if o.Person == "" {
		o.Person = ownName(ctx)
	}
	o.AdminToken = strings.TrimSpace(os.Getenv(envAdminToken))
	client := &starter.Client{Section: "mcpServers"}
	if len(files) > 0 {
		if client, err = starter.ReadClient(files[0], filepath.Dir(o.Config)); err != nil {
			return badInput(err)
		}
		o.Servers = client.Servers
		a.log.Text(0, screen.Dim, "Asking the servers in "+files[0]+" for their tools. A first start can take a minute.")
	}
	progress := a.log.Progress("Setting up", 0)
	p, err := starter.Create(ctx, o)
	progress.Done()
	if errors.Is(err, fs.ErrExist) {
		return badInput(err)
	}
	if err != nil {
		return err
	}
	// A client has another folder and often another PATH, so every path is whole.
	entry := clientEntry{Args: []string{"mcp", "--config", p.Config, "--token-file", p.AgentToken}}
	if entry.Command, err = os.Executable(); err != nil {
		entry.Command = "runtimeos"
	}
	if client.Section == "servers" {
		entry.Type = "stdio"
	}
	result := initResult{p, map[string]map[string]clientEntry{client.Section: {"runtimeos": entry}}}
	return a.result(result, func(out *screen.Screen) {
		showProject(out, p)
		a.showNextSteps(out, result, files)
	})
}

// ownName returns what to call the user, in the ledger and to agents.
func ownName(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	email, _ := exec.CommandContext(ctx, "git", "config", "user.email").Output() // It is empty without git.
	names := []string{string(email), os.Getenv("USER"), os.Getenv("USERNAME")}
	if account, err := user.Current(); err == nil {
		names = append(names, account.Username)
	}
	for _, name := range names {
		if name = strings.TrimSpace(name); name != "" && !strings.ContainsFunc(name, unicode.IsControl) {
			return name
		}
	}
	return "operator"
}

func showProject(out *screen.Screen, p *starter.Project) {
	for _, s := range p.Servers {
		showServer(out, s)
	}
	if len(p.Servers) > 0 {
		out.Blank()
	}
	rows := [][]string{
		{"Wrote"},
		{"  " + nearby(p.Config), "where things are"},
		{"  " + nearby(p.Policy), "reads run at once; everything else waits for " + p.Person},
		{"  " + nearby(p.AgentToken), "the agent's token (" + starter.Agent + ")"},
		{"  " + nearby(p.ApproverToken), "the approver's token (" + p.Person + ")"},
	}
	if p.GitIgnore != "" {
		rows = append(rows, []string{"  " + nearby(p.GitIgnore), "keeps the keys and the data out of git"})
	}
	out.Table(rows)
	for _, warning := range p.Warnings {
		out.Blank()
		out.Hang("! ", screen.Yellow, screen.Plain, warning)
	}
}

func showServer(out *screen.Screen, s *starter.Server) {
	name := s.Name
	if s.Upstream != s.Name && s.State != starter.Skipped {
		name += " (now " + s.Upstream + ")"
	}
	switch s.State {
	case starter.Imported:
		reads := 0
		for _, t := range s.Tools {
			if t.Effect == policy.Read {
				reads++
			}
		}
		out.Hang("✓ ", screen.Green, screen.Plain, fmt.Sprintf("%s: %s, of which %d run at once and %d ask first",
			name, prose.Count(len(s.Tools), "tool"), reads, len(s.Tools)-reads))
		if s.Prefix != "" {
			out.Text(2, screen.Dim, "Another server has a tool of the same name, so these begin with "+s.Prefix+".")
		}
	case starter.Unreachable:
		out.Hang("✗ ", screen.Red, screen.Plain, name+": "+s.Why)
		out.Text(2, screen.Dim, "It is kept, and serve goes on trying it. All its tools will ask first.")
	case starter.Commented:
		out.Hang("✗ ", screen.Red, screen.Plain, name+": "+s.Why)
		out.Text(2, screen.Dim, "It is kept as a comment in the configuration, to mend and uncomment.")
	case starter.Skipped:
		out.Hang("- ", screen.Dim, screen.Dim, name+": skipped, since "+s.Why)
	}
}

func (a *app) showNextSteps(out *screen.Screen, r initResult, files []string) {
	number := 0
	step := func(text string, commands ...string) {
		number++
		out.Blank()
		out.Hang(fmt.Sprintf("%d. ", number), screen.Bold, screen.Plain, text)
		for _, command := range commands {
			out.Command(5, command)
		}
	}
	entry, _ := json.MarshalIndent(r.Entry, "", "  ") // It holds only strings.
	entryLines := strings.Split(string(screen.SafeJSON(entry)), "\n")

	step("Start the Runtime, and leave it running:", a.command("serve"))
	if len(files) > 0 {
		step("In "+files[0]+", replace the servers with this one, and restart the client. A server that stays there is not governed.", entryLines...)
	} else {
		step("In another terminal, propose a call as the agent. It will wait:", fmt.Sprintf(
			`curl %s -H "Authorization: Bearer $(cat %s)" -H 'Content-Type: application/json' -d '{"action": "send_email", "args": {"to": "ana@example.com"}}'`,
			screen.Quote(r.URL+"/v1/signals"), screen.Quote(nearby(r.AgentToken))))
	}
	step("See what waits, and answer it:", a.command("inbox"), a.command("approve", "--token-file", nearby(r.ApproverToken)))
	step("Or answer in the console, in your browser. This prints a link that signs you in:", a.command("login"))
	if len(files) == 0 {
		step("To govern an MCP client, move its servers to \"upstreams\" in "+nearby(r.Config)+", and give it this one instead:", entryLines...)
	}
}
