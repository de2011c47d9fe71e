package policy

import (
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/document"
)

func (c *compiler) readData(name string, n *document.Node) {
	c.Data[name] = nil // A table that cannot be read is still a known name.
	file, at := dataFile(n)
	text, found := c.Source.Data[file]
	switch {
	case n.Kind() == document.Null:
		n.Errorf("it has no value; give it a list, a table or {file: PATH}, or write [] for none")
	case at == nil:
		c.Data[name] = n.JSON()
	case file == "":
	case !found:
		at.Errorf("%s is not among the policy's files; add it", file)
	case strings.EqualFold(path.Ext(file), ".json"):
		value, problems := readJSON(file, text)
		c.Data[name], c.problems = value, append(c.problems, problems...)
	default:
		s := readCSV(file, text)
		value, problems := s.table()
		c.Data[name], c.problems, c.Warnings = value, append(c.problems, problems...), append(c.Warnings, s.warnings...)
		if problems == nil {
			c.tables[name] = s.heading()
		}
	}
}

func isDataFile(file string) bool {
	return slices.Contains([]string{".json", ".csv", ".tsv", ".txt"}, strings.ToLower(path.Ext(file)))
}

func readJSON(name, text string) (any, document.Problems) {
	value, err := call.Parse([]byte(text))
	if err == nil {
		return value, nil
	}
	// Parse is for requests, and counts bytes. A person needs a line.
	dec := jsontext.NewDecoder(strings.NewReader(text))
	_, again := dec.ReadValue()
	offset, message := int(dec.InputOffset()), err.Error()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](again); ok {
		offset = int(syntax.ByteOffset)
		message = "this is not valid JSON: " + syntax.Err.Error() + "; JSON has double quotes, no comments and no comma after the last item"
		if errors.Is(syntax, jsontext.ErrDuplicateName) {
			message = "this key is already set; keep one"
		}
	} else if again == nil && !json.Valid([]byte(text)) {
		offset = len(text) - len(strings.TrimLeft(text[offset:], " \t\n"))
		message = "more follows the first JSON value; put all rows in one [ ], with commas between them"
	}
	return nil, document.Problems{document.ProblemAt(name, text, offset, message)}
}
