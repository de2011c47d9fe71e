package screen

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestProgress(t *testing.T) {
	const half = "Runs ━━━━━━━━━━━━──────────── 50%"
	for name, c := range map[string]struct {
		screen Screen
		job    func(*Screen, *Progress)
		want   string // | is an erased line
	}{
		"a bar":            {Screen{terminal: true, Width: 79}, func(_ *Screen, p *Progress) { p.SetOf(5, 10); frame() }, "|" + half + "|"},
		"a narrow screen":  {Screen{terminal: true, Width: 20}, func(_ *Screen, p *Progress) { p.SetOf(5, 10); frame() }, "|Runs 50%|"},
		"a count":          {Screen{terminal: true, Width: 79}, func(_ *Screen, p *Progress) { p.Set(1200); frame() }, "|Runs 1,200|"},
		"a wait":           {Screen{terminal: true, Width: 79}, func(*Screen, *Progress) { time.Sleep(busyAfter - redrawEvery); frame() }, "|Runs 1s|"},
		"a quick job":      {Screen{terminal: true, Width: 79}, func(_ *Screen, p *Progress) { p.SetOf(5, 10) }, ""},
		"a pipe":           {Screen{}, func(_ *Screen, p *Progress) { p.SetOf(5, 10); time.Sleep(time.Minute) }, ""},
		"a line meanwhile": {Screen{terminal: true, Width: 79}, func(s *Screen, p *Progress) { p.Set(1); frame(); s.Line("found"); frame() }, "|Runs 1|found\n|Runs 1|"},
		"a question":       {Screen{terminal: true, Width: 79}, func(s *Screen, p *Progress) { p.Set(1); fmt.Fprint(s, "Sure? "); frame(); s.Blank() }, "Sure? \n"},
		"a job within": {Screen{terminal: true, Width: 79}, func(s *Screen, p *Progress) {
			p.Set(1)
			inner := s.Progress("Steps", 0)
			inner.Set(2)
			frame()
			inner.Done()
			frame()
		}, "|Steps 2||Runs 1|"},
	} {
		synctest.Test(t, func(t *testing.T) {
			var out bytes.Buffer
			c.screen.Writer, lastLine.written = &out, time.Time{}
			p := c.screen.Progress("Runs", 0)
			c.job(&c.screen, p)
			p.Done()
			frame()
			if got := strings.ReplaceAll(out.String(), eraseLine, "|"); got != c.want {
				t.Errorf("%s: %q, want %q", name, got, c.want)
			}
		})
	}
}

// frame lets one redraw pass, on the test's own clock.
func frame() {
	time.Sleep(redrawEvery)
	synctest.Wait()
}
