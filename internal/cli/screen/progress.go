package screen

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

const (
	barWidth    = 24
	redrawEvery = 100 * time.Millisecond
	logEvery    = 5 * time.Second
)

// Progress shows how far a long job has come: a bar on a terminal, and a line
// every few seconds elsewhere. A quick job shows nothing. It is for one goroutine.
type Progress struct {
	screen *Screen
	label  string
	total  int64
	last   time.Time
	drawn  bool
}

// Progress begins to show a job. With a total of 0 it shows a count and no bar.
func (s *Screen) Progress(label string, total int64) *Progress {
	return &Progress{screen: s, label: Safe(label), total: total, last: time.Now()}
}

// Set says how much is done. It is cheap enough to call for every item.
func (p *Progress) Set(done int64) {
	every := logEvery
	if p.screen.terminal {
		every = redrawEvery
	}
	if time.Since(p.last) < every {
		return
	}
	p.last = time.Now()
	bar, figure := "", group(strconv.FormatInt(done, 10))
	if p.total > 0 {
		done = max(0, min(done, p.total))
		filled := int(done * barWidth / p.total)
		bar = strings.Repeat("━", filled) + p.screen.Paint(Dim, strings.Repeat("─", barWidth-filled)) + " "
		figure = fmt.Sprintf("%d%%", done*100/p.total)
	}
	if !p.screen.terminal {
		p.screen.Line("%s: %s", p.label, figure)
		return
	}
	fmt.Fprintf(p.screen, "\r\x1b[K%s %s%s", p.label, bar, figure)
	p.drawn = true
}

// Done takes the bar away.
func (p *Progress) Done() {
	if p.drawn {
		fmt.Fprint(p.screen, "\r\x1b[K")
		p.drawn = false
	}
}
