package server

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/view"
)

// polled is a server whose policy is polled by hand.
type polled struct {
	t        *testing.T
	server   *Server
	reloader *reloader
	log      strings.Builder
}

func newPolled(t *testing.T, cfg *config.Config) *polled {
	t.Helper()
	p := &polled{t: t, server: start(t, cfg)}
	first, err := policy.Load(cfg.Policy)
	if err != nil {
		t.Fatal(err)
	}
	p.reloader = newReloader(cfg.Policy, first, p.server.runtime, slog.New(slog.NewTextHandler(&p.log, nil)))
	return p
}

func (p *polled) after(polls int) view.Policy {
	p.t.Helper()
	for range polls {
		p.reloader.poll(p.t.Context())
	}
	active, err := p.server.runtime.Policy(p.t.Context(), caller(p.t, p.server, adminToken))
	if err != nil {
		p.t.Fatal(err)
	}
	return active
}

const settle = steadyPolls + 1

func TestP4AHalfThatParsesIsNotTaken(t *testing.T) {
	cfg := newConfig(t)
	p := newPolled(t, cfg)
	first := p.after(settle)

	save(t, cfg.Policy, "version: two"+grants)
	if got := p.after(steadyPolls); got.Digest != first.Digest {
		t.Fatal("a policy without its rules was published")
	}
	save(t, cfg.Policy, "version: two"+grants+rules)
	if got := p.after(settle); got.Version != "two" || strings.Count(p.log.String(), "was reloaded") != 1 {
		t.Errorf("the policy is %+v, after the log\n%s", got, &p.log)
	}
}

func TestP4AFailureIsReportedOnceAndCleared(t *testing.T) {
	for name, spoil := range map[string]func(t *testing.T, path string){
		"cut":                  func(t *testing.T, path string) { save(t, path, grants+rules[:40]) },
		"cut between sections": func(t *testing.T, path string) { save(t, path, grants) },
		"emptied":              func(t *testing.T, path string) { save(t, path, "") },
		"removed":              func(_ *testing.T, path string) { _ = os.Remove(path) },
	} {
		t.Run(name, func(t *testing.T) {
			cfg := newConfig(t)
			p := newPolled(t, cfg)
			first := p.after(settle)

			spoil(t, cfg.Policy)
			if got := p.after(3 * readEvery); got.Digest != first.Digest || !strings.Contains(got.Error, "policy.yaml") {
				t.Errorf("want the first policy and an error, got %+v", got)
			}
			if n := strings.Count(p.log.String(), "level=ERROR"); n != 1 {
				t.Errorf("want one error in the log\n%s", &p.log)
			}
			save(t, cfg.Policy, grants+rules)
			if got := p.after(settle); got.Error != "" || !got.Since.Equal(first.Since) {
				t.Errorf("want the first policy, not published again, got %+v", got)
			}
		})
	}
}

func TestP4ACutIsToldFromAnEdit(t *testing.T) {
	const limits = "limits:\n  - {id: daily, window: day, count: 5}\n"
	const board = "gates:\n  board: {risk: critical, approvers: [manager]}\n"
	type files = map[string]string
	for name, c := range map[string]struct {
		was, now files
		gone     string
	}{
		"a rule":          {files{"p": grants + rules}, files{"p": grants}, `rule "frozen"`},
		"a limit":         {files{"p": grants + rules + limits}, files{"p": grants + rules + "limits:\n"}, `limit "daily"`},
		"a gate":          {files{"p": grants, "q": rules + board}, files{"p": grants, "q": rules}, `gate "board"`},
		"and the version": {files{"p": grants + rules + "version: one\n"}, files{"p": grants}, `rule "frozen"`},
		"a comment":       {files{"p": grants + rules + "# old\n"}, files{"p": grants + rules}, ""},
		"a moved rule":    {files{"p": grants + rules}, files{"p": grants, "q": rules}, ""},
		"in the middle":   {files{"p": grants + rules + limits}, files{"p": grants + limits}, ""},
		"a new version":   {files{"p": "version: one" + grants + rules}, files{"p": "version: two" + grants}, ""},
		"in another file": {files{"p": grants + rules, "q": "version: one"}, files{"p": grants, "q": "version: two"}, ""},
	} {
		was, err := policy.Compile(policy.Source{Documents: c.was})
		now, err2 := policy.Compile(policy.Source{Documents: c.now})
		if err != nil || err2 != nil {
			t.Fatal(name, err, err2)
		}
		if err := cutOff(was, now); (err != nil) != (c.gone != "") || err != nil && !strings.Contains(err.Error(), c.gone+" is gone") {
			t.Errorf("%s: got %v, want %q gone", name, err, c.gone)
		}
	}
}

func TestAChangeThatKeepsSizeAndTimeIsFound(t *testing.T) {
	cfg := newConfig(t)
	p := newPolled(t, cfg)
	first := p.after(settle)
	info, err := os.Stat(cfg.Policy)
	if err != nil {
		t.Fatal(err)
	}
	save(t, cfg.Policy, strings.Replace(grants+rules, "A9", "A8", 1))
	if err := os.Chtimes(cfg.Policy, info.ModTime(), info.ModTime()); err != nil {
		t.Fatal(err)
	}
	if p.after(readEvery+settle).Digest == first.Digest {
		t.Error("the change was missed")
	}
}

func TestAFolderIsReloadedAndItsWarningsLogged(t *testing.T) {
	cfg := newConfig(t)
	cfg.Policy = t.TempDir()
	save(t, filepath.Join(cfg.Policy, "grants.yaml"), grants)
	p := newPolled(t, cfg)
	first := p.after(settle)

	added := filepath.Join(cfg.Policy, "more.yaml")
	save(t, added, "gates:\n  board: {risk: critical, approvers: [director]}\n")
	if got := p.after(readEvery + settle); got.Digest == first.Digest || !strings.Contains(p.log.String(), "director") {
		t.Errorf("the policy is %+v, after the log\n%s", got, &p.log)
	}
	if err := os.Remove(added); err != nil {
		t.Fatal(err)
	}
	if got := p.after(settle); got.Digest != first.Digest {
		t.Errorf("without the added file the policy is %+v", got)
	}
}
