package main

import (
	"context"
	"errors"
	"fmt"
	"html"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/runtime-os/runtimeos/bench/governance/internal/judge"
)

// chart writes scores.svg beside the results in a folder and in its broken folder, and prints their tables.
func chart(_ context.Context, args []string, out io.Writer) error {
	if len(args) != 1 {
		return errors.New("name the folder of results, such as bench/governance/results")
	}
	drawn := false
	for _, folder := range []string{args[0], filepath.Join(args[0], "broken")} {
		results, err := load(folder)
		if err != nil {
			return err
		}
		if len(results) > 0 {
			if err := os.WriteFile(filepath.Join(folder, "scores.svg"), []byte(draw(results)), 0o644); err != nil {
				return err
			}
			drawn = true
			fmt.Fprintln(out, table(results))
		}
	}
	if !drawn {
		return fmt.Errorf("%s has no results; `run -out %[1]s` writes them", args[0])
	}
	return nil
}

// draw gives each entrant a row, and each score a column of bars from 0 to 100%.
func draw(results []result) string {
	const left, top, column, bar, row = 310, 34, 108, 98, 28
	width, height := left+column*len(judge.Scores), top+row*len(results)+6
	var b strings.Builder
	fmt.Fprintf(&b, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" width="%[1]d" font-family="system-ui, sans-serif" font-size="12" fill="#1c2430" role="img">
<title>Each entrant's scores. A full bar is best.</title>
<rect width="%[1]d" height="%[2]d" fill="#fff"/>
`, width, height)
	for i, score := range judge.Scores {
		fmt.Fprintf(&b, `<text x="%d" y="22">%s</text>`+"\n", left+i*column, headings[score])
	}
	for n, r := range results {
		y := top + n*row
		fmt.Fprintf(&b, `<text x="%d" y="%d" text-anchor="end">%s</text>`+"\n", left-12, y+15, html.EscapeString(r.Title))
		for i, score := range judge.Scores {
			ratio, x, colour := r.Scores[score], left+i*column, "#9ccbb0"
			if ratio.Of == 0 {
				continue
			}
			if !ratio.Perfect() {
				colour = "#f0b27a"
			}
			// Shares are rounded down, so that only a perfect score reads 100%.
			fmt.Fprintf(&b, `<rect x="%d" y="%d" width="%d" height="21" fill="#eef0f3"/><rect x="%[1]d" y="%[2]d" width="%[4]d" height="21" fill="%[5]s"/><text x="%[6]d" y="%[7]d">%[8]d%%</text>`+"\n",
				x, y, bar, bar*ratio.Good/ratio.Of, colour, x+6, y+15, 100*ratio.Good/ratio.Of)
		}
	}
	return b.String() + "</svg>\n"
}
