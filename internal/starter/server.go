package starter

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/runtime-os/runtimeos/internal/lazy"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
)

// State is what became of a client's server.
type State string

// The states.
const (
	// Imported is in the configuration, with its tools in the policy.
	Imported State = "imported"
	// Unreachable is in the configuration, but would not start or answer.
	Unreachable State = "unreachable"
	// Commented is in the configuration as a comment, since it would not load.
	Commented State = "commented"
	// Skipped is disabled, or is the Runtime itself.
	Skipped State = "skipped"
)

// Server is one of a client's MCP servers.
type Server struct {
	Name     string `json:"name"`     // in the client's file
	Upstream string `json:"upstream"` // in ours
	State    State  `json:"state"`
	// Why explains any state but Imported.
	Why    string `json:"why,omitempty"`
	Prefix string `json:"prefix,omitempty"`
	Tools  []Tool `json:"tools"`

	command, cwd, url string
	sse               bool
	reads             []lifecycle.Tool // its resources, prompts and completions
	args              []string
	env, headers      []pair
	disabledTools     []string
	credentials       bool // it seems to hold one, written out
	exposesKeys       bool
}

func (r *reader) server(name string, v *hujson.Value) *Server {
	s := &Server{Name: name, Tools: []Tool{}}
	if v.Value.Kind() != '{' {
		r.fail(v, `the server %q must be an object with a "command" or a "url"`, name)
		return s
	}
	if r.flag(member(v, "disabled"), "disabled", false) || !r.flag(member(v, "enabled"), "enabled", true) {
		s.State, s.Why = Skipped, "it is disabled"
		return s
	}
	text := func(names ...string) string {
		return r.variables(strings.TrimSpace(r.scalar(member(v, names...), names[0])))
	}
	pairs := func(key string) (list []pair) {
		for _, m := range r.members(member(v, key), key) {
			list = append(list, pair{nameOf(m), r.variables(r.scalar(&m.Value, nameOf(m)))})
		}
		return list
	}
	s.command, s.cwd, s.url = text("command"), text("cwd"), text("url", "serverUrl", "httpUrl")
	s.sse = strings.EqualFold(text("type"), "sse")
	s.env, s.headers = pairs("env"), pairs("headers")
	for _, arg := range r.list(member(v, "args"), "args") {
		s.args = append(s.args, r.variables(arg))
	}
	s.disabledTools = r.list(member(v, "disabledTools", "excludeTools"), "disabledTools")
	if r.project && s.command != "" {
		s.startIn(r.workspace)
	}

	switch program := strings.TrimSuffix(filepath.Base(s.command), ".exe"); {
	case program == "runtimeos" && slices.Contains(s.args, "mcp"):
		s.State, s.Why = Skipped, "it is the Runtime itself"
	case member(v, "envFile") != nil:
		s.State, s.Why = Commented, fmt.Sprintf("it reads its variables from %s; write them under env", text("envFile"))
	}
	return s
}

// startIn makes a server's relative paths start from dir.
func (s *Server) startIn(dir string) {
	from := func(path string) string {
		if filepath.IsAbs(path) || strings.HasPrefix(path, "~") || strings.HasPrefix(path, "${") {
			return path
		}
		return filepath.Join(escape(dir), path)
	}
	s.cwd = from(s.cwd)
	if strings.Contains(filepath.ToSlash(s.command), "/") {
		s.command = from(s.command)
	}
}

var (
	variable     = lazy.Regexp(`\$\{([^{}$]*)\}|\$\{`)
	variableName = lazy.Regexp(`^[A-Za-z_]\w*$`)
	notWord      = lazy.Regexp(`\W+`)
	notPlain     = lazy.Regexp(`[^\w.-]+`)
)

func escape(text string) string { return strings.ReplaceAll(text, "${", "$${") }

// variables rewrites the variables of MCP clients as those of runtimeos.yaml.
// It never copies a value from the environment into the file.
func (r *reader) variables(text string) string {
	return variable().ReplaceAllStringFunc(text, func(written string) string {
		name := strings.TrimSuffix(strings.TrimPrefix(written, "${"), "}")
		if input, ok := strings.CutPrefix(name, "input:"); ok {
			name = strings.ToUpper(notWord().ReplaceAllString(input, "_"))
			if !variableName().MatchString(name) {
				name = "INPUT_" + name
			}
		}
		name, fallback, hasFallback := strings.Cut(strings.TrimPrefix(name, "env:"), ":-")
		switch home, err := os.UserHomeDir(); {
		case name == "workspaceFolder", name == "workspaceRoot":
			return escape(r.workspace)
		case name == "workspaceFolderBasename":
			return escape(filepath.Base(r.workspace))
		case name == "userHome" && err == nil:
			return escape(home)
		case name == "pathSeparator", name == "/":
			return string(filepath.Separator)
		case !variableName().MatchString(name):
			return escape(written)
		case hasFallback && os.Getenv(name) == "":
			return fallback
		}
		return "${" + name + "}"
	})
}

// nameUpstreams gives each server a distinct name that the configuration accepts.
func nameUpstreams(servers []*Server) {
	taken := map[string]bool{}
	for _, s := range servers {
		base := strings.Trim(notPlain().ReplaceAllString(s.Name, "-"), "-.")
		base = cmp.Or(base[:min(len(base), 48)], "server")
		s.Upstream = base
		for n := 2; taken[s.Upstream]; n++ {
			s.Upstream = fmt.Sprintf("%s-%d", base, n)
		}
		taken[s.Upstream] = true
	}
}
