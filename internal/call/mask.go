package call

import (
	"encoding/json"
	"regexp"
	"strings"
)

// Without returns the result with the named fields hidden, also where a text holds
// them: as JSON, whole or in part, or as name: value.
func (r Result) Without(fields []string) (Result, error) {
	if len(fields) == 0 || len(r.Raw) == 0 {
		return r, nil
	}
	v, err := ParseResult(r.Raw)
	if err != nil {
		return Result{}, err
	}
	switch top, ok := v.(map[string]any); {
	case ok && r.Format == FormatMCP:
		hideInMCP(top, fields)
	case ok && r.Format == FormatHTTP:
		hideInHTTP(top, fields)
	default:
		v = mask(v, fields, nil)
	}
	r.Raw, err = Marshal(v)
	return r, err
}

// mask is Hide for the values of the fields and for more secrets, and looks inside texts too.
func mask(v any, fields, secrets []string) any {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = regexp.QuoteMeta(field[strings.LastIndex(field, ".")+1:])
	}
	name := `(?i)((?:^|[^\pL\pN_])(?:` + strings.Join(names, "|") + `)\\*["']?\s*[:=]\s*)`
	m := masker{fields: fields, named: regexp.MustCompile(name + `("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^\n]*)`)}
	return m.value(v, secrets)
}

type masker struct {
	fields []string
	// named matches a field's name in a text, and then a quoted value or the rest of the line.
	named *regexp.Regexp
}

func (m masker) value(v any, secrets []string) any {
	return walk(Hide(v, m.fields, append(Secrets(v, m.fields), secrets...)), "", nil, false, func(scalar any, _ bool) any {
		if text, ok := scalar.(string); ok && m.named.MatchString(text) {
			return m.text(text)
		}
		return scalar
	})
}

func (m masker) text(text string) string {
	var out strings.Builder
	prose := func(text string) { out.WriteString(m.named.ReplaceAllString(text, "${1}"+Hidden)) }
	// Each false start may read far, so what is read in vain is bounded.
	from, budget := 0, 8*len(text)
	for at := 0; at < len(text); at++ {
		if text[at] != '{' {
			continue
		}
		rest := strings.NewReader(text[at:])
		var raw json.RawMessage
		err := json.NewDecoder(rest).Decode(&raw)
		v, strictErr := ParseResult(raw)
		// An object that is itself a field's value goes with the prose that names it.
		line := text[from+strings.LastIndexByte(text[from:at], '\n')+1 : at]
		if budget -= len(line); err != nil || strictErr != nil || m.named.MatchString(line) {
			if budget -= int(rest.Size()) - rest.Len() - min(512, int(rest.Size())); budget < 0 {
				return Hidden
			}
			continue
		}
		prose(text[from:at])
		hidden, _ := Marshal(m.value(v, nil)) // JSON values always marshal.
		out.Write(hidden)
		from = at + len(raw)
		at = from - 1
	}
	prose(text[from:])
	return out.String()
}

func hideInMCP(result map[string]any, fields []string) {
	secrets := Secrets(result["structuredContent"], fields)
	for _, member := range []string{"structuredContent", "_meta"} {
		if v, ok := result[member]; ok {
			result[member] = mask(v, fields, secrets)
		}
	}
	for _, block := range mcpBlocks(result) {
		if resource, ok := block["resource"].(map[string]any); ok {
			block = resource
		}
		text, ok := block["text"].(string)
		if !ok {
			continue
		}
		if v, err := ParseResult([]byte(text)); err == nil {
			hidden, _ := Marshal(mask(v, fields, secrets)) // JSON values always marshal.
			block["text"] = string(hidden)
		} else {
			block["text"] = mask(text, fields, secrets)
		}
	}
}
