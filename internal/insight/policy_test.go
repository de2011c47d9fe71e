package insight_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/insight"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
)

func TestVersionsAndTheirDifference(t *testing.T) {
	w, ctx := start(t), t.Context()
	w.SetPolicy(strings.NewReplacer("version: one", "# new\nversion: two", "> 100", "> 200").Replace(payments))
	w.SetPolicy(payments)
	versions, _, err := w.in().Versions(ctx, auditor)
	if err != nil || len(versions) != 3 || versions[1].Label != "two" || versions[0].Digest != versions[2].Digest {
		t.Fatalf("versions %+v, %v", versions, err)
	}
	_, old, _ := w.in().Source(ctx, auditor, versions[2].Index)
	_, next, _ := w.in().Source(ctx, auditor, versions[1].Index)
	d := must(insight.Diff(old, next))[0]
	if was, now := d.Hunks[1][3], d.Hunks[1][4]; d.Added != 3 || d.Removed != 2 || was.Old != 22 || was.New != 0 || now.New != 23 || !strings.Contains(now.Text, "> 200") {
		t.Errorf("difference: %+v", d)
	}
	for _, index := range []int64{-1, 0, 1 << 40} {
		if _, _, err := w.in().Source(ctx, auditor, index); code(err) != lifecycle.CodeNotFound {
			t.Errorf("record %d: %v", index, err)
		}
	}
}

func TestPlayground(t *testing.T) {
	w, ctx := start(t), t.Context()
	tried := must(w.in().Try(ctx, auditor, insight.Trial{Agent: "clerk", Action: "pay", Args: `{"to": "kim", "amount": 640}`}))
	f := tried.Findings[0]
	if tried.Result.Verdict != decision.Ask || f.Name != "large" || f.Pos.Line != 22 || !strings.Contains(f.Line, "amount > 100") ||
		!slices.Equal(f.Values, []decision.Value{{Name: "amount", Text: "640"}}) {
		t.Errorf("tried: %+v", tried)
	}
	if left := w.Admin.Decisions(""); len(left) > 0 {
		t.Errorf("a trial was recorded: %+v", left)
	}
	mistakes := must(w.in().Try(ctx, auditor, insight.Trial{Agent: "clark", Action: "pay", Args: `{"to":`, Facts: `{"order": 1}`})).Mistakes
	for field, want := range map[string]string{"agent": `did you mean "clerk"`, "args": "one JSON object", "facts": "declares no facts"} {
		if !strings.Contains(mistakes[field], want) {
			t.Errorf("%s: got %q, want %q", field, mistakes[field], want)
		}
	}
}

func TestWhatIf(t *testing.T) {
	w, ctx := start(t), t.Context()
	w.pay("kim", 50)
	freed := w.pay("kim", 150)
	w.pay("kim", 250)
	edit := func(to string) map[string]string {
		return map[string]string{"policy.yaml": strings.NewReplacer("amount > 100", to, "\n", "\r\n").Replace(payments)}
	}
	got := must(w.in().WhatIf(ctx, auditor, edit("amount > 200"), time.Time{}))
	if r := got.Replay; r.Decisions != 3 || r.Changed != 1 || r.Groups[0].Cause != "rule large" || r.Groups[0].Examples[0].Decision != freed.ID {
		t.Errorf("replay: %+v", r)
	}
	if !got.Exposure.Widens || got.Diff[0].Added != 1 {
		t.Errorf("exposure %+v, difference %+v", got.Exposure, got.Diff)
	}
	if d := w.pay("lee", 150); d.Decision != "ask" {
		t.Errorf("the what-if changed the active policy: %+v", d)
	}
	if p := must(w.in().WhatIf(ctx, auditor, edit("ammount > 200"), time.Time{})).Problems; len(p) != 1 || p[0].Pos.Line != 22 {
		t.Errorf("problems: %v", p)
	}
	gone, cancel := context.WithCancel(ctx)
	cancel()
	if _, err := w.in().WhatIf(gone, auditor, edit("amount > 200"), time.Time{}); !errors.Is(err, context.Canceled) {
		t.Errorf("after the request has gone: %v", err)
	}
}
