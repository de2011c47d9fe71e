package insight

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
)

// maxDiffLines bounds what is shown of one file's difference, since data tables can be long.
const maxDiffLines = 2000

// Version is a policy's time as the active one.
type Version struct {
	Index         int64 // of its record
	Label, Digest string
	Since         time.Time
}

// Active returns the active policy.
func (in *Insight) Active(who call.Caller) (*policy.Policy, error) {
	if err := allow(who, "read the policy"); err != nil {
		return nil, err
	}
	return in.store.Snapshot().Policy, nil
}

// Versions lists every version, newest first. While behind is not zero, that many
// of the latest records are yet to be searched.
func (in *Insight) Versions(ctx context.Context, who call.Caller) (versions []Version, behind int64, err error) {
	if err := allow(who, "read the policy"); err != nil {
		return nil, 0, err
	}
	behind, err = in.catchUp(ctx, time.Now().Add(patience))
	in.follower.mu.Lock()
	defer in.follower.mu.Unlock()
	versions = slices.Clone(in.follower.versions)
	slices.Reverse(versions)
	return versions, behind, err
}

// Source returns the version that a record published, with its files.
func (in *Insight) Source(ctx context.Context, who call.Caller, index int64) (v Version, source policy.Source, err error) {
	if err := allow(who, "read the policy"); err != nil {
		return v, source, err
	}
	err = in.read(ctx, func(tx *store.Tx) error {
		var r record.Record
		if index >= 0 && index < tx.Size() {
			r = tx.Record(index)
		}
		if r.Kind != ledger.KindPolicy {
			return refuse(lifecycle.CodeNotFound, "Record %d is not a version of the policy.", index)
		}
		body := record.As[record.PolicyBody](r.Body)
		v, source = Version{Index: index, Label: body.Version, Digest: r.Policy, Since: r.Time}, body.Source
		return nil
	})
	return v, source, err
}

// FileDiff is how one file differs between two policies.
type FileDiff struct {
	Name           string
	Added, Removed int
	Hunks          [][]DiffLine
	Cut            bool // the hunks stop short of the end
}

// DiffLine is a line with its number in each version, which is 0 where it is absent.
type DiffLine struct {
	Old, New int
	Text     string
}

// Diff returns the files that differ, by name.
func Diff(old, next policy.Source) ([]FileDiff, error) {
	before, after := files(old), files(next)
	names := slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after)))
	slices.Sort(names)
	var diffs []FileDiff
	for _, name := range slices.Compact(names) {
		if before[name] == after[name] {
			continue
		}
		unified, err := udiff.ToUnifiedDiff(name, name, before[name], udiff.Lines(before[name], after[name]), 3)
		if err != nil {
			return nil, fmt.Errorf("comparing %s: %w", name, err)
		}
		diffs = append(diffs, fileDiff(name, unified.Hunks))
	}
	return diffs, nil
}

func files(s policy.Source) map[string]string {
	all := map[string]string{}
	maps.Copy(all, s.Documents)
	maps.Copy(all, s.Data)
	return all
}

func fileDiff(name string, hunks []*udiff.Hunk) FileDiff {
	d, shown := FileDiff{Name: name}, 0
	for _, h := range hunks {
		var lines []DiffLine
		old := h.FromLine
		for _, l := range h.Lines {
			line := DiffLine{Old: old, New: old + d.Added - d.Removed, Text: strings.TrimSuffix(l.Content, "\n")}
			switch l.Kind {
			case udiff.Insert:
				line.Old = 0
				d.Added++
			case udiff.Delete:
				line.New = 0
				d.Removed++
				old++
			default:
				old++
			}
			if shown++; shown <= maxDiffLines {
				lines = append(lines, line)
			}
		}
		if lines != nil {
			d.Hunks = append(d.Hunks, lines)
		}
	}
	d.Cut = shown > maxDiffLines
	return d
}
