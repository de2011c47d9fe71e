package api

import (
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/document"
)

// form is the fields that a route takes, from the tags of a struct. They are the
// tags that huma reads, so the document and the checks cannot drift apart.
type form []field

type field struct {
	name     string
	index    []int
	required bool
	// fromZero lets a whole number be 0.
	fromZero bool
	enum     []string
	example  string
}

// duration is a length of time, written as in a policy.
type duration time.Duration

func formOf(t reflect.Type) form {
	var f form
	for _, sf := range reflect.VisibleFields(t) {
		if sf.Anonymous {
			continue
		}
		name, options, _ := strings.Cut(sf.Tag.Get("json"), ",")
		next := field{name: name, index: sf.Index, required: options == "", fromZero: sf.Tag.Get("minimum") == "0", example: sf.Tag.Get("example")}
		if enum := sf.Tag.Get("enum"); enum != "" {
			next.enum = strings.Split(enum, ",")
		}
		f = append(f, next)
	}
	return f
}

func (f form) find(name string) int {
	return slices.IndexFunc(f, func(known field) bool { return known.name == name })
}

// unknown refuses a name. noun is "field" or "query parameter".
func (f form) unknown(noun, name string) error {
	if len(f) == 0 {
		return invalid("Unknown %s %s. This route takes none.", noun, quote(name))
	}
	names := make([]string, len(f))
	for i, known := range f {
		names[i] = known.name
	}
	if near := document.Suggest(name, names); near != "" {
		return invalid("Unknown %s %s; did you mean %q?", noun, quote(name), near)
	}
	return invalid("Unknown %s %s. This route takes %s.", noun, quote(name), strings.Join(names, ", "))
}

// readQuery refuses what it does not know, since a misspelt filter would
// otherwise widen a list without a word.
func (f form) readQuery(query string, in reflect.Value) error {
	if query == "" {
		return nil
	}
	values, err := url.ParseQuery(query)
	if err != nil {
		return invalid("The query cannot be read: %v. Join parameters with & and percent-encode their values.", err)
	}
	for name, texts := range values {
		i := f.find(name)
		switch {
		case i < 0:
			return f.unknown("query parameter", name)
		case len(texts) > 1:
			return invalid("The query parameter %q appears more than once. Send one value.", name)
		}
		if err := f[i].setText(in.FieldByIndex(f[i].index), texts[0]); err != nil {
			return invalid("The query parameter %q is wrong: %v", name, sentence(err.Error()))
		}
	}
	return nil
}

// setText sets a field from a query's value or a JSON string.
func (f field) setText(v reflect.Value, text string) (err error) {
	switch to := v.Addr().Interface().(type) {
	case **duration:
		*to = new(duration)
		return f.setText(v.Elem(), text)
	case *duration:
		d, err := document.ParseDuration(text)
		*to = duration(d)
		return err
	case *bool:
		if *to = text == "true"; !*to && text != "false" {
			return fmt.Errorf("%s is not true or false", quote(text))
		}
	case *time.Time:
		// The + of an offset arrives as a space when it is typed into a URL.
		if *to, err = time.Parse(time.RFC3339, strings.ToUpper(strings.ReplaceAll(text, " ", "+"))); err != nil {
			return fmt.Errorf("%s is not an RFC 3339 time; write one such as 2026-12-01T09:00:00Z", quote(text))
		}
	case *int:
		*to, err = strconv.Atoi(text)
		switch {
		case f.fromZero && (err != nil || *to < 0):
			return fmt.Errorf("%s is not a whole number of 0 or more", quote(text))
		case !f.fromZero && (err != nil || *to < 1):
			return fmt.Errorf("%s is not a whole number above 0", quote(text))
		}
	default:
		if f.enum != nil && !slices.Contains(f.enum, text) {
			return f.notInEnum(text)
		}
		v.SetString(text)
	}
	return nil
}

func (f field) notInEnum(text string) error {
	choices := strings.Join(f.enum, ", ")
	if near := document.Suggest(text, f.enum); near != "" {
		return fmt.Errorf("%s is not one of %s; did you mean %q?", quote(text), choices, near)
	}
	return fmt.Errorf("%s is not one of %s", quote(text), choices)
}

// quote makes a caller's text short and safe to print.
func quote(text string) string { return strconv.Quote(call.Shorten(text, 80)) }

func sentence(text string) string {
	if strings.HasSuffix(text, "?") || strings.HasSuffix(text, ".") {
		return text
	}
	return text + "."
}
