package server

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/policy"
)

const (
	defaultPoll = 250 * time.Millisecond
	// steadyPolls is how many more polls must find the same content before it is
	// taken. Half of a saved file may well parse, and lack the rules at its end.
	steadyPolls = 2
	// readEvery is how many polls may go by on the files' sizes and times alone.
	// It catches the change that alters neither.
	readEvery = 20
)

// reloader publishes the policy's files when they change.
type reloader struct {
	path    string
	runtime *lifecycle.Runtime
	log     *slog.Logger

	active   *policy.Policy  // the one that was last published
	earlier  map[string]bool // the digests of those before it
	reported string          // the failure that was last reported
	content  string          // what the last read found: a digest, or why there is none
	steady   int             // polls since then that found the same
	settled  bool            // content has been published or refused
	stamps   map[string]stamp
	skipped  int // polls since the last read
}

// stamp is what a file looks like without being read. It is zero for a missing one.
type stamp struct{ size, modified int64 }

func newReloader(path string, first *policy.Policy, rt *lifecycle.Runtime, log *slog.Logger) *reloader {
	logWarnings(log, first)
	return &reloader{path: path, runtime: rt, log: log, active: first, earlier: map[string]bool{}}
}

func (r *reloader) run(ctx context.Context, every time.Duration) {
	for {
		// A ticker would let two polls come together after a slow one.
		select {
		case <-time.After(cmp.Or(every, defaultPoll)):
			r.poll(ctx)
		case <-ctx.Done():
			return
		}
	}
}

func (r *reloader) poll(ctx context.Context) {
	if r.settled && r.skipped < readEvery && r.looksTheSame() {
		r.skipped++
		return
	}
	r.skipped = 0
	source, err := policy.ReadSource(r.path)
	content := source.Digest()
	if err != nil {
		// Which files matter is now unknown, so the next poll reads again.
		content, r.skipped = err.Error(), readEvery
	}
	// A file that is being written in place must look still, as well as read the same.
	stamps := stampsOf(r.path, source)
	if content != r.content || !maps.Equal(stamps, r.stamps) {
		r.content, r.stamps, r.steady, r.settled = content, stamps, 0, false
		return
	}
	if r.steady++; r.settled || r.steady < steadyPolls {
		return
	}
	r.settled = true
	if err == nil {
		err = r.take(ctx, source)
	}
	if ctx.Err() == nil {
		r.report(err)
	}
}

func (r *reloader) take(ctx context.Context, source policy.Source) error {
	if source.Digest() == r.active.Digest {
		return nil
	}
	p, err := policy.Compile(source)
	if err != nil {
		return err
	}
	// Going back to a text that was active before is an undo, and no accident.
	if err := cutOff(r.active, p); err != nil && !r.earlier[p.Digest] {
		return err
	}
	if err := r.runtime.Publish(ctx, p); err != nil {
		// The fault may be the store's and pass, so this content is tried again.
		r.settled, r.steady = false, -readEvery
		return err
	}
	r.earlier[r.active.Digest], r.active = true, p
	r.log.Info("the policy was reloaded", "version", p.Version, "digest", p.Digest)
	logWarnings(r.log, p)
	return nil
}

// report tells of each failure once, and of its end.
func (r *reloader) report(err error) {
	switch {
	case err == nil && r.reported != "":
		r.reported = ""
		r.log.Info("the policy's files are good again")
		r.runtime.PolicyFailed(nil)
	case err != nil && err.Error() != r.reported:
		r.reported = err.Error()
		r.log.Error("the policy was not reloaded, and the last good one stays", "error", err)
		r.runtime.PolicyFailed(err)
	}
}

func (r *reloader) looksTheSame() bool {
	for path, was := range r.stamps {
		if stampOf(path) != was {
			return false
		}
	}
	return true
}

// stampsOf covers the policy's files and its own path, since a folder's time
// moves when a file comes or goes.
func stampsOf(path string, source policy.Source) map[string]stamp {
	stamps := map[string]stamp{path: stampOf(path)}
	base := filepath.Dir(path)
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		base = path
	}
	for _, files := range []map[string]string{source.Documents, source.Data} {
		for name := range files {
			file := filepath.Join(base, filepath.FromSlash(name))
			stamps[file] = stampOf(file)
		}
	}
	return stamps
}

func stampOf(path string) stamp {
	info, err := os.Stat(path)
	if err != nil {
		return stamp{}
	}
	return stamp{info.Size(), info.ModTime().UnixNano()}
}

func logWarnings(log *slog.Logger, p *policy.Policy) {
	for _, w := range p.Warnings {
		log.Warn("policy warning", "at", w.Pos.String(), "warning", w.Message)
	}
}
