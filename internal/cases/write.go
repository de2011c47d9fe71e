package cases

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lazy"
)

var (
	// plainText needs no quotes in any YAML reader, unless it is one of keywords.
	plainText = lazy.Regexp(`^[A-Za-z_][\w.@/-]*( [A-Za-z\d][\w.@/-]*)*$`)
	keywords  = []string{"null", "true", "false", "yes", "no", "on", "off", "y", "n"}
)

// Write writes a cases file. Read gives back the same values, digit for digit,
// with the keys of each object sorted.
func Write(w io.Writer, cs ...Case) error {
	var out writer
	out.WriteString("cases:\n")
	for _, c := range cs {
		out.lead = "  - "
		out.put("name", yamlText(c.Name))
		out.text("agent", c.Agent)
		out.text("principal", c.Principal)
		out.text("purpose", c.Purpose)
		out.text("task", c.Task)
		out.WriteString("    steps:\n")
		for _, s := range c.Steps {
			out.step(s)
		}
	}
	if out.err != nil {
		return out.err
	}
	_, err := io.WriteString(w, out.String())
	return err
}

type writer struct {
	strings.Builder
	lead string // what starts the next line
	err  error
}

func (w *writer) step(s Step) {
	w.lead = "      - "
	if !s.At.IsZero() {
		w.put("at", s.At.Format(time.RFC3339Nano))
	}
	w.text("agent", s.Agent)
	w.text("purpose", s.Purpose)
	if s.Event != nil {
		w.event(s.Event)
	}
	if !s.receives() {
		w.put("action", yamlText(s.Action))
		w.put("args", yamlValue(s.Args.Fields()))
	}
	if s.Offline > 0 {
		w.put("offline", s.Offline.String())
	}
	w.texts("paths", s.Paths)
	if len(s.Facts) > 0 {
		facts := map[string]any{}
		for name, raw := range s.Facts {
			facts[name] = w.parse("fact "+name, raw)
		}
		w.put("facts", yamlValue(facts))
	}
	if s.Result != nil {
		w.put("result", yamlValue(w.parse("result", s.Result)))
	}
	if s.Price != nil && s.Price.Amount != nil {
		w.put("cost", s.Price.Amount.String())
	} else if s.Price != nil {
		w.put("cost", unpriced)
	}
	w.texts("fires", s.Fires)
	if s.Expect != 0 {
		w.put("expect", s.Expect.String())
	} else if !s.receives() {
		w.err = errors.Join(w.err, fmt.Errorf("the step %q expects no verdict", s.Action))
	}
	if len(s.Because) == 1 {
		w.put("because", yamlText(s.Because[0]))
	} else {
		w.texts("because", s.Because)
	}
	w.texts("gates", s.Gates)
	if s.Approve {
		w.put("approve", "true")
	}
}

func (w *writer) put(key, value string) {
	w.WriteString(w.lead + key + ": " + value + "\n")
	w.lead = strings.Repeat(" ", len(w.lead))
}

func (w *writer) text(key, text string) {
	if text != "" {
		w.put(key, yamlText(text))
	}
}

func (w *writer) texts(key string, texts []string) {
	if texts == nil {
		return
	}
	items := make([]any, len(texts))
	for i, text := range texts {
		items[i] = text
	}
	w.put(key, yamlValue(items))
}

func (w *writer) parse(what string, raw json.RawMessage) any {
	value, err := call.ParseResult(raw)
	if err != nil {
		w.err = errors.Join(w.err, fmt.Errorf("%s: %w", what, err))
	}
	return value
}

// yamlValue writes a JSON value on one line.
func yamlValue(value any) string {
	var parts []string
	switch v := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(v)) {
			parts = append(parts, yamlText(name)+": "+yamlValue(v[name]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case []any:
		for _, item := range v {
			parts = append(parts, yamlValue(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case string:
		return yamlText(v)
	case nil:
		return "null"
	}
	return fmt.Sprint(value)
}

// yamlText quotes as Go does, since each of Go's escapes means the same in YAML.
func yamlText(text string) string {
	if plainText().MatchString(text) && !slices.Contains(keywords, strings.ToLower(text)) {
		return text
	}
	return strconv.Quote(text)
}
