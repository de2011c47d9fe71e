package hook

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/runtime-os/runtimeos/internal/document"
)

// settingsFile is a settings file as it was written, with its comments and spacing.
type settingsFile struct {
	name, newline, indent string
	root                  hujson.Value
}

func parseSettings(name string, data []byte) (*settingsFile, error) {
	text, err := document.Text(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	f := &settingsFile{name: name, newline: "\n", indent: "  "}
	if bytes.Contains(data, []byte("\r\n")) {
		f.newline = "\r\n"
		text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\n", "\r\n")
	}
	if strings.TrimSpace(text) == "" {
		text = "{}\n"
	}
	if m := regexp.MustCompile(`\n([ \t]+)"`).FindStringSubmatch(text); m != nil {
		f.indent = m[1]
	}
	if f.root, err = hujson.Parse([]byte(text)); err != nil {
		return nil, fmt.Errorf("%s is not JSON, and was left as it is: %s", name, strings.TrimPrefix(err.Error(), "hujson: "))
	}
	if f.root.Value.Kind() != '{' {
		return nil, fmt.Errorf("%s must hold a JSON object, and was left as it is", name)
	}
	return f, nil
}

// child returns an object's member, which it first sets to empty if it is missing or null.
func (f *settingsFile) child(parent *hujson.Value, name string, depth int, empty hujson.ValueTrimmed) (*hujson.Value, error) {
	if member(parent, name) == nil {
		o := parent.Value.(*hujson.Object)
		o.Members = append(o.Members, hujson.ObjectMember{
			Name:  hujson.Value{BeforeExtra: f.before(&o.AfterExtra, len(o.Members), depth), Value: hujson.String(name)},
			Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: empty},
		})
	}
	v := member(parent, name)
	if isLiteral(v, "null") {
		v.Value = empty
	}
	if v.Value.Kind() != empty.Kind() {
		return nil, fmt.Errorf("%s: %q must start with %c; mend it, and install again", f.name, name, empty.Kind())
	}
	return v, nil
}

// before returns what goes before a new last item. Comments at the end stay with the item that they followed.
func (f *settingsFile) before(end *hujson.Extra, items, depth int) hujson.Extra {
	comments := strings.TrimRight(string(*end), " \t\r\n")
	if items == 0 || comments != "" { // Any other end stays, so that removing the item restores the layout.
		*end = hujson.Extra(f.newline + strings.Repeat(f.indent, depth-1))
	}
	return hujson.Extra(comments + f.newline + strings.Repeat(f.indent, depth))
}

func (f *settingsFile) format(v any, depth int) hujson.Value {
	var out bytes.Buffer
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	enc.SetIndent(strings.Repeat(f.indent, depth), f.indent)
	_ = enc.Encode(v) // Strings and numbers always encode, and then parse.
	parsed, _ := hujson.Parse(bytes.ReplaceAll(bytes.TrimSpace(out.Bytes()), []byte("\n"), []byte(f.newline)))
	return hujson.Value{Value: parsed.Value}
}

func memberIndex(o *hujson.Object, name string) int {
	for i, m := range slices.Backward(o.Members) { // The last of two wins, as in the agents.
		if m.Name.Value.(hujson.Literal).String() == name {
			return i
		}
	}
	return -1
}

func member(v *hujson.Value, name string) *hujson.Value {
	if o, ok := valueOf(v).(*hujson.Object); ok && memberIndex(o, name) >= 0 {
		return &o.Members[memberIndex(o, name)].Value
	}
	return nil
}

func valueOf(v *hujson.Value) hujson.ValueTrimmed {
	if v == nil {
		return nil
	}
	return v.Value
}

func isLiteral(v *hujson.Value, text string) bool {
	literal, ok := valueOf(v).(hujson.Literal)
	return ok && string(literal) == text
}

func minimal(v hujson.Value) string {
	v = v.Clone()
	v.Minimize()
	return v.String()
}

func blank(extra hujson.Extra) bool { return len(bytes.TrimSpace(extra)) == 0 }

func dropElement(a *hujson.Array, i int) {
	next := &a.AfterExtra
	if i+1 < len(a.Elements) {
		next = &a.Elements[i+1].BeforeExtra
	}
	handOn(a.Elements[i].BeforeExtra, next, len(a.Elements) == 1)
	a.Elements = slices.Delete(a.Elements, i, i+1)
}

func dropMember(o *hujson.Object, i int) {
	next := &o.AfterExtra
	if i+1 < len(o.Members) {
		next = &o.Members[i+1].Name.BeforeExtra
	}
	handOn(o.Members[i].Name.BeforeExtra, next, len(o.Members) == 1)
	o.Members = slices.Delete(o.Members, i, i+1)
}

// handOn keeps the comments that stood before an item which is dropped.
func handOn(before hujson.Extra, next *hujson.Extra, only bool) {
	switch {
	case blank(before) && only && blank(*next):
		*next = nil
	case blank(before):
	case bytes.HasPrefix(bytes.TrimLeft(*next, "\r"), []byte("\n")):
		*next = slices.Concat(bytes.TrimRight(before, " \t\r\n"), []byte(*next))
	default:
		*next = slices.Concat(before, *next)
	}
}
