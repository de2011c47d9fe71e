package server

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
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

	active   *policy.Policy // the one that was last published
	reported string         // the failure that was last reported
	content  string         // what the last read found: a digest, or why there is none
	steady   int            // polls since then that found the same
	settled  bool           // content has been published or refused
	stamps   map[string]stamp
	skipped  int // polls since the last read
}

// stamp is what a file looks like without being read. It is zero for a missing one.
type stamp struct{ size, modified int64 }

func newReloader(path string, first *policy.Policy, rt *lifecycle.Runtime, log *slog.Logger) *reloader {
	logWarnings(log, first)
	return &reloader{path: path, runtime: rt, log: log, active: first}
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
	if err := cutOff(r.active, p); err != nil {
		return err
	}
	if err := r.runtime.Publish(ctx, p); err != nil {
		// The fault may be the store's and pass, so this content is tried again.
		r.settled, r.steady = false, -readEvery
		return err
	}
	r.active = p
	r.log.Info("the policy was reloaded", "version", p.Version, "digest", p.Digest)
	logWarnings(r.log, p)
	return nil
}

// cutOff refuses a policy in which a file is only the start of what it was, and
// a rule, a limit or a gate is gone. Such a half may load, and be looser.
func cutOff(active, next *policy.Policy) error {
	// A new version confirms the change, unless the cut is what shortened it.
	if !strings.HasPrefix(active.Version, next.Version) {
		return nil
	}
	kept := safeguards(next)
	for _, name := range slices.Sorted(maps.Keys(next.Source.Documents)) {
		was, now := active.Source.Documents[name], next.Source.Documents[name]
		if len(now) >= len(was) || !strings.HasPrefix(was, now) {
			continue
		}
		had := safeguards(active)
		for _, what := range slices.Sorted(maps.Keys(had)) {
			if had[what] == name && kept[what] == "" {
				return fmt.Errorf(`%s looks cut off: it is only the start of the active text, and %s is gone; save all of it, or if you mean this, change "version" or restart`, name, what)
			}
		}
	}
	return nil
}

// safeguards names each rule, limit and gate, and gives the file that holds it.
func safeguards(p *policy.Policy) map[string]string {
	files := map[string]string{}
	for _, r := range p.Rules {
		files[fmt.Sprintf("rule %q", r.ID)] = r.Pos.File
	}
	for _, l := range p.Limits {
		files[fmt.Sprintf("limit %q", l.ID)] = l.Pos.File
	}
	for _, g := range p.Gates {
		files[fmt.Sprintf("gate %q", g.Name)] = g.Pos.File
	}
	return files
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
