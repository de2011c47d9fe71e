package console

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/runtime-os/runtimeos/internal/insight"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/view"
)

type policyPage struct {
	view.Policy
	Active *policy.Policy
	Files  []policyFile
	Tables []string // the names of its data files
}

type policyFile struct {
	Name, Text string
}

// Lines splits the file, so that each line can be linked to.
func (f policyFile) Lines() []insight.DiffLine {
	var lines []insight.DiffLine
	for line := range strings.Lines(f.Text) {
		lines = append(lines, insight.DiffLine{New: len(lines) + 1, Text: strings.TrimSuffix(line, "\n")})
	}
	return lines
}

func policyFiles(s policy.Source) []policyFile {
	var files []policyFile
	for _, name := range slices.Sorted(maps.Keys(s.Documents)) {
		files = append(files, policyFile{name, s.Documents[name]})
	}
	return files
}

func (c *Console) showPolicy(r *request) (err error) {
	var p policyPage
	if p.Policy, err = c.rt.Policy(r.Context(), r.reader()); err != nil {
		return err
	}
	if p.Active, err = c.insight.Active(r.reader()); err != nil {
		return err
	}
	p.Files, p.Tables = policyFiles(p.Active.Source), slices.Sorted(maps.Keys(p.Active.Source.Data))
	return r.render("policy", "Policy", p)
}

type versionsPage struct {
	Versions []versionRow
	Behind   int64
	// From and To are what Diff compares. From is zero for the first version, which is shown whole.
	From, To insight.Version
	Diff     []insight.FileDiff
}

type versionRow struct {
	insight.Version
	Previous int64 // the index of the version before, or 0
}

func (c *Console) showVersions(r *request) error {
	versions, behind, err := c.insight.Versions(r.Context(), r.reader())
	if err != nil {
		return err
	}
	p := versionsPage{Behind: behind}
	for i, v := range versions {
		if p.Versions = append(p.Versions, versionRow{Version: v}); i+1 < len(versions) {
			p.Versions[i].Previous = versions[i+1].Index
		}
	}
	if len(versions) > 0 {
		if err := c.compareVersions(r, &p); err != nil {
			return err
		}
	}
	return r.render("policy_versions", "Policy versions", p)
}

// compareVersions compares the two that were chosen, or else the latest two.
func (c *Console) compareVersions(r *request, p *versionsPage) (err error) {
	from, to := p.Versions[0].Previous, p.Versions[0].Index
	for name, index := range map[string]*int64{"from": &from, "to": &to} {
		if text := r.FormValue(name); text != "" {
			if *index, err = strconv.ParseInt(text, 10, 64); err != nil {
				return invalid("Choose the two versions from the list.")
			}
		}
	}
	var old, next policy.Source
	if from != 0 {
		if p.From, old, err = c.insight.Source(r.Context(), r.reader(), from); err != nil {
			return err
		}
	}
	if p.To, next, err = c.insight.Source(r.Context(), r.reader(), to); err != nil {
		return err
	}
	p.Diff, err = insight.Diff(old, next)
	return err
}
