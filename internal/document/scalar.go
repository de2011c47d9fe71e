package document

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lazy"
)

var (
	jsonNumber    = lazy.Regexp(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)
	bareFraction  = lazy.Regexp(`^-?\.\d+$`)
	groupedNumber = lazy.Regexp(`^[-+]?\d+([,_'’ .\x{a0}\x{202f}]\d+)+$`)
	thousands     = lazy.Regexp(`^-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$`)
)

// Text returns a scalar as it was written, so 007, 1.10 and NO are all text.
func (n *Node) Text() string {
	want := "text"
	if n.Kind() > Scalar {
		want = "text (in quotes, if it starts with [ or {)"
	}
	text, _ := n.scalar(want)
	return text
}

// Filled is Text that must hold more than white space, if it is there at all.
func (n *Node) Filled() string {
	text := n.Text()
	if strings.TrimSpace(text) == "" && !n.Failed() {
		n.Errorf("this is empty; give it a value")
	}
	return text
}

func (n *Node) scalar(want string) (string, bool) {
	if n == nil {
		return "", false
	}
	if n.kind != Scalar {
		n.mismatch(want)
		return "", false
	}
	return n.text, true
}

// Texts returns the text of each of OneOrMore. It is nil only for a nil node.
func (n *Node) Texts() []string {
	if n == nil {
		return nil
	}
	texts := []string{}
	for _, item := range n.OneOrMore() {
		texts = append(texts, item.Text())
	}
	return texts
}

// Choice returns the one of choices that the node spells in any letter case, or "".
func (n *Node) Choice(choices ...string) string {
	text, ok := n.scalar("one of " + strings.Join(choices, ", "))
	if !ok {
		return ""
	}
	if i := slices.IndexFunc(choices, func(c string) bool { return strings.EqualFold(c, strings.TrimSpace(text)) }); i >= 0 {
		return choices[i]
	}
	n.Errorf("%s cannot be %s%s", n.name(), quote(text), Hint(text, choices))
	return ""
}

// Bool reads true or false, also spelt yes, no, on or off.
func (n *Node) Bool() bool {
	text, ok := n.scalar("true or false")
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
	default:
		if ok {
			n.mismatch("true or false")
		}
	}
	return false
}

// Decimal reads an exact number.
func (n *Node) Decimal() call.Decimal {
	text, ok := n.scalar("a number")
	if !ok {
		return call.Decimal{}
	}
	d, err := call.ParseDecimal(text)
	switch {
	case err == nil:
	case groupedNumber().MatchString(text):
		n.Errorf("%s", separatorMessage(text))
	case jsonNumber().MatchString(text):
		n.Errorf("%v", err)
	default:
		n.mismatch("a plain number such as 1000 or 99.50")
	}
	return d
}

func separatorMessage(number string) string {
	if thousands().MatchString(number) {
		return call.Shorten(number, 40) + " has a comma in it, so it is not read as one number; write " +
			call.Shorten(strings.ReplaceAll(number, ",", ""), 40) + ", or put it in quotes if it is text"
	}
	return call.Shorten(number, 40) + " is not read as one number; write it with no thousands separator and a point for decimals, as in 1234.50"
}

// Int reads a whole number.
func (n *Node) Int() int {
	d := n.Decimal()
	if n == nil || n.failed {
		return 0
	}
	i, err := strconv.Atoi(d.String())
	if err != nil || strings.HasSuffix(n.text, ".000") { // 1.000 is a thousand in much of Europe.
		n.mismatch("a whole number of at most 18 digits, with no separators")
		return 0
	}
	return i
}

// Duration reads a length of time with ParseDuration.
func (n *Node) Duration() time.Duration {
	text, ok := n.scalar("a duration such as 90s, 5m, 24h or 30d")
	if !ok {
		return 0
	}
	d, err := ParseDuration(text)
	if err != nil {
		n.Errorf("%v", err)
	}
	return d
}

// Time reads an RFC 3339 time, in which a space may stand for the T. One with no
// offset is in loc, and a date alone is the start of that day.
func (n *Node) Time(loc *time.Location) time.Time {
	const want = "a time such as 2027-01-31T09:00:00Z, or a date such as 2027-01-31"
	text, ok := n.scalar(want)
	if !ok {
		return time.Time{}
	}
	text = strings.ToUpper(strings.Replace(strings.TrimSpace(text), " ", "T", 1))
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, text, loc); err == nil {
			return t
		}
	}
	n.mismatch(want)
	return time.Time{}
}

// JSON returns the node as a JSON value. An unquoted scalar is a number only if
// it is written like one in JSON, and a boolean only if it is true or false.
func (n *Node) JSON() any {
	switch n.Kind() {
	case Map:
		fields := make(map[string]any, len(n.entries))
		for _, e := range n.entries {
			fields[e.Name] = e.Value.JSON()
		}
		return fields
	case List:
		items := make([]any, len(n.items))
		for i, item := range n.items {
			items[i] = item.JSON()
		}
		return items
	case Scalar:
		return n.scalarJSON()
	default:
		return nil
	}
}

func (n *Node) scalarJSON() any {
	switch text := n.text; {
	case n.style != plain:
	case text == "true", text == "True", text == "TRUE":
		return true
	case text == "false", text == "False", text == "FALSE":
		return false
	case jsonNumber().MatchString(text):
		return json.Number(text)
	case bareFraction().MatchString(text):
		return json.Number(strings.Replace(text, ".", "0.", 1))
	case thousands().MatchString(text):
		n.Errorf("%s", separatorMessage(text))
	}
	return n.text
}

// FromJSON makes nodes of a JSON value, so that one reader can serve a file and
// a request. Their problems have messages, but no place.
func FromJSON(value any) *Node { return newFile("", "").fromJSON(value) }

func (f *file) fromJSON(value any) *Node {
	n := &Node{file: f, kind: Scalar}
	switch v := value.(type) {
	case map[string]any:
		n.kind = Map
		for _, name := range slices.Sorted(maps.Keys(v)) {
			n.add(f.fromJSON(name), f.fromJSON(v[name]))
		}
	case []any:
		n.kind = List
		for i, item := range v {
			n.items = append(n.items, f.fromJSON(item))
			n.items[i].parent = n
		}
	case string:
		n.style, n.text = tagged, v
	case json.Number:
		n.text = string(v)
	case bool:
		n.text = strconv.FormatBool(v)
	default:
		n.kind = Null
	}
	return n
}
