package main

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// decide times each engine on one core's worth of calls, on an input that is ready in its own form.
func decide(b *bench) error {
	p, in, err := b.recordedRefund()
	if err != nil {
		return err
	}
	turns := []func() error{func() error {
		n, began := 0, time.Now()
		for ; n%64 != 0 || n == 0 || time.Since(began) < b.length; n++ {
			if r, err := decision.Decide(p, in); err != nil || r.Verdict != decision.Act {
				return fmt.Errorf("the verdict was %s: %w", r.Verdict, err)
			}
		}
		b.add("runtime/us", 1000*milliseconds(time.Since(began))/float64(n))
		return nil
	}}
	if b.peers {
		binary := filepath.Join(b.root, "dist", "bench", "engines")
		progress("building the other engines")
		if _, err := finish(exec.Command("go", "build", "-C", filepath.Join(b.root, "bench", "speed", "engines"), "-buildvcs=false", "-o", binary, ".")); err != nil {
			return err
		}
		for _, engine := range []string{"opa", "cedar"} {
			turns = append(turns, func() error { return b.timeEngine(binary, engine) })
		}
	}
	return b.interleave(turns...)
}

func (b *bench) timeEngine(binary, engine string) error {
	f, err := finish(exec.Command(binary, engine, b.length.String(), filepath.Join(b.root, "bench", "speed")))
	if err != nil {
		return err
	}
	var found struct {
		Name, Version string
		Microseconds  float64
	}
	if err := json.Unmarshal(f.out, &found); err != nil {
		return fmt.Errorf("reading the time of %s: %w", engine, err)
	}
	b.Versions[found.Name] = found.Version
	b.add(engine+"/us", found.Microseconds)
	return nil
}

// firstCall is the state of a store that has seen nothing.
type firstCall struct{ decision.State }

func (firstCall) Duplicate(*string) (*decision.Duplicate, error) { return nil, nil }

func (firstCall) Usage(*policy.Limit, string, string, call.Decimal, call.Decimal) (decision.Usage, error) {
	return decision.Usage{}, nil
}

// recordedRefund returns a refund's input as the ledger would hold it.
func (b *bench) recordedRefund() (p *policy.Policy, in decision.Input, err error) {
	if p, err = policy.Load(filepath.Join(b.root, "bench", "speed", "policy.yaml")); err != nil {
		return nil, in, err
	}
	args, err := call.ParseArgs(fmt.Appendf(nil, argsFormat, 1, smallAmount))
	if err != nil {
		return nil, in, err
	}
	now := time.Now()
	draft := decision.Begin(p, decision.Signal{Agent: "support", Action: "refund", Args: args})
	draft.SetFact("order", decision.Fact{Value: fmt.Appendf(nil, orderFormat, 1), Source: string(policy.FromApp), At: now})
	in, _, err = draft.Finish(now, firstCall{decision.Recorded(in)})
	return p, in, err
}
