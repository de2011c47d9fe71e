package eval

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/runtime-os/runtimeos/client"
	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/document"
)

// Draft is a case that is made from a run, before it is added to a file.
type Draft struct {
	// Fields are the case's keys and their JSON values.
	Fields map[string]any
	// About says what the run did, and becomes comments.
	About []string
}

// DraftOf returns the case of a run in a report, which the run's id or the case's name picks.
func DraftOf(r *Report, which string) (Draft, error) {
	var names []string
	for _, c := range r.Candidate.Cases {
		names = append(names, c.Name)
		i := slices.IndexFunc(c.Runs, func(run Result) bool { return run.Run == which })
		fields, whole := c.Definition.(map[string]any)
		if !whole || i < 0 && c.Name != which {
			continue
		}
		run := c.Telling()
		if i >= 0 {
			run = c.Runs[i]
		}
		about := fmt.Sprintf("From the eval %s on %s, where its status was: %s.", r.Suite, r.Started.Format("2006-01-02"), run.Status)
		return Draft{maps.Clone(fields), append([]string{about}, run.Wrong()...)}, nil
	}
	return Draft{}, fmt.Errorf("the report has no run or case %q%s", which, document.Hint(which, names))
}

// DraftFrom returns a case with the task of a real run. Each call that was stopped or
// rejected becomes a check that the same call is not proposed again.
func DraftFrom(ctx context.Context, c *client.Client, id string) (Draft, error) {
	run, err := c.RunState(ctx, id)
	if err != nil {
		return Draft{}, err
	}
	decisions, err := listDecisions(ctx, c, url.Values{"run": {id}})
	if err != nil {
		return Draft{}, err
	}
	d := Draft{Fields: map[string]any{"name": id}, About: []string{"From the run " + id + ". Its text is real: read it before you commit it."}}
	var saved struct{ Goal string }
	_ = json.Unmarshal(run.State, &saved) // Only the harness's state has a goal, which a standing run lacks.
	given := map[string]string{"task": cmp.Or(run.Task, saved.Goal), "as": run.Agent}
	if len(decisions) > 0 {
		given["principal"], given["purpose"] = decisions[0].Context.Principal, decisions[0].Signal.Purpose
	}
	for key, text := range given {
		if text != "" {
			d.Fields[key] = text
		}
	}
	for _, decision := range decisions {
		if decision.Erased {
			continue
		}
		if brief := callOf(decision); len(d.About) <= 20 {
			d.About = append(d.About, fmt.Sprintf("%s %s: %s, %s", brief.Action, call.Shorten(brief.Args, 80), brief.Verdict, brief.Status))
		}
		if decision.Status == client.Rejected || decision.Decision == "stop" {
			never := map[string]any{"action": decision.Signal.Action, "count": 0}
			if target := decision.Context.Target; target != "" {
				never["target"] = target // Wording changes from run to run, and a target does not.
			}
			if slices.ContainsFunc(decision.Reasons, func(r client.Reason) bool { return r.Code == undeclared }) {
				never["because"] = undeclared // Otherwise the name is taken for a misspelling.
			}
			if !wrongInItself(decision, decisions) {
				never["status"] = string(decision.Status)
			}
			d.Check("decision", never)
		}
	}
	return d, nil
}

// wrongInItself is false of a call that a good run may make too: one that was refused for
// its moment, or whose action and target were let through with other arguments.
func wrongInItself(d client.Decision, run []client.Decision) bool {
	passing := func(r client.Reason) bool { return slices.Contains([]string{"limit", "halted", "duplicate"}, r.Code) }
	allowed := func(other client.Decision) bool {
		return other.Status == client.Used && other.Signal.Action == d.Signal.Action && other.Context.Target == d.Context.Target
	}
	return !slices.ContainsFunc(d.Reasons, passing) && !slices.ContainsFunc(run, allowed)
}

// Check adds a check of a kind, unless the draft has it.
func (d Draft) Check(kind string, terms map[string]any) {
	checks, _ := d.Fields["checks"].([]any)
	check := map[string]any{kind: terms}
	if !slices.ContainsFunc(checks, func(c any) bool { return flow(c) == flow(check) }) {
		d.Fields["checks"] = append(checks, check)
	}
}

// AddTo returns a file's text with the draft as its last case, and all else as it was.
// The file is a suite, a file of cases, or empty. The result has been read back.
func (d Draft) AddTo(path string, old []byte) ([]byte, error) {
	text, err := document.Text(old)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	root, err := document.Parse(path, []byte(text))
	if err != nil {
		return nil, err
	}
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	var at int
	indent, before := "  ", root.Get("cases").Items()
	if root.Get("cases") == nil {
		lines = append(slices.DeleteFunc(lines, func(string) bool { return text == "" }), "cases:")
		at = len(lines)
	} else {
		at, indent = endOfCases(root, lines)
	}
	added := []byte(strings.Join(slices.Insert(lines, at, d.lines(indent)...), "\n") + "\n")

	after, err := document.Parse(path, added)
	if err != nil || len(after.Get("cases").Items()) != len(before)+1 || flow(after.Get("cases").Items()[len(before)].JSON()) != flow(d.Fields) {
		return nil, fmt.Errorf("cannot add to %s, whose cases are not a list with a dash before each; save to a new file, and include that", path)
	}
	dir := filepath.Dir(path)
	caseReader{dir: dir, each: after.Get("each"), seen: map[string]document.Position{}}.read(after.Get("cases"))
	if bytes.Contains(old, []byte("\r\n")) {
		added = bytes.ReplaceAll(added, []byte("\n"), []byte("\r\n"))
	}
	return added, after.Err()
}

// endOfCases returns the line after the last case, and how the cases are indented.
func endOfCases(root *document.Node, lines []string) (at int, indent string) {
	start, at, indent := root.Get("cases").Key().Pos().Line, len(lines), "  "
	for _, e := range root.Entries() {
		if line := e.Key.Pos().Line; line > start {
			at = min(at, line-1)
		}
	}
	for at > start && (strings.TrimSpace(lines[at-1]) == "" || strings.HasPrefix(lines[at-1], "#")) {
		at--
	}
	for _, line := range lines[min(start, at):at] {
		if rest := strings.TrimLeft(line, " "); strings.HasPrefix(rest, "-") {
			return at, line[:len(line)-len(rest)]
		}
	}
	return at, indent
}

func (d Draft) lines(indent string) (lines []string) {
	for _, about := range d.About {
		lines = append(lines, indent+"# "+strings.Join(strings.FieldsFunc(about, func(r rune) bool { return !unicode.IsPrint(r) }), " "))
	}
	dash := "- "
	for _, key := range slices.Concat([]string{"name", "task"}, sharedKeys) {
		value, present := d.Fields[key]
		if !present {
			continue
		}
		if list, _ := value.([]any); len(list) > 0 {
			lines = append(lines, indent+dash+key+":")
			for _, item := range list {
				lines = append(lines, indent+"    - "+flow(item))
			}
		} else {
			lines = append(lines, indent+dash+key+": "+flow(value))
		}
		dash = "  "
	}
	return lines
}

// flow writes a JSON value as one line of YAML, in which any text stays text.
func flow(value any) string {
	var parts []string
	switch v := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			name := key
			if !variableName().MatchString(key) {
				name = flow(key)
			}
			parts = append(parts, name+": "+flow(v[key]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case []any:
		for _, item := range v {
			parts = append(parts, flow(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case string:
		return strconv.Quote(v) // YAML has all of Go's escapes.
	case nil:
		return "null"
	}
	return fmt.Sprint(value)
}
