package starter

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/lazy"
	"github.com/runtime-os/runtimeos/internal/wire"
)

var (
	plainScalar = lazy.Regexp(`^[A-Za-z_][\w.-]*$`)
	yamlWord    = lazy.Regexp(`(?i)^(y|n|yes|no|on|off|true|false|null)$`)
	// exactName is a tool's name that no policy could take for a pattern.
	exactName = lazy.Regexp(`^[\pL\pN_./:@+-]+( [\pL\pN_./:@+-]+)*$`)
)

// scalar writes text so that YAML reads it back as the same text. Go's escapes are YAML's too.
func scalar(text string) string {
	if plainScalar().MatchString(text) && !yamlWord().MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}

func flowList(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = scalar(item)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// comment keeps foreign text on the one line of a comment.
func comment(text string) string {
	return strings.Map(func(r rune) rune {
		if strconv.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
}

// yaml returns the server as an entry under upstreams.
func (s *Server) yaml() string {
	var out strings.Builder
	fmt.Fprintf(&out, "  %s:\n", scalar(s.Upstream))
	field := func(key, value string) {
		if value != "" {
			fmt.Fprintf(&out, "    %s: %s\n", key, scalar(value))
		}
	}
	table := func(key string, pairs []pair) {
		if len(pairs) > 0 {
			fmt.Fprintf(&out, "    %s:\n", key)
		}
		for _, p := range pairs {
			fmt.Fprintf(&out, "      %s: %s\n", scalar(p.name), scalar(p.value))
		}
	}
	if s.sse {
		field("type", "sse")
	}
	field("command", s.command)
	if len(s.args) > 0 {
		fmt.Fprintf(&out, "    args: %s\n", flowList(s.args))
	}
	field("cwd", s.cwd)
	table("env", s.env)
	field("url", s.url)
	table("headers", s.headers)
	field("prefix", s.Prefix)
	return out.String()
}

func (p *Project) configText() string {
	var out strings.Builder
	fmt.Fprintf(&out, `# Where things are. Paths start from this file, and ${NAME} reads the environment.
listen: %s
policy: %s
store: %s
keys: %s

# The MCP servers behind the gateway. Agents never see their credentials.
`, scalar(p.listen), config.DefaultPolicy, p.store, p.keys)

	if !slices.ContainsFunc(p.Servers, func(s *Server) bool { return s.State != Skipped }) {
		out.WriteString(`upstreams:
  # files:
  #   command: npx
  #   args: ["-y", "@modelcontextprotocol/server-filesystem", work]
  # shop:
  #   url: "https://shop.example.com/mcp"
  #   headers:
  #     Authorization: "Bearer ${SHOP_TOKEN}"
`)
		return out.String()
	}
	out.WriteString("upstreams:\n")
	for _, s := range p.Servers {
		switch s.State {
		case Imported, Unreachable:
			out.WriteString(s.yaml())
		case Commented:
			fmt.Fprintf(&out, "  # Mend this one, then uncomment it: %s.\n", comment(s.Why))
			for line := range strings.Lines(s.yaml()) {
				out.WriteString("  # " + strings.TrimPrefix(line, "  "))
			}
		}
	}
	return out.String()
}

func (p *Project) policyText() string {
	return fmt.Sprintf(`# Who may do what. It starts cautious: reads run at once, and everything else
# waits for a person. The Runtime reloads this file when you save it, and
# "runtimeos check policy.yaml" finds its mistakes.
version: "1"

# What each action does: read, create, update, delete, execute or send.
actions:
%[1]s
  # Any other action. Without this line, they would be hidden and stopped.
  "*": {effect: execute}

# Rules only take away. To let an action run unasked, narrow this one, as with
#   unless: action == "create_directory"
rules:
  - id: ask-first
    action: [write, execute, send]
    then: ask
    reason: Anything but a read needs approval.

# Who answers an Ask. One that nobody answers in time expires, and never runs.
gates:
  review: {risk: medium, approvers: [approver], timeout: 24h}

people:
  %[3]s: {roles: [approver]}

# Keep this section last, and "action" last in it. A file that is cut short, as
# by a full disk, then loses its grants before it loses what holds them back.
agents:
  %[2]s:
    owner: %[3]s
    # Only a boundary grants. What is prohibited, nobody can approve.
    boundary:
%[4]s
      action: [read, write, execute, send]
`, p.actionLines(), Agent, scalar(p.Person), p.prohibitedLine())
}

func (p *Project) actionLines() string {
	if len(p.Servers) == 0 {
		return `  # These go by the name alone. Put your own actions in their place.
  "get_*": {effect: read}
  "list_*": {effect: read}
  "read_*": {effect: read}
`
	}
	var out strings.Builder
	out.WriteString("  # These are what each server says of its own tools. Check every read, since\n  # nobody is asked about those.\n")
	for _, s := range p.Servers {
		if len(s.Tools)+len(s.reads) > 0 {
			fmt.Fprintf(&out, "\n  # %s\n", s.Upstream)
		}
		for _, t := range s.Tools {
			// A tool called "*" must not make a read of every other.
			if name := s.Prefix + t.Name; exactName().MatchString(name) {
				fmt.Fprintf(&out, "  %s: {effect: %s}\n", scalar(name), t.Effect)
			} else {
				fmt.Fprintf(&out, "  # %q could be taken for a pattern, so it is left to the last line.\n", name)
			}
		}
		for _, t := range s.reads {
			fmt.Fprintf(&out, "  %s: {effect: read%s}\n", scalar(t.Action), readTargets[t.Kind])
		}
	}
	return out.String()
}

// readTargets name what a read is of, for boundaries and for the console.
var readTargets = map[string]string{wire.KindResources: ", target: args.uri", wire.KindPrompts: ", target: args.name"}

// prohibitedLine keeps off the tools that were switched off in the client.
func (p *Project) prohibitedLine() string {
	var names []string
	for _, s := range p.Servers {
		for _, name := range s.disabledTools {
			offered := slices.ContainsFunc(s.Tools, func(t Tool) bool { return t.Name == name })
			if s.State != Skipped && (offered || s.State != Imported) && exactName().MatchString(name) {
				names = append(names, s.Prefix+name)
			}
		}
	}
	if len(names) == 0 {
		return "      # prohibited: [delete]"
	}
	return "      prohibited: " + flowList(names) + "  # switched off in your client"
}
