package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const pageFile = "docs/performance.md"

// generated matches a part of the page that is drawn from the results.
var generated = regexp.MustCompile(`(?s)<!-- bench (\w+) -->\n.*?<!-- end -->\n`)

// drawPage returns the page and its charts, by their paths in the checkout.
func drawPage(root string) (map[string]string, error) {
	all, err := loadResults(filepath.Join(root, resultsFolder))
	if err != nil {
		return nil, err
	}
	page, err := os.ReadFile(filepath.Join(root, pageFile))
	if err != nil {
		return nil, err
	}
	files := map[string]string{}
	files[pageFile] = generated.ReplaceAllStringFunc(string(page), func(part string) string {
		name := generated.FindStringSubmatch(part)[1]
		text := section(name, all)
		if title, svg := chart(name, all[name]); svg != "" {
			files["docs/speed-"+name+".svg"] = svg
			text = fmt.Sprintf("![%s](speed-%s.svg)\n\n%s", title, name, text)
		}
		return fmt.Sprintf("<!-- bench %s -->\n%s<!-- end -->\n", name, text)
	})
	return files, nil
}

func writePage(root string) error {
	files, err := drawPage(root)
	if err != nil {
		return err
	}
	return writeFiles(root, files)
}

// section returns a measure's tables, and where they were taken.
func section(name string, all results) string {
	r := all[name]
	switch {
	case name == "targets":
		return targetsTable(all)
	case r == nil:
		return "Not measured yet.\n"
	}
	note := fmt.Sprintf("Taken on %s, on %s", r.Date, r.Machine)
	for _, peer := range slices.Sorted(maps.Keys(r.Versions)) {
		note += fmt.Sprintf(", %s %s", peer, r.Versions[peer])
	}
	if r.Rounds > 0 {
		note += fmt.Sprintf("; rounds: %d of %g s", r.Rounds, r.Seconds)
	}
	if note += "."; r.busy() {
		note += fmt.Sprintf(" **The machine was busy:** other work used up to %.0f%% of its cores.", 100*r.Others)
	}
	return tables[name](r.Series) + "\n" + note + "\n"
}

// table is Markdown.
type table struct{ strings.Builder }

func newTable(heads ...string) *table {
	t := new(table)
	t.row(heads...)
	t.row(slices.Repeat([]string{"---"}, len(heads))...)
	return t
}

func (t *table) row(cells ...string) { fmt.Fprintf(t, "| %s |\n", strings.Join(cells, " | ")) }
