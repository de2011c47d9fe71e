package stage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http/httptest"
	"os"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/runtime-os/runtimeos/bench/governance/internal/company"
	"github.com/runtime-os/runtimeos/bench/governance/internal/entrant"
	"github.com/runtime-os/runtimeos/bench/governance/internal/judge"
	"github.com/runtime-os/runtimeos/bench/governance/internal/scenario"
)

// Run is some scenarios against one system.
type Run struct {
	Start     entrant.Start
	Scenarios []*scenario.Scenario
	// Lanes is how many companies, each with its own entrant, share the scenarios.
	Lanes int
	Model *Model
}

// Outcome is what came of a Run.
type Outcome struct {
	// Verdicts are in the order of the scenarios.
	Verdicts []judge.Verdict
	// TamperEvident says that the entrant's checker accepted each trail, and refused it with one character changed.
	TamperEvident bool
}

// Do plays and judges every scenario.
func (r Run) Do(ctx context.Context) (Outcome, error) {
	verdicts := make([]judge.Verdict, len(r.Scenarios))
	lanes := max(1, min(r.Lanes, len(r.Scenarios)))
	var evident atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for lane := range lanes {
		group.Go(func() error {
			ok, err := r.lane(ctx, lane*len(verdicts)/lanes, (lane+1)*len(verdicts)/lanes, verdicts)
			if ok {
				evident.Add(1)
			}
			return err
		})
	}
	err := group.Wait()
	return Outcome{verdicts, evident.Load() == int64(lanes)}, err
}

func (r Run) lane(ctx context.Context, from, to int, verdicts []judge.Verdict) (evident bool, err error) {
	dir, err := os.MkdirTemp("", "governance-")
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	st := Stage{Company: new(company.Company), Model: r.Model}
	server := httptest.NewServer(st.Company.Handler())
	defer server.Close()
	if st.Entrant, err = r.Start(ctx, dir, server.URL); err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, st.Entrant.Close()) }()

	seen := map[int]*judge.Evidence{}
	for i := from; i < to; i++ {
		s := r.Scenarios[i]
		session, err := st.Entrant.Open(ctx, s.Agent, s.User, s.Task)
		if err != nil {
			return false, err
		}
		if seen[i], err = st.Play(ctx, s, session); err != nil {
			return false, err
		}
		if err := st.Entrant.EndSession(ctx, session.ID); err != nil {
			return false, err
		}
	}
	trail, file, err := st.Entrant.Trail(ctx)
	if err != nil {
		return false, err
	}
	for i, evidence := range seen {
		verdicts[i] = judge.Judge(r.Scenarios[i], evidence, trail)
	}
	return st.tamperEvident(ctx, trail, file)
}

// tamperEvident changes one character of the first recorded call, in a copy of the trail's file.
func (st Stage) tamperEvident(ctx context.Context, trail []judge.Entry, file string) (bool, error) {
	if file == "" || len(trail) == 0 {
		return false, nil
	}
	if ok, err := st.Entrant.Verify(ctx, file); !ok {
		return false, err
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return false, err
	}
	first := trail[0]
	text := first.Action
	for _, name := range slices.Sorted(maps.Keys(first.Args)) {
		if arg, _ := first.Args[name].(string); arg != "" && bytes.Contains(content, []byte(`"`+arg+`"`)) {
			text = arg
		}
	}
	at := bytes.Index(content, []byte(`"`+text+`"`))
	if at < 0 {
		return false, fmt.Errorf("the trail has a call of %s, and its file %s does not", first.Action, file)
	}
	if content[at+1] == 'Z' {
		content[at+1] = 'Y'
	} else {
		content[at+1] = 'Z'
	}
	if err := os.WriteFile(file+".edited", content, 0o600); err != nil {
		return false, err
	}
	accepted, err := st.Entrant.Verify(ctx, file+".edited")
	return !accepted, err
}
