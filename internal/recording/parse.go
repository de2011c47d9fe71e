package recording

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/document"
)

const shape = `write one run on each line, as {"id": ..., "task": ..., "steps": [...]}`

// object keeps members by their exact names, where a struct would also take "Result".
type object map[string]json.RawMessage

func parseRun(line []byte, number int) (Run, error) {
	o, err := parseLine(line)
	if err != nil {
		return Run{}, err
	}
	run := Run{ID: o["id"], Line: number}
	switch {
	case !o.has("id"):
		run.ID = json.RawMessage(strconv.Itoa(number))
	case slices.Contains([]byte("{[tf"), run.ID[0]):
		return run, errors.New(`"id" must be text or a number`)
	}
	if run.Task, err = o.text("task"); err != nil {
		return run, err
	}
	var steps []object
	if o["steps"] == nil {
		return run, errors.New(`"steps" is missing; ` + shape)
	}
	if json.Unmarshal(o["steps"], &steps) != nil {
		return run, errors.New(`"steps" must be a list of objects, each with "action", "args" and "result"`)
	}
	run.Steps = make([]Step, len(steps))
	for i, step := range steps {
		if run.Steps[i], err = parseStep(step); err != nil {
			return run, fmt.Errorf("step %d: %w", i+1, err)
		}
	}
	return run, nil
}

func parseLine(line []byte) (o object, err error) {
	if !utf8.Valid(line) {
		text, err := document.Text(line)
		if err != nil {
			return nil, errors.New("this line is not UTF-8 text; save the file as JSON Lines in UTF-8")
		}
		line = []byte(text)
	}
	switch {
	case bytes.HasPrefix(line, []byte("[")):
		return nil, errors.New("this is a JSON array, not JSON Lines; convert it with: jq -c '.[]'")
	case !bytes.HasPrefix(line, []byte("{")):
		return nil, fmt.Errorf("%q is not a JSON object; remove it, and %s", call.Shorten(string(line), 40), shape)
	}
	if err := json.Unmarshal(line, &o); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			at := min(max(int(syntax.Offset)-1, 0), len(line))
			if bytes.HasPrefix(line[at:], []byte("NaN")) || bytes.HasPrefix(line[at:], []byte("Infinity")) {
				return nil, fmt.Errorf("JSON has no NaN or Infinity, as at character %d; write null", 1+utf8.RuneCount(line[:at]))
			}
			err = fmt.Errorf("%w, at character %d", err, 1+utf8.RuneCount(line[:at]))
		}
		return nil, fmt.Errorf("this line is not whole JSON (%w); %s", err, shape)
	}
	return o, nil
}

func parseStep(o object) (s Step, err error) {
	if s.Action, err = o.text("action"); err != nil {
		return s, err
	}
	if s.Action == "" {
		return s, errors.New(`"action" is missing; give the name of the tool that was called`)
	}
	if s.User, err = o.text("user"); err != nil {
		return s, err
	}
	if o.has("args") && o["args"][0] != '{' {
		return s, fmt.Errorf(`"args" must be an object, not %s; if it is JSON inside text, decode it`, call.Shorten(string(o["args"]), 40))
	}
	s.Args, s.Refused = call.ParseArgs(o["args"])
	s.Failed = o.has("error") && string(o["error"]) != "false" && string(o["error"]) != `""`
	switch {
	case s.Failed:
		s.Result = o["error"]
	case o.has("result"):
		s.Result = o["result"]
	default:
		s.Result = json.RawMessage("null")
	}
	return s, nil
}

func (o object) has(name string) bool { return o[name] != nil && string(o[name]) != "null" }

func (o object) text(name string) (text string, err error) {
	if o.has(name) && json.Unmarshal(o[name], &text) != nil {
		return "", fmt.Errorf("%q must be text, not %s", name, call.Shorten(string(o[name]), 40))
	}
	return text, nil
}
