package starter

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/runtime-os/runtimeos/internal/document"
)

// Bounds on a client's file. The parser recurses, so brackets are bounded too.
const (
	maxClientFile = 16 << 20
	maxBrackets   = 100_000
)

// Client is an MCP client's configuration.
type Client struct {
	// Section is the key that holds its servers: mcpServers or servers.
	Section string
	Servers []*Server
}

// pair is a member of a JSON object whose order is kept.
type pair struct{ name, value string }

// ReadClient reads an MCP client's JSON configuration as editors save it: with
// comments, trailing commas, a byte order mark, or in UTF-16. Relative paths in
// it are rewritten to hold from dir.
func ReadClient(path, dir string) (*Client, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	root, err := hujson.Parse([]byte(text + "\n")) // A last comment needs its line end.
	if err != nil {
		return nil, syntaxError(path, err)
	}
	r := reader{path: path, text: text}
	r.workspace, r.project = workspaceOf(path)
	r.project = r.project && r.workspace != dir

	client := &Client{}
	for _, section := range []struct {
		name  string
		value *hujson.Value
	}{
		{"mcpServers", member(&root, "mcpServers")},
		{"servers", member(&root, "servers")},
		{"servers", member(member(&root, "mcp"), "servers")},
	} {
		for _, m := range r.members(section.value, section.name) {
			if client.Section == "" {
				client.Section = section.name
			}
			client.Servers = append(client.Servers, r.server(nameOf(m), &m.Value))
		}
	}
	if err := r.problems.Err(); err != nil {
		return nil, err
	}
	if len(client.Servers) == 0 {
		return nil, fmt.Errorf(`%s has no servers under "mcpServers" or "servers"; give an MCP client's configuration, or run init with no file`, path)
	}
	nameUpstreams(client.Servers)
	return client, nil
}

func readText(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	data, err := io.ReadAll(io.LimitReader(f, maxClientFile+1))
	if err = errors.Join(err, f.Close()); err != nil {
		return "", err
	}
	if len(data) > maxClientFile {
		return "", fmt.Errorf("%s is larger than %d MiB; copy its servers to a file of their own", path, maxClientFile>>20)
	}
	text, err := document.Text(data)
	switch {
	case err != nil:
		return "", fmt.Errorf("%s: %w", path, err)
	case strings.TrimSpace(text) == "":
		return "", fmt.Errorf("%s is empty; give an MCP client's configuration, or run init with no file", path)
	case strings.HasPrefix(strings.TrimSpace(text), "```"):
		return "", fmt.Errorf("%s begins with a Markdown code fence; remove the lines of backticks", path)
	case strings.Count(text, "[")+strings.Count(text, "{") > maxBrackets:
		return "", fmt.Errorf("%s has more than %d lists and objects; copy its servers to a file of their own", path, maxBrackets)
	}
	return text, nil
}

// syntaxError keeps the place of err but not a literal that it quotes, which may be a credential.
func syntaxError(path string, err error) error {
	pos := document.Position{File: path}
	_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d:", &pos.Line, &pos.Column) // With no place, the file is named.
	cause := errors.Unwrap(err).Error()
	if strings.HasPrefix(cause, "invalid literal") {
		cause = `this is not a JSON value; put text in double quotes, and write each backslash as \\`
	}
	return document.Problems{{Pos: pos, Message: "the file is not valid JSON: " + cause}}
}

// workspaceOf returns the folder that a file's ${workspaceFolder} means, and
// whether the file belongs to a project, whose servers start in that folder.
func workspaceOf(path string) (dir string, project bool) {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	dir = filepath.Dir(path)
	if slices.Contains([]string{".vscode", ".cursor"}, filepath.Base(dir)) {
		return filepath.Dir(dir), true
	}
	return dir, filepath.Base(path) == ".mcp.json"
}

// reader takes typed values from a client's file, and collects its mistakes.
// They never quote the file, which holds credentials.
type reader struct {
	path, text string
	workspace  string
	project    bool // its servers need a cwd to start where they used to
	problems   document.Problems
}

func (r *reader) fail(v *hujson.Value, format string, args ...any) {
	before := r.text[:min(v.StartOffset, len(r.text))]
	line := before[strings.LastIndexByte(before, '\n')+1:]
	r.problems = append(r.problems, document.Problem{
		Pos:     document.Position{File: r.path, Line: 1 + strings.Count(before, "\n"), Column: 1 + len([]rune(line))},
		Message: fmt.Sprintf(format, args...),
	})
}

func nameOf(m hujson.ObjectMember) string { return m.Name.Value.(hujson.Literal).String() }

// member returns the last member with any of names, as clients read it. It is nil for null.
func member(v *hujson.Value, names ...string) (found *hujson.Value) {
	if v == nil || v.Value.Kind() != '{' {
		return nil
	}
	for _, m := range v.Value.(*hujson.Object).Members {
		if slices.Contains(names, nameOf(m)) && m.Value.Value.Kind() != 'n' {
			found = &m.Value
		}
	}
	return found
}

// members returns an object's members in order, with only the last of each name.
func (r *reader) members(v *hujson.Value, what string) []hujson.ObjectMember {
	if v == nil {
		return nil
	}
	object, ok := v.Value.(*hujson.Object)
	if !ok {
		r.fail(v, `%q must be an object, such as {"name": ...}`, what)
		return nil
	}
	var members []hujson.ObjectMember
	seen := map[string]bool{}
	for _, m := range slices.Backward(object.Members) {
		if !seen[nameOf(m)] && m.Value.Value.Kind() != 'n' {
			members = append(members, m)
		}
		seen[nameOf(m)] = true
	}
	slices.Reverse(members)
	return members
}

// scalar returns a string, or a number or a boolean as it is written.
func (r *reader) scalar(v *hujson.Value, what string) string {
	if v == nil {
		return ""
	}
	literal, ok := v.Value.(hujson.Literal)
	if !ok || literal.Kind() == 'n' {
		r.fail(v, "%q must be text in double quotes", what)
		return ""
	}
	return literal.String()
}

func (r *reader) list(v *hujson.Value, what string) (items []string) {
	if v == nil {
		return nil
	}
	array, ok := v.Value.(*hujson.Array)
	if !ok {
		r.fail(v, `%q must be a list, such as ["one", "two"]`, what)
		return nil
	}
	for _, item := range array.Elements {
		items = append(items, r.scalar(&item, what))
	}
	return items
}

// flag reads a boolean, also one in quotes.
func (r *reader) flag(v *hujson.Value, what string, otherwise bool) bool {
	if v == nil {
		return otherwise
	}
	text := strings.ToLower(strings.TrimSpace(r.scalar(v, what)))
	if text != "true" && text != "false" {
		r.fail(v, "%q must be true or false", what)
	}
	return text == "true"
}
