package hook

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/runtime-os/runtimeos/internal/config"
)

// mcpServer is how an agent reaches one MCP server.
type mcpServer struct {
	URL     string            `json:"url"`
	TCP     string            `json:"tcp"`
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env"`
}

// behindGateway reports whether the tool is served by this Runtime's /mcp, which judges it.
// Any server can take any name, so it goes by where the agent sends the call. In doubt the
// call is judged here too. Codex does not say where a tool's server is.
func (s *session) behindGateway() bool {
	server := s.event.MCPContext
	switch {
	case s.agent == ClaudeCode && s.event.MCPServer.Name != "":
		if server = s.claudeServer(); server.URL == "" {
			return server.bridgesTo(s.hook.URL())
		}
	case s.agent != Gemini:
		return false
	}
	return server.Command == "" && server.TCP == "" && server.URL == s.hook.URL()+"/mcp"
}

// claudeServer reads a server's definition from the scope that Claude Code says it came from.
func (s *session) claudeServer() mcpServer {
	type scope struct {
		Servers map[string]mcpServer `json:"mcpServers"`
	}
	var file struct {
		scope
		Projects map[string]scope `json:"projects"`
	}
	from, project := s.event.MCPServer, s.event.project(s.agent)
	home, _ := os.UserHomeDir() // With no home, nothing is found.
	path := filepath.Join(cmp.Or(os.Getenv(s.agent.homeEnv), home), ".claude.json")
	if from.Source == "project" {
		path = filepath.Join(project, ".mcp.json")
	}
	if data, err := os.ReadFile(path); err != nil || json.Unmarshal(data, &file) != nil {
		return mcpServer{}
	}
	switch from.Source {
	case "user", "project":
		return file.Servers[from.Name]
	case "local":
		return file.Projects[filepath.ToSlash(project)].Servers[from.Name]
	}
	return mcpServer{}
}

// bridgesTo reports whether the server is this very program, run as the bridge to address.
func (m mcpServer) bridgesTo(address string) bool {
	if len(m.Args) == 0 || m.Args[0] != "mcp" || !isSelf(m.Command) {
		return false
	}
	target := os.Getenv("RUNTIMEOS_URL")
	for name, value := range m.Env {
		if name == "RUNTIMEOS_URL" {
			target = value
		} else if name != "RUNTIMEOS_TOKEN" { // PATH or a proxy could lead anywhere.
			return false
		}
	}
	if target != "" {
		return strings.TrimRight(target, "/") == address
	}
	path := ""
	for i, arg := range m.Args[1:] {
		if value, ok := strings.CutPrefix(arg, "--config="); ok {
			path = value
		} else if m.Args[i] == "--config" {
			path = arg
		}
	}
	if !filepath.IsAbs(path) {
		return false
	}
	cfg, err := config.Locate(path)
	return err == nil && cfg.LocalURL() == address
}

func isSelf(command string) bool {
	found, err := exec.LookPath(command)
	if err != nil || !filepath.IsAbs(found) {
		return false
	}
	self, _ := os.Executable() // Stat fails on what an error leaves.
	a, errA := os.Stat(found)
	b, errB := os.Stat(self)
	return errA == nil && errB == nil && os.SameFile(a, b)
}
