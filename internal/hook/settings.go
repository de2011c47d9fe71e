package hook

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"time"

	"github.com/tailscale/hujson"
)

// Settings returns the file that holds the agent's hooks: the project's, or with "" the user's.
func (a *Agent) Settings(project string) (string, error) {
	if moved := os.Getenv(a.homeEnv); project == "" && moved != "" {
		if a != Gemini { // Gemini CLI's variable stands for the home itself.
			return filepath.Join(moved, a.file), nil
		}
		project = moved
	}
	var err error
	if project == "" {
		project, err = os.UserHomeDir()
	}
	return filepath.Join(project, a.folder, a.file), err
}

// Next says what the user must do before a newly installed hook runs.
func (a *Agent) Next() string { return a.next }

// Install returns the settings with the hook in them once, run by command. All else stays
// as it was written. The warnings are about settings that would keep the hook from running.
func (a *Agent) Install(name string, data []byte, command string) (changed []byte, warnings []string, err error) {
	f, err := parseSettings(name, data)
	if err != nil {
		return nil, nil, err
	}
	for _, e := range a.events {
		hooks, err := f.child(&f.root, "hooks", 1, &hujson.Object{})
		if err != nil {
			return nil, nil, err
		}
		groups, err := f.child(hooks, e.name, 2, &hujson.Array{})
		if err != nil {
			return nil, nil, err
		}
		list, want := groups.Value.(*hujson.Array), f.format(a.group(e.step, command), 3)
		if !a.prune(list, &want) {
			want.BeforeExtra = f.before(&list.AfterExtra, len(list.Elements), 3)
			list.Elements = append(list.Elements, want)
		}
	}
	if isLiteral(member(&f.root, "disableAllHooks"), "true") || isLiteral(member(member(&f.root, "hooksConfig"), "enabled"), "false") {
		warnings = append(warnings, name+" turns all hooks off, so nothing is governed until you change that.")
	}
	if a != Gemini && !json.Valid(f.root.Pack()) {
		warnings = append(warnings, fmt.Sprintf("%s has comments or trailing commas. They were kept, but %s may then ignore the file, and the hook with it.", name, a.Title))
	}
	return f.root.Pack(), warnings, nil
}

// Remove returns the settings without the hook, and whether it was there.
func (a *Agent) Remove(name string, data []byte) (changed []byte, found bool, err error) {
	f, err := parseSettings(name, data)
	if err != nil {
		return nil, false, err
	}
	before := f.root.Pack()
	if events, ok := valueOf(member(&f.root, "hooks")).(*hujson.Object); ok {
		for i := len(events.Members) - 1; i >= 0; i-- {
			if list, ok := events.Members[i].Value.Value.(*hujson.Array); ok && len(list.Elements) > 0 {
				if a.prune(list, nil); len(list.Elements) == 0 && blank(list.AfterExtra) {
					dropMember(events, i)
				}
			}
		}
		if found = !bytes.Equal(before, f.root.Pack()); found && len(events.Members) == 0 && blank(events.AfterExtra) {
			root := f.root.Value.(*hujson.Object)
			dropMember(root, memberIndex(root, "hooks"))
		}
	}
	return f.root.Pack(), found, nil
}

// group is the entry that runs the hook for one event.
func (a *Agent) group(s step, command string) any {
	type handler struct {
		Type      string `json:"type"`
		Command   string `json:"command"`
		Timeout   int    `json:"timeout"`
		OnFailure string `json:"onFailure,omitempty"`
	}
	h := handler{Type: "command", Command: command, Timeout: int(3*Timeout/time.Second) * a.seconds}
	if s == beforeTool && a.onFailure {
		h.OnFailure = "block"
	}
	if s == beforeTool && runtime.GOOS != "windows" {
		h.Command += " || exit 2" // A program that is missing or killed must deny too.
	}
	return map[string]any{"hooks": []handler{h}}
}

// prune takes our handlers out of an event's groups, but for one group that equals keep.
func (a *Agent) prune(groups *hujson.Array, keep *hujson.Value) (kept bool) {
	ours := regexp.MustCompile(`^(& )?('[^']*runtimeos[^'/]*'|"[^"]*runtimeos[^"/]*"|\S*runtimeos[^/\s]*) hook ` + a.Name + `( |$)`)
	for i := len(groups.Elements) - 1; i >= 0; i-- {
		group := &groups.Elements[i]
		if keep != nil && !kept && minimal(*group) == minimal(*keep) {
			kept = true
			continue
		}
		handlers, ok := valueOf(member(group, "hooks")).(*hujson.Array)
		if !ok || len(handlers.Elements) == 0 {
			continue
		}
		for j := len(handlers.Elements) - 1; j >= 0; j-- {
			if command, ok := valueOf(member(&handlers.Elements[j], "command")).(hujson.Literal); ok && ours.MatchString(command.String()) {
				dropElement(handlers, j)
			}
		}
		if len(handlers.Elements) == 0 {
			dropElement(groups, i)
		}
	}
	return kept
}
