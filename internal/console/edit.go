package console

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"strings"
	"unicode/utf16"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/insight"
)

// field is an editable argument in a form.
type field struct {
	Name, Text string
	// Kind is line, lines, number, bool or json. An edit keeps an argument's type.
	Kind   string
	Absent bool // the call does not have it
}

func (f field) Input() string { return "arg." + f.Name }

// absentKinds gives the kind of an argument that the call lacks, by its type in the schema.
var absentKinds = map[string]string{"": "line", "string": "line", "number": "number", "integer": "number", "boolean": "bool"}

func fieldOf(name string, args map[string]any, types map[string]string) field {
	value, present := args[name]
	if !present {
		return field{Name: name, Kind: cmp.Or(absentKinds[types[name]], "json"), Absent: true}
	}
	f := field{Name: name, Kind: "json"}
	switch v := value.(type) {
	case json.Number:
		f.Kind, f.Text = "number", string(v)
	case bool:
		f.Kind, f.Text = "bool", fmt.Sprint(v)
	case string:
		// A text box would hide unseen characters, and a browser would change some.
		if !strings.ContainsFunc(v, insight.Unseen) {
			f.Kind, f.Text = "line", v
			if len(v) > 60 || strings.Contains(v, "\n") {
				f.Kind = "lines"
			}
		}
	}
	if f.Kind == "json" {
		f.Text = escapeUnseen(indented(json.RawMessage(jsonText(value))))
	}
	return f
}

func escapeUnseen(text string) string {
	var out strings.Builder
	for _, r := range text {
		if !insight.Unseen(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

// Fields returns the editable arguments, with what was typed if the form came back.
func (c *card) Fields() []field {
	args, _ := call.ParseArgs(c.Signal.Args) // They were parsed when they were proposed.
	var fields []field
	for _, name := range c.Options.Editable {
		f := fieldOf(name, args.Fields(), c.types)
		if c.Typed.Has(f.Input()) {
			f.Text = c.Typed.Get(f.Input())
		}
		fields = append(fields, f)
	}
	return fields
}

// edited returns the arguments with the form's changes, or nil if it has none.
// Whether those may be changed is for lifecycle to say.
func edited(raw json.RawMessage, types map[string]string, form url.Values) (*call.Args, error) {
	before, err := call.ParseArgs(raw)
	if err != nil {
		return nil, err
	}
	after := map[string]any{}
	maps.Copy(after, before.Fields())
	for input := range form {
		name, isArgument := strings.CutPrefix(input, "arg.")
		if !isArgument {
			continue
		}
		f, typed := fieldOf(name, before.Fields(), types), typedText(form, input)
		if typed == f.Text {
			continue
		}
		if after[name], err = f.parse(typed, after[name]); err != nil {
			return nil, err
		}
	}
	args, err := call.ArgsOf(after)
	switch {
	case err != nil:
		return nil, invalid(fmt.Sprintf("The edited arguments cannot be used: %v.", err))
	case args.Equal(before):
		return nil, nil
	}
	return &args, nil
}

// typedText undoes a browser's change of line ends.
func typedText(form url.Values, name string) string {
	return strings.ReplaceAll(form.Get(name), "\r\n", "\n")
}

func (f field) parse(typed string, was any) (any, error) {
	if f.Kind == "line" || f.Kind == "lines" {
		return typed, nil
	}
	value, err := call.Parse([]byte(typed))
	if f.Kind == "number" {
		was = json.Number("") // It may have been absent.
	}
	sameType := was == nil || reflect.TypeOf(value) == reflect.TypeOf(was)
	switch {
	case err == nil && sameType:
		return value, nil
	case f.Kind == "number":
		return nil, invalid(fmt.Sprintf("%s must be a number, such as 1250.50, with no commas or currency.", f.Name))
	case err != nil:
		return nil, invalid(fmt.Sprintf("%s must be JSON, with any text in double quotes: %v.", f.Name, err))
	default:
		return nil, invalid(fmt.Sprintf("%s must stay the same kind of value as it was.", f.Name))
	}
}

// EditRefused reports whether the refusal belongs beside the editable arguments.
// If the call has changed it stays at the top, so that the card is read again.
func (c *card) EditRefused() bool {
	return c.Refusal != "" && c.Typed.Get("vote") == "edit" && c.Typed.Get("shown") == c.Shown && c.Votable() && len(c.Options.Editable) > 0
}
