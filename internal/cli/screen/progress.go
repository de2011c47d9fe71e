package screen

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/runtime-os/runtimeos/internal/prose"
)

const (
	barWidth    = 24
	redrawEvery = 100 * time.Millisecond
	// busyAfter is how long a terminal may be silent before a job with no figure shows.
	busyAfter = time.Second
	eraseLine = "\r\x1b[K"
)

// lastLine is the foot of the terminal, which standard output and error share.
var lastLine struct {
	sync.Mutex
	jobs    []*Progress // The last is the one that shows.
	drawnOn *Screen
	written time.Time
	open    bool // Text with no line break is there, such as a question.
}

// Write takes any progress off a terminal first, so that the two never mix.
func (s *Screen) Write(p []byte) (int, error) {
	if s.terminal && len(p) > 0 {
		lastLine.Lock()
		defer lastLine.Unlock()
		eraseProgress()
		lastLine.written, lastLine.open = time.Now(), p[len(p)-1] != '\n'
	}
	return s.Writer.Write(p)
}

// lineEnded notes a line break that the terminal made itself, by echoing an answer.
func lineEnded() {
	lastLine.Lock()
	defer lastLine.Unlock()
	lastLine.written, lastLine.open = time.Now(), false
}

func eraseProgress() {
	if lastLine.drawnOn != nil {
		fmt.Fprint(lastLine.drawnOn.Writer, eraseLine)
		lastLine.drawnOn = nil
	}
}

// Progress shows on a terminal how far a long job has come: a bar if it has a total, else
// a count, else how long it has taken. A quick job shows nothing, and nor does a pipe.
type Progress struct {
	screen      *Screen
	label       string
	began       time.Time
	done, total atomic.Int64
}

// Progress begins to show a job, in place of any other until Done. A total of 0 is unknown.
func (s *Screen) Progress(label string, total int64) *Progress {
	p := &Progress{screen: s, label: Safe(label), began: time.Now()}
	p.total.Store(total)
	if s.terminal {
		lastLine.Lock()
		defer lastLine.Unlock()
		lastLine.jobs = append(lastLine.jobs, p)
		go func() {
			for now := range time.Tick(redrawEvery) {
				if !p.draw(now) {
					return
				}
			}
		}()
	}
	return p
}

// Set says how much is done. It is cheap enough to call for every item.
func (p *Progress) Set(done int64) { p.done.Store(done) }

// SetOf is Set for a job whose total is known only once it runs.
func (p *Progress) SetOf(done, total int64) {
	p.total.Store(total)
	p.done.Store(done)
}

// Done takes the job away. It may be called again.
func (p *Progress) Done() {
	lastLine.Lock()
	defer lastLine.Unlock()
	if i := slices.Index(lastLine.jobs, p); i >= 0 {
		lastLine.jobs = slices.Delete(lastLine.jobs, i, i+1)
		eraseProgress()
	}
}

// draw reports whether the job is still under way.
func (p *Progress) draw(now time.Time) bool {
	lastLine.Lock()
	defer lastLine.Unlock()
	i := slices.Index(lastLine.jobs, p)
	if i < 0 || i < len(lastLine.jobs)-1 || lastLine.open {
		return i >= 0
	}
	var figure string
	done, total := p.done.Load(), p.total.Load()
	switch {
	case total > 0:
		done = max(0, min(done, total))
		figure = fmt.Sprintf("%d%%", done*100/total)
	case done > 0:
		figure = prose.Number(done)
	case now.Sub(p.began) < busyAfter || now.Sub(lastLine.written) < busyAfter:
		return true
	default:
		figure = now.Sub(p.began).Truncate(time.Second).String()
	}
	// A line that wraps cannot be drawn over.
	room := max(p.screen.Width-len(figure)-1, 2)
	label := wrap(p.label, room)[0]
	if total > 0 && columns(label)+1+barWidth <= room {
		filled := int(done * barWidth / total)
		label += " " + strings.Repeat("━", filled) + p.screen.Paint(Dim, strings.Repeat("─", barWidth-filled))
	}
	fmt.Fprintf(p.screen.Writer, "%s%s %s", eraseLine, label, figure)
	lastLine.drawnOn = p.screen
	return true
}
