package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/document"
)

// heading is the row that a CSV table takes its columns from.
type heading struct {
	columns []string
	place   document.Position
}

// checkColumns refuses a read of a field that no row of a table has, unless
// the expression also asks whether it is there.
func (c *compiler) checkColumns(e expression) {
	w := walkItems(e.source, "data")
	for _, ref := range w.refs {
		path, known := c.missingColumn(ref.Path)
		if path == nil || slices.ContainsFunc(w.guarded, func(guard []string) bool { return slices.Equal(guard, path) }) {
			continue
		}
		table, column := path[:len(path)-1], path[len(path)-1]
		fix := document.Hint(column, known)
		if h := c.tables[table[1]]; h != nil && document.Suggest(column, known) == "" {
			fix = fmt.Sprintf("; its header is taken from %s, which names %s; use one of those, or make the row of names the file's first line",
				h.place, call.Shorten(listed(known), 200))
		} else if fix == "" {
			fix = "; add it to the rows"
		}
		e.node.ErrorAt(ref.Offset, "%s has no column %q%s", strings.Join(table, "."), column, fix)
	}
}

// missingColumn follows a read through the data. If it meets rows that all lack
// the next name, it returns the path to that name, and the names that they have.
func (c *compiler) missingColumn(read []string) (path, known []string) {
	if h := c.tables[read[1]]; h != nil {
		if len(read) > 2 && !slices.Contains(h.columns, read[2]) {
			return read[:3], h.columns
		}
		return nil, nil
	}
	values := []any{c.Data}
	for i := 1; i < len(read); i++ {
		var next []any
		names := map[string]bool{}
		for _, value := range values {
			rows, isTable := value.([]any)
			if !isTable {
				rows = []any{value}
			}
			for _, row := range rows {
				fields, _ := row.(map[string]any)
				if field, ok := fields[read[i]]; ok {
					next = append(next, field)
				} else if isTable {
					for name := range fields {
						names[name] = true
					}
				}
			}
		}
		if next == nil && len(names) > 0 {
			return read[:i+1], slices.Sorted(maps.Keys(names))
		}
		values = next
	}
	return nil, nil
}
